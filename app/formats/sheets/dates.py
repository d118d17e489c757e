"""Dates and times as people and spreadsheets write them.

One date may be unclear where its column is not, so `survey_dates` looks at all of a column first. The `DateColumn` that
it returns then reads each cell. A *serial* is a spreadsheet's count of days, such as 45717 for 1 March 2025.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from itertools import pairwise
from typing import Literal
from zoneinfo import ZoneInfo

from app.faults import BadValueError, Choice, Fault, excerpt, fault, phrase

DateOrder = Literal["dmy", "mdy"]
Moment = tuple[date, time | None]
"""A day, and the time on Oslo's clock if one is given."""

_MONTH_NAMES = (
    "januar january, februar february, mars march, april, mai may, juni june, juli july, august, "
    "september, oktober october, november, desember december"
)
_MONTHS = {
    name[:letters]: number
    for number, names in enumerate(_MONTH_NAMES.split(","), start=1)
    for name in names.split()
    for letters in (3, 4, len(name))
}
"""Each month's number, by its whole names and by their first three or four letters."""
_WEEKDAY = re.compile(r"^(?:man|tir|ons|tor|fre|lør|søn|mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? (?:den )?")
_CLOCK = (
    r"(?:kl\.? ?)?(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
)
_THEN_TIME = (
    rf"\.?(?:(?:,? |t){_CLOCK} ?(?:(?P<zone>z|utc|gmt|(?:gmt|utc)?[+-]\d\d?(?::?\d\d)?)|(?P<winter>cet)|cest)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLEAR_DATES = [
    re.compile(pattern + _THEN_TIME, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[-./](?P<month>\d\d?)[-./](?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)[. ] ?{_YEAR}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[-./ ]{{0,2}}(?P<month>[a-z]{{3,9}})[-./, ]{{0,3}}{_YEAR}",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
"""2025-03-01, 20250301, 1.3.25, 1. mars 2025 and March 1, 2025. Each may have a time after it."""
_EITHER_ORDER = re.compile(rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<next>\d\d?)[-/]{_YEAR}{_THEN_TIME}", re.ASCII)
"""1/3/2025, which may have the day or the month first."""
_SERIAL = re.compile(r"(?P<days>[2-7]\d{4})(?:[.,](?P<fraction>\d{1,15}))?", re.ASCII)
_WHOLE_DATES = (*_CLEAR_DATES, _EITHER_ORDER, _SERIAL)
_NO_YEAR = re.compile(
    r"(?P<start>\d\d?(?P<mark>[-/.]) ?\d\d?|\d\d?(?:st|nd|rd|th)?[-./ ]{0,2}[a-z]{3,9}"
    r"|[a-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?)"
    r"\.?(?P<time>,? (?:kl\.? ?)?\d\d?[:.]\d\d.*)?",
    re.ASCII,
)
_OSLO = ZoneInfo("Europe/Oslo")
_SERIAL_ZERO = datetime(1899, 12, 30)
_SECONDS_A_DAY = 86400


def is_date(cell: str) -> bool:
    """Return whether the whole cell is written like a date, with or without a year. The day need not exist."""
    text = _normalise(cell)
    return _is_whole_date(text) or bool(_match_yearless(text))


def looks_like_date(cell: str) -> bool:
    """Return whether the cell could be what a spreadsheet shows for a date, such as 07.mar for a typed 7-3."""
    text = _normalise(cell)
    return _is_whole_date(text) or _names_a_month(text) or bool(re.fullmatch(r"\d\d?[./]\d\d?\.?", text))


def read_time(cell: str) -> time | None:
    """Return the time in 19:30, 19.30, 1930 or 7:30 PM, or in what a spreadsheet makes of them: 19.3, 19 or 0.8125.

    A blank cell gives None, and anything else raises `BadValueError`.
    """
    if not cell:
        return None
    text = re.sub(r"^(?:1899|1900|1904)-\d\d-\d\d[ t]|^kl\.? ?", "", cell[:80].casefold())
    with suppress(ValueError):
        if re.fullmatch(r"0[.,](\d|\d{3,20})", text):
            part_of_day = float(text.replace(",", "."))
            return (_SERIAL_ZERO + timedelta(seconds=round(part_of_day * _SECONDS_A_DAY))).time()
        if short := re.fullmatch(r"(?P<hour>\d\d?)(?:[.,](?P<decimals>\d\d?)|(?P<minute>\d\d))?", text):
            minute = short["decimals"] or short["minute"] or "0"
            return time(int(short["hour"]), int(minute.ljust(2, "0")))
        if clock := re.fullmatch(_CLOCK, text):
            return _to_time(clock)
    raise BadValueError(
        fault("invalid_time", "“{value}” is not a time of day. Write it as 19:30.", value=excerpt(cell))
    )


@dataclass
class DateColumn:
    """What a column of dates shows as a whole, with which its single cells can be read. `survey_dates` makes one."""

    year: int | None
    """For the dates that have none."""
    year_question: Fault
    order: DateOrder | None
    """Of dates with slashes or dashes. None where that is not known. Dotted dates always have the day first."""
    has_both_orders: bool
    has_serials: bool
    drops_zeros: bool
    """A spreadsheet has taken dates without a year for numbers, and so would show 14.10 as 14.1."""
    unclear_example: str
    """The first date that the two orders would read differently."""
    crosses_new_year: bool = False

    def read(self, cell: str) -> Moment:
        """Return a cell's day and time. Raises `BadValueError` if it is no date, or if its year or order is unclear."""
        text = _normalise(cell)
        if _match_yearless(text):
            if self.year is None:
                raise BadValueError(self.year_question)
            may_be_october = self.drops_zeros and re.fullmatch(r"\d\d?\.1", text)
            if self.crosses_new_year or may_be_october:
                raise BadValueError(
                    fault(
                        "ambiguous_date",
                        "“{value}” is unclear without its own year. Write the whole date, as 2025-03-01.",
                        value=excerpt(cell),
                    )
                )
        return self._read_whole(_with_year(text, self.year), cell)

    def read_day(self, cell: str) -> date:
        """Return a cell's day, as `read` does, without its time."""
        day, _ = self.read(cell)
        return day

    def seems_to_cross_new_year(self, yearless: list[str]) -> bool:
        """Return whether these dates leap nearly a year, or half a year against the way in which they mostly run."""
        days = []
        for text in yearless:
            with suppress(BadValueError):
                day, _ = self._read_whole(_with_year(text, self.year), text)
                days.append(day)
        steps = [(after - before).days for before, after in pairwise(days) if after != before]
        runs_backwards = sum(step < 0 for step in steps) > max(1, len(steps) / 2)
        direction = -1 if runs_backwards else 1
        return any(step * direction < -183 or abs(step) > 300 for step in steps)

    def _read_whole(self, text: str, cell: str) -> Moment:
        """Return the moment in a normalised text that has its year, or raise `BadValueError`, which quotes `cell`."""
        try:
            serial = _SERIAL.fullmatch(text)
            if serial and self.has_serials:
                return _serial_to_moment(serial)
            if written := _EITHER_ORDER.fullmatch(text):
                return self._read_in_order(written, cell)
            for pattern in _CLEAR_DATES:
                if written := pattern.fullmatch(text):
                    return _to_moment(written, day=written["day"], month=written["month"])
        except BadValueError:
            raise
        except (ValueError, OverflowError):  # There is no such day or time.
            pass
        raise BadValueError(
            fault("invalid_date", "“{value}” is not a date. Write it as 2025-03-01.", value=excerpt(cell))
        )

    def _read_in_order(self, written: re.Match[str], cell: str) -> Moment:
        """Return the moment in a date such as 1/3/2025. It is refused if the order matters and is not known."""
        if self.order is None and _order_matters(written):
            raise BadValueError(self._order_fault(cell))
        if self.order == "mdy":
            return _to_moment(written, month=written["first"], day=written["next"])
        return _to_moment(written, day=written["first"], month=written["next"])

    def _order_fault(self, cell: str) -> Fault:
        """Return the question whether the day or the month is first, or a plain fault if the column has both."""
        if self.has_both_orders:
            return fault(
                "ambiguous_date",
                "Some dates have the day first and some the month, so “{value}” is unclear. Write them all alike.",
                value=excerpt(cell),
            )
        return fault(
            "ambiguous_date",
            "Dates such as “{value}” could have the day or the month first. Say which (date_order=dmy or mdy).",
            value=excerpt(self.unclear_example),
        ).offering(
            Choice(phrase("The day is first"), "date_order", "dmy", is_for_all=True),
            Choice(phrase("The month is first"), "date_order", "mdy", is_for_all=True),
        )


def survey_dates(cells: Iterable[str], order: DateOrder | None, year: int | None = None) -> DateColumn:
    """Look at all of a column's cells, and return a `DateColumn` that can read each of them.

    `order` overrules what the column shows of dates with slashes, and `year` is for the dates that have none.
    """
    written = [_normalise(cell) for cell in dict.fromkeys(cells)]
    yearless = [text for text in written if _match_yearless(text)]
    texts = [_with_year(text, year) for text in written]
    in_either_order = list(filter(None, map(_EITHER_ORDER.fullmatch, texts)))
    orders = _orders_shown(in_either_order)
    may_start_with_year = any(each["mark"] == "-" and len(each["year"]) == 2 for each in in_either_order)  # 25-03-01
    if not order and len(orders) == 1 and not may_start_with_year:
        (order,) = orders
    column = DateColumn(
        year=year,
        year_question=_year_question(next(iter(yearless), "")),
        order=order or None,
        has_both_orders=len(orders) == 2,
        has_serials=any(map(_is_surely_serial, texts)),
        unclear_example=next((each[0] for each in in_either_order if _order_matters(each)), ""),
        drops_zeros=any(re.fullmatch(r"\d\d?\.0\d", text) for text in yearless),
    )
    column.crosses_new_year = column.seems_to_cross_new_year(yearless)
    return column


def _orders_shown(dates: list[re.Match[str]]) -> set[DateOrder]:
    """Return the orders that some of these dates must have, since a number above 12 is no month."""
    orders: set[DateOrder] = set()
    for written in dates:
        if int(written["first"]) > 12:
            orders.add("dmy")
        if int(written["next"]) > 12:
            orders.add("mdy")
    return orders


def _order_matters(written: re.Match[str]) -> bool:
    """Return whether a date's first two numbers differ, so that the two orders give different days."""
    return int(written["first"]) != int(written["next"])


def _is_surely_serial(text: str) -> bool:
    """Return whether the text is a serial, and cannot be a date without its dots, as 30325 could be 03.03.25."""
    return bool(_SERIAL.fullmatch(text)) and not re.fullmatch(r"\d(0[1-9]|1[012])\d\d", text)


def _year_question(example: str) -> Fault:
    """Return the question of which year dates like this one have. It offers this year and the two before."""
    this_year = date.today().year
    years = range(this_year, this_year - 3, -1)
    question = fault(
        "missing_year",
        "Dates such as “{value}” have no year. Give the year (year=2025).",
        field="year",
        value=excerpt(example),
    )
    choices = [Choice(phrase("{name}", name=year), "year", str(year), is_for_all=True) for year in years]
    return question.offering(*choices)


def _normalise(cell: str) -> str:
    """Return the cell in lower case, without a guard or a weekday, and with a serial such as 4.5717E+04 written out."""
    text = _WEEKDAY.sub("", cell[:80].casefold().removeprefix("'"))
    if re.fullmatch(r"\d[.,]\d{4,17}e\+0?4", text, re.ASCII):
        return f"{float(text.replace(',', '.')):.6f}"
    return text


def _is_whole_date(text: str) -> bool:
    """Return whether a normalised text is written like a date with a year, or like a serial."""
    return any(pattern.fullmatch(text) for pattern in _WHOLE_DATES)


def _names_a_month(text: str) -> bool:
    """Return whether one of a normalised text's words is the name of a month, whole or shortened."""
    return any(word in _MONTHS for word in re.findall("[a-z]+", text))


def _match_yearless(text: str) -> re.Match[str] | None:
    """Return the parts of a normalised date that has no year, such as 1.3 or 1. mars, or None for any other text."""
    written = _NO_YEAR.fullmatch(text)
    if written and (written["mark"] or _names_a_month(text)):
        return written
    return None


def _with_year(text: str, year: int | None) -> str:
    """Return a normalised date with the year put in, if it lacks one and one is given."""
    written = _match_yearless(text) if year else None
    if not written:
        return text
    return f"{written['start']}{written['mark'] or ' '}{year}{written['time'] or ''}"


def _serial_to_moment(serial: re.Match[str]) -> Moment:
    """Return the day and time that a spreadsheet means by a serial."""
    part_of_day = float(f"0.{serial['fraction'] or 0}")
    since_zero = timedelta(days=int(serial["days"]), seconds=round(part_of_day * _SECONDS_A_DAY))
    return _day_and_time(_SERIAL_ZERO + since_zero)


def _to_moment(written: re.Match[str], *, day: str, month: str) -> Moment:
    """Return the moment of a matched date with this day and month, on Oslo's clock if another zone is written.

    A year of two digits lies between 1970 and 2069. Raises ValueError if there is no such day or time.
    """
    year = int(written["year"])
    if len(written["year"]) == 2:
        year += 1900 if year >= 70 else 2000
    when = date(year, _MONTHS.get(month) or int(month), int(day))
    if written["hour"] is None:
        return when, None
    moment = datetime.combine(when, _to_time(written), _OSLO)
    if written["winter"]:
        moment = moment.replace(fold=1)
    is_midnight = moment.time() == time()  # That is a date with no time, and no zone may move it to another day.
    if written["zone"] and not is_midnight:
        moment = moment.replace(tzinfo=_parse_zone(written["zone"])).astimezone(_OSLO)
    return _day_and_time(_in_playing_order(moment))


def _parse_zone(text: str) -> timezone:
    """Return the zone that is written as z, utc, gmt+1, +02:00 or the like."""
    written = re.search(r"(?P<sign>[+-])(?P<hours>\d\d??):?(?P<minutes>\d\d)?$", text)
    if not written:
        return timezone(timedelta())
    offset = timedelta(hours=int(written["hours"]), minutes=int(written["minutes"] or 0))
    return timezone(-offset if written["sign"] == "-" else offset)


def _in_playing_order(moment: datetime) -> datetime:
    """Return a time that sorts rightly also in the night when the clock goes back, and 02:00 to 03:00 comes twice.

    The archive keeps the time on the clock. So the second such hour is kept within its last minute: 02:10 as 02:59:10.
    """
    first = moment.replace(fold=0)
    is_repeated = moment.timestamp() > first.timestamp()
    if is_repeated:
        return first.replace(minute=59, second=moment.minute)
    return first


def _day_and_time(moment: datetime) -> Moment:
    """Return the day and the time apart. Midnight gives no time, since that is how programs write a bare date."""
    if moment.time() == time():
        return moment.date(), None
    return moment.date(), moment.time()


def _to_time(clock: re.Match[str]) -> time:
    """Return the time in a match of `_CLOCK`, which may say AM or PM."""
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour %= 12
        if clock["half"] == "p":
            hour += 12
    return time(hour, int(clock["minute"]), int(clock["second"] or 0))
