"""A sheet of places: a place and a name, and perhaps a prize, a team, a class and a stage."""

import re
from typing import IO, Any, NamedTuple

from app.faults import BadValueError, Fault, TooLargeError, excerpt, fault
from app.formats.sheets import cells
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.members import read_who
from app.formats.sheets.reader import RowFaults, read_field
from app.formats.sheets.sheet import read_list
from app.names import MAX_NAME

MAX_PLACES = 2000
_HEADINGS = {
    "place": "plass, plassering, pl, nr, #, place, placing, position, pos, rank, no",
    "prize": "premie, premier, premiebeløp, gevinst, prize, prizes, prize money",
    "team": "lag, lagnavn, par, team, pair",
}
_UNCLEAR = fault(
    "unknown_headings", "The sheet needs the headings place and name. Prize, team, class and stage may follow."
)
_PLACE = re.compile(
    r"'?(?:delt |nr\.? ?|[=t#])?(\d{1,5})(?:[.,]0+|\.|st|nd|rd|th|=)?(?: ?[-–—/] ?(\d{1,5})\.?)?(?: ?plass| place)?",
    re.IGNORECASE | re.ASCII,
)
_PARTNERS = re.compile(r" ?[/&+] ?| (?:og|and) ")


class WrittenPlace(NamedTuple):
    row: int
    place: int
    who: WrittenPlayer
    team: str | None
    prize: str | None
    event: str | None
    event_class: str | None
    stage: str | None


class PlacesFile(NamedTuple):
    places: list[WrittenPlace]
    warnings: list[Fault]


def _place(cell: str) -> int | None:
    """3, 3., 3rd, =3 and 3–4 are all third."""
    if not cell:
        return None
    if (found := _PLACE.fullmatch(cells.plain_number(cell))) and 1 <= int(found[1]) <= int(found[2] or found[1]):
        return int(found[1])
    raise BadValueError(fault("invalid_place", "“{value}” is not a place. Write it as 1 or 3-4.", value=excerpt(cell)))


def _label(cell: str) -> str | None:
    return None if cells.is_empty(cell) else cells.text(cell)


def _partners(who: WrittenPlayer) -> list[WrittenPlayer]:
    names = _PARTNERS.split(who.name or "") if who == WrittenPlayer(who.name) else []
    return [WrittenPlayer(name) for name in names] if len(names) > 1 and all(names) else [who]


def read_places(file: IO[bytes]) -> PlacesFile:
    """A blank place is the one above, and so is a blank class while the places rise. `Kari Li / Ola Berg` is a pair."""
    sheet = read_list(file, _HEADINGS, ("event", "class", "stage"), _UNCLEAR, MAX_PLACES)
    fields: list[Any] = [read_field(sheet, _place, "place"), read_who(sheet)]
    fields += [read_field(sheet, _label, name) for name in ("team", "prize")]
    fields += [read_field(sheet, lambda cell: cells.text(cell, MAX_NAME), "event")]
    fields += [read_field(sheet, _label, name) for name in ("class", "stage")]
    faults, places = RowFaults(), list[WrittenPlace]()
    for row, values in zip(sheet.rows, zip(*fields, strict=True), strict=True):
        place, who, team, prize, *labels = values
        goes_on = places and (place is None or (isinstance(place, int) and place >= max(places[-1].place, 2)))
        if goes_on and all(new in (None, old) for new, old in zip(labels, places[-1][5:], strict=True)):
            place, labels = place or places[-1].place, [*places[-1][5:]]
        if wrong := [each for each in values if isinstance(each, Fault)]:
            faults.add(row, *wrong)
        elif place is None:
            faults.add(row, fault("required", "This must be filled in.", field="place"))
        else:
            partners = _partners(who)
            team = team or (excerpt(who.name, 99) if len(partners) > 1 else None)
            places += [WrittenPlace(row, place, each, team, prize, *labels) for each in partners]
        if len(places) > MAX_PLACES:
            raise TooLargeError(
                fault("too_many_rows", "The sheet places more than {limit} players. Split it.", limit=MAX_PLACES)
            )
    if faults.by_row:
        raise faults.error()
    return PlacesFile(places, sheet.warnings)
