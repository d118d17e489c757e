"""Settle the order of each day whose rows stand otherwise than its stored matches."""

from datetime import date

from sqlalchemy import select

from app.db import tables
from app.formats.sheets.fields import MAX_LISTED
from app.formats.sheets.results import Result
from app.services.core.archive import Writing
from app.services.core.versions import version_of
from app.services.imports.answers import EarlierAnswers
from app.services.imports.comparing import asking
from app.services.imports.comparing.planning import SheetPlanner
from app.services.imports.storing import ordering
from app.services.imports.storing.results import in_entry_order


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
        order = ordering.compared(self._tx, day, in_sheet, set(new.values()))
        if order and (not order.swaps_stored or self._is_to_swap(day, rows[0], order, version_of(in_sheet))):
            self.seconds |= ordering.seconds_of(order)
            self.seconds_before |= {each.id: each.played_second for each in order.present}

    def _is_to_swap(self, day: date, first: Result, order: ordering.DayOrder, version: int) -> bool:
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
