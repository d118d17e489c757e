"""An event's results, and the places that an organiser enters."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Query, Request

from app.api.common import (
    TOKEN_OR_NONE,
    FormatQuery,
    Listing,
    OnlyFile,
    Reader,
    TheArchive,
    TheWindow,
    api_router,
    file_types,
    listing,
)
from app.api.openapi import errors
from app.api.routes.events import MayEditEvents
from app.formats.findings import JsonFault
from app.formats.sheets.places import read_places
from app.http.addresses import PathId
from app.http.routes import takes_up_to
from app.services import events, tournaments
from app.services.core.paging import page_of
from app.services.imports.reading import LIST_BYTES
from app.services.lists import downloads
from app.services.tournaments import BarredEntrant, EventResults, NewException, NewPlacings, PlayerPlacing, SheetOptions

router = api_router("Tournaments")


@dataclass(frozen=True, slots=True)
class ImportedPlacings(EventResults):
    warnings: list[JsonFault]


@router.get(
    "/events/{event_id}/results",
    response_model=EventResults,
    responses=file_types() | errors(401, 404, 422),
    openapi_extra=TOKEN_OR_NONE,
)
def read_results(
    event_id: PathId, request: Request, reader: Reader, archive: TheArchive, query: Annotated[FormatQuery, Query()]
) -> Any:
    """Each class's and each stage's places, and what cannot be right. The PDF holds the brackets.

    Only the host's and the admins' tokens get the finding `not_eligible`.
    """
    if query.format != "json":
        return query.file(request, downloads.event_results, event_id)
    with archive.reading() as tx:
        return tournaments.results(tx, reader, event_id)


@router.put("/events/{event_id}/placings", responses=errors(401, 403, 404, 409, 413, 422))
def enter_placings(event_id: PathId, placings: NewPlacings, actor: MayEditEvents, archive: TheArchive) -> EventResults:
    """Replace the places of one stage. No rating moves."""
    with archive.writing(actor) as tx:
        tournaments.enter(tx, event_id, placings)
        return tournaments.results(tx, actor, event_id)


@router.post("/events/{event_id}/placings/sheet", responses=errors(401, 403, 404, 409, 413, 422))
@takes_up_to(LIST_BYTES)
def import_placings(
    event_id: PathId,
    actor: MayEditEvents,
    file: OnlyFile,
    options: Annotated[SheetOptions, Query()],
    archive: TheArchive,
) -> ImportedPlacings:
    """Replace the places of each stage in a sheet with place and name, and perhaps prize, team, class and stage."""
    read = read_places(file.file)
    with archive.writing(actor) as tx:
        warnings = tournaments.enter_sheet(tx, event_id, read, options)
        results = tournaments.results(tx, actor, event_id)
    return ImportedPlacings(results.event, results.classes, results.findings, warnings)


@router.get(
    "/events/{event_id}/exceptions", response_model=Listing[BarredEntrant], responses=errors(401, 403, 404, 422)
)
def list_barred_entrants(
    event_id: PathId, request: Request, actor: MayEditEvents, archive: TheArchive, window: TheWindow
) -> Any:
    """For the host: who plays in the intermediate class without being eligible, and who of them has an exception."""
    with archive.reading() as tx:
        draw = tournaments.draw_of(tx, events.own_event(tx, actor, event_id).id)
        return listing(request, page_of(tournaments.barred_entrants(tx, actor, draw), window))


@router.post("/events/{event_id}/exceptions", responses=errors(401, 403, 404, 409, 413, 422))
def mark_exception(
    event_id: PathId, exception: NewException, actor: MayEditEvents, archive: TheArchive
) -> list[BarredEntrant]:
    """Let a player into the intermediate class. No reason is asked for, since the grounds are private."""
    with archive.writing(actor) as tx:
        return tournaments.set_exception(tx, event_id, exception.player_id, is_granted=True)


@router.delete("/events/{event_id}/exceptions/{player_id}", responses=errors(401, 403, 404, 409, 422))
def remove_exception(
    event_id: PathId, player_id: PathId, actor: MayEditEvents, archive: TheArchive
) -> list[BarredEntrant]:
    with archive.writing(actor) as tx:
        return tournaments.set_exception(tx, event_id, player_id, is_granted=False)


@router.get("/players/{player_id}/placings", response_model=Listing[PlayerPlacing], responses=errors(404, 422))
def list_placings(player_id: PathId, request: Request, archive: TheArchive, window: TheWindow) -> Any:
    """The player's place in each stage, newest first."""
    with archive.reading() as tx:
        return listing(request, page_of(tournaments.placings_of(tx, player_id), window))
