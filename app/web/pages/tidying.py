"""Merge two events or two clubs, after a look at both, and remove one that nothing uses."""

from typing import Annotated

from fastapi import Response

from app.http.addresses import PathId
from app.services import clubs, events
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Id, Input, Merge, Why
from app.web.access import needs, page_router
from app.web.links import redirect
from app.web.pages.admin import show_clubs
from app.web.pages.events import show_event
from app.web.visit import Visit

router = page_router()
MayEditEvents = Annotated[Visit, needs(Permission.EDIT_EVENTS)]
MayManageClubs = Annotated[Visit, needs(Permission.MANAGE_CLUBS)]


class _Duplicate(Input):
    duplicate_id: Id


@router.get("/events/{event_id}/merge")
def show_event_merge(event_id: PathId, visit: MayEditEvents) -> Response:
    if not visit.form.given("duplicate_id"):
        return show_event(event_id, visit)
    with visit.reading() as tx:
        both = [events.get(tx, events.own_event(tx, visit.actor, event_id).id)]
        both.append(events.get(tx, events.own_event(tx, visit.actor, visit.form.filled(_Duplicate).duplicate_id).id))
        things = [(each, events.uses(tx, each.id)) for each in both]
    return visit.page("merge_things.html", things=things, path="/events", own_id=event_id, back=f"/events/{event_id}")


@router.post("/events/{event_id}/merge")
def merge_events(event_id: PathId, visit: MayEditEvents) -> Response:
    return visit.change(
        lambda tx: redirect(f"/events/{events.merge(tx, event_id, visit.form.filled(Merge)).id}", done="one_now"),
        lambda: show_event_merge(event_id, visit),
    )


@router.post("/events/{event_id}/remove")
def remove_event(event_id: PathId, visit: MayEditEvents) -> Response:
    def remove(tx: Writing) -> Response:
        events.remove(tx, event_id, visit.form.filled(Why).reason)
        return redirect("/events", done="removed")

    return visit.change(remove, lambda: show_event(event_id, visit))


@router.get("/admin/clubs/{club_id}/merge")
def show_club_merge(club_id: PathId, visit: MayManageClubs) -> Response:
    if not visit.form.given("duplicate_id"):
        return show_clubs(visit)
    with visit.reading() as tx:
        both = [clubs.get(tx, each) for each in (club_id, visit.form.filled(_Duplicate).duplicate_id)]
        things = [(each, clubs.uses(tx, each.id)) for each in both]
    return visit.page("merge_things.html", things=things, path="/admin/clubs", own_id=club_id, back="/admin/clubs")


@router.post("/admin/clubs/{club_id}/merge")
def merge_clubs(club_id: PathId, visit: MayManageClubs) -> Response:
    def merge(tx: Writing) -> Response:
        clubs.merge(tx, club_id, visit.form.filled(Merge))
        return redirect("/admin/clubs", done="one_now")

    return visit.change(merge, lambda: show_club_merge(club_id, visit))


@router.post("/admin/clubs/{club_id}/remove")
def remove_club(club_id: PathId, visit: MayManageClubs) -> Response:
    def remove(tx: Writing) -> Response:
        clubs.remove(tx, club_id, visit.form.filled(Why).reason)
        return redirect("/admin/clubs", done="removed")

    return visit.change(remove, lambda: show_clubs(visit))
