"""Bring a database to this release's schema, once, however many processes start together."""

import logging
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from app.db.database import Database
from app.db.rebuilding import changing_schema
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


def copy_aside(database: Database, connection: Connection) -> None:
    """Keep a copy of a SQLite file that is about to be migrated. The caller holds the write lock."""
    if database.file and (revision := revision_of(connection)):
        copy = database.file.with_name(f"{database.file.name}.schema-{revision}.bak")
        copy.unlink(missing_ok=True)
        copy.touch(0o600, exist_ok=False)  # It holds password hashes, so it is never more open than the database.
        with suppress(PermissionError):
            _give_same_access(database.file, copy)
        with closing(sqlite3.connect(database.file)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        log.warning("Copied the database to %s before migrating it.", copy)


def _give_same_access(original: Path, copy: Path) -> None:
    ours, theirs = original.stat(), copy.stat()
    if (ours.st_uid, ours.st_gid) != (theirs.st_uid, theirs.st_gid):
        os.chown(copy, ours.st_uid if os.geteuid() == 0 else -1, ours.st_gid)
    shutil.copymode(original, copy)


def migrate(database: Database, scripts: Path = MIGRATIONS) -> None:
    with database.reading() as connection:
        if is_current(connection, scripts):
            return
    with database.writing() as connection, changing_schema(connection):
        if is_behind := not is_current(connection, scripts):
            copy_aside(database, connection)
            upgrade(connection, scripts=scripts)
    if is_behind:
        log.info("Migrated the database to schema %s.", known_revisions(scripts)[0])
