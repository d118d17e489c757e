"""Tournaments and club evenings. Class, stage and length belong to each match."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Any

from pydantic import Field
from sqlalchemy import func, select

from app.db import tables as t
from app.db.rows import EventRow
from app.faults import Fault, NotFoundError, fault, refuse_errors, warning
from app.names import label_key
from app.rules.result import check_date
from app.services import clubs
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, Name, Reason, parse
from app.services.core.versions import Versions, require_version, version_of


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


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    name: str
    starts_on: date
    ends_on: date
    club_id: int | None
    club: str | None

    @property
    def version(self) -> int:
        return version_of(self.name, self.starts_on, self.ends_on, self.club_id)


e = t.events.c
_EVENTS = select(e.id, e.name, e.starts_on, e.ends_on, e.club_id, t.clubs.c.name).outerjoin(
    t.clubs, t.clubs.c.id == e.club_id
)


def unknown(event_id: int) -> Fault:
    return fault("unknown_event", "There is no event with id {id}.", field="event_id", id=event_id)


def check_day(event: Event, day: date) -> Iterator[Fault]:
    if not event.starts_on <= day <= event.ends_on:
        yield warning("outside_event", "The date lies outside the event's dates. Check the date and the event.")


def newest_first(tx: Reading) -> list[Event]:
    return [Event(*row) for row in tx.db.execute(_EVENTS.order_by(e.starts_on.desc(), e.id.desc()))]


def find(tx: Reading, event_id: int) -> Event | None:
    row = tx.db.execute(_EVENTS.where(e.id == event_id)).first()
    return Event(*row) if row else None


def get(tx: Reading, event_id: int) -> Event:
    if event := find(tx, event_id):
        return event
    raise NotFoundError(unknown(event_id))


def add(tx: Writing, event: NewEvent, *, import_id: int | None = None) -> Event:
    tx.actor.authorise(Permission.EDIT_EVENTS)
    values = _checked(tx, event)
    event_id = tx.insert(t.events, **values, **tx.actor.as_reporter, import_id=import_id)
    audit.note(tx, Action.ADD, "event", event_id, after=values)
    return get(tx, event_id)


def correct(tx: Writing, event_id: int, correction: EventCorrection, *, versions: Versions = None) -> Event:
    stored = tx.stored(EventRow, event_id, unknown(event_id))
    tx.actor.require_owner(stored.reporter_id, stored.reporter_club_id)
    require_version(get(tx, event_id).version, versions)
    before = {key: value for key, value in asdict(get(tx, event_id)).items() if key in NewEvent.model_fields}
    values = _checked(tx, parse(NewEvent, before | correction.model_dump(exclude_unset=True, exclude={"reason"})))
    tx.update(t.events, event_id, **values)
    audit.note(tx, Action.CORRECT, "event", event_id, reason=correction.reason, before=before, after=values)
    return get(tx, event_id)


def _checked(tx: Reading, event: NewEvent) -> dict[str, Any]:
    ends_on = event.ends_on or event.starts_on
    faults = [*check_date(event.starts_on, date.max, "starts_on"), *clubs.check_exists(tx, event.club_id)]
    if ends_on < event.starts_on:
        faults.append(fault("invalid_period", "The last day cannot come before the first.", field="ends_on"))
    refuse_errors(faults)
    return event.model_dump() | {"ends_on": ends_on}


def may_change(tx: Reading, actor: Actor, event_id: int) -> bool:
    stored = tx.stored(EventRow, event_id, unknown(event_id))
    return actor.owns(stored.reporter_id, stored.reporter_club_id)


def former_names(tx: Reading) -> dict[int | None, set[str]]:
    """The keys of the names that events had before they were renamed."""
    found = defaultdict(set)
    for entry in audit.changes(tx, t.audit.c.subject == "event", t.audit.c.action == Action.CORRECT):
        if entry.before and entry.after and entry.before.get("name") != entry.after.get("name"):
            found[entry.subject_id].add(label_key(entry.before["name"]))
    return dict(found)


def set_dates(tx: Writing, event_id: int, first: date, last: date) -> Event:
    """For an event that an import made, and whose dates follow its matches."""
    old = tx.stored(EventRow, event_id, unknown(event_id))
    if (first, last) != (old.starts_on, old.ends_on):
        tx.save(old, replace(old, starts_on=first, ends_on=last))
        before, after = {"starts_on": old.starts_on, "ends_on": old.ends_on}, {"starts_on": first, "ends_on": last}
        audit.note(tx, Action.CORRECT, "event", event_id, before=before, after=after)
    return get(tx, event_id)


def fit_to_matches(tx: Writing, event_ids: Iterable[int]) -> None:
    m = t.matches.c
    for event_id in event_ids:
        span = select(func.min(m.played_on), func.max(m.played_on)).where(m.event_id == event_id, ~m.voided)
        first, last = tx.db.execute(span).one()
        if first:
            set_dates(tx, event_id, first, last)
