"""Players who may be one person: see what a merge would do, merge them, or say that they are two."""

from contextlib import suppress
from functools import partial

from fastapi import Response

from app.faults import ConflictError, InvalidError, NotFoundError, UnavailableError
from app.http.problems import describe_error
from app.http.routes import PathId
from app.services import clubs, events, matches, players, seasons
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input, Merge
from app.services.core.listing import page_of
from app.services.core.versions import require_version, version_of
from app.web import picker
from app.web.changes import ChangedField, changed_fields
from app.web.form import Form
from app.web.links import redirect
from app.web.pages.admin import show_clubs
from app.web.pages.events import show_event
from app.web.pages.inbox import show_inbox
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()


class _Pair(Input):
    player_id: Id
    duplicate_id: Id


def _chosen(tx: Reading, form: Form) -> tuple[int, int]:
    if form.given("player_id"):
        pair = form.as_model(_Pair)
        return pair.player_id, pair.duplicate_id
    stays, goes = picker.find_two_players(tx, form, "player", "duplicate")
    return stays.id, goes.id


def _version(tx: Reading, player_id: int, duplicate_id: int) -> int:
    """Return a number that follows what the preview shows, so that no match is voided unseen."""
    versions = players.get(tx, player_id).version, players.get(tx, duplicate_id).version
    return version_of(*versions, matches.copies_of_players(tx, player_id, duplicate_id))


@router.get("/admin/duplicates", Permission.MERGE)
def show_duplicates(tx: Reading, visit: Visit, form: Form) -> Response:
    try:
        if form.given("player_id", "player", "duplicate"):
            with visit.writing() as change:
                preview = matches.preview_merge(change, *_chosen(change, form))
                merging = partial(
                    matches.merge_players,
                    player_id=preview.player.id,
                    request=Merge(duplicate_id=preview.duplicate.id, reason="Preview"),
                    answers=matches.VOID_COPIES,
                )
                series = seasons.try_change(change, merging)[1]
            fields = changed_fields(tx, players.facts_of(preview.player), players.facts_of(preview.merged))
            version = _version(tx, preview.player.id, preview.duplicate.id)
            return visit.page("merge.html", preview=preview, version=version, fields=fields, series=series)
    except (InvalidError, ConflictError, NotFoundError) as error:
        form.error = describe_error(error)
    window = form.window(50)
    page = page_of(players.likely_duplicates(tx, window.offset + window.limit + 1), window)
    return visit.page("duplicates.html", page=page)


@router.post("/admin/duplicates", Permission.MERGE, again=show_duplicates)
def merge_players(tx: Writing, form: Form) -> Response:
    """Only by the ids that the preview sends, and never by name."""
    pair = form.as_model(_Pair)
    require_version(_version(tx, pair.player_id, pair.duplicate_id), form.versions)
    matches.merge_players(tx, pair.player_id, form.as_model(Merge), form.as_model(matches.MergeAnswers))
    return redirect("/admin/duplicates", done="merged")


def _is_from_inbox(visit: Visit) -> bool:
    return bool(visit.form.text("inbox")) or not visit.may(Permission.MERGE)


def _where_it_stood(tx: Reading, visit: Visit, form: Form) -> Response:
    return show_inbox(tx, visit) if _is_from_inbox(visit) else show_duplicates(tx, visit, form)


@router.post("/admin/duplicates/two-people", Permission.EDIT_PLAYERS, again=_where_it_stood)
def mark_as_two_people(tx: Writing, visit: Visit, form: Form) -> Response:
    players.tell_apart(tx, form.as_model(players.TwoPeople, player_id=form.text("one_id")))
    return redirect("/inbox" if _is_from_inbox(visit) else "/admin/duplicates", done="two_people")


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
    request = form.as_model(Merge)
    stays, goes = events.pair_to_merge(tx, tx.actor, event_id, request.duplicate_id)
    shown = _events(tx, stays.id, goes.id), matches.copies_in_events(tx, stays, goes)
    require_version(version_of(*shown), form.versions)
    merged = matches.merge_events(tx, event_id, request, form.as_model(matches.MergeAnswers))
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
    request = form.as_model(Merge)
    require_version(version_of(_clubs(tx, club_id, request.duplicate_id)), form.versions)
    clubs.merge(tx, club_id, request)
    return redirect("/admin/clubs", done="one_now")


@router.post("/admin/clubs/{club_id}/remove", Permission.MANAGE_CLUBS, again=show_clubs)
def remove_club(tx: Writing, form: Form, club_id: PathId) -> Response:
    clubs.remove(tx, club_id, form.reason)
    return redirect("/admin/clubs", done="removed")
