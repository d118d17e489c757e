"""A table, apart from any file format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal

from app.faults import InvalidError, Phrase, excerpt, fault, phrase
from app.language import Language
from app.rating.formula import printed
from app.tournament.classes import EventClass

ColumnKind = Literal[
    "text", "rank", "whole", "rating", "change", "movement", "exact", "date", "flag", "points", "figure"
]
"""`rating` and `change` have one decimal, `points` at most two, `figure` six, and `exact` all.

`movement` is places gained.
"""
_DECIMALS = {"rating": 1, "change": 1, "points": 2, "figure": 6}


@dataclass(frozen=True, slots=True)
class Column:
    key: str
    """The row's attribute, the field in JSON, and the heading of an English CSV file."""
    heading: Phrase
    kind: ColumnKind
    in_print: bool = True
    short_heading: Phrase | None = None

    @property
    def field(self) -> str:
        return "class" if self.key == "event_class" else self.key

    @property
    def decimals(self) -> int | None:
        return _DECIMALS.get(self.kind)

    def value(self, row: object) -> Any:
        value, decimals = getattr(row, self.key), self.decimals
        return printed(value, decimals) if decimals and value is not None else value


@dataclass(frozen=True, slots=True)
class Table:
    title: Phrase | str
    subtitle: Phrase | str
    file_name: Phrase
    columns: Sequence[Column]
    rows: Iterable[Any]
    notes: Sequence[Phrase] = field(default_factory=list)
    draws: Sequence[EventClass] = ()
    """For a PDF to set with their brackets, in place of the rows."""
    stamp: Phrase | None = None
    """A warning for every page of a PDF."""
    is_arranged: bool = False
    """The columns were chosen, and are printed just so."""

    @property
    def printed_columns(self) -> list[Column]:
        """The movement stands beside the rank."""
        if self.is_arranged:
            return list(self.columns)
        shown = [column for column in self.columns if column.in_print]
        return sorted(shown, key=lambda column: 0 if column.key == "rank" else 1 if column.kind == "movement" else 2)


def section_of(row: object) -> tuple[object, object]:
    """Ranks start anew in each class and stage."""
    return getattr(row, "event_class", None), getattr(row, "stage", None)


def say(text: Phrase | str, language: Language) -> str:
    return text if isinstance(text, str) else language.say(text)


def yes_or_no(value: bool, language: Language) -> str:
    return language.say(phrase("yes") if value else phrase("no"))


def narrow_table(table: Table, columns: str | None = None, top: int | None = None) -> Table:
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
