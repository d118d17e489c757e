"""Players who may be one person: see what a merge would do, merge them, or say that they are two."""

from typing import Annotated

from fastapi import Response

from app.faults import RefusalError, UnavailableError
from app.http.problems import response_to
from app.services import players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input, Merge, Why
from app.services.core.paging import page_of
from app.services.core.versions import require_version, version_of
from app.web import picker
from app.web.access import needs, page_router
from app.web.links import redirect
from app.web.pages.inbox import show_inbox
from app.web.visit import Visit

router = page_router("/admin/duplicates")
MayMerge = Annotated[Visit, needs(Permission.MERGE)]


class _Pair(Input):
    player_id: Id
    duplicate_id: Id


def _chosen(tx: Reading, visit: Visit) -> tuple[int, int]:
    if visit.form.given("player_id"):
        pair = visit.form.filled(_Pair)
        return pair.player_id, pair.duplicate_id
    stays, goes = picker.two_players(tx, visit.form, "player", "duplicate")
    return stays.id, goes.id


@router.get("")
def show_duplicates(visit: MayMerge) -> Response:
    if visit.form.given("player_id", "player", "duplicate"):
        try:
            with visit.writing() as change:
                preview = players.preview_merge(change, *_chosen(change, visit))
            return visit.page(
                "merge.html", preview=preview, version=version_of(preview.player.version, preview.duplicate.version)
            )
        except UnavailableError:
            raise
        except RefusalError as error:
            visit.form.error = response_to(error)
    window = visit.form.window(50)
    with visit.reading() as tx:
        page = page_of(players.likely_duplicates(tx, window.offset + window.limit + 1), window)
    return visit.page("duplicates.html", page=page)


@router.post("")
def merge_players(visit: MayMerge) -> Response:
    def merge(tx: Writing) -> Response:
        pair = visit.form.filled(_Pair)
        require_version(version_of(*(players.get(tx, each).version for _, each in pair)), visit.form.versions)
        request = Merge(duplicate_id=pair.duplicate_id, reason=visit.form.filled(Why).reason)
        players.merge(tx, pair.player_id, request)
        return redirect("/admin/duplicates", done="merged")

    if not visit.form.given("player_id"):  # Nobody is merged by name alone, without the preview.
        return visit.attempt(lambda: show_duplicates(visit), lambda: show_duplicates(visit))
    return visit.change(merge, lambda: show_duplicates(visit))


@router.post("/two-people")
def mark_as_two_people(visit: Annotated[Visit, needs(Permission.EDIT_PLAYERS)]) -> Response:
    def mark(tx: Writing) -> Response:
        players.tell_apart(tx, visit.form.filled(players.TwoPeople, player_id=visit.form.text("one_id")))
        return redirect("/inbox" if from_inbox else "/admin/duplicates", done="two_people")

    from_inbox = visit.form.text("inbox") or not visit.may(Permission.MERGE)
    return visit.change(mark, lambda: show_inbox(visit) if from_inbox else show_duplicates(visit))
