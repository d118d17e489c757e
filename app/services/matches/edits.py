"""Compare a sender's new version of a match with its last one, so that only what the sender has changed is taken.

It reads no database. The winner, the loser, the length, the score and the games are one field, *the result*, since
they only make sense together.
"""

from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, Literal

from app.db import tables
from app.db.rows import MatchRow
from app.faults import Choice, Fault, phrase, question
from app.rules.facts import LABELS
from app.services.ledger import second_of, time_of
from app.services.matches.views import ResultLine

EditAnswer = Literal["correct", "keep"]
_SINGLE_FIELDS = ("played_on", "played_second", "event_id", "rated", "voided", *(each.attribute for each in LABELS))
_RESULT = ("winner_id", "loser_id", "length", "outcome", "winner_score", "loser_score")
_result_of = attrgetter(*_RESULT)


@dataclass(frozen=True, slots=True)
class Edit:
    """The values that a sender has changed, and that the stored match does not have."""

    stored: MatchRow
    uncontested: dict[str, Any] = field(default_factory=dict)
    """Those in fields that nobody else has changed."""
    contested: dict[str, Any] = field(default_factory=dict)
    """Those in fields that someone else has changed otherwise."""

    def __bool__(self) -> bool:
        return bool(self.uncontested or self.contested)

    def applied(self, *, uncontested: bool = True, contested: bool = True) -> MatchRow:
        """Return the stored match with the changes of one kind, of both, or of neither."""
        values = (self.uncontested if uncontested else {}) | (self.contested if contested else {})
        match = replace(self.stored, **values)
        if match.played_on != self.stored.played_on:  # Its turn among the old day's matches means nothing now.
            match.played_second = max(match.played_second, tables.NO_TIME)
        return match


def compare(last: MatchRow, new: MatchRow, stored: MatchRow) -> Edit:
    """Work out what a `new` version would change in the `stored` match, given the sender's `last` version."""
    edit = Edit(stored)
    for name in _SINGLE_FIELDS:
        was_sent, is_sent, is_stored = (_value_in(each, name) for each in (last, new, stored))
        if is_sent not in (was_sent, is_stored):
            values = edit.uncontested if is_stored == was_sent else edit.contested
            values[name] = is_sent
    if (_result_of(new), _games_of(new)) != (_result_of(last), _games_of(last)):
        result = _with_what_was_added(last, new, stored)
        if (_result_of(result), _games_of(result)) != (_result_of(stored), _games_of(stored)):
            values = edit.contested if _is_result_contested(last, result, stored) else edit.uncontested
            values.update({name: getattr(result, name) for name in (*_RESULT, "sheet")})
    return edit


def _value_in(match: MatchRow, name: str) -> object:
    """Return the value of one of a match's fields, as far as a sender can have said it."""
    if name == "played_second":  # Without a time, it may hold the match's turn in its day.
        return second_of(time_of(match.played_second))
    return getattr(match, name)


def _games_of(match: MatchRow) -> tuple[object, object]:
    """Return a match's games and its start score. Each is None if it is not known."""
    sheet = match.sheet or {}
    return sheet.get("games"), sheet.get("start_score")


def _could_share_a_score(one: MatchRow, other: MatchRow) -> bool:
    """Return whether the two have the same length and outcome, and nobody has gone from winning to losing."""
    has_sides_swapped = one.winner_id == other.loser_id or one.loser_id == other.winner_id
    return (one.length, one.outcome) == (other.length, other.outcome) and not has_sides_swapped


def _with_what_was_added(last: MatchRow, new: MatchRow, stored: MatchRow) -> MatchRow:
    """Return the new version with a score or games that someone else has added, as far as these still fit it."""
    if not _could_share_a_score(new, stored):
        return new
    if last.winner_score is None and new.winner_score is None:
        new = replace(new, winner_score=stored.winner_score, loser_score=stored.loser_score)
    has_same_score = (new.winner_score, new.loser_score) == (stored.winner_score, stored.loser_score)
    if last.sheet is None and new.sheet is None and has_same_score:
        new = replace(new, sheet=stored.sheet)
    return new


def _is_result_contested(last: MatchRow, result: MatchRow, stored: MatchRow) -> bool:
    """Return whether storing `result` would overturn something that someone else has said of the result."""
    keeps_the_score = (result.winner_score, result.loser_score) == (stored.winner_score, stored.loser_score)
    if last.winner_score is None and keeps_the_score and _could_share_a_score(result, stored):
        last = replace(last, winner_score=stored.winner_score, loser_score=stored.loser_score)
    return _result_of(stored) != _result_of(last) or (last.sheet is not None and _games_of(stored) != _games_of(last))


def filled_in(match: MatchRow, other: MatchRow) -> MatchRow:
    """Return a match with what it lacks taken from another account of it: its time, event, labels, score and games."""
    lacking = [name for name in ("event_id", *(each.attribute for each in LABELS)) if getattr(match, name) is None]
    filled = replace(match, **{name: getattr(other, name) for name in lacking})
    if time_of(match.played_second) is None and time_of(other.played_second) and match.played_on == other.played_on:
        filled.played_second = other.played_second
    if _could_share_a_score(match, other):
        if match.winner_score is None:
            filled.winner_score, filled.loser_score = other.winner_score, other.loser_score
        if match.sheet is None and _result_of(filled) == _result_of(other):
            filled.sheet = other.sheet
    return filled


def with_result_of(other: MatchRow, match: MatchRow) -> MatchRow:
    """Return `match` with the players, the length, the outcome, the score and the games of `other`."""
    return replace(match, **{name: getattr(other, name) for name in (*_RESULT, "sheet")})


def edited_row(match_id: int, old: ResultLine, new: ResultLine, *, may_change: bool) -> Fault:
    """Word the question about a sender's change. It has no choices yet."""
    values = {"match_id": match_id, "old": old.in_words(), "new": new.in_words()}
    if may_change:
        return question("edited_row", "The row says: {new}. Match {match_id} says: {old}.", **values)
    if old.voided:
        text = phrase(
            "The row says: {new}. Match {match_id} has been voided, and you may not restore it.",
            match_id=match_id,
            new=new.in_words(),
        )
        return Fault("edited_row", text)
    return question(
        "edited_row",
        "The row says: {new}. Match {match_id} says: {old}. Only its own club or an admin can correct it.",
        **values,
    )


def edited_twice(match_id: int, old: ResultLine, new: ResultLine, *for_the_row: Choice, is_answered: bool) -> Fault:
    """Word the question about a sender's change to what someone else has corrected. `accept` does not answer it."""
    text = phrase(
        "The row now says: {new}. But someone else has corrected match {match_id} to: {old}. Which is right?",
        match_id=match_id,
        old=old.in_words(),
        new=new.in_words(),
    )
    return Fault("edited_twice", text).offering(
        *for_the_row,
        Choice(phrase("Keep the corrections that others have made"), "on_conflict", "keep", is_for_all=True),
        Choice(phrase("Replace the corrections that others have made"), "on_conflict", "correct", is_for_all=True),
        is_answered=is_answered,
    )
