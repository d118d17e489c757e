"""Players who may be one person: see what a merge would do, merge them, or say that they are two."""

from functools import partial

from fastapi import Response

from app.faults import ConflictError, InvalidError, NotFoundError
from app.http.problems import describe_error
from app.services import matches, players, seasons
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input, Merge
from app.services.core.listing import page_of
from app.services.core.versions import require_version, version_of
from app.web import picker
from app.web.changes import changed_fields
from app.web.form import Form
from app.web.links import redirect
from app.web.pages.inbox import show_inbox
from app.web.route import page_router
from app.web.visit import Visit

router = page_router("/admin/duplicates")


class _Pair(Input):
    player_id: Id
    duplicate_id: Id


def _chosen(tx: Reading, form: Form) -> tuple[int, int]:
    if form.given("player_id"):
        pair = form.filled(_Pair)
        return pair.player_id, pair.duplicate_id
    stays, goes = picker.two_players(tx, form, "player", "duplicate")
    return stays.id, goes.id


def _version(tx: Reading, player_id: int, duplicate_id: int) -> int:
    """Return a number that follows what the preview shows, so that no match is voided unseen."""
    versions = players.get(tx, player_id).version, players.get(tx, duplicate_id).version
    return version_of(*versions, matches.copies_of_players(tx, player_id, duplicate_id))


@router.get("", Permission.MERGE)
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


@router.post("", Permission.MERGE, again=show_duplicates)
def merge_players(tx: Writing, form: Form) -> Response:
    """Only by the ids that the preview sends, and never by name."""
    pair = form.filled(_Pair)
    require_version(_version(tx, pair.player_id, pair.duplicate_id), form.versions)
    matches.merge_players(tx, pair.player_id, form.filled(Merge), form.filled(matches.MergeAnswers))
    return redirect("/admin/duplicates", done="merged")


def _is_from_inbox(visit: Visit) -> bool:
    return bool(visit.form.text("inbox")) or not visit.may(Permission.MERGE)


def _where_it_stood(tx: Reading, visit: Visit, form: Form) -> Response:
    return show_inbox(tx, visit) if _is_from_inbox(visit) else show_duplicates(tx, visit, form)


@router.post("/two-people", Permission.EDIT_PLAYERS, again=_where_it_stood)
def mark_as_two_people(tx: Writing, visit: Visit, form: Form) -> Response:
    players.tell_apart(tx, form.filled(players.TwoPeople, player_id=form.text("one_id")))
    return redirect("/inbox" if _is_from_inbox(visit) else "/admin/duplicates", done="two_people")
