"""The pages that merge two players, events or clubs after a preview, and remove an event or a club that nothing uses.

A preview makes the real merge and rolls it back. Its form carries a version of what it showed, and the merge is
refused if that has changed meanwhile.
"""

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


class _PlayerPair(Input):
    """The player who stays, and the duplicate who is merged into them."""

    player_id: Id
    duplicate_id: Id


def _trial_request(duplicate_id: int) -> Merge:
    """Return the request for a merge that is only tried, for a preview."""
    return Merge(duplicate_id=duplicate_id, reason="Preview")


# Players


@router.get("/admin/duplicates", Permission.MERGE)
def show_duplicates(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the players who may be one person, or the preview of a merge if the form names two who can be merged."""
    if form.given("player_id", "player", "duplicate"):
        try:
            return _show_player_merge(tx, visit, form)
        except (InvalidError, ConflictError, NotFoundError) as error:
            form.error = describe_error(error)
    window = form.window(50)
    page = page_of(players.likely_duplicates(tx, window.offset + window.limit + 1), window)
    return visit.page("duplicates.html", page=page)


@router.post("/admin/duplicates", Permission.MERGE, again=show_duplicates)
def merge_players(tx: Writing, form: Form) -> Response:
    """Merge a duplicate into the player who stays. They are given by the ids that the preview sends, never by name."""
    pair = form.as_model(_PlayerPair)
    require_version(_version_of_players(tx, pair.player_id, pair.duplicate_id), form.versions)
    matches.merge_players(tx, pair.player_id, form.as_model(Merge), form.as_model(matches.MergeAnswers))
    return redirect("/admin/duplicates", done="merged")


def _show_inbox_or_duplicates(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the page that a pair of players was listed on: the inbox, or the list of duplicates."""
    if _is_from_inbox(visit):
        return show_inbox(tx, visit)
    return show_duplicates(tx, visit, form)


@router.post("/admin/duplicates/two-people", Permission.EDIT_PLAYERS, again=_show_inbox_or_duplicates)
def mark_as_two_people(tx: Writing, visit: Visit, form: Form) -> Response:
    """Mark two players as different people, so that they are no longer listed as likely duplicates."""
    players.tell_apart(tx, form.as_model(players.TwoPeople, player_id=form.text("one_id")))
    path = "/inbox" if _is_from_inbox(visit) else "/admin/duplicates"
    return redirect(path, done="two_people")


def _is_from_inbox(visit: Visit) -> bool:
    """Return whether the form says that it came from the inbox, or its user may not see the list of duplicates."""
    return bool(visit.form.text("inbox")) or not visit.may(Permission.MERGE)


def _show_player_merge(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show what merging the form's two players would change, with the series whose tables it would move."""
    with visit.writing() as change:
        player_id, duplicate_id = _read_player_ids(change, form)
        preview = matches.preview_merge(change, player_id, duplicate_id)
        merge = partial(
            matches.merge_players,
            player_id=preview.player.id,
            request=_trial_request(preview.duplicate.id),
            answers=matches.VOID_COPIES,
        )
        _, series = seasons.try_change(change, merge)
    own_year, other_year = (players.get_row(tx, each.id).member_through for each in (preview.player, preview.duplicate))
    before = players.facts_of(preview.player) | {"member_through": own_year}
    after = players.facts_of(preview.merged) | {"member_through": players.later_year(own_year, other_year)}
    fields = changed_fields(tx, before, after)
    version = _version_of_players(tx, preview.player.id, preview.duplicate.id)
    return visit.page("merge.html", preview=preview, version=version, fields=fields, series=series)


def _read_player_ids(tx: Reading, form: Form) -> tuple[int, int]:
    """Return the ids of the player who stays and of the duplicate, whom the form gives by id or by name."""
    if form.given("player_id"):
        pair = form.as_model(_PlayerPair)
        return pair.player_id, pair.duplicate_id
    player, duplicate = picker.find_two_players(tx, form, "player", "duplicate")
    return player.id, duplicate.id


def _version_of_players(tx: Reading, player_id: int, duplicate_id: int) -> int:
    """Return a number that follows what the preview of a merge shows, so that no match is voided unseen."""
    player = players.get(tx, player_id)
    duplicate = players.get(tx, duplicate_id)
    return version_of(player.version, duplicate.version, matches.copies_of_players(tx, player_id, duplicate_id))


# Events


@router.get("/events/{event_id}/merge", Permission.EDIT_EVENTS)
def show_event_merge(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    """Show what merging a duplicate into this event would change, or the event itself if no duplicate is chosen."""
    if not form.given("duplicate_id"):
        return show_event(tx, visit, event_id)
    event, duplicate = events.pair_to_merge(tx, visit.actor, event_id, form.value("duplicate_id", Id))
    both = _events_with_uses(tx, event.id, duplicate.id)
    copies = matches.copies_in_events(tx, event, duplicate)
    request = _trial_request(duplicate.id)
    fields: list[ChangedField] = []
    series: list[seasons.Series] = []
    try:
        with visit.writing() as change:
            merged, series = seasons.try_change(
                change, lambda attempt: matches.merge_events(attempt, event.id, request, matches.VOID_COPIES)
            )
        fields = changed_fields(tx, _fields_to_merge(events.get(tx, event.id)), _fields_to_merge(merged))
    except (ConflictError, UnavailableError) as error:
        form.error = form.error or describe_error(error)
    return visit.page(
        "merge_things.html",
        things=both,
        version=version_of(both, copies),
        fields=fields,
        series=series,
        copies=copies,
        path="/events",
        own_id=event_id,
        back=f"/events/{event_id}",
    )


@router.post("/events/{event_id}/merge", Permission.EDIT_EVENTS, again=show_event_merge)
def merge_events(tx: Writing, form: Form, event_id: PathId) -> Response:
    """Merge a duplicate into this event. Refuse if either has changed since the preview."""
    request = form.as_model(Merge)
    event, duplicate = events.pair_to_merge(tx, tx.actor, event_id, request.duplicate_id)
    both = _events_with_uses(tx, event.id, duplicate.id)
    copies = matches.copies_in_events(tx, event, duplicate)
    require_version(version_of(both, copies), form.versions)
    merged = matches.merge_events(tx, event_id, request, form.as_model(matches.MergeAnswers))
    return redirect(f"/events/{merged.id}", done="one_now")


@router.post("/events/{event_id}/remove", Permission.ADD_EVENTS, again=show_event)
def remove_event(tx: Writing, form: Form, event_id: PathId) -> Response:
    """Remove an event that nothing uses, for the reason in the form."""
    events.remove(tx, event_id, form.reason)
    return redirect("/events", done="removed")


def _events_with_uses(tx: Reading, *event_ids: int) -> list[tuple[events.Event, dict[str, int]]]:
    """Return each event, with how many rows of each table refer to it."""
    found = [events.get(tx, event_id) for event_id in event_ids]
    return [(event, events.count_uses(tx, event.id)) for event in found]


def _fields_to_merge(event: events.Event) -> dict[str, object]:
    """Return the fields of an event that a merge may change, as the audit log would have them."""
    days = {"starts_on": str(event.starts_on), "ends_on": str(event.ends_on)}
    return days | {name: getattr(event, name) for name in ("club_id", "venue", "starts_at", "link", "for_members")}


# Clubs


@router.get("/admin/clubs/{club_id}/merge", Permission.MANAGE_CLUBS)
def show_club_merge(tx: Reading, visit: Visit, form: Form, club_id: PathId) -> Response:
    """Show what merging a duplicate into this club would change, or the list of clubs if no duplicate is chosen."""
    if not form.given("duplicate_id"):
        return show_clubs(tx, visit)
    club, duplicate = clubs.pair_to_merge(tx, club_id, form.value("duplicate_id", Id))
    series: list[seasons.Series] = []
    with suppress(UnavailableError), visit.writing() as change:
        _, series = seasons.try_change(
            change, lambda attempt: clubs.merge(attempt, club.id, _trial_request(duplicate.id))
        )
    both = _clubs_with_uses(tx, club.id, duplicate.id)
    return visit.page(
        "merge_things.html",
        things=both,
        version=version_of(both),
        fields=[],
        series=series,
        copies=[],
        path="/admin/clubs",
        own_id=club_id,
        back="/admin/clubs",
    )


@router.post("/admin/clubs/{club_id}/merge", Permission.MANAGE_CLUBS, again=show_club_merge)
def merge_clubs(tx: Writing, form: Form, club_id: PathId) -> Response:
    """Merge a duplicate into this club. Refuse if either has changed since the preview."""
    request = form.as_model(Merge)
    both = _clubs_with_uses(tx, club_id, request.duplicate_id)
    require_version(version_of(both), form.versions)
    clubs.merge(tx, club_id, request)
    return redirect("/admin/clubs", done="one_now")


@router.post("/admin/clubs/{club_id}/remove", Permission.MANAGE_CLUBS, again=show_clubs)
def remove_club(tx: Writing, form: Form, club_id: PathId) -> Response:
    """Remove a club that nothing uses, for the reason in the form."""
    clubs.remove(tx, club_id, form.reason)
    return redirect("/admin/clubs", done="removed")


def _clubs_with_uses(tx: Reading, *club_ids: int) -> list[tuple[clubs.Club, dict[str, int]]]:
    """Return each club, with how many rows of each table refer to it."""
    found = [clubs.get(tx, club_id) for club_id in club_ids]
    return [(club, clubs.count_uses(tx, club.id)) for club in found]
