"""The options of an import, and the file once it is read."""

import re
from dataclasses import dataclass, field
from typing import IO, Annotated, Literal, cast

from pydantic import AfterValidator, Field

from app.faults import BadValueError, Fault, excerpt, fault
from app.formats.sheets import headings
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.dates import DateOrder
from app.formats.sheets.members import Member, read_members
from app.formats.sheets.reader import RowFaults
from app.formats.sheets.results import Result, read_results
from app.formats.sheets.sheet import Layout, SheetKind, read_sheet
from app.names import clean_text, name_key
from app.services.core.fields import Day, Id, Input, Length, Name
from app.services.imports.comparing.lines import EditChoice
from app.services.players import NEW, SAME_AS

UPLOAD_BYTES = 20 * 1024 * 1024
LIST_BYTES = 2 * 1024 * 1024
"""For a sheet of places or of points."""
UPLOAD_ROWS, COMMAND_LINE_ROWS = 200_000, 1_000_000


def _column(text: str) -> str:
    heading, _, target = clean_text(text).rpartition("=")
    if not heading or target.strip() not in headings.FIELDS:
        raise BadValueError(
            fault(
                "invalid_mapping",
                "Write “{value}” as HEADING=FIELD, where the field is one of: {fields}.",
                value=excerpt(text),
                fields=", ".join(headings.FIELDS),
            )
        )
    return f"{heading}={target.strip()}"


def _choice(text: str) -> str:
    name, _, target = clean_text(text, 410).rpartition("=")
    if not name or not (
        target == NEW or target.removeprefix(SAME_AS) not in (target, "") or (target.isascii() and target.isdigit())
    ):
        raise BadValueError(fault("invalid_mapping", "Write “{value}” as NAME=ID or NAME=new.", value=excerpt(text)))
    return f"{name}={target}"


def _edit(text: str) -> str:
    if not re.fullmatch(r"\d{1,9}=(keep|correct|add)", text, re.ASCII):
        raise BadValueError(
            fault("invalid_mapping", "Write “{value}” as ROW=correct, ROW=keep or ROW=add.", value=excerpt(text))
        )
    return text


class ImportOptions(Input):
    create_players: bool = Field(default=False, description="Add the names that nobody has as new players.")
    dry_run: bool = Field(default=False, description="Show what would happen, and store nothing.")
    on_overlap: Literal["refuse", "skip", "add"] = Field(
        default="refuse", description="What to do with rows that equal stored matches."
    )
    skip_faulty: bool = Field(default=False, description="Leave out faulty rows and list them.")
    date: Day | None = Field(default=None, description="For rows without a date.")
    length: Length | None = Field(default=None, description="For rows without a length.")
    event: Name | None = Field(default=None, description="For rows without an event, by name.")
    event_id: Id | None = Field(default=None, description="For rows without an event, by id.")
    date_order: DateOrder | None = Field(default=None, description="Whether 1/3/2025 has the day or the month first.")
    sheet: Name | None = Field(default=None, description="Which sheet of a workbook to read.")
    first_row: Annotated[int, Field(ge=1, le=60)] | None = Field(
        default=None, description="The first row of data, where the headings are not recognised."
    )
    column: list[Annotated[str, AfterValidator(_column)]] = Field(
        default=[], description="HEADING=FIELD or LETTER=FIELD, as in `B=winner`. May be repeated."
    )
    player: list[Annotated[str, AfterValidator(_choice)]] = Field(
        default=[],
        description="NAME=ID or NAME=new settles a name in the file, and is remembered. "
        "NAME=new:OTHER says that two names are one new player. May be repeated.",
    )
    year: Annotated[int, Field(ge=1970, le=9999)] | None = Field(default=None, description="For dates without one.")
    on_edit: EditChoice = Field(
        default="keep", description="For an edited row: keep the stored match, correct it, or add a rematch."
    )
    edit: list[Annotated[str, AfterValidator(_edit)]] = Field(
        default=[], description="ROW=correct, ROW=keep or ROW=add settles one edited row. May be repeated."
    )
    on_missing: Literal["keep", "void"] = Field(
        default="keep", description="For the matches of an earlier import that have left the file."
    )
    void: list[Id] = Field(default=[], description="The id of one such match to void. May be repeated.")
    on_change: Literal["refuse", "keep", "apply"] = Field(
        default="refuse", description="For a player list's transfers and new names: refuse the file, keep or apply."
    )
    transfer: list[Id] = Field(default=[], description="The row of one transfer to apply. May be repeated.")
    rename: list[Id] = Field(default=[], description="The row of one new name to apply. May be repeated.")
    club_since: Day | None = Field(default=None, description="The day of the transfers. Today, if left out.")

    @property
    def edit_choices(self) -> dict[int, EditChoice]:
        return {int(row): cast(EditChoice, choice) for row, _, choice in (each.partition("=") for each in self.edit)}

    @property
    def layout(self) -> Layout:
        return Layout(self.sheet, dict(each.rpartition("=")[::2] for each in self.column), self.first_row)

    @property
    def choices(self) -> dict[str, str]:
        return {name_key(name): target for name, _, target in (each.rpartition("=") for each in self.player)}


@dataclass(slots=True)
class ReadFile:
    name: str
    kind: SheetKind
    ignored_columns: list[str]
    warnings: list[Fault]
    faults: RowFaults = field(default_factory=RowFaults)
    results: list[Result] = field(default_factory=list)
    members: list[Member] = field(default_factory=list)
    sheet: str = ""

    @property
    def people(self) -> list[WrittenPlayer]:
        """Each way in which the file names a player, in order of appearance."""
        if self.members:
            return list(dict.fromkeys(member.who for member in self.members))
        return list(dict.fromkeys(who for result in self.results for who in (result.winner, result.loser)))


def read_file(file: IO[bytes], name: str, options: ImportOptions, max_rows: int = UPLOAD_ROWS) -> ReadFile:
    sheet = read_sheet(file, options.layout, max_rows)
    read = ReadFile(excerpt(name, 200), sheet.kind, sheet.ignored, sheet.warnings, sheet=excerpt(sheet.name, 200))
    day, order, year = options.date, options.date_order, options.year
    if sheet.kind == "players":
        read.members = read_members(sheet, read.faults, day=day, date_order=order, year=year)
    else:
        read.results = read_results(sheet, read.faults, day=day, length=options.length, date_order=order, year=year)
    return read
