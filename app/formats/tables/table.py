"""A table apart from any file format, and the choice of some of its columns and its top rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal

from app.faults import InvalidError, Phrase, excerpt, fault, phrase
from app.language import Language
from app.rating.formula import round_as_printed
from app.tournament.classes import EventClass

ColumnKind = Literal[
    "text", "rank", "whole", "rating", "change", "movement", "exact", "date", "flag", "points", "figure"
]
"""`rating` and `change` have one decimal, `points` at most two, `figure` six, and `exact` all.

`movement` is the number of ranks gained.
"""
_DECIMALS = {"rating": 1, "change": 1, "points": 2, "figure": 6}


@dataclass(frozen=True, slots=True)
class Column:
    """One column of a table: which attribute of a row it shows, under what heading, and as what kind of value."""

    key: str
    """The row's attribute, the field in JSON, and the heading of an English CSV file."""
    heading: Phrase
    kind: ColumnKind
    in_print: bool = True
    """False for a column that only CSV and workbooks have, unless it is chosen."""
    short_heading: Phrase | None = None

    @property
    def field(self) -> str:
        """Return the name by which users know the column. That is its key, but `class` for `event_class`."""
        return "class" if self.key == "event_class" else self.key

    @property
    def decimals(self) -> int | None:
        """Return how many decimals the values are rounded to, or None if they are not rounded."""
        return _DECIMALS.get(self.kind)

    def value(self, row: object) -> Any:
        """Return the row's value in this column, rounded to the column's decimals."""
        value = getattr(row, self.key)
        decimals = self.decimals
        if decimals and value is not None:
            return round_as_printed(value, decimals)
        return value


@dataclass(frozen=True, slots=True)
class Table:
    """A titled table. A row is any object that has the columns' keys as attributes."""

    title: Phrase | str
    subtitle: Phrase | str
    file_name: Phrase
    columns: Sequence[Column]
    rows: Iterable[Any]
    notes: Sequence[Phrase] = field(default_factory=list)
    draws: Sequence[EventClass] = ()
    """For a PDF to set with their brackets, instead of the rows."""
    further: Sequence[tuple[Phrase, "Table"]] = ()
    """Other tables for the same file, each after its heading. A CSV file holds one table, and leaves them out."""
    stamp: Phrase | None = None
    """A warning for every page of a PDF."""
    is_arranged: bool = False
    """The columns were chosen, and are printed just so."""
    namesakes: Mapping[int, str] | None = None
    """The labels that tell namesakes apart in print, by player id. A spreadsheet has a column of ids instead.

    A table that has None gets today's labels as it is downloaded.
    """

    @property
    def printed_columns(self) -> list[Column]:
        """Return the columns that are shown in print, with the rank first and the movement beside it.

        Columns that were chosen are all shown, in the chosen order.
        """
        if self.is_arranged:
            return list(self.columns)
        return sorted((column for column in self.columns if column.in_print), key=_order_in_print)


def _order_in_print(column: Column) -> int:
    """Return a sort key that puts the kind of record first, then the rank, the movement and the rest."""
    if column.key == "record":
        return -1
    if column.key == "rank":
        return 0
    if column.kind == "movement":
        return 1
    return 2


def section_of(row: object) -> tuple[object, object]:
    """Return the row's class and stage, or None for each that it lacks. Ranks start anew in each such section."""
    return getattr(row, "event_class", None), getattr(row, "stage", None)


def say(text: Phrase | str, language: Language) -> str:
    """Return a phrase in the language, or plain text as it is."""
    return text if isinstance(text, str) else language.say(text)


def yes_or_no(value: bool, language: Language) -> str:
    """Return the language's word for yes or for no."""
    return language.say(phrase("yes") if value else phrase("no"))


def narrow_table(table: Table, columns: str | None = None, top: int | None = None) -> Table:
    """Return the table with only the named columns, and only the `top` rows of each class and stage.

    `columns` are fields with commas between them, and an unknown one is refused. None keeps all columns, or all rows.
    """
    if columns is not None:
        table = _with_columns(table, columns)
    if top is not None:
        table = _with_top_rows(table, top)
    return table


def _with_columns(table: Table, columns: str) -> Table:
    """Return the table with the comma-separated columns in that order, and no draws. An unknown one is refused."""
    known = {column.field: column for column in table.columns}
    asked = list(dict.fromkeys(name.strip() for name in columns.split(",")))
    for name in asked:
        if name not in known:
            raise InvalidError(
                fault(
                    "unknown_column",
                    "There is no column “{name}”. Choose among {choices}.",
                    field="columns",
                    name=excerpt(name),
                    choices=", ".join(known),
                )
            )
    return replace(table, columns=[known[name] for name in asked], draws=(), further=(), is_arranged=True)


def _with_top_rows(table: Table, top: int) -> Table:
    """Return the table with the first rows of each section, no draws, and a note if the cut goes through a tie."""
    kept = []
    tied = 0
    for _, section in groupby(table.rows, section_of):
        rows = list(section)
        kept += rows[:top]
        last_rank = _rank_of(kept[-1])
        if last_rank is not None:
            tied += sum(_rank_of(row) == last_rank for row in rows[top:])
    notes = table.notes
    if tied:
        notes = [*notes, phrase("Left out, though they share the last rank: {count:player|players}.", count=tied)]
    return replace(table, rows=kept, draws=(), further=(), notes=notes)


def _rank_of(row: object) -> object:
    """Return the row's rank in a list or its place in a tournament, or None if it has neither."""
    return getattr(row, "rank", None) or getattr(row, "place", None)
