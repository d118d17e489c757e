"""Bring a database to this release's schema, once, however many processes start together."""

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import JSON, Connection, DateTime, MetaData, Table, event

from app.db import tables
from app.db.columns import Instant
from app.db.database import Database
from app.db.rebuilding import changing_schema
from app.faults import ConflictError, NotFoundError, excerpt, fault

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
