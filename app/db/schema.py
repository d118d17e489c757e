"""Bring a database to this release's schema, once, however many processes start together."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import JSON, Connection, DateTime, MetaData, Table, event, inspect, text

from app.db import tables
from app.db.bulk import is_sqlite
from app.db.columns import Instant
from app.db.database import Database
from app.faults import ConflictError, NotFoundError, excerpt, fault


def last_ids(connection: Connection) -> dict[str, int]:
    """A PostgreSQL role that may not read a sequence gets nothing for its table."""
    tables = inspect(connection).get_table_names()
    if is_sqlite(connection):
        has_counters = connection.scalar(text("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"))
        rows = connection.execute(text("SELECT name, seq FROM sqlite_sequence")).all() if has_counters else []
    else:
        query = """
            SELECT table_name, (
                SELECT last_value FROM pg_sequences WHERE format('%I.%I', schemaname, sequencename)
                    = pg_get_serial_sequence(quote_ident(table_name), 'id')
            ) FROM information_schema.columns WHERE column_name = 'id' AND table_schema = current_schema()
        """
        rows = connection.execute(text(query)).all()
    return {name: last for name, last in rows if last and name in tables}


def continue_ids_after(connection: Connection, used: Mapping[str, int]) -> None:
    """Let each table's new ids follow the given one. No counter is set back, and a table that is gone is skipped."""
    tables, present = inspect(connection).get_table_names(), last_ids(connection)
    for table, last in used.items():
        if table not in tables or last <= present.get(table, 0):
            continue
        values = {"table": table, "last": last}
        if is_sqlite(connection):
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
            connection.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)
        else:
            connection.execute(text("SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"), values)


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
    used = last_ids(connection)
    yield
    continue_ids_after(connection, used)


@event.listens_for(Table, "before_create")
def _keep_autoincrement(table: Table, connection: Connection, **_: object) -> None:
    if table.name.startswith(_COPY) and is_sqlite(connection):
        query = text("SELECT 1 FROM sqlite_master WHERE name = :name AND sql LIKE '% AUTOINCREMENT%'")
        if connection.scalar(query, {"name": table.name.removeprefix(_COPY)}):
            table.dialect_options["sqlite"]["autoincrement"] = True


log = logging.getLogger("nbf.database")

_PACKAGE = Path(__file__).resolve().parents[1]
MIGRATIONS = next(path for path in (_PACKAGE / "_migrations", _PACKAGE.parent / "migrations") if path.is_dir())
"""Inside the package in a wheel, and beside it in a checkout."""


def revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


@cache
def known_revisions(scripts: Path = MIGRATIONS) -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory(scripts).walk_revisions()]


def upgrade(connection: Connection, revision: str = "head", scripts: Path = MIGRATIONS) -> None:
    """Run migrations inside the caller's transaction, and inside `changing_schema`."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    command.upgrade(config, revision)


def is_current(connection: Connection, scripts: Path = MIGRATIONS) -> bool:
    """Whether there is nothing to migrate. A database from a newer release is refused."""
    revision, known = revision_of(connection), known_revisions(scripts)
    if revision is not None and revision not in known:
        raise ConflictError(
            fault(
                "newer_database",
                "This database comes from a newer release (schema {revision}). Upgrade nbf-rating to open it.",
                revision=excerpt(revision),
            )
        )
    return revision == known[0]


def migrate(database: Database, back_up: Callable[[Connection], object], scripts: Path = MIGRATIONS) -> None:
    """`back_up` is called under the write lock before a stored archive is changed. If it raises, nothing is."""
    with database.reading() as connection:
        if is_current(connection, scripts):
            return
    with database.writing() as connection, changing_schema(connection):
        if is_behind := not is_current(connection, scripts):
            if revision_of(connection):
                back_up(connection)
            upgrade(connection, scripts=scripts)
    if is_behind:
        log.info("Migrated the database to schema %s.", known_revisions(scripts)[0])


def require_archive(database: Database) -> None:
    """Refuse a database that has not been set up, without creating it."""
    if database.file is None or database.file.path.exists():
        with database.reading() as connection:
            if revision_of(connection):
                return
    raise NotFoundError(
        fault(
            "no_database",
            "There is no archive at {place}. Check the working folder and NBF_DATABASE_URL. "
            "Only serve, demo, import, restore and user add create one.",
            place=database.file.path if database.file else database.url.set(query={}).render_as_string(),
        )
    )


def stored_tables(connection: Connection) -> dict[str, Table]:
    """The tables as the database has them, whichever release made them. Each comes after those that it refers to."""
    if revision_of(connection) == known_revisions()[0]:
        return {table.name: table for table in tables.metadata.sorted_tables}
    found = MetaData()

    @event.listens_for(found, "column_reflect")
    def with_our_types(_inspector: object, _table: object, column: dict[str, Any]) -> None:
        if isinstance(column["type"], DateTime):
            column["type"] = Instant()
        elif isinstance(column["type"], JSON):
            column["type"] = JSON(none_as_null=True)

    found.reflect(connection)
    return {table.name: table for table in found.sorted_tables if table.name != "alembic_version"}
