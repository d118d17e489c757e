"""Read what hosts have declared about their events, and replace one class's part of it.

A *declaration* is anything that a host says beside the matches: entered places, the form of a stage, a list of
entrants, a withdrawal, a bye or a title. `hosting`, `byes` and `entering` check and log the changes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from sqlalchemy import Select, Table, select, union

from app.db import bulk, tables
from app.services.core.archive import Reading, Writing
from app.services.tournaments.pairing_rows import read_pairings
from app.tournament.bouts import Bye
from app.tournament.declarations import (
    Declarations,
    DeclaredStage,
    EnteredPlace,
    EnteredStage,
    Entrant,
    Prize,
    Title,
    Withdrawal,
)
from app.tournament.labels import class_key

DeclarationT = TypeVar("DeclarationT")

_TABLES = (
    tables.entered_stages,
    tables.declared_stages,
    tables.entrants,
    tables.byes,
    tables.titles,
    tables.withdrawals,
    tables.pairings,
    tables.leagues,
)
_ENTERED_STAGES_WITH_PLACES: Select[*tuple[Any, ...]] = (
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

# Each of these selects the fields of one kind of declaration, in their order.
_DECLARED_STAGES = select(*tables.declared_stages.c[DeclaredStage._fields])
_ENTRANTS = select(tables.entrants.c.event_class, tables.entrants.c.player_id, tables.players.c.name).join_from(
    tables.entrants, tables.players
)
_WITHDRAWALS = select(
    tables.withdrawals.c.event_class, tables.withdrawals.c.player_id, tables.players.c.name
).join_from(tables.withdrawals, tables.players)
_BYES = select(
    tables.byes.c.id,
    tables.byes.c.player_id,
    tables.players.c.name,
    tables.byes.c.round,
    tables.byes.c.stage,
    tables.byes.c.event_class,
    tables.byes.c.is_absent,
).join_from(tables.byes, tables.players)
_TITLES = select(tables.titles.c.event_class, tables.titles.c.title, tables.titles.c.symbol)


def read_declarations(tx: Reading, event_ids: Sequence[int]) -> dict[int, Declarations]:
    """Return all that the hosts have declared about these events, by event id. An event with nothing is left out."""
    ids = events_with_declarations(tx, event_ids)
    if not ids:
        return {}
    entered = entered_stages(tx, ids)
    declared = _read_by_event(tx, ids, tables.declared_stages, _DECLARED_STAGES, DeclaredStage)
    entrants = _read_by_event(tx, ids, tables.entrants, _ENTRANTS, Entrant)
    byes = _read_by_event(tx, ids, tables.byes, _BYES, Bye)
    titles = _read_by_event(tx, ids, tables.titles, _TITLES, Title)
    withdrawals = _read_by_event(tx, ids, tables.withdrawals, _WITHDRAWALS, Withdrawal)
    pairings = read_pairings(tx, ids)
    return {
        event_id: Declarations(
            entered=list(entered[event_id].values()),
            declared=declared[event_id],
            entrants=entrants[event_id],
            byes=byes[event_id],
            titles=titles[event_id],
            withdrawals=withdrawals[event_id],
            pairings=pairings[event_id],
        )
        for event_id in ids
    }


def events_with_declarations(tx: Reading, event_ids: Sequence[int]) -> list[int]:
    """Return the ids of those of the events about which the host has declared anything."""
    queries = [select(table.c.event_id).where(table.c.event_id.in_(event_ids)) for table in _TABLES]
    return list(tx.db.scalars(union(*queries)))


def entered_stages(tx: Reading, event_ids: Sequence[int]) -> dict[int, dict[int, EnteredStage]]:
    """Return the stages with entered places or prizes, by event id and then by the id of the stage's row.

    An event with none has an empty dictionary.
    """
    by_event: dict[int, dict[int, Any]] = defaultdict(dict)
    query = _ENTERED_STAGES_WITH_PLACES.where(tables.entered_stages.c.event_id.in_(event_ids))
    for row in tx.db.execute(query).all():
        stages = by_event[row.event_id]
        if row.id not in stages:
            stages[row.id] = EnteredStage(row.event_class, row.stage, row.entrants, places=[], prizes=[])
        if row.player_id is not None:
            stages[row.id].places.append(EnteredPlace(row.place, row.player_id, row.name, row.team, row.prize))
        elif row.place is not None:
            stages[row.id].prizes.append(Prize(row.place, row.prize))
    return by_event


def _read_by_event(
    tx: Reading,
    event_ids: Sequence[int],
    table: Table[Any],
    fields: Select[*tuple[Any, ...]],
    make: Callable[..., DeclarationT],
) -> dict[int, list[DeclarationT]]:
    """Return one table's declarations in the order entered, by event id. `make` is called with each row's `fields`."""
    query = fields.add_columns(table.c.event_id).where(table.c.event_id.in_(event_ids)).order_by(table.c.id)
    by_event = defaultdict(list)
    for *values, event_id in tx.db.execute(query):
        by_event[event_id].append(make(*values))
    return by_event


def replace_rows(
    tx: Writing, table: Table[Any], event_id: int, classes: Sequence[str | None], rows: Iterable[dict[str, Any]]
) -> None:
    """Delete an event's rows in `table` that stand under any of the `classes`, and insert `rows` under the first."""
    class_keys = {class_key(name) for name in classes}
    stored = tx.db.execute(select(table.c.id, table.c.event_class).where(table.c.event_id == event_id))
    replaced_ids = [row_id for row_id, name in stored if class_key(name) in class_keys]
    for batch in bulk.batches(replaced_ids):
        tx.db.execute(table.delete().where(table.c.id.in_(batch)))
    new_rows = list(rows)
    if new_rows:
        tx.db.execute(table.insert().values(event_id=event_id, event_class=classes[0]), new_rows)
