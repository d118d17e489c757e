"""An organiser enters a stage's places, by hand or from a sheet."""

from itertools import takewhile

from fastapi import Response

from app.faults import Fault, InvalidError
from app.formats.sheets.places import MAX_PLACES, PLACES, PlacesFile, read_places
from app.http.addresses import PathId
from app.services import events, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import parse
from app.services.core.versions import require_version
from app.services.imports import uploads
from app.services.imports.reading import LIST_BYTES
from app.services.tournaments import WhichStage
from app.tournament.classes import EnteredStage
from app.web import picker
from app.web.form import Form, as_texts
from app.web.links import redirect
from app.web.route import page_router
from app.web.sheet_preview import SheetPage
from app.web.visit import Done, Visit, saved

router = page_router("/events/{event_id}/places")
_COLUMNS, _BLANK_ROWS = ("place", "player", "team", "prize"), 8


def _sent_rows(form: Form) -> list[int]:
    return list(takewhile(lambda n: f"player-{n}" in form.sent, range(1, MAX_PLACES + _BLANK_ROWS + 1)))


def _rows(tx: Reading, event_id: int, entered: EnteredStage) -> list[dict[str, object]]:
    """The entered places, or else the derived ones to start from."""
    stage = tournaments.draw_of(tx, event_id).stage_named(entered.event_class, entered.stage)
    placed = [each for each in stage.placings if each.place] if stage else []
    names = players.references_to(tx, [each.player_id for each in placed])
    return [{"place": x.place, "player": names[x.player_id], "team": x.team, "prize": x.prize} for x in placed]


@router.get("", Permission.EDIT_EVENTS)
def show_places(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    which = form.usable(WhichStage) if visit.request.method == "GET" else _as_opened(form)
    events.own_event(tx, visit.actor, event_id)
    entered, version = tournaments.entered_for(tx, event_id, which.event_class, which.stage)
    rows = _rows(tx, event_id, entered)
    return visit.page(
        "places.html",
        event=events.get(tx, event_id),
        event_id=event_id,
        entered=entered,
        version=version,
        is_outdated=form.versions not in (None, [version]),
        rows=rows,
        row_count=len(_sent_rows(form)) or len(rows) + _BLANK_ROWS,
        labels=tournaments.labels_of(tx, event_id),
    )


def _as_opened(form: Form) -> WhichStage:
    try:
        return parse(WhichStage, form.given("class", "stage"))
    except InvalidError:
        return WhichStage()


def _beside_its_field(found: Fault, rows: list[int]) -> Fault:
    name = (found.field or "").rpartition(".")[2]
    if not found.row or name == "entrants":
        return found.at(row=found.row and rows[found.row - 1])
    return found.at(row=None, field=f"{name}-{rows[found.row - 1]}")


@router.post("", Permission.EDIT_EVENTS, again=show_places)
def enter_places(tx: Writing, form: Form, event_id: PathId) -> Done:
    form, which = form, form.filled(WhichStage)
    events.own_event(tx, tx.actor, event_id)
    entered, version = tournaments.entered_for(tx, event_id, which.event_class, which.stage)
    require_version(version, form.versions)
    cells = {n: {name: form.text(f"{name}-{n}").strip() for name in _COLUMNS} for n in _sent_rows(form)}
    rows = [n for n, own in cells.items() if own["player"]]
    is_as_derived = not entered.places and [cells[n] for n in rows] == list(map(as_texts, _rows(tx, event_id, entered)))
    if is_as_derived or form.text("derive"):
        rows = []
    picked, warnings = picker.picked_or_added(tx, form, *(f"player-{n}" for n in rows))
    placings = [
        {name: text for name, text in cells[n].items() if text} | {"player": picked[f"player-{n}"]} for n in rows
    ]
    try:
        tournaments.enter(tx, event_id, form.filled(tournaments.NewPlacings, placings=placings))
    except InvalidError as error:
        raise InvalidError(*(_beside_its_field(each, rows) for each in error.faults)) from None
    return saved(f"/events/{event_id}", warnings=warnings)


@router.post("/sheet", Permission.EDIT_EVENTS, again=show_places, up_to=LIST_BYTES)
def upload_places(tx: Writing, visit: Visit, form: Form, event_id: PathId) -> Response:
    events.own_event(tx, tx.actor, event_id)
    ticket = uploads.hold(tx, *form.upload(visit.request))
    return redirect(f"/events/{event_id}/places/sheet/{ticket}", **form.given("class", "stage"))


def _sheet_of(event_id: int) -> SheetPage[tournaments.PlacesOptions, PlacesFile]:
    return SheetPage(
        "places_preview.html",
        tournaments.PlacesOptions,
        lambda file, _, options: read_places(file, options.layout),
        lambda tx, file, options: tournaments.enter_sheet(tx, event_id, file, options),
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
