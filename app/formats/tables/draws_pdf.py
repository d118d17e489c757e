"""An event's results as pages for the magazine: each stage's places, with its brackets or its grid."""

from collections.abc import Iterator
from typing import IO, Any

from app.faults import phrase
from app.formats.tables.table import Table, say
from app.formats.tables.typesetting import joined, typeset
from app.language import Language
from app.tournament.brackets import Bracket, brackets
from app.tournament.classes import EventClass
from app.tournament.grids import Grid, grid
from app.tournament.stages import Placing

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
