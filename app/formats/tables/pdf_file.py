"""A table or an event's draws as pages for the magazine, set by typst.

`write_pdf` sets a table with list.typ. A page has one to three *panels* side by side, each with all the columns.
`write_draws` sets an event with draws.typ, as a run of *blocks*: headings, places, grids and brackets.
`typesetting` runs typst.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, pairwise
from math import ceil
from operator import attrgetter
from typing import IO, Any

from app.faults import Phrase, phrase
from app.formats.tables import printing
from app.formats.tables.table import Column, Table, say
from app.formats.tables.typesetting import join_documents, typeset
from app.language import Language
from app.tournament.classes import EventClass
from app.tournament.layout import Bracket, BracketCell, Grid, brackets_of, grid_of
from app.tournament.stages import Placing, Stage

# A table

_LINES_DOWN = {1: 50, 2: 76, 3: 56}
"""The lines that fit under each other, by how many panels stand side by side."""
_LONGEST_TEXT = 28
"""A column makes room for texts up to this long."""
_MOST_NARROWING = 1.25
"""A longer text is narrowed by at most this much, or else wrapped."""
_WRAPPED_LINE = 20
"""About how many letters a wrapped line holds."""

_Panel = tuple[int, int]
"""The index of a panel's first row, and of the one after its last."""


def write_pdf(table: Table, language: Language, out: IO[bytes]) -> None:
    """Write the table as a PDF, with its rows in one to three panels on each page."""
    rows = list(table.rows)
    by_column = printing.format_columns(table, rows, language, _format_cell)
    across = _panels_across(list(by_column), len(rows))
    lines_above = [0, *accumulate(_row_heights(by_column, across))]
    pages = list(_paginate(lines_above, across))
    on_every_page = {
        "title": say(table.title, language),
        "subtitle": say(table.subtitle, language),
        "stamp": say(table.stamp or "", language),
        "notes": " ".join(language.say(note) for note in table.notes),
        "across": across,
        "down": min(ceil(lines_above[-1] / across), _LINES_DOWN[across]),
        "columns": [_describe_column(column, texts, language) for column, texts in by_column.items()],
    }
    documents = []
    for number, page in enumerate(pages, start=1):  # One at a time: typst holds tens of MB for each page of a document.
        panels = [printing.to_lines(by_column, rows, start, end) for start, end in page]
        data = on_every_page | {"panels": panels, "page": number, "pages": len(pages)}
        documents.append(typeset("list.typ", data, language))
    out.write(join_documents(documents))


def _format_cell(column: Column, row: Any, language: Language) -> str:
    """Return a cell's printed text, with a true minus sign in a figure, and with arrows for a movement."""
    text = printing.format_cell(column, row, language)
    if column.kind == "text":
        return text
    if column.kind != "movement":
        return text.replace("-", "−")
    if text == "0":
        return "–"
    return text.replace("+", "▲").replace("-", "▼")


def _panels_across(columns: list[Column], row_count: int) -> int:
    """Return how many panels stand side by side: one for a short or wide table, and three for a long, narrow one."""
    is_wide = len(columns) > 7 or sum(column.kind == "text" for column in columns) > 2
    has_groups = any(column.key == "group" for column in columns)  # A group is read in one run down the page.
    if row_count <= 24 or is_wide or has_groups:
        return 1
    if len(columns) <= 4 and row_count > 80:
        return 3
    return 2


def _describe_column(column: Column, texts: list[str], language: Language) -> dict[str, str]:
    """Return what list.typ needs to know of a column with these texts."""
    return {
        "heading": language.say(column.short_heading or column.heading),
        "kind": column.kind,
        "key": column.key,
        "widest": _widest_text(column, texts),
    }


def _widest_text(column: Column, texts: list[str]) -> str:
    """Return the text that the column makes room for: the longest that is not too long.

    Where all are too long, it is the start of the longest, and the names still get the most room.
    """
    ordinary = [text for text in texts if 0 < len(text) <= _LONGEST_TEXT]
    if ordinary:
        return max(ordinary, key=len)
    room = _LONGEST_TEXT if column.key == "name" else _WRAPPED_LINE
    return max(texts, key=len, default="")[:room]


def _row_heights(by_column: dict[Column, list[str]], across: int) -> Iterator[int]:
    """Yield about how many lines each row takes. Where that is too few, the page is set a little smaller."""
    panel_width = 2 if across == 1 else 1  # A panel that stands alone is twice as wide.
    for texts in zip(*by_column.values(), strict=True):
        longest = max(map(len, texts)) / panel_width
        if longest <= _LONGEST_TEXT * _MOST_NARROWING:
            yield 1
        else:
            yield ceil(longest / _WRAPPED_LINE)


def _paginate(lines_above: list[int], across: int) -> Iterator[list[_Panel]]:
    """Yield each page's panels, which are about equally tall. A table without rows gets one empty panel.

    `lines_above` has the number of lines above each row, and last the number in all.
    """
    row_count = len(lines_above) - 1
    start = 0
    while True:
        top = lines_above[start]
        end = bisect_right(lines_above, top + across * _LINES_DOWN[across]) - 1
        down = ceil((lines_above[end] - top) / across)
        cuts = [min(bisect_left(lines_above, top + panel * down), end) for panel in range(across)]
        panels = [(first, after) for first, after in pairwise([*cuts, end]) if first < after]
        yield panels or [(0, 0)]
        if end == row_count:
            return
        start = end


# An event's draws

_Block = dict[str, Any]
_PLACES_A_BLOCK = 120
_GRID_ROWS_A_BLOCK = 32
_BLOCKS_A_PIECE = 24
"""typst holds about 10 MB for each page, so a long document is set in pieces."""
_HEADING_KINDS = ("class", "stage", "side")


def write_draws(table: Table, language: Language, out: IO[bytes]) -> None:
    """Write the classes in `table.draws` as a PDF: each stage's places, with its brackets or its grid.

    The further tables come first.
    """
    blocks = [block for heading, further in table.further for block in _table_blocks(heading, further, language)]
    blocks += [block for event_class in table.draws for block in _class_blocks(event_class, language)]
    titles = {"title": say(table.title, language), "subtitle": say(table.subtitle, language)}
    documents = [typeset("draws.typ", titles | {"blocks": piece}, language) for piece in _cut_into_pieces(blocks)]
    out.write(join_documents(documents))


def _cut_into_pieces(blocks: Iterable[_Block]) -> list[list[_Block]]:
    """Return the blocks in runs that are short enough to set at once. No run is cut right after a heading."""
    piece: list[_Block] = []
    pieces = [piece]
    for block in blocks:
        if len(piece) >= _BLOCKS_A_PIECE and piece[-1]["kind"] not in _HEADING_KINDS:
            piece = []
            pieces.append(piece)
        piece.append(block)
    return pieces


def _table_blocks(heading: Phrase, table: Table, language: Language) -> Iterator[_Block]:
    """Yield a heading, a table's rows in blocks, and its notes. A table without rows yields nothing."""
    rows = list(table.rows)
    if not rows:
        return
    yield {"kind": "class", "text": language.say(heading), "remark": ""}
    by_column = printing.format_columns(table, rows, language, _format_cell)
    columns = [_describe_column(column, texts, language) for column, texts in by_column.items()]
    for start in range(0, len(rows), _PLACES_A_BLOCK):
        lines = printing.to_lines(by_column, rows, start, start + _PLACES_A_BLOCK)
        yield {"kind": "rows", "columns": columns, "rows": lines}
    if table.notes:
        yield {"kind": "note", "text": " ".join(map(language.say, table.notes))}


def _class_blocks(event_class: EventClass, language: Language) -> Iterator[_Block]:
    """Yield a class's heading, and then the blocks of each stage, with the main stage first."""
    if event_class.league:
        yield from _league_blocks(event_class, language)
        return
    remarks = []
    if event_class.knows_entrants:
        remarks.append(language.say(phrase("{count:entrant|entrants}", count=event_class.entrants)))
    if title := event_class.title:
        remarks.append(f"{title.symbol} {title.title}")
    yield {"kind": "class", "text": event_class.name or "", "remark": " · ".join(remarks)}
    for stage in sorted(event_class.stages, key=lambda stage: stage is not event_class.main):
        yield from _stage_blocks(stage, event_class.placings_in(stage), language)


def _league_blocks(event_class: EventClass, language: Language) -> Iterator[_Block]:
    """Yield a league's squads with their places and prizes, and any stage beside it. Its table is a further one."""
    yield {"kind": "class", "text": language.say(phrase("Squads")), "remark": ""}
    for (place, team), squad in groupby(event_class.placings, key=attrgetter("place", "team")):
        names = [" – ".join(filter(None, [placing.name, placing.prize])) for placing in squad]
        heading = f"{place}. {team or ''}" if place else team
        yield {"kind": "squad", "text": heading, "remark": ", ".join(names)}
    for stage in event_class.stages[1:]:
        yield from _stage_blocks(stage, stage.placings, language)


def _stage_blocks(stage: Stage, placings: list[Placing], language: Language) -> Iterator[_Block]:
    """Yield a stage's heading, its places unless its grid shows them all, its grid, and its brackets."""
    yield {"kind": "stage", "text": say(stage.title, language), "remark": _stage_remark(stage, language)}
    stage_grid = grid_of(stage)
    grid_shows_places = stage_grid and not stage.entered and len(stage_grid.rows) >= len(placings)
    if not grid_shows_places:
        yield from _place_blocks(placings)
    if stage_grid:
        yield from _grid_blocks(stage_grid, language)
    for bracket in brackets_of(stage):
        if bracket.title:
            yield {"kind": "side", "text": say(bracket.title, language), "remark": ""}
        yield _bracket_block(bracket, language)


def _stage_remark(stage: Stage, language: Language) -> str:
    """Return the words beside the heading of a stage that is unclear or not finished. Others have none."""
    if stage.is_unclear:
        return language.say(phrase("no places"))
    if not stage.finished:
        return language.say(phrase("not finished"))
    return ""


def _place_blocks(placings: list[Placing]) -> Iterator[_Block]:
    """Yield the list of places, in blocks. A place that repeats the one above it in its block is marked so."""
    for start in range(0, len(placings), _PLACES_A_BLOCK):
        in_block = placings[start : start + _PLACES_A_BLOCK]
        rows = []
        for index, placing in enumerate(in_block):
            is_repeated = index > 0 and in_block[index - 1].place == placing.place
            remarks = ", ".join(filter(None, [placing.team, placing.prize]))
            record = f"{placing.wins}–{placing.losses}" if placing.wins or placing.losses else ""
            rows.append([str(placing.place or ""), is_repeated, placing.name, remarks, record])
        yield {"kind": "places", "rows": rows}


def _grid_blocks(stage_grid: Grid, language: Language) -> Iterator[_Block]:
    """Yield a grid in blocks, and after a grid of rounds the note that says how to read it.

    Each row has its number before the name, since the cells or the headings refer to that.
    """
    rows = []
    for number, (placing, cells, total) in enumerate(stage_grid.rows, start=1):
        results = [", ".join(say(entry.text, language) for entry in cell) for cell in cells]
        rows.append([str(placing.place or ""), str(number), placing.name, *results, str(total)])
    if stage_grid.is_crossed:
        result_headings = [str(number) for number in range(1, len(rows) + 1)]
    else:
        result_headings = stage_grid.headings
    headings = [language.say(phrase("Place")), "#", "", *result_headings, language.say(stage_grid.total)]
    for start in range(0, len(rows), _GRID_ROWS_A_BLOCK):
        in_block = rows[start : start + _GRID_ROWS_A_BLOCK]
        yield {"kind": "cross", "heads": headings, "rows": in_block, "crossed": stage_grid.is_crossed}
    if not stage_grid.is_crossed:
        yield {"kind": "note", "text": language.say(stage_grid.key)}


def _bracket_block(bracket: Bracket, language: Language) -> _Block:
    """Return a bracket as a block, with a column for each round."""
    columns = [
        {"heading": say(column.heading, language), "slots": [_describe_slot(slot) for slot in column.cells]}
        for column in bracket.columns
    ]
    return {"kind": "bracket", "rows": bracket.rows, "columns": columns}


def _describe_slot(slot: BracketCell) -> dict[str, Any]:
    """Return what draws.typ needs to know of one slot in a bracket's column."""
    sides = [(side.name, side.score, side.won) for side in slot.sides]
    return {"row": slot.row, "rows": slot.rows, "lead": slot.lead, "fed": slot.is_fed, "sides": sides}
