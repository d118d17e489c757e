"""Gather a table's rows under its headings, and leave out what stands around them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from typing import Literal, NamedTuple

from app.faults import Fault, InvalidError, excerpt, fault, warning
from app.formats.sheets import delimited, headings
from app.formats.sheets.cells import mentions_walkover
from app.formats.sheets.dates import is_date
from app.names import tidy

SheetKind = Literal["results", "players"]
WIDEST = 256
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
_WIDE_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_SIDES = ("winner", "loser"), ("player1", "player2")
_NAMES = ("winner", "loser", "player1", "player2", "name", "given", "surname", "member")
_MOST_NOTES = 1000
_FIGURES = ("date", "length", "score")
_OTHER_HEADINGS = fault("other_headings", "This row starts a table with other headings. Import each table by itself.")
_SHIFTED = fault(
    "beyond_headings",
    "The row has more cells than there are headings, so a comma in a name may have shifted it. "
    "Put such a name in quotation marks, or give the last column a heading.",
)
_ANNULS = re.compile(r"annull?er|annulled|\bvoid|strøket|ugyldig", re.IGNORECASE)
_ANNULLING_NOTE = fault(
    "annulling_note", "This note says that a match does not count. Remove that match's row, and then the note."
)
_NAME_BESIDE = fault(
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
    kind: SheetKind
    rows: list[int] = field(default_factory=list)
    """The number of each row that holds something."""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """Tidy cells by field. Equal cells are one object, which keeps a million rows small."""
    ignored: list[str] = field(default_factory=list)
    warnings: list[Fault] = field(default_factory=list)
    walkovers: dict[int, Fault] = field(default_factory=dict)
    """Rows where an unread column says walkover. That is a fault unless the row is read as one."""
    remarks: dict[int, Remark] = field(default_factory=dict)
    shifted: dict[int, Fault] = field(default_factory=dict)
    name: str = ""
    """Empty unless the file is a workbook."""

    @property
    def is_open_data(self) -> bool:
        """Our own export, whose texts and figures are taken exactly as they stand."""
        keys = self.columns.get("player_key") or self.columns.get("winner_key")
        return bool(keys and all(keys))


@dataclass(slots=True)
class Candidate:
    name: str
    head: list[list[str]]
    rest: Iterator[list[str]]
    heading_row: int
    """0 where there are no headings."""
    is_hidden: bool
    may_shift: bool

    @property
    def headings(self) -> list[str]:
        if self.heading_row:
            return self.head[self.heading_row - 1]
        return [""] * max(map(len, self.head))


class _Tidied(dict[str, str]):
    def __missing__(self, cell: str) -> str:
        text = self[cell] = tidy(cell) if cell.isascii() else tidy(cell).translate(_WIDE_DIGITS)
        return text


def _has_both_players(cells: Mapping[str, str]) -> bool:
    return any(all(any(cells.get(side + how) for how in ("", "_number", "_key")) for side in both) for both in _SIDES)


def _above(sheet: Sheet, source: Candidate, wanted: dict[str, int]) -> Iterator[tuple[int, list[str]]]:
    """The matches that stand above the headings, as sorting the whole sheet leaves them."""
    for number, row in enumerate(source.head[: max(source.heading_row - 1, 0)], start=1):
        cells = {name: row[place] for name, place in wanted.items() if place < len(row)}
        has_figure = is_date(cells.get("date", "")) or re.fullmatch(r"\d\d?", cells.get("length", ""))
        if has_figure and _has_both_players(cells) and not any(map(headings.field_of, cells.values())):
            yield number, row
        elif len(set(filter(None, row))) >= 3:
            unread = warning("row_above_headings", "This row stands above the headings, and was not read.")
            sheet.warnings.append(unread.at(row=number))


def _is_note(kind: SheetKind, cells: dict[str, str], *, stands_apart: bool) -> bool:
    """For a last row: whether it is a total or a note, and no faulty row."""
    filled = [cell for cell in cells.values() if cell]
    if any(map(_TOTAL.match, filled)) and not _has_both_players(cells):
        return True
    if any(cell.startswith("#") for cell in filled):  # A formula's error.
        return False
    if kind != "results":
        return stands_apart and len(filled) == 1 and bool(re.search(r"\D.*[\d:]", filled[0]))
    if len(filled) > 1 and any(cells.get(x, "")[:1].isdigit() or is_date(cells.get(x, "")) for x in _FIGURES):
        return False
    return not _has_both_players(cells) or (stands_apart and bool(cells.get("date")))


def gather(sheet: Sheet, source: Candidate, wanted: dict[str, int], first_row: int | None, max_rows: int) -> None:
    titles, places, tidied = source.headings, list(wanted.values()), _Tidied()
    width, heading_cells = max(places) + 1, [titles[place] for place in places]
    others = [place for place in range(width) if place not in places]
    in_use = {place for place, title in enumerate(titles) if title and place not in places}
    # A shift shows by itself where a date or a length follows the names.
    last_name = max(at for name, at in wanted.items() if name.partition("_")[0] in _NAMES and "score" not in name)
    may_shift = source.may_shift and source.heading_row and not any(wanted.get(x, 0) > last_name for x in _FIGURES)
    table: list[str] = []
    beside: dict[int, str] = {}
    meaning, start = cache(headings.field_of), first_row or source.heading_row + 1
    below = enumerate(chain(source.head, source.rest), start=1)
    for number, row in chain(() if first_row else _above(sheet, source, wanted), islice(below, start - 1, None)):
        if not any(row):
            continue
        if len(row) < width:
            row = row + [""] * (width - len(row))
        cells = [tidied[row[place]] for place in places]
        if cells == heading_cells or not any(cells) or (cells[0][:1] in "-=:+`" and _is_ruled_line(cells)):
            continue
        if meaning(cells[0]) and len(meanings := [meaning(cell) for cell in cells if cell]) > 1 and all(meanings):
            if meanings != [meaning(title) for title in heading_cells]:
                raise InvalidError(_OTHER_HEADINGS.at(row=number))
            continue
        if others or len(row) > width:
            if may_shift and len(row) > len(titles) and "".join(row[last_name + 1 :]).strip():
                sheet.shifted[number] = _SHIFTED
            elif may_shift and last_name + 1 not in places and " " not in row[last_name].strip():
                beside[number] = tidied["".join(row[last_name + 1 : last_name + 2])]
            for place in chain(others, range(width, min(len(row), WIDEST))):
                if row[place].strip():
                    in_use.add(place)
                    _note_unread(sheet, number, place, row[place])
        table += cells
        sheet.rows.append(number)
        if len(sheet.rows) > max_rows:
            raise delimited.too_many_rows(max_rows)
    kept = _without_notes(sheet, table, list(wanted))
    for n, cell in enumerate(table[kept * len(places) :] if sheet.kind == "results" else ()):
        if _ANNULS.search(cell):
            raise InvalidError(_ANNULLING_NOTE.at(row=sheet.rows[kept + n // len(places)]))
    del table[kept * len(places) :], sheet.rows[kept:]
    sheet.columns = {name: table[n :: len(places)] for n, name in enumerate(wanted)}
    names = {cell for name in _NAMES for cell in sheet.columns.get(name, ()) if " " in cell} if beside else ()
    sheet.shifted |= {number: _NAME_BESIDE for number, cell in beside.items() if cell in names}
    named = dict(enumerate(titles))
    sheet.ignored = [excerpt(named.get(place) or headings.column_letter(place)) for place in sorted(in_use)]


def _without_notes(sheet: Sheet, table: list[str], names: list[str]) -> int:
    """How many rows the table has above its notes and totals."""
    rows, kept = sheet.rows, len(sheet.rows)
    for n in range(len(rows) - 1, max(len(rows) - _MOST_NOTES, 0), -1):
        cells = dict(zip(names, table[n * len(names) : (n + 1) * len(names)], strict=True))
        if not _is_note(sheet.kind, cells, stands_apart=True):
            break
        if rows[n] - rows[n - 1] > 1 or (kept == n + 1 and _is_note(sheet.kind, cells, stands_apart=False)):
            kept = n
    return kept


def _note_unread(sheet: Sheet, row: int, place: int, cell: str) -> None:
    if sheet.kind == "results" and mentions_walkover(cell):
        sheet.walkovers[row] = _stray_walkover(place)
    elif sheet.kind == "results" and (found := _REMARK.search(cell)):
        sheet.remarks[row] = Remark(excerpt(cell), "unrated" if found["unrated"] else "voided")


def _is_ruled_line(cells: list[str]) -> bool:
    return bool(_RULED_LINE.fullmatch("".join(cells)[:1000]))


def _stray_walkover(place: int) -> Fault:
    return fault(
        "stray_walkover",
        "Column {column} says walkover, but is not read. Write w.o. in a column with the heading score.",
        column=headings.column_letter(place),
    )
