"""The admin's pages: users and their tokens, clubs, and the audit log."""

from functools import partial

from fastapi import Response

from app.http.routes import PathId, site_url
from app.services import accounts, clubs, players
from app.services.core import audit
from app.services.core.actors import Permission, Role
from app.services.core.archive import Reading, Writing
from app.web import picker
from app.web.changes import differences, subject_of
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router("/admin")


@router.get("", Permission.MANAGE_USERS)
def show_admin() -> Response:
    """Redirect to the list of users, which is the admin's first page."""
    return redirect("/admin/users")


# Users and tokens


@router.get("/users", Permission.MANAGE_USERS)
def show_users(tx: Reading, visit: Visit) -> Response:
    """Show all users, and the form that adds one."""
    return visit.page("users.html", users=accounts.list_users(tx, visit.actor), clubs=clubs.list_all(tx))


@router.post("/users", Permission.MANAGE_USERS, again=show_users)
def add_user(tx: Writing, visit: Visit, form: Form) -> Done:
    """Add a user, and show their first password link once. A backup machine gets a token instead."""
    new_user = form.as_model(accounts.NewUser, player_id=_read_player_id(tx, form))
    user = accounts.add_user(tx, new_user)
    if user.role is Role.BACKUP:
        return add_token(tx, visit, user.id)
    return add_password_link(tx, visit, form, user.id)


@router.get("/users/{user_id}", Permission.MANAGE_USERS)
def show_user(tx: Reading, visit: Visit, user_id: PathId) -> Response:
    """Show a user's edit form and their API tokens."""
    return visit.page("user.html", **_user_page_values(tx, visit, user_id))


@router.post("/users/{user_id}", Permission.MANAGE_USERS, again=show_user)
def correct_user(tx: Writing, form: Form, user_id: PathId) -> Done:
    """Save what was changed in a user's edit form: the name, role, club, player, or whether they are disabled."""
    path = f"/admin/users/{user_id}"
    user = accounts.get_user(tx, user_id)
    is_changed = form.rebase(_user_form_values(tx, user), user.version)
    if not is_changed:
        return saved(path, is_changed=False)
    correction = form.as_model(
        accounts.UserCorrection,
        club_id=form.text("club_id") or None,
        disabled=bool(form.text("disabled")),
        player_id=_read_player_id(tx, form),
    )
    corrected = accounts.correct_user(tx, user_id, correction)
    if corrected.disabled and not user.disabled:
        return saved(path, "access_ended")
    return saved(path)


@router.post("/users/{user_id}/link", Permission.MANAGE_USERS, again=show_user)
def add_password_link(tx: Writing, visit: Visit, form: Form, user_id: PathId) -> Done:
    """Make a new password link for a user, and show it once. If the form has an address, it is mailed too."""
    link = accounts.add_password_link(tx, user_id, form.as_model(accounts.Recipient))
    return _show_secret_once(tx, visit, user_id, link=site_url(visit.request) + link.path)


@router.post("/users/{user_id}/token", Permission.MANAGE_USERS, again=show_user)
def add_token(tx: Writing, visit: Visit, user_id: PathId) -> Done:
    """Make a new API token for a user, and show it once."""
    added = accounts.add_token(tx, user_id)
    return _show_secret_once(tx, visit, user_id, token=added.token)


@router.post("/users/{user_id}/sign-out", Permission.MANAGE_USERS, again=show_user)
def end_sessions(tx: Writing, user_id: PathId) -> Done:
    """Sign a user out of every browser."""
    accounts.sign_out_everywhere(tx, user_id)
    return saved(f"/admin/users/{user_id}", "sessions_ended")


@router.post("/tokens/{token_id}/revoke", Permission.MANAGE_USERS, again=show_users)
def revoke_token(tx: Writing, token_id: PathId) -> Done:
    """Revoke an API token, and lead to its user's page."""
    token = accounts.revoke_token(tx, token_id)
    return saved(f"/admin/users/{token.user_id}", "revoked")


def _user_form_values(tx: Reading, user: accounts.User) -> dict[str, object]:
    """Return the values that a user's edit form opens with."""
    return {
        "name": user.name,
        "role": user.role.value,
        "club_id": user.club_id,
        "disabled": user.disabled,
        "player": players.reference_to(tx, user.player_id) if user.player_id else None,
    }


def _read_player_id(tx: Reading, form: Form) -> int | None:
    """Return the id of the player whom a user's form names, or None if that field is blank."""
    if not form.given("player"):
        return None
    return picker.find_player(tx, form, "player").id


def _user_page_values(tx: Reading, visit: Visit, user_id: int) -> dict[str, object]:
    """Return what user.html needs to show one user."""
    user = accounts.get_user(tx, user_id)
    tokens = [token for token in accounts.list_tokens(tx, visit.actor) if token.user_id == user_id]
    return {"user": user, "values": _user_form_values(tx, user), "tokens": tokens, "clubs": clubs.list_all(tx)}


def _show_secret_once(tx: Reading, visit: Visit, user_id: int, **secret: str) -> Done:
    """Return the answer that shows a user's page with a new link or token. A reload gets the page without it."""
    page = partial(visit.page, "user.html", **_user_page_values(tx, visit, user_id), **secret)
    return Done(f"/admin/users/{user_id}?done=secret_shown", page=page)


# Clubs


@router.get("/clubs", Permission.MANAGE_CLUBS)
def show_clubs(tx: Reading, visit: Visit) -> Response:
    """Show all clubs, with the forms that add, rename, merge and remove them."""
    return visit.page("admin_clubs.html", clubs=clubs.list_all(tx))


@router.post("/clubs", Permission.MANAGE_CLUBS, again=show_clubs)
def add_club(tx: Writing, form: Form) -> Done:
    """Add a club."""
    clubs.add(tx, form.as_model(clubs.NewClub))
    return saved("/admin/clubs")


@router.post("/clubs/{club_id}", Permission.MANAGE_CLUBS, again=show_clubs)
def rename_club(tx: Writing, form: Form, club_id: PathId) -> Done:
    """Give a club the name in the form, if that was changed."""
    club = clubs.get(tx, club_id)
    is_changed = form.rebase({"name": club.name}, club.version)
    if is_changed:
        name = form.as_model(clubs.NewClub).name
        clubs.correct(tx, club_id, clubs.ClubCorrection(name=name))
    return saved("/admin/clubs", is_changed=is_changed)


# The audit log


@router.get("/audit", Permission.READ_AUDIT)
def show_audit_log(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show a page of the audit log's entries that fit the filter, each with its subject and what it changed."""
    page = audit.read_log(tx, visit.actor, form.as_filter(audit.LogFilter), 50)
    changes = [(change, differences(tx, change), subject_of(tx, change)) for change in page.items]
    return visit.page("audit.html", page=page, changes=changes, users=accounts.list_users(tx, visit.actor))
