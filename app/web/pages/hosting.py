"""What a host says of a class: how it is played, who has entered, who had a bye, and its title."""

from typing import get_args
from urllib.parse import urlencode

from fastapi import Response

from app.faults import InvalidError, StaleError, fault
from app.formats.sheets.places import read_entrants
from app.http.routes import PathId
from app.services import events, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Label, parse
from app.services.core.versions import require_version, version_of
from app.services.lists import reports
from app.services.tournaments import MOST_STAGES, STAGE_PRESETS, Draw
from app.tournament.declarations import DeclaredStage
from app.tournament.labels import caseless_key
from app.tournament.stage_forms.table import MOST_GAPS
from app.web.form import Form
from app.web.pages.events import show_event
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router("/events/{event_id}")
_BLANK_ROWS = 2
_ANSWERED = fault("stale_edit", "Someone has answered otherwise meanwhile, so nothing is saved. See the table below.")


def chosen_class(draw: Draw, form: Form) -> str | None:
    """A page opens on the first class, unless one is named or there is one without a name."""
    try:
        return draw.class_meant(form.choice("class", Label))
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
        for n in form.rows("stage", MOST_STAGES)
    ]
    stages: list[object] = [each for each in rows if each.keys() - {"stage"}]
    if ready := STAGE_PRESETS.get(form.text("ready")):
        stages = [*ready[1], *(each for each in rows if each.get("kind") in ("consolation", "side"))]
    tournaments.declare_stages(tx, event_id, form.filled(tournaments.NewStages, stages=stages))
    return saved(f"/events/{event_id}")


@router.post("/title", Permission.GIVE_TITLES, again=show_stages)
def set_title(tx: Writing, form: Form, event_id: PathId) -> Done:
    tournaments.set_title(tx, event_id, form.filled(tournaments.NewTitle))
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
    typed, options = read_entrants(form.text("names")), form.filled(players.SheetOptions)
    warnings = tournaments.list_typed_entrants(tx, event_id, name, typed, options)
    return Done(f"/events/{event_id}/entrants?{urlencode({'class': name or '', 'done': 'saved'})}", warnings)


@router.post("/byes", Permission.EDIT_EVENTS, again=show_event)
def mark_byes(tx: Writing, form: Form, event_id: PathId) -> Done:
    """For the rounds of a Swiss in which a player has no match."""
    events.get_for_editing(tx, tx.actor, event_id)
    count = 0
    for n in form.rows("player", MOST_GAPS):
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
