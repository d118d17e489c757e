"""Transcripts: record a match from one, attach one to a stored match, remove it, and give it back.

A *seat* is one of the file's two columns, the left or the right.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from app.db.rows import MatchRow
from app.faults import (
    Choice,
    Fault,
    InvalidError,
    fault,
    phrase,
    question,
    refuse_errors,
    warning,
)
from app.formats.jellyfish import rewrite_plays_only
from app.formats.transcripts import Transcript
from app.names import name_key
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, Name, TimeOfDay, parse
from app.services.core.versions import Versions
from app.services.matches import access, correcting, doubts, views
from app.services.matches.applying import SavedMatch, apply_plan, saved_matches
from app.services.matches.checking import (
    MatchLabels,
    MatchReport,
    as_reported,
    blank_match,
    check_report,
    check_result,
    state_of,
)
from app.services.matches.plans import Change, Plan, SeatedFile
from app.services.matches.same_match import A_DAY
from app.services.players import KnownPlayer, Roster, find_two, typed_reference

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
    """Keep a file with a stored match. Refuse one with errors or another result, and ask if it may be another's.

    With the answer `result=file`, the match is corrected to the file's result.
    """
    match = access.load_for_change(tx, match_id, versions)
    warnings = refuse_errors(file.checked.findings)
    named_seat = _winners_seat_by_name(tx, match, file, seats)
    winner = _winners_seat_by_play(file) if named_seat is None else named_seat
    changes: dict[str, Any] = {}
    if difference := next(doubts.differences(match, file, winner), None):
        by_play = _ask_to_take_the_files_result(tx, file, difference, is_answered=bool(seats.result))
        changes = {"outcome": Outcome.PLAYED, "winner": match.winner_id, "loser": match.loser_id}
        if by_play is not winner:
            changes |= {"winner": match.loser_id, "loser": match.winner_id}
        changes |= result_of(file, by_play)
        winner = by_play
    is_borne_out = match.winner_score is not None and not changes
    tx.ask(*_doubts_about_the_match(match, file, are_named=named_seat is not None, has_same_score=is_borne_out))
    if file.played_on not in (None, match.played_on):
        warnings.append(
            warning(
                "other_date", "The file is dated {day}, and the match {own}.", day=file.played_on, own=match.played_on
            )
        )
    return attach(tx, match, file, winner, changes, warnings)


def _ask_to_take_the_files_result(tx: Writing, file: Transcript, difference: Fault, *, is_answered: bool) -> Side:
    """Return the seat that won in the file. Refuse unless the file is finished, and the user has said to follow it."""
    winner = file.checked.score.winner
    if winner is None:
        raise InvalidError(difference)
    taking = Choice(phrase("The file is right: correct the match"), "result", "file", is_for_all=True)
    if not is_answered:
        raise InvalidError(difference.offering(taking))
    tx.ask(difference.offering(taking, is_answered=True))
    return winner


def _doubts_about_the_match(
    match: MatchRow, file: Transcript, *, are_named: bool, has_same_score: bool
) -> Iterator[Fault]:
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
    """Make the `changes`, and then keep the file as the match's only one. It fills in a score and a scoresheet."""
    rerated = 0
    if changes:
        correction = _correction(tx, match, file, winner, changes)
        saved = correcting.apply_correction(tx, correction)
        match = access.load_for_change(tx, match.id, None)
        warnings = [*warnings, *saved.warnings]
        rerated = saved.rerated
    if not (views.stored(tx, match.id).has_transcript and views.transcript_content(tx, match.id) == file.content):
        left, right = (match.winner_id if side is winner else match.loser_id for side in Side)
        filled = _with_the_files_score(match, file, winner)
        # What the file fills in makes the match no more like any other.
        attaching = Change(match, filled, file=SeatedFile(file, left, right), not_asked=["already_stored"])
        apply_plan(tx, Plan([attaching], "correction"))
    return SavedMatch(**vars(views.get(tx, match.id)), warnings=list(warnings), rerated=rerated)


def _correction(tx: Reading, match: MatchRow, file: Transcript, winner: Side, changes: dict[str, Any]) -> Change:
    """Return the change that gives a match the file's result. A result that agrees keeps its own score and games."""
    if changes["winner"] == match.winner_id and not any(doubts.differences(match, file, winner)):
        sent = {name: value for name, value in changes.items() if name not in _NO_RESULT}
    else:
        sent = _NO_RESULT | changes
    corrected, warnings = check_report(tx, parse(MatchReport, as_reported(match) | sent), match)
    return Change(match, corrected, warnings=warnings, not_asked=["transcript_differs"])  # The old file is replaced.


def _with_the_files_score(match: MatchRow, file: Transcript, winner: Side) -> MatchRow:
    """Return the match with the score and the games that it lacks."""
    filled = replace(match)
    if match.sheet is None:
        result = check_result(parse(MatchReport, as_reported(match) | result_of(file, winner)))[0]
        if match.winner_score is None:
            filled.winner_score, filled.loser_score = result.winner_score, result.loser_score
        if filled.winner_score == result.winner_score:  # The file's games add up to the capped score.
            filled.sheet = result.sheet
    return filled


def remove_transcript(tx: Writing, match_id: int, reason: str, *, versions: Versions = None) -> SavedMatch:
    """Remove a match's transcript. The score and games that it filled in go too, unless corrected since."""
    match = access.load_for_change(tx, match_id, versions)
    views.transcript_content(tx, match.id)
    without = replace(match)
    for entry in audit.changes(tx, audit.is_about("match", match.id)):
        if entry.action == Action.REMOVE_TRANSCRIPT:  # Older entries are about another file.
            break
        if entry.action != Action.ATTACH_TRANSCRIPT or not entry.before or not entry.after:
            continue
        present = state_of(without)
        is_as_the_file_left_it = all(entry.after[name] == present[name] for name in _NO_RESULT)
        if is_as_the_file_left_it:
            without.winner_score = entry.before["winner_score"]
            without.loser_score = entry.before["loser_score"]
            if not entry.before["games"]:
                without.sheet = None
    change = Change(match, without, removes_file=True, not_asked=["already_stored"])
    return correcting.apply_correction(tx, change, reason)


def _winners_seat_by_name(tx: Reading, match: MatchRow, file: Transcript, seats: Seats) -> Side | None:
    """Return the column of the match's winner, or None if the names do not show it, as with nicknames."""
    winner, loser = (players.get_row(tx, each).id for each in (match.winner_id, match.loser_id))
    possible = set(Side)
    for side, given in zip(Side, (seats.left, seats.right), strict=True):
        reference = typed_reference(given) if given else file.checked.players[side]
        roster = Roster.for_pair(tx, reference, reference)
        found = roster.named(reference) if isinstance(reference, str) else [roster.find(reference)]
        if ids := {each.id for each in found if not isinstance(each, Fault)}:
            possible &= {seat for seat, player in ((side, winner), (side.other, loser)) if player in ids}
        elif given:
            possible.clear()
    if not possible:
        raise InvalidError(OTHER_PLAYERS)
    return min(possible) if len(possible) == 1 else None


def _winners_seat_by_play(file: Transcript) -> Side:
    """Return the seat that won by the file's plays. Refuse an unfinished file, since that does not show it."""
    if file.checked.score.winner is None:
        raise InvalidError(fault("unknown_player", "Say who played in the file's left column.", field="left"))
    return file.checked.score.winner


def result_of(file: Transcript, winner: Side) -> dict[str, Any]:
    """Return the fields of a match that the file decides, given the winner's seat."""
    checked, score = file.checked, file.checked.score.capped
    if file.is_forfeit:
        return {"length": checked.score.length, "outcome": Outcome.WALKOVER}
    result: dict[str, Any] = {"length": checked.score.length}
    result |= {"winner_score": score[winner], "loser_score": score[winner.other]}
    if checked.results and not any(each.code == "conceded" for each in checked.findings):
        roles = {winner: "winner", winner.other: "loser"}
        result["games"] = [{"won_by": roles[seat], "points": points} for seat, points in checked.results]
        if any(checked.start):
            result["start_score"] = {"winner": checked.start[winner], "loser": checked.start[winner.other]}
    return result


def transcript_for(tx: Reading, reader: Actor | None, match_id: int) -> bytes:
    """Return a match's transcript as this reader may see it.

    Those who may change the match get the original. Anyone else gets the plays, with the match's own facts.
    """
    match = views.stored(tx, match_id)
    content = views.transcript_content(tx, match_id)
    if reader and access.is_own(tx, reader, match):
        return content
    left, right = players.transcript_players(tx, match_id)
    return rewrite_plays_only(content, (left.name, right.name), match.played_on, match.event)


class TranscriptOptions(MatchLabels):
    """A player is our id, a name, or `Name (#214)` with a member number."""

    left: Name | None = Field(default=None, description="The left column's player, if the file's name is not ours.")
    right: Name | None = Field(default=None, description="The right column's player.")
    played_on: Day | None = Field(default=None, description="By default, the date in the file's header.")
    played_at: TimeOfDay | None = None
    outcome: Outcome = Field(default=Outcome.PLAYED, description="`time_loss` or `retired` for an unfinished file.")
    winner: Name | None = Field(default=None, description="For an unfinished file: `left`, `right` or the player.")
    rated: bool = True
    event_id: Id | None = None
    same_as: Id | None = Field(default=None, description="The stored match that it is. That takes the file's result.")


def record_transcript(
    tx: Writing,
    file: Transcript,
    options: TranscriptOptions,
    *,
    is_typed_on_a_page: bool = False,
    noted: Sequence[Fault] = (),
) -> SavedMatch:
    """Record the match in a file that has no errors, and keep the file."""
    tx.actor.authorise(Permission.RECORD_MATCHES)
    noted = [*noted, *refuse_errors(file.checked.findings)]
    seats = _find_players(tx, file, options)
    winner = _find_winner(tx, file, options, seats)
    day = options.played_on or file.played_on
    if day is None:
        raise InvalidError(fault("missing_date", "The file has no date. Give the date.", field="played_on"))
    given = options.model_dump(exclude={"left", "right", "winner", "same_as"}, by_alias=True, exclude_defaults=True)
    result = {"outcome": options.outcome, **result_of(file, winner)}
    result |= {"winner": seats[winner].id, "loser": seats[winner.other].id}
    report = parse(MatchReport, given | result | {"played_on": day})
    tx.ask(*_doubts_about_the_winner(file, options, seats, winner))
    match, warnings = check_report(tx, report, blank_match(tx.actor))
    seated = SeatedFile(file, seats[0].id, seats[1].id)
    change = Change(None, match, file=seated, warnings=[*warnings, *noted])
    if options.same_as is None:
        is_date_typed = is_typed_on_a_page and day != file.played_on
        rerated = apply_plan(tx, Plan([change], "match", is_typed_on_a_page=is_date_typed))
        return saved_matches(tx, [change], rerated)[0]
    stored = access.load_for_change(tx, options.same_as, None)
    if {stored.winner_id, stored.loser_id} != {match.winner_id, match.loser_id}:
        raise InvalidError(OTHER_PLAYERS)
    filled_in = {name: value for name, value in given.items() if (name, value) != ("played_on", file.played_on)}
    return attach(tx, stored, file, winner, filled_in | result, noted)


def _doubts_about_the_winner(
    file: Transcript, options: TranscriptOptions, seats: list[KnownPlayer], winner: Side
) -> list[Fault]:
    """Return the questions about who won: if the players seem to be swapped, or nobody is shown to resign."""
    names, doubts = file.checked.players, []
    are_swapped = any(
        name_key(seats[seat].name) == name_key(names[seat.other]) != name_key(names[seat]) for seat in Side
    )
    if are_swapped:
        doubts.append(
            question(
                "seats_swapped",
                "The file has these players in the opposite columns. Did {name} win?",
                name=seats[winner].name,
            )
        )
    if not options.winner and any(each.code == "winner_assumed" for each in file.checked.findings):
        doubts.append(
            question(
                "winner_assumed",
                "The file does not show who resigned. Did {name} win the match?",
                name=seats[winner].name,
            )
        )
    return [each.offering(accept=phrase("Yes, {name} won", name=seats[winner].name)) for each in doubts]


def _find_players(tx: Reading, file: Transcript, options: TranscriptOptions) -> list[KnownPlayer]:
    """Return our players for the left and the right seat, by the options or the file's names. Refuse unknown ones."""
    given = {"left": options.left, "right": options.right}
    references = {
        seat: typed_reference(ours) if ours else theirs
        for (seat, ours), theirs in zip(given.items(), file.checked.players, strict=True)
    }
    nameless = fault("unknown_player", "The file gives this player no name. Say who it is.")
    refuse_errors(nameless.at(field=seat) for seat, reference in references.items() if reference == "")
    return find_two(tx, **references)


def _find_winner(tx: Reading, file: Transcript, options: TranscriptOptions, seats: list[KnownPlayer]) -> Side:
    """Return the winner's seat. Refuse an unfinished file with no named winner, and options that contradict it."""
    by_play = file.checked.score.winner
    named = _side_named(tx, options.winner, file, seats) if options.winner else None
    if by_play is None:
        if named is None or options.outcome not in (Outcome.TIME_LOSS, Outcome.RETIRED):
            raise InvalidError(
                fault(
                    "unfinished_transcript",
                    "The match in the file is not finished. Record it as a time loss or a retirement, "
                    "and name the winner.",
                    field="outcome",
                )
            )
        return named
    if named not in (None, by_play) or options.outcome is not Outcome.PLAYED:
        raise InvalidError(
            fault(
                "wrong_winner",
                "The file shows that {name} won a finished match. Leave out the winner and the outcome.",
                field="winner",
                name=seats[by_play].name,
            )
        )
    return by_play


def _side_named(tx: Reading, winner: str, file: Transcript, seats: list[KnownPlayer]) -> Side:
    """Return the seat that `winner` means: `left`, `right`, our player, or a name in the file. Refuse any other."""
    reference = typed_reference(winner)
    ours = Roster.for_pair(tx, reference, reference).find(reference)
    for side in Side:
        if ours == seats[side] or winner == side.name.lower():
            return side
    for side in Side:
        if name_key(winner) == name_key(file.checked.players[side]):
            return side
    raise InvalidError(fault("wrong_winner", "The winner must be one of the two players.", field="winner"))
