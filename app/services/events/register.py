"""Tournaments and club evenings. Class, stage and length belong to each match."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from itertools import starmap
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Integer, bindparam, false, func, select

from app.db import bulk, tables
from app.db.rows import EventRow
from app.faults import ConflictError, Fault, ForbiddenError, InvalidError, NotFoundError, fault, refuse_errors, warning
from app.formats.findings import JsonFault
from app.names import are_near_labels, fold, label_key
from app.rules.result import check_date, check_period
from app.services import clubs
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, Name, Reason, parse
from app.services.core.versions import Versions, require_version, version_of
from app.tournament.labels import caseless_key


class NewEvent(Input):
    name: Name = Field(examples=["NM 2025"])
    starts_on: Day = Field(examples=["2025-03-01"])
    ends_on: Day | None = Field(default=None, description="The same day, if left out.", examples=["2025-03-02"])
    club_id: Id | None = Field(default=None, examples=[None])


class EventCorrection(Input):
    name: Name | None = None
    starts_on: Day | None = None
    ends_on: Day | None = None
    club_id: Id | None = None
    reason: Reason | None = None


class EventFilter(BaseModel):
    """Which events to list. One that lies partly in the period is among them."""

    q: Name | None = Field(default=None, description="Words of the name.")
    club_id: Id | None = None
    since: Day | None = None
    until: Day | None = None


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    name: str
    starts_on: date
    ends_on: date
    club_id: int | None
    club: str | None
    warnings: list[JsonFault] = field(default_factory=list, compare=False)

    @property
    def version(self) -> int:
        return version_of(self.name, self.starts_on, self.ends_on, self.club_id)


HOST = func.coalesce(tables.events.c.club_id, tables.events.c.reporter_club_id)
"""The club that decides over an event. Null for the federation."""
_EVENTS = select(
    tables.events.c.id,
    tables.events.c.name,
    tables.events.c.starts_on,
    tables.events.c.ends_on,
    tables.events.c.club_id,
    tables.clubs.c.name,
).outerjoin(tables.clubs, tables.clubs.c.id == tables.events.c.club_id)


def unknown_id(event_id: int) -> Fault:
    return fault("unknown_event", "There is no event with id {id}.", field="event_id", id=event_id)


def check_day(event: Event, day: date) -> Iterator[Fault]:
    if not event.starts_on <= day <= event.ends_on:
        yield warning("outside_event", "The date lies outside the event's dates. Check the date and the event.")


def find_all(tx: Reading, *which: ColumnElement[bool]) -> list[Event]:
    """Newest first."""
    return list(
        starmap(
            Event,
            bulk.plain_rows(
                tx.db, _EVENTS.where(*which).order_by(tables.events.c.starts_on.desc(), tables.events.c.id.desc())
            ),
        )
    )


def newest_first(tx: Reading, chosen: EventFilter | None = None) -> list[Event]:
    chosen = chosen or EventFilter()
    which = [
        tables.events.c.ends_on >= (chosen.since or date.min),
        tables.events.c.starts_on <= (chosen.until or date.max),
    ]
    if chosen.club_id is not None:
        which.append(tables.events.c.club_id == clubs.get(tx, chosen.club_id).id)
    words = fold(chosen.q or "").split()
    return [event for event in find_all(tx, *which) if all(word in fold(event.name) for word in words)]


def lookalikes(tx: Reading, event: Event) -> list[Event]:
    """The others that have a near name, and some of the same days."""
    at_once = find_all(
        tx,
        tables.events.c.id != event.id,
        tables.events.c.starts_on <= event.ends_on,
        tables.events.c.ends_on >= event.starts_on,
    )
    return [other for other in at_once if are_near_labels(event.name, other.name)]


def present_id(event_id: int | ColumnElement[int]) -> ColumnElement[int]:
    """The id of a merged duplicate leads to the event that stays."""
    return func.coalesce(
        select(tables.merged_events.c.event_id).where(tables.merged_events.c.id == event_id).scalar_subquery(), event_id
    )


def merged_ids(tx: Reading) -> dict[int | None, int]:
    return dict(tx.db.execute(select(tables.merged_events.c.id, tables.merged_events.c.event_id)).all())


_ONE = _EVENTS.where(tables.events.c.id == present_id(bindparam("id", type_=Integer)))


def find(tx: Reading, event_id: int) -> Event | None:
    row = tx.db.execute(_ONE, {"id": event_id}).first()
    return Event(*row) if row else None


def by_id(tx: Reading, event_ids: Collection[int]) -> dict[int, Event]:
    """Return the events that have these ids. The id of a merged duplicate leads to the event that stays."""
    found: dict[int, Event] = {}
    for some in bulk.batches(event_ids):
        present = {each: each for each in some}
        present.update(
            tx.db.execute(
                select(tables.merged_events.c.id, tables.merged_events.c.event_id).where(
                    tables.merged_events.c.id.in_(some)
                )
            ).all()
        )
        stored = {event.id: event for event in find_all(tx, tables.events.c.id.in_(list(present.values())))}
        found |= {asked: stored[own] for asked, own in present.items() if own in stored}
    return found


def stored(tx: Reading, event_id: int) -> EventRow:
    return tx.stored(EventRow, get(tx, event_id).id, unknown_id(event_id))


def get(tx: Reading, event_id: int) -> Event:
    if event := find(tx, event_id):
        return event
    raise NotFoundError(unknown_id(event_id))


def add(tx: Writing, event: NewEvent, *, import_id: int | None = None, warns: bool = True) -> Event:
    """Add an event. If it `warns`, the answer names the events on the same days that have a near name."""
    tx.actor.authorise(Permission.EDIT_EVENTS)
    values = _checked(tx, event)
    _require_own_club(tx.actor, values["club_id"])
    event_id = tx.insert(tables.events, **values, **tx.actor.as_reporter, import_id=import_id)
    audit.note(tx, Action.ADD, "event", event_id, after=values)
    added = get(tx, event_id)
    if not warns:
        return added
    return replace(added, warnings=[_similar(added, other) for other in lookalikes(tx, added)[:5]])


def _similar(new: Event, other: Event) -> Fault:
    return warning(
        "similar_event",
        "The new event {name} is like {known}, which is on some of the same days. If they are one event, merge them.",
        name=new.name,
        known=other.name,
    )


def correct(tx: Writing, event_id: int, correction: EventCorrection, *, versions: Versions = None) -> Event:
    event_id = get_for_editing(tx, tx.actor, event_id).id
    require_version(get(tx, event_id).version, versions)
    before = {key: value for key, value in asdict(get(tx, event_id)).items() if key in NewEvent.model_fields}
    values = _checked(tx, parse(NewEvent, before | correction.model_dump(exclude_unset=True, exclude={"reason"})))
    if values["club_id"] != before["club_id"]:
        _require_own_club(tx.actor, values["club_id"])
    tx.update(tables.events, event_id, **values)
    audit.note(tx, Action.CORRECT, "event", event_id, reason=correction.reason, before=before, after=values)
    return get(tx, event_id)


def _checked(tx: Reading, event: NewEvent) -> dict[str, Any]:
    ends_on = event.ends_on or event.starts_on
    faults = [*check_date(event.starts_on, date.max, "starts_on"), *clubs.check_exists(tx, event.club_id)]
    refuse_errors([*faults, *check_period(event.starts_on, ends_on, "ends_on")])
    return event.model_dump() | {"ends_on": ends_on, "club_id": clubs.present_id(tx, event.club_id)}


def _require_own_club(actor: Actor, club_id: int | None) -> None:
    """The host's series count its events, so nobody else makes a club the host."""
    if club_id is not None and not actor.acts_for(club_id):
        raise ForbiddenError(fault("wrong_club", "A secretary makes only their own club the host.", field="club_id"))


def editable_by(actor: Actor) -> ColumnElement[bool]:
    """The events that `actor` may change: the club's own, and those without a club that it has added."""
    return references.owned_by(actor, tables.events, HOST)


def may_change(tx: Reading, actor: Actor | None, event_id: int) -> bool:
    own = select(tables.events.c.id).where(
        tables.events.c.id == present_id(event_id), editable_by(actor) if actor else false()
    )
    return tx.db.scalar(own) is not None


def get_for_editing(tx: Reading, actor: Actor, event_id: int) -> EventRow:
    """The event, or a refusal if `actor` may not change it."""
    actor.authorise(Permission.EDIT_EVENTS)
    row = stored(tx, event_id)
    if not may_change(tx, actor, row.id):
        raise ForbiddenError(fault("wrong_club", "Your club is not the host. Ask the club that is, or an admin."))
    return row


def former_names(tx: Reading) -> dict[int | None, set[str]]:
    """The keys of the names that events had before they were renamed by hand, and those of their merged duplicates."""
    found: dict[int | None, set[str]] = defaultdict(set)
    merged = merged_ids(tx)
    a = tables.audit.c
    for entry in audit.changes(
        tx, a.subject == "event", a.action.in_([Action.CORRECT, Action.MERGE]), a.import_id.is_(None)
    ):
        before, after = entry.before or {}, entry.after or {}
        for name in {before.get("name"), after.get("duplicate")} - {None, after.get("name")}:
            found[merged.get(entry.subject_id, entry.subject_id)].add(label_key(str(name)))
    return dict(found)


def set_dates(tx: Writing, event_id: int, first: date, last: date) -> Event:
    """For an event that an import made, and whose dates follow its matches."""
    old = tx.stored(EventRow, event_id, unknown_id(event_id))
    if (first, last) != (old.starts_on, old.ends_on):
        tx.save(old, replace(old, starts_on=first, ends_on=last))
        before, after = {"starts_on": old.starts_on, "ends_on": old.ends_on}, {"starts_on": first, "ends_on": last}
        audit.note(tx, Action.CORRECT, "event", event_id, before=before, after=after)
    return get(tx, event_id)


def fit_to_matches(tx: Writing, event_ids: Iterable[int]) -> None:
    m = tables.matches.c
    for event_id in event_ids:
        span = select(func.min(m.played_on), func.max(m.played_on)).where(m.event_id == event_id, ~m.voided)
        first, last = tx.db.execute(span).one()
        if first:
            set_dates(tx, event_id, first, last)


_KEPT = ("starts_on", "ends_on", "club_id")


def count_uses(tx: Reading, event_id: int) -> dict[str, int]:
    return references.count_uses(tx, tables.events, get(tx, event_id).id, with_parts=True)


def _entered(tx: Reading, event_id: int) -> set[tuple[str, str]]:
    s = tables.entered_stages.c
    rows = tx.db.execute(select(s.event_class, s.stage).where(s.event_id == event_id))
    return {(caseless_key(event_class), caseless_key(stage)) for event_class, stage in rows}


def pair_to_merge(tx: Reading, actor: Actor, event_id: int, duplicate_id: int) -> tuple[EventRow, EventRow]:
    stays, goes = (get_for_editing(tx, actor, each) for each in (event_id, duplicate_id))
    if stays.id == goes.id:
        raise InvalidError(fault("same_event", "These are already one event.", field="duplicate_id"))
    return stays, goes


def check_merge(tx: Reading, stays: EventRow, goes: EventRow) -> tuple[date, date]:
    """Refuse two events whose entered places clash. Return the first and the last day of those that hold results."""
    if _entered(tx, stays.id) & _entered(tx, goes.id):
        raise ConflictError(
            fault("placings_conflict", "Both have places entered for the same stage. Clear one of them first.")
        )
    m = tables.matches.c
    held = [
        each
        for each in (stays, goes)
        if _entered(tx, each.id) or tx.db.scalar(select(m.id).where(m.event_id == each.id, ~m.voided).limit(1))
    ] or [stays]
    return min(each.starts_on for each in held), max(each.ends_on for each in held)


def finish_merge(tx: Writing, stays: EventRow, goes: EventRow, days: tuple[date, date], reason: str) -> Event:
    """Give the event its new first and last day, and all but the matches, which `matches.merge_events` has moved."""
    tx.outdate_places([goes.id])
    references.merge_rows(tx, tables.events, goes.id, stays.id)
    tx.insert(tables.merged_events, id=goes.id, event_id=stays.id)
    first, last = days
    tx.save(stays, merged := replace(stays, starts_on=first, ends_on=last, club_id=stays.club_id or goes.club_id))
    before, after = ({name: getattr(row, name) for name in _KEPT} for row in (stays, merged))
    after["duplicate"] = goes.name
    audit.note(tx, Action.MERGE, "event", stays.id, reason=reason, before=before, after=after)
    return get(tx, stays.id)


def remove(tx: Writing, event_id: int, reason: str) -> Event:
    event = get(tx, get_for_editing(tx, tx.actor, event_id).id)
    if references.count_uses(tx, tables.events, event.id):
        raise ConflictError(
            fault(
                "event_in_use",
                "{name} has matches, voided or not, or entered places, or is in a series or a waiting report, "
                "so it cannot be removed. Merge it into another event.",
                name=event.name,
            )
        )
    references.delete_unused(tx, tables.events, event.id)
    audit.note(tx, Action.REMOVE, "event", event.id, reason=reason, before={"name": event.name})
    return event
