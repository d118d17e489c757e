"""Events and their reports."""

from typing import Annotated

from fastapi import APIRouter, Response

from app.http.addresses import PathId
from app.services import clubs, events
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.paging import page_of
from app.services.lists import exports, reports
from app.web.access import Anyone, needs
from app.web.links import redirect
from app.web.visit import Done, Visit, saved

router = APIRouter()
MayEditEvents = Annotated[Visit, needs(Permission.EDIT_EVENTS)]


@router.get("/events")
def show_events(visit: Anyone) -> Response:
    with visit.reading() as tx:
        page = page_of(events.newest_first(tx), visit.form.window(100))
        return visit.page("events.html", page=page, clubs=clubs.everyone(tx))


@router.post("/events")
def add_event(visit: MayEditEvents) -> Response:
    return visit.change(
        lambda tx: redirect(f"/events/{events.add(tx, visit.form.filled(events.NewEvent)).id}", done="saved"),
        lambda: show_events(visit),
    )


def _values(event: events.Event) -> dict[str, object]:
    return {name: getattr(event, name) for name in events.NewEvent.model_fields}


@router.get("/events/{event_id}")
def show_event(event_id: PathId, visit: Anyone) -> Response:
    with visit.reading() as tx:
        report = reports.event_report(tx, event_id)
        return visit.page(
            "event.html",
            report=report,
            values=_values(report.event),
            export=exports.event_table(report),
            clubs=clubs.everyone(tx),
            may_change=visit.user and events.may_change(tx, visit.user, event_id),
        )


@router.post("/events/{event_id}")
def correct_event(event_id: PathId, visit: MayEditEvents) -> Response:
    def correct(tx: Writing) -> Done:
        event = events.get(tx, event_id)
        if is_changed := visit.form.rebase(_values(event), event.version):
            events.correct(tx, event_id, events.EventCorrection(**dict(visit.form.filled(events.NewEvent))))
        return saved(f"/events/{event_id}", is_changed=is_changed)

    return visit.change(correct, lambda: show_event(event_id, visit))
