"""Points that a secretary enters by hand or from a sheet, and can take back.

The entries that were stored at the same moment make up one *sheet*.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field
from sqlalchemy import ColumnElement, select

from app.db import tables
from app.faults import (
    Choice,
    ConflictError,
    Fault,
    InvalidError,
    NotFoundError,
    fault,
    phrase,
    question,
    refuse_errors,
)
from app.formats.findings import JsonFault, JsonQuestions
from app.formats.sheets.points import MAX_POINTS, PointsFile
from app.rules.result import check_date
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Input, Reason, refuse_boolean
from app.services.players import PlayerReference, Roster
from app.services.seasons import register

_REPLACE = Choice(phrase("Replace the earlier sheet with this one"), "on_edit", "correct", is_for_all=True)
_ADD_TOO = Choice(phrase("Add these points too"), "on_edit", "add", is_for_all=True)
_ShownReason = Annotated[Reason, Field(description="It is shown in the table.")]


class NewPoints(Input):
    """Points to give one player. A minus takes some away."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"player": 1, "points": 4, "date": "2025-03-01", "reason": "Host"}]}
    )

    player: PlayerReference
    points: Annotated[float, Field(ge=-MAX_POINTS, le=MAX_POINTS, allow_inf_nan=False), BeforeValidator(refuse_boolean)]
    date: Day
    reason: _ShownReason


class PointsOptions(players.SheetOptions):
    """How to read and store a sheet of points."""

    date: Day
    reason: _ShownReason
    thousands: bool | None = Field(default=None, description="Whether 1,250 is 1250.")
    on_edit: Literal["correct", "add"] | None = Field(
        default=None, description="For a new version of an earlier sheet: replace that, or add to it."
    )


@dataclass(frozen=True, slots=True)
class HandPoints:
    """Points that were entered for one player."""

    id: int
    player_id: int
    name: str
    points: float
    date: date
    reason: str
    entered_at: datetime
    taken_back: bool


@dataclass(frozen=True, slots=True)
class ImportedPoints:
    """What a sheet of points has added, or in a dry run would add."""

    items: list[HandPoints]
    warnings: list[JsonFault]
    taken_back: list[HandPoints]
    """The earlier sheet that this one replaces."""
    new_players: list[str]
    dry_run: bool
    questions: JsonQuestions


class _Award(NamedTuple):
    """Points for one player, before they are stored."""

    player_id: int
    points: float


def points_of(tx: Reading, series_id: int) -> list[HandPoints]:
    """Return a series' hand points, newest first, with those that have been taken back. Refuse an unknown series."""
    series = register.get(tx, series_id)
    return _find_entries(tx, tables.hand_points.c.series_id == series.id)


def add_points(tx: Writing, series_id: int, new: NewPoints) -> HandPoints:
    """Give one player points in an open series, log it and return the entry.

    Zero points, an unknown player and a day in the future are refused, and so is an actor who may not edit the series.
    """
    register.get_for_editing(tx, tx.actor, series_id)
    if not new.points:
        raise InvalidError(fault("no_points", "Give some points, or take some away with a minus.", field="points"))
    player = Roster.for_references(tx, [new.player]).find(new.player)
    if isinstance(player, Fault):
        raise InvalidError(player.at(field="player"))
    (added,) = _store(tx, series_id, [_Award(player.id, new.points)], new.date, new.reason)
    return added


def add_sheet(tx: Writing, series_id: int, file: PointsFile, options: PointsOptions) -> ImportedPoints:
    """Add a sheet of points to an open series, all rows or none, and return what was added. A dry run stores nothing.

    A sheet that is stored already, with the same day, is refused. For one that looks like an edit of an earlier sheet,
    it asks whether to replace that sheet or add to it.
    """
    with tx.trial_if(options.dry_run) as attempt:
        return _add_sheet(attempt, series_id, file, options)


def take_back(tx: Writing, series_id: int, points_id: int, reason: str, *, whole_sheet: bool = False) -> HandPoints:
    """Mark an entry of hand points as taken back, log it and return the entry. It stays stored, but no longer counts.

    With `whole_sheet`, so are the entries that came with it. The series must be open, and the actor's to edit.
    """
    register.get_for_editing(tx, tx.actor, series_id)
    in_this_series = tables.hand_points.c.series_id == series_id
    found = _find_entries(tx, in_this_series, tables.hand_points.c.id == points_id)
    if not found:
        raise NotFoundError(fault("unknown_points", "This series has no points with id {id}.", id=points_id))
    (entry,) = found
    which = [in_this_series, ~tables.hand_points.c.taken_back]
    if whole_sheet:
        which.append(tables.hand_points.c.entered_at == entry.entered_at)
    else:
        which.append(tables.hand_points.c.id == points_id)
    if going := _find_entries(tx, *which):
        tx.db.execute(tables.hand_points.update().where(*which).values(taken_back=True))
        audit.note(tx, Action.TAKE_BACK_POINTS, "series", series_id, reason=reason, after=_audit_state(going))
    return replace(entry, taken_back=True)


def _add_sheet(tx: Writing, series_id: int, file: PointsFile, options: PointsOptions) -> ImportedPoints:
    """Find or add a sheet's players, ask its questions, take back a sheet that it replaces, and store its points."""
    register.get_for_editing(tx, tx.actor, series_id)
    listed = players.find_or_add_players(tx, [(each.row, each.who) for each in file.rows], options, file.faults)
    rows = [(listed.found[each.who], each) for each in file.rows if each.who in listed.found]
    awards = [_Award(player.id, each.points) for player, each in rows]
    earlier = _earlier_sheet(tx, series_id, awards, options)
    _refuse_stored_sheet(awards, earlier, options)
    _ask_about_repeated_players(tx, [(each.row, player.id, player.name) for player, each in rows])
    if earlier:
        _ask_whether_to_replace(tx, earlier, options)

    replaced = earlier if options.on_edit == "correct" else []
    if replaced:
        has_left_out_rows = bool(file.faults.by_row) or len(rows) < len(file.rows)
        if has_left_out_rows:
            _refuse_lost_points(replaced, awards)
        take_back(tx, series_id, replaced[0].id, options.reason, whole_sheet=True)
    added = _store(tx, series_id, awards, options.date, options.reason)
    warnings = [*file.warnings, *listed.warnings]
    return ImportedPoints(added, warnings, replaced, listed.new, options.dry_run, tx.questions)


def _earlier_sheet(tx: Reading, series_id: int, awards: Sequence[_Award], options: PointsOptions) -> list[HandPoints]:
    """Return the entries of the newest stored sheet that the new one may be an edit of, or an empty list.

    That is a sheet with the same date and one of the same players, or with all of the same rows but one.
    """
    sheets = defaultdict(list)
    for entry in _find_entries(tx, tables.hand_points.c.series_id == series_id, ~tables.hand_points.c.taken_back):
        sheets[entry.entered_at].append(entry)
    for sheet in sheets.values():
        if _shares_day_and_player(sheet, awards, options) or _has_nearly_the_same_rows(sheet, awards):
            return sheet
    return []


def _shares_day_and_player(sheet: list[HandPoints], awards: Sequence[_Award], options: PointsOptions) -> bool:
    """Return whether a stored sheet has the new one's date and one of its players.

    A sheet of only one entry must also have the same reason.
    """
    if sheet[0].date != options.date:
        return False
    if len(sheet) == 1 and sheet[0].reason != options.reason:
        return False
    return not _player_ids(sheet).isdisjoint(_player_ids(awards))


def _has_nearly_the_same_rows(sheet: list[HandPoints], awards: Sequence[_Award]) -> bool:
    """Return whether a stored sheet of several entries gives the same points as the new one in all rows but one.

    Where only one row is equal, the two must also have just the same players.
    """
    equal_rows = (Counter(awards) & _count_awards(sheet)).total()
    if len(sheet) == 1 or equal_rows < max(len(sheet), len(awards)) - 1:
        return False
    return equal_rows > 1 or _player_ids(sheet) == _player_ids(awards)


def _player_ids(entries: Iterable[HandPoints | _Award]) -> set[int]:
    """Return the ids of the players who get these points."""
    return {entry.player_id for entry in entries}


def _count_awards(entries: Iterable[HandPoints]) -> Counter[_Award]:
    """Return how many of the entries there are for each pair of a player and a number of points."""
    return Counter(_Award(entry.player_id, entry.points) for entry in entries)


def _refuse_stored_sheet(awards: Sequence[_Award], earlier: list[HandPoints], options: PointsOptions) -> None:
    """Raise `ConflictError` if the earlier sheet has all these points for the same date.

    If it has more rows besides, the new sheet may replace it: the refusal offers that, and passes once it is chosen.
    """
    on_same_day = [entry for entry in earlier if entry.date == options.date]
    is_stored = Counter(awards) <= _count_awards(on_same_day)
    if not is_stored:
        return
    stored = fault("already_stored", "These points are entered already, with the same date.", field="file")
    if len(earlier) <= len(awards):
        raise ConflictError(stored)
    if options.on_edit != "correct":
        raise ConflictError(stored.offering(_REPLACE))


def _ask_about_repeated_players(tx: Writing, rows: Iterable[tuple[int, int, str]]) -> None:
    """Ask whether to add up the rows, for each row whose player came earlier. A row is its number, an id and a name."""
    first_rows: dict[int, int] = {}
    for row, player_id, name in rows:
        first = first_rows.setdefault(player_id, row)
        if first != row:
            asked = question("repeated_player", "{name} is also in row {first}.", name=name, first=first)
            tx.ask(asked.at(row=row).offering(accept=phrase("Add up the rows")))


def _ask_whether_to_replace(tx: Writing, earlier: list[HandPoints], options: PointsOptions) -> None:
    """Ask whether the new sheet replaces the earlier one or adds to it. The option `on_edit` is the answer."""
    asked = question(
        "edited_row",
        "This may be a new version of the {count:row|rows} of points that are entered for {day} (“{reason}”).",
        count=len(earlier),
        day=earlier[0].date,
        reason=earlier[0].reason,
    )
    tx.ask(asked.offering(_REPLACE, _ADD_TOO, is_answered=bool(options.on_edit)))


def _refuse_lost_points(replaced: list[HandPoints], awards: Sequence[_Award]) -> None:
    """Raise `InvalidError` if the replaced sheet has a player that the new one lacks, whose row may be left out."""
    in_new_sheet = _player_ids(awards)
    for entry in replaced:
        if entry.player_id not in in_new_sheet:
            left_out = fault(
                "faulty_replacement",
                "A row is left out, and replacing the earlier sheet would take back the points of {name}. "
                "Correct or remove that row.",
                name=entry.name,
            )
            raise InvalidError(left_out)


def _store(tx: Writing, series_id: int, awards: Sequence[_Award], day: date, reason: str) -> list[HandPoints]:
    """Store the points as one sheet, log it and return its entries in the given order. Refuse an impossible day."""
    refuse_errors(check_date(day, tx.today, "date"))
    shared = {"series_id": series_id, "day": day, "reason": reason, "entered_at": tx.now, "taken_back": False}
    ids = [tx.insert(tables.hand_points, player_id=player_id, points=points, **shared) for player_id, points in awards]
    added = _find_entries(tx, tables.hand_points.c.id.between(ids[0], ids[-1]))
    added.reverse()
    audit.note(tx, Action.ADD_POINTS, "series", series_id, reason=reason, after=_audit_state(added))
    return added


def _find_entries(tx: Reading, *which: ColumnElement[bool]) -> list[HandPoints]:
    """Return the entries of hand points that meet the conditions, newest first."""
    query = (
        select(
            tables.hand_points.c.id,
            tables.hand_points.c.player_id,
            tables.players.c.name,
            tables.hand_points.c.points,
            tables.hand_points.c.day,
            tables.hand_points.c.reason,
            tables.hand_points.c.entered_at,
            tables.hand_points.c.taken_back,
        )
        .join(tables.players)
        .where(*which)
        .order_by(tables.hand_points.c.id.desc())
    )
    return [HandPoints(*row) for row in tx.db.execute(query)]


def _audit_state(entries: Sequence[HandPoints]) -> audit.State:
    """Return the entries as the audit log stores them."""
    logged = [{"id": each.id, "player": each.player_id, "points": each.points, "day": each.date} for each in entries]
    return {"hand_points": logged}
