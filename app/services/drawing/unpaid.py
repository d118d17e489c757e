"""Who in an event for members has not paid for its year. Only the host sees that, and it bars nobody."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import func, select

from app.db import bulk, tables
from app.names import norwegian_order
from app.services import events, players, tournaments
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.drawing.sign_ups import sign_ups_for
from app.services.events import Event


@dataclass(frozen=True, slots=True)
class UnpaidEntrant:
    """A player who has not paid for the year in which an event begins. `member_through` is an earlier year, or null."""

    player_id: int
    name: str
    member_through: int | None


def unpaid_entrants(tx: Reading, reader: Actor | None, event: Event) -> list[UnpaidEntrant]:
    """Return those who are listed, have signed up or have played, and have not paid, in order of name.

    The list is empty unless the event is for members, and the reader is its host or an admin.
    """
    if reader is None or not event.for_members or not events.may_change(tx, reader, event.id):
        return []
    signed_up = {sign_up.player_id for sign_up in sign_ups_for(tx, reader, event.id)}
    return unpaid_among(tx, event, signed_up | tournaments.players_by_event(tx, [event.id])[event.id])


def unpaid_among(tx: Reading, event: Event, player_ids: Collection[int]) -> list[UnpaidEntrant]:
    """Return those of these players who have not paid for an event that is for members. It checks no permission.

    An anonymised player is left out, since the year is no longer known.
    """
    if not event.for_members:
        return []
    query = select(tables.players.c.id, tables.players.c.name, tables.players.c.member_through).where(
        func.coalesce(tables.players.c.member_through, 0) < event.starts_on.year, ~tables.players.c.anonymised
    )
    labels = players.namesake_labels(tx)
    unpaid = []
    for batch in bulk.batches(player_ids):
        for player_id, name, year in tx.db.execute(query.where(tables.players.c.id.in_(batch))):
            unpaid.append(UnpaidEntrant(player_id, labels.get(player_id, name), year))
    return sorted(unpaid, key=lambda entrant: norwegian_order(entrant.name))
