"""Let a migration rebuild a SQLite table that has rows, as sqlite.org/lang_altertable.html prescribes.

SQLite changes most things by copying a table and dropping the old one. That needs the foreign keys off, and
Alembic's copy forgets AUTOINCREMENT and the last id.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Table, event, text

from app.db import ids
from app.db.bulk import is_sqlite
from app.faults import ConflictError, fault

_COPY = "_alembic_tmp_"


@contextmanager
def changing_schema(connection: Connection) -> Iterator[None]:
    """Enter this first in a write transaction: on SQLite it begins anew, and the lock is let go for a moment."""
    if is_sqlite(connection):
        connection.detach()  # With its foreign keys off, it must not go back to the pool.
        for statement in ("ROLLBACK", "PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE"):
            connection.exec_driver_sql(statement)
    yield
    if broken := broken_reference(connection):
        raise ConflictError(
            fault(
                "broken_reference",
                "After migrating, a row of {table} would refer to a missing row of {parent}. Nothing was changed.",
                table=broken[0],
                parent=broken[1],
            )
        )


def broken_reference(connection: Connection) -> tuple[str, str] | None:
    """A table with a row that refers to nothing, and the table that it should refer to."""
    found = connection.exec_driver_sql("PRAGMA foreign_key_check").first() if is_sqlite(connection) else None
    return (found.table, found.parent) if found else None


@contextmanager
def keeping_ids(connection: Connection) -> Iterator[None]:
    used = ids.last_ids(connection)
    yield
    ids.continue_after(connection, used)


@event.listens_for(Table, "before_create")
def _keep_autoincrement(table: Table, connection: Connection, **_: object) -> None:
    if table.name.startswith(_COPY) and is_sqlite(connection):
        query = text("SELECT 1 FROM sqlite_master WHERE name = :name AND sql LIKE '% AUTOINCREMENT%'")
        if connection.scalar(query, {"name": table.name.removeprefix(_COPY)}):
            table.dialect_options["sqlite"]["autoincrement"] = True
