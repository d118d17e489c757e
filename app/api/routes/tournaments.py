"""An event's results, and the places that an organiser enters."""

from typing import Annotated

from fastapi import Query

from app.api.common import FormatQuery, OnlyFile, TheWindow
from app.api.route import Accepted, api_router
from app.formats.sheets.places import read_places
from app.http.addresses import PathId
from app.http.finished import FinishedAnswer
from app.services import events, tournaments
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.paging import Page, page_of
from app.services.imports.reading import LIST_BYTES
from app.services.lists import downloads
from app.services.tournaments import (
    BarredEntrant,
    EventResults,
    ImportedPlacings,
    NewException,
    NewPlacings,
    PlacesOptions,
    PlayerPlacing,
)

router = api_router("Tournaments")


@router.get("/events/{event_id}/results")
def read_results(
    tx: Reading, actor: Actor | None, event_id: PathId, query: Annotated[FormatQuery, Query()]
) -> EventResults | FinishedAnswer:
    """Each class's and each stage's places, and what cannot be right. The PDF holds the brackets.

    Only the host's and the admins' tokens get the finding `not_eligible`.
    """
    if query.format != "json":
        return query.file(tx, downloads.event_results, event_id)
    return tournaments.results(tx, actor, event_id)


@router.put("/events/{event_id}/placings", Permission.EDIT_EVENTS)
def enter_placings(tx: Writing, event_id: PathId, placings: NewPlacings) -> EventResults:
    """Replace the places of one stage. No rating moves."""
    tournaments.enter(tx, event_id, placings)
    return tournaments.results(tx, tx.actor, event_id)


@router.post("/events/{event_id}/placings/sheet", Permission.EDIT_EVENTS, up_to=LIST_BYTES, asks=True)
def import_placings(
    archive: Archive,
    actor: Actor,
    accepted: Accepted,
    event_id: PathId,
    file: OnlyFile,
    options: Annotated[PlacesOptions, Query()],
) -> ImportedPlacings:
    """Replace the places of each stage in a sheet with place and name, and perhaps prize, team, class and stage."""
    read = read_places(file.file, options.layout)
    with archive.writing(actor, accepted) as tx:
        return tournaments.enter_sheet(tx, event_id, read, options)


@router.get("/events/{event_id}/exceptions", Permission.EDIT_EVENTS)
def list_barred_entrants(tx: Reading, actor: Actor, event_id: PathId, window: TheWindow) -> Page[BarredEntrant]:
    """For the host: who plays in the intermediate class without being eligible, and who of them has an exception."""
    draw = tournaments.draw_of(tx, events.own_event(tx, actor, event_id).id)
    return page_of(tournaments.barred_entrants(tx, actor, draw), window)


@router.post("/events/{event_id}/exceptions", Permission.EDIT_EVENTS)
def mark_exception(tx: Writing, event_id: PathId, exception: NewException) -> list[BarredEntrant]:
    """Let a player into the intermediate class. No reason is asked for, since the grounds are private."""
    return tournaments.set_exception(tx, event_id, exception.player_id, is_granted=True)


@router.delete("/events/{event_id}/exceptions/{player_id}", Permission.EDIT_EVENTS)
def remove_exception(tx: Writing, event_id: PathId, player_id: PathId) -> list[BarredEntrant]:
    return tournaments.set_exception(tx, event_id, player_id, is_granted=False)


@router.get("/players/{player_id}/placings")
def list_placings(tx: Reading, player_id: PathId, window: TheWindow) -> Page[PlayerPlacing]:
    """The player's place in each stage, newest first."""
    return page_of(tournaments.placings_of(tx, player_id), window)
