"""A sheet of places: a place and a name, and perhaps a prize, a team, a class and a stage."""

import re
from typing import IO, Any, NamedTuple

from app.faults import BadValueError, Fault, TooLargeError, excerpt, fault
from app.formats.sheets import cells, headings
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import RowFaults, read_field
from app.formats.sheets.gathering import Candidate
from app.formats.sheets.members import read_who, with_club_apart
from app.formats.sheets.sheet import Layout, ListKind, read_sheet
from app.names import MAX_NAME, tidy
from app.tournament.labels import is_intermediate, names_a_stage

MAX_PLACES = 2000
_ROW_NUMBERS = "nr, #, no"


def _narrow(source: Candidate, places: list[int]) -> list[int]:
    """A column that numbers the rows may not be the place, if one with the result has a first place too."""
    if headings.rank_among([_ROW_NUMBERS], source.headings[places[0]]) is None:
        return places
    results = [n for n, x in enumerate(source.headings) if headings.rank_among(["resultat, result"], x) is not None]
    return places + [n for n in results if any(row[n : n + 1] in (["1"], ["1."]) for row in source.head)]


PLACES = ListKind(
    {
        "place": ("plass, plassering, place, placing", "pl, position, pos, rank", _ROW_NUMBERS),
        "prize": ("premie, premier, premiebeløp, gevinst, prize, prizes, prize money",),
        "team": ("lag, lagnavn, par, team, pair",),
    },
    ("event", "class", "stage"),
    fault("unknown_headings", "The sheet needs the headings place and name. Prize, team, class and stage may follow."),
    _narrow,
)
_CLASS = re.compile(
    r".*(?:klassen?|\bclass|division|divisjon)(?: \w)?|mester|masters?|nybegynnere?|beginners?", re.IGNORECASE
)
_UNCLEAR_LINE = fault(
    "unclear_row",
    "This row has no place, and the places begin again under it. If it is a heading, put it in a column for the class "
    "or the stage.",
)
_SECOND_LIST = fault(
    "unclear_row", "The places begin again here. Give each list its class or its stage, in a column or above it."
)
_PLACE = re.compile(
    r"'?(?:delt |nr\.? ?|[=t#])?(\d{1,5})(?:[.,]0+|\.|st|nd|rd|th|=)?(?: ?[-–—/] ?(\d{1,5})\.?)?(?: ?plass| place)?",
    re.IGNORECASE | re.ASCII,
)
_PARTNERS = re.compile(r"(?: ?[/&+] ?| (?:og|and) )(?![^(\[]*[)\]])")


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
    faults: RowFaults


def _place(cell: str) -> int | None:
    """3, 3., 3rd, =3 and 3–4 are all third."""
    if not cell:
        return None
    if (found := _PLACE.fullmatch(cells.expand_scientific(cell))) and 1 <= int(found[1]) <= int(found[2] or found[1]):
        return int(found[1])
    raise BadValueError(fault("invalid_place", "“{value}” is not a place. Write it as 1 or 3-4.", value=excerpt(cell)))


def _label(cell: str) -> str | None:
    return None if cells.is_empty(cell) else cells.read_text(cell)


def _partners(who: WrittenPlayer) -> list[WrittenPlayer]:
    """`Kari Li / Ola Berg` is a pair, and `Kari Li (Oslo/Bergen)` one player with her clubs."""
    if who != WrittenPlayer(who.name):
        return [who]
    parts = _PARTNERS.split(who.name or "")
    are_names = all(each[:1].isalnum() and not re.search(" [-–] ", each) for each in parts)
    return [with_club_apart(WrittenPlayer(name)) for name in (parts if are_names else [who.name])]


def _heading(text: str) -> str | None:
    """The field that a line within the list gives to the rows under it."""
    if names_a_stage(text):
        return "stage"
    return "class" if _CLASS.fullmatch(text) or is_intermediate(text) else None


def read_places(file: IO[bytes], layout: Layout) -> PlacesFile:
    """A blank place is the one above, and so is a blank class while the places rise."""
    sheet = read_sheet(file, layout, MAX_PLACES, PLACES)
    numbers = list(read_field(sheet, _place, "place"))
    fields: list[Any] = [numbers, read_who(sheet), *(read_field(sheet, _label, name) for name in ("team", "prize"))]
    fields += [read_field(sheet, lambda cell: cells.read_text(cell, MAX_NAME), "event")]
    fields += [read_field(sheet, _label, name) for name in ("class", "stage")]
    faults, places, under = RowFaults(), list[WrittenPlace](), dict[str, str]()
    above: WrittenPlace | None = None
    for n, (row, values) in enumerate(zip(sheet.rows, zip(*fields, strict=True), strict=True)):
        place, who, team, prize, event, event_class, stage = values
        filled = [column[n].rstrip(":") for column in sheet.columns.values() if column[n]]
        if len(filled) == 1 and not isinstance(place, int) and (field := _heading(filled[0])):
            under, above = (under if field == "stage" else {}) | {field: excerpt(filled[0], 99)}, None
            continue
        if len(filled) == 1 and place is None and numbers[n + 1 : n + 2] == [1]:
            faults.add(row, _UNCLEAR_LINE)
            continue
        labels = [event, event_class or under.get("class"), stage or under.get("stage")]
        stands_apart = n > 0 and row > sheet.rows[n - 1] + 1
        if stands_apart and len(filled) == 1 and not any(numbers[n:]):  # A note under the list.
            break
        if stands_apart and above and place == 1 < above.place and labels == [*above[5:]]:
            faults.add(row, _SECOND_LIST)
            continue
        goes_on = above and (place is None or (isinstance(place, int) and place >= max(above.place, 2)))
        if above and goes_on and all(new in (None, old) for new, old in zip(labels, above[5:], strict=True)):
            place, labels = place or above.place, [*above[5:]]
        if wrong := [each for each in values if isinstance(each, Fault)]:
            faults.add(row, *wrong)
        elif place is None:
            faults.add(row, fault("required", "This must be filled in.", field="place"))
        else:
            partners = _partners(who)
            team = team or (excerpt(who.name, 99) if len(partners) > 1 else None)
            places += [WrittenPlace(row, place, each, team, prize, *labels) for each in partners]
            above = places[-1]
        if len(places) > MAX_PLACES:
            raise TooLargeError(
                fault("too_many_rows", "The sheet places more than {limit} players. Split it.", limit=MAX_PLACES)
            )
    return PlacesFile(places, sheet.warnings, faults)


_NUMBERING = re.compile(r"^(?:\d{1,4}[.):]?|[-•*])\s+(?=\S)")


class EntrantsFile(NamedTuple):
    rows: list[tuple[int, WrittenPlayer]]
    faults: RowFaults


def read_entrants(text: str) -> EntrantsFile:
    """Of a line's cells, the first with a letter is the name. A line with only a number is a member number."""
    lines = [(row, line) for row, line in enumerate(text.splitlines(), start=1) if line.strip()]
    if len(lines) > MAX_PLACES:
        raise TooLargeError(fault("too_many_rows", "The list has more than {limit} players.", limit=MAX_PLACES))
    found = EntrantsFile([], RowFaults())
    for row, line in lines:
        parts = [_NUMBERING.sub("", tidy(each)) for each in re.split(r"[\t;]", line)]
        if row == lines[0][0] and any(headings.field_of(each) == "name" for each in parts):
            continue
        name = next((each for each in parts if any(map(str.isalpha, each))), "")
        try:
            who = cells.read_player(name, "" if name else tidy(line).strip("(#)"), "")
            found.rows.append((row, with_club_apart(who)))
        except BadValueError as error:
            found.faults.add(row, error.fault)
    return found
