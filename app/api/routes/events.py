"""Events."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from app.api.common import FormatQuery, Listing, TheArchive, TheWindow, file_types, listing, needs
from app.api.conditions import Versions, tagged
from app.api.openapi import errors
from app.http.addresses import PathId
from app.http.files import download
from app.services import events
from app.services.core.actors import Actor, Permission
from app.services.core.paging import page_of
from app.services.events import Event
from app.services.lists import exports, reports

router = APIRouter(tags=["Events"])
MayEditEvents = Annotated[Actor, needs(Permission.EDIT_EVENTS)]


@router.post("/events", status_code=201, responses=errors(401, 403, 409, 413, 422))
def add_event(event: events.NewEvent, actor: MayEditEvents, archive: TheArchive) -> Event:
    with archive.writing(actor) as tx:
        return events.add(tx, event)


@router.get("/events", response_model=Listing[Event], responses=errors(422))
def list_events(request: Request, archive: TheArchive, window: TheWindow) -> Any:
    with archive.reading() as tx:
        return listing(request, page_of(events.newest_first(tx), window))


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


@router.get("/events/{event_id}/report", response_model=reports.EventReport, responses=file_types() | errors(404, 422))
def read_event_report(event_id: PathId, archive: TheArchive, query: Annotated[FormatQuery, Query()]) -> Any:
    """By class: each player's wins, losses and rating change, and the biggest upset."""
    with archive.reading() as tx:
        report = reports.event_report(tx, event_id)
    if query.format == "json":
        return report
    return download(exports.render(exports.event_table(report), query.format, query.lang))
