"""A player with a login says that they mean to come to an event. The host then finds them first on the list to tick.

A sign-up makes nobody an entrant. Only the player, the host and the admins see it.
"""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from sqlalchemy import ColumnElement, select

from app.db import tables
from app.faults import ConflictError, fault
from app.services import events, tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing


@dataclass(frozen=True, slots=True)
class SignUp:
    """A player who means to come."""

    player_id: int
    name: str
    event_class: Annotated[str | None, Field(serialization_alias="class")]


def sign_ups_for(tx: Reading, actor: Actor, event_id: int) -> list[SignUp]:
    """Return an event's sign-ups, the first first. Refuse anyone but its host."""
    return _read(tx, events.get_for_editing(tx, actor, event_id).id)


def own_sign_up(tx: Reading, actor: Actor, event_id: int) -> SignUp | None:
    """Return the user's own sign-up for an event, or None."""
    found = _read(tx, event_id, tables.sign_ups.c.player_id == actor.player_id)
    return found[0] if found else None


def _read(tx: Reading, event_id: int, *conditions: ColumnElement[bool]) -> list[SignUp]:
    """Return those of an event's sign-ups that meet the conditions. A player who has two, after a merge, comes once."""
    query = (
        select(tables.sign_ups.c.player_id, tables.players.c.name, tables.sign_ups.c.event_class)
        .join_from(tables.sign_ups, tables.players)
        .where(tables.sign_ups.c.event_id == event_id, *conditions)
        .order_by(tables.sign_ups.c.id)
    )
    return list({row.player_id: SignUp(*row) for row in tx.db.execute(query)}.values())


def sign_up(tx: Writing, event_id: int, class_name: str | None) -> SignUp:
    """Sign the user's own player up for an event, in place of any earlier sign-up. Refuse an event that is over."""
    tx.actor.authorise(Permission.PLAY)
    draw = tournaments.draw_of(tx, event_id)
    if draw.is_over:
        raise ConflictError(fault("event_is_over", "This event is over."))
    if class_name:
        draw.require_class(class_name)
    class_name = draw.class_meant(class_name)
    earlier = own_sign_up(tx, tx.actor, draw.event.id)
    if earlier is None or earlier.event_class != class_name:
        _delete_own(tx, draw.event.id)
        tx.insert(tables.sign_ups, event_id=draw.event.id, event_class=class_name, player_id=tx.actor.player_id)
        audit.note(tx, Action.SIGN_UP, "user", tx.actor.id, after={"event_id": draw.event.id})
    (stored,) = _read(tx, draw.event.id, tables.sign_ups.c.player_id == tx.actor.player_id)
    return stored


def cancel_sign_up(tx: Writing, event_id: int) -> events.Event:
    """Remove the user's own sign-up for an event, if there is one, and return the event."""
    tx.actor.authorise(Permission.PLAY)
    event = events.get(tx, event_id)
    if own_sign_up(tx, tx.actor, event.id):
        _delete_own(tx, event.id)
        audit.note(tx, Action.CANCEL_SIGN_UP, "user", tx.actor.id, after={"event_id": event.id})
    return event


def _delete_own(tx: Writing, event_id: int) -> None:
    """Delete the user's own sign-ups for an event."""
    is_own = (tables.sign_ups.c.event_id == event_id) & (tables.sign_ups.c.player_id == tx.actor.player_id)
    tx.db.execute(tables.sign_ups.delete().where(is_own))
