"""Read and write many rows at once, as plain tuples straight to and from the driver."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any, TypeVar, cast

from sqlalchemy import Boolean, Column, CompoundSelect, Connection, Date, Double, Select, Table, exc

ItemT = TypeVar("ItemT")

BATCH = 5000
IN_BINARY = "in_binary"
"""The execution option that has PostgreSQL send its rows in binary. Ratings as text take a fifth of a long read."""
_MIN_ROWS_TO_COPY = 40
"""From this many rows, PostgreSQL's COPY is quicker than one INSERT."""

sqlite3.register_adapter(date, date.isoformat)


@lru_cache(maxsize=20_000)
def _parse_date(text: str | None) -> date | str | None:
    """Return the date that SQLite has stored as ISO text. An empty value is returned as it is."""
    return date.fromisoformat(text) if text else text


_SQLITE_CONVERTERS: dict[type, Callable[[Any], object]] = {Boolean: {0: False, 1: True}.get, Date: _parse_date}
"""How to read the types of column that SQLite keeps as a number or as text."""


def batches(items: Iterable[ItemT], size: int = BATCH) -> Iterator[list[ItemT]]:
    """Yield the items in lists of at most `size`."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def driver_connection(connection: Connection) -> Any:
    """Return the underlying sqlite3 or psycopg connection, which is in the same transaction."""
    return connection.connection.dbapi_connection


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def bad_row_errors(connection: Connection) -> tuple[type[Exception], ...]:
    """Return what an insert raises on this database for rows that do not fit."""
    driver = connection.dialect.loaded_dbapi
    return exc.IntegrityError, exc.DataError, exc.ProgrammingError, driver.IntegrityError, driver.DataError


def plain_rows(
    connection: Connection, query: Select[*tuple[Any, ...]] | CompoundSelect[*tuple[Any, ...]], **values: object
) -> list[Any]:
    """Run the query with the bound `values`, and return its rows as plain tuples.

    They come straight from the driver, which takes half the time. Select only numbers, text, booleans and dates.
    """
    with connection.execute(query, values, execution_options={IN_BINARY: True}) as result:
        rows = cast(list[Any], result.cursor.fetchall())
    converters = [_SQLITE_CONVERTERS.get(type(column.type)) for column in query.selected_columns]
    if not (rows and is_sqlite(connection) and any(converters)):
        return rows
    columns: list[Iterable[object]] = []
    for convert, cells in zip(converters, zip(*rows, strict=True), strict=True):
        columns.append(map(convert, cells) if convert else cells)
    return list(zip(*columns, strict=True))


def insert(connection: Connection, table: Table, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
    """Insert rows of numbers, text, booleans and dates into the named columns.

    Pass a moment through `as_instant` first, and JSON through `as_json`.
    """
    if not rows:
        return
    target = f"{table.name} ({', '.join(columns)})"
    if is_sqlite(connection):
        connection.exec_driver_sql(f"INSERT INTO {target} {_sqlite_values(len(columns))}", rows)
    elif len(rows) < _MIN_ROWS_TO_COPY:
        sql = f"INSERT INTO {target} {_postgres_values(len(columns), len(rows))}"
        driver_connection(connection).execute(sql, list(chain.from_iterable(rows)))
    else:
        _copy(connection, target, rows)


def as_instant(connection: Connection, at: datetime) -> datetime | str:
    """Return a moment, which must be in UTC, as `insert` takes it on this database."""
    if is_sqlite(connection):
        return f"{at:%Y-%m-%d %H:%M:%S.%f}"
    return at


def as_json(value: object) -> str | None:
    """Return a value as the JSON text that `insert` takes. None stays None."""
    if value is None:
        return None
    return json.dumps(value, ensure_ascii=False)


def upsert(connection: Connection, table: Table, rows: list[Any]) -> None:
    """Insert whole rows, in the order of the table's columns, or overwrite those that have the same primary key."""
    if not rows:
        return
    if is_sqlite(connection):
        sql = _upsert_sql(table, _sqlite_values(len(table.c)))
        driver_connection(connection).executemany(sql, rows)
    else:  # COPY cannot overwrite, and copying by way of a temporary table takes a right that the user may lack.
        arrays = ", ".join(f"%b::{column.type.compile(connection.dialect)}[]" for column in table.c)
        cells = list(map(_as_array, table.c, zip(*rows, strict=True)))
        driver_connection(connection).execute(_upsert_sql(table, f"SELECT * FROM unnest({arrays})"), cells)


def refresh_statistics(connection: Connection, *tables: Table) -> None:
    """Tell PostgreSQL's planner about rows that this transaction has just added. On SQLite, do nothing."""
    if not is_sqlite(connection):
        connection.exec_driver_sql(f"ANALYZE {', '.join(table.name for table in tables)}")


def _sqlite_values(width: int) -> str:
    """Return a VALUES clause with SQLite's placeholders for one row of `width` columns."""
    return f"VALUES ({', '.join('?' * width)})"


def _postgres_values(width: int, row_count: int) -> str:
    """Return a VALUES clause with psycopg's placeholders for `row_count` rows of `width` columns."""
    one_row = f"({', '.join(['%s'] * width)})"
    return f"VALUES {', '.join([one_row] * row_count)}"


def _as_array(column: Column[Any], cells: Sequence[Any]) -> list[Any] | None:
    """Return one column's cells as psycopg can send them in binary, which is as a list of one type.

    Cells that are all None have no type. They give None, which `unnest` pads with nulls.
    """
    if all(cell is None for cell in cells):
        return None
    if isinstance(column.type, Double):
        return [None if cell is None else float(cell) for cell in cells]
    return list(cells)


@cache
def _upsert_sql(table: Table, source: str) -> str:
    """Return the SQL that upserts the rows of `source`, a VALUES clause or a SELECT, into the table."""
    (key,) = table.primary_key.columns.keys()
    columns = table.c.keys()
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns if name != key)
    return f"INSERT INTO {table.name} ({', '.join(columns)}) {source} ON CONFLICT ({key}) DO UPDATE SET {changes}"


def _copy(connection: Connection, target: str, rows: list[Any]) -> None:
    """Load the rows with PostgreSQL's COPY. `target` is a table's name, with its columns in brackets."""
    with driver_connection(connection).cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
