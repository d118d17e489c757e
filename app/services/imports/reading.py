"""The options of an import, and the reading of its file into rows. It needs no database, and so no write lock."""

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
from app.formats.sheets.gathering import Remark, Sheet, SheetKind
from app.formats.sheets.members import Member, read_members
from app.formats.sheets.results import BYE_LEFT_OUT, Glimpse, Result, read_results
from app.formats.sheets.sheet import read_sheet
from app.services.core.fields import Day, Id, Length, Name
from app.services.imports.comparing.edits import EditChoice
from app.services.matches import EditAnswer, RowAnswers, SenderAnswers
from app.services.players import MemberYear, SheetOptions

UPLOAD_BYTES = 20 * 1024 * 1024
LIST_BYTES = 2 * 1024 * 1024
"""For a sheet of places or of points."""
UPLOAD_ROWS = 200_000
COMMAND_LINE_ROWS = 1_000_000


def _check_edit_answer(text: str) -> str:
    """Return the text, or refuse it unless it reads ROW=correct, ROW=keep or ROW=add."""
    if not re.fullmatch(r"\d{1,9}=(keep|correct|add)", text, re.ASCII):
        raise BadValueError(
            fault("invalid_mapping", "Write “{value}” as ROW=correct, ROW=keep or ROW=add.", value=excerpt(text))
        )
    return text


def _check_remark_answer(text: str) -> str:
    """Return the text, or refuse it unless it reads ROW=follow or ROW=ignore."""
    if not re.fullmatch(r"\d{1,9}=(follow|ignore)", text, re.ASCII):
        raise BadValueError(
            fault("invalid_mapping", "Write “{value}” as ROW=follow or ROW=ignore.", value=excerpt(text))
        )
    return text


def _check_conflict_answer(text: str) -> str:
    """Return the text, or refuse it unless it reads ROW=correct or ROW=keep."""
    if not re.fullmatch(r"\d{1,9}=(keep|correct)", text, re.ASCII):
        raise BadValueError(
            fault("invalid_mapping", "Write “{value}” as ROW=correct or ROW=keep.", value=excerpt(text))
        )
    return text


def _by_row(answers: list[str]) -> dict[int, str]:
    """Return answers that are written as ROW=CHOICE, as each row's choice."""
    return {int(row): choice for row, choice in (answer.split("=") for answer in answers)}


class ImportOptions(SheetOptions, SenderAnswers, RowAnswers):
    """How to read a file, and the answers to the questions that it raises."""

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
    events: Literal["one", "daily"] | SkipJsonSchema[None] = Field(
        default=None, description="For one event's name on days that do not follow each other."
    )
    remark: list[Annotated[str, AfterValidator(_check_remark_answer)]] = Field(
        default=[], description="ROW=follow or ROW=ignore, for a remark that a match does not count. May be repeated."
    )
    on_edit: EditChoice | SkipJsonSchema[None] = Field(
        default=None, description="For an edited row: keep the stored match, correct it, or add a rematch."
    )
    edit: list[Annotated[str, AfterValidator(_check_edit_answer)]] = Field(
        default=[], description="ROW=correct, ROW=keep or ROW=add answers for one edited row. May be repeated."
    )
    conflict: list[Annotated[str, AfterValidator(_check_conflict_answer)]] = Field(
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
    member_through: MemberYear | None = Field(default=None, description="For a player list's rows without a year.")
    country_codes: CountryCodes | None = Field(default=None, description="Whether BRN is Bahrain or Brunei.")

    @property
    def edit_choices(self) -> dict[int, EditChoice]:
        """Return the answers in `edit`, by the numbers of their rows."""
        return cast(dict[int, EditChoice], _by_row(self.edit))

    @property
    def conflict_choices(self) -> dict[int, EditAnswer]:
        """Return the answers in `conflict`, by the numbers of their rows."""
        return cast(dict[int, EditAnswer], _by_row(self.conflict))

    @property
    def remark_choices(self) -> dict[int, str]:
        """Return the answers in `remark`, by the numbers of their rows."""
        return _by_row(self.remark)

    @property
    def overlap(self) -> str:
        """Return what to do with rows that are stored already. Any answer about edits implies that they are skipped."""
        if self.on_overlap:
            return self.on_overlap
        answers_about_edits = (self.on_edit, self.edit, self.on_conflict, self.conflict, self.on_missing, self.void)
        return "skip" if any(answers_about_edits) else "refuse"


@dataclass(slots=True)
class ReadFile:
    """A file that has been read into rows: either results and byes, or the members of a player list."""

    name: str
    kind: SheetKind
    ignored_columns: list[str]
    warnings: list[Fault]
    faults: RowFaults = field(default_factory=RowFaults)
    results: list[Result] = field(default_factory=list)
    byes: list[Result] = field(default_factory=list)
    members: list[Member] = field(default_factory=list)
    sheet: str = ""
    """Which sheet of a workbook was read."""
    remarks: dict[int, Remark] = field(default_factory=dict)
    glimpses: dict[int, Glimpse] = field(default_factory=dict)
    """What could be read of each faulty row."""

    @property
    def people(self) -> dict[WrittenPlayer, int]:
        """Return each way in which the file names a player, with its first row, in order of appearance."""
        found: dict[WrittenPlayer, int] = {}
        for member in self.members:
            found.setdefault(member.who, member.row)
        for result in chain(self.results, self.byes):
            found.setdefault(result.winner, result.row)
            found.setdefault(result.loser, result.row)
        return found


def read_file(file: IO[bytes], name: str, options: ImportOptions, max_rows: int = UPLOAD_ROWS) -> ReadFile:
    """Read a file of results or a player list into rows.

    The faults of single rows are collected in the result. A file that cannot be read at all is refused.
    """
    sheet = read_sheet(file, options.layout, max_rows)
    read = ReadFile(excerpt(name, 200), sheet.kind, sheet.ignored, sheet.warnings, sheet=excerpt(sheet.name, 200))
    if sheet.kind == "players":
        read.members = read_members(
            sheet,
            read.faults,
            day=options.date,
            date_order=options.date_order,
            year=options.year,
            country_codes=options.country_codes,
            member_through=options.member_through,
        )
    else:
        _read_results_into(read, sheet, options)
    return read


def _read_results_into(read: ReadFile, sheet: Sheet, options: ImportOptions) -> None:
    """Fill `read` with the sheet's results, remarks and byes. A bye outside any event is left out, with a warning."""
    byes: list[Result] = []
    read.remarks = sheet.remarks
    read.results = read_results(
        sheet,
        read.faults,
        day=options.date,
        length=options.length,
        date_order=options.date_order,
        year=options.year,
        glimpses=read.glimpses,
        byes=byes,
    )
    left_out = []
    for bye in byes:
        if bye.details.named_event or options.event or options.event_id:
            read.byes.append(bye)
        else:
            left_out.append(BYE_LEFT_OUT.at(row=bye.row))
    read.warnings += left_out[:MAX_LISTED]
    read.warnings.sort(key=lambda warning: warning.row or 0)
