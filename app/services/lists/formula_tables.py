"""The formula's two look-up tables: what a winner gains, and the chance of winning.

For export they are laid out as Norpunkt printed them, with a column for each rating difference.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from types import SimpleNamespace

from app.faults import phrase
from app.formats.tables.table import Column, Table
from app.rating.formula import Formula

# The axes of the table in the 1996 article.
ARTICLE_LENGTHS = (15, 9, 7)
ARTICLE_EXPERIENCE = (0, 50, 300)
ARTICLE_DIFFERENCES = (150, 75, 0, -75, -150)

_LENGTH = Column("length", phrase("Length"), "rank")


@dataclass(frozen=True, slots=True)
class TableCell:
    """What the winner of one match gains. `difference` is the winner's rating minus the loser's."""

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


def lookup_table(
    formula: Formula,
    lengths: Sequence[int] | None = None,
    experience: Sequence[int] | None = None,
    differences: Sequence[float] | None = None,
) -> list[TableCell]:
    """Return the winner's gain for each length, experience and rating difference. By default, the 1996 article's."""
    axes = product(lengths or ARTICLE_LENGTHS, experience or ARTICLE_EXPERIENCE, differences or ARTICLE_DIFFERENCES)
    cells = []
    for length, matches, difference in axes:
        stakes = formula.stakes(difference, 0, length, matches)
        cells.append(TableCell(length, matches, difference, stakes.expected, stakes.if_won))
    return cells


def chances(
    formula: Formula, lengths: Sequence[int] | None = None, differences: Sequence[float] | None = None
) -> list[Chance]:
    """Return the chance of winning for each length and rating difference. By default, the 1996 article's."""
    return [
        Chance(length, difference, formula.win_chance(difference, 0, length))
        for length in lengths or ARTICLE_LENGTHS
        for difference in differences or ARTICLE_DIFFERENCES
    ]


def gains_table(cells: Sequence[TableCell]) -> Table:
    """Return the gains as a table for export: a row for each length and experience, a column for each difference."""
    rows: dict[tuple[int, int], SimpleNamespace] = {}
    for cell in cells:
        empty_row = SimpleNamespace(length=cell.length, experience=cell.experience)
        row = rows.setdefault((cell.length, cell.experience), empty_row)
        setattr(row, _difference_column(cell.difference).key, cell.winner_gain)
    return Table(
        title=phrase("What the winner gains"),
        subtitle=phrase("The winner's rating minus the loser's"),
        file_name=phrase("rating gains"),
        columns=(_LENGTH, Column("experience", phrase("Experience"), "whole"), *_difference_columns(cells)),
        rows=list(rows.values()),
        notes=[phrase("Experience is the winner's number of rated matches before this one.")],
    )


def chances_table(cells: Sequence[Chance]) -> Table:
    """Return the chances, in percent, as a table for export: a row for each length, a column for each difference."""
    rows: dict[int, SimpleNamespace] = {}
    for cell in cells:
        row = rows.setdefault(cell.length, SimpleNamespace(length=cell.length))
        setattr(row, _difference_column(cell.difference).key, cell.expected * 100)
    return Table(
        title=phrase("The chance of winning, in percent"),
        subtitle=phrase("Your rating minus the opponent's"),
        file_name=phrase("chances"),
        columns=(_LENGTH, *_difference_columns(cells)),
        rows=list(rows.values()),
    )


def _difference_columns(cells: Sequence[TableCell | Chance]) -> list[Column]:
    """Return one column for each rating difference among the cells, in the order in which they come."""
    columns = (_difference_column(cell.difference) for cell in cells)
    by_key = {column.key: column for column in columns}
    return list(by_key.values())


def _difference_column(difference: float) -> Column:
    """Return the column that is headed by a rating difference."""
    figure = float(difference + 0)  # The sum turns -0.0 into 0.0.
    return Column(f"{figure:g}", phrase("{figure}", figure=figure), "rating")
