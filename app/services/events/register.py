"""The register of events: looking them up, adding and correcting, who may change one, and removing one.

An event is a tournament or a club evening. Class, stage and length belong to each match.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from typing import Any

from pydantic import BaseModel, Field, StrictBool
from sqlalchemy import ColumnElement, Integer, bindparam, false, func, select

from app.db import bulk, tables
from app.db.rows import EventRow
from app.faults import ConflictError, Fault, ForbiddenError, NotFoundError, fault, refuse_errors, warning
from app.formats.findings import JsonFault
from app.names import are_near_labels, fold, label_key
from app.rules.result import check_date, check_period
from app.services import clubs
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, HourAndMinute, Id, Input, Label, Link, Name, Reason, parse
from app.services.core.listing import Page, Window, page_of
from app.services.core.versions import Versions, require_version, version_of

_MOST_TO_CHOOSE_AMONG = 300


class NewEvent(Input):
    """An event to add."""

    name: Name = Field(examples=["NM 2025"])
    starts_on: Day = Field(examples=["2025-03-01"])
    ends_on: Day | None = Field(default=None, description="The same day, if left out.", examples=["2025-03-02"])
    club_id: Id | None = Field(default=None, examples=[None])
    venue: Label | None = Field(default=None, examples=["Kafé Kuben, Oslo"])
    starts_at: HourAndMinute | None = Field(default=None, description="The time in Norway, on the first day.")
    link: Link | None = Field(default=None, description="An http or https address, such as that of the invitation.")
    for_members: StrictBool = Field(default=False, description="Its host then sees who has not paid. It bars nobody.")


class EventCorrection(Input):
    """Only the fields that are sent change."""

    name: Name | None = None
    starts_on: Day | None = None
    ends_on: Day | None = None
    club_id: Id | None = None
    venue: Label | None = None
    starts_at: HourAndMinute | None = None
    link: Link | None = None
    for_members: StrictBool | None = None
    reason: Reason | None = None


class EventFilter(BaseModel):
    """Which events to list. One that lies partly in the period is among them."""

    q: Name | None = Field(default=None, description="Words of the name.")
    club_id: Id | None = None
    since: Day | None = None
    until: Day | None = None


@dataclass(frozen=True, slots=True)
class Event:
    """A tournament or a club evening."""

    id: int
    name: str
    starts_on: date
    ends_on: date
    club_id: int | None
    club: str | None
    venue: str | None
    starts_at: str | None
    """The time in Norway on the first day, as 18:30."""
    link: str | None
    for_members: bool
    warnings: list[JsonFault] = field(default_factory=list, compare=False)

    @property
    def version(self) -> int:
        """Return the number for the event's ETag, which changes with anything that can be corrected."""
        return version_of(*(getattr(self, name) for name in NewEvent.model_fields))


HOST = func.coalesce(tables.events.c.club_id, tables.events.c.reporter_club_id)
"""The club that decides over an event. Null for the federation."""
_EVENTS = select(
    tables.events.c.id,
    tables.events.c.name,
    tables.events.c.starts_on,
    tables.events.c.ends_on,
    tables.events.c.club_id,
    tables.clubs.c.name,
    tables.events.c.venue,
    tables.events.c.starts_at,
    tables.events.c.link,
    tables.events.c.for_members,
).outerjoin(tables.clubs, tables.clubs.c.id == tables.events.c.club_id)


def unknown_id(event_id: int) -> Fault:
    """Return the fault that says that no event has this id."""
    return fault("unknown_event", "There is no event with id {id}.", field="event_id", id=event_id)


def check_day(event: Event, day: date) -> Iterator[Fault]:
    """Yield a warning if a match's day lies outside the event's dates."""
    if not event.starts_on <= day <= event.ends_on:
        yield warning("outside_event", "The date lies outside the event's dates. Check the date and the event.")


def find_all(tx: Reading, *which: ColumnElement[bool], most: int | None = None) -> list[Event]:
    """Return the events that meet the SQL conditions, newest first. With `most`, only the newest so many."""
    query = _EVENTS.where(*which).order_by(tables.events.c.starts_on.desc(), tables.events.c.id.desc()).limit(most)
    return [Event(*row) for row in bulk.plain_rows(tx.db, query)]


def lasts_until(day: date) -> ColumnElement[bool]:
    """Return the SQL condition that an event ends on `day` or later.

    As a subquery it uses the index of last days. SQLite would otherwise walk all first days, to be spared sorting.
    """
    return tables.events.c.id.in_(select(tables.events.c.id).where(tables.events.c.ends_on >= day).correlate(None))


def newest_first(tx: Reading, chosen: EventFilter | None = None, most: int | None = None) -> list[Event]:
    """Return the events that pass the filter, or all, newest first. An unknown club is refused.

    With `most`, only the newest so many are returned.
    """
    chosen = chosen or EventFilter()
    which: list[ColumnElement[bool]] = []
    if chosen.since:
        which.append(lasts_until(chosen.since))
    if chosen.until:
        which.append(tables.events.c.starts_on <= chosen.until)
    if chosen.club_id is not None:
        which.append(tables.events.c.club_id == clubs.get(tx, chosen.club_id).id)
    words = fold(chosen.q or "").split()
    if not words:
        return find_all(tx, *which, most=most)
    return [event for event in find_all(tx, *which) if all(word in fold(event.name) for word in words)][:most]


def page_of_events(tx: Reading, chosen: EventFilter | None, window: Window) -> Page[Event]:
    """Return a page of the events that pass the filter, newest first. An unknown club is refused."""
    return page_of(newest_first(tx, chosen, window.offset + window.limit + 1), window)


def to_choose_among(tx: Reading, chosen_ids: Iterable[int | None], most: int = _MOST_TO_CHOOSE_AMONG) -> list[Event]:
    """Return the events that a form offers: the newest ones, and after them any older ones that are chosen already."""
    newest = find_all(tx, most=most)
    older_ids = set(chosen_ids) - {None, *(event.id for event in newest)}
    return newest + find_all(tx, tables.events.c.id.in_(older_ids))


def nearest_to(tx: Reading, event: Event) -> list[Event]:
    """Return the other events that start nearest in time to this one, as many as a form offers, the nearest first."""
    first_day = tables.events.c.starts_on
    next_ids = select(tables.events.c.id).where(first_day > event.starts_on).order_by(first_day).correlate(None)
    later = find_all(tx, tables.events.c.id.in_(next_ids.limit(_MOST_TO_CHOOSE_AMONG)))
    earlier = find_all(tx, first_day <= event.starts_on, tables.events.c.id != event.id, most=_MOST_TO_CHOOSE_AMONG)
    return sorted(later + earlier, key=lambda other: abs(other.starts_on - event.starts_on))[:_MOST_TO_CHOOSE_AMONG]


def _lookalikes(tx: Reading, event: Event) -> list[Event]:
    """Return the other events that have a near name, and share a day with this one."""
    overlapping = find_all(
        tx,
        tables.events.c.id != event.id,
        tables.events.c.starts_on <= event.ends_on,
        tables.events.c.ends_on >= event.starts_on,
    )
    return [other for other in overlapping if are_near_labels(event.name, other.name)]


def present_id(event_id: int | ColumnElement[int]) -> ColumnElement[int]:
    """Return an SQL expression for the id of the event that this one was merged into, or else for the id itself."""
    merged_into = select(tables.merged_events.c.event_id).where(tables.merged_events.c.id == event_id)
    return func.coalesce(merged_into.scalar_subquery(), event_id)


def merged_ids(tx: Reading) -> dict[int | None, int]:
    """Return the id of the event that stays, by the id of each duplicate that has been merged away."""
    return dict(tx.db.execute(select(tables.merged_events.c.id, tables.merged_events.c.event_id)).all())


_EVENT_BY_ID = _EVENTS.where(tables.events.c.id == present_id(bindparam("id", type_=Integer)))


def find(tx: Reading, event_id: int) -> Event | None:
    """Return the event with this id, or the one that it was merged into, or None."""
    row = tx.db.execute(_EVENT_BY_ID, {"id": event_id}).first()
    return Event(*row) if row else None


def by_id(tx: Reading, event_ids: Collection[int]) -> dict[int, Event]:
    """Return the events that have these ids, by id. The id of a merged duplicate leads to the event that stays."""
    merges = select(tables.merged_events.c.id, tables.merged_events.c.event_id)
    found: dict[int, Event] = {}
    for batch in bulk.batches(event_ids):
        merged_into = dict(tx.db.execute(merges.where(tables.merged_events.c.id.in_(batch))).all())
        present_ids = {asked: merged_into.get(asked, asked) for asked in batch}
        events = {event.id: event for event in find_all(tx, tables.events.c.id.in_(list(present_ids.values())))}
        found |= {asked: events[present] for asked, present in present_ids.items() if present in events}
    return found


def get(tx: Reading, event_id: int) -> Event:
    """Return the event with this id, or the one that it was merged into. Raise `NotFoundError` if there is none."""
    if event := find(tx, event_id):
        return event
    raise NotFoundError(unknown_id(event_id))


def add(tx: Writing, event: NewEvent, *, import_id: int | None = None, warns: bool = True) -> Event:
    """Add an event, log it and return it. A secretary may make only their own club the host.

    If it `warns`, the answer has a warning for up to five events on the same days that have a near name.
    """
    tx.actor.authorise(Permission.ADD_EVENTS)
    values = _checked_columns(tx, event)
    _require_own_club(tx.actor, values["club_id"])
    event_id = tx.insert(tables.events, **values, **tx.actor.as_reporter, import_id=import_id)
    audit.note(tx, Action.ADD, "event", event_id, after=values)
    added = get(tx, event_id)
    if not warns:
        return added
    return replace(added, warnings=[_similarity_warning(added, other) for other in _lookalikes(tx, added)[:5]])


def _similarity_warning(new: Event, other: Event) -> Fault:
    """Return the warning that a new event looks like another, and may be a duplicate."""
    return warning(
        "similar_event",
        "The new event {name} is like {known}, which is on some of the same days. If they are one event, merge them.",
        name=new.name,
        known=other.name,
    )


def correct(tx: Writing, event_id: int, correction: EventCorrection, *, versions: Versions = None) -> Event:
    """Change the fields of an event that are sent, log it and return the event.

    Whoever may enter its places may. Wrong dates, an unknown club and a stale version are refused.
    """
    event_id = get_for_placing(tx, tx.actor, event_id).id
    old = get(tx, event_id)
    require_version(old.version, versions)
    before = {name: value for name, value in asdict(old).items() if name in NewEvent.model_fields}
    sent = correction.model_dump(exclude_unset=True, exclude={"reason"})
    values = _checked_columns(tx, parse(NewEvent, before | sent))
    if values["club_id"] != before["club_id"]:
        _require_own_club(tx.actor, values["club_id"])
    tx.update(tables.events, event_id, **values)
    audit.note(tx, Action.CORRECT, "event", event_id, reason=correction.reason, before=before, after=values)
    return get(tx, event_id)


def _checked_columns(tx: Reading, event: NewEvent) -> dict[str, Any]:
    """Return the column values for an event, with its last day filled in. Refuse wrong dates or an unknown club."""
    ends_on = event.ends_on or event.starts_on
    faults = [*check_date(event.starts_on, date.max, "starts_on"), *clubs.check_exists(tx, event.club_id)]
    refuse_errors([*faults, *check_period(event.starts_on, ends_on, "ends_on")])
    return event.model_dump() | {"ends_on": ends_on, "club_id": clubs.present_id(tx, event.club_id)}


def _require_own_club(actor: Actor, club_id: int | None) -> None:
    """Refuse to make a club the host, unless the actor acts for it. The host's series count its events."""
    if club_id is not None and not actor.acts_for(club_id):
        raise ForbiddenError(fault("wrong_club", "A secretary makes only their own club the host.", field="club_id"))


def editable_by(actor: Actor) -> ColumnElement[bool]:
    """Return the SQL condition that the actor may change an event.

    A secretary may change their club's own events, and those without a club that it has added. An admin may change all.
    """
    return references.owned_by(actor, tables.events, HOST)


def may_change(tx: Reading, actor: Actor | None, event_id: int) -> bool:
    """Return whether the event exists, and the actor is its host's secretary or an admin."""
    is_editable = editable_by(actor) if actor else false()
    query = select(tables.events.c.id).where(tables.events.c.id == present_id(event_id), is_editable)
    return tx.db.scalar(query) is not None


def get_for_editing(tx: Reading, actor: Actor, event_id: int) -> EventRow:
    """Return an event's row. Refuse an unknown event, and an actor who may not change it."""
    actor.authorise(Permission.EDIT_EVENTS)
    event = get(tx, event_id)
    row = tx.stored(EventRow, event.id, unknown_id(event_id))
    if not may_change(tx, actor, row.id):
        raise ForbiddenError(fault("wrong_club", "Your club is not the host. Ask the club that is, or an admin."))
    return row


def may_place(tx: Reading, actor: Actor | None, event_id: int) -> bool:
    """Return whether the actor may correct an event and enter its places: its host may, and an editor who added it."""
    return may_change(tx, actor, event_id) or _is_editors_own(tx, actor, event_id)


def get_for_placing(tx: Reading, actor: Actor, event_id: int) -> EventRow:
    """Return an event's row. Refuse an unknown event, and an actor who may not correct it and enter its places."""
    if _is_editors_own(tx, actor, event_id):
        return tx.stored(EventRow, get(tx, event_id).id, unknown_id(event_id))
    return get_for_editing(tx, actor, event_id)


def _is_editors_own(tx: Reading, actor: Actor | None, event_id: int) -> bool:
    """Return whether the actor can add events without hosting any, and has added this one, which has no club."""
    if actor is None or actor.may(Permission.EDIT_EVENTS) or not actor.may(Permission.ADD_EVENTS):
        return False
    query = select(tables.events.c.id).where(
        tables.events.c.id == present_id(event_id),
        tables.events.c.reporter_id == actor.id,
        tables.events.c.club_id.is_(None),
    )
    return tx.db.scalar(query) is not None


def former_names(tx: Reading) -> dict[int | None, set[str]]:
    """Return the keys of each event's former names, by its id, as the audit log tells them.

    Those are the names that it had before it was renamed by hand, and the names of its merged duplicates.
    """
    merged_into = merged_ids(tx)
    entries = audit.changes(
        tx,
        tables.audit.c.subject == "event",
        tables.audit.c.action.in_([Action.CORRECT, Action.MERGE]),
        tables.audit.c.import_id.is_(None),
    )
    names_by_event: dict[int | None, set[str]] = defaultdict(set)
    for entry in entries:
        before = entry.before or {}
        after = entry.after or {}
        event_id = merged_into.get(entry.subject_id, entry.subject_id)
        for name in (before.get("name"), after.get("duplicate")):
            if name is not None and name != after.get("name"):
                names_by_event[event_id].add(label_key(str(name)))
    return dict(names_by_event)


def set_dates(tx: Writing, event_id: int, first: date, last: date) -> Event:
    """Give an event these first and last days, log it if they are new, and return the event.

    It checks no permission. It is for an event that an import made, and whose dates follow its matches.
    """
    old = tx.stored(EventRow, event_id, unknown_id(event_id))
    if (first, last) != (old.starts_on, old.ends_on):
        tx.save(old, replace(old, starts_on=first, ends_on=last))
        before = {"starts_on": old.starts_on, "ends_on": old.ends_on}
        after = {"starts_on": first, "ends_on": last}
        audit.note(tx, Action.CORRECT, "event", event_id, before=before, after=after)
    return get(tx, event_id)


def fit_to_matches(tx: Writing, event_ids: Iterable[int]) -> None:
    """Set each event's dates to those of its first and last match that is not voided. One with none is left alone."""
    span = select(func.min(tables.matches.c.played_on), func.max(tables.matches.c.played_on))
    for event_id in event_ids:
        first, last = tx.db.execute(span.where(tables.matches.c.event_id == event_id, ~tables.matches.c.voided)).one()
        if first:
            set_dates(tx, event_id, first, last)


def remove(tx: Writing, event_id: int, reason: str) -> Event:
    """Delete an event, log it and return it as it was. Refuse one that is in use, or that the actor may not change."""
    event = get(tx, get_for_placing(tx, tx.actor, event_id).id)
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
