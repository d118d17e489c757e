"""Work out the plan for attaching a transcript to a stored match, and for removing it again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from app.db.rows import MatchRow
from app.faults import Choice, Fault, InvalidError, fault, phrase, question, refuse_errors, warning
from app.formats.transcripts import Transcript
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Name, parse
from app.services.core.versions import Versions
from app.services.matches import agreement, correcting, rights, transcripts, views
from app.services.matches.applying import apply_plan
from app.services.matches.checking import MatchReport, as_reported, check, check_result, state_of
from app.services.matches.plans import Change, Plan, SeatedFile
from app.services.matches.same_match import A_DAY
from app.services.matches.saved import SavedMatch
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
) -> SavedMatch:
    match = rights.to_change(tx, match_id, versions)
    warnings = refuse_errors(file.checked.findings)
    named_seat = _winners_seat_by_name(tx, match, file, seats)
    winner = _winners_seat_by_play(file) if named_seat is None else named_seat
    changes: dict[str, Any] = {}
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
    is_borne_out = match.winner_score is not None and not changes
    tx.ask(*_doubts(match, file, are_named=named_seat is not None, has_same_score=is_borne_out))
    if file.played_on not in (None, match.played_on):
        warnings.append(
            warning(
                "other_date", "The file is dated {day}, and the match {own}.", day=file.played_on, own=match.played_on
            )
        )
    return attach(tx, match, file, winner, changes, warnings)


def _doubts(match: MatchRow, file: Transcript, *, are_named: bool, has_same_score: bool) -> Iterator[Fault]:
    """Yield a question if the file may well be of another match with the same length."""
    if are_named and has_same_score:
        return
    if file.played_on and abs(file.played_on - match.played_on) > A_DAY:
        doubt = question(
            "transcript_differs",
            "The file is dated {day}, and the match {own}. Is it this match's file?",
            day=file.played_on,
            own=match.played_on,
        )
    elif not (file.played_on or are_named or has_same_score):
        doubt = question("transcript_differs", "The file has no date, and other names. Is it this match's file?")
    else:
        return
    yield doubt.offering(accept=phrase("It is this match's file"))


def attach(
    tx: Writing, match: MatchRow, file: Transcript, winner: Side, changes: dict[str, Any], warnings: Sequence[Fault]
) -> SavedMatch:
    """Make the `changes`, and then keep the file in place of any earlier one. It fills in a score and a scoresheet."""
    rerated = 0
    if changes:
        correction = _correction(tx, match, file, winner, changes)
        saved = correcting.apply_correction(tx, correction)
        match, warnings, rerated = rights.to_change(tx, match.id, None), [*warnings, *saved.warnings], saved.rerated
    if not (views.stored(tx, match.id).has_transcript and transcripts.content_of(tx, match.id) == file.content):
        left, right = (match.winner_id if side is winner else match.loser_id for side in Side)
        filled = _with_the_files_score(match, file, winner)
        # What the file fills in makes the match no more like any other.
        attaching = Change(match, filled, file=SeatedFile(file, left, right), not_asked=["already_stored"])
        apply_plan(tx, Plan([attaching], "correction"))
    return SavedMatch(**vars(views.get(tx, match.id)), warnings=list(warnings), rerated=rerated)


def _correction(tx: Reading, match: MatchRow, file: Transcript, winner: Side, changes: dict[str, Any]) -> Change:
    """Return the change that gives a match the file's result. A result that agrees keeps its own score and games."""
    if changes["winner"] == match.winner_id and not any(agreement.differences(match, file, winner)):
        sent = {name: value for name, value in changes.items() if name not in _NO_RESULT}
    else:
        sent = _NO_RESULT | changes
    corrected, warnings = check(tx, parse(MatchReport, as_reported(match) | sent), match)
    return Change(match, corrected, warnings=warnings, not_asked=["transcript_differs"])  # The old file is replaced.


def _with_the_files_score(match: MatchRow, file: Transcript, winner: Side) -> MatchRow:
    """Return the match with the score and the games that it lacks."""
    filled = replace(match)
    if match.sheet is None:
        result = check_result(parse(MatchReport, as_reported(match) | transcripts.result_of(file, winner)))[0]
        if match.winner_score is None:
            filled.winner_score, filled.loser_score = result.winner_score, result.loser_score
        if filled.winner_score == result.winner_score:  # The file's games add up to the capped score.
            filled.sheet = result.sheet
    return filled


def remove_transcript(tx: Writing, match_id: int, reason: str, *, versions: Versions = None) -> SavedMatch:
    """Remove a match's transcript. The score and games that it filled in go too, unless corrected since."""
    match = rights.to_change(tx, match_id, versions)
    transcripts.content_of(tx, match.id)
    without = replace(match)
    for entry in audit.changes(tx, audit.is_about("match", match.id)):
        if entry.action == Action.REMOVE_TRANSCRIPT:  # Older entries are about another file.
            break
        before, after, present = entry.before or {}, entry.after or {}, state_of(without)
        if entry.action == Action.ATTACH_TRANSCRIPT and after and all(after[x] == present[x] for x in _NO_RESULT):
            without.winner_score, without.loser_score = before["winner_score"], before["loser_score"]
            without.sheet = without.sheet if before["games"] else None
    change = Change(match, without, removes_file=True, not_asked=["already_stored"])
    return correcting.apply_correction(tx, change, reason)


def _winners_seat_by_name(tx: Reading, match: MatchRow, file: Transcript, seats: Seats) -> Side | None:
    """Return the column of the match's winner, or None if the names do not show it, as with nicknames."""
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
    return min(possible) if len(possible) == 1 else None


def _winners_seat_by_play(file: Transcript) -> Side:
    if file.checked.score.winner is None:
        raise InvalidError(fault("unknown_player", "Say who played in the file's left column.", field="left"))
    return file.checked.score.winner
