"""Looking up, adding, correcting and removing a series."""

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
Count = Annotated[int, Field(ge=1, le=10_000), BeforeValidator(refuse_boolean)]
_Scale = Annotated[dict[Count, _Points], Field(max_length=512, description="Points by place.")]
MOST_FIELD_SIZES = 20
"""How many rows `by_entrants` may have."""
_Events = Annotated[list[Id], Field(max_length=1000, description="Without any, those that start in the period.")]
_YEAR_IN_NAME = re.compile(r"\b(?:19|20)\d\d\b|(?<=\b\d{4}[/–-])\d\d\b")
"""A whole year, or the last two digits in a season such as 2024/25."""


class SeriesRule(Input):
    """What a series gives points for."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"attendance": 1, "win": 2, "places": {"1": 6, "2": 4}}]})

    attendance: _Points = 0
    win: _Points = 0
    places: _Scale = {}  # noqa: RUF012
    by_entrants: dict[Count, Annotated[_Scale, Field(min_length=1)]] = Field(
        default={},
        max_length=MOST_FIELD_SIZES,
        description="Instead of `places`: points by place, for a field of at least so many entrants.",
    )
    consolation_places: _Scale = {}  # noqa: RUF012
    master_points: StrictBool = False
    best: Count | None = Field(default=None, description="Only this many of a player's highest events count.")
    qualify: Count | None = Field(default=None, description="The last rank that goes to a final.")

    def as_rule(self) -> PointsRule:
        """Return the same rule as the plain `PointsRule` that `app.tournament` scores by."""
        return PointsRule(**dict(self))


READY_RULES = {
    "attendance": (phrase("Attendance and wins"), SeriesRule(attendance=1, win=2)),
    "oslo": (
        phrase("The Oslo league of 2013"),
        SeriesRule(places={1: 6, 2: 4, 3: 2, 4: 2}, consolation_places={1: 3, 2: 1}),
    ),
    "master": (phrase("Master points"), SeriesRule(master_points=True)),
}
"""The rules that the page for a new series offers, each with its label."""


class NewSeries(Input):
    """A series to add."""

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
    """A season's points table: which events count, and by what rule."""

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
        """Return its fields as JSON values, in the shape that `NewSeries` takes."""
        return {
            "name": self.name,
            "since": self.since.isoformat(),
            "until": self.until.isoformat(),
            "club_id": self.club_id,
            "event_ids": self.event_ids,
            "class": self.event_class,
            "rule": self.rule.model_dump(mode="json"),
        }

    @property
    def version(self) -> int:
        """Return the number for the series' ETag, which changes with its fields and when it is closed or reopened."""
        return version_of(self.facts, self.closed)


def find_all(tx: Reading, *which: ColumnElement[bool]) -> list[Series]:
    """Return the series that meet the SQL conditions, with the one that ends last first."""
    query = (
        select(tables.series, tables.clubs.c.name.label("club"))
        .outerjoin(tables.clubs)
        .where(*which)
        .order_by(tables.series.c.until.desc(), tables.series.c.id.desc())
    )
    rows = tx.db.execute(query).all()
    named_events = select(tables.series_events.c.series_id, tables.series_events.c.event_id).where(
        tables.series_events.c.series_id.in_([row.id for row in rows])
    )
    event_ids = defaultdict(set)
    for series_id, event_id in tx.db.execute(named_events):
        event_ids[series_id].add(event_id)
    return [
        Series(
            id=row.id,
            name=row.name,
            since=row.since,
            until=row.until,
            club_id=row.club_id,
            club=row.club,
            event_ids=sorted(event_ids[row.id]),
            event_class=row.event_class,
            rule=SeriesRule(**row.rule),
            closed=row.closed,
        )
        for row in rows
    ]


def newest_first(tx: Reading, club_id: int | None = None) -> list[Series]:
    """Return all series, or those of one club, newest first. An unknown club is refused."""
    if club_id is None:
        return find_all(tx)
    return find_all(tx, tables.series.c.club_id == clubs.get(tx, club_id).id)


def get(tx: Reading, series_id: int) -> Series:
    """Return the series with this id, or raise `NotFoundError`."""
    if found := find_all(tx, tables.series.c.id == series_id):
        return found[0]
    raise NotFoundError(fault("unknown_series", "There is no series with id {id}.", id=series_id))


def may_change(actor: Actor, series: Series) -> bool:
    """Return whether the actor is an admin, or the secretary of the series' club. It may still be closed."""
    return actor.may(Permission.EDIT_SERIES) and actor.acts_for(series.club_id)


def get_for_editing(tx: Reading, actor: Actor, series_id: int) -> Series:
    """Return a series. Refuse one that is unknown or closed, and an actor who may not change it."""
    actor.authorise(Permission.EDIT_SERIES)
    series = get(tx, series_id)
    _require_own(actor, series)
    if series.closed:
        raise ConflictError(fault("series_closed", "This series is closed. An admin can reopen it."))
    return series


def draft_series(tx: Reading, new: NewSeries, series_id: int = 0) -> Series:
    """Check the input, and return the series that it describes, without storing it.

    Wrong dates, an unknown club or event, and a rule that gives no points or has two scales are refused.
    """
    faults: list[Fault] = [*check_date(new.since, date.max, "since"), *clubs.check_exists(tx, new.club_id)]
    faults += check_period(new.since, new.until)
    if not new.rule.as_rule().gives_points:
        faults.append(
            fault("no_points", "This rule gives no points. Give some for taking part, wins or places.", field="rule")
        )
    if new.rule.places and new.rule.by_entrants:
        two_scales = fault("two_scales", "Give points by place or by the size of the field, and leave the other empty.")
        faults.append(two_scales.at(field="rule.places"))
    merged_into = events.merged_ids(tx)
    event_ids = sorted({merged_into.get(event_id, event_id) for event_id in new.event_ids or ()})
    known = {event.id for event in events.find_all(tx, tables.events.c.id.in_(event_ids))}
    faults += [events.unknown_id(event_id).at(field="event_ids") for event_id in event_ids if event_id not in known]
    refuse_errors(faults)

    series = Series(
        id=series_id,
        name=new.name,
        since=new.since,
        until=new.until,
        club_id=None,
        club=None,
        event_ids=event_ids,
        event_class=new.event_class,
        rule=new.rule,
        closed=False,
    )
    if new.club_id is None:
        return series
    club = clubs.get(tx, new.club_id)
    return replace(series, club_id=club.id, club=club.name)


def add(tx: Writing, new: NewSeries) -> Series:
    """Add a series, log it and return it. A secretary may add one only for their own club."""
    tx.actor.authorise(Permission.EDIT_SERIES)
    draft = draft_series(tx, new)
    _require_own(tx.actor, draft)
    series_id = tx.insert(tables.series, **_columns_of(draft))
    _set_events(tx, series_id, draft.event_ids)
    audit.note(tx, Action.ADD, "series", series_id, after=draft.facts)
    return replace(draft, id=series_id)


def correct(tx: Writing, series_id: int, correction: SeriesCorrection, *, versions: Versions = None) -> Series:
    """Change the fields of an open series that are sent, log it and return the series.

    The actor must be allowed to change it both before and after. A stale version is refused.
    """
    old = get_for_editing(tx, tx.actor, series_id)
    require_version(old.version, versions)
    sent = correction.model_dump(exclude_unset=True, exclude={"reason"}, by_alias=True)
    new = draft_series(tx, parse(NewSeries, old.facts | sent), series_id)
    _require_own(tx.actor, new)
    tx.update(tables.series, series_id, **_columns_of(new))
    _set_events(tx, series_id, new.event_ids)
    audit.note(tx, Action.CORRECT, "series", series_id, reason=correction.reason, before=old.facts, after=new.facts)
    return new


def remove(tx: Writing, series_id: int, reason: str) -> Series:
    """Delete an open series, log it and return it as it was. Refuse one with hand points that are not taken back."""
    series = get_for_editing(tx, tx.actor, series_id)
    in_this_series = tables.hand_points.c.series_id == series_id
    if tx.db.scalar(select(tables.hand_points.c.id).where(in_this_series, ~tables.hand_points.c.taken_back).limit(1)):
        raise ConflictError(
            fault("series_in_use", "This series has points that were entered by hand. Take them back first.")
        )
    tx.db.execute(tables.hand_points.delete().where(in_this_series))
    _set_events(tx, series_id, [])
    tx.db.execute(tables.series.delete().where(tables.series.c.id == series_id))
    audit.note(tx, Action.REMOVE, "series", series_id, reason=reason, before=series.facts)
    return series


def _require_own(actor: Actor, series: Series) -> None:
    """Raise `ForbiddenError` unless the actor is an admin, or the secretary of the series' club."""
    if not may_change(actor, series):
        raise ForbiddenError(
            fault("wrong_club", "A secretary keeps their own club's series, and an admin the federation's.")
        )


def _columns_of(series: Series) -> dict[str, object]:
    """Return the values for the series' row, without its id."""
    columns = {column.name: getattr(series, column.name) for column in tables.series.c if column.name != "id"}
    return columns | {"rule": series.facts["rule"]}


def _set_events(tx: Writing, series_id: int, event_ids: list[int]) -> None:
    """Replace the stored list of the events that the series names."""
    tx.db.execute(tables.series_events.delete().where(tables.series_events.c.series_id == series_id))
    if event_ids:
        rows = [{"series_id": series_id, "event_id": event_id} for event_id in event_ids]
        tx.db.execute(tables.series_events.insert(), rows)


def next_season(series: Series) -> Series:
    """Return an unsaved copy of the series, with its dates and the years in its name one later. It names no events."""
    return replace(
        series,
        id=0,
        name=_YEAR_IN_NAME.sub(_next_year, series.name),
        since=_a_year_later(series.since),
        until=_a_year_later(series.until),
        event_ids=[],
        closed=False,
    )


def _next_year(found: re.Match[str]) -> str:
    """Return the year after the one that was found, with as many digits: 2025 gives 2026, and 99 gives 00."""
    year = found.group()
    return f"{int(year) + 1:02}"[-len(year) :]


def _a_year_later(day: date) -> date:
    """Return the same date in the next year. 29 February gives the 28th, and the year 9999 stays."""
    if (day.month, day.day) == (2, 29):
        day = day.replace(day=28)
    return day.replace(year=min(day.year + 1, date.max.year))
