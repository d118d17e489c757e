"""A look straight into the database."""

from sqlalchemy import MetaData


def all_rows(archive):
    """Each table's rows in order of their keys, by reflection, so that no table is missed."""
    with archive.reading() as tx:
        found = MetaData()
        found.reflect(tx.db)
        return {
            name: [row._asdict() for row in tx.db.execute(table.select().order_by(*table.primary_key))]
            for name, table in found.tables.items()
        }


def everything_stored(api):
    values = (value for rows in all_rows(api.archive).values() for row in rows for value in row.values())
    return "\n".join(value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values)
