"""A table with no layout of its own: tabs for a layout program, and HTML for a word processor or a web editor."""

import csv
import io
from collections.abc import Callable, Iterator
from functools import lru_cache
from html import escape
from itertools import islice
from operator import attrgetter
from typing import IO, Any

from app.formats.tables import printing
from app.formats.tables.table import Column, Table, yes_or_no
from app.formats.text import guard_formulas
from app.language import Language


def _content(table: Table, language: Language) -> tuple[list[Column], list[list[str]]]:
    rows = list(table.rows)
    cells = printing.format_columns(table, rows, language)
    return list(cells), printing.to_lines(cells, rows)


def write_txt(table: Table, language: Language, out: IO[bytes]) -> None:
    columns, lines = _content(table, language)
    rows = [[language.say(column.heading) for column in columns]]
    rows += (
        [guard_formulas(x) if c.kind == "text" else x for c, x in zip(columns, line, strict=True)] for line in lines
    )
    out.write("".join("\t".join(row) + "\r\n" for row in rows).encode())


def write_html(table: Table, language: Language, out: IO[bytes]) -> None:
    """A bare table cannot name its encoding, so it is kept to ASCII."""

    def row(tag: str, texts: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(text, quote=False)}</{tag}>" for text in texts) + "</tr>\n"

    columns, lines = _content(table, language)
    head = row("th", [language.say(column.heading) for column in columns])
    body = "".join(row("td", line) for line in lines)
    out.write(
        f"<table>\n<thead>\n{head}</thead>\n<tbody>\n{body}</tbody>\n</table>\n".encode("ascii", "xmlcharrefreplace")
    )


_BATCH = 2000


def _writer(column: Column, language: Language) -> Callable[[Any], str]:
    match column.kind:
        case "text":
            return guard_formulas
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


def _column_writer(column: Column, language: Language) -> Callable[[list[Any]], Iterator[Any]]:
    """A column at a time, and each value that repeats only once, since there may be a million rows."""
    take, write = column.value if column.decimals else attrgetter(column.key), _writer(column, language)
    if column.kind in ("rank", "whole", "movement"):
        return lambda rows: map(take, rows)
    remembered = lru_cache(maxsize=50_000)(lambda value: "" if value is None else write(value))
    return lambda rows: map(remembered, map(take, rows))


def write_csv(table: Table, language: Language, out: IO[bytes]) -> None:
    text = io.TextIOWrapper(out, "utf-8-sig", newline="")
    is_norwegian = language.code == "nb"
    file = csv.writer(text, delimiter=";" if is_norwegian else ",")
    file.writerow(language.say(column.heading) if is_norwegian else column.field for column in table.columns)
    writers, rows = [_column_writer(column, language) for column in table.columns], iter(table.rows)
    while batch := list(islice(rows, _BATCH)):
        file.writerows(zip(*(write(batch) for write in writers), strict=True))
    text.detach()
