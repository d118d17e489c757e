"""A table as pages for the magazine."""

from collections.abc import Sequence
from math import ceil
from typing import IO, Any

from app.faults import phrase
from app.formats.tables.table import Column, Table, say
from app.formats.tables.typesetting import joined, typeset
from app.language import Language

_ROWS_DOWN = {1: 50, 2: 76, 3: 56}
"""The rows that fit under each other, by how many panels stand side by side."""
_LONGEST_TEXT = 28
"""A column makes room for texts up to this long. A longer one is narrowed, and at last cut short."""


def _cell(column: Column, row: Any, language: Language) -> str:
    value = column.value(row)
    if column.kind == "movement":
        if row.new:
            return language.say(phrase("new"))
        return "" if value is None else f"▲{value}" if value > 0 else f"▼{-value}" if value else "–"
    if value is None:
        return ""
    if column.kind in ("rating", "change"):
        return language.decimal(value, signed=column.kind == "change").replace("-", "−")
    if column.kind == "points":
        return language.points(value).replace("-", "−")
    is_unlisted = column.key == "matches" and not row.official
    return f"({value})" if is_unlisted else str(value)


def _widest(texts: list[str]) -> str:
    ordinary = [text for text in texts if 0 < len(text) <= _LONGEST_TEXT]
    return max(ordinary or texts, key=len, default="")[:_LONGEST_TEXT]


def _panels(rows: Sequence[list[str]], across: int) -> list[list[list[list[str]]]]:
    """Pages of panels of rows. The last page is balanced."""
    pages, on_a_page = [], across * _ROWS_DOWN[across]
    for start in range(0, max(len(rows), 1), on_a_page):
        page = rows[start : start + on_a_page]
        down = max(ceil(len(page) / across), 1)
        pages.append([list(page[n : n + down]) for n in range(0, max(len(page), 1), down)])
    return pages


def write_pdf(table: Table, language: Language, out: IO[bytes]) -> None:
    source = list(table.rows)
    cells = {c: [_cell(c, row, language) for row in source] for c in _in_print(table)}
    cells = {column: texts for column, texts in cells.items() if any(texts) or not source}
    # As in Norpunkt, a rank that repeats the one above is left blank.
    groups = [getattr(row, "event_class", None) for row in source]
    for column in (each for each in cells if each.kind == "rank"):
        ranks = list(zip(groups, cells[column], strict=True))
        cells[column] = ["" if n and ranks[n - 1] == rank else rank[1] for n, rank in enumerate(ranks)]
    across = 1 if len(source) <= 24 else 3 if len(cells) <= 4 and len(source) > 80 else 2
    data = {
        "lang": language.code,
        "title": say(table.title, language),
        "subtitle": say(table.subtitle, language),
        "notes": " ".join(language.say(note) for note in table.notes),
        "across": across,
        "down": min(ceil(len(source) / across), _ROWS_DOWN[across]),
        "columns": [
            {
                "heading": language.say(c.short_heading or c.heading),
                "kind": c.kind,
                "key": c.key,
                "widest": _widest(t),
            }
            for c, t in cells.items()
        ],
    }
    pages = _panels([list(row) for row in zip(*cells.values(), strict=True)], across)
    # A page at a time: typst holds about 10 MB for each page of a document.
    parts = [
        typeset("list.typ", data | {"panels": page, "page": n, "pages": len(pages)})
        for n, page in enumerate(pages, start=1)
    ]
    out.write(joined(parts))


def _in_print(table: Table) -> list[Column]:
    """The movement mark stands beside the rank."""
    order = {"rank": 0, "movement": 1}
    shown = [column for column in table.columns if column.in_print]
    return sorted(shown, key=lambda column: order.get(column.kind, 2))
