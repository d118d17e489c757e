"""An event's results as pages for the magazine: each stage's places, with its brackets or its cross-table."""

from collections.abc import Iterator
from typing import IO, Any

from app.faults import phrase
from app.formats.tables.table import Table, say
from app.formats.tables.typesetting import joined, typeset
from app.language import Language
from app.tournament.brackets import Bracket, brackets, cross_table
from app.tournament.classes import EventClass, Stage

Block = dict[str, Any]
_PLACES_A_BLOCK, _BLOCKS_AT_ONCE = 120, 24
"""typst holds about 10 MB for each page, so a long document is set in pieces."""


def _places(stage: Stage, language: Language) -> Iterator[Block]:
    rows = []
    for n, each in enumerate(stage.placings):
        is_repeated = n % _PLACES_A_BLOCK and stage.placings[n - 1].place == each.place
        remarks = [each.team, each.prize, None if each.place else language.say(phrase("still in"))]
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


def _blocks(event_class: EventClass, language: Language) -> Iterator[Block]:
    entrants = language.say(phrase("{count:entrant|entrants}", count=event_class.entrants))
    yield {"kind": "class", "text": event_class.name or "", "remark": entrants}
    for stage in sorted(event_class.stages, key=lambda each: each is not event_class.main):
        remark = "" if stage.finished else language.say(phrase("not finished"))
        yield {"kind": "stage", "text": say(stage.title, language), "remark": remark}
        crossed = cross_table(stage)
        if stage.is_entered or not crossed:
            yield from _places(stage, language)
        if crossed:
            rows = [
                [
                    str(own.place),
                    own.name,
                    *(", ".join(b.result_for(own.player_id) for b in m) for m in met),
                    str(own.wins),
                ]
                for own, met in crossed
            ]
            yield {"kind": "cross", "rows": rows, "wins": language.say(phrase("Wins"))}
        yield from (_bracket(each, language) for each in brackets(stage))


def write_draws(table: Table, language: Language, out: IO[bytes]) -> None:
    pieces: list[list[Block]] = [[]]
    for block in (block for each in table.draws for block in _blocks(each, language)):
        if len(pieces[-1]) >= _BLOCKS_AT_ONCE and pieces[-1][-1]["kind"] not in ("class", "stage"):
            pieces.append([])
        pieces[-1].append(block)
    head = {"lang": language.code, "title": say(table.title, language), "subtitle": say(table.subtitle, language)}
    out.write(joined([typeset("draws.typ", head | {"blocks": piece}) for piece in pieces]))
