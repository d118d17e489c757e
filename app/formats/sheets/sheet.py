"""Find the table in a file, and what its columns hold. Every kind of sheet is read here."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import IO

from app.faults import Choice, Fault, InvalidError, excerpt, fault, phrase, warning
from app.formats.sheets import delimited, headings, json_file, other_formats, workbook
from app.formats.sheets.gathering import WIDEST, Candidate, Sheet, SheetKind, gather
from app.formats.sheets.workbook import Sheets
from app.formats.text import decode
from app.names import label_key, name_key, tidy

_IsOwnHeading = Callable[[str], bool]

_HEAD = 60
"""The headings must stand within this many rows of the top."""
_FOR_PLAYERS = {
    *("name", "given_name", "surname", "club", "member_number", "player_key", "aliases"),
    *("start_rating", "opening_rating", "opening_matches", "last_played", "country", "guest", "former_clubs"),
    *("checkpoints", "guest_since", "guest_until", "unlisted_since"),
}
_WHO = {"name", "member_number"}
_ONLY_IN_JSON = ("event_id", "games", "start_score")


@dataclass(frozen=True, slots=True)
class Layout:
    """What the person who imports can say about a file that does not explain itself."""

    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    first_row: int | None = None


@dataclass(frozen=True, slots=True)
class ListKind:
    """A sheet of players with something beside each."""

    own: Mapping[str, Sequence[str]]
    """The words for each of its own fields, the surest first. The first field is needed."""
    others: Collection[str]
    """The ordinary fields that it may have."""
    unclear: Fault
    narrow: Callable[[Candidate, list[int]], list[int]] = lambda _, places: places
    """Of the columns whose headings fit the first field best, those that it can be."""

    def knows(self, cell: str) -> bool:
        return any(headings.rank_among(tiers, cell) is not None for tiers in self.own.values())

    def columns(self, candidate: Candidate, layout: Layout) -> dict[str, int]:
        titles, by_hand = candidate.headings, headings.by_hand(candidate.headings, layout.columns)
        mapping = {n: headings.IGNORE for n, title in enumerate(titles) if self.knows(title)} | by_hand
        for n, (name, tiers) in enumerate(self.own.items()):
            ranks = {at: headings.rank_among(tiers, title) for at, title in enumerate(titles) if at not in by_hand}
            best = min((rank for rank in ranks.values() if rank is not None), default=-1)
            places = [] if name in by_hand.values() else [at for at, rank in ranks.items() if rank == best]
            if len(places := self.narrow(candidate, places) if places and not n else places) > 1:
                raise InvalidError(headings.which_column(titles, places, name).at(row=candidate.heading_row))
            mapping |= dict.fromkeys(places, name)
        return headings.assign(titles, mapping, candidate.heading_row or None)

    def fits(self, fields: Collection[str]) -> bool:
        return next(iter(self.own)) in fields and bool(_WHO & {*fields} or {"given_name", "surname"} <= {*fields})


def _columns(candidate: Candidate, layout: Layout, of_list: ListKind | None) -> dict[str, int]:
    if of_list:
        return of_list.columns(candidate, layout)
    by_hand = headings.by_hand(candidate.headings, layout.columns)
    return headings.assign(candidate.headings, by_hand, candidate.heading_row or None)


def _open(file: IO[bytes], max_rows: int, mapped: _IsOwnHeading) -> tuple[AbstractContextManager[Sheets], bool]:
    """The file's sheets, and whether it is JSON."""
    head = file.read(400)
    file.seek(0)
    if workbook.is_workbook(head):
        return workbook.open_sheets(file, max_rows), False
    if json_file.is_json(text := _text_of(file)):
        return nullcontext(Sheets({"": json_file.read_rows(text)})), True
    other_formats.refuse_text(text)
    sheets = Sheets()
    sheets[""], sheets.may_shift = delimited.read_rows(text, max_rows, lambda cell: _is_heading(cell, mapped))
    return nullcontext(sheets), False


def _text_of(file: IO[bytes]) -> str:
    try:
        return decode(file.read())
    except UnicodeDecodeError:
        damaged = fault("unreadable_file", "The file is cut off or damaged. Save it again as “CSV UTF-8” or as xlsx.")
        raise InvalidError(damaged) from None


def _is_heading(cell: str, mapped: _IsOwnHeading) -> bool:
    return headings.field_of(cell) is not None or mapped(cell)


def _candidates(sheets: Sheets, layout: Layout, mapped: _IsOwnHeading) -> list[Candidate]:
    found = []
    for name, rows in sheets.items():
        head = [[tidy(cell) for cell in row[:WIDEST]] for row in islice(rows, _HEAD)]
        if any(map(any, head)):
            above = head[: layout.first_row - 1] if layout.first_row else head
            scores = [sum(_is_heading(cell, mapped) for cell in row) for row in above]
            # A title can hold as many known words as the headings, as in "Turnering; NM; Dato; 1.3.25".
            if any(name_sides := [_kind(set(map(headings.field_of, row))) == "results" for row in above]):
                scores = [score * does for score, does in zip(scores, name_sides, strict=True)]
            best = max(scores, default=0)
            # One known word is enough in the top row, or above a first row that is given.
            is_top = bool(best) and (layout.first_row or not any(map(any, head[: scores.index(best)])))
            is_only_column = bool(best) and max(sum(map(bool, row)) for row in head) == 1
            heading_row = scores.index(best) + 1 if best > 1 or is_top or is_only_column else 0
            found.append(Candidate(name, head, rows, heading_row, name in sheets.hidden, sheets.may_shift))
    return found


def _mapped_headings(layout: Layout, of_list: ListKind | None) -> _IsOwnHeading:
    """A short key may be a column's letter or number, which is no sign of a heading row."""
    keys = {label_key(key) for key in layout.columns if not re.fullmatch(r"[A-Za-z]|\d{1,3}", key.strip())}
    return lambda cell: label_key(cell) in keys or bool(of_list and of_list.knows(cell))


def read_sheet(file: IO[bytes], layout: Layout, max_rows: int, of_list: ListKind | None = None) -> Sheet:
    """Results or a player list, or else a list of the given kind."""
    opened, is_json = _open(file, max_rows, mapped := _mapped_headings(layout, of_list))
    with opened as sheets:
        candidates = _candidates(sheets, layout, mapped)
        chosen = _choose(candidates, layout, of_list)
        if not of_list:
            _refuse_cross_table(chosen)
        _refuse_unknown_columns(chosen, layout)
        columns = _columns(chosen, layout, of_list)
        if of_list and not of_list.fits(columns):
            raise InvalidError(of_list.unclear.at(field="column"))
        sheet = Sheet("players" if of_list else _require_kind(chosen, columns, layout), name=chosen.name)
        sheet.warnings += _unread([each.name for each in candidates if each is not chosen and not layout.sheet])
        if of_list:
            read = {*of_list.own, *of_list.others, *_WHO, "given_name", "surname"}
        else:
            read = {name for name in columns if _is_read(name, sheet.kind, set(columns))}
        wanted = {name: place for name, place in columns.items() if name in read}
        if is_json and sheet.kind == "results":
            wanted |= {name: place for place, name in enumerate(chosen.headings) if name in _ONLY_IN_JSON}
        gather(sheet, chosen, wanted, layout.first_row, max_rows)
    if of_list and (ignored := excerpt(", ".join(sheet.ignored), 200)):
        sheet.warnings.append(warning("ignored_columns", "These columns were not read: {names}.", names=ignored))
    return _numbered(sheet, is_json)


def _numbered(sheet: Sheet, is_json: bool) -> Sheet:
    if not sheet.rows:
        raise InvalidError(fault("empty_file", "The file has headings, but no rows under them."))
    if is_json:  # Its first match is row 1, since it has no row of headings.
        sheet.rows = [row - 1 for row in sheet.rows]
        sheet.walkovers = {row - 1: found for row, found in sheet.walkovers.items()}
        sheet.remarks = {row - 1: found for row, found in sheet.remarks.items()}
    return sheet


def _unread(names: list[str]) -> list[Fault]:
    listed = excerpt(", ".join(names), 200)
    return [warning("other_sheets", "These sheets were not read: {names}.", names=listed)] if names else []


def preview(
    file: IO[bytes], layout: Layout, max_rows: int, of_list: ListKind | None = None
) -> tuple[list[str], list[list[str]]]:
    """The names of the sheets, and the top rows of the one that is read, or else of the first visible one."""
    mapped = _mapped_headings(layout, of_list)
    with _open(file, max_rows, mapped)[0] as sheets:
        candidates = _candidates(sheets, layout, mapped)
    shown = min(candidates, key=lambda each: each.is_hidden, default=None)
    with suppress(InvalidError):
        shown = _choose(candidates, layout, of_list)
    return [each.name for each in candidates], shown.head[: shown.heading_row + 5] if shown else []


def has_sides(fields: Collection[str | None], *sides: str) -> bool:
    return all(any(side + suffix in fields for suffix in ("", "_number", "_key")) for side in sides)


def _is_read(name: str, kind: SheetKind, fields: set[str]) -> bool:
    """Winner and loser go before two player columns, beside which only the winner's name is read."""
    if kind == "players":
        return name in _FOR_PLAYERS or name == "date"
    unread = ("player1", "player2") if has_sides(fields, "winner", "loser") else ("winner_", "loser")
    return name not in (*_FOR_PLAYERS, *headings.IN_LISTS) and not name.startswith(unread)


def _kind(fields: set[str | None]) -> SheetKind | None:
    if has_sides(fields, "winner", "loser") or has_sides(fields, "player1", "player2"):
        return "results"
    is_named = "name" in fields or {"given_name", "surname"} <= fields
    about_matches = fields & {"winner", "loser", "player1", "player2", "length", "score", "round"}
    return "players" if is_named and not about_matches else None


def _choose(candidates: list[Candidate], layout: Layout, of_list: ListKind | None) -> Candidate:
    if not candidates:
        raise InvalidError(fault("empty_file", "The file is empty."))
    fitting = [each for each in candidates if not each.is_hidden] or candidates
    if layout.sheet and candidates[0].name:
        fitting = [each for each in candidates if label_key(each.name) == label_key(layout.sheet)]
    elif len(fitting) > 1:
        kinds = [_kind_of(each, layout, of_list) for each in fitting]
        wanted = "results" if "results" in kinds else "players"
        fitting = [each for each, kind in zip(fitting, kinds, strict=True) if kind == wanted]
    if len(fitting) != 1:
        names = [each.name for each in fitting or candidates]
        asked = fault(
            "ambiguous_sheet",
            "The table could be in any of these sheets: {names}. Choose one (sheet=NAME).",
            field="sheet",
            names=excerpt(", ".join(names), 300),
        )
        raise InvalidError(asked.offering(*(Choice(phrase("{name}", name=x), "sheet", x) for x in names[:50])))
    return fitting[0]


def _kind_of(candidate: Candidate, layout: Layout, of_list: ListKind | None) -> SheetKind | None:
    try:
        fields = _columns(candidate, layout, of_list)
    except InvalidError:
        return "players" if of_list else "results"
    return ("players" if of_list.fits(fields) else None) if of_list else _kind(set(fields))


def _refuse_unknown_columns(candidate: Candidate, layout: Layout) -> None:
    for name, target in layout.columns.items():
        if not headings.by_hand(candidate.headings, {name: target}):
            raise InvalidError(
                fault("unknown_column", "The file has no column “{name}”.", field="column", name=excerpt(name))
            )


def _require_kind(candidate: Candidate, columns: dict[str, int], layout: Layout) -> SheetKind:
    kind = _kind(set(columns))
    # Names beside columns that we cannot place might be results under other headings.
    is_bare = not (set(columns) & _FOR_PLAYERS - {"name"}) and sum(map(bool, candidate.headings)) > 1
    if kind == "results" or (kind and (layout.columns or not is_bare)):
        return kind
    number = candidate.heading_row or next(n for n, row in enumerate(candidate.head, start=1) if any(row))
    if sum(map(other_formats.is_site_id, candidate.head[number - 1])) > 1 and not layout.columns:
        raise InvalidError(other_formats.BRACKET_SITE)
    unclear = fault(
        "unknown_headings",
        "The headings “{found}” do not show who won and who lost. "
        "Use headings such as date, winner, loser and length, or say what each column holds (column=B=winner).",
        field="column",
        found=excerpt(", ".join(filter(None, candidate.head[number - 1])), 120),
    )
    raise InvalidError(unclear.at(row=number))


def _refuse_cross_table(candidate: Candidate) -> None:
    """The same names across as down, or opponents numbered 1, 2, 3 across."""
    if _kind(set(map(headings.field_of, candidate.headings))) == "results":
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
