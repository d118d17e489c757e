"""The last id that each table has given out. It may belong to a deleted row, and is never given out again."""

from collections.abc import Mapping

from sqlalchemy import Connection, inspect, text

from app.db.bulk import is_sqlite


def last_ids(connection: Connection) -> dict[str, int]:
    """A PostgreSQL role that may not read a sequence gets nothing for its table."""
    tables = inspect(connection).get_table_names()
    if is_sqlite(connection):
        has_counters = connection.scalar(text("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"))
        rows = connection.execute(text("SELECT name, seq FROM sqlite_sequence")).all() if has_counters else []
    else:
        query = """
            SELECT table_name, (
                SELECT last_value FROM pg_sequences WHERE format('%I.%I', schemaname, sequencename)
                    = pg_get_serial_sequence(quote_ident(table_name), 'id')
            ) FROM information_schema.columns WHERE column_name = 'id' AND table_schema = current_schema()
        """
        rows = connection.execute(text(query)).all()
    return {name: last for name, last in rows if last and name in tables}


def continue_after(connection: Connection, used: Mapping[str, int]) -> None:
    """Let each table's new ids follow the given one. No counter is set back, and a table that is gone is skipped."""
    tables, present = inspect(connection).get_table_names(), last_ids(connection)
    for table, last in used.items():
        if table not in tables or last <= present.get(table, 0):
            continue
        values = {"table": table, "last": last}
        if is_sqlite(connection):
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
            connection.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)
        else:
            connection.execute(text("SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"), values)
