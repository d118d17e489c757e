"""A table as pages for the magazine."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from math import ceil
from typing import IO, Any

from app.formats.tables import printing
from app.formats.tables.table import Column, Table, say
from app.formats.tables.typesetting import joined, typeset
from app.language import Language

_LINES_DOWN = {1: 50, 2: 76, 3: 56}
"""The lines that fit under each other, by how many panels stand side by side."""
_LONGEST_TEXT, _NARROWED = 28, 1.25
"""A column makes room for texts up to this long. A longer one is narrowed by at most this much, or else wrapped."""
_LINE = 20
"""About how many letters a wrapped line holds."""


def _cell(column: Column, row: Any, language: Language) -> str:
    text = printing.cell(column, row, language)
    if column.kind == "movement":
        return "–" if text == "0" else text.replace("+", "▲").replace("-", "▼")
    return text if column.kind == "text" else text.replace("-", "−")


def _widest(column: Column, texts: list[str]) -> str:
    """Where all of a column's texts are long, the names still get the most room."""
    ordinary = [text for text in texts if 0 < len(text) <= _LONGEST_TEXT]
    return max(ordinary or texts, key=len, default="")[: _LONGEST_TEXT if ordinary or column.key == "name" else _LINE]


def _heights(cells: dict[Column, list[str]], across: int) -> list[int]:
    """About how many lines each row takes. Where that is too few, the page is set a little smaller."""
    panels = 2 if across == 1 else 1
    longest = (max(map(len, row)) / panels for row in zip(*cells.values(), strict=True))
    return [1 if length <= _LONGEST_TEXT * _NARROWED else ceil(length / _LINE) for length in longest]


def _pages(above: list[int], across: int) -> Iterator[list[tuple[int, int]]]:
    """Each page's panels, as their first rows and those after their last. `above` has the lines above each row."""
    start, count = 0, len(above) - 1
    while True:
        end = bisect_right(above, above[start] + across * _LINES_DOWN[across]) - 1
        down = ceil((above[end] - above[start]) / across)
        cuts = [min(bisect_left(above, above[start] + n * down), end) for n in range(across)]
        yield [panel for panel in pairwise([*cuts, end]) if panel[0] < panel[1]] or [(0, 0)]
        if (start := end) == count:
            return


def write_pdf(table: Table, language: Language, out: IO[bytes]) -> None:
    rows = list(table.rows)
    cells = printing.cells(table, rows, language, _cell)
    is_wide = len(cells) > 7 or sum(column.kind == "text" for column in cells) > 2
    across = 1 if len(rows) <= 24 or is_wide else 3 if len(cells) <= 4 and len(rows) > 80 else 2
    above = [0, *accumulate(_heights(cells, across))]
    data = {
        "title": say(table.title, language),
        "subtitle": say(table.subtitle, language),
        "stamp": say(table.stamp or "", language),
        "notes": " ".join(language.say(note) for note in table.notes),
        "across": across,
        "down": min(ceil(above[-1] / across), _LINES_DOWN[across]),
        "columns": [
            {
                "heading": language.say(c.short_heading or c.heading),
                "kind": c.kind,
                "key": c.key,
                "widest": _widest(c, t),
            }
            for c, t in cells.items()
        ],
    }
    pages = list(_pages(above, across))
    # A page at a time: typst holds tens of MB for each page of a document.
    parts = [
        typeset(
            "list.typ",
            data | {"panels": [printing.lines(cells, rows, *each) for each in page], "page": n, "pages": len(pages)},
            language,
        )
        for n, page in enumerate(pages, start=1)
    ]
    out.write(joined(parts))
