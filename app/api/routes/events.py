"""Routes for adding, changing and listing events. Their results are in `tournaments`."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from app.api.parameters import FormatQuery, Limit, QueryReason
from app.api.route import api_router
from app.http.responses import FinishedAnswer
from app.http.routes import PathId
from app.services import events, matches
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import MAX_ID, Merge
from app.services.core.listing import Page, Window
from app.services.events import Event
from app.services.lists import downloads, reports

router = api_router("Events")


class _EventQuery(events.EventFilter):
    """The filter for events, and the page."""

    limit: Limit = 100
    offset: int = Field(default=0, ge=0, le=MAX_ID)


@router.post("/events", Permission.ADD_EVENTS, creates="/events")
def add_event(tx: Writing, event: events.NewEvent) -> Event:
    """Add an event. One with a name like another's, on some of the same days, gives a warning."""
    return events.add(tx, event)


@router.get("/events")
def list_events(tx: Reading, query: Annotated[_EventQuery, Query()]) -> Page[Event]:
    """List the events that fit the filter, newest first."""
    return events.page_of_events(tx, query, Window(query.limit, query.offset))


@router.get("/events/{event_id}")
def read_event(tx: Reading, event_id: PathId) -> Event:
    """Return one event."""
    return events.get(tx, event_id)


@router.patch("/events/{event_id}", Permission.ADD_EVENTS)
def correct_event(tx: Writing, event_id: PathId, correction: events.EventCorrection) -> Event:
    """Change an event's name, dates or club."""
    return events.correct(tx, event_id, correction)


@router.post("/events/{event_id}/merge", Permission.EDIT_EVENTS, asks=True)
def merge_events(
    tx: Writing, event_id: PathId, merge: Merge, answers: Annotated[matches.MergeAnswers, Query()]
) -> Event:
    """Merge a duplicate into this event, which gets its matches and places. The duplicate's id then leads here."""
    return matches.merge_events(tx, event_id, merge, answers)


@router.delete("/events/{event_id}", Permission.ADD_EVENTS)
def remove_event(tx: Writing, event_id: PathId, reason: QueryReason) -> Event:
    """Remove an event. One that is used by anything is refused."""
    return events.remove(tx, event_id, reason)


@router.get("/events/{event_id}/report")
def read_event_report(
    tx: Reading, event_id: PathId, query: Annotated[FormatQuery, Query()]
) -> reports.EventReport | FinishedAnswer:
    """Return a report on the event, as JSON or as a file.

    By class, in the order of the places, it has each player's wins, losses and rating change, and the biggest upset.
    """
    if query.format != "json":
        return query.make_file(tx, downloads.event_report_table, event_id, query.format)
    return reports.event_report(tx, event_id)
