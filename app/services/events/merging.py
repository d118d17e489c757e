"""Merging two events that are one. `matches.merge_events` moves their matches, and calls these before and after."""

from dataclasses import replace
from datetime import date
from typing import Any

from sqlalchemy import select

from app.db import tables
from app.db.rows import EventRow
from app.faults import ConflictError, InvalidError, fault
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.events.register import Event, get, get_for_editing
from app.tournament.labels import caseless_key, class_key


def count_uses(tx: Reading, event_id: int) -> dict[str, int]:
    """Return how many rows refer to the event, by the name of each table that has any."""
    return references.count_uses(tx, tables.events, get(tx, event_id).id, with_parts=True)


def pair_to_merge(tx: Reading, actor: Actor, event_id: int, duplicate_id: int) -> tuple[EventRow, EventRow]:
    """Return the event that would stay and the duplicate that would go.

    Refuse an actor who may not change both, and two ids that lead to one event.
    """
    stays = get_for_editing(tx, actor, event_id)
    goes = get_for_editing(tx, actor, duplicate_id)
    if stays.id == goes.id:
        raise InvalidError(fault("same_event", "These are already one event.", field="duplicate_id"))
    return stays, goes


def check_merge(tx: Reading, stays: EventRow, goes: EventRow) -> tuple[date, date]:
    """Refuse two events whose entered places clash, and return the first and last day that the merged one should have.

    The days span those of the two that have results. If neither has any, they are the days of the one that stays.
    """
    if _stages_with_entered_places(tx, stays.id) & _stages_with_entered_places(tx, goes.id):
        raise ConflictError(
            fault("placings_conflict", "Both have places entered for the same stage. Clear one of them first.")
        )
    with_results = [event for event in (stays, goes) if _has_results(tx, event.id)]
    if not with_results:
        return stays.starts_on, stays.ends_on
    return min(event.starts_on for event in with_results), max(event.ends_on for event in with_results)


def _stages_with_entered_places(tx: Reading, event_id: int) -> set[tuple[str, str]]:
    """Return the keys of the class and the stage, for each stage of the event whose places were entered by hand."""
    stages = select(tables.entered_stages.c.event_class, tables.entered_stages.c.stage)
    rows = tx.db.execute(stages.where(tables.entered_stages.c.event_id == event_id))
    return {(class_key(event_class), caseless_key(stage)) for event_class, stage in rows}


def _has_results(tx: Reading, event_id: int) -> bool:
    """Return whether the event has entered places, or a match that is not voided."""
    if _stages_with_entered_places(tx, event_id):
        return True
    matches = select(tables.matches.c.id).where(tables.matches.c.event_id == event_id, ~tables.matches.c.voided)
    return tx.db.scalar(matches.limit(1)) is not None


def finish_merge(tx: Writing, stays: EventRow, goes: EventRow, days: tuple[date, date], reason: str) -> Event:
    """Delete the duplicate, pass all that refers to it to the event that stays, log it and return that event.

    `matches.merge_events` has moved the matches already. The event gets `days` as its first and last day, and the
    duplicate's club, venue and link where it has none. A time is that of a first day, so it comes from one of the two
    that began on the new first day. It is for members if either was. The duplicate's id then leads to the event.
    """
    tx.outdate_places([goes.id])
    references.merge_rows(tx, tables.events, goes.id, stays.id)
    tx.insert(tables.merged_events, id=goes.id, event_id=stays.id)
    first, last = days
    values: dict[str, Any] = {"starts_on": first, "ends_on": last}
    for name in ("club_id", "venue", "link", "for_members"):
        values[name] = getattr(stays, name) or getattr(goes, name)
    times = [event.starts_at for event in (stays, goes) if event.starts_at and event.starts_on == first]
    values["starts_at"] = next(iter(times), None)
    tx.save(stays, replace(stays, **values))
    before = {name: getattr(stays, name) for name in values}
    after = values | {"duplicate": goes.name}
    audit.note(tx, Action.MERGE, "event", stays.id, reason=reason, before=before, after=after)
    return get(tx, stays.id)
