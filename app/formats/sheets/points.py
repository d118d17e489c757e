"""Read a sheet of season points, which has a name and a number in each row."""

import re
from functools import partial
from math import isclose
from typing import IO, NamedTuple

from app.faults import BadValueError, Choice, Fault, InvalidError, NeedsAnswerError, excerpt, fault, phrase
from app.formats.sheets import cells, headings
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import RowFaults, faults_among, read_field
from app.formats.sheets.gathering import Candidate, cell_at
from app.formats.sheets.members import read_who, with_its_club
from app.formats.sheets.sheet import Layout, ListKind, read_sheet

MAX_POINTS = 100_000
_MAX_ROWS = 2000
_TOTAL_HEADINGS = (
    "sum, totalt, total, tot, poengsum, sum poeng, totalpoeng, poeng totalt, total poeng, totalt poeng, totalsum, "
    "sammenlagt, total points, points total, total pts, grand total, total score"
)
_NUMBER = re.compile(r"(?P<figure>[-+]?(?:\d{1,2} \d{3}|\d{1,5})(?:[.,]\d{1,20})?)(?: ?(?:p|poeng|points?))?", re.ASCII)
_MINUS = re.compile("^'?[-−–]")
_THOUSANDS_MARK = re.compile(r"(?<=^\d)([.,])(?=\d{3}(?!\1)[.,]\d)|(?<=^\d\d)([.,])(?=\d{3}(?!\2)[.,]\d)")
"""The first of two different marks, as in 1.250,5."""
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d?(?P<mark>[.,])\d{3}(?!\d)", re.ASCII)
"""1,250 is a little over one, or over a thousand."""


class WrittenPoints(NamedTuple):
    """A sound row of points."""

    row: int
    who: WrittenPlayer
    points: float


class PointsFile(NamedTuple):
    """A sheet of points that has been read."""

    rows: list[WrittenPoints]
    warnings: list[Fault]
    faults: RowFaults


def read_points(file: IO[bytes], layout: Layout, *, thousands: bool | None = None) -> PointsFile:
    """Read a sheet of points, and return them with the faults of its rows. A sheet without any points is refused.

    Rows without points are passed over. `thousands` says whether 1,250 is 1250. Without it, that may raise a question.
    """
    sheet = read_sheet(file, layout, _MAX_ROWS, POINTS)
    if thousands is None:
        _ask_about_thousands(sheet.columns["season_points"])
    clubs = read_field(sheet, cells.read_club, "club")
    figures = read_field(sheet, partial(_read_figure, thousands=bool(thousands)), "season_points")
    rows = []
    faults = RowFaults()
    for row, who, club, points in zip(sheet.rows, read_who(sheet), clubs, figures, strict=True):
        if isinstance(who, Fault) or isinstance(club, Fault) or isinstance(points, Fault):
            faults.add(row, *faults_among((who, club, points)))
        elif points:
            rows.append(WrittenPoints(row, with_its_club(who, club), points))
    if not (rows or faults.by_row):
        raise InvalidError(fault("no_points", "No row of the sheet has any points.", field="file"))
    return PointsFile(rows, sheet.warnings, faults)


def _normalise(cell: str) -> str:
    """Return a number of points with ½ as a decimal, a plain minus sign, and no mark that surely parts thousands."""
    text = re.sub(r"(?<=\d) ?½", ".5", cell)
    text = re.sub(r"^½", "0.5", text)
    sign = "-" if _MINUS.match(text) else ""
    unsigned = cells.expand_scientific(_MINUS.sub("", text))
    return sign + _THOUSANDS_MARK.sub("", unsigned)


def _read_figure(cell: str, *, thousands: bool = False) -> float:
    """Return the points in a cell, which are 0 for a blank or a dash. With `thousands`, 1,250 is 1250."""
    if not cell.strip("-–—"):
        return 0
    text = _normalise(cell)
    number = _NUMBER.fullmatch(text)
    if not number:
        raise BadValueError(
            fault(
                "invalid_number", "“{value}” is not a number of points. Write it as 12 or 12.25.", value=excerpt(cell)
            )
        )
    figure = float(number["figure"].replace(" ", "").replace(",", "."))
    if thousands and _AMBIGUOUS.match(text):
        return round(figure * 1000)
    return figure


def _ask_about_thousands(column: list[str]) -> None:
    """Raise `NeedsAnswerError` for a figure such as 1,250, unless the column shows that its mark is a decimal mark."""
    texts = [_normalise(cell) for cell in column]
    ambiguous = list(filter(None, map(_AMBIGUOUS.match, texts)))
    clear_numbers = filter(None, (_NUMBER.fullmatch(text) for text in texts if not _AMBIGUOUS.match(text)))
    clear = [number["figure"] for number in clear_numbers]

    decimal_marks = {mark for figure in clear for mark in ".," if mark in figure}
    if all(figure["mark"] in decimal_marks for figure in ambiguous):
        return
    others_are_small = bool(clear) and all(abs(_read_figure(figure)) < 100 for figure in clear)
    all_end_in_zero = all(figure[0].endswith("0") for figure in ambiguous)
    if others_are_small and not all_end_in_zero:
        return

    written = ambiguous[0].group()
    question = fault("ambiguous_number", "“{value}” can be read in two ways. Which is it?", value=written).offering(
        Choice(phrase("{figure}", figure=re.sub("[.,]", "", written)), "thousands", "true", is_for_all=True),
        Choice(phrase("{figure}", figure=_read_figure(written)), "thousands", "false", is_for_all=True),
    )
    raise NeedsAnswerError([question])


def _revise_points_columns(source: Candidate, columns: list[int]) -> list[int]:
    """Return the columns that may hold the points, given those whose headings fit them best.

    *P* may also be the matches played, so every later column with figures may be the points.
    A total is taken instead of the points where it is the sum of the columns from the points on.
    """
    titles = source.headings
    first = columns[0]
    if titles[first].casefold().strip(".") == "p":
        later = [column for column in range(first + 1, len(titles)) if any(_top_figures(source, column))]
        return sorted({*columns, *later})
    if len(columns) == 2:
        total = columns[1]
        if headings.is_among(_TOTAL_HEADINGS, titles[total]) and _is_sum_from(source, first, total):
            return [total]
    return columns


def _is_sum_from(source: Candidate, first_column: int, total_column: int) -> bool:
    """Return whether, in the top rows, the total's column is the sum of the figures from `first_column` up to it."""
    totals = _top_figures(source, total_column)
    parts = [_top_figures(source, column) for column in range(first_column, total_column)]
    if not totals or not parts[0]:
        return False
    sums = map(sum, zip(*filter(None, parts), strict=True))
    return all(isclose(summed, total, abs_tol=0.02) for summed, total in zip(sums, totals, strict=True))


def _top_figures(source: Candidate, column: int) -> list[float]:
    """Return the numbers in a column's top rows, under the headings, or none if some cell there is no number."""
    try:
        return [_read_figure(cell_at(row, column)) for row in source.head[source.heading_row :]]
    except BadValueError:
        return []


POINTS = ListKind(
    own_fields={"season_points": (f"poeng, points, pts, {_TOTAL_HEADINGS}", "p")},
    other_fields=("club",),
    missing_headings=fault("unknown_headings", "The sheet needs the headings name and points."),
    revise_columns=_revise_points_columns,
)
