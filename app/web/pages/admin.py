"""Users and tokens, clubs, duplicates, and the audit log."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Response

from app.http.addresses import PathId, site_url
from app.services import accounts, clubs, players
from app.services.accounts import sign_in
from app.services.core import audit
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Input, Name, Reason
from app.services.players import merging
from app.services.players.identity import find_typed
from app.web.access import needs
from app.web.changes import differences
from app.web.links import redirect
from app.web.visit import Visit

router = APIRouter(prefix="/admin")
MayManageUsers = Annotated[Visit, needs(Permission.MANAGE_USERS)]
MayManageClubs = Annotated[Visit, needs(Permission.MANAGE_CLUBS)]
MayMerge = Annotated[Visit, needs(Permission.MERGE)]
MayReadAudit = Annotated[Visit, needs(Permission.READ_AUDIT)]


class _Merge(Input):
    player: Name
    duplicate: Name
    reason: Reason


def _save(visit: Visit, action: Callable[[Writing], object], path: str, again: Callable[[], Response]) -> Response:
    def save(tx: Writing) -> Response:
        action(tx)
        return redirect(path, done="saved")

    return visit.change(save, again)


@router.get("")
def show_admin(visit: MayManageUsers) -> Response:
    return redirect("/admin/users")


@router.get("/users")
def show_users(visit: MayManageUsers) -> Response:
    with visit.reading() as tx:
        return visit.page("users.html", users=accounts.users(tx, visit.actor), clubs=clubs.everyone(tx))


def _user_page(visit: Visit, user_id: int, *, link: str | None = None, token: str | None = None) -> Response:
    with visit.reading() as tx:
        tokens = [each for each in accounts.tokens(tx, visit.actor) if each.user_id == user_id]
        user = accounts.user(tx, user_id)
        return visit.page("user.html", user=user, tokens=tokens, clubs=clubs.everyone(tx), link=link, token=token)


@router.post("/users")
def add_user(visit: MayManageUsers) -> Response:
    def add() -> Response:
        with visit.writing() as tx:
            user = accounts.add_user(tx, visit.form.filled(accounts.NewUser))
            link = sign_in.add_password_link(tx, user.id)
        return _user_page(visit, user.id, link=site_url(visit.request) + link.path)

    return visit.attempt(add, lambda: show_users(visit))


@router.get("/users/{user_id}")
def show_user(user_id: PathId, visit: MayManageUsers) -> Response:
    return _user_page(visit, user_id)


@router.post("/users/{user_id}")
def correct_user(user_id: PathId, visit: MayManageUsers) -> Response:
    def correct(tx: Writing) -> None:
        others = {"club_id": visit.form.text("club_id") or None, "disabled": bool(visit.form.text("disabled"))}
        accounts.correct_user(tx, user_id, visit.form.filled(accounts.UserCorrection, **others))

    return _save(visit, correct, f"/admin/users/{user_id}", lambda: _user_page(visit, user_id))


@router.post("/users/{user_id}/link")
def add_link(user_id: PathId, visit: MayManageUsers) -> Response:
    with visit.writing() as tx:
        link = sign_in.add_password_link(tx, user_id)
    return _user_page(visit, user_id, link=site_url(visit.request) + link.path)


@router.post("/users/{user_id}/token")
def add_token(user_id: PathId, visit: MayManageUsers) -> Response:
    with visit.writing() as tx:
        token = accounts.add_token(tx, user_id)
    return _user_page(visit, user_id, token=token.token)


@router.post("/users/{user_id}/sign-out")
def end_sessions(user_id: PathId, visit: MayManageUsers) -> Response:
    with visit.writing() as tx:
        sign_in.sign_out_everywhere(tx, user_id)
    return redirect(f"/admin/users/{user_id}", done="saved")


@router.post("/tokens/{token_id}/revoke")
def revoke_token(token_id: PathId, visit: MayManageUsers) -> Response:
    with visit.writing() as tx:
        token = accounts.revoke_token(tx, token_id)
    return redirect(f"/admin/users/{token.user_id}", done="saved")


@router.get("/clubs")
def show_clubs(visit: MayManageClubs) -> Response:
    with visit.reading() as tx:
        return visit.page("admin_clubs.html", clubs=clubs.everyone(tx))


@router.post("/clubs")
def add_club(visit: MayManageClubs) -> Response:
    return _save(
        visit, lambda tx: clubs.add(tx, visit.form.filled(clubs.NewClub)), "/admin/clubs", lambda: show_clubs(visit)
    )


@router.post("/clubs/{club_id}")
def rename_club(club_id: PathId, visit: MayManageClubs) -> Response:
    return _save(
        visit,
        lambda tx: clubs.rename(tx, club_id, visit.form.filled(clubs.NewClub)),
        "/admin/clubs",
        lambda: show_clubs(visit),
    )


@router.get("/duplicates")
def show_duplicates(visit: MayMerge) -> Response:
    with visit.reading() as tx:
        return visit.page("duplicates.html", pairs=players.likely_duplicates(tx))


@router.post("/duplicates")
def merge_players(visit: MayMerge) -> Response:
    def merge(tx: Writing) -> Response:
        asked = visit.form.filled(_Merge)
        stays, goes = find_typed(tx, player=asked.player, duplicate=asked.duplicate)
        merging.merge(tx, stays.id, merging.Merge(duplicate_id=goes.id, reason=asked.reason))
        return redirect("/admin/duplicates", done="merged")

    return visit.change(merge, lambda: show_duplicates(visit))


@router.get("/audit")
def show_audit_log(visit: MayReadAudit) -> Response:
    with visit.reading() as tx:
        page = audit.log(tx, visit.actor, **dict(visit.form.filled(audit.LogFilter)), limit=50)
        return visit.page("audit.html", page=page, changes=[(each, differences(tx, each)) for each in page.items])
