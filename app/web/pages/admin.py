"""Users and tokens, clubs, backups, and the audit log."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Response

from app.http.addresses import PathId, site_url
from app.http.files import backup_download
from app.services import accounts, clubs, players
from app.services.core import audit
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.operations import backups
from app.web import picker
from app.web.access import needs, page_router
from app.web.changes import differences, subject_name
from app.web.links import redirect
from app.web.visit import Done, Visit, saved

router = page_router("/admin")
MayManageUsers = Annotated[Visit, needs(Permission.MANAGE_USERS)]
MayManageClubs = Annotated[Visit, needs(Permission.MANAGE_CLUBS)]
MayMaintain = Annotated[Visit, needs(Permission.MAINTAIN)]
MayReadAudit = Annotated[Visit, needs(Permission.READ_AUDIT)]


def _save(visit: Visit, action: Callable[[Writing], object], path: str, again: Callable[[], Response]) -> Response:
    """An action that returns False found nothing to change."""
    return visit.change(lambda tx: saved(path, is_changed=action(tx) is not False), again)


@router.get("")
def show_admin(visit: MayManageUsers) -> Response:
    return redirect("/admin/users")


@router.get("/users")
def show_users(visit: MayManageUsers) -> Response:
    with visit.reading() as tx:
        return visit.page("users.html", users=accounts.users(tx, visit.actor), clubs=clubs.everyone(tx))


def _values(tx: Reading, user: accounts.User) -> dict[str, object]:
    player = user.player_id and players.reference_to(tx, user.player_id)
    return {
        "name": user.name,
        "role": user.role.value,
        "club_id": user.club_id,
        "disabled": user.disabled,
        "player": player,
    }


def _player_id(tx: Reading, visit: Visit) -> int | None:
    return picker.one_player(tx, visit.form, "player").id if visit.form.given("player") else None


def _user_page(visit: Visit, user_id: int, *, link: str | None = None, token: str | None = None) -> Response:
    with visit.reading() as tx:
        return visit.page(
            "user.html",
            user=(user := accounts.user(tx, user_id)),
            values=_values(tx, user),
            tokens=[each for each in accounts.tokens(tx, visit.actor) if each.user_id == user_id],
            clubs=clubs.everyone(tx),
            link=link,
            token=token,
        )


def _shown_once(visit: Visit, user_id: int, **secret: str) -> Done:
    return Done(f"/admin/users/{user_id}?done=secret_shown", page=lambda: _user_page(visit, user_id, **secret))


def _new_link(visit: Visit, tx: Writing, user_id: int) -> Done:
    return _shown_once(visit, user_id, link=site_url(visit.request) + accounts.add_password_link(tx, user_id).path)


@router.post("/users")
def add_user(visit: MayManageUsers) -> Response:
    def add(tx: Writing) -> Done:
        new = visit.form.filled(accounts.NewUser, player_id=_player_id(tx, visit))
        return _new_link(visit, tx, accounts.add_user(tx, new).id)

    return visit.change(add, lambda: show_users(visit))


@router.get("/users/{user_id}")
def show_user(user_id: PathId, visit: MayManageUsers) -> Response:
    return _user_page(visit, user_id)


@router.post("/users/{user_id}")
def correct_user(user_id: PathId, visit: MayManageUsers) -> Response:
    def correct(tx: Writing) -> object:
        user, form = accounts.user(tx, user_id), visit.form
        if not form.rebase(_values(tx, user), user.version):
            return False
        others: dict[str, object] = {"club_id": form.text("club_id") or None, "disabled": bool(form.text("disabled"))}
        others |= {"player_id": _player_id(tx, visit)}
        return accounts.correct_user(tx, user_id, form.filled(accounts.UserCorrection, **others))

    return _save(visit, correct, f"/admin/users/{user_id}", lambda: _user_page(visit, user_id))


@router.post("/users/{user_id}/link")
def add_link(user_id: PathId, visit: MayManageUsers) -> Response:
    return visit.change(lambda tx: _new_link(visit, tx, user_id), lambda: _user_page(visit, user_id))


@router.post("/users/{user_id}/token")
def add_token(user_id: PathId, visit: MayManageUsers) -> Response:
    return visit.change(
        lambda tx: _shown_once(visit, user_id, token=accounts.add_token(tx, user_id).token),
        lambda: _user_page(visit, user_id),
    )


@router.post("/users/{user_id}/sign-out")
def end_sessions(user_id: PathId, visit: MayManageUsers) -> Response:
    path = f"/admin/users/{user_id}"
    return _save(visit, lambda tx: accounts.sign_out_everywhere(tx, user_id), path, lambda: _user_page(visit, user_id))


@router.post("/tokens/{token_id}/revoke")
def revoke_token(token_id: PathId, visit: MayManageUsers) -> Response:
    return visit.change(
        lambda tx: saved(f"/admin/users/{accounts.revoke_token(tx, token_id).user_id}"), lambda: show_users(visit)
    )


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
    def rename(tx: Writing) -> object:
        club = clubs.get(tx, club_id)
        is_changed = visit.form.rebase({"name": club.name}, club.version)
        return is_changed and clubs.correct(
            tx, club_id, clubs.ClubCorrection(name=visit.form.filled(clubs.NewClub).name)
        )

    return _save(visit, rename, "/admin/clubs", lambda: show_clubs(visit))


@router.get("/backups")
def show_backups(visit: MayMaintain) -> Response:
    with visit.reading() as tx:
        return visit.page("backups.html", backups=backups.overview(tx, visit.actor))


@router.get("/backups/latest")
def download_backup(visit: MayMaintain) -> Response:
    with visit.reading() as tx:
        return backup_download(*backups.open_newest(tx, visit.actor))


@router.get("/audit")
def show_audit_log(visit: MayReadAudit) -> Response:
    with visit.reading() as tx:
        page = audit.log(tx, visit.actor, visit.form.usable(audit.LogFilter), 50)
        changes = [(each, differences(tx, each), subject_name(tx, each)) for each in page.items]
        return visit.page("audit.html", page=page, changes=changes, users=accounts.users(tx, visit.actor))
