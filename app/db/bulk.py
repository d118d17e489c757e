"""Many rows at once, as plain tuples to and from the driver."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any, TypeVar, cast

import psycopg
from sqlalchemy import Boolean, CompoundSelect, Connection, Date, Select, Table, exc

T = TypeVar("T")
BATCH = 5000
_WORTH_COPYING = 40
BAD_ROW_ERRORS = (exc.IntegrityError, exc.DataError, exc.ProgrammingError, psycopg.IntegrityError, psycopg.DataError)
"""What an insert raises for rows that do not fit."""

_READERS: dict[type, Callable[[Any], object]] = {
    Boolean: {0: False, 1: True}.get,
    Date: lru_cache(maxsize=20_000)(lambda text: text and date.fromisoformat(text)),
}
"""For what SQLite keeps as a number or as text."""

sqlite3.register_adapter(date, date.isoformat)


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def driver_connection(connection: Connection) -> Any:
    """The sqlite3 or psycopg connection, in the same transaction."""
    return connection.connection.dbapi_connection


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def plain_rows(
    connection: Connection, query: Select[*tuple[Any, ...]] | CompoundSelect[*tuple[Any, ...]], **values: object
) -> list[Any]:
    """As tuples straight from the driver, which takes half the time. Only numbers, text, booleans and dates."""
    with connection.execute(query, values) as result:
        rows = cast(list[Any], result.cursor.fetchall())
    readers = [_READERS.get(type(column.type)) for column in query.selected_columns]
    if not (rows and is_sqlite(connection) and any(readers)):
        return rows
    columns = zip(readers, zip(*rows, strict=True), strict=True)
    return list(zip(*(map(read, cells) if read else cells for read, cells in columns), strict=True))


def insert(connection: Connection, table: Table, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
    """Insert rows of numbers, text, booleans and dates."""
    if not rows:
        return
    target = f"{table.name} ({', '.join(columns)})"
    if is_sqlite(connection):
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", rows)
    elif len(rows) < _WORTH_COPYING:
        values = ", ".join([f"({', '.join(['%s'] * len(columns))})"] * len(rows))
        driver_connection(connection).execute(f"INSERT INTO {target} VALUES {values}", list(chain.from_iterable(rows)))
    else:
        _copy(connection, target, rows)


def as_instant(connection: Connection, at: datetime) -> datetime | str:
    """A moment in UTC, for `insert`."""
    return f"{at:%Y-%m-%d %H:%M:%S.%f}" if is_sqlite(connection) else at


def as_json(value: object) -> str | None:
    """For `insert`."""
    return None if value is None else json.dumps(value, ensure_ascii=False)


def upsert(connection: Connection, table: Table, rows: list[Any]) -> None:
    """Insert whole rows, in the order of the table's columns, or overwrite those that have the same key."""
    if not rows:
        return
    if is_sqlite(connection):
        driver_connection(connection).executemany(_upsert_sql(table, f"VALUES ({', '.join('?' * len(table.c))})"), rows)
    elif len(rows) < _WORTH_COPYING:
        values = ", ".join([f"({', '.join(['%s'] * len(table.c))})"] * len(rows))
        driver_connection(connection).execute(_upsert_sql(table, f"VALUES {values}"), list(chain.from_iterable(rows)))
    else:
        staged, columns = f"staged_{table.name}", ", ".join(table.c.keys())
        connection.exec_driver_sql(
            f"CREATE TEMPORARY TABLE IF NOT EXISTS {staged} (LIKE {table.name}) ON COMMIT DROP; TRUNCATE {staged}"
        )
        _copy(connection, f"{staged} ({columns})", rows)
        connection.exec_driver_sql(_upsert_sql(table, f"SELECT {columns} FROM {staged}"))


@cache
def _upsert_sql(table: Table, source: str) -> str:
    (key,) = table.primary_key.columns.keys()
    columns = table.c.keys()
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns if name != key)
    return f"INSERT INTO {table.name} ({', '.join(columns)}) {source} ON CONFLICT ({key}) DO UPDATE SET {changes}"


def _copy(connection: Connection, target: str, rows: list[Any]) -> None:
    with driver_connection(connection).cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def refresh_statistics(connection: Connection, *tables: Table) -> None:
    """Tell PostgreSQL's planner about rows that this transaction has just added."""
    if not is_sqlite(connection):
        connection.exec_driver_sql(f"ANALYZE {', '.join(table.name for table in tables)}")
