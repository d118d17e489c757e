"""The formula's two tables, laid out as Norpunkt printed them: a column for each rating difference."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace

from app.faults import phrase
from app.formats.tables.table import Column, Table
from app.rating.formula import Formula

_LENGTH = Column("length", phrase("Length"), "rank")


@dataclass(frozen=True, slots=True)
class TableCell:
    """`difference` is the winner's rating minus the loser's."""

    length: int
    experience: int
    difference: float
    expected: float
    winner_gain: float


@dataclass(frozen=True, slots=True)
class Chance:
    """`expected` is the chance of the player who is rated `difference` above the other."""

    length: int
    difference: float
    expected: float


def chances(
    formula: Formula, lengths: Sequence[int] | None = None, differences: Sequence[float] | None = None
) -> list[Chance]:
    return [
        Chance(length, difference, formula.win_chance(difference, 0, length))
        for length in lengths or ARTICLE_LENGTHS
        for difference in differences or ARTICLE_DIFFERENCES
    ]


def _column(difference: float) -> Column:
    key = f"{difference + 0:g}"
    return Column(key, phrase("{figure}", figure=float(difference + 0)), "rating")


def gains_table(cells: Sequence[TableCell]) -> Table:
    rows: dict[tuple[int, int], SimpleNamespace] = {}
    for each in cells:
        new = SimpleNamespace(length=each.length, experience=each.experience)
        setattr(rows.setdefault((each.length, each.experience), new), _column(each.difference).key, each.winner_gain)
    return Table(
        title=phrase("What the winner gains"),
        subtitle=phrase("The winner's rating minus the loser's"),
        file_name=phrase("rating gains"),
        columns=(_LENGTH, Column("experience", phrase("Experience"), "whole"), *_columns(cells)),
        rows=list(rows.values()),
        notes=[phrase("Experience is the winner's number of rated matches before this one.")],
    )


def chances_table(cells: Sequence[Chance]) -> Table:
    rows: dict[int, SimpleNamespace] = {}
    for each in cells:
        row = rows.setdefault(each.length, SimpleNamespace(length=each.length))
        setattr(row, _column(each.difference).key, each.expected * 100)
    return Table(
        title=phrase("The chance of winning, in percent"),
        subtitle=phrase("Your rating minus the opponent's"),
        file_name=phrase("chances"),
        columns=(_LENGTH, *_columns(cells)),
        rows=list(rows.values()),
    )


def _columns(cells: Sequence[TableCell | Chance]) -> list[Column]:
    return list({column.key: column for column in (_column(each.difference) for each in cells)}.values())


ARTICLE_LENGTHS, ARTICLE_EXPERIENCE, ARTICLE_DIFFERENCES = (15, 9, 7), (0, 50, 300), (150, 75, 0, -75, -150)


def lookup_table(
    formula: Formula,
    lengths: Sequence[int] | None = None,
    experience: Sequence[int] | None = None,
    differences: Sequence[float] | None = None,
) -> list[TableCell]:
    """By default, the table of the 1996 article."""
    return [
        TableCell(length, matches, difference, worth.expected, worth.if_won)
        for length in lengths or ARTICLE_LENGTHS
        for matches in experience or ARTICLE_EXPERIENCE
        for difference in differences or ARTICLE_DIFFERENCES
        for worth in [formula.stakes(difference, 0, length, matches)]
    ]
