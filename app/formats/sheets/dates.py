"""Dates and times as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from itertools import pairwise
from typing import Literal
from zoneinfo import ZoneInfo

from app.faults import BadValueError, Choice, Fault, excerpt, fault, phrase

DateOrder = Literal["dmy", "mdy"]
Moment = tuple[date, time | None]

_MONTHS = (
    "januar january, februar february, mars march, april, mai may, juni june, juli july, august, "
    "september, oktober october, november, desember december"
)
_MONTH = {
    name[:letters]: number
    for number, names in enumerate(_MONTHS.split(","), start=1)
    for name in names.split()
    for letters in (3, 4, len(name))
}
_WEEKDAY = re.compile(r"^(?:man|tir|ons|tor|fre|lør|søn|mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? (?:den )?")
_CLOCK = (
    r"(?:kl\.? ?)?(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
)
_THEN_TIME = (
    rf"\.?(?:(?:,? |t){_CLOCK} ?(?:(?P<zone>z|utc|gmt|(?:gmt|utc)?[+-]\d\d?(?::?\d\d)?)|(?P<winter>cet)|cest)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _THEN_TIME, re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-./](?P<month>\d\d?)[-./](?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)[. ] ?{_YEAR}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[-./ ]{{0,2}}(?P<month>[a-z]{{3,9}})[-./, ]{{0,3}}{_YEAR}",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
_EITHER_ORDER = re.compile(rf"(?P<day>\d\d?)(?P<mark>[-/])(?P<month>\d\d?)[-/]{_YEAR}{_THEN_TIME}", re.ASCII)
_NO_YEAR = re.compile(
    r"(?P<start>\d\d?(?P<mark>[-/.]) ?\d\d?|\d\d?(?:st|nd|rd|th)?[-./ ]{0,2}[a-z]{3,9}"
    r"|[a-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?)"
    r"\.?(?P<time>,? (?:kl\.? ?)?\d\d?[:.]\d\d.*)?",
    re.ASCII,
)
_SERIAL = re.compile(r"([2-7]\d{4})(?:[.,](\d{1,15}))?", re.ASCII)
_OSLO = ZoneInfo("Europe/Oslo")
_DAY_ZERO = datetime(1899, 12, 30)


def _plain(cell: str) -> str:
    text = _WEEKDAY.sub("", cell[:80].casefold().removeprefix("'"))
    return f"{float(text.replace(',', '.')):.6f}" if re.fullmatch(r"\d[.,]\d{4,17}e\+0?4", text, re.ASCII) else text


def _lacks_year(text: str) -> re.Match[str] | None:
    found = _NO_YEAR.fullmatch(text)
    return found if found and (found["mark"] or set(re.findall("[a-z]+", text)) & _MONTH.keys()) else None


def is_date(cell: str) -> bool:
    """Whether the whole cell has the form of one, with or without a year."""
    text = _plain(cell)
    return any(form.fullmatch(text) for form in (*_FORMS, _EITHER_ORDER, _SERIAL)) or bool(_lacks_year(text))


def looks_like_date(cell: str) -> bool:
    """Also without a year, as a spreadsheet shows what was typed as 7-3."""
    text = _plain(cell)
    if any(form.fullmatch(text) for form in (*_FORMS, _EITHER_ORDER, _SERIAL)):
        return True
    return any(word in _MONTH for word in re.findall("[a-z]+", text)) or bool(re.fullmatch(r"\d\d?[./]\d\d?\.?", text))


class DateColumn:
    """Dotted dates are day first. With slashes the whole column decides, or else `order` must.

    `year` is for the dates that have none.
    """

    def __init__(self, cells: Iterable[str], order: DateOrder | None, year: int | None = None) -> None:
        self._year = year
        written = [_plain(cell) for cell in dict.fromkeys(cells)]
        texts = [self._with_year(text) for text in written]
        either = [found for text in texts if (found := _EITHER_ORDER.fullmatch(text))]
        day_first = any(int(each["day"]) > 12 for each in either)
        month_first = any(int(each["month"]) > 12 for each in either)
        # 25-03-01 may start with the year.
        is_clear = day_first != month_first and all(e["mark"] == "/" or len(e["year"]) == 4 for e in either)
        self._order = order or (("dmy" if day_first else "mdy") if is_clear else None)
        self._is_mixed = day_first and month_first
        # 30325 is a day in 1983 to a spreadsheet, but it could be 03.03.25 without its dots.
        serials = [text for text in texts if _SERIAL.fullmatch(text)]
        self._has_serials = any(not re.fullmatch(r"\d(0[1-9]|1[012])\d\d", text) for text in serials)
        yearless = [text for text in written if _lacks_year(text)]
        # A spreadsheet takes 14.10 for a number, and shows it as 14.1.
        self._drops_zeros = any(re.fullmatch(r"\d\d?\.0\d", text) for text in yearless)
        self._crosses_new_year = self._wraps(yearless)
        self._year_question = fault(
            "missing_year",
            "Dates such as “{value}” have no year. Give the year (year=2025).",
            field="year",
            value=excerpt(next(iter(yearless), "")),
        ).offering(*(Choice(phrase("{name}", name=x), "year", str(x), True) for x in _recent_years()))
        self._unclear = next((each[0] for each in either if int(each["day"]) != int(each["month"])), "")

    def _with_year(self, text: str) -> str:
        if self._year and (found := _lacks_year(text)):
            return f"{found['start']}{found['mark'] or ' '}{self._year}{found['time'] or ''}"
        return text

    def _wraps(self, texts: list[str]) -> bool:
        """Whether the dates leap nearly a year, or half a year against the way in which they mostly run."""
        days = []
        for text in texts:
            with suppress(BadValueError):
                days.append(self._read(self._with_year(text), text)[0])
        steps = [(after - before).days for before, after in pairwise(days) if after != before]
        way = -1 if sum(step < 0 for step in steps) > max(1, len(steps) / 2) else 1
        return any(step * way < -183 or abs(step) > 300 for step in steps)

    def read(self, cell: str) -> Moment:
        text = _plain(cell)
        if _lacks_year(text):
            if self._year is None:
                raise BadValueError(self._year_question)
            if self._crosses_new_year or (self._drops_zeros and re.fullmatch(r"\d\d?\.1", text)):
                raise BadValueError(
                    fault(
                        "ambiguous_date",
                        "“{value}” is unclear without its own year. Write the whole date, as 2025-03-01.",
                        value=excerpt(cell),
                    )
                )
        return self._read(self._with_year(text), cell)

    def _read(self, text: str, cell: str) -> Moment:
        try:
            if self._has_serials and (serial := _SERIAL.fullmatch(text)):
                seconds = round(float(f"0.{serial[2] or 0}") * 86400)
                return _split(_DAY_ZERO + timedelta(int(serial[1]), seconds))
            if found := _EITHER_ORDER.fullmatch(text):
                if self._order is None and int(found["day"]) != int(found["month"]):
                    raise BadValueError(self._ask_for_order(cell))
                return _moment(found, *(("month", "day") if self._order == "mdy" else ("day", "month")))
            for form in _FORMS:
                if found := form.fullmatch(text):
                    return _moment(found, "day", "month")
        except BadValueError:
            raise
        except (ValueError, OverflowError):
            pass
        raise BadValueError(
            fault("invalid_date", "“{value}” is not a date. Write it as 2025-03-01.", value=excerpt(cell))
        )

    def _ask_for_order(self, cell: str) -> Fault:
        if self._is_mixed:
            return fault(
                "ambiguous_date",
                "Some dates have the day first and some the month, so “{value}” is unclear. Write them all alike.",
                value=excerpt(cell),
            )
        return fault(
            "ambiguous_date",
            "Dates such as “{value}” could have the day or the month first. Say which (date_order=dmy or mdy).",
            value=excerpt(self._unclear),
        ).offering(
            Choice(phrase("The day is first"), "date_order", "dmy", is_for_all=True),
            Choice(phrase("The month is first"), "date_order", "mdy", is_for_all=True),
        )


def _recent_years() -> range:
    return range(year := date.today().year, year - 3, -1)


def _moment(found: re.Match[str], day: str, month: str) -> Moment:
    year = int(found["year"])
    if len(found["year"]) == 2:
        year += 1900 if year >= 70 else 2000
    when = date(year, _MONTH.get(found[month]) or int(found[month]), int(found[day]))
    if found["hour"] is None:
        return when, None
    moment = datetime.combine(when, _clock(found), _OSLO).replace(fold=1 if found["winter"] else 0)
    if zone := found["zone"]:
        offset = re.search(r"([+-])(\d\d??):?(\d\d)?$", zone)
        minutes = int(offset[1] + "1") * (int(offset[2]) * 60 + int(offset[3] or 0)) if offset else 0
        if moment.time() != time():
            moment = moment.replace(tzinfo=timezone(timedelta(minutes=minutes))).astimezone(_OSLO)
    return _split(_in_playing_order(moment))


def _in_playing_order(moment: datetime) -> datetime:
    """A time that sorts rightly also in the night when the clock goes back, and 02:00 to 03:00 comes twice.

    The archive keeps the time on the clock. So the second such hour is kept within its last minute: 02:10 as 02:59:10.
    """
    first = moment.replace(fold=0)
    is_repeated = moment.timestamp() > first.timestamp()
    return first.replace(minute=59, second=moment.minute) if is_repeated else first


def _split(moment: datetime) -> Moment:
    """Midnight is how programs write a date that has no time."""
    return moment.date(), None if moment.time() == time() else moment.time()


def _clock(found: re.Match[str]) -> time:
    hour = int(found["hour"])
    if found["half"] and hour <= 12:
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    return time(hour, int(found["minute"]), int(found["second"] or 0))


def read_time(cell: str) -> time | None:
    """19:30, 19.30, 1930, 7:30 PM, or what a spreadsheet makes of them: 19.3, 19 or 0.8125."""
    if not cell:
        return None
    text = re.sub(r"^(?:1899|1900|1904)-\d\d-\d\d[ t]|^kl\.? ?", "", cell[:80].casefold())
    try:
        if re.fullmatch(r"0[.,](\d|\d{3,20})", text):
            return (_DAY_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))).time()
        if short := re.fullmatch(r"(\d\d?)(?:[.,](\d\d?)|(\d\d))?", text):
            return time(int(short[1]), int((short[2] or short[3] or "0").ljust(2, "0")))
        if found := re.fullmatch(_CLOCK, text):
            return _clock(found)
    except ValueError:
        pass
    raise BadValueError(
        fault("invalid_time", "“{value}” is not a time of day. Write it as 19:30.", value=excerpt(cell))
    )
