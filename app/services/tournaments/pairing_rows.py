"""Reading and writing the rows of the table `pairings`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import select

from app.db import bulk, tables
from app.services.core.archive import Reading, Writing
from app.tournament.pairings import Pairing, Seat


def read_pairings(tx: Reading, event_ids: Sequence[int]) -> dict[int, list[Pairing]]:
    """Return the events' pairings in the order that they were made, by event id. They lack their matches."""
    query = select(tables.pairings).where(tables.pairings.c.event_id.in_(event_ids)).order_by(tables.pairings.c.id)
    by_event = defaultdict(list)
    for row in tx.db.execute(query).mappings().all():
        pairing = Pairing(
            id=row["id"],
            event_class=row["event_class"],
            stage=row["stage"],
            draw=row["draw"],
            round=row["round"],
            slot=row["slot"],
            first=Seat(row["first_id"], row["first_from"], row["first_is_absent"]),
            second=Seat(row["second_id"], row["second_from"], row["second_is_absent"]),
            is_final=row["is_final"],
            table=row["table_number"],
            match_id=row["match_id"],
        )
        by_event[row["event_id"]].append(pairing)
    return by_event


def write_pairings(
    tx: Writing, event_id: int, class_name: str | None, old: Sequence[Pairing], new: Sequence[Pairing]
) -> list[Pairing]:
    """Make a class's stored pairings, which are `old`, into `new`, and return those with their ids.

    One whose players have changed gets a new id.
    """
    left_over = {pairing.id: pairing for pairing in old}
    written = list(new)
    added = {}
    for index, pairing in enumerate(new):
        stored = left_over.get(pairing.id)
        if stored is None or set(stored.players) != set(pairing.players):
            added[index] = _values_of(pairing)
            continue
        del left_over[pairing.id]
        if pairing != stored:
            tx.update(tables.pairings, pairing.id, **_values_of(pairing))
    for gone in bulk.batches(left_over):
        tx.db.execute(tables.pairings.delete().where(tables.pairings.c.id.in_(gone)))
    if added:
        stored_name = old[0].event_class if old else class_name
        insert = tables.pairings.insert().values(event_id=event_id, event_class=stored_name)
        ids = tx.db.scalars(insert.returning(tables.pairings.c.id, sort_by_parameter_order=True), list(added.values()))
        for index, new_id in zip(added, ids, strict=True):
            written[index] = replace(new[index], id=new_id, event_class=stored_name)
    return written


def _values_of(pairing: Pairing) -> dict[str, Any]:
    """Return a pairing's columns, but for its id, its event and its class."""
    return {
        "stage": pairing.stage,
        "draw": pairing.draw,
        "round": pairing.round,
        "slot": pairing.slot,
        "first_id": pairing.first.player_id,
        "first_from": pairing.first.source,
        "first_is_absent": pairing.first.is_absent,
        "second_id": pairing.second.player_id,
        "second_from": pairing.second.source,
        "second_is_absent": pairing.second.is_absent,
        "is_final": pairing.is_final,
        "table_number": pairing.table,
        "match_id": pairing.match_id,
    }
