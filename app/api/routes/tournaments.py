"""Routes for an event's results, and for what its host says of it: places, stages, entrants, byes and titles."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from app.api.parameters import FormatQuery, Limit, PageWindow, UploadedFile
from app.api.route import api_router
from app.api.writing import Writer
from app.formats.sheets.places import read_places
from app.http.responses import FinishedAnswer
from app.http.routes import PathId
from app.services import events, tournaments
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import MAX_ID, Label
from app.services.core.listing import Page, Window, page_of
from app.services.imports.reading import LIST_BYTES
from app.services.lists import downloads, reports
from app.services.tournaments import (
    BarredEntrant,
    EventResults,
    ImportedPlacings,
    NewException,
    NewPlacings,
    PlacesOptions,
    PlayerPlacing,
)
from app.tournament.labels import class_key

router = api_router("Tournaments")


class _EntrantsQuery(FormatQuery):
    """The class whose entrants are asked for, and the page."""

    event_class: Label | None = Field(default=None, alias="class", description="By default, all classes.")
    limit: Limit = 1000
    offset: int = Field(default=0, ge=0, le=MAX_ID)


@router.get("/events/{event_id}/results")
def read_results(
    tx: Reading, actor: Actor | None, event_id: PathId, query: Annotated[FormatQuery, Query()]
) -> EventResults | FinishedAnswer:
    """Return an event's results: each class's and each stage's places, and what cannot be right.

    The PDF holds the brackets. Only the host's and the admins' tokens get the finding `not_eligible`.
    """
    if query.format != "json":
        return query.make_file(tx, downloads.event_results_table, event_id, query.format)
    return tournaments.read_results(tx, actor, event_id)


@router.put("/events/{event_id}/placings", Permission.ADD_EVENTS)
def enter_placings(tx: Writing, event_id: PathId, placings: NewPlacings) -> EventResults:
    """Replace one stage's entered places and prizes. Those who are left out keep their places. No rating moves."""
    tournaments.enter_places(tx, event_id, placings)
    return tournaments.read_results(tx, tx.actor, event_id)


@router.post("/events/{event_id}/placings/sheet", Permission.ADD_EVENTS, up_to=LIST_BYTES, asks=True)
def import_placings(
    writer: Writer,
    event_id: PathId,
    file: UploadedFile,
    options: Annotated[PlacesOptions, Query()],
) -> ImportedPlacings:
    """Replace the places of each stage in a sheet with place and name, and perhaps prize, team, class and stage."""
    sheet = read_places(file.file, options.layout)
    return tournaments.enter_places_from_sheet(writer.begin(), event_id, sheet, options)


@router.put("/events/{event_id}/stages", Permission.EDIT_EVENTS)
def declare_stages(tx: Writing, event_id: PathId, stages: tournaments.NewStages) -> EventResults:
    """Say how a class is played. A match that breaks its stage's form is stored and rated, and is a finding."""
    tournaments.declare_stages(tx, event_id, stages)
    return tournaments.read_results(tx, tx.actor, event_id)


@router.get("/events/{event_id}/entrants")
def list_entrants(
    tx: Reading, event_id: PathId, query: Annotated[_EntrantsQuery, Query()]
) -> Page[reports.RatedEntrant] | FinishedAnswer:
    """List an event's entrants, with their ratings and national ranks as the first day began, highest rating first."""
    if query.format != "json":
        return query.make_file(tx, reports.entrants_table, event_id, query.event_class)
    found = reports.entrants_of(tx, tournaments.draw_of(tx, event_id), query.event_class)
    return page_of(found, Window(query.limit, query.offset))


@router.put("/events/{event_id}/entrants", Permission.EDIT_EVENTS)
def replace_entrants(tx: Writing, event_id: PathId, new: tournaments.NewEntrants) -> Page[reports.RatedEntrant]:
    """Replace the entrants of one class, and return them with their ratings."""
    class_name = tournaments.list_entrants(tx, event_id, new)
    found = reports.entrants_of(tx, tournaments.draw_of(tx, event_id))
    in_class = [entrant for entrant in found if class_key(entrant.event_class) == class_key(class_name)]
    return page_of(in_class, Window(MAX_ID))


@router.patch("/events/{event_id}/entrants/{player_id}", Permission.EDIT_EVENTS)
def change_entrant(tx: Writing, event_id: PathId, player_id: PathId, change: tournaments.EntrantChange) -> EventResults:
    """Say that a player has withdrawn from a class, or take that back, and return the event's results.

    The player must be on the class's list, or have played in it. No rating moves.
    """
    tournaments.set_withdrawn(tx, event_id, player_id, is_withdrawn=change.withdrawn, class_name=change.event_class)
    return tournaments.read_results(tx, tx.actor, event_id)


@router.post("/events/{event_id}/byes", Permission.EDIT_EVENTS)
def add_bye(tx: Writing, event_id: PathId, bye: tournaments.NewBye) -> EventResults:
    """Give a player a bye or an absence in a round.

    A bye is a win in a Swiss, and an absence is not. Neither is rated.
    """
    tournaments.add_bye(tx, event_id, bye)
    return tournaments.read_results(tx, tx.actor, event_id)


@router.delete("/events/{event_id}/byes/{bye_id}", Permission.EDIT_EVENTS)
def remove_bye(tx: Writing, event_id: PathId, bye_id: PathId) -> EventResults:
    """Remove a bye or an absence, and return the event's results."""
    tournaments.remove_bye(tx, event_id, bye_id)
    return tournaments.read_results(tx, tx.actor, event_id)


@router.put("/events/{event_id}/title", Permission.GIVE_TITLES)
def set_title(tx: Writing, event_id: PathId, title: tournaments.NewTitle) -> EventResults:
    """Set the title that a class's winner gets.

    The winner has its symbol on the list, until a later event with this title and symbol has a winner.
    """
    tournaments.set_title(tx, event_id, title)
    return tournaments.read_results(tx, tx.actor, event_id)


@router.get("/events/{event_id}/exceptions", Permission.EDIT_EVENTS)
def list_barred_entrants(tx: Reading, actor: Actor, event_id: PathId, window: PageWindow) -> Page[BarredEntrant]:
    """List the entrants who are outside the intermediate or the beginners' class's limits, for the host.

    It also says who has an exception.
    """
    event = events.get_for_editing(tx, actor, event_id)
    draw = tournaments.draw_of(tx, event.id)
    return page_of(tournaments.barred_entrants(tx, actor, draw), window)


@router.post("/events/{event_id}/exceptions", Permission.EDIT_EVENTS)
def mark_exception(tx: Writing, event_id: PathId, exception: NewException) -> list[BarredEntrant]:
    """Let in an entrant who is outside the class's limits, and return all such entrants.

    No reason is asked for, since the grounds are private.
    """
    return tournaments.set_exception(tx, event_id, exception.player_id, is_granted=True)


@router.delete("/events/{event_id}/exceptions/{player_id}", Permission.EDIT_EVENTS)
def remove_exception(tx: Writing, event_id: PathId, player_id: PathId) -> list[BarredEntrant]:
    """Take back an entrant's exception, and return all who are outside their class's limits."""
    return tournaments.set_exception(tx, event_id, player_id, is_granted=False)


@router.get("/players/{player_id}/placings")
def list_placings(tx: Reading, player_id: PathId, window: PageWindow) -> Page[PlayerPlacing]:
    """List the player's place in each stage, newest first."""
    return page_of(tournaments.placings_of(tx, player_id), window)
