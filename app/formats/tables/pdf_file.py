"""A table as pages for the magazine."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from io import BytesIO
from itertools import accumulate, pairwise
from math import ceil
from threading import Lock
from typing import IO, Any

import typst
from anyascii import anyascii
from pypdf import PdfWriter

from app.faults import UnavailableError, excerpt, fault, phrase
from app.formats.tables import printing
from app.formats.tables.table import Column, Table, say
from app.language import Language
from app.tournament.brackets import Bracket, brackets
from app.tournament.classes import EventClass
from app.tournament.grids import Grid, grid
from app.tournament.stages import Placing

_TRIAL = b"#set document(date: datetime(year: 2000, month: 1, day: 1))\n#sys.inputs.letter"
_fonts = cache(typst.Fonts)


@cache
def _can_print(letter: str) -> bool:
    """typst draws a box in silence, except in PDF/A, which forbids that."""
    try:
        typst.compile(_TRIAL, font_paths=_fonts(), sys_inputs={"letter": letter}, pdf_standards="a-2b", pdf_tags=False)
    except typst.TypstError:
        return False
    return True


def printable(data: Any, respelt: dict[str, None]) -> Any:
    """`data` with each of its texts made printable. Those that had to change are added to `respelt`."""
    if isinstance(data, dict):
        return {key: printable(value, respelt) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [printable(each, respelt) for each in data]
    if not isinstance(data, str) or data.isascii() or all(x.isascii() or _can_print(x) for x in data):
        return data
    text = "".join(x if x.isascii() or _can_print(x) else anyascii(x) or "?" for x in data)
    respelt[text] = None
    return text


_INSTALLED = version("typst")
_REMEMBERED_RUNS = 11
"""typst keeps the work of its last runs, at tens of MB for a full page. Only so many empty runs make it let go."""
_typesetting = Lock()  # One at a time bounds the memory.


def check_typst(installed: str) -> None:
    if tuple(map(int, re.findall(r"\d+", installed)[:3])) < (0, 15, 2):
        raise UnavailableError(
            fault(
                "old_typst", "A PDF needs typst 0.15.2 or newer, and this is {version}. Upgrade it.", version=installed
            )
        )


def typeset(name: str, data: dict[str, Any], language: Language) -> bytes:
    """The template also gets `lang`, and in `respelt` a footnote on the names that no font could print."""
    check_typst(_INSTALLED)
    template = files(__package__).joinpath(name).read_bytes()
    with _typesetting:
        respelt: dict[str, None] = {}
        data = printable(data, respelt)
        note = phrase("Spelt in Latin letters, since the server has no font for: {names}.", names=", ".join(respelt))
        data |= {"lang": language.code, "respelt": excerpt(language.say(note), 400) if respelt else ""}
        document = typst.compile(template, sys_inputs={"data": json.dumps(data)}, pdf_tags=False)
        for _ in range(_REMEMBERED_RUNS):
            typst.compile(b"", ignore_system_fonts=True, pdf_tags=False)
    return document


def joined(parts: list[bytes]) -> bytes:
    if len(parts) == 1:
        return parts[0]
    whole = PdfWriter(clone_from=BytesIO(parts[0]))
    for part in parts[1:]:
        whole.append(BytesIO(part))
    whole.write(out := BytesIO())
    return out.getvalue()


_LINES_DOWN = {1: 50, 2: 76, 3: 56}
"""The lines that fit under each other, by how many panels stand side by side."""
_LONGEST_TEXT, _NARROWED = 28, 1.25
"""A column makes room for texts up to this long. A longer one is narrowed by at most this much, or else wrapped."""
_LINE = 20
"""About how many letters a wrapped line holds."""


def _cell(column: Column, row: Any, language: Language) -> str:
    text = printing.format_cell(column, row, language)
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
    cells = printing.format_columns(table, rows, language, _cell)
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
            data | {"panels": [printing.to_lines(cells, rows, *each) for each in page], "page": n, "pages": len(pages)},
            language,
        )
        for n, page in enumerate(pages, start=1)
    ]
    out.write(joined(parts))


Block = dict[str, Any]
_PLACES_A_BLOCK, _ROWS_A_GRID, _BLOCKS_AT_ONCE = 120, 32, 24
"""typst holds about 10 MB for each page, so a long document is set in pieces."""


def _places(placings: list[Placing], language: Language) -> Iterator[Block]:
    rows = []
    for n, each in enumerate(placings):
        is_repeated = n % _PLACES_A_BLOCK and placings[n - 1].place == each.place
        remarks = [each.team, each.prize]
        record = f"{each.wins}–{each.losses}" if each.wins or each.losses else ""
        rows.append([str(each.place or ""), bool(is_repeated), each.name, ", ".join(filter(None, remarks)), record])
    for start in range(0, len(rows), _PLACES_A_BLOCK):
        yield {"kind": "places", "rows": rows[start : start + _PLACES_A_BLOCK]}


def _bracket(bracket: Bracket, language: Language) -> Block:
    columns = [
        {
            "heading": say(column.heading, language),
            "slots": [
                {"row": s.row, "rows": s.rows, "lead": s.lead, "fed": s.is_fed, "sides": [each[1:] for each in s.sides]}
                for s in column.slots
            ],
        }
        for column in bracket.columns
    ]
    return {"kind": "bracket", "rows": bracket.rows, "columns": columns}


def _grid(own: Grid, language: Language) -> Iterator[Block]:
    """Each row has its number before the name, since the cells or the headings refer to that."""
    numbers = [str(n) for n in range(1, len(own.rows) + 1)]
    rows = [
        [str(x.place or ""), n, x.name, *(", ".join(say(e.text, language) for e in cell) for cell in cells), str(total)]
        for n, (x, cells, total) in zip(numbers, own.rows, strict=True)
    ]
    heads = [language.say(phrase("Place")), "#", "", *(numbers if own.is_crossed else own.headings)]
    for start in range(0, len(rows), _ROWS_A_GRID):
        part = rows[start : start + _ROWS_A_GRID]
        yield {"kind": "cross", "heads": [*heads, language.say(own.total)], "rows": part, "crossed": own.is_crossed}
    if not own.is_crossed:
        yield {"kind": "note", "text": language.say(own.key)}


def _blocks(event_class: EventClass, language: Language) -> Iterator[Block]:
    about = [language.say(phrase("{count:entrant|entrants}", count=event_class.entrants))]
    about += [" ".join(event_class.title[:0:-1])] if event_class.title else []
    yield {"kind": "class", "text": event_class.name or "", "remark": " · ".join(about)}
    for stage in sorted(event_class.stages, key=lambda each: each is not event_class.main):
        state = phrase("no places") if stage.is_unclear else "" if stage.finished else phrase("not finished")
        yield {"kind": "stage", "text": say(stage.title, language), "remark": say(state, language)}
        own, placings = grid(stage), event_class.placings_in(stage)
        if not own or stage.entered or len(own.rows) < len(placings):
            yield from _places(placings, language)
        yield from _grid(own, language) if own else ()
        for each in brackets(stage):
            yield from [{"kind": "side", "text": say(each.title, language), "remark": ""}] if each.title else []
            yield _bracket(each, language)


def write_draws(table: Table, language: Language, out: IO[bytes]) -> None:
    pieces: list[list[Block]] = [[]]
    for block in (block for each in table.draws for block in _blocks(each, language)):
        if len(pieces[-1]) >= _BLOCKS_AT_ONCE and pieces[-1][-1]["kind"] not in ("class", "stage", "side"):
            pieces.append([])
        pieces[-1].append(block)
    head = {"title": say(table.title, language), "subtitle": say(table.subtitle, language)}
    out.write(joined([typeset("draws.typ", head | {"blocks": piece}, language) for piece in pieces]))
