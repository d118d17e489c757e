"""Events, with their winners, draws and reports."""

from heapq import nlargest

from fastapi import Response

from app.http.routes import PathId
from app.services import clubs, events, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id
from app.services.core.listing import page_of
from app.services.lists import news, reports
from app.services.tournaments import STAGE_PRESETS
from app.web.form import Form
from app.web.links import redirect
from app.web.pages import other_sites
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()
_SAID_BY_THE_STAGE = ("unclear_form", "bye_or_absent")
_LATEST = 8


@router.get("/events")
def show_events(tx: Reading, visit: Visit, form: Form) -> Response:
    chosen = form.as_filter(events.EventFilter) if visit.request.method == "GET" else None
    page = page_of(events.newest_first(tx, chosen), form.window(100))
    return visit.page(
        "events.html",
        page=page,
        clubs=clubs.list_all(tx),
        ready=[(key, label) for key, (label, _) in STAGE_PRESETS.items()],
    )


@router.post("/events", Permission.EDIT_EVENTS, again=show_events)
def add_event(tx: Writing, form: Form) -> Done:
    added = events.add(tx, form.as_model(events.NewEvent))
    if ready := STAGE_PRESETS.get(form.text("ready")):
        tournaments.declare_stages(tx, added.id, tournaments.NewStages(stages=ready[1]))
    return saved(f"/events/{added.id}", warnings=added.warnings)


def _values(event: events.Event) -> dict[str, object]:
    return {name: getattr(event, name) for name in events.NewEvent.model_fields}


@router.get("/events/{event_id}")
def show_event(tx: Reading, visit: Visit, event_id: PathId) -> Response:
    draw = tournaments.draw_of(tx, event_id, players.namesake_labels(tx))
    if draw.event.id != event_id and visit.request.method == "GET":
        return redirect(f"/events/{draw.event.id}", **visit.request.query_params)
    report, outcome = reports.report_of_draw(tx, draw), tournaments.outcome_of(draw)
    may_change = events.may_change(tx, visit.user, event_id)
    return visit.page(
        "event.html",
        draw=draw,
        about=news.summarise_event(tx, outcome),
        event=draw.event,
        event_id=event_id,
        report=report,
        frame_height=other_sites.height_of_event(tx, outcome, 3),
        findings=[each for each in tournaments.findings_of(tx, None, draw) if each.code not in _SAID_BY_THE_STAGE],
        barred=tournaments.barred_entrants(tx, visit.user, draw),
        ranks={
            row.player_id: row.national_rank for each in report.classes for row in each.players if row.national_rank
        },
        values=_values(draw.event),
        clubs=clubs.list_all(tx),
        may_change=may_change,
        others=_nearest(events.newest_first(tx), draw.event) if may_change else [],
    )


@router.get("/events/{event_id}/screen")
def show_screen(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    """For a big screen. The classes take turns, each with its latest matches and the stage that they are in."""
    draw, turn = tournaments.draw_of(tx, event_id, players.namesake_labels(tx)), form.filter_value("turn", Id) or 0
    own = draw.classes[turn % len(draw.classes)] if draw.classes else None
    stage_of = {bout: stage for stage in (own.stages if own else ()) for bout in stage.bouts}
    latest = nlargest(_LATEST, stage_of, key=lambda bout: (bout.played_on, bout.id))
    last = own.main if own and own.main and own.main.finished else stage_of[latest[0]] if latest else None
    return visit.page(
        "screen.html",
        event=draw.event,
        own=own,
        stages=[x for x in own.stages if x is last or x.kind == last.kind == "group"] if own and last else [],
        latest=latest,
        following=f"/events/{draw.event.id}/screen?turn={(turn + 1) % max(len(draw.classes), 1)}",
        now=tx.now,
    )


def _nearest(everything: list[events.Event], event: events.Event) -> list[events.Event]:
    others = (each for each in everything if each.id != event.id)
    return sorted(others, key=lambda each: abs(each.starts_on - event.starts_on))


@router.post("/events/{event_id}", Permission.EDIT_EVENTS, again=show_event)
def correct_event(tx: Writing, form: Form, event_id: PathId) -> Done:
    event = events.get(tx, event_id)
    if is_changed := form.rebase(_values(event), event.version):
        events.correct(tx, event_id, events.EventCorrection(**dict(form.as_model(events.NewEvent))))
    return saved(f"/events/{event_id}", is_changed=is_changed)


@router.post("/events/{event_id}/exceptions", Permission.EDIT_EVENTS, again=show_event)
def set_exception(tx: Writing, form: Form, event_id: PathId) -> Done:
    player_id = form.as_model(tournaments.NewException).player_id
    tournaments.set_exception(tx, event_id, player_id, is_granted=not form.text("take_back"))
    return saved(f"/events/{event_id}")
