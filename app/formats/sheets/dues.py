"""Read through which year each row of a player list is a member.

A list says so in one of two ways. The field `member_through` has the year, or a last day. The field `paid` has a mark,
an amount or the day of a payment, for the year in its heading or for the one that the importer gives.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial

from app.faults import BadValueError, Fault, excerpt, fault, warning
from app.formats.sheets import cells, headings
from app.formats.sheets.dates import DateColumn, DateOrder, is_date, survey_dates
from app.formats.sheets.fields import read_field
from app.formats.sheets.gathering import Sheet

FIRST_YEAR = 1970
LAST_YEAR = 2100
_MOST_YEARS_APART = 15
_FIRST_MONTH_OF_PAYING_AHEAD = 10

_PAID = re.compile(r"ja|j|yes|y|x|true|sann|ok|betalt|paid|medlem|member|aktiv|active|[✓✔☑✅]\ufe0f?")
_NOT_PAID = re.compile(
    r"nei|n|no|false|usann|ikke betalt|ubetalt|not paid|unpaid|ikke medlem|utmeldt"
    r"|(?:kr\.? ?)?0+(?:[.,](?:0+|-))?(?: ?kr)?"
)
_AMOUNT = re.compile(r"(?:(?:kr|nok)\.? ?)?\d[\d .,]*-?(?: ?(?:kr|nok))?")
_BEFORE_A_YEAR = re.compile(
    r"^(?:ut|til|t\.?o\.?m\.?|through|until|des(?:ember)?|dec(?:ember)?|12(?=[./-]\d{4}$))[ ./-]+"
)


def read_years(
    sheet: Sheet, for_all: int | None, date_order: DateOrder | None, year_of_dates: int | None
) -> Iterator[int | Fault | None]:
    """Return each row's last year as a member, or its fault, or None where the row gives no year.

    `for_all` is the importer's year for the rows that have none. It does not hold for one who is marked as not paid.
    """
    if "paid" not in sheet.columns:
        dates = survey_dates(sheet.columns.get("member_through", ()), date_order, year_of_dates)
        return read_field(sheet, partial(_read_last_year, dates, for_all), "member_through")
    heading = sheet.headings["paid"]
    if year := headings.year_in(heading):
        return read_field(sheet, partial(_read_payment, year), "paid")
    if for_all:
        dates = survey_dates(sheet.columns["paid"], date_order, year_of_dates)
        return read_field(sheet, partial(_read_recent_payment, dates, for_all), "paid")
    if any(_year_written_in(cell) is None and not cells.is_empty(cell) for cell in sheet.columns["paid"]):
        sheet.warnings.append(
            warning(
                "paid_without_year",
                "The column “{name}” does not say which year is paid for. "
                "To set memberships by it, give the year (member_through=2027).",
                name=excerpt(heading),
            )
        )
    return read_field(sheet, _year_written_in, "paid")


def _read_last_year(dates: DateColumn, for_all: int | None, cell: str) -> int | None:
    """Return the year in a cell that has a year or a last day. An empty cell gives `for_all`, and a no gives None."""
    text = cell.casefold()
    if cells.is_empty(text):
        return for_all
    if _NOT_PAID.fullmatch(text):
        return None
    if for_all and _PAID.fullmatch(text):
        return for_all
    text = _BEFORE_A_YEAR.sub("", text)
    if re.fullmatch(r"[2-6]\d", text, re.ASCII):
        return 2000 + int(text)
    year = _year_written_in(text)
    if year is None and is_date(text):
        year = _year_of_last_day(dates, text)
    if year is None or not FIRST_YEAR <= year <= LAST_YEAR:
        raise BadValueError(
            fault(
                "invalid_year",
                "“{value}” is not the last year of a membership. Write it as 2027 or 31.12.2027, and 2100 for life.",
                value=excerpt(cell),
            )
        )
    return year


def _year_of_last_day(dates: DateColumn, text: str) -> int:
    """Return the year of a date. 1 January is refused, since it may be the first day without a membership."""
    if dates.order is None and re.search(r"\d{4}", text):  # The year is the same whether the day or the month is first.
        dates = replace(dates, order="mdy" if re.match(r"\d\d?[-/](?:1[3-9]|[23]\d)", text) else "dmy")
    day = dates.read_day(text)
    if (day.month, day.day) == (1, 1):
        raise BadValueError(
            fault(
                "ambiguous_date",
                "“{value}” may mean a member through {before} or through {year}. Write only the year.",
                value=excerpt(text),
                before=str(day.year - 1),
                year=str(day.year),
            )
        )
    return day.year


def _read_payment(year: int, cell: str) -> int | None:
    """Return `year` for a cell that says that it is paid for, and None for an empty one or a no.

    A cell that has a year of its own gives that, if it is near enough not to be an amount such as 2000.
    """
    text = cell.casefold()
    if cells.is_empty(text) or _NOT_PAID.fullmatch(text):
        return None
    own_year = _year_written_in(text)
    if own_year and abs(own_year - year) <= _MOST_YEARS_APART:
        return own_year
    if _PAID.fullmatch(text) or _AMOUNT.fullmatch(text) or is_date(text):
        return year
    raise BadValueError(fault("invalid_value", "“{value}” is neither yes nor no.", value=excerpt(cell)))


def _read_recent_payment(dates: DateColumn, year: int, cell: str) -> int | None:
    """Do as `_read_payment`, in a column that does not say which year is paid for. Refuse a day that is too early."""
    is_day = is_date(cell) and not cell.isdigit()
    if is_day and dates.read_day(cell) < date(year - 1, _FIRST_MONTH_OF_PAYING_AHEAD, 1):
        raise BadValueError(
            fault(
                "invalid_value",
                "A payment of {value} may be for an earlier year than {year}. Write the year that it is for.",
                value=excerpt(cell),
                year=str(year),
            )
        )
    return _read_payment(year, cell)


def _year_written_in(cell: str) -> int | None:
    """Return the year in a cell that has nothing else, also as a spreadsheet formats a number. Otherwise None."""
    digits = cells.strip_number_format(cells.expand_scientific(cell.removeprefix("'")))
    if re.fullmatch(r"\d{4}", digits, re.ASCII) and FIRST_YEAR <= int(digits) <= LAST_YEAR:
        return int(digits)
    return None
