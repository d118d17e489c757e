"""Statements that are compiled once and then run straight on the driver.

For a look-up by key, SQLAlchemy's work around the statement costs more than the database's. These
are for the few statements that every post runs; everything else uses `Connection.execute`.
"""

import re
from collections import namedtuple
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Dialect, Insert, Select, bindparam

from app.db.bulk import driver, write
from app.db.rows import StoredRow

Converter = Callable[[Any], Any]
_NAMED = re.compile(r"%\((\w+)\)s")


class _Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]
    positions: list[str]
    """The order of the values."""
    writers: dict[str, Converter]
    readers: dict[int, Converter]


class Prepared:
    def __init__(self, statement: Select[*tuple[Any, ...]] | Insert) -> None:
        self._statement = statement
        self._row: Any = namedtuple("Row", map(str, statement.exported_columns.keys()), rename=True)  # type: ignore[misc]
        self._by_dialect: dict[str, _Compiled] = {}

    def _compile(self, dialect: Dialect) -> _Compiled:
        compiled = self._statement.compile(dialect=dialect)
        writers = {
            n: bind.type.dialect_impl(dialect).bind_processor(dialect) for bind, n in compiled.bind_names.items()
        }
        # psycopg returns dates, booleans and JSON as such, and sqlite3 as text and numbers.
        columns = self._statement.exported_columns if dialect.name == "sqlite" else ()
        readers = [column.type.dialect_impl(dialect).result_processor(dialect, None) for column in columns]
        return _Compiled(
            _NAMED.sub("%s", compiled.string),
            {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required},
            compiled.positiontup or _NAMED.findall(compiled.string),
            {name: convert for name, convert in writers.items() if convert},
            {place: read for place, read in enumerate(readers) if read},
        )

    def rows(self, connection: Connection, values: Mapping[str, Any]) -> list[Any]:
        """Run the statement, and give its rows as named tuples."""
        dialect = connection.dialect
        if dialect.name not in self._by_dialect:
            self._by_dialect[dialect.name] = self._compile(dialect)
        sql, constants, positions, writers, readers = self._by_dialect[dialect.name]
        given = {**constants, **values}
        for name, convert in writers.items():
            given[name] = convert(given[name])
        in_order = [given[name] for name in positions]
        if not self._row._fields:
            write(connection, sql, in_order)
            return []
        rows = [list(row) for row in driver(connection).execute(sql, in_order).fetchall()]
        for row in rows:
            for place, read in readers.items():
                row[place] = read(row[place])
        return [self._row(*row) for row in rows]


def insert_into(kind: type[StoredRow]) -> Insert:
    """An insert that takes a row's fields."""
    return kind.table.insert().inline().values({name: bindparam(name) for name in kind.given()})
