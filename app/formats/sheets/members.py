"""Read a player list: a name, and perhaps a club, a member number, a country and an opening balance.

Our own export has several aliases, transfers or checkpoints in one cell. The `join_` functions here write such cells,
beside the functions that read them back.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from app.countries import CountryCodes, code_of
from app.faults import BadValueError, Fault, fault
from app.formats.sheets import cells
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.dates import DateColumn, DateOrder, survey_dates
from app.formats.sheets.dues import read_years
from app.formats.sheets.fields import RowFaults, faults_among, read_field
from app.formats.sheets.gathering import Sheet
from app.names import MAX_NAME, clean_text

_SEPARATOR = " | "
_DATE_FIELDS = ("date", "last_played", "guest_since", "guest_until", "unlisted_since")
_NAME_WITH_CLUB = re.compile(r"(?P<name>.+?) ?[(\[](?P<club>[^()\[\]]+)[)\]]")
_INCOMPLETE_OPENING = fault(
    "incomplete_opening",
    "An opening balance needs a rating, a number of matches and a date. One date can be given for the whole file.",
)


class WrittenCheckpoint(NamedTuple):
    """A checkpoint as our own export has it."""

    day: date
    rating: float
    matches: int
    last_played: date
    is_opening: bool


class Member(NamedTuple):
    """A sound row of a player list."""

    row: int
    who: WrittenPlayer
    club: str | None
    aliases: tuple[str, ...]
    start_rating: float | None
    opening: dict[str, Any] | None
    """The opening balance: `rating`, `matches`, `date` and `last_played`."""
    country: str | None = None
    guest: bool | None = None
    former_clubs: tuple[tuple[date, str | None], ...] = ()
    """Each transfer's day, with the club before it."""
    checkpoints: tuple[WrittenCheckpoint, ...] = ()
    guest_since: date | None = None
    guest_until: date | None = None
    unlisted_since: date | None = None
    member_through: int | None = None


def read_members(
    sheet: Sheet,
    faults: RowFaults,
    *,
    day: date | None,
    date_order: DateOrder | None,
    year: int | None = None,
    country_codes: CountryCodes | None = None,
    member_through: int | None = None,
) -> list[Member]:
    """Return a member for each sound row, and add the faults of the other rows to `faults`.

    `day` is the date of the opening balances that have none, and `member_through` the year of the rows that have none.
    """
    date_cells = [cell for name in _DATE_FIELDS for cell in sheet.columns.get(name, ())]
    columns = _read_columns(sheet, survey_dates(date_cells, date_order, year), country_codes)
    columns["member_through"] = read_years(sheet, member_through, date_order, year)
    members = []
    for row, *row_values in zip(sheet.rows, *columns.values(), strict=True):
        if row_faults := faults_among(row_values):
            faults.add(row, *row_faults)
            continue
        values = dict(zip(columns, row_values, strict=True))
        opening = {
            "rating": values.pop("opening_rating"),
            "matches": values.pop("opening_matches"),
            "date": values.pop("date") or day,
            "last_played": values.pop("last_played"),
        }
        has_opening = opening["rating"] is not None or bool(opening["matches"])
        if has_opening and None in (opening["rating"], opening["matches"], opening["date"]):
            faults.add(row, _INCOMPLETE_OPENING)
            continue
        who = values.pop("who")
        if not who.key:
            who = who._replace(club=values["club"])
        members.append(Member(row, who, opening=opening if has_opening else None, **values))
    return members


def _read_columns(sheet: Sheet, dates: DateColumn, country_codes: CountryCodes | None) -> dict[str, Iterator[Any]]:
    """Return each field's values or faults, row by row. `who` has the players."""
    is_ours = sheet.is_open_data
    read_rating = cells.read_exact_rating if is_ours else cells.read_rating
    read_day = partial(read_optional_day, dates)

    def read_country(cell: str) -> str | None:
        """Return the code of the country in the cell. NA means none, except in our own export, where it is Namibia."""
        is_namibia = is_ours and cell == "NA"
        if cells.is_empty(cell) and not is_namibia:
            return None
        return code_of(cell, country_codes)

    readers: dict[str, Callable[[str], object]] = {
        "club": partial(cells.read_verbatim, longest=MAX_NAME) if is_ours else cells.read_club,
        "aliases": _split_exported if is_ours else _read_aliases,
        "start_rating": read_rating,
        "opening_rating": read_rating,
        "opening_matches": cells.read_whole_number,
        "date": read_day,
        "last_played": read_day,
        "country": read_country,
        "guest": _read_guest,
        "former_clubs": _read_former_clubs,
        "checkpoints": _read_checkpoints,
        "guest_since": read_day,
        "guest_until": read_day,
        "unlisted_since": read_day,
    }
    return {"who": read_who(sheet)} | {name: read_field(sheet, reader, name) for name, reader in readers.items()}


def _read_aliases(cell: str) -> tuple[str, ...]:
    """Return the aliases in a cell that someone has typed, with bars between them."""
    text = cells.read_text(cell, MAX_NAME * 50) or ""
    aliases = [cells.read_text(part, MAX_NAME) for part in text.split(_SEPARATOR)]
    return tuple(filter(None, aliases))


def _read_guest(cell: str) -> bool | None:
    """Return whether the cell says that the player is a guest, by that word or by yes or no. None if it is empty."""
    if cells.is_empty(cell):
        return None
    if cell.casefold() in ("gjest", "guest"):
        return True
    return cells.read_flag(cell)


# What other lists of players share


def read_who(sheet: Sheet) -> Iterator[WrittenPlayer | Fault]:
    """Yield the player whom each row of a list names, or its fault. A shifted row gives the fault for that."""
    players = read_field(sheet, _read_player, "name", "given_name", "surname", "member_number", "player_key")
    return (sheet.shifted.get(row, who) for row, who in zip(sheet.rows, players, strict=True))


def _read_player(name: str, given_name: str, surname: str, number: str, key: str) -> WrittenPlayer:
    """Return the player in a row that has the name whole or in two parts."""
    return cells.read_player(name or f"{given_name} {surname}".strip(), number, key)


def read_optional_day(dates: DateColumn, cell: str) -> date | None:
    """Return the day in a cell of this column, or None for a blank cell or a stand-in such as a dash."""
    if cells.is_empty(cell):
        return None
    return dates.read_day(cell)


def with_club_apart(who: WrittenPlayer) -> WrittenPlayer:
    """Return a player who is written only as `Kari Li (Oslo/Bergen)` with name and club apart. Others are unchanged."""
    has_only_name = who == WrittenPlayer(who.name)
    written = _NAME_WITH_CLUB.fullmatch(who.name or "")
    if has_only_name and written:
        return WrittenPlayer(written["name"], club=written["club"])
    return who


def with_its_club(who: WrittenPlayer, club: str | None) -> WrittenPlayer:
    """Return the player with the club from the row's club column, or else from the brackets after the name."""
    if club:
        return who._replace(club=club)
    return with_club_apart(who)


# The cells of our own export that hold several things


def join_aliases(aliases: Iterable[str]) -> str:
    """Return the aliases sorted in one cell, with bars between them. A bar within an alias is doubled."""
    return _SEPARATOR.join(alias.replace("|", "||") for alias in sorted(aliases))


def _split_exported(cell: str) -> tuple[str, ...]:
    """Return the texts that `join_aliases` has put in one cell."""
    text = cells.read_verbatim(cell, len(cell))
    if not text:
        return ()
    return tuple(clean_text(part.replace("||", "|")) for part in text.split(_SEPARATOR))


def join_clubs(former: Iterable[tuple[date, str | None]]) -> str:
    """Return each transfer's day and the club before it in one cell: `2025-01-01 Oslo | 2026-01-01 Bergen`."""
    return join_aliases(f"{until} {club or ''}".strip() for until, club in former)


def _read_former_clubs(cell: str) -> tuple[tuple[date, str | None], ...]:
    """Return the transfers that `join_clubs` has put in one cell. Raises `BadValueError` for any other text."""
    try:
        return tuple((date.fromisoformat(part[:10]), part[11:] or None) for part in _split_exported(cell))
    except ValueError:
        wrong = fault(
            "invalid_value", "Write each transfer's day and the club before it: 2025-01-01 Oslo | 2026-01-01 Bergen."
        )
        raise BadValueError(wrong) from None


def join_checkpoints(checkpoints: Iterable[WrittenCheckpoint]) -> str:
    """Return a player's checkpoints in one cell. Of two of a kind on one day, only the last counts, and is kept."""
    last_of_each_day = {(checkpoint.day, checkpoint.is_opening): checkpoint for checkpoint in checkpoints}
    return join_aliases(map(_format_checkpoint, last_of_each_day.values()))


def _format_checkpoint(checkpoint: WrittenCheckpoint) -> str:
    """Return a checkpoint as `2024-12-31 1650.5 200 2024-11-02`, and an opening balance with `opening` after that."""
    text = f"{checkpoint.day} {checkpoint.rating} {checkpoint.matches} {checkpoint.last_played}"
    return f"{text} opening" if checkpoint.is_opening else text


def _read_checkpoints(cell: str) -> tuple[WrittenCheckpoint, ...]:
    """Return the checkpoints that `join_checkpoints` has put in one cell. Raises `BadValueError` for any other text."""
    try:
        return tuple(map(_parse_checkpoint, _split_exported(cell)))
    except ValueError:
        wrong = fault(
            "invalid_value",
            "Write each checkpoint's day, rating, matches and day last played: 2024-12-31 1650.5 200 2024-11-02.",
        )
        raise BadValueError(wrong) from None


def _parse_checkpoint(text: str) -> WrittenCheckpoint:
    """Return the checkpoint that `_format_checkpoint` wrote. Raises ValueError for any other text."""
    day, rating, matches, last_played, *rest = text.split()
    return WrittenCheckpoint(
        day=date.fromisoformat(day),
        rating=float(rating),
        matches=int(matches),
        last_played=date.fromisoformat(last_played),
        is_opening=rest == ["opening"],
    )
