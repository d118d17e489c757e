"""Find the table in a file, and which field each of its columns holds. Every kind of sheet is read here.

A sheet of results and a player list are told apart by their headings. For any other list, such as places or points, the
caller passes a `ListKind`.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

from app.faults import Choice, Fault, InvalidError, excerpt, fault, phrase, warning
from app.formats.sheets import delimited, headings, json_file, other_formats, workbook
from app.formats.sheets.delimited import IsHeading
from app.formats.sheets.gathering import MAX_COLUMNS, Candidate, Sheet, SheetKind, gather
from app.formats.sheets.workbook import Sheets
from app.formats.text import decode
from app.names import label_key, name_key, tidy

_HEAD_ROWS = 60
"""The headings must stand within this many rows of the top."""
_WHO_FIELDS = {"name", "given_name", "surname", "member_number"}
_PLAYER_FIELDS = {
    *_WHO_FIELDS,
    *("club", "player_key", "aliases", "country", "former_clubs"),
    *("start_rating", "opening_rating", "opening_matches", "last_played", "checkpoints"),
    *("guest", "guest_since", "guest_until", "unlisted_since"),
    *("member_through", "paid"),
}
_MATCH_FIELDS = {"winner", "loser", "player1", "player2", "length", "score", "round"}
"""A sheet with any of these is no player list."""
_ONLY_IN_JSON = ("event_id", "games", "start_score")


@dataclass(frozen=True, slots=True)
class Layout:
    """What the person who imports can say about a file that does not explain itself."""

    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """Fields, by a column's heading, letter or number."""
    first_row: int | None = None


@dataclass(frozen=True, slots=True)
class ListKind:
    """A kind of sheet that has players with something beside each, such as a place or points."""

    own_fields: Mapping[str, Sequence[str]]
    """The tiers of headings for each of its own fields, the surest first. The first field is needed."""
    other_fields: Collection[str]
    """The ordinary fields that it may have."""
    missing_headings: Fault
    """What a sheet is refused with when it lacks the needed columns."""
    revise_columns: Callable[[Candidate, list[int]], list[int]] = lambda _, columns: columns
    """Takes the columns whose headings fit the needed field best, and returns those that can hold it."""

    @property
    def needed_field(self) -> str:
        """Return the first of its own fields, without which a sheet is not of this kind."""
        return next(iter(self.own_fields))

    def knows(self, heading: str) -> bool:
        """Return whether this is a heading for one of its own fields."""
        return any(headings.tier_of(tiers, heading) is not None for tiers in self.own_fields.values())

    def fits(self, fields: Collection[str]) -> bool:
        """Return whether the fields include the needed one, and a name or a member number."""
        return self.needed_field in fields and (_has_name(fields) or "member_number" in fields)

    def assign_columns(self, candidate: Candidate, layout: Layout) -> dict[str, int]:
        """Return each field's column in the candidate. Two columns that fit one field equally well raise a question."""
        titles = candidate.headings
        by_hand = headings.mapped_by_hand(titles, layout.columns)
        chosen = {column: headings.IGNORE for column, title in enumerate(titles) if self.knows(title)} | by_hand
        for name, tiers in self.own_fields.items():
            if name in by_hand.values():
                continue
            columns = _surest_columns(titles, tiers, taken=by_hand)
            if columns and name == self.needed_field:
                columns = self.revise_columns(candidate, columns)
            if len(columns) > 1:
                question = headings.which_column_question(titles, columns, name)
                raise InvalidError(question.at(row=candidate.heading_row))
            chosen |= dict.fromkeys(columns, name)
        return headings.assign_columns(titles, chosen, candidate.heading_row or None)


def read_sheet(file: IO[bytes], layout: Layout, max_rows: int, of_list: ListKind | None = None) -> Sheet:
    """Find the file's table of results or players, or else a list of the given kind, and return its cells by field.

    A file is refused if it has no such table, if its sheet or columns are unclear, or if it has too many rows.
    """
    is_heading = _heading_test(layout, of_list)
    opened, is_json = _open_file(file, max_rows, is_heading)
    with opened as sheets:
        candidates = _find_candidates(sheets, layout, is_heading)
        chosen = _choose_candidate(candidates, layout, of_list)
        if of_list:
            kind: SheetKind = "players"
            wanted = _columns_of_list(chosen, layout, of_list)
        else:
            kind, wanted = _kind_and_columns(chosen, layout)
        if is_json and kind == "results":
            wanted |= {name: column for column, name in enumerate(chosen.headings) if name in _ONLY_IN_JSON}
        sheet = Sheet(kind, name=chosen.name)
        if not layout.sheet:
            _warn_of_unread_sheets(sheet, [other.name for other in candidates if other is not chosen])
        gather(sheet, chosen, wanted, layout.first_row, max_rows)
    if of_list:
        _warn_of_ignored_columns(sheet)
    if not sheet.rows:
        raise InvalidError(fault("empty_file", "The file has headings, but no rows under them."))
    if is_json:
        _renumber_without_headings(sheet)
    return sheet


def preview(
    file: IO[bytes], layout: Layout, max_rows: int, of_list: ListKind | None = None
) -> tuple[list[str], list[list[str]]]:
    """Return the names of the file's sheets, and the top rows of the one that would be read.

    Where it is unclear which that is, the rows are those of the first visible sheet.
    """
    is_heading = _heading_test(layout, of_list)
    opened, _ = _open_file(file, max_rows, is_heading)
    with opened as sheets:
        candidates = _find_candidates(sheets, layout, is_heading)
    if not candidates:
        return [], []
    shown = _visible(candidates)[0]
    with suppress(InvalidError):
        shown = _choose_candidate(candidates, layout, of_list)
    return [candidate.name for candidate in candidates], shown.head[: shown.heading_row + 5]


# Opening the file


def _heading_test(layout: Layout, of_list: ListKind | None) -> IsHeading:
    """Return a function that says whether a cell is a heading: a known one, one that the user maps, or the list's.

    A short key in the user's mapping may be a column's letter or number, which is no sign of a row of headings.
    """
    mapped = {label_key(key) for key in layout.columns if not re.fullmatch(r"[A-Za-z]|\d{1,3}", key.strip())}

    def is_heading(cell: str) -> bool:
        """Return whether the cell is a heading of any of the three kinds."""
        if headings.field_of(cell) is not None or label_key(cell) in mapped:
            return True
        return of_list is not None and of_list.knows(cell)

    return is_heading


def _open_file(file: IO[bytes], max_rows: int, is_heading: IsHeading) -> tuple[AbstractContextManager[Sheets], bool]:
    """Return a context that gives the sheets of a workbook, JSON or text, and whether the file is JSON."""
    head = file.read(400)
    file.seek(0)
    if workbook.is_workbook(head):
        return workbook.open_sheets(file, max_rows), False
    text = _read_text(file)
    if json_file.is_json(text):
        return nullcontext(Sheets({"": json_file.read_rows(text)})), True
    other_formats.refuse_text(text)
    rows, may_shift = delimited.read_rows(text, max_rows, is_heading)
    sheets = Sheets({"": rows})
    sheets.may_shift = may_shift
    return nullcontext(sheets), False


def _read_text(file: IO[bytes]) -> str:
    """Return the file's decoded text. Raises `InvalidError` if it cannot be decoded."""
    try:
        return decode(file.read())
    except UnicodeDecodeError:
        damaged = fault("unreadable_file", "The file is cut off or damaged. Save it again as “CSV UTF-8” or as xlsx.")
        raise InvalidError(damaged) from None


# Choosing the sheet and its row of headings


def _find_candidates(sheets: Sheets, layout: Layout, is_heading: IsHeading) -> list[Candidate]:
    """Read the top of each sheet, and return those that have something there, with their rows of headings found."""
    candidates = []
    for name, rows in sheets.items():
        head = [[tidy(cell) for cell in row[:MAX_COLUMNS]] for row in islice(rows, _HEAD_ROWS)]
        if not _is_blank(head):
            heading_row = _find_heading_row(head, layout.first_row, is_heading)
            candidates.append(Candidate(name, head, rows, heading_row, name in sheets.hidden, sheets.may_shift))
    return candidates


def _find_heading_row(head: list[list[str]], first_row: int | None, is_heading: IsHeading) -> int:
    """Return the number of the row with the most known headings, or 0 if no row seems to be one of headings."""
    rows = head[: first_row - 1] if first_row else head
    counts = [sum(map(is_heading, row)) for row in rows]
    # A title can hold as many known words as the headings, as in "Turnering; NM; Dato; 1.3.25".
    names_both_sides = [_heads_results(row) for row in rows]
    if any(names_both_sides):
        counts = [count if names_both else 0 for count, names_both in zip(counts, names_both_sides, strict=True)]
    most = max(counts, default=0)
    if most == 0:
        return 0
    index = counts.index(most)
    # One known word is enough in the top row, above a first row that is given, or in a sheet of one column.
    is_top_row = _is_blank(head[:index])
    has_one_column = max(sum(map(bool, row)) for row in head) == 1
    if most > 1 or is_top_row or first_row or has_one_column:
        return index + 1
    return 0


def _is_blank(rows: list[list[str]]) -> bool:
    """Return whether none of the rows has a cell that is filled in."""
    return not any(map(any, rows))


def _visible(candidates: list[Candidate]) -> list[Candidate]:
    """Return the candidates that are not hidden, or all of them if all are."""
    return [candidate for candidate in candidates if not candidate.is_hidden] or candidates


def _choose_candidate(candidates: list[Candidate], layout: Layout, of_list: ListKind | None) -> Candidate:
    """Return the sheet that the user names, or else the only visible one with a table. Results go before players.

    Raises `InvalidError` for an empty file, and with a question unless just one sheet fits.
    """
    if not candidates:
        raise InvalidError(fault("empty_file", "The file is empty."))
    fitting = _visible(candidates)
    is_workbook = bool(candidates[0].name)
    if layout.sheet and is_workbook:
        fitting = [candidate for candidate in candidates if label_key(candidate.name) == label_key(layout.sheet)]
    elif len(fitting) > 1:
        kinds = [_guess_kind(candidate, layout, of_list) for candidate in fitting]
        wanted = "results" if "results" in kinds else "players"
        fitting = [candidate for candidate, kind in zip(fitting, kinds, strict=True) if kind == wanted]
    if len(fitting) != 1:
        raise InvalidError(_which_sheet_question([candidate.name for candidate in fitting or candidates]))
    return fitting[0]


def _which_sheet_question(names: list[str]) -> Fault:
    """Return the question of which of the named sheets holds the table."""
    question = fault(
        "ambiguous_sheet",
        "The table could be in any of these sheets: {names}. Choose one (sheet=NAME).",
        field="sheet",
        names=excerpt(", ".join(names), 300),
    )
    return question.offering(*(Choice(phrase("{name}", name=name), "sheet", name) for name in names[:50]))


def _guess_kind(candidate: Candidate, layout: Layout, of_list: ListKind | None) -> SheetKind | None:
    """Return the kind of table that the candidate's headings show, or None. A list that fits counts as players.

    A sheet whose columns raise a question is taken to hold what is wanted, so that the question can be asked.
    """
    try:
        columns = _assign_columns(candidate, layout, of_list)
    except InvalidError:
        return "players" if of_list else "results"
    if not of_list:
        return _kind_with(columns)
    return "players" if of_list.fits(columns) else None


def _kind_with(fields: Collection[str | None]) -> SheetKind | None:
    """Return the kind of a sheet with these fields: results with two sides, players with a name alone, or None.

    A list of who has paid may have member numbers in place of names.
    """
    if headings.has_sides(fields, "winner", "loser") or headings.has_sides(fields, "player1", "player2"):
        return "results"
    has_dues_by_number = "member_number" in fields and ("member_through" in fields or "paid" in fields)
    if (_has_name(fields) or has_dues_by_number) and _MATCH_FIELDS.isdisjoint(fields):
        return "players"
    return None


def _has_name(fields: Collection[str | None]) -> bool:
    """Return whether the fields give a name, whole or in two parts."""
    return "name" in fields or ("given_name" in fields and "surname" in fields)


def _heads_results(row: list[str]) -> bool:
    """Return whether the row has headings for both sides of a match."""
    return _kind_with(set(map(headings.field_of, row))) == "results"


# Choosing the columns


def _kind_and_columns(candidate: Candidate, layout: Layout) -> tuple[SheetKind, dict[str, int]]:
    """Return whether the sheet has results or players, and the column of each field to read. Refuse any other."""
    _refuse_cross_table(candidate)
    _refuse_unknown_columns(candidate, layout)
    columns = _assign_columns(candidate, layout, None)
    kind = _require_kind(candidate, columns, layout)
    return kind, {name: column for name, column in columns.items() if _is_read(name, kind, columns)}


def _columns_of_list(candidate: Candidate, layout: Layout, of_list: ListKind) -> dict[str, int]:
    """Return the column of each field that this kind of list reads. A sheet without the needed ones is refused."""
    _refuse_unknown_columns(candidate, layout)
    columns = of_list.assign_columns(candidate, layout)
    if not of_list.fits(columns):
        raise InvalidError(of_list.missing_headings.at(field="column"))
    read = {*of_list.own_fields, *of_list.other_fields, *_WHO_FIELDS}
    return {name: column for name, column in columns.items() if name in read}


def _assign_columns(candidate: Candidate, layout: Layout, of_list: ListKind | None) -> dict[str, int]:
    """Return each field's column, by the user's mapping and the headings. Two for one field raise a question."""
    if of_list:
        return of_list.assign_columns(candidate, layout)
    by_hand = headings.mapped_by_hand(candidate.headings, layout.columns)
    return headings.assign_columns(candidate.headings, by_hand, candidate.heading_row or None)


def _surest_columns(titles: list[str], tiers: Sequence[str], taken: Collection[int]) -> list[int]:
    """Return the columns whose headings are in the first tier that any has, apart from those that are `taken`."""
    free = {column: title for column, title in enumerate(titles) if column not in taken}
    for words in tiers:
        if columns := [column for column, title in free.items() if headings.is_among(words, title)]:
            return columns
    return []


def _is_read(name: str, kind: SheetKind, fields: Collection[str]) -> bool:
    """Return whether the named field is read in this kind of sheet, which has `fields`.

    Winner and loser go before two player columns, beside which only the winner's name is read.
    """
    if kind == "players":
        return name in _PLAYER_FIELDS or name == "date"
    if name in _PLAYER_FIELDS or name in headings.IN_LISTS:
        return False
    if headings.has_sides(fields, "winner", "loser"):
        return not name.startswith(("player1", "player2"))
    return not name.startswith(("winner_", "loser"))


def _require_kind(candidate: Candidate, columns: dict[str, int], layout: Layout) -> SheetKind:
    """Return whether the columns are those of results or of players. Raises `InvalidError` if they show neither."""
    kind = _kind_with(columns)
    if kind == "results":
        return kind
    # Names beside columns that we do not know might be results under other headings.
    has_player_details = any(name in _PLAYER_FIELDS and name != "name" for name in columns)
    is_doubtful = not has_player_details and sum(map(bool, candidate.headings)) > 1
    if kind == "players" and (layout.columns or not is_doubtful):
        return kind
    raise InvalidError(_unknown_headings_fault(candidate, layout))


def _unknown_headings_fault(candidate: Candidate, layout: Layout) -> Fault:
    """Return the fault for a sheet whose headings show no table: it quotes them, or names a bracket site's export."""
    number = candidate.heading_row
    if not number:
        number = next(number for number, row in enumerate(candidate.head, start=1) if any(row))
    top_row = candidate.head[number - 1]
    if sum(map(other_formats.is_site_id, top_row)) > 1 and not layout.columns:
        return other_formats.BRACKET_SITE
    unknown = fault(
        "unknown_headings",
        "The headings “{found}” do not show who won and who lost. "
        "Use headings such as date, winner, loser and length, or say what each column holds (column=B=winner).",
        field="column",
        found=excerpt(", ".join(filter(None, top_row)), 120),
    )
    return unknown.at(row=number)


def _refuse_unknown_columns(candidate: Candidate, layout: Layout) -> None:
    """Raise `InvalidError` if the user's mapping names a column that the sheet does not have."""
    for name, target in layout.columns.items():
        if not headings.mapped_by_hand(candidate.headings, {name: target}):
            raise InvalidError(
                fault("unknown_column", "The file has no column “{name}”.", field="column", name=excerpt(name))
            )


def _refuse_cross_table(candidate: Candidate) -> None:
    """Raise `InvalidError` for a sheet that has the same names across as down, or opponents numbered across."""
    if _heads_results(candidate.headings):
        return
    for number, row in enumerate(candidate.head[:10], start=1):
        numbers_opponents = any(row[column : column + 3] == ["1", "2", "3"] for column in range(1, 4))
        if numbers_opponents or _names_recur_below(row, candidate.head[number:]):
            cross_table = fault(
                "cross_table",
                "This looks like a cross-table, which does not show the order of the matches. "
                "Write one row for each match.",
            )
            raise InvalidError(cross_table.at(row=number))


def _names_recur_below(row: list[str], rows_below: list[list[str]]) -> bool:
    """Return whether three or more of the row's names stand in the first two columns under it, each only once."""
    across = {name_key(cell) for cell in row[1:] if any(map(str.isalpha, cell))}
    down = [name_key(cell) for below in rows_below for cell in below[:2] if cell]
    recurring = [name for name in down if name in across]
    return len(recurring) >= 3 and len(set(recurring)) == len(recurring)


# Finishing the sheet


def _warn_of_unread_sheets(sheet: Sheet, names: list[str]) -> None:
    """Add a warning that the named sheets were not read, if there are any."""
    if names:
        listed = excerpt(", ".join(names), 200)
        sheet.warnings.append(warning("other_sheets", "These sheets were not read: {names}.", names=listed))


def _warn_of_ignored_columns(sheet: Sheet) -> None:
    """Add a warning that lists the sheet's ignored columns, if it has any."""
    if listed := excerpt(", ".join(sheet.ignored), 200):
        sheet.warnings.append(warning("ignored_columns", "These columns were not read: {names}.", names=listed))


def _renumber_without_headings(sheet: Sheet) -> None:
    """Lower the sheet's row numbers by one, so that the first match in JSON, which has no headings, is row 1."""
    sheet.rows = [row - 1 for row in sheet.rows]
    sheet.walkovers = {row - 1: walkover for row, walkover in sheet.walkovers.items()}
    sheet.remarks = {row - 1: remark for row, remark in sheet.remarks.items()}
