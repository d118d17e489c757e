"""Points that a secretary enters by hand or from a sheet, and can take back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field
from sqlalchemy import ColumnElement, select

from app.db import tables as t
from app.faults import ConflictError, Fault, InvalidError, NotFoundError, fault, refuse_errors, warning
from app.formats.findings import JsonFault
from app.formats.sheets.points import MOST_POINTS, PointsFile
from app.rules.result import check_date
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Input, Reason, not_a_flag
from app.services.players import KnownPlayer, PlayerReference, Roster
from app.services.seasons import register

h = t.hand_points.c
_Why = Annotated[Reason, Field(description="It is shown in the table.")]


class NewPoints(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"player": 1, "points": 4, "date": "2025-03-01", "reason": "Host"}]}
    )

    player: PlayerReference
    points: Annotated[float, Field(ge=-MOST_POINTS, le=MOST_POINTS, allow_inf_nan=False), BeforeValidator(not_a_flag)]
    date: Day
    reason: _Why


class PointsOptions(Input):
    date: Day
    reason: _Why
    create_players: bool = Field(default=False, description="Add the names that nobody has as new players.")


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


def _those(tx: Reading, *which: ColumnElement[bool]) -> list[HandPoints]:
    query = select(h.id, h.player_id, t.players.c.name, h.points, h.day, h.reason, h.entered_at, h.taken_back)
    return [HandPoints(*row) for row in tx.db.execute(query.join(t.players).where(*which).order_by(h.id.desc()))]


def points_of(tx: Reading, series_id: int) -> list[HandPoints]:
    """Newest first, with those that have been taken back."""
    return _those(tx, h.series_id == register.get(tx, series_id).id)


def _state(entries: Sequence[HandPoints]) -> audit.State:
    return {"hand_points": [{"id": x.id, "player": x.player_id, "points": x.points, "day": x.date} for x in entries]}


def _store(tx: Writing, series_id: int, given: Sequence[tuple[int, float]], day: date, reason: str) -> list[HandPoints]:
    refuse_errors(check_date(day, tx.today, "date"))
    shared = {"series_id": series_id, "day": day, "reason": reason, "entered_at": tx.now, "taken_back": False}
    ids = [tx.insert(t.hand_points, player_id=player_id, points=points, **shared) for player_id, points in given]
    added = _those(tx, h.id.between(ids[0], ids[-1]))[::-1]
    audit.note(tx, Action.ADD_POINTS, "series", series_id, reason=reason, after=_state(added))
    return added


def add_points(tx: Writing, series_id: int, new: NewPoints) -> HandPoints:
    register.own_series(tx, tx.actor, series_id)
    if not new.points:
        raise InvalidError(fault("no_points", "Give some points, or take some away with a minus.", field="points"))
    if isinstance(player := Roster.fitting_all(tx, [new.player]).find(new.player), Fault):
        raise InvalidError(player.at(field="player"))
    return _store(tx, series_id, [(player.id, new.points)], new.date, new.reason)[0]


def add_sheet(tx: Writing, series_id: int, file: PointsFile, options: PointsOptions) -> ImportedPoints:
    """All rows, or none. A sheet whose rows all stand already, with the same day, is refused."""
    register.own_series(tx, tx.actor, series_id)
    warnings = list(file.warnings)
    found = players.meant_or_added(tx, [each.who for each in file.rows], warnings, create=options.create_players)
    refuse_errors(who.at(row=each.row) for each, who in zip(file.rows, found, strict=True) if isinstance(who, Fault))
    known = [who for who in found if isinstance(who, KnownPlayer)]
    given = [(who.id, each.points) for each, who in zip(file.rows, known, strict=True)]
    standing = _those(tx, h.series_id == series_id, h.day == options.date, ~h.taken_back)
    if Counter(given) <= Counter((each.player_id, each.points) for each in standing):
        raise ConflictError(
            fault("already_stored", "These points are entered already, with the same date.", field="file")
        )
    for who in (who for who, count in Counter(known).items() if count > 1):
        warnings.append(
            warning("repeated_player", "{name} has several rows, and gets the points of all.", name=who.name)
        )
    return ImportedPoints(_store(tx, series_id, given, options.date, options.reason), warnings)


def take_back(tx: Writing, series_id: int, points_id: int, reason: str, *, whole_sheet: bool = False) -> HandPoints:
    """The entry stays, marked. With `whole_sheet`, so do those that came with it."""
    register.own_series(tx, tx.actor, series_id)
    if not (found := _those(tx, h.series_id == series_id, h.id == points_id)):
        raise NotFoundError(fault("unknown_points", "This series has no points with id {id}.", id=points_id))
    which = (
        h.series_id == series_id,
        ~h.taken_back,
        h.entered_at == found[0].entered_at if whole_sheet else h.id == points_id,
    )
    if going := _those(tx, *which):
        tx.db.execute(t.hand_points.update().where(*which).values(taken_back=True))
        audit.note(tx, Action.TAKE_BACK_POINTS, "series", series_id, reason=reason, after=_state(going))
    return replace(found[0], taken_back=True)
