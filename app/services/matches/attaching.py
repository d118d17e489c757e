"""Attach a transcript to a match that is stored already, if the two agree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import Choice, Fault, InvalidError, fault, phrase, refuse_errors, warning
from app.formats.transcripts import Transcript
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Name, parse
from app.services.core.versions import Versions
from app.services.matches import agreement, correcting, doubles, transcripts, views
from app.services.matches.checking import MatchReport, as_reported, check, check_result
from app.services.matches.long_ago import asking_if_long_ago
from app.services.players import Roster, typed_reference

OTHER_PLAYERS = fault("transcript_differs", "The file is a match between other players.", field="file")
_NO_RESULT = dict.fromkeys(("winner_score", "loser_score", "games", "start_score"))


class Seats(Input):
    """The players are needed only where neither the file's names nor its result show who sat where."""

    left: Name | None = Field(default=None, description="The left column's player: our id, or a name.")
    right: Name | None = Field(default=None, description="The right column's player.")
    result: Literal["file"] | None = Field(default=None, description="Correct the match, where the file differs.")


def attach_transcript(
    tx: Writing, match_id: int, file: Transcript, seats: Seats, *, versions: Versions = None
) -> correcting.SavedMatch:
    match = correcting.to_change(tx, match_id, versions)
    warnings = refuse_errors(file.checked.findings)
    winner, changes = _winners_seat(tx, match, file, seats), {}
    if found := next(agreement.differences(match, file, winner), None):
        if (by_play := file.checked.score.winner) is None:
            raise InvalidError(found)
        taking = Choice(phrase("The file is right: correct the match"), "result", "file", is_for_all=True)
        if not seats.result:
            raise InvalidError(found.offering(taking))
        tx.ask(found.offering(taking, is_answered=True))
        ids = (match.winner_id, match.loser_id)[:: 1 if by_play is winner else -1]
        changes = {"outcome": Outcome.PLAYED, "winner": ids[0], "loser": ids[1], **transcripts.result_of(file, by_play)}
        winner = by_play
    same = transcripts.with_the_same_rolls(tx, file, match, match.id) or transcripts.with_this_file(tx, file, match)
    for other in same[:1]:
        tx.ask(doubles.already_stored(other).offering(doubles.REMATCH))
    if file.played_on not in (None, match.played_on):
        warnings.append(
            warning(
                "other_date", "The file is dated {day}, and the match {own}.", day=file.played_on, own=match.played_on
            )
        )
    return attach(tx, match, file, winner, changes, warnings)


def attach(
    tx: Writing, match: MatchRow, file: Transcript, winner: Side, changes: dict[str, Any], warnings: Sequence[Fault]
) -> correcting.SavedMatch:
    """Make the `changes`, and then keep the file in place of any earlier one. It fills in a score and a scoresheet."""
    rerated = 0
    if changes:
        agrees = changes["winner"] == match.winner_id and not any(agreement.differences(match, file, winner))
        sent = (
            {name: value for name, value in changes.items() if name not in _NO_RESULT}
            if agrees
            else _NO_RESULT | changes
        )
        corrected, remarks = check(tx, parse(MatchReport, as_reported(match) | sent), match)
        is_moved = corrected.played_on != match.played_on
        with asking_if_long_ago(tx, corrected.played_on if is_moved else None):
            saved = correcting.change(tx, match, corrected, Action.CORRECT, None, [*warnings, *remarks])
        match, warnings, rerated = correcting.to_change(tx, match.id, None), saved.warnings, saved.rerated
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
        before, after = correcting.state_of(match), correcting.state_of(filled)
        audit.note(tx, Action.ATTACH_TRANSCRIPT, "match", match.id, before=before, after=after)
    return correcting.SavedMatch(**vars(views.get(tx, match.id)), warnings=list(warnings), rerated=rerated)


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
        raise InvalidError(OTHER_PLAYERS)
    if len(possible) == 1:
        return min(possible)
    if (by_play := file.checked.score.winner) is None:
        raise InvalidError(fault("unknown_player", "Say who played in the file's left column.", field="left"))
    return by_play
