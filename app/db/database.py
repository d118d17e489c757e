"""Connections and transactions.

A reader sees one snapshot from its first query to its last. Writers take turns through a lock in
the database, so any number of processes and machines agree.

An *outage* is any reason why the database cannot serve now, as opposed to a bug of ours. It reaches the caller as an
`UnavailableError` that says what is wrong.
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
from typing import TYPE_CHECKING, Any, Literal

from filelock import lock_descriptor, unlock_descriptor
from sqlalchemy import URL, Connection, Engine, Executable, QueuePool, create_engine, event, exc, make_url
from sqlalchemy.engine import ExecutionContext

from app import disk
from app.db.bulk import IN_BINARY
from app.faults import Fault, InvalidError, UnavailableError, fault

if TYPE_CHECKING:  # It is slow to import, and SQLite does without it.
    import psycopg

log = logging.getLogger("nbf.database")

_WRITE_LOCK = 0x4E4246  # "NBF"
_SIGN_IN_LOCK = _WRITE_LOCK + 1
_READ_ONLY_STATE = "25006"

_Outage = Literal["busy", "full", "away", "rights"]
_SQLITE_OUTAGES: dict[int, _Outage] = {
    sqlite3.SQLITE_BUSY: "busy",
    sqlite3.SQLITE_LOCKED: "busy",
    sqlite3.SQLITE_FULL: "full",
    sqlite3.SQLITE_IOERR: "full",
    sqlite3.SQLITE_READONLY: "full",
    sqlite3.SQLITE_CANTOPEN: "away",
    sqlite3.SQLITE_NOTADB: "away",
    sqlite3.SQLITE_CORRUPT: "away",
}
_POSTGRES_OUTAGES: dict[str, _Outage] = {
    "55P03": "busy",  # lock_not_available
    "53100": "full",  # disk_full
    "58030": "full",  # io_error
    _READ_ONLY_STATE: "full",
    "42501": "rights",  # insufficient_privilege
    "3F000": "rights",  # invalid_schema_name
}
_EXPLANATIONS = {
    "busy": fault("database_busy", "The database is busy with another change. Try again in a moment."),
    "full": fault(
        "storage_full",
        "The database cannot be written to: its disk is full or read-only. Nothing was stored.",
    ),
    "away": fault("database_unavailable", "The database cannot be reached or opened. Try again in a moment."),
}

_creating_file = Lock()
"""Closing a file drops the process's SQLite locks on it, so no connection may open it in that instant."""


class Database:
    """One SQLite file or PostgreSQL database, with its pools of connections. It connects at the first transaction."""

    def __init__(self, url: str, lock_wait_seconds: float = 30) -> None:
        self.url = parse_url(url)
        self.file: SqliteFile | None = None
        """None on PostgreSQL."""
        if self.url.get_backend_name() == "sqlite":
            self.file = SqliteFile(Path(self.url.database or ""))
            check_sqlite(sqlite3.sqlite_version_info)
        self.storage_failed = False
        """Whether a write has failed for lack of room since the last one that succeeded."""
        self.on_lock_wait: Callable[[float], None] = lambda _: None
        """Is told how many seconds each writer waited."""
        self._wait_seconds = lock_wait_seconds
        self._closed = Event()
        self._flushing = Lock()
        self.readers = self._create_engine(7)
        self.checkers = self._create_engine(2)
        # Writers wait for each other anyway. In a pool of their own they never starve the readers.
        self.writers = self._create_engine(1)
        self._session_writers = self.writers if self.file else self._create_engine(1)
        self._driver_errors = (exc.DBAPIError, exc.TimeoutError, self.writers.dialect.loaded_dbapi.Error)

    def reading(self) -> AbstractContextManager[Connection]:
        """Open a transaction for reading, which sees one snapshot throughout."""
        if self.file:
            return self._transaction(self.readers, "BEGIN")
        return self._transaction(self.readers, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def checking(self) -> AbstractContextManager[Connection]:
        """Open a transaction for a quick check of a session or of the health. It never waits behind the readers."""
        return self._transaction(self.checkers, "BEGIN")

    def look_up(self, query: Executable, values: Mapping[str, Any]) -> Sequence[Any]:
        """Run one quick query on a connection of `checking`, and return its rows.

        One statement is a snapshot by itself, and can do without BEGIN and COMMIT.
        """
        with suppress(*self._driver_errors), self.checkers.connect() as connection:
            return connection.execute(query, values).all()
        with self.checking() as connection:  # This way reconnects, or says what is wrong.
            return connection.execute(query, values).all()

    def writing(self) -> AbstractContextManager[Connection]:
        """Open a transaction that holds the write lock. Leaving the block commits, and an exception undoes it all."""
        return self._transaction(self.writers, self._begin_with_lock_sql(_WRITE_LOCK), self.on_lock_wait)

    def signing_in(self) -> AbstractContextManager[Connection]:
        """Open a transaction that writes sessions alone.

        On PostgreSQL it has a lock of its own, and so waits for no re-rating.
        """
        return self._transaction(self._session_writers, self._begin_with_lock_sql(_SIGN_IN_LOCK))

    def reconnect(self) -> None:
        """Drop the pooled connections, so that the next transactions open new ones.

        A connection that was opened on a read-only PostgreSQL database stays read-only.
        """
        for engine in (self.readers, self.checkers, self.writers, self._session_writers):
            engine.dispose()

    def flush_log(self) -> None:
        """Move SQLite's log into the file and empty it, so that overwritten text is gone from the disk.

        That takes a moment with no older reader. No writer must wait for it, so a thread tries until it comes.
        """
        if not self._try_to_flush():
            Thread(target=self._keep_flushing, name="flush", daemon=True).start()

    def close(self) -> None:
        """Stop any flushing of the log, and close the pooled connections."""
        with self._flushing:
            self._closed.set()
        self.reconnect()

    def _create_engine(self, connections: int) -> Engine:
        """Return an engine with a pool of this many connections, each of which is set up when it is opened."""
        if self.file:
            driver_options = {"timeout": self._wait_seconds}
        else:
            driver_options = {"connect_timeout": 5, "tcp_user_timeout": 30_000}
        engine = create_engine(
            self.url,
            connect_args=driver_options,
            poolclass=QueuePool,
            pool_size=connections,
            max_overflow=0,
            pool_timeout=self._wait_seconds,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=partial(json.dumps, ensure_ascii=False, default=str),
        )
        if file := self.file:
            cache_kb = 16_000 if connections == 1 else 2_000
            event.listen(engine, "connect", partial(self._set_up_sqlite, cache_kb))
            event.listen(engine, "do_connect", lambda *_: file.make_private())
        else:
            event.listen(engine, "connect", self._set_up_postgres)
            event.listen(engine, "do_execute", _choose_row_format)
        return engine

    def _set_up_sqlite(self, cache_kb: int, connection: sqlite3.Connection, _: object) -> None:
        """Give a new SQLite connection our settings: WAL, durable commits, foreign keys and secure deletion."""
        connection.isolation_level = None  # We send BEGIN ourselves, for reads too.
        self._switch_to_wal(connection)
        for pragma in (
            "synchronous = FULL",
            "foreign_keys = ON",
            "secure_delete = ON",
            "temp_store = MEMORY",  # So that a full temp folder stops no write.
            f"cache_size = -{cache_kb}",
        ):
            connection.execute(f"PRAGMA {pragma}")

    def _switch_to_wal(self, connection: sqlite3.Connection) -> None:
        """Put the file in WAL mode, and try again while it is busy, for as long as a writer would wait.

        SQLite does not wait for this lock, and servers may start together on a new file.
        """
        deadline = time.monotonic() + self._wait_seconds
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if _outage_behind(error) != "busy" or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def _set_up_postgres(self, connection: "psycopg.Connection[Any]", _: object) -> None:
        """Give a new PostgreSQL connection our settings for planning, for formats, and for how long locks wait."""
        connection.autocommit = True  # We send BEGIN ourselves.
        # Compiling costs more than it saves on index look-ups, and the data is in memory or on a fast disk.
        connection.execute("SET jit = off; SET random_page_cost = 1.1")
        # The server's own settings could round the ratings, or write dates and text in a way that we misread.
        connection.execute(
            "SET extra_float_digits = 3; SET DateStyle = 'ISO, YMD'; SET TimeZone = UTC; SET client_encoding = UTF8"
        )
        connection.execute("SELECT set_config('lock_timeout', %s, false)", [f"{self._wait_seconds * 1000:.0f}"])

    def _begin_with_lock_sql(self, lock_id: int) -> str:
        """Return the SQL that begins a transaction with an advisory lock, or on SQLite with its only write lock."""
        if self.file:
            return "BEGIN IMMEDIATE"
        return f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({lock_id})"

    @contextmanager
    def _transaction(
        self, engine: Engine, begin_sql: str, on_wait: Callable[[float], None] = lambda _: None
    ) -> Iterator[Connection]:
        """Run the block in a transaction and commit it. An outage is raised as `UnavailableError`.

        `on_wait` is told how many seconds it took to begin, also if that failed.
        """
        started = time.perf_counter()
        try:
            with ExitStack() as held:
                try:
                    connection = held.enter_context(self._begin(engine, begin_sql))
                finally:
                    on_wait(time.perf_counter() - started)
                yield connection
                connection.commit()
        except self._driver_errors as error:
            driver_error = getattr(error, "orig", None) or error
            outage = _outage_behind(driver_error)
            if outage is None:
                raise
            self._note_outage(outage, driver_error)
            raise UnavailableError(_explain(outage, self.url)) from driver_error

    def _note_outage(self, outage: _Outage, driver_error: BaseException) -> None:
        """Log the outage, set `storage_failed` if the disk is full, and drop connections that are read-only."""
        if outage == "full":
            self.storage_failed = True
        log.warning("Database %s: %s", outage, " ".join(str(driver_error).split()))
        if getattr(driver_error, "sqlstate", None) == _READ_ONLY_STATE:
            self.reconnect()

    @contextmanager
    def _begin(self, engine: Engine, begin_sql: str) -> Iterator[Connection]:
        """Lend a connection on which a transaction has begun. A SQLite writer first waits for its turn at the file."""
        deadline = time.monotonic() + self._wait_seconds
        with _borrow_connection(engine) as connection, ExitStack() as turn:
            if self.file and engine is self.writers:
                try:
                    turn.enter_context(self.file.turn(deadline - time.monotonic()))
                except TimeoutError:
                    raise UnavailableError(_EXPLANATIONS["busy"]) from None
                except OSError:
                    raise UnavailableError(_EXPLANATIONS["full"]) from None
                turn.callback(connection.close)  # A rollback, too, must come before the next one's turn.
            try:
                connection.exec_driver_sql(begin_sql)
            except exc.DBAPIError as error:
                if not error.connection_invalidated:
                    raise
                connection.rollback()  # The server restarted while this connection was idle, so it is made anew.
                connection.exec_driver_sql(begin_sql)
            yield connection

    def _try_to_flush(self) -> bool:
        """Try once to empty SQLite's log, and return whether it is done or there is nothing to do."""
        with self._flushing, suppress(*self._driver_errors, OSError):
            if self._closed.is_set() or not self.file:
                return True
            with self.writers.connect() as connection, self.file.turn(0):
                connection.exec_driver_sql("PRAGMA busy_timeout = 0")
                try:
                    was_blocked = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
                    return not was_blocked
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {self._wait_seconds * 1000:.0f}")
        return False

    def _keep_flushing(self) -> None:
        """Try to empty SQLite's log ten times a second, until it works or the database is closed."""
        while not self._try_to_flush():
            self._closed.wait(0.1)


class SqliteFile:
    """A SQLite database on the disk: who may read its files, and whose turn it is to write."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._lock_file = self._side_file("-lock")

    def old_copies(self) -> list[Path]:
        """Return the copies of the file that releases up to 1.1.0 left beside it before a migration."""
        return list(self.path.parent.glob(f"{glob.escape(self.path.name)}.schema-*.bak"))

    def make_private(self) -> None:
        """Create the file for its owner alone, or take everyone else's access to it and to its side files.

        SQLite gives new side files the same mode.
        """
        with _creating_file:
            for path in (self.path, self._lock_file):
                with suppress(OSError):  # It is there already, or SQLite will say what is wrong.
                    path.touch(disk.PRIVATE_MODE, exist_ok=False)
                    disk.give_to_owner_of(self.path, path)
        disk.restrict_to_owner(self.path, self._side_file("-wal"), self._side_file("-shm"), *self.old_copies())

    @contextmanager
    def turn(self, seconds: float) -> Iterator[None]:
        """Keep every other process from writing and from checkpointing. Raises `TimeoutError` after `seconds`.

        SQLite's own lock lets one connection write while another checkpoints, and before 3.51.3 that can damage
        the file (the WAL-reset bug). A commit checkpoints, so this is held until after it.
        """
        deadline = time.monotonic() + seconds
        with open(self._lock_file, "ab", buffering=0, opener=partial(os.open, mode=disk.PRIVATE_MODE)) as file:
            while not lock_descriptor(file.fileno(), blocking=False):  # A `FileLock` would add a fifth to a post.
                if time.monotonic() > deadline:
                    raise TimeoutError
                time.sleep(0.005)
            try:
                yield
            finally:
                unlock_descriptor(file.fileno())

    def _side_file(self, ending: str) -> Path:
        """Return the database's path with `ending` added to its name."""
        return self.path.with_name(self.path.name + ending)


def check_sqlite(version: tuple[int, ...]) -> None:
    """Raise `InvalidError` for a SQLite older than 3.35, which brought RETURNING."""
    if version < (3, 35):
        raise InvalidError(
            fault(
                "old_sqlite",
                "This Python has SQLite {version}, and 3.35 or newer is needed. Use a newer Python, or PostgreSQL.",
                version=".".join(map(str, version)),
            )
        )


def parse_url(text: str) -> URL:
    """Return the URL with the driver that we use. Raises `InvalidError` unless it names PostgreSQL or a SQLite file."""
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


@contextmanager
def _borrow_connection(engine: Engine) -> Iterator[Connection]:
    """Take a connection from the pool, and give it back afterwards unless it has died.

    SQLAlchemy does not see one die under a bulk write.
    """
    with engine.connect() as connection:
        try:
            yield connection
        except engine.dialect.loaded_dbapi.OperationalError:
            if engine.dialect.name == "postgresql":
                connection.invalidate()
            raise


def _choose_row_format(
    cursor: "psycopg.Cursor[Any]", _statement: str, _parameters: object, context: ExecutionContext
) -> None:
    """Let PostgreSQL send a query's rows in binary, if the query has asked for that."""
    if context.execution_options.get(IN_BINARY):
        from psycopg.pq import Format

        cursor.format = Format.BINARY


def _outage_behind(error: BaseException) -> _Outage | None:
    """Return why the database cannot serve now, or None where the error is a bug of ours."""
    import psycopg

    if isinstance(error, exc.TimeoutError):
        return "busy"
    if isinstance(error, sqlite3.Error):
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return _SQLITE_OUTAGES.get(primary_code)
    if isinstance(error, psycopg.Error) and error.sqlstate in _POSTGRES_OUTAGES:
        return _POSTGRES_OUTAGES[error.sqlstate]
    if isinstance(error, psycopg.OperationalError):
        return "away"
    return None


def _explain(outage: _Outage, url: URL) -> Fault:
    """Return the fault that tells of an outage. For missing rights, it has the SQL that grants them."""
    if outage != "rights":
        return _EXPLANATIONS[outage]
    user = f'"{url.username}"' if url.username else "YOUR_USER"
    targets = "SCHEMA", "ALL TABLES IN SCHEMA", "ALL SEQUENCES IN SCHEMA"
    return fault(
        "database_rights",
        "The database user lacks rights. As the owner of the database {name}, run: {sql}",
        name=url.database,
        sql=" ".join(f"GRANT ALL ON {target} public TO {user};" for target in targets),
    )
