"""Read a ranking list as it was printed: names and ratings, and perhaps match counts."""

from datetime import date
from functools import partial
from typing import IO, Any, NamedTuple

from app.faults import BadValueError, Fault, InvalidError, excerpt, fault
from app.formats.sheets import cells
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.dates import DateOrder, survey_dates
from app.formats.sheets.fields import RowFaults, faults_among, read_field
from app.formats.sheets.members import read_optional_day, read_who, with_its_club
from app.formats.sheets.sheet import Layout, ListKind, read_sheet

_MAX_ROWS = 10_000
_MAX_DECIMALS = 6

PRINTED_LIST = ListKind(
    own_fields={
        "opening_rating": ("rating, ny rating, new rating, nbf rating, ratingpoeng, ratingtall, elo", "poeng, points"),
        "place": ("plass, plassering, rank, place", "nr, no, #"),
    },
    other_fields=("opening_matches", "last_played", "club"),
    missing_headings=fault("unknown_headings", "The list needs the headings name and rating."),
)


class PrintedRow(NamedTuple):
    """A sound row of a printed list."""

    row: int
    who: WrittenPlayer
    rating: float
    matches: int | None
    last_played: date | None
    club: str | None
    """From the club column alone. Brackets after a name may hold any remark."""


class PrintedList(NamedTuple):
    """A printed list that has been read."""

    name: str
    rows: list[PrintedRow]
    decimals: int
    """The most that any rating has, since a spreadsheet writes 1650.0 as 1650."""
    warnings: list[Fault]
    faults: RowFaults


def read_printed_list(file: IO[bytes], name: str, layout: Layout, date_order: DateOrder | None = None) -> PrintedList:
    """Read a printed list, and return it with this name and its rows' faults. One with no rating is refused."""
    sheet = read_sheet(file, layout, _MAX_ROWS, PRINTED_LIST)
    if all(map(cells.is_empty, sheet.columns["opening_rating"])):
        raise InvalidError(fault("no_ratings", "No row of the list has a rating.", field="file"))
    dates = survey_dates(sheet.columns.get("last_played", []), date_order)
    columns: list[Any] = [
        read_who(sheet),
        read_field(sheet, _read_rating, "opening_rating"),
        read_field(sheet, _read_match_count, "opening_matches"),
        read_field(sheet, partial(read_optional_day, dates), "last_played"),
        read_field(sheet, cells.read_club, "club"),
    ]
    rows = []
    faults = RowFaults()
    most_decimals = 0
    for row, *values in zip(sheet.rows, *columns, strict=True):
        if row_faults := faults_among(values):
            faults.add(row, *map(_with_plain_field, row_faults))
            continue
        who, (rating, decimals), matches, last_played, club = values
        rows.append(PrintedRow(row, with_its_club(who, club), rating, matches, last_played, club))
        most_decimals = max(most_decimals, decimals)
    return PrintedList(excerpt(name, 200), rows, min(most_decimals, _MAX_DECIMALS), sheet.warnings, faults)


def _read_rating(cell: str) -> tuple[float, int]:
    """Return a rating, and how many decimals it is written with. An empty cell and a rating above 5000 are refused."""
    rating = cells.read_rating(cell)
    if rating is None:
        raise BadValueError(fault("required", "This row has no rating."))
    if rating > 5000:
        raise BadValueError(fault("out_of_range", "“{value}” is above 5000, and so no rating.", value=excerpt(cell)))
    all_digits = sum(map(str.isdigit, cells.expand_scientific(cell)))
    whole_digits = len(str(int(rating)))
    return rating, max(all_digits - whole_digits, 0)


def _read_match_count(cell: str) -> int | None:
    """Return a number of matches, or None for an empty cell. Our own lists have it in brackets for the unofficial."""
    count = cells.read_whole_number(cell.strip("()"))
    if count is not None and not 0 <= count <= 1_000_000:
        raise BadValueError(fault("invalid_number", "“{value}” is not a number of matches.", value=excerpt(cell)))
    return count


def _with_plain_field(found: Fault) -> Fault:
    """Return the fault with its field as a printed list calls it: `rating` for `opening_rating`, and so on."""
    return found.at(field=found.field and found.field.removeprefix("opening_"))
