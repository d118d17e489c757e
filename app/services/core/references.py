"""What refers to an event or a club, and whose a row is. The tables say, so a new feature needs no line here."""

from typing import Any

from sqlalchemy import ColumnElement, Table, false, func, or_, select, true

from app.db import tables
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing

_PARTS = (
    tables.merged_clubs,
    tables.merged_events,
    tables.exceptions,
    tables.declared_stages,
    tables.entrants,
    tables.byes,
    tables.titles,
)
"""Their rows keep nothing in use, and are deleted with what they refer to."""


def is_pending(tx: Reading) -> ColumnElement[bool]:
    """Of a player's report. Only one that is keeps its event in use."""
    return (tables.submissions.c.state == "pending") & (tables.submissions.c.expires_at > tx.now)


def count_uses(tx: Reading, table: Table[Any], row_id: int, *, with_parts: bool = False) -> dict[str, int]:
    """How many rows of each table keep this one in use, and `with_parts` also the others that refer to it."""
    found: dict[str, int] = {}
    for user in dict.fromkeys(
        column.table for column in tables.columns_referring_to(table) if with_parts or column.table not in _PARTS
    ):
        refers = or_(*(column == row_id for column in tables.columns_referring_to(table) if column.table is user))
        if user is tables.submissions and table is tables.events:
            refers &= is_pending(tx)
        if count := tx.db.execute(select(func.count()).select_from(user).where(refers)).scalar_one():
            found[user.name] = count
    return found


def merge_rows(tx: Writing, table: Table[Any], goes: int, stays: int) -> None:
    """Let all that refers to one row refer to another, and delete the first."""
    for column in tables.columns_referring_to(table):
        tx.db.execute(column.table.update().where(column == goes), {column.name: stays})
    tx.db.execute(table.delete().where(table.c.id == goes))


def delete_unused(tx: Writing, table: Table[Any], row_id: int) -> None:
    """With the old ids that lead to it."""
    if table is tables.events:
        tx.db.execute(tables.submissions.update().where(tables.submissions.c.event_id == row_id).values(event_id=None))
    for column in (each for each in tables.columns_referring_to(table) if each.table in _PARTS):
        tx.db.execute(column.table.delete().where(column == row_id))
    tx.db.execute(table.delete().where(table.c.id == row_id))


def owned_by(actor: Actor, table: Table[Any], club_id: ColumnElement[Any] | None = None) -> ColumnElement[bool]:
    """`Actor.owns` for the rows of a table. They are the reporting club's, unless `club_id` says whose."""
    if actor.may(Permission.CHANGE_ANY) or not actor.may(Permission.CHANGE_OWN):
        return true() if actor.may(Permission.CHANGE_ANY) else false()
    club_id = table.c.reporter_club_id if club_id is None else club_id
    return club_id.in_([actor.club_id]) if actor.club_id else club_id.is_(None) & (table.c.reporter_id == actor.id)
