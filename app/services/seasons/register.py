"""Setting up a series."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, StrictBool
from sqlalchemy import ColumnElement, select

from app.db import tables
from app.faults import ConflictError, Fault, ForbiddenError, NotFoundError, fault, phrase, refuse_errors
from app.formats.findings import JsonFault
from app.rules.result import check_date, check_period
from app.services import clubs, events
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, Label, Name, Reason, parse, refuse_boolean
from app.services.core.versions import Versions, require_version, version_of
from app.tournament.points import PointsRule

_Points = Annotated[float, Field(ge=0, le=100_000, allow_inf_nan=False), BeforeValidator(refuse_boolean)]
_Count = Annotated[int, Field(ge=1, le=10_000), BeforeValidator(refuse_boolean)]
_Scale = Annotated[dict[_Count, _Points], Field(max_length=512, description="Points by place.")]
_Events = Annotated[list[Id], Field(max_length=1000, description="Without any, those that start in the period.")]


class SeriesRule(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"attendance": 1, "win": 2, "places": {"1": 6, "2": 4}}]})

    attendance: _Points = 0
    win: _Points = 0
    places: _Scale = {}  # noqa: RUF012
    consolation_places: _Scale = {}  # noqa: RUF012
    master_points: StrictBool = False
    best: _Count | None = Field(default=None, description="Only this many of a player's highest events count.")

    def as_rule(self) -> PointsRule:
        return PointsRule(**dict(self))


READY_RULES = {
    "attendance": (phrase("Attendance and wins"), SeriesRule(attendance=1, win=2)),
    "oslo": (
        phrase("The Oslo league of 2013"),
        SeriesRule(places={1: 6, 2: 4, 3: 2, 4: 2}, consolation_places={1: 3, 2: 1}),
    ),
    "master": (phrase("Master points"), SeriesRule(master_points=True)),
}


class NewSeries(Input):
    name: Name = Field(examples=["Klubbserien 2025"])
    since: Day = Field(examples=["2025-01-01"])
    until: Day = Field(examples=["2025-12-31"])
    club_id: Id | None = Field(default=None, description="Null for the federation's.", examples=[None])
    event_ids: _Events | None = Field(default=None, examples=[None])
    event_class: Label | None = Field(default=None, alias="class")
    rule: SeriesRule


class SeriesCorrection(Input):
    """Only the fields that are sent change. A rule is replaced whole."""

    name: Name | None = None
    since: Day | None = None
    until: Day | None = None
    club_id: Id | None = None
    event_ids: _Events | None = None
    event_class: Label | None = Field(default=None, alias="class")
    rule: SeriesRule | None = None
    reason: Reason | None = None


@dataclass(frozen=True, slots=True)
class Series:
    id: int
    name: str
    since: date
    until: date
    club_id: int | None
    club: str | None
    event_ids: list[int]
    event_class: Annotated[str | None, Field(serialization_alias="class")]
    rule: SeriesRule
    closed: bool
    warnings: list[JsonFault] = field(default_factory=list)

    @property
    def facts(self) -> dict[str, Any]:
        """As it could be sent."""
        period = {"since": self.since.isoformat(), "until": self.until.isoformat()}
        chosen = {"club_id": self.club_id, "event_ids": self.event_ids, "class": self.event_class}
        return {"name": self.name} | period | chosen | {"rule": self.rule.model_dump(mode="json")}

    @property
    def version(self) -> int:
        return version_of(self.facts, self.closed)


def find_all(tx: Reading, *which: ColumnElement[bool]) -> list[Series]:
    query = select(tables.series, tables.clubs.c.name.label("club")).outerjoin(tables.clubs).where(*which)
    event_ids = defaultdict(set)
    for series_id, event_id in tx.db.execute(
        select(tables.series_events.c.series_id, tables.series_events.c.event_id).join(tables.series).where(*which)
    ):
        event_ids[series_id].add(event_id)
    return [
        Series(
            *(r.id, r.name, r.since, r.until, r.club_id, r.club, sorted(event_ids[r.id])),
            *(r.event_class, SeriesRule(**r.rule), r.closed),
        )
        for r in tx.db.execute(query.order_by(tables.series.c.until.desc(), tables.series.c.id.desc()))
    ]


def newest_first(tx: Reading, club_id: int | None = None) -> list[Series]:
    return find_all(tx) if club_id is None else find_all(tx, tables.series.c.club_id == clubs.get(tx, club_id).id)


def get(tx: Reading, series_id: int) -> Series:
    if found := find_all(tx, tables.series.c.id == series_id):
        return found[0]
    raise NotFoundError(fault("unknown_series", "There is no series with id {id}.", id=series_id))


def may_change(actor: Actor, series: Series) -> bool:
    return actor.may(Permission.EDIT_SERIES) and actor.acts_for(series.club_id)


def _require_own(actor: Actor, series: Series) -> None:
    if not may_change(actor, series):
        raise ForbiddenError(
            fault("wrong_club", "A secretary keeps their own club's series, and an admin the federation's.")
        )


def get_for_editing(tx: Reading, actor: Actor, series_id: int) -> Series:
    """The series, or a refusal if `actor` may not change it, or it is closed."""
    actor.authorise(Permission.EDIT_SERIES)
    _require_own(actor, series := get(tx, series_id))
    if series.closed:
        raise ConflictError(fault("series_closed", "This series is closed. An admin can reopen it."))
    return series


def draft_series(tx: Reading, new: NewSeries, series_id: int = 0) -> Series:
    """Checked, but not stored."""
    faults: list[Fault] = [*check_date(new.since, date.max, "since"), *clubs.check_exists(tx, new.club_id)]
    faults += check_period(new.since, new.until)
    if not new.rule.as_rule().gives_points:
        faults.append(
            fault("no_points", "This rule gives no points. Give some for taking part, wins or places.", field="rule")
        )
    merged = events.merged_ids(tx)
    event_ids = sorted({merged.get(each, each) for each in new.event_ids or ()})
    known = {event.id for event in events.find_all(tx, tables.events.c.id.in_(event_ids))}
    refuse_errors(
        [*faults, *(events.unknown_id(each).at(field="event_ids") for each in event_ids if each not in known)]
    )
    club = clubs.get(tx, new.club_id) if new.club_id is not None else None
    about = club.id if club else None, club.name if club else None, event_ids, new.event_class
    return Series(series_id, new.name, new.since, new.until, *about, new.rule, closed=False)


def _columns(series: Series) -> dict[str, object]:
    return {name: getattr(series, name) for name in tables.series.c.keys()[1:]} | {"rule": series.facts["rule"]}


def _name_events(tx: Writing, series_id: int, event_ids: list[int]) -> None:
    tx.db.execute(tables.series_events.delete().where(tables.series_events.c.series_id == series_id))
    if event_ids:
        tx.db.execute(tables.series_events.insert(), [{"series_id": series_id, "event_id": each} for each in event_ids])


def add(tx: Writing, new: NewSeries) -> Series:
    tx.actor.authorise(Permission.EDIT_SERIES)
    _require_own(tx.actor, series := draft_series(tx, new))
    series = replace(series, id=tx.insert(tables.series, **_columns(series)))
    _name_events(tx, series.id, series.event_ids)
    audit.note(tx, Action.ADD, "series", series.id, after=series.facts)
    return series


def correct(tx: Writing, series_id: int, correction: SeriesCorrection, *, versions: Versions = None) -> Series:
    require_version((old := get_for_editing(tx, tx.actor, series_id)).version, versions)
    sent = correction.model_dump(exclude_unset=True, exclude={"reason"}, by_alias=True)
    _require_own(tx.actor, new := draft_series(tx, parse(NewSeries, old.facts | sent), series_id))
    tx.update(tables.series, series_id, **_columns(new))
    _name_events(tx, series_id, new.event_ids)
    audit.note(tx, Action.CORRECT, "series", series_id, reason=correction.reason, before=old.facts, after=new.facts)
    return new


def remove(tx: Writing, series_id: int, reason: str) -> Series:
    series, h = get_for_editing(tx, tx.actor, series_id), tables.hand_points.c
    if tx.db.scalar(select(h.id).where(h.series_id == series_id, ~h.taken_back).limit(1)):
        raise ConflictError(
            fault("series_in_use", "This series has points that were entered by hand. Take them back first.")
        )
    tx.db.execute(tables.hand_points.delete().where(h.series_id == series_id))
    _name_events(tx, series_id, [])
    tx.db.execute(tables.series.delete().where(tables.series.c.id == series_id))
    audit.note(tx, Action.REMOVE, "series", series_id, reason=reason, before=series.facts)
    return series


def next_season(series: Series) -> Series:
    """The same a year later, to start the next season from. It names no events."""

    def later(day: date) -> date:
        return day.replace(
            year=min(day.year + 1, date.max.year), day=28 if (day.month, day.day) == (2, 29) else day.day
        )

    years = r"\b(?:19|20)\d\d\b|(?<=\b\d{4}[/–-])\d\d\b"
    name = re.sub(years, lambda year: f"{int(year[0]) + 1:02}"[-len(year[0]) :], series.name)
    return replace(
        series, id=0, name=name, since=later(series.since), until=later(series.until), event_ids=[], closed=False
    )
