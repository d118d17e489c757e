"""Bring a database to this release's schema, once, however many processes start together."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from app.db.database import Database
from app.faults import ConflictError, excerpt, fault

log = logging.getLogger("nbf.database")

_PACKAGE = Path(__file__).resolve().parents[1]
MIGRATIONS = next(path for path in (_PACKAGE / "_migrations", _PACKAGE.parent / "migrations") if path.is_dir())
"""Inside the package in a wheel, and beside it in a checkout."""


def revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def known_revisions(scripts: Path = MIGRATIONS) -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory(scripts).walk_revisions()]


def upgrade(connection: Connection, revision: str = "head", scripts: Path = MIGRATIONS) -> None:
    """Run migrations inside the caller's transaction."""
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


def copy_aside(database: Database, connection: Connection) -> None:
    """Keep a copy of a SQLite file that is about to be migrated. The caller holds the write lock."""
    if database.file and (revision := revision_of(connection)):
        copy = database.file.with_name(f"{database.file.name}.schema-{revision}.bak")
        with closing(sqlite3.connect(database.file)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        log.warning("Copied the database to %s before migrating it.", copy)


def migrate(database: Database, scripts: Path = MIGRATIONS) -> None:
    with database.reading() as connection:
        if is_current(connection, scripts):
            return
    with database.writing() as connection:
        if not is_current(connection, scripts):
            copy_aside(database, connection)
            upgrade(connection, scripts=scripts)
            log.info("Migrated the database to schema %s.", revision_of(connection))
