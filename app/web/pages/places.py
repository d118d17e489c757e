"""An organiser enters a stage's places, by hand or from a sheet."""

from collections.abc import Mapping

from fastapi import Response

from app.faults import Fault, InvalidError
from app.formats.sheets.places import MAX_PLACES, PLACES, PlacesFile, read_places
from app.http.routes import PathId
from app.services import events, players, tournaments
from app.services.core.actors import Permission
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
from app.web.pages.hosting import chosen_class
from app.web.route import page_router
from app.web.sheet_preview import SheetPage
from app.web.visit import Done, Visit, saved

router = page_router("/events/{event_id}/places")
_COLUMNS, _BLANK_ROWS = ("place", "player", "team", "prize"), 8
_MOST_ROWS = MAX_PLACES + _BLANK_ROWS


def _values(tx: Reading, draw: Draw, entered: EnteredStage, least: int) -> dict[str, object]:
    """The form as it opens: the present places, then the prizes that nobody has yet, and some blank rows."""
    stage = draw.stage_named(draw.class_meant(entered.event_class), entered.stage)
    placed = [each for each in stage.placings if each.place] if stage else []
    names, taken = players.references_to(tx, [each.player_id for each in placed]), {each.place for each in placed}
    rows: list[tuple[object, ...]] = [(x.place, names[x.player_id], x.team, x.prize) for x in placed]
    rows += [(place, None, None, prize) for place, prize in entered.prizes if prize and place not in taken]
    rows += [(None,) * len(_COLUMNS)] * max(least - len(rows), 0 if least else _BLANK_ROWS)
    cells = {f"{name}-{n}": x for n, row in enumerate(rows, 1) for name, x in zip(_COLUMNS, row, strict=True)}
    return cells | {"entrants": entered.entrants}


def _version(values: Mapping[str, object]) -> int:
    """It follows the matches too, so that a form which was opened before a correction does not undo it."""
    return version_of([each for each in values.items() if each[1]])


@router.get("", Permission.EDIT_EVENTS)
def show_places(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    draw = tournaments.draw_of(tx, events.get_for_editing(tx, visit.actor, event_id).id)
    entered = tournaments.entered_stage_for(draw, name := chosen_class(draw, form), form.choice("stage", Label))
    values = _values(tx, draw, entered, len(form.rows("player", _MOST_ROWS)))
    return visit.page(
        "places.html",
        event=draw.event,
        event_id=event_id,
        class_name=name,
        stage=entered.stage,
        values=values,
        version=_version(values),
        row_count=len(values) // len(_COLUMNS),
        labels=tournaments.labels_of(tx, event_id),
    )


def _beside_its_field(found: Fault, rows: list[int]) -> Fault:
    name = (found.field or "").rpartition(".")[2]
    if not found.row or name == "entrants":
        return found.at(row=found.row and rows[found.row - 1])
    return found.at(row=None, field=f"{name}-{rows[found.row - 1]}")


@router.post("", Permission.EDIT_EVENTS, again=show_places)
def enter_places(tx: Writing, form: Form, event_id: PathId) -> Done:
    which, draw = form.filled(WhichStage), tournaments.draw_of(tx, events.get_for_editing(tx, tx.actor, event_id).id)
    values = _values(
        tx,
        draw,
        tournaments.entered_stage_for(draw, which.event_class, which.stage),
        len(form.rows("player", _MOST_ROWS)),
    )
    if not (form.rebase(values, _version(values)) or form.text("derive")):
        return saved(f"/events/{event_id}", is_changed=False)
    names = ("place", "prize") if form.text("derive") else _COLUMNS
    cells = {
        n: {name: x for name in names if (x := form.text(f"{name}-{n}").strip())}
        for n in form.rows("player", _MOST_ROWS)
    }
    rows = [n for n, own in cells.items() if own.keys() & {"player", "prize"}]
    picked, warnings = picker.picked_or_added(tx, form, *(f"player-{n}" for n in rows if "player" in cells[n]))
    placings = [cells[n] | {"player": picked.get(f"player-{n}")} for n in rows]
    try:
        tournaments.enter_places(tx, event_id, form.filled(tournaments.NewPlacings, placings=placings))
    except InvalidError as error:
        raise InvalidError(*(_beside_its_field(each, rows) for each in error.faults)) from None
    return saved(f"/events/{event_id}", warnings=warnings)


@router.post("/sheet", Permission.EDIT_EVENTS, again=show_places, up_to=LIST_BYTES)
def upload_places(tx: Writing, visit: Visit, form: Form, event_id: PathId) -> Response:
    events.get_for_editing(tx, tx.actor, event_id)
    ticket = uploads.hold(tx, *form.upload(visit.request))
    return redirect(f"/events/{event_id}/places/sheet/{ticket}", **form.given("class", "stage"))


def _sheet_of(event_id: int) -> SheetPage[tournaments.PlacesOptions, PlacesFile]:
    return SheetPage(
        "places_preview.html",
        tournaments.PlacesOptions,
        lambda file, _, options: read_places(file, options.layout),
        lambda tx, file, options: tournaments.enter_places_from_sheet(tx, event_id, file, options),
        lambda done: [
            (*stage[:3], [(x.place, x.name, x.team, x.prize) for x in stage.places]) for stage in done.stages
        ],
        lambda done: saved(f"/events/{event_id}", warnings=done.warnings),
        PLACES,
    )


@router.get("/sheet/{ticket}", Permission.EDIT_EVENTS)
def show_sheet_of_places(visit: Visit, event_id: PathId, ticket: str) -> Response:
    return _sheet_of(event_id).show(visit, ticket, event_id=event_id)


@router.post("/sheet/{ticket}", Permission.EDIT_EVENTS, again=show_sheet_of_places)
def import_places(visit: Visit, event_id: PathId, ticket: str) -> Response:
    return _sheet_of(event_id).send(visit, ticket)
