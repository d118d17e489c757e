"""Users and tokens, clubs, backups, and the audit log."""

from functools import partial

from fastapi import Response

from app.http.responses import backup_download
from app.http.routes import PathId, site_url
from app.services import accounts, clubs, players
from app.services.core import audit
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.operations import backups
from app.web import picker
from app.web.changes import differences, subject_of
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router("/admin")


@router.get("", Permission.MANAGE_USERS)
def show_admin() -> Response:
    return redirect("/admin/users")


@router.get("/users", Permission.MANAGE_USERS)
def show_users(tx: Reading, visit: Visit) -> Response:
    return visit.page("users.html", users=accounts.list_users(tx, visit.actor), clubs=clubs.list_all(tx))


def _values(tx: Reading, user: accounts.User) -> dict[str, object]:
    player = user.player_id and players.reference_to(tx, user.player_id)
    return {
        "name": user.name,
        "role": user.role.value,
        "club_id": user.club_id,
        "disabled": user.disabled,
        "player": player,
    }


def _player_id(tx: Reading, form: Form) -> int | None:
    return picker.find_player(tx, form, "player").id if form.given("player") else None


def _about_user(tx: Reading, visit: Visit, user_id: int) -> dict[str, object]:
    user = accounts.get_user(tx, user_id)
    tokens = [each for each in accounts.list_tokens(tx, visit.actor) if each.user_id == user_id]
    return {"user": user, "values": _values(tx, user), "tokens": tokens, "clubs": clubs.list_all(tx)}


def _shown_once(tx: Reading, visit: Visit, user_id: int, **secret: str) -> Done:
    page = partial(visit.page, "user.html", **_about_user(tx, visit, user_id), **secret)
    return Done(f"/admin/users/{user_id}?done=secret_shown", page=page)


@router.post("/users", Permission.MANAGE_USERS, again=show_users)
def add_user(tx: Writing, visit: Visit, form: Form) -> Done:
    return add_link(
        tx, visit, accounts.add_user(tx, form.as_model(accounts.NewUser, player_id=_player_id(tx, form))).id
    )


@router.get("/users/{user_id}", Permission.MANAGE_USERS)
def show_user(tx: Reading, visit: Visit, user_id: PathId) -> Response:
    return visit.page("user.html", **_about_user(tx, visit, user_id))


@router.post("/users/{user_id}", Permission.MANAGE_USERS, again=show_user)
def correct_user(tx: Writing, form: Form, user_id: PathId) -> Done:
    user = accounts.get_user(tx, user_id)
    if is_changed := form.rebase(_values(tx, user), user.version):
        others = {"club_id": form.text("club_id") or None, "disabled": bool(form.text("disabled"))}
        correction = form.as_model(accounts.UserCorrection, **others, player_id=_player_id(tx, form))
        if accounts.correct_user(tx, user_id, correction).disabled and not user.disabled:
            return saved(f"/admin/users/{user_id}", "access_ended")
    return saved(f"/admin/users/{user_id}", is_changed=is_changed)


@router.post("/users/{user_id}/link", Permission.MANAGE_USERS, again=show_user)
def add_link(tx: Writing, visit: Visit, user_id: PathId) -> Done:
    return _shown_once(tx, visit, user_id, link=site_url(visit.request) + accounts.add_password_link(tx, user_id).path)


@router.post("/users/{user_id}/token", Permission.MANAGE_USERS, again=show_user)
def add_token(tx: Writing, visit: Visit, user_id: PathId) -> Done:
    return _shown_once(tx, visit, user_id, token=accounts.add_token(tx, user_id).token)


@router.post("/users/{user_id}/sign-out", Permission.MANAGE_USERS, again=show_user)
def end_sessions(tx: Writing, user_id: PathId) -> Done:
    accounts.sign_out_everywhere(tx, user_id)
    return saved(f"/admin/users/{user_id}", "sessions_ended")


@router.post("/tokens/{token_id}/revoke", Permission.MANAGE_USERS, again=show_users)
def revoke_token(tx: Writing, token_id: PathId) -> Done:
    return saved(f"/admin/users/{accounts.revoke_token(tx, token_id).user_id}", "revoked")


@router.get("/clubs", Permission.MANAGE_CLUBS)
def show_clubs(tx: Reading, visit: Visit) -> Response:
    return visit.page("admin_clubs.html", clubs=clubs.list_all(tx))


@router.post("/clubs", Permission.MANAGE_CLUBS, again=show_clubs)
def add_club(tx: Writing, form: Form) -> Done:
    clubs.add(tx, form.as_model(clubs.NewClub))
    return saved("/admin/clubs")


@router.post("/clubs/{club_id}", Permission.MANAGE_CLUBS, again=show_clubs)
def rename_club(tx: Writing, form: Form, club_id: PathId) -> Done:
    club = clubs.get(tx, club_id)
    if is_changed := form.rebase({"name": club.name}, club.version):
        clubs.correct(tx, club_id, clubs.ClubCorrection(name=form.as_model(clubs.NewClub).name))
    return saved("/admin/clubs", is_changed=is_changed)


@router.get("/backups", Permission.MAINTAIN)
def show_backups(tx: Reading, visit: Visit) -> Response:
    return visit.page("backups.html", backups=backups.overview(tx, visit.actor))


@router.get("/backups/latest", Permission.MAINTAIN)
def download_backup(tx: Reading, visit: Visit) -> Response:
    return backup_download(*backups.open_newest(tx, visit.actor))


@router.get("/audit", Permission.READ_AUDIT)
def show_audit_log(tx: Reading, visit: Visit, form: Form) -> Response:
    page = audit.read_log(tx, visit.actor, form.as_filter(audit.LogFilter), 50)
    changes = [(each, differences(tx, each), subject_of(tx, each)) for each in page.items]
    return visit.page("audit.html", page=page, changes=changes, users=accounts.list_users(tx, visit.actor))
