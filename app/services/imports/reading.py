"""The options of an import, and the file once it is read."""

import re
from dataclasses import dataclass, field
from itertools import chain
from typing import IO, Annotated, Literal, cast

from pydantic import AfterValidator, Field
from pydantic.json_schema import SkipJsonSchema

from app.countries import CountryCodes
from app.faults import BadValueError, Fault, excerpt, fault
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.dates import DateOrder
from app.formats.sheets.fields import MAX_LISTED, RowFaults
from app.formats.sheets.gathering import Remark, SheetKind
from app.formats.sheets.members import Member, read_members
from app.formats.sheets.results import BYE_LEFT_OUT, Glimpse, Result, read_results
from app.formats.sheets.sheet import read_sheet
from app.services.core.fields import Day, Id, Length, Name
from app.services.imports.comparing.lines import EditChoice
from app.services.matches import EditAnswer, RowAnswers, SenderAnswers
from app.services.players import SheetOptions

UPLOAD_BYTES = 20 * 1024 * 1024
LIST_BYTES = 2 * 1024 * 1024
"""For a sheet of places or of points."""
UPLOAD_ROWS, COMMAND_LINE_ROWS = 200_000, 1_000_000


def _edit(text: str) -> str:
    if not re.fullmatch(r"\d{1,9}=(keep|correct|add)", text, re.ASCII):
        raise BadValueError(
            fault("invalid_mapping", "Write “{value}” as ROW=correct, ROW=keep or ROW=add.", value=excerpt(text))
        )
    return text


def _remark(text: str) -> str:
    if not re.fullmatch(r"\d{1,9}=(follow|ignore)", text, re.ASCII):
        raise BadValueError(
            fault("invalid_mapping", "Write “{value}” as ROW=follow or ROW=ignore.", value=excerpt(text))
        )
    return text


def _conflict(text: str) -> str:
    if not re.fullmatch(r"\d{1,9}=(keep|correct)", text, re.ASCII):
        raise BadValueError(
            fault("invalid_mapping", "Write “{value}” as ROW=correct or ROW=keep.", value=excerpt(text))
        )
    return text


class ImportOptions(SheetOptions, SenderAnswers, RowAnswers):
    on_overlap: Literal["refuse", "skip", "add"] | SkipJsonSchema[None] = Field(
        default=None, description="For rows that equal stored matches. An answer about edits implies `skip`."
    )
    date: Day | None = Field(default=None, description="For rows without a date.")
    length: Length | None = Field(default=None, description="For rows without a length.")
    event: Name | None = Field(default=None, description="For rows without an event, by name.")
    event_id: Id | None = Field(default=None, description="For rows without an event, by id.")
    date_order: DateOrder | None = Field(default=None, description="Whether 1/3/2025 has the day or the month first.")
    year: Annotated[int, Field(ge=1970, le=9999)] | None = Field(default=None, description="For dates without one.")
    day_order: Literal["top_first", "bottom_first"] | None = Field(
        default=None, description="Which of a day's rows was played first."
    )
    midnight: Literal["next_day", "same_day"] | None = Field(
        default=None, description="For a small hour that follows an evening."
    )
    remark: list[Annotated[str, AfterValidator(_remark)]] = Field(
        default=[], description="ROW=follow or ROW=ignore, for a remark that a match does not count. May be repeated."
    )
    on_edit: EditChoice | SkipJsonSchema[None] = Field(
        default=None, description="For an edited row: keep the stored match, correct it, or add a rematch."
    )
    edit: list[Annotated[str, AfterValidator(_edit)]] = Field(
        default=[], description="ROW=correct, ROW=keep or ROW=add settles one edited row. May be repeated."
    )
    conflict: list[Annotated[str, AfterValidator(_conflict)]] = Field(
        default=[], description="ROW=correct or ROW=keep does as `on_conflict` for one row. May be repeated."
    )
    on_missing: Literal["keep", "void"] | SkipJsonSchema[None] = Field(
        default=None, description="For an earlier import's matches that have left the file. `void` is for its period."
    )
    void: list[Id] = Field(default=[], description="The id of one such match to void. May be repeated.")
    on_change: Literal["refuse", "keep", "apply"] = Field(
        default="refuse", description="For a player list's transfers and new names: refuse the file, keep or apply."
    )
    transfer: list[Id] = Field(default=[], description="The row of one transfer to apply. May be repeated.")
    rename: list[Id] = Field(default=[], description="The row of one new name to apply. May be repeated.")
    club_since: Day | None = Field(default=None, description="The day of the transfers. Today, if left out.")
    country_codes: CountryCodes | None = Field(default=None, description="Whether BRN is Bahrain or Brunei.")

    @property
    def edit_choices(self) -> dict[int, EditChoice]:
        return {int(row): cast(EditChoice, choice) for row, _, choice in (each.partition("=") for each in self.edit)}

    @property
    def conflict_choices(self) -> dict[int, EditAnswer]:
        return {int(row): cast(EditAnswer, choice) for row, choice in (each.split("=") for each in self.conflict)}

    @property
    def overlap(self) -> str:
        is_a_new_version = (
            self.on_edit or self.on_missing or self.edit or self.void or self.on_conflict or self.conflict
        )
        return self.on_overlap or ("skip" if is_a_new_version else "refuse")


@dataclass(slots=True)
class ReadFile:
    name: str
    kind: SheetKind
    ignored_columns: list[str]
    warnings: list[Fault]
    faults: RowFaults = field(default_factory=RowFaults)
    results: list[Result] = field(default_factory=list)
    byes: list[Result] = field(default_factory=list)
    members: list[Member] = field(default_factory=list)
    sheet: str = ""
    remarks: dict[int, Remark] = field(default_factory=dict)
    glimpses: dict[int, Glimpse] = field(default_factory=dict)

    @property
    def people(self) -> dict[WrittenPlayer, int]:
        """Each way in which the file names a player, with its first row, in order of appearance."""
        found: dict[WrittenPlayer, int] = {}
        for member in self.members:
            found.setdefault(member.who, member.row)
        for result in chain(self.results, self.byes):
            found.setdefault(result.winner, result.row)
            found.setdefault(result.loser, result.row)
        return found


def read_file(file: IO[bytes], name: str, options: ImportOptions, max_rows: int = UPLOAD_ROWS) -> ReadFile:
    sheet = read_sheet(file, options.layout, max_rows)
    read = ReadFile(excerpt(name, 200), sheet.kind, sheet.ignored, sheet.warnings, sheet=excerpt(sheet.name, 200))
    day, order, year = options.date, options.date_order, options.year
    if sheet.kind == "players":
        read.members = read_members(
            sheet, read.faults, day=day, date_order=order, year=year, country_codes=options.country_codes
        )
    else:
        read.remarks, byes = sheet.remarks, list[Result]()
        read.results = read_results(
            sheet,
            read.faults,
            day=day,
            length=options.length,
            date_order=order,
            year=year,
            glimpses=read.glimpses,
            byes=byes,
        )
        has_event = bool(options.event or options.event_id)
        read.byes = [each for each in byes if has_event or each.details.named_event]
        read.warnings += [BYE_LEFT_OUT.at(row=x.row) for x in byes if not (has_event or x.details.named_event)][
            :MAX_LISTED
        ]
        read.warnings.sort(key=lambda each: each.row or 0)
    return read
