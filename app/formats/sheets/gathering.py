"""Gather a table's rows under its headings, and leave out what stands around them.

A row has *shifted* when a comma in a name has split the name in two, and moved the rest of the row one column on.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from typing import Literal, NamedTuple

from app.faults import Fault, InvalidError, excerpt, fault, warning
from app.formats.sheets import headings
from app.formats.sheets.cells import mentions_walkover
from app.formats.sheets.dates import is_date
from app.formats.sheets.delimited import too_many_rows_error
from app.names import tidy

SheetKind = Literal["results", "players"]
_NumberedRow = tuple[int, list[str]]

MAX_COLUMNS = 256
_MAX_NOTE_ROWS = 1000
_SIDES = ("winner", "loser"), ("player1", "player2")
_NAME_FIELDS = ("winner", "loser", "player1", "player2", "name", "given", "surname", "member")
"""The first word of each field that says who a player is."""
_FIGURE_FIELDS = ("date", "length", "score")
_WIDE_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_RULED_LINE = re.compile(r"[-=:+ ]*-{2,}[-=:+ ]*|```")
_TOTAL = re.compile(
    r"(?:sum|totalt?|grand total|i alt|til sammen|antall|gjennomsnitt|snitt|average)\b(?:\W*$|.*(?:\d|kamper|matches))",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"\b(?:(?P<unrated>(?:ikke|not|non|un|u)[- ]?(?:ratet|rates|rated|rating|tellende)|teller ikke|does ?n.t count"
    r"|does not count|friendly|vennskap|treningskamp)"
    r"|annull?er|annulled|void|strøket|slettet|ugyldig|cancell?ed|avlyst"
    r"|ikke spilt|not played|møtte ikke|no[- ]show|utsatt|postponed)",
    re.IGNORECASE,
)
_ANNULS = re.compile(r"annull?er|annulled|\bvoid|strøket|ugyldig", re.IGNORECASE)

_ROW_ABOVE_HEADINGS = warning("row_above_headings", "This row stands above the headings, and was not read.")
_OTHER_HEADINGS = fault("other_headings", "This row starts a table with other headings. Import each table by itself.")
_ANNULLING_NOTE = fault(
    "annulling_note", "This note says that a match does not count. Remove that match's row, and then the note."
)
_TOO_MANY_CELLS = fault(
    "beyond_headings",
    "The row has more cells than there are headings, so a comma in a name may have shifted it. "
    "Put such a name in quotation marks, or give the last column a heading.",
)
_PLAYER_IN_UNREAD_COLUMN = fault(
    "beyond_headings",
    "A player stands in a column that is not read, so a comma in a name may have shifted the row. "
    "Put such a name in quotation marks, or empty that cell.",
)


class Remark(NamedTuple):
    """A cell that is not read, and that says that its match does not count."""

    text: str
    means: Literal["unrated", "voided"]


@dataclass(slots=True)
class Sheet:
    """A table's cells by field, with what was noticed around them. No value has been read yet."""

    kind: SheetKind
    rows: list[int] = field(default_factory=list)
    """The number of each row that holds something."""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """Tidy cells by field. Equal cells are one object, which keeps a million rows small."""
    headings: dict[str, str] = field(default_factory=dict)
    """Each field's heading, as the file has it."""
    ignored: list[str] = field(default_factory=list)
    """The heading, or else the letter, of each column that is in use but is not read."""
    warnings: list[Fault] = field(default_factory=list)
    walkovers: dict[int, Fault] = field(default_factory=dict)
    """Rows where an unread column says walkover. That is a fault unless the row is read as one."""
    remarks: dict[int, Remark] = field(default_factory=dict)
    shifted: dict[int, Fault] = field(default_factory=dict)
    name: str = ""
    """Empty unless the file is a workbook."""

    @property
    def is_open_data(self) -> bool:
        """Return whether this is our own export, in which every row has a key and all is taken exactly as it stands."""
        keys = self.columns.get("player_key") or self.columns.get("winner_key")
        return bool(keys and all(keys))


@dataclass(slots=True)
class Candidate:
    """One of a file's sheets, which may hold the table. Only its top rows have been read."""

    name: str
    head: list[list[str]]
    """The top rows, with tidy cells."""
    rest: Iterator[list[str]]
    heading_row: int
    """0 where there are no headings."""
    is_hidden: bool
    may_shift: bool

    @property
    def headings(self) -> list[str]:
        """Return the cells of the row of headings, or a blank for each column if there is no such row."""
        if self.heading_row:
            return self.head[self.heading_row - 1]
        return [""] * max(map(len, self.head))


def gather(sheet: Sheet, source: Candidate, wanted: dict[str, int], first_row: int | None, max_rows: int) -> None:
    """Fill the sheet with the source's cells in the `wanted` columns, which are given by field.

    Empty rows, repeated headings, ruled lines and notes under the table are left out. Too many rows, a second table
    with other headings and a note that annuls a match are refused.
    """
    start = first_row or source.heading_row + 1
    rows: Iterator[_NumberedRow] = islice(enumerate(chain(source.head, source.rest), start=1), start - 1, None)
    if not first_row:
        rows = chain(_matches_above_headings(sheet, source, wanted), rows)
    sheet.headings = {name: cell_at(source.headings, column) for name, column in wanted.items()}
    gatherer = _Gatherer(sheet, source, wanted)
    gatherer.take_rows(rows, max_rows)
    gatherer.drop_notes()
    gatherer.fill_sheet()


class _TidyCells(dict[str, str]):
    """The tidy text of each cell, worked out the first time that it is looked up. So equal cells become one object."""

    def __missing__(self, cell: str) -> str:
        text = tidy(cell)
        if not cell.isascii():
            text = text.translate(_WIDE_DIGITS)
        self[cell] = text
        return text


class _Gatherer:
    """The state of `gather` as it goes through the rows."""

    def __init__(self, sheet: Sheet, source: Candidate, wanted: dict[str, int]) -> None:
        self._sheet = sheet
        self._headings = source.headings
        self._fields = list(wanted)
        self._read_columns = list(wanted.values())
        self._width = max(self._read_columns) + 1
        self._skipped_columns = [column for column in range(self._width) if column not in self._read_columns]
        self._last_name_column = _last_name_column(wanted)
        self._may_shift_unseen = _may_shift_unseen(source, wanted)
        self._tidy = _TidyCells()
        self._cells: list[str] = []
        """The wanted cells of all rows, end to end. A list for each row would take far more memory."""
        self._unread_in_use: set[int] = set()
        self._after_short_name: dict[int, str] = {}
        """By row, the unread cell that follows a name of one word."""

    def take_rows(self, rows: Iterable[_NumberedRow], max_rows: int) -> None:
        """Keep the wanted cells of each row that is not empty, a ruled line or headings. Refuse too many rows."""
        # This loop may run a million times, so what it uses is kept in locals.
        read_columns = self._read_columns
        width = self._width
        tidy_cells = self._tidy
        row_numbers = self._sheet.rows
        heading_cells = [self._headings[column] for column in read_columns]
        field_of = cache(headings.field_of)
        for number, row in rows:
            if not any(row):
                continue
            if len(row) < width:
                row = row + [""] * (width - len(row))
            cells = [tidy_cells[row[column]] for column in read_columns]
            if cells == heading_cells or not any(cells):
                continue
            if cells[0][:1] in "-=:+`" and _is_ruled_line(cells):
                continue
            if field_of(cells[0]):
                fields = [field_of(cell) for cell in cells if cell]
                if len(fields) > 1 and all(fields):  # A row of headings, which may be ours in other words.
                    if fields != [field_of(heading) for heading in heading_cells]:
                        raise InvalidError(_OTHER_HEADINGS.at(row=number))
                    continue
            if self._skipped_columns or len(row) > width:
                self._note_unread_cells(number, row)
            self._cells += cells
            row_numbers.append(number)
            if len(row_numbers) > max_rows:
                raise too_many_rows_error(max_rows)

    def drop_notes(self) -> None:
        """Remove the totals and notes under the table. Under results, a note that annuls a match is refused."""
        rows = self._sheet.rows
        kept = self._count_rows_above_notes()
        if self._sheet.kind == "results":
            for index in range(kept, len(rows)):
                if any(map(_ANNULS.search, self._row_at(index).values())):
                    raise InvalidError(_ANNULLING_NOTE.at(row=rows[index]))
        del self._cells[kept * len(self._fields) :]
        del rows[kept:]

    def fill_sheet(self) -> None:
        """Give the sheet its columns, the rows that a player in an unread column shows as shifted, and `ignored`."""
        step = len(self._fields)
        self._sheet.columns = {name: self._cells[offset::step] for offset, name in enumerate(self._fields)}
        if self._after_short_name:
            self._mark_rows_with_a_player_beside()
        self._sheet.ignored = self._ignored_columns()

    def _note_unread_cells(self, number: int, row: list[str]) -> None:
        """Note what a row has in the columns that are not read: signs of a shift, a walkover or a remark."""
        if self._may_shift_unseen:
            self._note_shift(number, row)
        sheet = self._sheet
        for column in chain(self._skipped_columns, range(self._width, min(len(row), MAX_COLUMNS))):
            cell = row[column]
            if not cell.strip():
                continue
            self._unread_in_use.add(column)
            if sheet.kind != "results":
                continue
            if mentions_walkover(cell):
                sheet.walkovers[number] = _stray_walkover_fault(column)
            elif remark := _REMARK.search(cell):
                sheet.remarks[number] = Remark(excerpt(cell), "unrated" if remark["unrated"] else "voided")

    def _note_shift(self, number: int, row: list[str]) -> None:
        """Mark a row that is longer than the headings as shifted, or keep the unread cell after a one-word name."""
        next_column = self._last_name_column + 1
        if len(row) > len(self._headings) and "".join(row[next_column:]).strip():
            self._sheet.shifted[number] = _TOO_MANY_CELLS
        elif next_column not in self._read_columns and " " not in row[self._last_name_column].strip():
            self._after_short_name[number] = self._tidy[cell_at(row, next_column)]

    def _mark_rows_with_a_player_beside(self) -> None:
        """Mark as shifted each row whose unread cell after the names is the whole name of a player in the sheet."""
        columns = self._sheet.columns
        whole_names = {cell for name in _NAME_FIELDS for cell in columns.get(name, ()) if " " in cell}
        for number, cell in self._after_short_name.items():
            if cell in whole_names:
                self._sheet.shifted[number] = _PLAYER_IN_UNREAD_COLUMN

    def _ignored_columns(self) -> list[str]:
        """Return the heading, or else the letter, of each unread column that has a heading or some content."""
        headed = {column for column, heading in enumerate(self._headings) if heading}
        ignored = self._unread_in_use | headed.difference(self._read_columns)
        return [
            excerpt(cell_at(self._headings, column) or headings.column_letter(column)) for column in sorted(ignored)
        ]

    def _row_at(self, index: int) -> dict[str, str]:
        """Return the cells of the gathered row with this index, by field."""
        step = len(self._fields)
        return dict(zip(self._fields, self._cells[index * step : (index + 1) * step], strict=True))

    def _count_rows_above_notes(self) -> int:
        """Return how many of the gathered rows belong to the table, above its totals and notes."""
        kind = self._sheet.kind
        rows = self._sheet.rows
        kept = len(rows)
        for index in range(len(rows) - 1, max(len(rows) - _MAX_NOTE_ROWS, 0), -1):
            cells = self._row_at(index)
            if not _is_note(kind, cells, stands_apart=True):
                break
            has_gap_above = rows[index] - rows[index - 1] > 1
            is_last_kept = index == kept - 1
            if has_gap_above or (is_last_kept and _is_note(kind, cells, stands_apart=False)):
                kept = index
        return kept


def cell_at(row: list[str], column: int) -> str:
    """Return the row's cell in this column, which is blank beyond the end of the row."""
    return row[column] if column < len(row) else ""


def _last_name_column(wanted: dict[str, int]) -> int:
    """Return the last of the wanted columns that say who a player is."""
    return max(
        column for name, column in wanted.items() if name.partition("_")[0] in _NAME_FIELDS and "score" not in name
    )


def _may_shift_unseen(source: Candidate, wanted: dict[str, int]) -> bool:
    """Return whether a row could shift and still be read without a fault.

    A shift shows by itself where a date, a length or a score follows the names.
    """
    last_name = _last_name_column(wanted)
    has_figure_after_names = any(wanted.get(name, 0) > last_name for name in _FIGURE_FIELDS)
    return source.may_shift and source.heading_row > 0 and not has_figure_after_names


def _matches_above_headings(sheet: Sheet, source: Candidate, wanted: dict[str, int]) -> Iterator[_NumberedRow]:
    """Yield the matches that stand above the headings, as sorting the whole sheet leaves them.

    Any other row there that has three different cells adds a warning to the sheet.
    """
    above = source.head[: max(source.heading_row - 1, 0)]
    for number, row in enumerate(above, start=1):
        cells = {name: row[column] for name, column in wanted.items() if column < len(row)}
        has_figure = is_date(cells.get("date", "")) or re.fullmatch(r"\d\d?", cells.get("length", ""))
        if has_figure and _has_both_players(cells) and not any(map(headings.field_of, cells.values())):
            yield number, row
        elif len(set(filter(None, row))) >= 3:
            sheet.warnings.append(_ROW_ABOVE_HEADINGS.at(row=number))


def _has_both_players(cells: Mapping[str, str]) -> bool:
    """Return whether a row gives two players, each by name, member number or key."""
    filled = [name for name, cell in cells.items() if cell]
    return any(headings.has_sides(filled, *sides) for sides in _SIDES)


def _is_note(kind: SheetKind, cells: dict[str, str], *, stands_apart: bool) -> bool:
    """Return whether a row at the end of the table is a total or a note, rather than a row that may be faulty.

    More passes for a note if it `stands_apart`, with an empty row between it and the table.
    """
    filled = [cell for cell in cells.values() if cell]
    has_both_players = _has_both_players(cells)
    if any(map(_TOTAL.match, filled)) and not has_both_players:
        return True
    if any(cell.startswith("#") for cell in filled):  # A formula's error.
        return False
    if kind != "results":  # A note has words, and then a figure or a colon. A name has neither.
        return stands_apart and len(filled) == 1 and bool(re.search(r"\D.*[\d:]", filled[0]))
    figures = [cells.get(name, "") for name in _FIGURE_FIELDS]
    if len(filled) > 1 and any(figure[:1].isdigit() or is_date(figure) for figure in figures):
        return False
    if not has_both_players:
        return True
    return stands_apart and bool(cells.get("date"))  # Words in the date's column: a sentence that commas have split.


def _is_ruled_line(cells: list[str]) -> bool:
    """Return whether the cells only draw a line, or are the fence of a code block."""
    return bool(_RULED_LINE.fullmatch("".join(cells)[:1000]))


def _stray_walkover_fault(column: int) -> Fault:
    """Return the fault for a row that says walkover in this column, which is not read."""
    return fault(
        "stray_walkover",
        "Column {column} says walkover, but is not read. Write w.o. in a column with the heading score.",
        column=headings.column_letter(column),
    )
