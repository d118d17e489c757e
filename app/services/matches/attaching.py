"""Attach a transcript to a match that is stored already, if the two agree."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import Fault, InvalidError, fault, refuse_errors, warning
from app.formats.transcripts import Transcript
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Name, parse
from app.services.core.versions import Versions
from app.services.matches import recording, transcripts, views
from app.services.matches.checking import MatchReport, as_reported, check_result
from app.services.players import Roster, typed_reference


class Seats(Input):
    """Needed only where neither the file's names nor its result show who sat where."""

    left: Name | None = Field(default=None, description="The left column's player: our id, or a name.")
    right: Name | None = Field(default=None, description="The right column's player.")


def attach_transcript(
    tx: Writing, match_id: int, file: Transcript, seats: Seats, *, versions: Versions = None
) -> recording.SavedMatch:
    """It replaces any earlier file, and fills in a score and a scoresheet that the match lacks. No rating moves."""
    match = recording.to_change(tx, match_id, versions)
    warnings = refuse_errors(file.checked.findings)
    winner = _winners_seat(tx, match, file, seats)
    warnings += refuse_errors(_compare(match, file, winner))
    warnings += transcripts.check_repeat(tx, file, match.played_on, match.winner_id, match.loser_id, match.id)
    if not (views.stored(tx, match.id).has_transcript and transcripts.content_of(tx, match.id) == file.content):
        filled = match
        if match.sheet is None:
            result = check_result(parse(MatchReport, as_reported(match) | transcripts.result_of(file, winner)))[0]
            if match.winner_score is None:
                filled = replace(match, winner_score=result.winner_score, loser_score=result.loser_score)
            if filled.winner_score == result.winner_score:  # The file's games add up to the capped score.
                filled = replace(filled, sheet=result.sheet)
        tx.save(match, replace(filled, version=match.version + 1))
        tx.db.execute(t.transcripts.delete().where(t.transcripts.c.match_id == match.id))
        left, right = (match.winner_id if side is winner else match.loser_id for side in Side)
        transcripts.keep(tx, match.id, file, left, right)
        before, after = recording.state_of(match), recording.state_of(filled)
        audit.note(tx, Action.ATTACH_TRANSCRIPT, "match", match.id, before=before, after=after)
    return recording.SavedMatch(**vars(views.get(tx, match.id)), warnings=warnings, rerated=0)


def _winners_seat(tx: Reading, match: MatchRow, file: Transcript, seats: Seats) -> Side:
    """By the names. Where nobody has them, as with nicknames, by who won in the file."""
    winner, loser = (players.stored(tx, each).id for each in (match.winner_id, match.loser_id))
    possible = set(Side)
    for side, given in zip(Side, (seats.left, seats.right), strict=True):
        reference = typed_reference(given) if given else file.checked.players[side]
        roster = Roster.fitting(tx, reference, reference)
        found = roster.named(reference) if isinstance(reference, str) else [roster.find(reference)]
        if ids := {each.id for each in found if not isinstance(each, Fault)}:
            possible &= {seat for seat, player in ((side, winner), (side.other, loser)) if player in ids}
        elif given:
            possible.clear()
    if not possible:
        raise InvalidError(fault("transcript_differs", "The file is a match between other players.", field="winner"))
    if len(possible) == 1:
        return min(possible)
    if (by_play := file.checked.score.winner) is None:
        raise InvalidError(fault("unknown_player", "Say who played in the file's left column.", field="left"))
    return by_play


def _compare(match: MatchRow, file: Transcript, winner: Side) -> Iterator[Fault]:
    score = file.checked.score
    points = score.capped[winner], score.capped[winner.other]
    stored = f"{match.winner_score}-{match.loser_score}"
    is_played_out = score.winner is not None and not file.is_forfeit
    if score.length != match.length:
        yield fault(
            "transcript_differs",
            "The file is a match to {theirs}, and this match is to {ours}.",
            field="length",
            theirs=score.length,
            ours=match.length,
        )
    elif score.winner is winner.other:
        yield fault("transcript_differs", "The file shows that the other player won.", field="winner")
    elif (is_played_out, file.is_forfeit) != (match.outcome == Outcome.PLAYED, match.outcome == Outcome.WALKOVER):
        yield fault("transcript_differs", "The file and the match do not end in the same way.", field="outcome")
    elif match.winner_score is not None and (min(match.winner_score, match.length), match.loser_score) != points:
        yield fault(
            "transcript_differs",
            "The file ends {theirs}, and this match {ours}. Correct the match first, if the file is right.",
            field="score",
            theirs="{}-{}".format(*points),
            ours=stored,
        )
    if file.played_on not in (None, match.played_on):
        yield warning("other_date", "The file is dated {day}, and the match is not.", day=file.played_on)
