"""Read what a tournament's host lists: a sheet of places, and a list of entrants.

A sheet of places has a place and a name in each row, and perhaps a prize, a team, a class and a stage. A *subheading*
is a line within it that names the class or the stage of the rows under it.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from app.faults import BadValueError, Fault, TooLargeError, excerpt, fault
from app.formats.sheets import cells, headings
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import RowFaults, faults_among, read_field
from app.formats.sheets.gathering import Candidate, Sheet, cell_at
from app.formats.sheets.members import read_who, with_club_apart
from app.formats.sheets.sheet import Layout, ListKind, read_sheet
from app.names import MAX_NAME, tidy
from app.tournament.labels import is_intermediate, names_a_stage

MAX_PLACES = 2000
_LONGEST_LABEL = 99
_ROW_NUMBER_HEADINGS = "nr, #, no"
_PLACE = re.compile(
    r"'?(?:delt |nr\.? ?|[=t#])?(?P<best>\d{1,5})(?:[.,]0+|\.|st|nd|rd|th|=)?"
    r"(?: ?[-–—/] ?(?P<worst>\d{1,5})\.?)?(?: ?plass| place)?",
    re.IGNORECASE | re.ASCII,
)
_CLASS = re.compile(
    r".*(?:klassen?|\bclass|division|divisjon)(?: \w)?|mester|masters?|nybegynnere?|beginners?", re.IGNORECASE
)
_BETWEEN_PARTNERS = re.compile(r"(?: ?[/&+] ?| (?:og|and) )(?![^(\[]*[)\]])")
_NUMBERING = re.compile(r"^(?:\d{1,4}[.):]?|[-•*])\s+(?=\S)")

_UNCLEAR_LINE = fault(
    "unclear_row",
    "This row has no place, and the places begin again under it. If it is a heading, put it in a column for the class "
    "or the stage.",
)
_SECOND_LIST = fault(
    "unclear_row", "The places begin again here. Give each list its class or its stage, in a column or above it."
)


def _revise_place_columns(source: Candidate, columns: list[int]) -> list[int]:
    """Return the columns that may hold the place, given those whose headings fit it best.

    A column that numbers the rows may not be the place, if one that is headed "Resultat" has a first place too.
    """
    if not headings.is_among(_ROW_NUMBER_HEADINGS, source.headings[columns[0]]):
        return columns
    rivals = [
        column
        for column, heading in enumerate(source.headings)
        if headings.is_among("resultat, result", heading)
        and any(cell_at(row, column) in ("1", "1.") for row in source.head)
    ]
    return columns + rivals


PLACES = ListKind(
    own_fields={
        "place": ("plass, plassering, place, placing", "pl, position, pos, rank", _ROW_NUMBER_HEADINGS),
        "prize": ("premie, premier, premiebeløp, gevinst, prize, prizes, prize money",),
        "team": ("lag, lagnavn, par, team, pair",),
    },
    other_fields=("event", "class", "stage"),
    missing_headings=fault(
        "unknown_headings", "The sheet needs the headings place and name. Prize, team, class and stage may follow."
    ),
    revise_columns=_revise_place_columns,
)


class WrittenPlace(NamedTuple):
    """One player's place, as a sheet gives it. The row of a pair gives two."""

    row: int
    place: int
    who: WrittenPlayer
    team: str | None
    prize: str | None
    event: str | None
    event_class: str | None
    stage: str | None


class PlacesFile(NamedTuple):
    """A sheet of places that has been read."""

    places: list[WrittenPlace]
    warnings: list[Fault]
    faults: RowFaults


class EntrantsFile(NamedTuple):
    """A list of entrants that has been read. Each player has the number of their line."""

    rows: list[tuple[int, WrittenPlayer]]
    faults: RowFaults


class _RowValues(NamedTuple):
    """What has been read from one row of places. Any of the values may be a `Fault` instead."""

    place: Any
    who: Any
    team: Any
    prize: Any
    event: Any
    event_class: Any
    stage: Any


class _Section(NamedTuple):
    """The event, class and stage that a row of places belongs to."""

    event: Any
    event_class: Any
    stage: Any


def read_places(file: IO[bytes], layout: Layout) -> PlacesFile:
    """Read a sheet of places, and return them with the faults of its rows. More than `MAX_PLACES` are refused.

    A blank place is the one above, and so is a blank event, class or stage while the places rise.
    """
    sheet = read_sheet(file, layout, MAX_PLACES, PLACES)
    reader = _PlacesReader(sheet, list(_read_values(sheet)))
    reader.read_rows()
    return PlacesFile(reader.places, sheet.warnings, reader.faults)


def read_entrants(text: str) -> EntrantsFile:
    """Read a typed or pasted list with one entrant on each line. More than `MAX_PLACES` lines are refused.

    Of a line's cells, the first with a letter is the name. A line with only a number is a member number.
    """
    lines = [(row, line) for row, line in enumerate(text.splitlines(), start=1) if line.strip()]
    if len(lines) > MAX_PLACES:
        raise TooLargeError(fault("too_many_rows", "The list has more than {limit} players.", limit=MAX_PLACES))
    entrants = EntrantsFile([], RowFaults())
    for index, (row, line) in enumerate(lines):
        parts = [_NUMBERING.sub("", tidy(part)) for part in re.split(r"[\t;]", line)]
        is_heading = index == 0 and any(headings.field_of(part) == "name" for part in parts)
        if is_heading:
            continue
        name = next((part for part in parts if any(map(str.isalpha, part))), "")
        number = "" if name else tidy(line).strip("(#)")
        try:
            entrants.rows.append((row, with_club_apart(cells.read_player(name, number, key=""))))
        except BadValueError as error:
            entrants.faults.add(row, error.fault)
    return entrants


class _PlacesReader:
    """Goes down a sheet of places, in which a row may take its place and its section from the rows above."""

    def __init__(self, sheet: Sheet, values: list[_RowValues]) -> None:
        self.places: list[WrittenPlace] = []
        self.faults = RowFaults()
        self._sheet = sheet
        self._values = values
        self._subheadings: dict[str, str] = {}
        """The class and the stage that the last subheadings gave."""
        self._above: WrittenPlace | None = None
        """The last place since the last subheading."""

    def read_rows(self) -> None:
        """Fill `places` and `faults` from all the rows, down to a note that stands under the list."""
        for index, (row, values) in enumerate(zip(self._sheet.rows, self._values, strict=True)):
            stands_apart = index > 0 and row > self._sheet.rows[index - 1] + 1
            lone_text = self._lone_text(index)
            if lone_text is not None:
                if not isinstance(values.place, int) and self._take_subheading(lone_text):
                    continue
                if values.place is None and self._is_followed_by_first_place(index):
                    self.faults.add(row, _UNCLEAR_LINE)
                    continue
                if stands_apart and not any(below.place for below in self._values[index:]):  # A note under the list.
                    break
            self._read_row(row, values, stands_apart=stands_apart)

    def _lone_text(self, index: int) -> str | None:
        """Return the text of the row's only filled cell, without a last colon, or None unless it has just one."""
        filled = [column[index] for column in self._sheet.columns.values() if column[index]]
        if len(filled) != 1:
            return None
        return filled[0].rstrip(":")

    def _take_subheading(self, text: str) -> bool:
        """Give the rows below the class or the stage that the text names, and return whether it names one."""
        label = excerpt(text, _LONGEST_LABEL)
        if names_a_stage(text):
            self._subheadings["stage"] = label
        elif _CLASS.fullmatch(text) or is_intermediate(text):
            self._subheadings = {"class": label}
        else:
            return False
        self._above = None
        return True

    def _is_followed_by_first_place(self, index: int) -> bool:
        """Return whether the next row has the place 1."""
        return index + 1 < len(self._values) and self._values[index + 1].place == 1

    def _read_row(self, row: int, values: _RowValues, *, stands_apart: bool) -> None:
        """Add a row's places, or else its faults. It `stands_apart` if there is an empty row above it."""
        place = values.place
        section = _Section(
            values.event,
            values.event_class or self._subheadings.get("class"),
            values.stage or self._subheadings.get("stage"),
        )
        if above := self._above:
            section_above = _Section(above.event, above.event_class, above.stage)
            begins_again = place == 1 and above.place > 1
            if stands_apart and begins_again and section == section_above:
                self.faults.add(row, _SECOND_LIST)
                return
            goes_on = place is None or (isinstance(place, int) and place >= max(above.place, 2))
            names_no_other_section = all(new in (None, old) for new, old in zip(section, section_above, strict=True))
            if goes_on and names_no_other_section:
                place = place or above.place
                section = section_above
        if row_faults := faults_among(values):
            self.faults.add(row, *row_faults)
        elif place is None:
            self.faults.add(row, fault("required", "This must be filled in.", field="place"))
        else:
            self._add_places(row, place, values, section)

    def _add_places(self, row: int, place: int, values: _RowValues, section: _Section) -> None:
        """Give the place to the row's player, or to each of its partners. More than `MAX_PLACES` are refused."""
        partners = _split_partners(values.who)
        team = values.team or None
        if not team and len(partners) > 1:
            team = excerpt(values.who.name, _LONGEST_LABEL)
        self.places += [WrittenPlace(row, place, partner, team, values.prize, *section) for partner in partners]
        self._above = self.places[-1]
        if len(self.places) > MAX_PLACES:
            raise TooLargeError(
                fault("too_many_rows", "The sheet places more than {limit} players. Split it.", limit=MAX_PLACES)
            )


def _read_values(sheet: Sheet) -> Iterator[_RowValues]:
    """Yield what each row of a sheet of places says by itself."""
    columns = _RowValues(
        place=read_field(sheet, _read_place, "place"),
        who=read_who(sheet),
        team=read_field(sheet, cells.read_label, "team"),
        prize=read_field(sheet, cells.read_label, "prize"),
        event=read_field(sheet, partial(cells.read_text, longest=MAX_NAME), "event"),
        event_class=read_field(sheet, cells.read_label, "class"),
        stage=read_field(sheet, cells.read_label, "stage"),
    )
    return map(_RowValues._make, zip(*columns, strict=True))


def _read_place(cell: str) -> int | None:
    """Return the place in a cell, where 3, 3., 3rd, =3 and 3–4 are all third. A blank gives None."""
    if not cell:
        return None
    if written := _PLACE.fullmatch(cells.expand_scientific(cell)):
        best = int(written["best"])
        worst = int(written["worst"] or best)
        if 1 <= best <= worst:
            return best
    raise BadValueError(fault("invalid_place", "“{value}” is not a place. Write it as 1 or 3-4.", value=excerpt(cell)))


def _split_partners(who: WrittenPlayer) -> list[WrittenPlayer]:
    """Return the players in one cell: `Kari Li / Ola Berg` is a pair, and `Kari Li (Oslo/Bergen)` is one player."""
    has_only_name = who == WrittenPlayer(who.name)
    if not has_only_name:
        return [who]
    parts = _BETWEEN_PARTNERS.split(who.name or "")
    are_names = all(part[:1].isalnum() and not re.search(" [-–] ", part) for part in parts)
    if not are_names:
        return [with_club_apart(who)]
    return [with_club_apart(WrittenPlayer(name)) for name in parts]
