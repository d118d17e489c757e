"""A table as text: CSV for a spreadsheet, tabs for a layout program, and HTML for a word processor or the web."""

import csv
import io
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from html import escape
from itertools import islice
from operator import attrgetter
from typing import IO, Any

from app.formats.tables import printing
from app.formats.tables.table import Column, Table, yes_or_no
from app.formats.text import guard_formulas
from app.language import Language

_CSV_BATCH = 2000


def write_csv(table: Table, language: Language, out: IO[bytes]) -> None:
    """Write all of the table's columns as CSV that Excel opens: UTF-8 with a byte order mark.

    In Norwegian it has semicolons, decimal commas and translated headings. In English the headings are the fields.
    """
    text = io.TextIOWrapper(out, "utf-8-sig", newline="")
    if language.code == "nb":
        file = csv.writer(text, delimiter=";")
        file.writerow(language.say(column.heading) for column in table.columns)
    else:
        file = csv.writer(text, delimiter=",")
        file.writerow(column.field for column in table.columns)
    formatters = [_csv_column_formatter(column, language) for column in table.columns]
    rows = iter(table.rows)
    while batch := list(islice(rows, _CSV_BATCH)):
        columns = [format_column(batch) for format_column in formatters]
        file.writerows(zip(*columns, strict=True))
    text.detach()


def write_txt(table: Table, language: Language, out: IO[bytes]) -> None:
    """Write the table as it is printed, with a row of headings and with tabs between the cells.

    Each further table follows after an empty line and its heading.
    """
    columns, lines = _printed(table, language)
    rows = [[language.say(column.heading) for column in columns]]
    for line in lines:
        cells = zip(columns, line, strict=True)
        rows.append([guard_formulas(text) if column.kind == "text" else text for column, text in cells])
    out.write("".join("\t".join(row) + "\r\n" for row in rows).encode())
    for heading, further in table.further:
        out.write(f"\r\n{language.say(heading)}\r\n".encode())
        write_txt(further, language, out)


def write_html(table: Table, language: Language, out: IO[bytes]) -> None:
    """Write the table as it is printed, as a bare `<table>`. That cannot name its encoding, so it is kept to ASCII."""
    columns, lines = _printed(table, language)
    head = _html_row("th", [language.say(column.heading) for column in columns])
    body = "".join(_html_row("td", line) for line in lines)
    html = f"<table>\n<thead>\n{head}</thead>\n<tbody>\n{body}</tbody>\n</table>\n"
    out.write(html.encode("ascii", "xmlcharrefreplace"))
    for heading, further in table.further:
        out.write(f"<h2>{escape(language.say(heading))}</h2>\n".encode("ascii", "xmlcharrefreplace"))
        write_html(further, language, out)


def _csv_column_formatter(column: Column, language: Language) -> Callable[[list[Any]], Iterator[Any]]:
    """Return a function that takes rows, and yields their CSV cells in this column.

    There may be a million rows, so it does a column at a time, and formats each value that repeats only once.
    """
    value_of = column.value if column.decimals else attrgetter(column.key)
    if column.kind in ("rank", "whole", "movement"):
        return partial(map, value_of)
    format_value = _csv_value_formatter(column, language)

    @lru_cache(maxsize=50_000)
    def text_of(value: Any) -> str:
        """Return the value's text, which is empty for None."""
        return "" if value is None else format_value(value)

    return lambda rows: map(text_of, map(value_of, rows))


def _csv_value_formatter(column: Column, language: Language) -> Callable[[Any], str]:
    """Return the function that writes one value of this column's kind in a CSV file."""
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
        case "flag" if language.code == "nb":
            return partial(yes_or_no, language=language)
        case "flag":
            return {True: "true", False: "false"}.__getitem__
    return str


def _printed(table: Table, language: Language) -> tuple[list[Column], list[list[str]]]:
    """Return the columns that are printed, and each row's texts in them."""
    rows = list(table.rows)
    by_column = printing.format_columns(table, rows, language)
    return list(by_column), printing.to_lines(by_column, rows)


def _html_row(tag: str, texts: list[str]) -> str:
    """Return a `<tr>` with each text escaped, in an element of its own with this tag."""
    cells = "".join(f"<{tag}>{escape(text, quote=False)}</{tag}>" for text in texts)
    return f"<tr>{cells}</tr>\n"
