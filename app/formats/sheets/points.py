"""A sheet of season points: a name and a number."""

import re
from contextlib import suppress
from functools import partial
from math import isclose
from typing import IO, NamedTuple

from app.faults import BadValueError, Choice, Fault, InvalidError, NeedsAnswerError, excerpt, fault, phrase
from app.formats.sheets import cells, headings
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import RowFaults, read_field
from app.formats.sheets.gathering import Candidate
from app.formats.sheets.members import read_club, read_who, with_its_club
from app.formats.sheets.sheet import Layout, ListKind, read_sheet

MAX_POINTS, _MOST_ROWS = 100_000, 2000
_TOTALS = (
    "sum, totalt, total, tot, poengsum, sum poeng, totalpoeng, poeng totalt, total poeng, totalt poeng, totalsum, "
    "sammenlagt, total points, points total, total pts, grand total, total score"
)
_NUMBER = re.compile(r"([-+]?(?:\d{1,2} \d{3}|\d{1,5})(?:[.,]\d{1,20})?)(?: ?(?:p|poeng|points?))?", re.ASCII)
_TWO_MARKS = re.compile(r"(?<=^\d)([.,])(?=\d{3}(?!\1)[.,]\d)|(?<=^\d\d)([.,])(?=\d{3}(?!\2)[.,]\d)")
_EITHER = re.compile(r"[-+]?[1-9]\d?([.,])\d{3}(?!\d)", re.ASCII)
"""1,250 is a little over one, or over a thousand."""


class WrittenPoints(NamedTuple):
    row: int
    who: WrittenPlayer
    points: float


class PointsFile(NamedTuple):
    rows: list[WrittenPoints]
    warnings: list[Fault]
    faults: RowFaults


def _plain(cell: str) -> str:
    cell = re.sub(r"^½", "0.5", re.sub(r"(?<=\d) ?½", ".5", cell))
    figure = re.sub("^'?[-−–]", "", cell)
    return "-" * (figure != cell) + _TWO_MARKS.sub("", cells.expand_scientific(figure))


def _points(cell: str, *, thousands: bool = False) -> float:
    if not cell.strip("-–—"):
        return 0
    if not (found := _NUMBER.fullmatch(text := _plain(cell))):
        raise BadValueError(
            fault(
                "invalid_number", "“{value}” is not a number of points. Write it as 12 or 12.25.", value=excerpt(cell)
            )
        )
    figure = float(found[1].replace(" ", "").replace(",", "."))
    return round(figure * 1000) if thousands and _EITHER.match(text) else figure


def _figures(source: Candidate, place: int) -> list[float] | None:
    """The top of a column, if it holds numbers."""
    with suppress(BadValueError):
        return [_points("".join(row[place : place + 1])) for row in source.head[source.heading_row :]]
    return None


def _narrow(source: Candidate, places: list[int]) -> list[int]:
    """A total counts where it is the sum of the columns from the points on. *P* may also be the matches played."""
    titles = source.headings
    if titles[places[0]].casefold().strip(".") == "p":
        return [n for n in range(len(titles)) if n in places or (n > places[0] and any(_figures(source, n) or ()))]
    if len(places) == 2 and headings.rank_among([_TOTALS], titles[places[1]]) is not None:
        *parts, total = (_figures(source, n) or [] for n in range(places[0], places[1] + 1))
        sums = map(sum, zip(*filter(None, parts), strict=True))
        if total and parts[0] and all(isclose(x, y, abs_tol=0.02) for x, y in zip(sums, total, strict=True)):
            return places[1:]
    return places


POINTS = ListKind(
    {"season_points": (f"poeng, points, pts, {_TOTALS}", "p")},
    ("club",),
    fault("unknown_headings", "The sheet needs the headings name and points."),
    _narrow,
)


def _require_decimals(column: list[str]) -> None:
    """Ask, unless the column's other figures show that the mark in 1,250 is a decimal mark."""
    texts = [_plain(cell) for cell in column]
    either = [found for text in texts if (found := _EITHER.match(text))]
    others = [found[1] for text in texts if not _EITHER.match(text) and (found := _NUMBER.fullmatch(text))]
    decimal_marks = {mark for text in others for mark in ".," if mark in text}
    is_small = bool(others) and all(abs(_points(text)) < 100 for text in others)
    if all(x[1] in decimal_marks for x in either) or (is_small and not all(x[0].endswith("0") for x in either)):
        return
    written = either[0][0]
    asked = fault("ambiguous_number", "“{value}” can be read in two ways. Which is it?", value=written).offering(
        Choice(phrase("{figure}", figure=re.sub("[.,]", "", written)), "thousands", "true", is_for_all=True),
        Choice(phrase("{figure}", figure=_points(written)), "thousands", "false", is_for_all=True),
    )
    raise NeedsAnswerError([asked])


def read_points(file: IO[bytes], layout: Layout, *, thousands: bool | None = None) -> PointsFile:
    """Rows without points are passed over. `thousands` says whether 1,250 is 1250."""
    sheet, faults, rows = read_sheet(file, layout, _MOST_ROWS, POINTS), RowFaults(), []
    if thousands is None:
        _require_decimals(sheet.columns["season_points"])
    read = partial(_points, thousands=bool(thousands))
    columns = read_who(sheet), read_field(sheet, read_club, "club"), read_field(sheet, read, "season_points")
    for row, who, club, points in zip(sheet.rows, *columns, strict=True):
        if isinstance(who, Fault) or isinstance(club, Fault) or isinstance(points, Fault):
            faults.add(row, *(each for each in (who, club, points) if isinstance(each, Fault)))
        elif points:
            rows.append(WrittenPoints(row, with_its_club(who, club), points))
    if not (rows or faults.by_row):
        raise InvalidError(fault("no_points", "No row of the sheet has any points.", field="file"))
    return PointsFile(rows, sheet.warnings, faults)
