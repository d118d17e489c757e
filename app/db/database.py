"""Connections and transactions.

A reader sees one snapshot from its first query to its last. Writers take turns through a lock in
the database, so any number of processes and machines agree.
"""

import json
import logging
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, exc, make_url

from app.db.prepared import Prepared
from app.faults import InvalidError, UnavailableError, fault

log = logging.getLogger("nbf.database")

_WRITE_LOCK, _SIGN_IN_LOCK = 0x4E4246, 0x4E4247  # "NBF", and the next.
_DRIVER_ERRORS = (exc.DBAPIError, exc.TimeoutError, sqlite3.Error, psycopg.Error)
_SQLITE_CAUSES = {
    sqlite3.SQLITE_BUSY: "busy",
    sqlite3.SQLITE_LOCKED: "busy",
    sqlite3.SQLITE_FULL: "full",
    sqlite3.SQLITE_IOERR: "full",
    sqlite3.SQLITE_READONLY: "full",
    sqlite3.SQLITE_CANTOPEN: "away",
    sqlite3.SQLITE_NOTADB: "away",
    sqlite3.SQLITE_CORRUPT: "away",
}
_POSTGRES_CAUSES = {"55P03": "busy", "53100": "full", "58030": "full", "25006": "full"}
_EXPLANATIONS = {
    "busy": fault("database_busy", "The database is busy with another change. Try again in a moment."),
    "full": fault(
        "storage_full",
        "The database cannot be written to: its disk is full or read-only. Nothing was stored.",
    ),
    "away": fault("database_unavailable", "The database cannot be reached or opened. Try again in a moment."),
}


def parse_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername in ("sqlite", "sqlite+pysqlite") and url.database not in (None, "", ":memory:"):
        return url
    raise InvalidError(
        fault(
            "invalid_setting",
            "NBF_DATABASE_URL must name a file as sqlite:///FILE, or a server as postgresql://USER@HOST/NAME.",
        )
    )


class Database:
    def __init__(self, url: str, lock_wait_seconds: float = 30) -> None:
        self.url = parse_url(url)
        self.file = Path(self.url.database or "") if self.url.get_backend_name() == "sqlite" else None
        """The SQLite file, or None on PostgreSQL."""
        self.storage_failed = False
        """Whether a write has failed for lack of room since the last one that succeeded."""
        self._wait = lock_wait_seconds
        # Writers wait for each other anyway. In a pool of their own they never starve the readers.
        self.readers, self.writers = self._engine(8), self._engine(1)
        self._doorkeepers = self.writers if self.file else self._engine(1)

    def _engine(self, connections: int) -> Engine:
        options = {"timeout": self._wait} if self.file else {"connect_timeout": 5, "tcp_user_timeout": 30_000}
        engine = create_engine(
            self.url,
            connect_args=options,
            poolclass=QueuePool,
            pool_size=connections,
            max_overflow=0,
            pool_timeout=self._wait,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=partial(json.dumps, ensure_ascii=False, default=str),
        )
        event.listen(engine, "connect", self._set_up_sqlite if self.file else self._set_up_postgres)
        return engine

    def _set_up_sqlite(self, connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # We send BEGIN ourselves, for reads too.
        deadline = time.monotonic() + self._wait
        while True:
            try:  # SQLite does not wait for this lock, and servers may start together on a new file.
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if _cause(error) != "busy" or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
        for pragma in (
            "synchronous = FULL",
            "foreign_keys = ON",
            "secure_delete = ON",
            "cache_size = -16000",
        ):
            connection.execute(f"PRAGMA {pragma}")

    def _set_up_postgres(self, connection: psycopg.Connection[Any], _: object) -> None:
        connection.autocommit = True  # We send BEGIN ourselves.
        # Compiling costs more than it saves on index look-ups, and the data is in memory or on a fast disk.
        connection.execute("SET jit = off; SET random_page_cost = 1.1")
        connection.execute("SELECT set_config('lock_timeout', %s, false)", [f"{self._wait * 1000:.0f}"])

    def reading(self) -> AbstractContextManager[Connection]:
        begin = "BEGIN" if self.file else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        return self._transaction(self.readers, begin)

    def query_once(self, statement: Prepared, values: Mapping[str, Any]) -> list[Any]:
        """One statement is a snapshot by itself, so it can do without BEGIN and COMMIT."""
        with suppress(*_DRIVER_ERRORS), _borrowed(self.readers.connect()) as connection:
            return statement.rows(connection, values)
        with self.reading() as connection:  # This way reconnects, or says what is wrong.
            return statement.rows(connection, values)

    def writing(self) -> AbstractContextManager[Connection]:
        """Hold the write lock. Leaving the block commits, and an exception undoes everything."""
        lock = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
        return self._transaction(self.writers, "BEGIN IMMEDIATE" if self.file else lock)

    def signing_in(self) -> AbstractContextManager[Connection]:
        """`writing` for sessions alone. On PostgreSQL it has a lock of its own, and so waits for no re-rating."""
        lock = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_SIGN_IN_LOCK})"
        return self._transaction(self._doorkeepers, "BEGIN IMMEDIATE" if self.file else lock)

    @contextmanager
    def _transaction(self, engine: Engine, begin: str) -> Iterator[Connection]:
        try:
            with _borrowed(self._begin(engine, begin)) as connection:
                yield connection
                connection.commit()
        except _DRIVER_ERRORS as error:
            original = getattr(error, "orig", None) or error
            if (cause := _cause(original)) is None:
                raise
            self.storage_failed |= cause == "full"
            log.warning("Database %s: %s", cause, " ".join(str(original).split()))
            raise UnavailableError(_EXPLANATIONS[cause]) from original

    def _begin(self, engine: Engine, begin: str, *, may_retry: bool = True) -> Connection:
        connection = engine.connect()
        try:
            connection.exec_driver_sql(begin)
        except exc.DBAPIError as error:
            connection.close()
            if error.connection_invalidated and may_retry:  # The server restarted while this one was idle.
                return self._begin(engine, begin, may_retry=False)
            raise
        return connection

    def flush_log(self) -> None:
        """Move SQLite's log into the file and empty it, so that overwritten text is gone from the disk."""
        if self.file:
            with self._transaction(self.writers, "PRAGMA wal_checkpoint(TRUNCATE)"):
                pass

    def close(self) -> None:
        for engine in (self.readers, self.writers, self._doorkeepers):
            engine.dispose()


@contextmanager
def _borrowed(connection: Connection) -> Iterator[Connection]:
    """Give the connection back afterwards. SQLAlchemy does not see one die under a `Prepared` or a COPY."""
    with connection:
        try:
            yield connection
        except psycopg.OperationalError:
            connection.invalidate()
            raise


def _cause(error: BaseException) -> str | None:
    """Why the database cannot serve now, or None where the error is a bug of ours."""
    if isinstance(error, exc.TimeoutError):
        return "busy"
    if isinstance(error, sqlite3.Error):
        return _SQLITE_CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
    if isinstance(error, psycopg.Error):
        away = "away" if isinstance(error, psycopg.OperationalError) else None
        return _POSTGRES_CAUSES.get(error.sqlstate or "", away)
    return None
