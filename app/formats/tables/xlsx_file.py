"""A workbook with real numbers and dates, in which names stay text."""

from datetime import datetime
from typing import IO

import xlsxwriter

from app.formats.tables.table import Table, say, yes_or_no
from app.language import Language

_NUMBER_FORMATS = {"rating": "0.0", "change": "+0.0;-0.0;0.0", "movement": "+0;-0;0", "figure": "0.000000"}
_CREATED = datetime(2000, 1, 1)
"""Always the same, so that equal tables give equal files."""
_WIDEST = 60


def write_xlsx(table: Table, language: Language, out: IO[bytes]) -> None:
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        about = {"title": say(table.title, language), "subject": say(table.subtitle, language)}
        book.set_properties(about | {"created": _CREATED})
        sheet = book.add_worksheet()
        formats = _NUMBER_FORMATS | {"date": "dd.mm.yyyy" if language.code == "nb" else "yyyy-mm-dd"}
        rows = list(table.rows)
        for place, column in enumerate(table.columns):
            heading, is_text = language.say(column.heading), column.kind in ("text", "flag")
            look = {"bold": True, "bottom": 1, "align": "left" if is_text else "right"}
            sheet.write_string(0, place, heading, book.add_format(look))
            style = book.add_format({"num_format": "@" if is_text else formats.get(column.kind, "General")})
            write = sheet.write_datetime if column.kind == "date" else sheet.write_number
            width = len(heading)
            for number, row in enumerate(rows, start=1):
                if (value := column.value(row)) is None:
                    continue
                if column.kind == "flag":
                    value = yes_or_no(value, language)
                (sheet.write_string if is_text else write)(number, place, value, style)
                width = max(width, len(str(value)))
            sheet.set_column(place, place, min(width + 2, _WIDEST))
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
