"""Events."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request

from app.api.common import FormatQuery, Listing, Secretary, TheArchive, TheWindow, file_types, listing
from app.http.addresses import PathId
from app.http.files import download
from app.services import events
from app.services.core.paging import page_of
from app.services.events import Event
from app.services.lists import exports, reports

router = APIRouter(tags=["Events"])


@router.post("/events", status_code=201)
def add_event(event: events.NewEvent, actor: Secretary, archive: TheArchive) -> Event:
    with archive.writing(actor) as tx:
        return events.add(tx, event)


@router.get("/events", response_model=Listing[Event])
def list_events(request: Request, archive: TheArchive, window: TheWindow) -> Any:
    with archive.reading() as tx:
        return listing(request, page_of(events.newest_first(tx), window))


@router.get("/events/{event_id}")
def read_event(event_id: PathId, archive: TheArchive) -> Event:
    with archive.reading() as tx:
        return events.get(tx, event_id)


@router.patch("/events/{event_id}")
def correct_event(event_id: PathId, correction: events.EventCorrection, actor: Secretary, archive: TheArchive) -> Event:
    with archive.writing(actor) as tx:
        return events.correct(tx, event_id, correction)


@router.get("/events/{event_id}/report", response_model=reports.EventReport, responses=file_types())
def read_event_report(event_id: PathId, archive: TheArchive, query: Annotated[FormatQuery, Query()]) -> Any:
    """By class: each player's wins, losses and rating change, and the biggest upset."""
    with archive.reading() as tx:
        report = reports.event_report(tx, event_id)
    if query.format == "json":
        return report
    return download(exports.render(exports.event_table(report), query.format, query.lang))
