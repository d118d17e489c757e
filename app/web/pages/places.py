"""The forms in which a host enters an event's places, by hand or from a sheet."""

from collections.abc import Mapping

from fastapi import Response

from app.faults import InvalidError
from app.formats.sheets.places import MAX_PLACES, PLACES, PlacesFile, read_places
from app.http.routes import PathId
from app.services import events, players, tournaments
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Label
from app.services.core.versions import version_of
from app.services.imports import uploads
from app.services.imports.reading import LIST_BYTES
from app.services.tournaments import Draw, WhichStage
from app.tournament.declarations import EnteredStage
from app.web import picker
from app.web.form import Form
from app.web.links import redirect
from app.web.match_form import own_club_name
from app.web.pages.tournaments import chosen_class_name, locate_in_form, read_row
from app.web.route import page_router
from app.web.sheet_preview import SheetPage
from app.web.visit import Done, Visit, saved

router = page_router("/events/{event_id}")

_PLACE_COLUMNS = ("place", "player", "team", "prize")
_BLANK_PLACE_ROWS = 8
_MOST_PLACE_ROWS = MAX_PLACES + _BLANK_PLACE_ROWS


def _draw_to_place(tx: Reading, actor: Actor, event_id: int) -> Draw:
    """Return an event's draw. Refuse an actor who may not enter its places."""
    return tournaments.draw_of(tx, events.get_for_placing(tx, actor, event_id).id)


# Places, entered by hand


@router.get("/places", Permission.ADD_EVENTS)
def show_places(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    """Show the form for a stage's places, teams and prizes, filled in with the present ones."""
    draw = _draw_to_place(tx, visit.actor, event_id)
    class_name = chosen_class_name(draw, form)
    entered = tournaments.entered_stage_for(draw, class_name, form.filter_value("stage", Label))
    values = _place_values(tx, form, draw, entered)
    return visit.page(
        "places.html",
        event=draw.event,
        event_id=event_id,
        class_name=class_name,
        stage=entered.stage,
        club=own_club_name(tx, visit.actor),
        values=values,
        version=_version_of_places(values),
        row_count=len(values) // len(_PLACE_COLUMNS),
        labels=tournaments.labels_of(tx, event_id),
    )


@router.post("/places", Permission.ADD_EVENTS, again=show_places)
def enter_places(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Save a stage's places from the form, and add the players that it marks as new.

    With the field `derive`, only the prizes are kept, and the places follow from the matches again.
    """
    which = form.as_model(WhichStage)
    draw = _draw_to_place(tx, tx.actor, event_id)
    present = _place_values(tx, form, draw, tournaments.entered_stage_for(draw, which.event_class, which.stage))
    is_changed = form.rebase(present, _version_of_places(present))
    if not (is_changed or form.text("derive")):
        return saved(f"/events/{event_id}", is_changed=False)

    rows = _read_place_rows(form)
    player_fields = [f"player-{number}" for number, row in rows.items() if "player" in row]
    picked, warnings = picker.pick_or_add(tx, form, *player_fields)
    placings = [row | {"player": picked.get(f"player-{number}")} for number, row in rows.items()]
    try:
        tournaments.enter_places(tx, event_id, form.as_model(tournaments.NewPlacings, placings=placings))
    except InvalidError as error:
        raise InvalidError(*(locate_in_form(each, list(rows)) for each in error.faults)) from None
    return saved(f"/events/{event_id}", warnings=warnings)


def _place_values(tx: Reading, form: Form, draw: Draw, entered: EnteredStage) -> dict[str, object]:
    """Return the values that the form for places opens with: the places, the prizes nobody has yet, and blank rows.

    A form that was sent is given as many rows as it had.
    """
    stage = draw.stage_named(draw.class_meant(entered.event_class), entered.stage)
    placings = [placing for placing in stage.placings if placing.place] if stage else []
    names = players.references_to(tx, [placing.player_id for placing in placings])
    taken_places = {placing.place for placing in placings}

    rows: list[tuple[object, ...]] = [
        (placing.place, names[placing.player_id], placing.team, placing.prize) for placing in placings
    ]
    rows += [(place, None, None, prize) for place, prize in entered.prizes if prize and place not in taken_places]
    sent_count = len(form.row_numbers("player", _MOST_PLACE_ROWS))
    blank_count = _BLANK_PLACE_ROWS
    if sent_count:
        blank_count = max(sent_count - len(rows), 0)
    rows += [(None, None, None, None)] * blank_count

    values: dict[str, object] = {}
    for number, row in enumerate(rows, 1):
        for column, cell in zip(_PLACE_COLUMNS, row, strict=True):
            values[f"{column}-{number}"] = cell
    values["entrants"] = entered.entrants
    return values


def _version_of_places(values: Mapping[str, object]) -> int:
    """Return a number that follows the values in the form for places, whatever its count of blank rows.

    It thus follows the matches too, so that a form which was opened before a correction does not undo it.
    """
    return version_of([(name, value) for name, value in values.items() if value])


def _read_place_rows(form: Form) -> dict[int, dict[str, object]]:
    """Return the rows in the form for places that have a player or a prize, by their numbers."""
    columns = ("place", "prize") if form.text("derive") else _PLACE_COLUMNS
    rows = {number: read_row(form, number, columns) for number in form.row_numbers("player", _MOST_PLACE_ROWS)}
    return {number: row for number, row in rows.items() if "player" in row or "prize" in row}


# Places, from a sheet


@router.post("/places/sheet", Permission.ADD_EVENTS, again=show_places, up_to=LIST_BYTES)
def upload_places(tx: Writing, visit: Visit, form: Form, event_id: PathId) -> Response:
    """Hold an uploaded or pasted sheet of places, and lead to its preview."""
    events.get_for_placing(tx, tx.actor, event_id)
    ticket = uploads.hold(tx, *form.upload(visit.request))
    return redirect(f"/events/{event_id}/places/sheet/{ticket}", **form.given("class", "stage"))


@router.get("/places/sheet/{ticket}", Permission.ADD_EVENTS)
def show_sheet_of_places(visit: Visit, event_id: PathId, ticket: str) -> Response:
    """Show the places that an uploaded sheet would store, with its questions and settings."""
    with visit.reading() as tx:
        events.get_for_placing(tx, visit.actor, event_id)
    return _places_sheet(event_id).show(visit, ticket, event_id=event_id)


@router.post("/places/sheet/{ticket}", Permission.ADD_EVENTS, again=show_sheet_of_places)
def import_places(visit: Visit, event_id: PathId, ticket: str) -> Response:
    """Store an uploaded sheet's places as its preview showed them, or update the preview if the form asks for that."""
    return _places_sheet(event_id).send(visit, ticket)


def _places_sheet(event_id: int) -> SheetPage[tournaments.PlacesOptions, PlacesFile]:
    """Return the preview page for a sheet of places in one event."""
    return SheetPage(
        template="places_preview.html",
        options_model=tournaments.PlacesOptions,
        read=lambda file, _, options: read_places(file, options.layout),
        run=lambda tx, file, options: tournaments.enter_places_from_sheet(tx, event_id, file, options),
        summarise=_summarise_places,
        lead_on=lambda imported: saved(f"/events/{event_id}", warnings=imported.warnings),
        list_kind=PLACES,
    )


def _summarise_places(imported: tournaments.ImportedPlacings) -> object:
    """Return what a sheet of places stores, for comparing it with its preview."""
    summary = []
    for stage in imported.stages:
        places = [(row.place, row.name, row.team, row.prize) for row in stage.places]
        summary.append((stage.event_class, stage.stage, stage.entrants, places))
    return summary
