"""Rows that have two readings: a remark that a match does not count, a small hour, and a day that runs upwards."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, time, timedelta
from itertools import pairwise

from app.faults import Choice, phrase, question
from app.formats.sheets.fields import MAX_LISTED
from app.formats.sheets.gathering import Remark
from app.formats.sheets.results import Result
from app.services.core.archive import Writing
from app.services.imports.earlier_imports import EarlierAnswers
from app.services.imports.reading import ImportOptions
from app.services.imports.result_rows import Days, careers, in_entry_order
from app.services.ledger import counts, second_of

_NIGHT_ENDS, _NOON = time(6), time(12)
_DAY_ORDERS = (
    Choice(phrase("The bottom row was played first"), "day_order", "bottom_first", is_for_all=True),
    Choice(phrase("The top row was played first"), "day_order", "top_first", is_for_all=True),
)
_NIGHTS = (
    Choice(phrase("After midnight, on the next date"), "midnight", "next_day", is_for_all=True),
    Choice(phrase("Early on the date that is written"), "midnight", "same_day", is_for_all=True),
)


class RowDoubts:
    def __init__(self, tx: Writing, rows: list[Result], options: ImportOptions, earlier: EarlierAnswers) -> None:
        self._tx, self._options, self._earlier = tx, options, earlier
        steps = [after.day > before.day for before, after in pairwise(rows) if after.day != before.day]
        self._is_newest_first = steps.count(False) > steps.count(True)
        self._day_order: str | None = options.day_order or ("top_first" if "newest_first" in tx.accepted else None)
        if self._is_newest_first and not self._day_order:
            self._day_order = next(filter(None, (earlier.get("newest_first", row) for row in rows)), None)

    @property
    def is_order_known(self) -> bool:
        return bool(self._day_order) or not self._is_newest_first

    def as_meant(self, rows: list[Result], remarks: Mapping[int, Remark]) -> list[Result]:
        """The rows as the answers have them, with the one that was played first at the top of each day."""
        meant = self._past_midnight(rows[::-1] if self._is_newest_first and self._day_order != "top_first" else rows)
        rows = [meant.get(each.row, each) for each in rows] if meant else rows
        rows = self._with_remarks(rows, remarks) if remarks else rows
        return rows[::-1] if self._day_order == "bottom_first" else rows

    def _with_remarks(self, rows: list[Result], remarks: Mapping[int, Remark]) -> list[Result]:
        given, read, asked = {int(x.partition("=")[0]): x.partition("=")[2] for x in self._options.remark}, [], []
        for row in rows:
            if (remark := remarks.get(row.row)) and counts(row.details):
                about = f"remark {remark.means}"
                if not (answer := given.get(row.row) or self._earlier.get(about, row)) or row.row in given:
                    asked.append((bool(answer), row.row, remark))
                self._earlier.keep(about, row, answer or "ignore")
                if answer == "follow":
                    is_void = remark.means == "voided"
                    row = row._replace(details=replace(row.details, voided=is_void, rated=is_void))
            read.append(row)
        for is_answered, number, remark in sorted(sorted(asked)[:MAX_LISTED], key=lambda each: each[1]):
            follow = phrase("Store it as voided") if remark.means == "voided" else phrase("Store it as not rated")
            doubt = question(
                "unread_remark", "A cell that is not read says “{text}”. Does the match count?", text=remark.text
            )
            self._tx.ask(
                doubt.at(row=number).offering(
                    Choice(follow, "remark", f"{number}=follow"),
                    Choice(phrase("Rate it"), "remark", f"{number}=ignore"),
                    accept=phrase("Rate them all"),
                    is_answered=is_answered,
                )
            )
        return read

    def _past_midnight(self, rows: list[Result]) -> dict[int, Result]:
        """The rows that move to the next date. A day that is listed from morning to night raises no doubt."""
        timed: dict[date, list[tuple[time, Result]]] = defaultdict(list)
        for row in rows:
            if row.at is not None and row.entry_order is None:
                timed[row.day].append((row.at, row))
        moved, asked = {}, []
        for day in timed.values():
            times = [at for at, _ in day]
            if times == sorted(times) or (late := max(times)) < _NOON:
                continue
            small = [(n, at, row) for n, (at, row) in enumerate(day) if at < _NIGHT_ENDS]
            evening = next(n for n, at in enumerate(times) if at >= _NOON)
            for _, at, row in [each for each in small if each[0] > evening] or small:
                answer = self._options.midnight or self._earlier.get("midnight", row)
                asked += [(row.row, at, late)] if self._options.midnight or not answer else []
                self._earlier.keep("midnight", row, answer or "same_day")
                if answer == "next_day" and row.day < date.max:
                    moved[row.row] = row._replace(day=row.day + timedelta(1))
        for number, at, late in asked[:MAX_LISTED]:
            doubt = question(
                "past_midnight",
                "{early} follows {late} on one date, and would be rated first. When was it played?",
                early=at.isoformat("minutes"),
                late=late.isoformat("minutes"),
            )
            self._tx.ask(doubt.at(row=number).offering(*_NIGHTS, is_answered=bool(self._options.midnight)))
        return moved

    def ask_about_order(self, days: Days) -> None:
        """Only where it moves a rating."""
        if not self._is_newest_first:
            return
        if (day := next((each for each in days if _order_matters(days[each])), None)) is None:
            return
        first = min(days[day])
        if not self._day_order or self._options.day_order:
            doubt = question(
                "newest_first",
                "The file has the newest dates first, and someone plays twice on {day}. "
                "Which of a day's rows was played first?",
                day=day,
            )
            self._tx.ask(doubt.at(row=first.row).offering(*_DAY_ORDERS, is_answered=bool(self._day_order)))
        self._earlier.keep("newest_first", first, self._day_order or "top_first")


def _order_matters(day: list[Result]) -> bool:
    one, other = (
        careers(
            (row.winner, row.loser, row.details.length)
            for row in sorted(in_entry_order(rows), key=lambda row: second_of(row.at))
            if counts(row.details)
        )
        for rows in (day, day[::-1])
    )
    return one != other
