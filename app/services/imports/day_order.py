"""Rate a day's matches in the order of their rows, also where some were stored by an earlier version of the sheet."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date

from sqlalchemy import select

from app.db import tables
from app.db.rows import MatchRow
from app.formats.sheets.fields import MAX_LISTED
from app.formats.sheets.results import Result
from app.services import matches
from app.services.core.archive import Reading, Writing
from app.services.core.versions import version_of
from app.services.imports.comparing import asking
from app.services.imports.earlier_imports import EarlierAnswers
from app.services.imports.planning import SheetPlanner
from app.services.imports.result_rows import H, careers, in_entry_order
from app.services.ledger import ORDER, counts
from app.services.matches import Change, Plan


def _careers(matches: Iterable[MatchRow]) -> dict[int, list[tuple[int, int, int]]]:
    return careers((each.winner_id, each.loser_id, each.length) for each in matches if counts(each))


@dataclass(frozen=True, slots=True)
class DayOrder:
    """A day's matches without a time, as they stand and as its sheet has them."""

    present: list[MatchRow]
    wanted: list[MatchRow]
    swaps_stored: bool
    """False where new rows only come in between the stored ones."""


def compared(tx: Reading, day: date, in_sheet: list[int], new: Collection[int]) -> DayOrder | None:
    """None if the order moves no rating. The day's matches that the sheet lacks keep their places."""
    query = (
        select(tables.matches)
        .where(tables.matches.c.played_on == day, tables.matches.c.played_second <= tables.NO_TIME)
        .order_by(*ORDER)
    )
    by_id = {row.id: MatchRow.of(row) for row in tx.db.execute(query)}
    own = dict.fromkeys(each for each in in_sheet if each in by_id)
    ours, theirs = _careers(by_id[x] for x in by_id if x in own), _careers(by_id[x] for x in own)
    if ours == theirs:
        return None
    in_turn = iter(own)
    stored = _careers(by_id[x] for x in by_id if x in own and x not in new)
    swaps = not all(_is_within(career, theirs[player]) for player, career in stored.items())
    return DayOrder(list(by_id.values()), [by_id[next(in_turn) if x in own else x] for x in by_id], swaps)


def _is_within(part: list[H], whole: list[H]) -> bool:
    rest = iter(whole)
    return all(each in rest for each in part)


def seconds_of(order: DayOrder) -> dict[int, int]:
    """They all lie below that of a match which is entered later."""
    return {each.id: tables.NO_TIME - len(order.wanted) + n for n, each in enumerate(order.wanted)}


def place(tx: Writing, seconds: Mapping[int, int]) -> int:
    """Give matches without a time their turn in their day. Return how many matches were rated again."""
    untimed = [MatchRow.of(x) for x in matches.stored_among(tx, seconds).values() if x.played_second <= tables.NO_TIME]
    changes = [Change(each, replace(each, played_second=seconds[each.id]), is_logged=False) for each in untimed]
    moved = sum(each.moves_ratings for each in changes)
    return matches.apply_plan(tx, Plan(changes, "import")) + moved


class Reordering:
    """For once the file's matches are stored. A new row takes its place among the stored ones with no question."""

    def __init__(self, tx: Writing, planner: SheetPlanner, earlier: EarlierAnswers) -> None:
        self._tx, self._planner, self._earlier = tx, planner, earlier
        self.asked_rows: list[int] = []
        self.swapped_days: list[date] = []
        self.seconds: dict[int, int] = {}
        """The `played_second` that each match is to get."""
        self.seconds_before: dict[int, int] = {}

    def settle(self, day: date, rows: list[Result]) -> None:
        added = self._tx.db.scalars(
            select(tables.matches.c.id)
            .where(tables.matches.c.import_id == self._tx.import_id, tables.matches.c.played_on == day)
            .order_by(tables.matches.c.id)
        )
        new = dict(zip((each.row for each in in_entry_order(self._planner.added.get(day, []))), added, strict=True))
        in_sheet = [self._planner.match_of.get(each.row) or new[each.row] for each in rows]
        order = compared(self._tx, day, in_sheet, set(new.values()))
        if order and (not order.swaps_stored or self._is_to_swap(day, rows[0], order, version_of(in_sheet))):
            self.seconds |= seconds_of(order)
            self.seconds_before |= {each.id: each.played_second for each in order.present}

    def _is_to_swap(self, day: date, first: Result, order: DayOrder, version: int) -> bool:
        """A file that stores nothing else raises no question."""
        answer = self._planner.answer_for(first.row)
        moving = (old for old, new in zip(order.present, order.wanted, strict=True) if old is not new)
        if not ((answer or self._planner.stores_anything) and all(map(self._planner.may_change, moving))):
            return False
        if (answer or not self._earlier.get(f"order {version}", first)) and len(self.asked_rows) < MAX_LISTED:
            self._tx.ask(asking.about_an_order(first.row, day, is_answered=bool(answer)))
        self.asked_rows.append(first.row)
        if answer == "correct":
            self.swapped_days.append(day)
        else:
            self._earlier.keep(f"order {version}", first, "keep")
        return answer == "correct"
