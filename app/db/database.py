"""Connections and transactions.

A reader sees one snapshot from its first query to its last. Writers take turns through a lock in
the database, so any number of processes and machines agree.
"""

import glob
import json
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

import psycopg
from filelock import lock_descriptor, unlock_descriptor
from sqlalchemy import URL, Connection, Engine, Executable, QueuePool, create_engine, event, exc, make_url

from app import disk
from app.faults import Fault, InvalidError, UnavailableError, fault

_creating = Lock()
"""Closing a file drops the process's SQLite locks on it, so no connection may open it in that instant."""


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._lock_file = self._beside("-lock")

    def _beside(self, ending: str) -> Path:
        return self.path.with_name(self.path.name + ending)

    def old_copies(self) -> list[Path]:
        """Those that releases up to 1.1.0 made before a migration."""
        return list(self.path.parent.glob(f"{glob.escape(self.path.name)}.schema-*.bak"))

    def make_private(self) -> None:
        """Create the file for its owner alone, or tighten it. SQLite gives new side files the same mode."""
        with _creating:
            for each in (self.path, self._lock_file):
                with suppress(OSError):  # It is there already, or SQLite will say what is wrong.
                    each.touch(disk.PRIVATE_MODE, exist_ok=False)
                    disk.give_to_owner_of(self.path, each)
        disk.restrict_to_owner(self.path, self._beside("-wal"), self._beside("-shm"), *self.old_copies())

    @contextmanager
    def turn(self, seconds: float) -> Iterator[None]:
        """Keep every other process from writing and from checkpointing. Raises `TimeoutError` after `seconds`.

        SQLite's own lock lets one connection write while another checkpoints, and before 3.51.3 that can damage
        the file (the WAL-reset bug). A commit checkpoints, so this is held until after it.
        """
        deadline = time.monotonic() + seconds
        with open(self._lock_file, "ab", 0, opener=partial(os.open, mode=disk.PRIVATE_MODE)) as file:
            while not lock_descriptor(file.fileno(), blocking=False):  # A `FileLock` would add a fifth to a post.
                if time.monotonic() > deadline:
                    raise TimeoutError
                time.sleep(0.005)
            try:
                yield
            finally:
                unlock_descriptor(file.fileno())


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
_POSTGRES_CAUSES = {
    "55P03": "busy",
    "53100": "full",
    "58030": "full",
    "25006": "full",
    "42501": "rights",
    "3F000": "rights",
}
_EXPLANATIONS = {
    "busy": fault("database_busy", "The database is busy with another change. Try again in a moment."),
    "full": fault(
        "storage_full",
        "The database cannot be written to: its disk is full or read-only. Nothing was stored.",
    ),
    "away": fault("database_unavailable", "The database cannot be reached or opened. Try again in a moment."),
}


def _no_rights(url: URL) -> Fault:
    user = f'"{url.username}"' if url.username else "YOUR_USER"
    things = "SCHEMA", "ALL TABLES IN SCHEMA", "ALL SEQUENCES IN SCHEMA"
    sql = " ".join(f"GRANT ALL ON {each} public TO {user};" for each in things)
    return fault(
        "database_rights",
        "The database user lacks rights. As the owner of the database {name}, run: {sql}",
        name=url.database,
        sql=sql,
    )


def check_sqlite(version: tuple[int, ...]) -> None:
    """RETURNING came in 3.35."""
    if version < (3, 35):
        raise InvalidError(
            fault(
                "old_sqlite",
                "This Python has SQLite {version}, and 3.35 or newer is needed. Use a newer Python, or PostgreSQL.",
                version=".".join(map(str, version)),
            )
        )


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
        self.file = SqliteFile(Path(self.url.database or "")) if self.url.get_backend_name() == "sqlite" else None
        """None on PostgreSQL."""
        self.storage_failed = False
        """Whether a write has failed for lack of room since the last one that succeeded."""
        self.on_lock_wait: Callable[[float], None] = lambda _: None
        """Is told how many seconds each writer waited."""
        if self.file:
            check_sqlite(sqlite3.sqlite_version_info)
        self._wait, self._is_closed, self._flusher = lock_wait_seconds, Event(), Lock()
        # Writers wait for each other anyway. In a pool of their own they never starve the readers.
        self.readers, self.checkers, self.writers = self._engine(7), self._engine(2), self._engine(1)
        self._session_writers = self.writers if self.file else self._engine(1)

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
        cache_kb = 16_000 if connections == 1 else 2_000
        event.listen(engine, "connect", partial(self._set_up_sqlite, cache_kb) if self.file else self._set_up_postgres)
        if file := self.file:
            event.listen(engine, "do_connect", lambda *_: file.make_private())
        return engine

    def _set_up_sqlite(self, cache_kb: int, connection: sqlite3.Connection, _: object) -> None:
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
            "temp_store = MEMORY",  # So that a full temp folder stops no write.
            f"cache_size = -{cache_kb}",
        ):
            connection.execute(f"PRAGMA {pragma}")

    def _set_up_postgres(self, connection: psycopg.Connection[Any], _: object) -> None:
        connection.autocommit = True  # We send BEGIN ourselves.
        # Compiling costs more than it saves on index look-ups, and the data is in memory or on a fast disk.
        connection.execute("SET jit = off; SET random_page_cost = 1.1")
        # The server's own settings could round the ratings, or write dates and text in a form that we misread.
        connection.execute(
            "SET extra_float_digits = 3; SET DateStyle = 'ISO, YMD'; SET TimeZone = UTC; SET client_encoding = UTF8"
        )
        connection.execute("SELECT set_config('lock_timeout', %s, false)", [f"{self._wait * 1000:.0f}"])

    def reading(self) -> AbstractContextManager[Connection]:
        begin = "BEGIN" if self.file else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        return self._transaction(self.readers, begin)

    def checking(self) -> AbstractContextManager[Connection]:
        """`reading` for a quick check of a session or of the health. It never waits for a reader's connection."""
        return self._transaction(self.checkers, "BEGIN")

    def look_up(self, query: Executable, values: Mapping[str, Any]) -> Sequence[Any]:
        """`checking` for one statement, which is a snapshot by itself and can do without BEGIN and COMMIT."""
        with suppress(*_DRIVER_ERRORS), self.checkers.connect() as connection:
            return connection.execute(query, values).all()
        with self.checking() as connection:  # This way reconnects, or says what is wrong.
            return connection.execute(query, values).all()

    def writing(self) -> AbstractContextManager[Connection]:
        """Hold the write lock. Leaving the block commits, and an exception undoes everything."""
        lock = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
        return self._transaction(self.writers, "BEGIN IMMEDIATE" if self.file else lock, self.on_lock_wait)

    def signing_in(self) -> AbstractContextManager[Connection]:
        """`writing` for sessions alone. On PostgreSQL it has a lock of its own, and so waits for no re-rating."""
        lock = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_SIGN_IN_LOCK})"
        return self._transaction(self._session_writers, "BEGIN IMMEDIATE" if self.file else lock)

    @contextmanager
    def _transaction(
        self, engine: Engine, begin: str, waited: Callable[[float], None] = lambda _: None
    ) -> Iterator[Connection]:
        started = time.perf_counter()
        try:
            with ExitStack() as held:
                try:
                    connection = held.enter_context(self._begun(engine, begin))
                finally:
                    waited(time.perf_counter() - started)
                yield connection
                connection.commit()
        except _DRIVER_ERRORS as error:
            original = getattr(error, "orig", None) or error
            if (cause := _cause(original)) is None:
                raise
            self.storage_failed |= cause == "full"
            log.warning("Database %s: %s", cause, " ".join(str(original).split()))
            if getattr(original, "sqlstate", None) == "25006":
                self.reconnect()
            raise UnavailableError(_no_rights(self.url) if cause == "rights" else _EXPLANATIONS[cause]) from original

    def reconnect(self) -> None:
        """A connection that was opened on a read-only PostgreSQL database stays read-only."""
        for engine in (self.readers, self.checkers, self.writers, self._session_writers):
            engine.dispose()

    @contextmanager
    def _begun(self, engine: Engine, begin: str) -> Iterator[Connection]:
        deadline = time.monotonic() + self._wait
        with _borrowed(engine.connect()) as connection, ExitStack() as turn:
            if self.file and engine is self.writers:
                try:
                    turn.enter_context(self.file.turn(deadline - time.monotonic()))
                except OSError as error:
                    cause = "busy" if isinstance(error, TimeoutError) else "full"
                    raise UnavailableError(_EXPLANATIONS[cause]) from None
                turn.callback(connection.close)  # A rollback, too, must come before the next one's turn.
            try:
                connection.exec_driver_sql(begin)
            except exc.DBAPIError as error:
                if not error.connection_invalidated:
                    raise
                connection.rollback()  # The server restarted while this connection was idle, so it is made anew.
                connection.exec_driver_sql(begin)
            yield connection

    def flush_log(self) -> None:
        """Move SQLite's log into the file and empty it, so that overwritten text is gone from the disk.

        That takes a moment with no older reader. No writer must wait for it, so a thread tries until it comes.
        """
        if not self._try_to_flush():
            Thread(target=self._keep_flushing, name="flush", daemon=True).start()

    def _try_to_flush(self) -> bool:
        with self._flusher, suppress(*_DRIVER_ERRORS, OSError):
            if self._is_closed.is_set() or not self.file:
                return True
            with self.writers.connect() as connection, self.file.turn(0):
                connection.exec_driver_sql("PRAGMA busy_timeout = 0")
                try:
                    return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {self._wait * 1000:.0f}")
        return False

    def _keep_flushing(self) -> None:
        while not self._try_to_flush():
            self._is_closed.wait(0.1)

    def close(self) -> None:
        with self._flusher:
            self._is_closed.set()
        self.reconnect()


@contextmanager
def _borrowed(connection: Connection) -> Iterator[Connection]:
    """Give the connection back afterwards. SQLAlchemy does not see one die under a bulk write."""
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
