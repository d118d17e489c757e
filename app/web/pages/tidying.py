"""Merge two events or two clubs, after a look at both, and remove one that nothing uses."""

from contextlib import suppress

from fastapi import Response

from app.faults import ConflictError, UnavailableError
from app.http.problems import describe_error
from app.http.routes import PathId
from app.services import clubs, events, matches, seasons
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Merge
from app.services.core.versions import require_version, version_of
from app.web.changes import ChangedField, changed_fields
from app.web.form import Form
from app.web.links import redirect
from app.web.pages.admin import show_clubs
from app.web.pages.events import show_event
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()


def _facts(event: events.Event) -> dict[str, object]:
    return {"starts_on": str(event.starts_on), "ends_on": str(event.ends_on), "club_id": event.club_id}


def _events(tx: Reading, *ids: int) -> list[tuple[events.Event, dict[str, int]]]:
    return [(event := events.get(tx, each), events.count_uses(tx, event.id)) for each in ids]


def _clubs(tx: Reading, *ids: int) -> list[tuple[clubs.Club, dict[str, int]]]:
    return [(club := clubs.get(tx, each), clubs.count_uses(tx, club.id)) for each in ids]


@router.get("/events/{event_id}/merge", Permission.EDIT_EVENTS)
def show_event_merge(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    if not form.given("duplicate_id"):
        return show_event(tx, visit, event_id)
    stays, goes = events.pair_to_merge(tx, visit.actor, event_id, form.value("duplicate_id", Id))
    things, request = _events(tx, stays.id, goes.id), _trial(goes.id)
    copies = matches.copies_in_events(tx, stays, goes)
    fields, series = list[ChangedField](), list[seasons.Series]()
    try:
        with visit.writing() as change:
            merged, series = seasons.try_change(
                change, lambda attempt: matches.merge_events(attempt, stays.id, request, matches.VOID_COPIES)
            )
        fields = changed_fields(tx, _facts(things[0][0]), _facts(merged))
    except (ConflictError, UnavailableError) as error:
        form.error = form.error or describe_error(error)
    where = {"path": "/events", "own_id": event_id, "back": f"/events/{event_id}"}
    return visit.page(
        "merge_things.html",
        things=things,
        version=version_of(things, copies),
        fields=fields,
        series=series,
        copies=copies,
        **where,
    )


def _trial(duplicate_id: int) -> Merge:
    return Merge(duplicate_id=duplicate_id, reason="Preview")


@router.post("/events/{event_id}/merge", Permission.EDIT_EVENTS, again=show_event_merge)
def merge_events(tx: Writing, form: Form, event_id: PathId) -> Response:
    request = form.filled(Merge)
    stays, goes = events.pair_to_merge(tx, tx.actor, event_id, request.duplicate_id)
    shown = _events(tx, stays.id, goes.id), matches.copies_in_events(tx, stays, goes)
    require_version(version_of(*shown), form.versions)
    merged = matches.merge_events(tx, event_id, request, form.filled(matches.MergeAnswers))
    return redirect(f"/events/{merged.id}", done="one_now")


@router.post("/events/{event_id}/remove", Permission.EDIT_EVENTS, again=show_event)
def remove_event(tx: Writing, form: Form, event_id: PathId) -> Response:
    events.remove(tx, event_id, form.reason)
    return redirect("/events", done="removed")


@router.get("/admin/clubs/{club_id}/merge", Permission.MANAGE_CLUBS)
def show_club_merge(tx: Reading, visit: Visit, form: Form, club_id: PathId) -> Response:
    if not form.given("duplicate_id"):
        return show_clubs(tx, visit)
    stays, goes = clubs.pair_to_merge(tx, club_id, form.value("duplicate_id", Id))
    series: list[seasons.Series] = []
    with suppress(UnavailableError), visit.writing() as change:
        series = seasons.try_change(change, lambda attempt: clubs.merge(attempt, stays.id, _trial(goes.id)))[1]
    things = _clubs(tx, stays.id, goes.id)
    where = {"path": "/admin/clubs", "own_id": club_id, "back": "/admin/clubs"}
    return visit.page(
        "merge_things.html", things=things, version=version_of(things), fields=[], series=series, copies=[], **where
    )


@router.post("/admin/clubs/{club_id}/merge", Permission.MANAGE_CLUBS, again=show_club_merge)
def merge_clubs(tx: Writing, form: Form, club_id: PathId) -> Response:
    request = form.filled(Merge)
    require_version(version_of(_clubs(tx, club_id, request.duplicate_id)), form.versions)
    clubs.merge(tx, club_id, request)
    return redirect("/admin/clubs", done="one_now")


@router.post("/admin/clubs/{club_id}/remove", Permission.MANAGE_CLUBS, again=show_clubs)
def remove_club(tx: Writing, form: Form, club_id: PathId) -> Response:
    clubs.remove(tx, club_id, form.reason)
    return redirect("/admin/clubs", done="removed")
