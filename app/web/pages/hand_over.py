"""The page that takes an admin through passing the job on. Each of its forms leads back to it."""

from functools import partial

from fastapi import Response

from app.http.routes import PathId, site_url
from app.services import accounts, federation
from app.services.core.actors import Permission, Role
from app.services.core.archive import Reading, Writing
from app.services.operations import backups, handing_over
from app.web.form import Form
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

_PATH = "/admin/hand-over"
router = page_router(_PATH)


@router.get("", Permission.MANAGE_USERS)
def show_hand_over(tx: Reading, visit: Visit) -> Response:
    """Show the steps of handing over, each with how it stands now."""
    return visit.page("hand_over.html", **_page_values(tx, visit))


@router.post("/admins", Permission.MANAGE_USERS, again=show_hand_over)
def add_admin(tx: Writing, visit: Visit, form: Form) -> Done:
    """Add an admin, and show their first password link once."""
    user = accounts.add_user(tx, form.as_model(accounts.NewUser, role=Role.ADMIN))
    return renew_link(tx, visit, form, user.id)


@router.post("/users/{user_id}/link", Permission.MANAGE_USERS, again=show_hand_over)
def renew_link(tx: Writing, visit: Visit, form: Form, user_id: PathId) -> Done:
    """Make a new password link for a user, and show it once. If the form has an address, it is mailed too."""
    link = site_url(visit.request) + accounts.add_password_link(tx, user_id, form.as_model(accounts.Recipient)).path
    holder = accounts.get_user(tx, user_id)
    page = partial(visit.page, "hand_over.html", **_page_values(tx, visit), link=link, link_holder=holder)
    return Done(f"{_PATH}?done=secret_shown", page=page)


@router.post("/tokens/{token_id}/revoke", Permission.MANAGE_USERS, again=show_hand_over)
def revoke_token(tx: Writing, token_id: PathId) -> Done:
    """Revoke an API token."""
    accounts.revoke_token(tx, token_id)
    return saved(_PATH, "revoked")


@router.post("/users/{user_id}/end", Permission.MANAGE_USERS, again=show_hand_over)
def end_access(tx: Writing, user_id: PathId) -> Done:
    """Disable a user. An admin who ends their own access is led to the front page."""
    handing_over.end_access(tx, user_id)
    if user_id == tx.actor.id:
        return saved("/", "handed_over")
    return saved(_PATH, "access_ended")


def _page_values(tx: Reading, visit: Visit) -> dict[str, object]:
    """Return what hand_over.html needs."""
    return {
        "state": handing_over.overview(tx, visit.actor),
        "backups": backups.overview(tx, visit.actor),
        "contact": federation.get(tx).contact,
    }
