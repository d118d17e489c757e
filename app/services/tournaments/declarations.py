"""What hosts have said of their events: reading all of it, and replacing one class's part."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Select, Table, select, union

from app.db import bulk, tables
from app.services.core.archive import Reading, Writing
from app.tournament.bouts import Bye
from app.tournament.labels import key_of
from app.tournament.said import DeclaredStage, EnteredPlace, EnteredStage, Entrant, Prize, Said, Title

_ENTERED = (
    select(
        tables.entered_stages.c.id,
        tables.entered_stages.c.event_id,
        tables.entered_stages.c.event_class,
        tables.entered_stages.c.stage,
        tables.entered_stages.c.entrants,
        tables.entered_places.c.place,
        tables.entered_places.c.player_id,
        tables.players.c.name,
        tables.entered_places.c.team,
        tables.entered_places.c.prize,
    )
    .select_from(tables.entered_stages.outerjoin(tables.entered_places).outerjoin(tables.players))
    .order_by(tables.entered_stages.c.id, tables.entered_places.c.id)
)
_OTHERS: tuple[tuple[Table[Any], Any, Select[*tuple[Any, ...]]], ...] = (
    (
        tables.declared_stages,
        DeclaredStage,
        select(
            tables.declared_stages.c.event_class,
            tables.declared_stages.c.stage,
            tables.declared_stages.c.kind,
            tables.declared_stages.c.form,
            tables.declared_stages.c.finished,
        ),
    ),
    (
        tables.entrants,
        Entrant,
        select(tables.entrants.c.event_class, tables.entrants.c.player_id, tables.players.c.name).join_from(
            tables.entrants, tables.players
        ),
    ),
    (
        tables.byes,
        Bye,
        select(
            tables.byes.c.id,
            tables.byes.c.player_id,
            tables.players.c.name,
            tables.byes.c.round,
            tables.byes.c.stage,
            tables.byes.c.event_class,
            tables.byes.c.is_absent,
        ).join_from(tables.byes, tables.players),
    ),
    (tables.titles, Title, select(tables.titles.c.event_class, tables.titles.c.title, tables.titles.c.symbol)),
)
"""In the order of `Said`."""
CLASS_TABLES = tuple(table for table, *_ in _OTHERS)


def entered_stages(tx: Reading, event_ids: Sequence[int]) -> dict[int, dict[int, EnteredStage]]:
    """By event, and then by the id of the stored stage."""
    found: dict[int, dict[int, Any]] = defaultdict(dict)
    rows: Sequence[Any] = tx.db.execute(_ENTERED.where(tables.entered_stages.c.event_id.in_(event_ids))).all()
    for stage_id, event_id, event_class, stage, entrants, place, player_id, *rest in rows:
        own = found[event_id].setdefault(stage_id, EnteredStage(event_class, stage, entrants, [], []))
        if player_id is not None:
            own.places.append(EnteredPlace(place, player_id, *rest))
        elif place is not None:
            own.prizes.append(Prize(place, rest[-1]))
    return found


def events_with_declarations(tx: Reading, event_ids: Sequence[int]) -> list[int]:
    each = (select(x.c.event_id).where(x.c.event_id.in_(event_ids)) for x in (tables.entered_stages, *CLASS_TABLES))
    return list(tx.db.scalars(union(*each)))


def read_declarations(tx: Reading, event_ids: Sequence[int]) -> dict[int, Said]:
    """An event of which nothing is said is left out."""
    if not (ids := events_with_declarations(tx, event_ids)):
        return {}
    entered = entered_stages(tx, ids)
    found: dict[int, list[list[Any]]] = {key: [[*entered[key].values()], *([] for _ in _OTHERS)] for key in ids}
    for place, (table, kind, query) in enumerate(_OTHERS, start=1):
        own = query.add_columns(table.c.event_id).where(table.c.event_id.in_(ids)).order_by(table.c.id)
        for *values, event_id in tx.db.execute(own):
            found[event_id][place].append(kind(*values))
    return {key: Said(*parts) for key, parts in found.items()}


def replace_rows(
    tx: Writing, table: Table[Any], event_id: int, classes: Sequence[str | None], rows: Iterable[dict[str, Any]]
) -> None:
    """The rows under any of the `classes` give way to these, which get the first."""
    stored = tx.db.execute(select(table.c.id, table.c.event_class).where(table.c.event_id == event_id))
    for some in bulk.batches([key for key, name in stored if key_of(name) in map(key_of, classes)]):
        tx.db.execute(table.delete().where(table.c.id.in_(some)))
    if new := list(rows):
        tx.db.execute(table.insert().values(event_id=event_id, event_class=classes[0]), new)
