"""Points that a secretary enters by hand or from a sheet, and can take back."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Annotated, Literal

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
_Why = Annotated[Reason, Field(description="It is shown in the table.")]


class NewPoints(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"player": 1, "points": 4, "date": "2025-03-01", "reason": "Host"}]}
    )

    player: PlayerReference
    points: Annotated[float, Field(ge=-MAX_POINTS, le=MAX_POINTS, allow_inf_nan=False), BeforeValidator(refuse_boolean)]
    date: Day
    reason: _Why


class PointsOptions(players.SheetOptions):
    date: Day
    reason: _Why
    thousands: bool | None = Field(default=None, description="Whether 1,250 is 1250.")
    on_edit: Literal["correct", "add"] | None = Field(
        default=None, description="For a new version of an earlier sheet: replace that, or add to it."
    )


@dataclass(frozen=True, slots=True)
class HandPoints:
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
    items: list[HandPoints]
    warnings: list[JsonFault]
    taken_back: list[HandPoints]
    """The earlier sheet that this one replaces."""
    new_players: list[str]
    dry_run: bool
    questions: JsonQuestions


def _those(tx: Reading, *which: ColumnElement[bool]) -> list[HandPoints]:
    query = select(
        tables.hand_points.c.id,
        tables.hand_points.c.player_id,
        tables.players.c.name,
        tables.hand_points.c.points,
        tables.hand_points.c.day,
        tables.hand_points.c.reason,
        tables.hand_points.c.entered_at,
        tables.hand_points.c.taken_back,
    )
    return [
        HandPoints(*row)
        for row in tx.db.execute(query.join(tables.players).where(*which).order_by(tables.hand_points.c.id.desc()))
    ]


def points_of(tx: Reading, series_id: int) -> list[HandPoints]:
    """Newest first, with those that have been taken back."""
    return _those(tx, tables.hand_points.c.series_id == register.get(tx, series_id).id)


def _state(entries: Sequence[HandPoints]) -> audit.State:
    return {"hand_points": [{"id": x.id, "player": x.player_id, "points": x.points, "day": x.date} for x in entries]}


def _store(tx: Writing, series_id: int, given: Sequence[tuple[int, float]], day: date, reason: str) -> list[HandPoints]:
    refuse_errors(check_date(day, tx.today, "date"))
    shared = {"series_id": series_id, "day": day, "reason": reason, "entered_at": tx.now, "taken_back": False}
    ids = [tx.insert(tables.hand_points, player_id=player_id, points=points, **shared) for player_id, points in given]
    added = _those(tx, tables.hand_points.c.id.between(ids[0], ids[-1]))[::-1]
    audit.note(tx, Action.ADD_POINTS, "series", series_id, reason=reason, after=_state(added))
    return added


def add_points(tx: Writing, series_id: int, new: NewPoints) -> HandPoints:
    register.get_for_editing(tx, tx.actor, series_id)
    if not new.points:
        raise InvalidError(fault("no_points", "Give some points, or take some away with a minus.", field="points"))
    if isinstance(player := Roster.for_references(tx, [new.player]).find(new.player), Fault):
        raise InvalidError(player.at(field="player"))
    return _store(tx, series_id, [(player.id, new.points)], new.date, new.reason)[0]


def _earlier_version(
    tx: Reading, series_id: int, given: Sequence[tuple[int, float]], options: PointsOptions
) -> list[HandPoints]:
    """The newest sheet with this date and one of the players, or with all of these rows but one."""
    sheets, ours, names = defaultdict(list), Counter(given), {player for player, _ in given}
    for each in _those(tx, tables.hand_points.c.series_id == series_id, ~tables.hand_points.c.taken_back):
        sheets[each.entered_at].append(each)
    for sheet in sheets.values():
        theirs = Counter((each.player_id, each.points) for each in sheet)
        is_same_day = sheet[0].date == options.date and (len(sheet) > 1 or sheet[0].reason == options.reason)
        equal, has_the_same_players = (ours & theirs).total(), names == {each.player_id for each in sheet}
        is_repeated = (
            len(sheet) > 1 and equal >= max(len(sheet), len(given)) - 1 and (equal > 1 or has_the_same_players)
        )
        if (is_same_day and any(each.player_id in names for each in sheet)) or is_repeated:
            return sheet
    return []


def add_sheet(tx: Writing, series_id: int, file: PointsFile, options: PointsOptions) -> ImportedPoints:
    """All rows, or none. A sheet that stands already, with the same day, is refused."""
    with tx.trial_if(options.dry_run) as attempt:
        return _add_sheet(attempt, series_id, file, options)


def _add_sheet(tx: Writing, series_id: int, file: PointsFile, options: PointsOptions) -> ImportedPoints:
    register.get_for_editing(tx, tx.actor, series_id)
    listed = players.find_or_add_players(tx, [(each.row, each.who) for each in file.rows], options, file.faults)
    rows = [(listed.found[each.who], each) for each in file.rows if each.who in listed.found]
    given = [(who.id, each.points) for who, each in rows]
    earlier = _earlier_version(tx, series_id, given, options)
    is_stored = Counter(given) <= Counter((x.player_id, x.points) for x in earlier if x.date == options.date)
    if is_stored and not (options.on_edit == "correct" and len(earlier) > len(given)):
        stored = fault("already_stored", "These points are entered already, with the same date.", field="file")
        raise ConflictError(stored.offering(_REPLACE) if len(earlier) > len(given) else stored)
    first_rows: dict[int, int] = {}
    for who, each in rows:
        if (first := first_rows.setdefault(who.id, each.row)) != each.row:
            asked = question("repeated_player", "{name} is also in row {first}.", name=who.name, first=first)
            tx.ask(asked.at(row=each.row).offering(accept=phrase("Add up the rows")))
    if earlier:
        asked = question(
            "edited_row",
            "This may be a new version of the {count:row|rows} of points that are entered for {day} (“{reason}”).",
            count=len(earlier),
            day=earlier[0].date,
            reason=earlier[0].reason,
        )
        adding = Choice(phrase("Add these points too"), "on_edit", "add", is_for_all=True)
        tx.ask(asked.offering(_REPLACE, adding, is_answered=bool(options.on_edit)))
    if gone := earlier if options.on_edit == "correct" else []:
        lost = [each.name for each in gone if each.player_id not in first_rows]
        if lost and (file.faults.by_row or len(rows) < len(file.rows)):
            left_out = fault(
                "faulty_replacement",
                "A row is left out, and replacing the earlier sheet would take back the points of {name}. "
                "Correct or remove that row.",
                name=lost[0],
            )
            raise InvalidError(left_out)
        take_back(tx, series_id, gone[0].id, options.reason, whole_sheet=True)
    added = _store(tx, series_id, given, options.date, options.reason)
    return ImportedPoints(added, [*file.warnings, *listed.warnings], gone, listed.new, options.dry_run, tx.questions)


def take_back(tx: Writing, series_id: int, points_id: int, reason: str, *, whole_sheet: bool = False) -> HandPoints:
    """The entry stays, marked. With `whole_sheet`, so do those that came with it."""
    register.get_for_editing(tx, tx.actor, series_id)
    if not (found := _those(tx, tables.hand_points.c.series_id == series_id, tables.hand_points.c.id == points_id)):
        raise NotFoundError(fault("unknown_points", "This series has no points with id {id}.", id=points_id))
    which = (
        tables.hand_points.c.series_id == series_id,
        ~tables.hand_points.c.taken_back,
        tables.hand_points.c.entered_at == found[0].entered_at if whole_sheet else tables.hand_points.c.id == points_id,
    )
    if going := _those(tx, *which):
        tx.db.execute(tables.hand_points.update().where(*which).values(taken_back=True))
        audit.note(tx, Action.TAKE_BACK_POINTS, "series", series_id, reason=reason, after=_state(going))
    return replace(found[0], taken_back=True)
