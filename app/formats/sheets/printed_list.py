"""A ranking list as it was printed: names and ratings, and perhaps match counts."""

from datetime import date
from typing import IO, Any, NamedTuple

from app.faults import BadValueError, Fault, InvalidError, excerpt, fault
from app.formats.sheets import cells
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.dates import DateColumn, DateOrder
from app.formats.sheets.fields import RowFaults, read_field
from app.formats.sheets.members import read_club, read_who, with_its_club
from app.formats.sheets.sheet import Layout, ListKind, read_sheet

MOST_ROWS, _MOST_DECIMALS = 10_000, 6
PRINTED_LIST = ListKind(
    {
        "opening_rating": ("rating, ny rating, new rating, nbf rating, ratingpoeng, ratingtall, elo", "poeng, points"),
        "place": ("plass, plassering, rank, place", "nr, no, #"),
    },
    ("opening_matches", "last_played", "club"),
    fault("unknown_headings", "The list needs the headings name and rating."),
)


class PrintedRow(NamedTuple):
    row: int
    who: WrittenPlayer
    rating: float
    matches: int | None
    last_played: date | None


class PrintedList(NamedTuple):
    """`decimals` is the most that a rating has, since a spreadsheet writes 1650.0 as 1650."""

    name: str
    rows: list[PrintedRow]
    decimals: int
    warnings: list[Fault]
    faults: RowFaults


def _rating(cell: str) -> tuple[float, int]:
    """With its number of decimals."""
    if (rating := cells.read_rating(cell)) is None:
        raise BadValueError(fault("required", "This row has no rating."))
    if rating > 5000:
        raise BadValueError(fault("out_of_range", "“{value}” is above 5000, and so no rating.", value=excerpt(cell)))
    digits = sum(map(str.isdigit, cells.expand_scientific(cell))) - len(str(int(rating)))
    return rating, max(digits, 0)


def _matches(cell: str) -> int | None:
    """Our own lists have the count in brackets for one who is not official."""
    if (count := cells.read_whole_number(cell.strip("()"))) is not None and not 0 <= count <= 1_000_000:
        raise BadValueError(fault("invalid_number", "“{value}” is not a number of matches.", value=excerpt(cell)))
    return count


def read_printed_list(file: IO[bytes], name: str, layout: Layout, date_order: DateOrder | None = None) -> PrintedList:
    sheet, faults, rows, decimals = read_sheet(file, layout, MOST_ROWS, PRINTED_LIST), RowFaults(), [], 0
    if all(map(cells.is_empty, sheet.columns["opening_rating"])):
        raise InvalidError(fault("no_ratings", "No row of the list has a rating.", field="file"))
    dates = DateColumn(sheet.columns.get("last_played", []), date_order, None)
    columns = (
        read_who(sheet),
        read_field(sheet, _rating, "opening_rating"),
        read_field(sheet, _matches, "opening_matches"),
        read_field(sheet, lambda cell: None if cells.is_empty(cell) else dates.read(cell)[0], "last_played"),
        read_field(sheet, read_club, "club"),
    )
    values: Any
    for row, *values in zip(sheet.rows, *columns, strict=True):
        if wrong := [each for each in values if isinstance(each, Fault)]:
            faults.add(row, *(x.at(field=x.field and x.field.removeprefix("opening_")) for x in wrong))
            continue
        who, (rating, own_decimals), matches, last_played, club = values
        rows.append(PrintedRow(row, with_its_club(who, club), rating, matches, last_played))
        decimals = max(decimals, own_decimals)
    return PrintedList(excerpt(name, 200), rows, min(decimals, _MOST_DECIMALS), sheet.warnings, faults)
