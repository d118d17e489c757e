"""Events."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import Field

from app.api.common import FormatQuery, Limit, Listing, QueryReason, TheArchive, api_router, file_types, listing, needs
from app.api.conditions import Versions, tagged
from app.api.openapi import errors
from app.http.addresses import PathId
from app.services import events
from app.services.core.actors import Actor, Permission
from app.services.core.fields import MAX_ID, Merge
from app.services.core.paging import Window, page_of
from app.services.events import Event
from app.services.lists import downloads, event_reports

router = api_router("Events")
MayEditEvents = Annotated[Actor, needs(Permission.EDIT_EVENTS)]


class _EventQuery(events.EventFilter):
    limit: Limit = 100
    offset: int = Field(default=0, ge=0, le=MAX_ID)


@router.post("/events", status_code=201, responses=errors(401, 403, 409, 413, 422))
def add_event(event: events.NewEvent, actor: MayEditEvents, archive: TheArchive) -> Event:
    """One with a name like another's, on some of the same days, gives a warning."""
    with archive.writing(actor) as tx:
        return events.add(tx, event)


@router.get("/events", response_model=Listing[Event], responses=errors(404, 422))
def list_events(request: Request, archive: TheArchive, query: Annotated[_EventQuery, Query()]) -> Any:
    """Newest first."""
    with archive.reading() as tx:
        return listing(request, page_of(events.newest_first(tx, query), Window(query.limit, query.offset)))


@router.get("/events/{event_id}", responses=errors(404, 422))
def read_event(event_id: PathId, archive: TheArchive, response: Response) -> Event:
    with archive.reading() as tx:
        return tagged(response, events.get(tx, event_id))


@router.patch("/events/{event_id}", responses=errors(401, 403, 404, 409, 412, 413, 422))
def correct_event(
    event_id: PathId,
    correction: events.EventCorrection,
    actor: MayEditEvents,
    archive: TheArchive,
    response: Response,
    versions: Versions,
) -> Event:
    with archive.writing(actor) as tx:
        return tagged(response, events.correct(tx, event_id, correction, versions=versions))


@router.post("/events/{event_id}/merge", responses=errors(401, 403, 404, 409, 413, 422))
def merge_events(event_id: PathId, merge: Merge, actor: MayEditEvents, archive: TheArchive) -> Event:
    """Move the duplicate's matches and places to this event. The duplicate's id then leads here."""
    with archive.writing(actor) as tx:
        return events.merge(tx, event_id, merge)


@router.delete("/events/{event_id}", responses=errors(401, 403, 404, 409, 422))
def remove_event(event_id: PathId, reason: QueryReason, actor: MayEditEvents, archive: TheArchive) -> Event:
    """Only an event that nothing uses."""
    with archive.writing(actor) as tx:
        return events.remove(tx, event_id, reason)


@router.get(
    "/events/{event_id}/report", response_model=event_reports.EventReport, responses=file_types() | errors(404, 422)
)
def read_event_report(
    event_id: PathId, request: Request, archive: TheArchive, query: Annotated[FormatQuery, Query()]
) -> Any:
    """By class, in the order of the places: each player's wins, losses and rating change, and the biggest upset."""
    if query.format != "json":
        return query.file(request, downloads.event_report, event_id)
    with archive.reading() as tx:
        return event_reports.event_report(tx, event_id)
