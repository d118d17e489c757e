"""Merge two events that are one, and remove an event that nothing uses."""

from dataclasses import replace
from datetime import date

from sqlalchemy import select

from app.db import tables
from app.db.rows import EventRow
from app.faults import ConflictError, InvalidError, fault
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.events import register
from app.services.events.register import Event
from app.tournament.labels import caseless_key

_KEPT = ("starts_on", "ends_on", "club_id")


def uses(tx: Reading, event_id: int) -> dict[str, int]:
    return references.uses(tx, tables.events, register.get(tx, event_id).id, with_parts=True)


def _entered(tx: Reading, event_id: int) -> set[tuple[str, str]]:
    s = tables.entered_stages.c
    rows = tx.db.execute(select(s.event_class, s.stage).where(s.event_id == event_id))
    return {(caseless_key(event_class), caseless_key(stage)) for event_class, stage in rows}


def to_merge(tx: Reading, actor: Actor, event_id: int, duplicate_id: int) -> tuple[EventRow, EventRow]:
    stays, goes = (register.own_event(tx, actor, each) for each in (event_id, duplicate_id))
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
    references.hand_over(tx, tables.events, goes.id, stays.id)
    tx.insert(tables.merged_events, id=goes.id, event_id=stays.id)
    first, last = days
    tx.save(stays, merged := replace(stays, starts_on=first, ends_on=last, club_id=stays.club_id or goes.club_id))
    before, after = ({name: getattr(row, name) for name in _KEPT} for row in (stays, merged))
    after["duplicate"] = goes.name
    audit.note(tx, Action.MERGE, "event", stays.id, reason=reason, before=before, after=after)
    return register.get(tx, stays.id)


def remove(tx: Writing, event_id: int, reason: str) -> Event:
    event = register.get(tx, register.own_event(tx, tx.actor, event_id).id)
    if references.uses(tx, tables.events, event.id):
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
