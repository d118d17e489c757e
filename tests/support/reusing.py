"""Databases that are emptied and used again, with their connections and their compiled statements.

A new database and new connections would take most of a short test's time.
"""

import shutil
from contextlib import contextmanager

from app.db import tables
from app.db.database import Database
from app.services.core.archive import Archive
from app.services.core.backups import BackupFolder
from app.settings import Settings

_DELETING = "".join(f"DELETE FROM {table.name}; " for table in reversed(tables.metadata.sorted_tables))
_DELETING += "SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S'"
_TRUNCATING = f"TRUNCATE {', '.join(tables.metadata.tables)} RESTART IDENTITY"
_IS_WORN = "SELECT pg_relation_size('audit') + pg_relation_size('match_ratings') > 100000"
"""Deleting is quicker, but leaves dead rows."""
OPEN = {}
"""By URL."""


class _Lasting(Database):
    """A SQLite file is not held open, since a test that reads its bytes would drop the locks on it."""

    def _create_engine(self, connections):
        engine = super()._create_engine(connections)
        engine.update_execution_options(compiled_cache={})  # All the tests' statements are more than it would keep.
        return engine

    def close(self):
        if self.file:
            self.reconnect()

    def empty(self, template):
        """Delete every row, and start the ids again."""
        if self.file:
            self.reconnect()
            shutil.rmtree(self.file.path.parent)
            shutil.copytree(template.parent, self.file.path.parent)
        else:
            with self.writing() as connection:
                is_worn = connection.exec_driver_sql(_IS_WORN).scalar()
                connection.exec_driver_sql(_TRUNCATING if is_worn else _DELETING)


def archive_at(settings):
    """Return an archive with these settings. It uses the open connections of a lent database."""
    archive = Archive(settings)
    if settings.database_url in OPEN and settings.lock_wait_seconds == Settings().lock_wait_seconds:
        archive.database = OPEN[settings.database_url]
        archive.backups = BackupFolder(archive.database, settings)
    return archive


class Stock:
    """The databases that no test is using."""

    def __init__(self, sqlite_template):
        self._template, self._free = sqlite_template, {"sqlite": [], "postgresql": []}

    @contextmanager
    def lent(self, kind, make):
        """Give the URL of an empty, migrated database. `make` makes one if none is free."""
        url = self._free[kind].pop() if self._free[kind] else make(kind)
        database = OPEN.get(url) or OPEN.setdefault(url, _Lasting(url))
        try:
            yield url
        finally:
            database.empty(self._template)
            self._free[kind].append(url)
