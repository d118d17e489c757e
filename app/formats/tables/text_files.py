"""A table with no layout of its own: tabs for a layout program, and HTML for a word processor or a web editor."""

from html import escape
from typing import IO

from app.formats.guarding import guarded
from app.formats.tables import printing
from app.formats.tables.table import Column, Table
from app.language import Language


def _content(table: Table, language: Language) -> tuple[list[Column], list[list[str]]]:
    rows = list(table.rows)
    cells = printing.cells(table, rows, language)
    return list(cells), printing.lines(cells, rows)


def write_txt(table: Table, language: Language, out: IO[bytes]) -> None:
    columns, lines = _content(table, language)
    rows = [[language.say(column.heading) for column in columns]]
    rows += ([guarded(x) if c.kind == "text" else x for c, x in zip(columns, line, strict=True)] for line in lines)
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
