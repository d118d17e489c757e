"""Merge two events or two clubs, after a look at both, and remove one that nothing uses."""

from fastapi import Response

from app.http.addresses import PathId
from app.services import clubs, events
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Merge
from app.web.form import Form
from app.web.links import redirect
from app.web.pages.admin import show_clubs
from app.web.pages.events import show_event
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()


@router.get("/events/{event_id}/merge", Permission.EDIT_EVENTS)
def show_event_merge(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    if not form.given("duplicate_id"):
        return show_event(tx, visit, event_id)
    both = events.to_merge(tx, visit.actor, event_id, form.value("duplicate_id", Id))
    things = [(events.get(tx, each.id), events.uses(tx, each.id)) for each in both]
    return visit.page("merge_things.html", things=things, path="/events", own_id=event_id, back=f"/events/{event_id}")


@router.post("/events/{event_id}/merge", Permission.EDIT_EVENTS, again=show_event_merge)
def merge_events(tx: Writing, form: Form, event_id: PathId) -> Response:
    return redirect(f"/events/{events.merge(tx, event_id, form.filled(Merge)).id}", done="one_now")


@router.post("/events/{event_id}/remove", Permission.EDIT_EVENTS, again=show_event)
def remove_event(tx: Writing, form: Form, event_id: PathId) -> Response:
    events.remove(tx, event_id, form.reason)
    return redirect("/events", done="removed")


@router.get("/admin/clubs/{club_id}/merge", Permission.MANAGE_CLUBS)
def show_club_merge(tx: Reading, visit: Visit, form: Form, club_id: PathId) -> Response:
    if not form.given("duplicate_id"):
        return show_clubs(tx, visit)
    both = clubs.to_merge(tx, club_id, form.value("duplicate_id", Id))
    things = [(each, clubs.uses(tx, each.id)) for each in both]
    return visit.page("merge_things.html", things=things, path="/admin/clubs", own_id=club_id, back="/admin/clubs")


@router.post("/admin/clubs/{club_id}/merge", Permission.MANAGE_CLUBS, again=show_club_merge)
def merge_clubs(tx: Writing, form: Form, club_id: PathId) -> Response:
    clubs.merge(tx, club_id, form.filled(Merge))
    return redirect("/admin/clubs", done="one_now")


@router.post("/admin/clubs/{club_id}/remove", Permission.MANAGE_CLUBS, again=show_clubs)
def remove_club(tx: Writing, form: Form, club_id: PathId) -> Response:
    clubs.remove(tx, club_id, form.reason)
    return redirect("/admin/clubs", done="removed")
