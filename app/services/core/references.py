"""What refers to an event or a club, and who owns a row.

The references are read from the tables' definitions, so a new feature needs no line here.
"""

from collections import defaultdict
from typing import Any

from sqlalchemy import ColumnElement, Table, and_, false, func, or_, select, true

from app.db import tables
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing

_PARTS = (
    tables.merged_clubs,
    tables.merged_events,
    tables.exceptions,
    tables.declared_stages,
    tables.entrants,
    tables.withdrawals,
    tables.sign_ups,
    tables.pairings,
    tables.byes,
    tables.titles,
    tables.leagues,
    tables.teams,
    tables.squad_members,
    tables.scheduled_fixtures,
)
"""The tables whose rows are only parts of an event or a club. They keep nothing in use, and are deleted with it."""


def is_pending(tx: Reading) -> ColumnElement[bool]:
    """Return the SQL condition that a player's submission still waits. Only such a one keeps its event in use."""
    return (tables.submissions.c.state == "pending") & (tables.submissions.c.expires_at > tx.now)


def count_uses(tx: Reading, table: Table[Any], row_id: int, *, with_parts: bool = False) -> dict[str, int]:
    """Return how many rows keep this row in use, by the name of each table that has any.

    `with_parts` also counts the rows that would be deleted with it.
    """
    columns_by_table = defaultdict(list)
    for column in tables.columns_referring_to(table):
        if with_parts or column.table not in _PARTS:
            columns_by_table[column.table].append(column)
    counts: dict[str, int] = {}
    for referring_table, columns in columns_by_table.items():
        refers = or_(*(column == row_id for column in columns))
        if referring_table is tables.submissions and table is tables.events:
            refers &= is_pending(tx)
        count = tx.db.execute(select(func.count()).select_from(referring_table).where(refers)).scalar_one()
        if count:
            counts[referring_table.name] = count
    return counts


def merge_rows(tx: Writing, table: Table[Any], goes: int, stays: int) -> None:
    """Point every reference to the row `goes` at the row `stays`, and then delete the row `goes`."""
    for column in tables.columns_referring_to(table):
        tx.db.execute(column.table.update().where(column == goes), {column.name: stays})
    tx.db.execute(table.delete().where(table.c.id == goes))


def delete_unused(tx: Writing, table: Table[Any], row_id: int) -> None:
    """Delete an event or a club that the caller has found unused, with its parts and the old ids that lead to it.

    Submissions that name a deleted event stay, without it.
    """
    if table is tables.events:
        tx.db.execute(tables.submissions.update().where(tables.submissions.c.event_id == row_id).values(event_id=None))
    for column in reversed(tables.columns_referring_to(table)):  # A part may refer to an earlier one.
        if column.table in _PARTS:
            tx.db.execute(column.table.delete().where(column == row_id))
    tx.db.execute(table.delete().where(table.c.id == row_id))


def owned_by(actor: Actor, table: Table[Any], club_id: ColumnElement[Any] | None = None) -> ColumnElement[bool]:
    """Return the SQL condition that the actor may change a row of the table, by the rule of `Actor.owns`.

    A row belongs to the club that entered it, unless `club_id` gives another expression for its club.
    """
    if actor.may(Permission.CHANGE_ANY):
        return true()
    if not actor.may(Permission.CHANGE_OWN):
        return false()
    if club_id is None:
        club_id = table.c.reporter_club_id
    if actor.club_id:
        return club_id.in_([actor.club_id])
    return and_(club_id.is_(None), table.c.reporter_id == actor.id)
