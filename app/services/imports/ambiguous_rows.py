"""Ask about rows that can be read in two ways, and give them the reading that the answers choose.

There are three kinds: a remark that a match does not count, a time after midnight under the evening's date, and a file
with the newest dates first, whose days may run upwards too.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, time, timedelta
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from app.faults import Choice, Fault, phrase, question
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import MAX_LISTED
from app.formats.sheets.gathering import Remark
from app.formats.sheets.results import Result
from app.services.core.archive import Writing
from app.services.imports.earlier_imports import EarlierAnswers
from app.services.imports.reading import ImportOptions
from app.services.imports.result_rows import Days, in_entry_order, results_by_player
from app.services.ledger import counts, second_of

_NIGHT_ENDS = time(6)
_NOON = time(12)
_DAY_ORDER_CHOICES = (
    Choice(phrase("The bottom row was played first"), "day_order", "bottom_first", is_for_all=True),
    Choice(phrase("The top row was played first"), "day_order", "top_first", is_for_all=True),
)
_MIDNIGHT_CHOICES = (
    Choice(phrase("After midnight, on the next date"), "midnight", "next_day", is_for_all=True),
    Choice(phrase("Early on the date that is written"), "midnight", "same_day", is_for_all=True),
)


class _NightRow(NamedTuple):
    """A row whose time may be after the midnight that ends its date."""

    row: Result
    at: time
    latest_that_day: time


class AmbiguousRows:
    """The doubts about one file's rows. An answer comes from the options, or else from the club's earlier imports."""

    def __init__(self, tx: Writing, rows: list[Result], options: ImportOptions, earlier: EarlierAnswers) -> None:
        self._tx = tx
        self._rows = rows
        self._options = options
        self._earlier = earlier

    def resolve(self, remarks: Mapping[int, Remark]) -> list[Result]:
        """Ask about remarks and times after midnight, and return the file's rows as the answers have them.

        The row that was played first is then at the top of each day.
        """
        rows = self._rows
        may_run_upwards = self._is_newest_first and self._day_order != "top_first"
        moved = self._move_past_midnight(rows[::-1] if may_run_upwards else rows)
        if moved:
            rows = [moved.get(row.row, row) for row in rows]
        if remarks:
            rows = self._follow_remarks(rows, remarks)
        if self._day_order == "bottom_first":
            return rows[::-1]
        return rows

    def ask_about_order(self, days: Days) -> None:
        """Ask which of a day's rows was played first, if the dates run backwards and the answer moves a rating."""
        if not self._is_newest_first:
            return
        day = next((day for day, rows in days.items() if _order_matters(rows)), None)
        if day is None:
            return
        first_row = min(days[day])
        if not self._day_order or self._options.day_order:
            asked = question(
                "newest_first",
                "The file has the newest dates first, and someone plays twice on {day}. "
                "Which of a day's rows was played first?",
                day=day,
            )
            self._tx.ask(asked.at(row=first_row.row).offering(*_DAY_ORDER_CHOICES, is_answered=bool(self._day_order)))
        self._earlier.remember("newest_first", first_row, self._day_order or "top_first")

    @property
    def is_order_known(self) -> bool:
        """Return whether it is known which of a day's rows was played first."""
        return bool(self._day_order) or not self._is_newest_first

    @cached_property
    def _is_newest_first(self) -> bool:
        """Return whether the date falls more often than it rises, from one row to the next."""
        rises = [below.day > above.day for above, below in pairwise(self._rows) if below.day != above.day]
        return rises.count(False) > rises.count(True)

    @cached_property
    def _day_order(self) -> str | None:
        """Return the answer to `newest_first`, from this import or an earlier one, or None if there is none."""
        if self._options.day_order:
            return self._options.day_order
        if "newest_first" in self._tx.accepted:
            return "top_first"
        if self._is_newest_first:
            for row in self._rows:
                if answer := self._earlier.get("newest_first", row):
                    return answer
        return None

    def _follow_remarks(self, rows: list[Result], remarks: Mapping[int, Remark]) -> list[Result]:
        """Ask about each remark that a rated match does not count. Return the rows, voided or unrated as answered."""
        given = self._options.remark_choices
        resolved = []
        to_ask = []
        for row in rows:
            remark = remarks.get(row.row)
            if remark and counts(row.details):
                topic = f"remark {remark.means}"
                answer = given.get(row.row) or self._earlier.get(topic, row)
                if row.row in given or not answer:
                    to_ask.append(row.row)
                self._earlier.remember(topic, row, answer or "ignore")
                if answer == "follow":
                    is_voided = remark.means == "voided"
                    row = row._replace(details=replace(row.details, voided=is_voided, rated=is_voided))
            resolved.append(row)
        unanswered_first = sorted(to_ask, key=lambda number: (number in given, number))
        for number in sorted(unanswered_first[:MAX_LISTED]):
            self._tx.ask(_remark_question(number, remarks[number], is_answered=number in given))
        return resolved

    def _move_past_midnight(self, rows: list[Result]) -> dict[int, Result]:
        """Ask about times that may be after midnight. Return the rows that move to the next date, by their numbers."""
        given = self._options.midnight
        moved = {}
        to_ask = []
        for night_row in _find_night_rows(rows):
            row = night_row.row
            answer = given or self._earlier.get("midnight", row)
            if given or not answer:
                to_ask.append(night_row)
            self._earlier.remember("midnight", row, answer or "same_day")
            if answer == "next_day" and row.day < date.max:
                moved[row.row] = row._replace(day=row.day + timedelta(1))
        for night_row in to_ask[:MAX_LISTED]:
            self._tx.ask(_midnight_question(night_row, is_answered=bool(given)))
        return moved


def _find_night_rows(rows: list[Result]) -> Iterator[_NightRow]:
    """Yield the rows before 06:00 of each day that also has one from 12:00 on, unless it is listed in order of time.

    If some of them stand below the day's first row from 12:00 on, only those are in doubt.
    """
    timed_by_day: dict[date, list[tuple[time, Result]]] = defaultdict(list)
    for row in rows:
        if row.at is not None and row.entry_order is None:
            timed_by_day[row.day].append((row.at, row))
    for timed in timed_by_day.values():
        times = [at for at, _ in timed]
        latest = max(times)
        if latest < _NOON or times == sorted(times):
            continue
        first_after_noon = next(index for index, at in enumerate(times) if at >= _NOON)
        in_doubt = [(at, row) for at, row in timed[first_after_noon:] if at < _NIGHT_ENDS]
        if not in_doubt:
            in_doubt = [(at, row) for at, row in timed if at < _NIGHT_ENDS]
        yield from (_NightRow(row, at, latest) for at, row in in_doubt)


def _order_matters(day: list[Result]) -> bool:
    """Return whether a day's rows give other ratings when they are read from the bottom up."""
    return _rated_results_by_player(day) != _rated_results_by_player(day[::-1])


def _rated_results_by_player(day: list[Result]) -> dict[WrittenPlayer, list[tuple[WrittenPlayer, WrittenPlayer, int]]]:
    """Return each player's results, in the order in which a day's rows would be rated."""
    in_order = sorted(in_entry_order(day), key=lambda row: second_of(row.at))
    return results_by_player((row.winner, row.loser, row.details.length) for row in in_order if counts(row.details))


def _remark_question(number: int, remark: Remark, *, is_answered: bool) -> Fault:
    """Return the question `unread_remark`: whether the match in a row counts, in spite of the remark beside it."""
    follow = phrase("Store it as voided") if remark.means == "voided" else phrase("Store it as not rated")
    asked = question("unread_remark", "A cell that is not read says “{text}”. Does the match count?", text=remark.text)
    return asked.at(row=number).offering(
        Choice(follow, "remark", f"{number}=follow"),
        Choice(phrase("Rate it"), "remark", f"{number}=ignore"),
        accept=phrase("Rate them all"),
        is_answered=is_answered,
    )


def _midnight_question(night_row: _NightRow, *, is_answered: bool) -> Fault:
    """Return the question `past_midnight`: whether a row was played early on its date, or on the next."""
    asked = question(
        "past_midnight",
        "{early} follows {late} on one date, and would be rated first. When was it played?",
        early=night_row.at.isoformat("minutes"),
        late=night_row.latest_that_day.isoformat("minutes"),
    )
    return asked.at(row=night_row.row.row).offering(*_MIDNIGHT_CHOICES, is_answered=is_answered)
