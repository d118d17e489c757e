"""CSV that Excel opens: UTF-8 with a byte order mark, and in Norwegian, semicolons and decimal commas."""

import csv
import io
from collections.abc import Callable
from typing import IO, Any

from app.formats.guarding import guarded
from app.formats.tables.table import Column, Table, yes_or_no
from app.language import Language


def as_text(text: str) -> str:
    """Guarded, so that no spreadsheet runs it."""
    return guarded(text)


def _writer(column: Column, language: Language) -> Callable[[Any], str]:
    match column.kind:
        case "text":
            return as_text
        case "rating" | "change":
            return language.decimal
        case "points":
            return language.points
        case "figure":
            return lambda value: language.decimal(value, 6)
        case "exact":
            return lambda value: repr(value).replace(".", language.decimal_mark)
        case "flag":
            words = {value: yes_or_no(value, language) for value in (True, False)}
            return (words if language.code == "nb" else {True: "true", False: "false"}).__getitem__
    return str


def write_csv(table: Table, language: Language, out: IO[bytes]) -> None:
    text = io.TextIOWrapper(out, "utf-8-sig", newline="")
    is_norwegian = language.code == "nb"
    file = csv.writer(text, delimiter=";" if is_norwegian else ",")
    file.writerow(language.say(column.heading) if is_norwegian else column.field for column in table.columns)
    writers = [(column.value, _writer(column, language)) for column in table.columns]
    file.writerows(["" if (v := value(row)) is None else write(v) for value, write in writers] for row in table.rows)
    text.detach()
