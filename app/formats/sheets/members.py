"""Rows of a player list: a name, and perhaps a club, a member number, a country and an opening balance."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from app.countries import CountryCodes, code_of
from app.faults import BadValueError, Fault, fault
from app.formats.sheets import cells
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.dates import DateColumn, DateOrder
from app.formats.sheets.fields import RowFaults, read_field
from app.formats.sheets.gathering import Sheet
from app.names import MAX_NAME, clean_text

ALIAS_SEPARATOR = " | "
_DATED_MARKS = ("guest_since", "guest_until", "unlisted_since")


class WrittenCheckpoint(NamedTuple):
    day: date
    rating: float
    matches: int
    last_played: date
    is_opening: bool


class Member(NamedTuple):
    row: int
    who: WrittenPlayer
    club: str | None
    aliases: tuple[str, ...]
    start_rating: float | None
    opening: dict[str, Any] | None
    """`read_rating`, `matches`, `date` and `last_played`."""
    country: str | None = None
    guest: bool | None = None
    former_clubs: tuple[tuple[date, str | None], ...] = ()
    """Each transfer's day, with the club before it."""
    checkpoints: tuple[WrittenCheckpoint, ...] = ()
    guest_since: date | None = None
    guest_until: date | None = None
    unlisted_since: date | None = None


def read_who(sheet: Sheet) -> Iterator[WrittenPlayer | Fault]:
    found = read_field(sheet, _who, "name", "given_name", "surname", "member_number", "player_key")
    return (sheet.shifted.get(row) or who for row, who in zip(sheet.rows, found, strict=True))


def _who(name: str, given: str, surname: str, number: str, key: str) -> WrittenPlayer:
    return cells.read_player(name or f"{given} {surname}".strip(), number, key)


def with_club_apart(who: WrittenPlayer) -> WrittenPlayer:
    """`Kari Li (Oslo/Bergen)`, as lists of places and points are written."""
    found = who == WrittenPlayer(who.name) and re.fullmatch(r"(.+?) ?[(\[]([^()\[\]]+)[)\]]", who.name or "")
    return WrittenPlayer(found[1], club=found[2]) if found else who


def with_its_club(who: WrittenPlayer, club: str | None) -> WrittenPlayer:
    """The player with the club from the row's club column, or else from the brackets after the name."""
    return who._replace(club=club) if club else with_club_apart(who)


def join_aliases(aliases: Iterable[str]) -> str:
    """For our own export. A bar within an alias is doubled."""
    return ALIAS_SEPARATOR.join(alias.replace("|", "||") for alias in sorted(aliases))


def _exported_aliases(cell: str) -> tuple[str, ...]:
    whole = cells.read_verbatim(cell, len(cell))
    return tuple(clean_text(part.replace("||", "|")) for part in whole.split(ALIAS_SEPARATOR)) if whole else ()


def _aliases(cell: str) -> tuple[str, ...]:
    whole = cells.read_text(cell, MAX_NAME * 50) or ""
    return tuple(alias for part in whole.split(ALIAS_SEPARATOR) if (alias := cells.read_text(part, MAX_NAME)))


def read_club(cell: str) -> str | None:
    return None if cells.is_empty(cell) else cells.read_text(cell, MAX_NAME)


def _guest(cell: str) -> bool | None:
    return None if cells.is_empty(cell) else cell.casefold() in ("gjest", "guest") or cells.read_flag(cell)


def join_clubs(former: Iterable[tuple[date, str | None]]) -> str:
    return join_aliases(f"{until} {club or ''}".strip() for until, club in former)


def _former_clubs(cell: str) -> tuple[tuple[date, str | None], ...]:
    try:
        return tuple((date.fromisoformat(each[:10]), each[11:] or None) for each in _exported_aliases(cell))
    except ValueError:
        wrong = fault(
            "invalid_value", "Write each transfer's day and the club before it: 2025-01-01 Oslo | 2026-01-01 Bergen."
        )
        raise BadValueError(wrong) from None


def join_checkpoints(checkpoints: Iterable[WrittenCheckpoint]) -> str:
    """Of two on one day, only the one that counts."""
    last = {(each.day, each.is_opening): each for each in checkpoints}.values()
    return join_aliases(" ".join([*map(str, each[:4]), *["opening"] * each.is_opening]) for each in last)


def _checkpoints(cell: str) -> tuple[WrittenCheckpoint, ...]:
    try:
        return tuple(
            WrittenCheckpoint(
                date.fromisoformat(day), float(rating), int(matches), date.fromisoformat(last), more == ["opening"]
            )
            for day, rating, matches, last, *more in map(str.split, _exported_aliases(cell))
        )
    except ValueError:
        wrong = fault(
            "invalid_value",
            "Write each checkpoint's day, rating, matches and day last played: 2024-12-31 1650.5 200 2024-11-02.",
        )
        raise BadValueError(wrong) from None


def read_members(
    sheet: Sheet,
    faults: RowFaults,
    *,
    day: date | None,
    date_order: DateOrder | None,
    year: int | None = None,
    country_codes: CountryCodes | None = None,
) -> list[Member]:
    """`day` is the date of the opening balances that have none."""
    days = [cell for name in ("date", "last_played", *_DATED_MARKS) for cell in sheet.columns.get(name, ())]
    dates = DateColumn(days, date_order, year)
    is_ours = sheet.is_open_data
    read_rating = cells.read_exact_rating if is_ours else cells.read_rating

    def read_day(cell: str) -> date | None:
        return None if cells.is_empty(cell) else dates.read(cell)[0]

    def read_country(cell: str) -> str | None:
        is_namibia = is_ours and cell == "NA"
        return None if cells.is_empty(cell) and not is_namibia else code_of(cell, country_codes)

    fields: list[Iterator[Any]] = [
        read_who(sheet),
        read_field(sheet, partial(cells.read_verbatim, longest=MAX_NAME) if is_ours else read_club, "club"),
        read_field(sheet, _exported_aliases if is_ours else _aliases, "aliases"),
        read_field(sheet, read_rating, "start_rating"),
        read_field(sheet, read_rating, "opening_rating"),
        read_field(sheet, cells.read_whole_number, "opening_matches"),
        read_field(sheet, read_day, "date"),
        read_field(sheet, read_day, "last_played"),
        read_field(sheet, read_country, "country"),
        read_field(sheet, _guest, "guest"),
        read_field(sheet, _former_clubs, "former_clubs"),
        read_field(sheet, _checkpoints, "checkpoints"),
        *(read_field(sheet, read_day, name) for name in _DATED_MARKS),
    ]
    members = []
    for row, values in zip(sheet.rows, zip(*fields, strict=True), strict=True):
        who, club, aliases, start_rating, rating, matches, opened, last_played, *more = values
        opening = {"rating": rating, "matches": matches, "date": opened or day, "last_played": last_played}
        if wrong := [each for each in values if isinstance(each, Fault)]:
            faults.add(row, *wrong)
            continue
        who = who if who.key else who._replace(club=club)
        if rating is None and not matches:
            members.append(Member(row, who, club, aliases, start_rating, None, *more))
        elif None in (rating, matches, opening["date"]):
            faults.add(
                row,
                fault(
                    "incomplete_opening",
                    "An opening balance needs a rating, a number of matches and a date. "
                    "One date can be given for the whole file.",
                ),
            )
        else:
            members.append(Member(row, who, club, aliases, start_rating, opening, *more))
    return members
