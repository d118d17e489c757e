"""A look straight into the database."""

from weakref import WeakKeyDictionary

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import MetaData

_REFLECTED = WeakKeyDictionary()


def all_rows(archive):
    """Return each table's rows in order of their keys. It finds the tables by reflection, so that none is missed."""
    with archive.reading() as tx:
        if archive not in _REFLECTED:
            _REFLECTED[archive] = MetaData()
            _REFLECTED[archive].reflect(tx.db)
        return {
            name: [row._asdict() for row in tx.db.execute(table.select().order_by(*table.primary_key))]
            for name, table in _REFLECTED[archive].tables.items()
        }


def everything_stored(api):
    """Return every value in the database as one text, to search in."""
    values = (value for rows in all_rows(api.archive).values() for row in rows for value in row.values())
    return "\n".join(value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values)


def metric(api, name, **labels):
    """Return the sum of a metric's samples that have these labels."""
    text = api.http.get("/metrics", headers={"Authorization": f"Bearer {api.token}"}).text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())
