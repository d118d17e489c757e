"""Rate a day's matches in the order of their rows, also where some were stored by an earlier copy of the sheet.

Matches without a time are rated in the order of their ids. To give them another order, they get values of
`played_second` below `tables.NO_TIME`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from sqlalchemy import select

from app.db import tables
from app.db.rows import MatchRow
from app.faults import Fault, question
from app.formats.sheets.fields import MAX_LISTED
from app.formats.sheets.results import Result
from app.services import matches
from app.services.core.archive import Reading, Writing
from app.services.core.versions import version_of
from app.services.imports.comparing.edits import edit_choices
from app.services.imports.earlier_imports import EarlierAnswers
from app.services.imports.planning import SheetPlanner
from app.services.imports.result_rows import in_entry_order, results_by_player
from app.services.ledger import ORDER, counts
from app.services.matches import Change, Plan


@dataclass(frozen=True, slots=True)
class _DayOrder:
    """A day's matches without a time, as they stand and as its sheet has them."""

    present: list[MatchRow]
    wanted: list[MatchRow]
    swaps_stored: bool
    """False where new rows only come in between the stored ones."""

    def wanted_seconds(self) -> dict[int, int]:
        """Return the `played_second` that gives each match its turn. All come before a match that is entered later."""
        first_second = tables.NO_TIME - len(self.wanted)
        return {match.id: second for second, match in enumerate(self.wanted, start=first_second)}

    def moving_matches(self) -> list[MatchRow]:
        """Return the matches that get another turn."""
        return [old for old, new in zip(self.present, self.wanted, strict=True) if old is not new]


class Reordering:
    """Decides the order of each day whose rows stand otherwise than its matches, once the file's matches are stored.

    A new row goes in among the stored matches with no question. Stored matches change turns only on an answer.
    """

    def __init__(self, tx: Writing, planner: SheetPlanner, earlier: EarlierAnswers) -> None:
        """Begin with no day looked at. Nothing is read or changed yet."""
        self._tx = tx
        self._planner = planner
        self._earlier = earlier
        self.asked_rows: list[int] = []
        """The first row of each day whose order is up to the user."""
        self.swapped_days: list[date] = []
        self.seconds: dict[int, int] = {}
        """The `played_second` that each match is to get."""
        self.seconds_before: dict[int, int] = {}

    def decide(self, day: date, rows: list[Result]) -> None:
        """Note in `seconds` how the day's matches get the order of these rows. Ask first if stored matches swap."""
        new_ids = self._ids_of_added_rows(day)
        in_sheet = [self._planner.match_of.get(row.row) or new_ids[row.row] for row in rows]
        order = _compare_orders(self._tx, day, in_sheet, set(new_ids.values()))
        if order is None:
            return
        if order.swaps_stored and not self._ask_to_swap(day, rows[0], order, in_sheet):
            return
        self.seconds |= order.wanted_seconds()
        self.seconds_before |= {match.id: match.played_second for match in order.present}

    def _ids_of_added_rows(self, day: date) -> dict[int, int]:
        """Return the id of the match that each of the day's new rows has become, by the row's number."""
        query = (
            select(tables.matches.c.id)
            .where(tables.matches.c.import_id == self._tx.import_id, tables.matches.c.played_on == day)
            .order_by(tables.matches.c.id)
        )
        numbers = [row.row for row in in_entry_order(self._planner.added.get(day, []))]
        return dict(zip(numbers, self._tx.db.scalars(query), strict=True))

    def _ask_to_swap(self, day: date, first_row: Result, order: _DayOrder, in_sheet: list[int]) -> bool:
        """Ask whether the day's stored matches are to take the sheet's order, and return whether the answer is yes.

        Nothing is asked if the file stores nothing else, if the user may not change the matches, or if the club has
        declined this very order before.
        """
        answer = self._planner.answer_for(first_row.row)
        if not answer and not self._planner.stores_anything:
            return False
        if not all(self._planner.may_change(match) for match in order.moving_matches()):
            return False
        topic = f"order {version_of(in_sheet)}"
        is_declined_before = not answer and self._earlier.get(topic, first_row)
        if not is_declined_before and len(self.asked_rows) < MAX_LISTED:
            self._tx.ask(_order_question(first_row.row, day, is_answered=bool(answer)))
        self.asked_rows.append(first_row.row)
        if answer == "correct":
            self.swapped_days.append(day)
            return True
        self._earlier.remember(topic, first_row, "keep")
        return False


def store_seconds(tx: Writing, seconds: Mapping[int, int]) -> int:
    """Give each match its `played_second`, unless it has a real time. Return how many matches were rated again."""
    changes = []
    for match in matches.stored_among(tx, seconds).values():
        if match.played_second <= tables.NO_TIME:
            old = MatchRow.of(match)
            changes.append(Change(old, replace(old, played_second=seconds[old.id]), is_logged=False))
    moved = sum(change.moves_ratings for change in changes)
    return matches.apply_plan(tx, Plan(changes, "import")) + moved


def _compare_orders(tx: Reading, day: date, in_sheet: list[int], new_ids: Collection[int]) -> _DayOrder | None:
    """Return a day's present order beside that of the matches `in_sheet`, or None if both give the same ratings.

    The day's matches that the sheet lacks keep their turns.
    """
    query = (
        select(tables.matches)
        .where(tables.matches.c.played_on == day, tables.matches.c.played_second <= tables.NO_TIME)
        .order_by(*ORDER)
    )
    present = [MatchRow.of(row) for row in tx.db.execute(query)]
    by_id = {match.id: match for match in present}
    sheets_matches = {match_id: by_id[match_id] for match_id in in_sheet if match_id in by_id}
    in_present_order = [match for match in present if match.id in sheets_matches]
    wanted_results = _rated_results_by_player(sheets_matches.values())
    if _rated_results_by_player(in_present_order) == wanted_results:
        return None

    stored_results = _rated_results_by_player(match for match in in_present_order if match.id not in new_ids)
    keeps_stored_order = all(
        _is_subsequence(results, wanted_results[player]) for player, results in stored_results.items()
    )
    in_sheet_order = iter(sheets_matches.values())
    wanted = list(present)
    for index, match in enumerate(present):
        if match.id in sheets_matches:
            wanted[index] = next(in_sheet_order)
    return _DayOrder(present, wanted, swaps_stored=not keeps_stored_order)


def _rated_results_by_player(in_order: Iterable[MatchRow]) -> dict[int, list[tuple[int, int, int]]]:
    """Return each player's results in turn, among those of the matches that move ratings."""
    return results_by_player((match.winner_id, match.loser_id, match.length) for match in in_order if counts(match))


def _is_subsequence(part: Sequence[object], whole: Sequence[object]) -> bool:
    """Return whether all of `part` occurs in `whole` in the same order, with or without gaps."""
    remaining = iter(whole)
    return all(item in remaining for item in part)  # Each `in` uses up the iterator as far as its hit.


def _order_question(first_row: int, day: date, *, is_answered: bool) -> Fault:
    """Return the question whether a day's stored matches are to be rated in the order of their rows."""
    asked = question(
        "edited_row",
        "The rows of {day} stand in another order than their stored matches, and that moves the ratings.",
        day=day,
    )
    return asked.at(row=first_row).offering(*edit_choices(first_row, "correct", "keep"), is_answered=is_answered)
