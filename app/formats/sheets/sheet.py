"""Find the table in a file, and gather its columns."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice, zip_longest
from typing import IO, Literal

from app.faults import Fault, InvalidError, excerpt, fault, warning
from app.formats.sheets import delimited, headings, json_file, workbook
from app.formats.sheets.cells import mentions_walkover
from app.formats.sheets.workbook import Sheets
from app.formats.text import decode
from app.names import label_key, name_key, tidy

SheetKind = Literal["results", "players"]
Rows = Iterator[list[str]]
_IsOwnHeading = Callable[[str], bool]

_HEAD = 60
"""The headings must stand within this many rows of the top."""
_WIDEST = 256
_RULED_LINE = re.compile(r"[-=:+ ]*-{2,}[-=:+ ]*|```")
_FOR_PLAYERS = {
    *("name", "given_name", "surname", "club", "member_number", "player_key", "aliases"),
    *("start_rating", "opening_rating", "opening_matches", "last_played", "country", "guest", "former_clubs"),
}
_WHO = {"name", "member_number"}
_ONLY_IN_JSON = ("event_id", "games", "start_score")
_OTHER_HEADINGS = fault("other_headings", "This row starts a table with other headings. Import each table by itself.")


@dataclass(frozen=True, slots=True)
class Layout:
    """What the person who imports can say about a file that does not explain itself."""

    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    first_row: int | None = None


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
    name: str = ""
    """Empty unless the file is a workbook."""

    @property
    def is_open_data(self) -> bool:
        """Our own export, whose texts and figures are taken exactly as they stand."""
        keys = self.columns.get("player_key") or self.columns.get("winner_key")
        return bool(keys and all(keys))


@dataclass(slots=True)
class _Candidate:
    name: str
    head: list[list[str]]
    rest: Rows
    heading_row: int
    """0 where there are no headings."""
    is_hidden: bool

    @property
    def headings(self) -> list[str]:
        if self.heading_row:
            return self.head[self.heading_row - 1]
        return [""] * max(map(len, self.head))


def _open(file: IO[bytes], max_rows: int, mapped: _IsOwnHeading) -> tuple[AbstractContextManager[Sheets], bool]:
    """The file's sheets, and whether it is JSON."""
    head = file.read(400)
    file.seek(0)
    if workbook.is_workbook(head):
        return workbook.open_sheets(file, max_rows), False
    if json_file.is_json(text := decode(file.read())):
        return nullcontext(Sheets({"": json_file.read_rows(text)})), True
    return nullcontext(Sheets({"": delimited.read_rows(text, max_rows, lambda cell: _is_heading(cell, mapped))})), False


def _is_heading(cell: str, mapped: _IsOwnHeading) -> bool:
    return headings.meaning(cell) is not None or mapped(cell)


def _candidates(sheets: Sheets, layout: Layout, mapped: _IsOwnHeading) -> list[_Candidate]:
    found = []
    for name, rows in sheets.items():
        head = [[tidy(cell) for cell in row[:_WIDEST]] for row in islice(rows, _HEAD)]
        if any(map(any, head)):
            above = head[: layout.first_row - 1] if layout.first_row else head
            scores = [sum(_is_heading(cell, mapped) for cell in row) for row in above]
            # A title can hold as many known words as the headings, as in "Turnering; NM; Dato; 1.3.25".
            if any(name_sides := [_kind(set(map(headings.meaning, row))) == "results" for row in above]):
                scores = [score * does for score, does in zip(scores, name_sides, strict=True)]
            best = max(scores, default=0)
            # One known word is enough in the top row, or above a first row that is given.
            is_top = bool(best) and (layout.first_row or not any(map(any, head[: scores.index(best)])))
            is_only_column = bool(best) and max(sum(map(bool, row)) for row in head) == 1
            heading_row = scores.index(best) + 1 if best > 1 or is_top or is_only_column else 0
            found.append(_Candidate(name, head, rows, heading_row, name in sheets.hidden))
    return found


def _mapped_headings(layout: Layout) -> _IsOwnHeading:
    """A short key may be a column's letter or number, which is no sign of a heading row."""
    keys = {label_key(key) for key in layout.columns if not re.fullmatch(r"[A-Za-z]|\d{1,3}", key.strip())}
    return lambda cell: label_key(cell) in keys


def read_sheet(file: IO[bytes], layout: Layout, max_rows: int) -> Sheet:
    opened, is_json = _open(file, max_rows, mapped := _mapped_headings(layout))
    with opened as sheets:
        candidates = _candidates(sheets, layout, mapped)
        chosen = _choose(candidates, layout)
        _refuse_cross_table(chosen)
        _refuse_unknown_columns(chosen, layout)
        columns = headings.assign(chosen.headings, layout.columns, chosen.heading_row or None)
        sheet = Sheet(_require_kind(chosen, columns, layout), name=chosen.name)
        sheet.warnings += _unread([each.name for each in candidates if each is not chosen and not layout.sheet])
        wanted = {name: place for name, place in columns.items() if _is_read(name, sheet.kind, set(columns))}
        if is_json and sheet.kind == "results":
            wanted |= {name: place for place, name in enumerate(chosen.headings) if name in _ONLY_IN_JSON}
        _gather(sheet, chosen, wanted, layout.first_row or chosen.heading_row + 1, max_rows)
    return _numbered(sheet, is_json)


def _numbered(sheet: Sheet, is_json: bool) -> Sheet:
    if not sheet.rows:
        raise InvalidError(fault("empty_file", "The file has headings, but no rows under them."))
    if is_json:  # Its first match is row 1, since it has no row of headings.
        sheet.rows = [row - 1 for row in sheet.rows]
        sheet.walkovers = {row - 1: found for row, found in sheet.walkovers.items()}
    return sheet


def read_list(file: IO[bytes], own: Mapping[str, str], others: Collection[str], unclear: Fault, max_rows: int) -> Sheet:
    """A sheet of players with something beside each. `own` has the words for each such field, and the first is needed.

    `others` are the ordinary fields to read beside the player's. Without the needed headings it raises `unclear`.
    """
    meaning = headings.meaning_among(own)
    opened, is_json = _open(file, max_rows, lambda cell: bool(meaning(cell)))
    with opened as sheets:
        candidates = _candidates(sheets, Layout(), lambda cell: bool(meaning(cell)))
        if not candidates:
            raise InvalidError(fault("empty_file", "The file is empty."))
        fitting = []
        for each in [each for each in candidates if not each.is_hidden] or candidates:
            mapping = {text: name for text in each.headings if (name := meaning(text))}
            columns = headings.assign(each.headings, mapping, each.heading_row or None)
            if next(iter(own)) in columns and (columns.keys() & _WHO or {"given_name", "surname"} <= columns.keys()):
                fitting.append((each, columns))
        if not fitting:
            raise InvalidError(unclear.at(field="file"))
        chosen, columns = fitting[0]
        sheet = Sheet("players", name=chosen.name)
        sheet.warnings += _unread([each.name for each in candidates if each is not chosen])
        read = {*own, *others, *_WHO, "given_name", "surname"}
        _gather(sheet, chosen, {n: at for n, at in columns.items() if n in read}, chosen.heading_row + 1, max_rows)
    if ignored := excerpt(", ".join(sheet.ignored), 200):
        sheet.warnings.append(warning("ignored_columns", "These columns were not read: {names}.", names=ignored))
    return _numbered(sheet, is_json)


def _unread(names: list[str]) -> list[Fault]:
    listed = excerpt(", ".join(names), 200)
    return [warning("other_sheets", "These sheets were not read: {names}.", names=listed)] if names else []


def preview(file: IO[bytes], layout: Layout, max_rows: int) -> tuple[list[str], list[list[str]]]:
    """The names of the sheets, and the top rows of the one that is read, or else of the first visible one."""
    mapped = _mapped_headings(layout)
    with _open(file, max_rows, mapped)[0] as sheets:
        candidates = _candidates(sheets, layout, mapped)
    shown = min(candidates, key=lambda each: each.is_hidden, default=None)
    with suppress(InvalidError):
        shown = _choose(candidates, layout)
    return [each.name for each in candidates], shown.head[: shown.heading_row + 5] if shown else []


def has_sides(fields: Collection[str | None], *sides: str) -> bool:
    return all(any(side + suffix in fields for suffix in ("", "_number", "_key")) for side in sides)


def _is_read(name: str, kind: SheetKind, fields: set[str]) -> bool:
    """Winner and loser go before two player columns, beside which only the winner's name is read."""
    if kind == "players":
        return name in _FOR_PLAYERS or name == "date"
    unread = ("player1", "player2") if has_sides(fields, "winner", "loser") else ("winner_", "loser")
    return name not in _FOR_PLAYERS and not name.startswith(unread)


def _kind(fields: set[str | None]) -> SheetKind | None:
    if has_sides(fields, "winner", "loser") or has_sides(fields, "player1", "player2"):
        return "results"
    is_named = "name" in fields or {"given_name", "surname"} <= fields
    about_matches = fields & {"winner", "loser", "player1", "player2", "length", "score", "round"}
    return "players" if is_named and not about_matches else None


def _choose(candidates: list[_Candidate], layout: Layout) -> _Candidate:
    if not candidates:
        raise InvalidError(fault("empty_file", "The file is empty."))
    fitting = [each for each in candidates if not each.is_hidden] or candidates
    if layout.sheet and candidates[0].name:
        fitting = [each for each in candidates if label_key(each.name) == label_key(layout.sheet)]
    elif len(fitting) > 1:
        kinds = [_kind_of(each, layout) for each in fitting]
        wanted = "results" if "results" in kinds else "players"
        fitting = [each for each, kind in zip(fitting, kinds, strict=True) if kind == wanted]
    if len(fitting) != 1:
        raise InvalidError(
            fault(
                "ambiguous_sheet",
                "The results could be in any of these sheets: {names}. Choose one (sheet=NAME).",
                field="sheet",
                names=excerpt(", ".join(each.name for each in fitting or candidates), 300),
            )
        )
    return fitting[0]


def _kind_of(candidate: _Candidate, layout: Layout) -> SheetKind | None:
    try:
        return _kind(set(headings.assign(candidate.headings, layout.columns, None)))
    except InvalidError:
        return "results"


def _refuse_unknown_columns(candidate: _Candidate, layout: Layout) -> None:
    for name, target in layout.columns.items():
        if not headings.by_hand(candidate.headings, {name: target}):
            raise InvalidError(
                fault("unknown_column", "The file has no column “{name}”.", field="column", name=excerpt(name))
            )


def _require_kind(candidate: _Candidate, columns: dict[str, int], layout: Layout) -> SheetKind:
    kind = _kind(set(columns))
    # Names beside columns that we cannot place might be results under other headings.
    is_bare = not (set(columns) & _FOR_PLAYERS - {"name"}) and sum(map(bool, candidate.headings)) > 1
    if kind == "results" or (kind and (layout.columns or not is_bare)):
        return kind
    number = candidate.heading_row or next(n for n, row in enumerate(candidate.head, start=1) if any(row))
    unclear = fault(
        "unknown_headings",
        "The headings “{found}” do not show who won and who lost. "
        "Use headings such as date, winner, loser and length, or map the columns by hand.",
        field="column",
        found=excerpt(", ".join(filter(None, candidate.head[number - 1])), 120),
    )
    raise InvalidError(unclear.at(row=number))


def _refuse_cross_table(candidate: _Candidate) -> None:
    """The same names across as down, or opponents numbered 1, 2, 3 across."""
    if _kind(set(map(headings.meaning, candidate.headings))) == "results":
        return
    for number, row in enumerate(candidate.head[:10], start=1):
        across = {name_key(cell) for cell in row[1:] if any(map(str.isalpha, cell))}
        below = list(zip_longest(*candidate.head[number:], fillvalue=""))[:2]
        down = [name_key(cell) for column in below for cell in column if cell]
        repeated = [name for name in down if name in across]
        is_numbered = any(row[n : n + 3] == ["1", "2", "3"] for n in range(1, 4))
        if (len(set(repeated)) == len(repeated) >= 3 and len(across) >= 3) or is_numbered:
            found = fault(
                "cross_table",
                "This looks like a cross-table, which does not show the order of the matches. "
                "Write one row for each match.",
            )
            raise InvalidError(found.at(row=number))


class _Tidied(dict[str, str]):
    def __missing__(self, cell: str) -> str:
        text = self[cell] = tidy(cell)
        return text


def _gather(sheet: Sheet, source: _Candidate, wanted: dict[str, int], first_row: int, max_rows: int) -> None:
    for number, row in enumerate(source.head[: source.heading_row - 1] if source.heading_row else (), start=1):
        if len(set(filter(None, row))) >= 3:
            above = warning("row_above_headings", "This row stands above the headings, and was not read.")
            sheet.warnings.append(above.at(row=number))
    titles, places, tidied = source.headings, list(wanted.values()), _Tidied()
    width, heading_cells = max(places) + 1, [titles[place] for place in places]
    others = [place for place in range(width) if place not in places]
    in_use = {place for place, title in enumerate(titles) if title and place not in places}
    table: list[str] = []
    meaning = cache(headings.meaning)
    for number, row in islice(enumerate(chain(source.head, source.rest), start=1), first_row - 1, None):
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
            for place in chain(others, range(width, min(len(row), _WIDEST))):
                if row[place].strip():
                    if place >= len(titles) and place not in in_use:
                        sheet.warnings.append(_beyond_headings(place).at(row=number))
                    in_use.add(place)
                    if sheet.kind == "results" and mentions_walkover(row[place]):
                        sheet.walkovers[number] = _stray_walkover(place)
        table += cells
        sheet.rows.append(number)
        if len(sheet.rows) > max_rows:
            raise delimited.too_many_rows(max_rows)
    sheet.columns = {name: table[n :: len(places)] for n, name in enumerate(wanted)}
    named = dict(enumerate(titles))
    sheet.ignored = [excerpt(named.get(place) or headings.letter(place)) for place in sorted(in_use)]


def _is_ruled_line(cells: list[str]) -> bool:
    return bool(_RULED_LINE.fullmatch("".join(cells)[:1000]))


def _beyond_headings(place: int) -> Fault:
    return warning(
        "beyond_headings",
        "Column {column} has no heading, and is not read. Check that no comma in a name has shifted the row.",
        column=headings.letter(place),
    )


def _stray_walkover(place: int) -> Fault:
    return fault(
        "stray_walkover",
        "Column {column} says walkover, but is not read. Write w.o. in the score column.",
        column=headings.letter(place),
    )
