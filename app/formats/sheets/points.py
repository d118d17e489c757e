"""A sheet of season points: a name and a number."""

import re
from typing import IO, NamedTuple

from app.faults import BadValueError, Fault, InvalidError, excerpt, fault, warning
from app.formats.sheets import cells
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.members import read_who
from app.formats.sheets.reader import RowFaults, read_field
from app.formats.sheets.sheet import read_list

MOST_POINTS, _MOST_ROWS = 100_000, 2000
_HEADINGS = {"season_points": "poeng, poengsum, sum, totalt, total, points, pts, p"}
_UNCLEAR = fault("unknown_headings", "The sheet needs the headings name and points.")


class WrittenPoints(NamedTuple):
    row: int
    who: WrittenPlayer
    points: float


class PointsFile(NamedTuple):
    rows: list[WrittenPoints]
    warnings: list[Fault]


def _points(cell: str) -> float:
    """With either decimal mark. 3.333 is master points, and no thousands."""
    if cells.is_empty(cell):
        return 0
    figure = re.sub("^'?[-−–]", "", cell)
    text = "-" * (figure != cell) + cells.plain_number(figure)
    found = re.fullmatch(r"([-+]?(?:\d{1,2} \d{3}|\d{1,5})(?:[.,]\d{1,20})?)(?: ?(?:p|poeng|points?))?", text, re.ASCII)
    if not found:
        raise BadValueError(
            fault(
                "invalid_number", "“{value}” is not a number of points. Write it as 12 or 12.25.", value=excerpt(cell)
            )
        )
    return float(found[1].replace(" ", "").replace(",", "."))


def read_points(file: IO[bytes]) -> PointsFile:
    """Rows without points are passed over."""
    sheet, faults, rows = read_list(file, _HEADINGS, (), _UNCLEAR, _MOST_ROWS), RowFaults(), []
    for row, who, points in zip(sheet.rows, read_who(sheet), read_field(sheet, _points, "season_points"), strict=True):
        if isinstance(who, Fault) or isinstance(points, Fault):
            faults.add(row, *(each for each in (who, points) if isinstance(each, Fault)))
        elif (who.name or "").casefold().rstrip(":") in ("sum", "total", "totalt"):
            sheet.warnings.append(warning("total_row", "This row is a total, and was not read.").at(row=row))
        elif points:
            rows.append(WrittenPoints(row, who, points))
    if faults.by_row:
        raise faults.error()
    if not rows:
        raise InvalidError(fault("no_points", "No row of the sheet has any points.", field="file"))
    return PointsFile(rows, sheet.warnings)
