"""What a host says of a class: how it is played, who has entered, who had a bye, and its title."""

from collections.abc import Mapping
from typing import get_args
from urllib.parse import urlencode

from fastapi import Response

from app.faults import Fault, InvalidError, StaleError, fault
from app.formats.sheets.places import MAX_PLACES, PLACES, PlacesFile, read_entrants, read_places
from app.http.routes import PathId
from app.services import events, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Label, parse
from app.services.core.versions import require_version, version_of
from app.services.imports import uploads
from app.services.imports.reading import LIST_BYTES
from app.services.lists import reports
from app.services.tournaments import MOST_STAGES, STAGE_PRESETS, Draw, WhichStage
from app.tournament.declarations import DeclaredStage, EnteredStage
from app.tournament.labels import caseless_key
from app.tournament.stage_forms.table import MOST_GAPS
from app.web import picker
from app.web.form import Form
from app.web.links import redirect
from app.web.pages.events import show_event
from app.web.route import page_router
from app.web.sheet_preview import SheetPage
from app.web.visit import Done, Visit, saved

router = page_router("/events/{event_id}")
_BLANK_ROWS = 2
_ANSWERED = fault("stale_edit", "Someone has answered otherwise meanwhile, so nothing is saved. See the table below.")


def chosen_class(draw: Draw, form: Form) -> str | None:
    """A page opens on the first class, unless one is named or there is one without a name."""
    try:
        return draw.class_meant(form.filter_value("class", Label))
    except InvalidError:
        return draw.classes[0].name


@router.get("/stages", Permission.EDIT_EVENTS)
def show_stages(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    draw = tournaments.draw_of(tx, events.get_for_editing(tx, visit.actor, event_id).id)
    own = draw.class_named(name := chosen_class(draw, form))
    declared = own.declarations.declared if own else ()
    played = (label for stage in (own.stages if own else ()) if stage.bouts for label in stage.labels)
    rows = {caseless_key(x): DeclaredStage(name, x) for x in played} | {
        caseless_key(each.stage): each for each in declared
    }
    return visit.page(
        "stages.html",
        event=draw.event,
        event_id=event_id,
        class_name=name,
        own=own,
        is_over=draw.is_over,
        rows=[*rows.values(), *[DeclaredStage(name, None)] * _BLANK_ROWS][:MOST_STAGES],
        version=version_of([each[1:] for each in declared]),
        ready=[(key, label) for key, (label, _) in STAGE_PRESETS.items()],
        symbols=[(each, each) for each in get_args(tournaments.Symbol)],
        labels=tournaments.labels_of(tx, event_id),
    )


@router.post("/stages", Permission.EDIT_EVENTS, again=show_stages)
def declare_stages(tx: Writing, form: Form, event_id: PathId) -> Done:
    """A ready form replaces the rows, except those of stages that stand beside the main one."""
    draw = tournaments.draw_of(tx, events.get_for_editing(tx, tx.actor, event_id).id)
    own = draw.class_named(chosen_class(draw, form))
    require_version(version_of([each[1:] for each in (own.declarations.declared if own else ())]), form.versions)
    rows: list[dict[str, object]] = [
        {name: text for name in ("stage", "kind", "form") if (text := form.text(f"{name}-{n}").strip())}
        | ({"finished": True} if form.text(f"finished-{n}") else {})
        for n in form.row_numbers("stage", MOST_STAGES)
    ]
    stages: list[object] = [each for each in rows if each.keys() - {"stage"}]
    if ready := STAGE_PRESETS.get(form.text("ready")):
        stages = [*ready[1], *(each for each in rows if each.get("kind") in ("consolation", "side"))]
    tournaments.declare_stages(tx, event_id, form.as_model(tournaments.NewStages, stages=stages))
    return saved(f"/events/{event_id}")


@router.post("/title", Permission.GIVE_TITLES, again=show_stages)
def set_title(tx: Writing, form: Form, event_id: PathId) -> Done:
    tournaments.set_title(tx, event_id, form.as_model(tournaments.NewTitle))
    return saved(f"/events/{event_id}")


@router.get("/entrants")
def show_entrants(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    draw = tournaments.draw_of(tx, event_id)
    ids = tournaments.entrant_ids(draw, name := chosen_class(draw, form))
    written = players.references_to(tx, ids)
    return visit.page(
        "entrants.html",
        event=draw.event,
        event_id=event_id,
        class_name=name,
        rows=[each for each in reports.entrants_of(tx, draw) if caseless_key(each.event_class) == caseless_key(name)],
        typed_names="\n".join(written[each] for each in ids),
        version=version_of(ids),
        is_outdated=form.versions not in (None, [version_of(ids)]),
        barred={each.player_id: each for each in tournaments.barred_entrants(tx, visit.user, draw, [name])},
        may_change=events.may_change(tx, visit.user, event_id),
        labels=tournaments.labels_of(tx, event_id),
    )


@router.post("/entrants", Permission.EDIT_EVENTS, again=show_entrants)
def list_entrants(tx: Writing, form: Form, event_id: PathId) -> Done:
    draw = tournaments.draw_of(tx, events.get_for_editing(tx, tx.actor, event_id).id)
    name = draw.class_meant(form.value("class", Label | None))
    require_version(version_of(tournaments.entrant_ids(draw, name)), form.versions)
    typed, options = read_entrants(form.text("names")), form.as_model(players.SheetOptions)
    warnings = tournaments.list_typed_entrants(tx, event_id, name, typed, options)
    return Done(f"/events/{event_id}/entrants?{urlencode({'class': name or '', 'done': 'saved'})}", warnings)


@router.post("/byes", Permission.EDIT_EVENTS, again=show_event)
def mark_byes(tx: Writing, form: Form, event_id: PathId) -> Done:
    """For the rounds of a Swiss in which a player has no match."""
    events.get_for_editing(tx, tx.actor, event_id)
    count = 0
    for n in form.row_numbers("player", MOST_GAPS):
        if answer := form.text(f"was-{n}") or form.text("rest"):
            own = {"round": form.text(f"round-{n}"), "player": form.value(f"player-{n}", Id), "absent": answer != "bye"}
            new = parse(tournaments.NewBye, form.given("class", "stage") | own)
            stands = tournaments.add_bye(tx, event_id, new, replaces=False)
            if form.text(f"was-{n}") and not stands:
                raise StaleError(_ANSWERED)
            count += stands
    return saved(f"/events/{event_id}", is_changed=bool(count))


@router.post("/byes/{bye_id}/remove", Permission.EDIT_EVENTS, again=show_event)
def remove_bye(tx: Writing, event_id: PathId, bye_id: PathId) -> Done:
    tournaments.remove_bye(tx, event_id, bye_id)
    return saved(f"/events/{event_id}", "removed")


_COLUMNS, _BLANK_PLACE_ROWS = ("place", "player", "team", "prize"), 8
_MOST_ROWS = MAX_PLACES + _BLANK_PLACE_ROWS


def _values(tx: Reading, draw: Draw, entered: EnteredStage, least: int) -> dict[str, object]:
    """The form as it opens: the present places, then the prizes that nobody has yet, and some blank rows."""
    stage = draw.stage_named(draw.class_meant(entered.event_class), entered.stage)
    placed = [each for each in stage.placings if each.place] if stage else []
    names, taken = players.references_to(tx, [each.player_id for each in placed]), {each.place for each in placed}
    rows: list[tuple[object, ...]] = [(x.place, names[x.player_id], x.team, x.prize) for x in placed]
    rows += [(place, None, None, prize) for place, prize in entered.prizes if prize and place not in taken]
    rows += [(None,) * len(_COLUMNS)] * max(least - len(rows), 0 if least else _BLANK_PLACE_ROWS)
    cells = {f"{name}-{n}": x for n, row in enumerate(rows, 1) for name, x in zip(_COLUMNS, row, strict=True)}
    return cells | {"entrants": entered.entrants}


def _version(values: Mapping[str, object]) -> int:
    """It follows the matches too, so that a form which was opened before a correction does not undo it."""
    return version_of([each for each in values.items() if each[1]])


@router.get("/places", Permission.EDIT_EVENTS)
def show_places(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    draw = tournaments.draw_of(tx, events.get_for_editing(tx, visit.actor, event_id).id)
    entered = tournaments.entered_stage_for(draw, name := chosen_class(draw, form), form.filter_value("stage", Label))
    values = _values(tx, draw, entered, len(form.row_numbers("player", _MOST_ROWS)))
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


@router.post("/places", Permission.EDIT_EVENTS, again=show_places)
def enter_places(tx: Writing, form: Form, event_id: PathId) -> Done:
    which, draw = form.as_model(WhichStage), tournaments.draw_of(tx, events.get_for_editing(tx, tx.actor, event_id).id)
    values = _values(
        tx,
        draw,
        tournaments.entered_stage_for(draw, which.event_class, which.stage),
        len(form.row_numbers("player", _MOST_ROWS)),
    )
    if not (form.rebase(values, _version(values)) or form.text("derive")):
        return saved(f"/events/{event_id}", is_changed=False)
    names = ("place", "prize") if form.text("derive") else _COLUMNS
    cells = {
        n: {name: x for name in names if (x := form.text(f"{name}-{n}").strip())}
        for n in form.row_numbers("player", _MOST_ROWS)
    }
    rows = [n for n, own in cells.items() if own.keys() & {"player", "prize"}]
    picked, warnings = picker.pick_or_add(tx, form, *(f"player-{n}" for n in rows if "player" in cells[n]))
    placings = [cells[n] | {"player": picked.get(f"player-{n}")} for n in rows]
    try:
        tournaments.enter_places(tx, event_id, form.as_model(tournaments.NewPlacings, placings=placings))
    except InvalidError as error:
        raise InvalidError(*(_beside_its_field(each, rows) for each in error.faults)) from None
    return saved(f"/events/{event_id}", warnings=warnings)


@router.post("/places/sheet", Permission.EDIT_EVENTS, again=show_places, up_to=LIST_BYTES)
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


@router.get("/places/sheet/{ticket}", Permission.EDIT_EVENTS)
def show_sheet_of_places(visit: Visit, event_id: PathId, ticket: str) -> Response:
    return _sheet_of(event_id).show(visit, ticket, event_id=event_id)


@router.post("/places/sheet/{ticket}", Permission.EDIT_EVENTS, again=show_sheet_of_places)
def import_places(visit: Visit, event_id: PathId, ticket: str) -> Response:
    return _sheet_of(event_id).send(visit, ticket)
