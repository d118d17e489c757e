"""Who is in an event, found without working out its draw."""

from collections.abc import Collection

from sqlalchemy import select, union

from app.db import tables
from app.services import players
from app.services.core.archive import Reading


def players_by_event(tx: Reading, event_ids: Collection[int]) -> dict[int, set[int]]:
    """Return the ids of each event's entrants, its squads and all who have played in it, by the event's id."""
    is_played_there = tables.matches.c.event_id.in_(event_ids) & ~tables.matches.c.voided
    entries = union(
        select(tables.entrants.c.event_id, tables.entrants.c.player_id).where(
            tables.entrants.c.event_id.in_(event_ids)
        ),
        select(tables.squad_members.c.event_id, tables.squad_members.c.player_id).where(
            tables.squad_members.c.event_id.in_(event_ids)
        ),
        select(tables.matches.c.event_id, tables.matches.c.winner_id).where(is_played_there),
        select(tables.matches.c.event_id, tables.matches.c.loser_id).where(is_played_there),
    ).subquery()
    query = select(entries).join(tables.players, tables.players.c.id == entries.c.player_id).where(players.IS_LIVE)
    by_event: dict[int, set[int]] = {event_id: set() for event_id in event_ids}
    for event_id, player_id in tx.db.execute(query):
        by_event[event_id].add(player_id)
    return by_event
