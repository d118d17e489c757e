"""The pages of events: the list, each event with its winners and draws, and the big screen.

The forms in which a host tells how an event is played are in `tournaments`.
"""

from heapq import nlargest

from fastapi import Response

from app.http.routes import PathId, site_url
from app.services import clubs, drawing, events, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id
from app.services.lists import news, reports
from app.services.tournaments import STAGE_PRESETS
from app.tournament.bouts import Bout
from app.tournament.classes import EventClass
from app.tournament.qualifying import is_feeder
from app.tournament.stages import Stage
from app.web.form import Form
from app.web.links import qr_code, redirect
from app.web.pages import other_sites
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()

_FINDINGS_SHOWN_BY_THE_STAGE = ("unclear_form", "bye_or_absent")
_MATCHES_ON_SCREEN = 8


@router.get("/events")
def show_events(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the events that fit the filter, the newest first, and the form that adds one."""
    chosen = form.as_filter(events.EventFilter) if visit.request.method == "GET" else None
    page = events.page_of_events(tx, chosen, form.window(100))
    return visit.page(
        "events.html",
        page=page,
        club_id=chosen.club_id if chosen else None,
        clubs=clubs.list_all(tx),
        ready=[(key, preset.description) for key, preset in STAGE_PRESETS.items()],
        **_values_for_tonight(tx, visit),
    )


def _values_for_tonight(tx: Reading, visit: Visit) -> dict[str, object]:
    """Return the events of today that the user hosts, and their last one, which can be copied. Neither is a league."""
    if not visit.may(Permission.RECORD_MATCHES):
        return {"tonight": [], "last_time": None}
    of_today = events.newest_first(tx, events.EventFilter(since=tx.today, until=tx.today))
    hosted = [event for event in of_today if events.may_change(tx, visit.user, event.id)]
    return {
        "tonight": [event for event in hosted if not tournaments.has_teams(tx, event.id)],
        "last_time": drawing.last_event_of(tx, visit.actor, tx.today),
    }


@router.post("/events", Permission.ADD_EVENTS, again=show_events)
def add_event(tx: Writing, visit: Visit, form: Form) -> Done:
    """Add an event, and declare its stages if a ready-made way of playing was chosen."""
    added = events.add(tx, _read_event(form))
    if ready := STAGE_PRESETS.get(form.text("ready")):
        tournaments.declare_stages(tx, added.id, tournaments.NewStages(stages=ready.stages(visit.language)))
    return saved(f"/events/{added.id}", warnings=added.warnings)


@router.get("/events/{event_id}")
def show_event(tx: Reading, visit: Visit, event_id: PathId) -> Response:
    """Show an event's winners, draws and findings, and to its officers the forms that change it.

    The id of a merged event redirects to the event that stayed.
    """
    draw = tournaments.draw_of(tx, event_id, players.namesake_labels(tx))
    if draw.event.id != event_id and visit.request.method == "GET":
        return redirect(f"/events/{draw.event.id}", **visit.request.query_params)
    report = reports.report_of_draw(tx, draw)
    outcome = tournaments.outcome_of(draw)
    may_change = events.may_change(tx, visit.user, event_id)
    findings = tournaments.findings_of(tx, None, draw)
    player_rows = [row for event_class in report.classes for row in event_class.players]
    if draw.league:
        frame_height = other_sites.height_of_league(draw.league, top=3)
    else:
        frame_height = other_sites.height_of_event(tx, outcome, top=3)
    return visit.page(
        "event.html",
        draw=draw,
        about=news.summarise_event(tx, outcome),
        event=draw.event,
        event_id=event_id,
        report=report,
        frame_height=frame_height,
        findings=[finding for finding in findings if finding.code not in _FINDINGS_SHOWN_BY_THE_STAGE],
        barred=tournaments.barred_entrants(tx, visit.user, draw),
        unpaid=drawing.unpaid_entrants(tx, visit.user, draw.event),
        ranks={row.player_id: row.national_rank for row in player_rows if row.national_rank},
        values=_form_values(draw.event),
        clubs=clubs.list_all(tx),
        may_change=may_change,
        draw_notes=drawing.draw_notes(tx, draw.event.id),
        may_sign_up=visit.may(Permission.PLAY) and not (draw.is_over or draw.is_finished),
        own_sign_up=drawing.own_sign_up(tx, visit.actor, draw.event.id) if visit.may(Permission.PLAY) else None,
        may_place=events.may_place(tx, visit.user, event_id),
        others=events.nearest_to(tx, draw.event) if may_change else [],
    )


@router.post("/events/{event_id}", Permission.ADD_EVENTS, again=show_event)
def correct_event(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Save what was changed in an event's edit form."""
    event = events.get(tx, event_id)
    is_changed = form.rebase(_form_values(event), event.version)
    if is_changed:
        every_field = dict(_read_event(form))  # With the blank ones, which are thus cleared.
        events.correct(tx, event_id, events.EventCorrection(**every_field))
    return saved(f"/events/{event_id}", is_changed=is_changed)


@router.post("/events/{event_id}/exceptions", Permission.EDIT_EVENTS, again=show_event)
def set_exception(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Let a player take part in an event although they are not eligible, or take that exception back."""
    player_id = form.as_model(tournaments.NewException).player_id
    tournaments.set_exception(tx, event_id, player_id, is_granted=not form.text("take_back"))
    return saved(f"/events/{event_id}")


@router.post("/events/{event_id}/sign-up", Permission.PLAY, again=show_event)
def sign_up(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Sign the user's own player up for an event, or take that back."""
    if form.text("cancel"):
        drawing.cancel_sign_up(tx, event_id)
        return saved(f"/events/{event_id}", "sign_up_cancelled")
    drawing.sign_up(tx, event_id, form.as_model(drawing.WhichClass).event_class)
    return saved(f"/events/{event_id}", "signed_up")


@router.get("/events/{event_id}/screen")
def show_screen(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    """Show one class of an event for a big screen, with its latest matches and the stage that it is in.

    The classes take turns, and `?turn=` says whose turn it is.
    """
    draw = tournaments.draw_of(tx, event_id, players.namesake_labels(tx))
    turn = form.filter_value("turn", Id) or 0
    event_class = None
    latest: list[Bout] = []
    stages: list[Stage] = []
    next_turn = 0
    if draw.classes:
        event_class = draw.classes[turn % len(draw.classes)]
        latest, stages = _latest_matches_and_stages(event_class)
        next_turn = (turn + 1) % len(draw.classes)
    return visit.page(
        "screen.html",
        event=draw.event,
        own=event_class,
        stages=stages,
        latest=latest,
        sheet=drawing.sheet_of(tx, draw, event_class) if event_class and event_class.play else None,
        qr_code=qr_code(f"{site_url(visit.request)}/events/{draw.event.id}/pairings"),
        following=f"/events/{draw.event.id}/screen?turn={next_turn}",
        now=tx.now,
    )


def _latest_matches_and_stages(event_class: EventClass) -> tuple[list[Bout], list[Stage]]:
    """Return a class's latest matches, the newest first, and the stages that the big screen shows.

    Those are the main stage and the consolations, and the stage of the newest match unless it led to a main stage
    that is finished. Groups are shown together.
    """
    stage_of = {bout: stage for stage in event_class.stages for bout in stage.bouts}
    latest = nlargest(_MATCHES_ON_SCREEN, stage_of, key=lambda bout: (bout.played_on, bout.id))
    main = event_class.main
    shown = [stage for stage in event_class.stages if stage is main or stage.kind == "consolation"]
    if latest:
        current = stage_of[latest[0]]
        if not (main and main.finished and is_feeder(current)):
            shown += [
                stage for stage in event_class.stages if stage is current or stage.kind == current.kind == "group"
            ]
    return latest, [stage for stage in event_class.stages if stage in shown]


def _read_event(form: Form) -> events.NewEvent:
    """Return the event that a form describes, or raise `InvalidError`."""
    return form.as_model(events.NewEvent, for_members=bool(form.text("for_members")))


def _form_values(event: events.Event) -> dict[str, object]:
    """Return the values that an event's edit form opens with.

    An event of one day has a blank last day, so that a new first day moves it and does not lengthen it.
    """
    values = {name: getattr(event, name) for name in events.NewEvent.model_fields}
    if event.ends_on == event.starts_on:
        values["ends_on"] = None
    return values
