"""A table as a workbook with real numbers and dates, in which names stay text."""

from datetime import datetime
from typing import IO, Any

import xlsxwriter

from app.formats.tables.table import Column, Table, say, yes_or_no
from app.language import Language

_NUMBER_FORMATS = {
    "text": "@",
    "flag": "@",
    "rating": "0.0",
    "change": "+0.0;-0.0;0.0",
    "movement": "+0;-0;0",
    "figure": "0.000000",
}
_CREATED = datetime(2000, 1, 1)
"""Always the same, so that equal tables give equal files."""
_WIDEST_COLUMN = 60


def write_xlsx(table: Table, language: Language, out: IO[bytes]) -> None:
    """Write all of the table's columns as the first sheet of a workbook, and each further table as another."""
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        book.set_properties(
            {"title": say(table.title, language), "subject": say(table.subtitle, language), "created": _CREATED}
        )
        _write_sheet(book, book.add_worksheet(), table, language)
        for heading, further in table.further:
            _write_sheet(book, book.add_worksheet(language.say(heading)), further, language)


def _write_sheet(book: Any, sheet: Any, table: Table, language: Language) -> None:
    """Write a table in a sheet, whose headings stay in view."""
    rows = list(table.rows)
    for index, column in enumerate(table.columns):
        _write_column(book, sheet, index, column, rows, language)
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)


def _write_column(book: Any, sheet: Any, index: int, column: Column, rows: list[Any], language: Language) -> None:
    """Write a heading and its values in the sheet's column number `index`, and make that wide enough for them."""
    heading = language.say(column.heading)
    is_text = column.kind in ("text", "flag")
    heading_style = book.add_format({"bold": True, "bottom": 1, "align": "left" if is_text else "right"})
    sheet.write_string(0, index, heading, heading_style)

    if is_text:
        write = sheet.write_string
    elif column.kind == "date":
        write = sheet.write_datetime
    else:
        write = sheet.write_number
    style = book.add_format({"num_format": _number_format(column, language)})
    width = len(heading)
    for number, row in enumerate(rows, start=1):
        value = column.value(row)
        if value is None:
            continue
        if column.kind == "flag":
            value = yes_or_no(value, language)
        write(number, index, value, style)
        width = max(width, len(str(value)))
    sheet.set_column(index, index, min(width + 2, _WIDEST_COLUMN))


def _number_format(column: Column, language: Language) -> str:
    """Return the code that tells Excel how to show the column's values."""
    if column.kind == "date":
        return "dd.mm.yyyy" if language.code == "nb" else "yyyy-mm-dd"
    return _NUMBER_FORMATS.get(column.kind, "General")
