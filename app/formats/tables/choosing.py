"""A choice of a table's columns, and of its first rows."""

from dataclasses import replace
from itertools import groupby

from app.faults import InvalidError, excerpt, fault, phrase
from app.formats.tables.table import Table, section_of


def chosen(table: Table, columns: str | None = None, top: int | None = None) -> Table:
    """`columns` are fields with commas between. `top` counts within each class and stage."""
    if columns is not None:
        table = _with_columns(table, columns)
    return table if top is None else _with_top(table, top)


def _with_columns(table: Table, columns: str) -> Table:
    known = {column.field: column for column in table.columns}
    asked = list(dict.fromkeys(name.strip() for name in columns.split(",")))
    if unknown := [name for name in asked if name not in known]:
        raise InvalidError(
            fault(
                "unknown_column",
                "There is no column “{name}”. Choose among {choices}.",
                field="columns",
                name=excerpt(unknown[0]),
                choices=", ".join(known),
            )
        )
    return replace(table, columns=[known[name] for name in asked], draws=(), is_arranged=True)


def _with_top(table: Table, top: int) -> Table:
    kept, tied = [], 0
    for _, section in groupby(table.rows, section_of):
        rows = list(section)
        kept += rows[:top]
        last = _rank(kept[-1])
        tied += sum(last is not None and _rank(row) == last for row in rows[top:])
    note = phrase("Left out, though they share the last rank: {count:player|players}.", count=tied)
    return replace(table, rows=kept, draws=(), notes=[*table.notes, note] if tied else table.notes)


def _rank(row: object) -> object:
    return getattr(row, "rank", None) or getattr(row, "place", None)
