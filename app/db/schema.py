"""Bring a database to this release's schema, once, however many processes start together.

SQLite changes most things by copying a table and dropping the old one, as sqlite.org/lang_altertable.html prescribes.
That needs the foreign keys off, and Alembic's copy forgets AUTOINCREMENT and the last id. `changing_schema`,
`keeping_ids` and `_keep_autoincrement` see to these three, so that a migration can rebuild a table that has rows.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Connection, DateTime, MetaData, Table, event, inspect, text

from app.db import tables
from app.db.bulk import is_sqlite
from app.db.columns import Instant
from app.db.database import Database
from app.faults import ConflictError, NotFoundError, excerpt, fault

log = logging.getLogger("nbf.database")

_PACKAGE = Path(__file__).resolve().parents[1]
MIGRATIONS = next(path for path in (_PACKAGE / "_migrations", _PACKAGE.parent / "migrations") if path.is_dir())
"""The migrations' folder, which is inside the package in a wheel, and beside it in a checkout."""

_ALEMBIC_COPY_PREFIX = "_alembic_tmp_"
_POSTGRES_LAST_IDS = """
    SELECT table_name, (
        SELECT last_value FROM pg_sequences WHERE format('%I.%I', schemaname, sequencename)
            = pg_get_serial_sequence(quote_ident(table_name), 'id')
    ) FROM information_schema.columns WHERE column_name = 'id' AND table_schema = current_schema()
"""


def migrate(database: Database, back_up: Callable[[Connection], object], scripts: Path = MIGRATIONS) -> None:
    """Run the migrations that the database lacks, in one transaction. A database from a newer release is refused.

    `back_up` is called under the write lock before a stored archive is changed. If it raises, nothing is.
    """
    with database.reading() as connection:
        if is_current(connection, scripts):
            return
    with database.writing() as connection, changing_schema(connection):
        if is_current(connection, scripts):  # Another process has migrated while this one waited for the lock.
            return
        if revision_of(connection):
            back_up(connection)
        upgrade(connection, scripts=scripts)
    log.info("Migrated the database to schema %s.", known_revisions(scripts)[0])


def upgrade(connection: Connection, revision: str = "head", scripts: Path = MIGRATIONS) -> None:
    """Run the migrations up to `revision` in the caller's transaction, which must be inside `changing_schema`."""
    from alembic import command  # It is slow to import, and most starts have nothing to migrate.
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    command.upgrade(config, revision)


def revision_of(connection: Connection) -> str | None:
    """Return the revision of the database's schema, or None if it has not been set up."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


@cache
def known_revisions(scripts: Path = MIGRATIONS) -> list[str]:
    """Return the revisions of all migrations, newest first. A migration's file name begins with its revision."""
    revisions = (path.stem.partition("_")[0] for path in (scripts / "versions").glob("[0-9a-z]*.py"))
    return sorted(revisions, reverse=True)


def is_current(connection: Connection, scripts: Path = MIGRATIONS) -> bool:
    """Return whether there is nothing to migrate. Raises `ConflictError` for a database from a newer release."""
    revision = revision_of(connection)
    known = known_revisions(scripts)
    if revision is not None and revision not in known:
        raise ConflictError(
            fault(
                "newer_database",
                "This database comes from a newer release (schema {revision}). Upgrade nbf-rating to open it.",
                revision=excerpt(revision),
            )
        )
    return revision == known[0]


def require_archive(database: Database) -> None:
    """Raise `NotFoundError` for a database that has not been set up, without creating it."""
    if database.file is None or database.file.path.exists():
        with database.reading() as connection:
            if revision_of(connection):
                return
    if database.file:
        raise _no_archive_error(database.file.path)
    raise _no_archive_error(database.url.set(query={}).render_as_string())


def _no_archive_error(location: Path | str) -> NotFoundError:
    """Return the error that says that there is no archive at this path or URL."""
    return NotFoundError(
        fault(
            "no_database",
            "There is no archive at {place}. Check the working folder and NBF_DATABASE_URL. "
            "Only serve, demo, import, restore and user add create one.",
            place=location,
        )
    )


def stored_tables(connection: Connection) -> dict[str, Table]:
    """Return the tables as the database has them, whichever release made them, each after those that it refers to."""
    if revision_of(connection) == known_revisions()[0]:
        return {table.name: table for table in tables.metadata.sorted_tables}
    reflected = MetaData()
    event.listen(reflected, "column_reflect", _use_our_types)
    reflected.reflect(connection)
    return {table.name: table for table in reflected.sorted_tables if table.name != "alembic_version"}


def _use_our_types(_inspector: object, _table: object, column: dict[str, Any]) -> None:
    """Give a reflected column of moments or of JSON the type that our own tables use for it."""
    if isinstance(column["type"], DateTime):
        column["type"] = Instant()
    elif isinstance(column["type"], JSON):
        column["type"] = JSON(none_as_null=True)


# Rebuilding a SQLite table


@contextmanager
def changing_schema(connection: Connection) -> Iterator[None]:
    """Turn SQLite's foreign keys off for the block, and raise `ConflictError` if it leaves a broken reference.

    Enter this first in a write transaction: on SQLite it begins anew, and the lock is let go for a moment.
    """
    if is_sqlite(connection):
        connection.detach()  # With its foreign keys off, it must not go back to the pool.
        for statement in ("ROLLBACK", "PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE"):
            connection.exec_driver_sql(statement)
    yield
    if broken := broken_reference(connection):
        table, parent = broken
        raise ConflictError(
            fault(
                "broken_reference",
                "After migrating, a row of {table} would refer to a missing row of {parent}. Nothing was changed.",
                table=table,
                parent=parent,
            )
        )


def broken_reference(connection: Connection) -> tuple[str, str] | None:
    """Return a table with a row that refers to nothing, and the table that it should refer to.

    None means that there is no such row, as always on PostgreSQL.
    """
    if not is_sqlite(connection):
        return None
    violation = connection.exec_driver_sql("PRAGMA foreign_key_check").first()
    if violation is None:
        return None
    return violation.table, violation.parent


@event.listens_for(Table, "before_create")
def _keep_autoincrement(table: Table, connection: Connection, **_: object) -> None:
    """Give Alembic's copy of a SQLite table AUTOINCREMENT, if the original has it."""
    if table.name.startswith(_ALEMBIC_COPY_PREFIX) and is_sqlite(connection):
        query = text("SELECT 1 FROM sqlite_master WHERE name = :name AND sql LIKE '% AUTOINCREMENT%'")
        if connection.scalar(query, {"name": table.name.removeprefix(_ALEMBIC_COPY_PREFIX)}):
            table.dialect_options["sqlite"]["autoincrement"] = True


# The ids that have been given out


@contextmanager
def keeping_ids(connection: Connection) -> Iterator[None]:
    """Make sure that no id which was given out before the block is given out again after it."""
    used = last_ids(connection)
    yield
    continue_ids_after(connection, used)


def last_ids(connection: Connection) -> dict[str, int]:
    """Return the last id that each table has given out, by the table's name. It may belong to a deleted row.

    A PostgreSQL role that may not read a sequence gets nothing for its table.
    """
    table_names = inspect(connection).get_table_names()
    if not is_sqlite(connection):
        counters = connection.execute(text(_POSTGRES_LAST_IDS)).all()
    elif connection.scalar(text("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'")):
        counters = connection.execute(text("SELECT name, seq FROM sqlite_sequence")).all()
    else:
        counters = []
    return {name: last_id for name, last_id in counters if last_id and name in table_names}


def continue_ids_after(connection: Connection, used: Mapping[str, int]) -> None:
    """Let each table's new ids follow the given one. No counter is set back, and a table that is gone is skipped."""
    table_names = inspect(connection).get_table_names()
    present = last_ids(connection)
    for table, last_id in used.items():
        if table not in table_names or last_id <= present.get(table, 0):
            continue
        values = {"table": table, "last": last_id}
        if is_sqlite(connection):
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
            connection.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)
        else:
            connection.execute(text("SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"), values)
