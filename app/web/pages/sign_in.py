"""The pages for signing in, signing out, and setting a password."""

from fastapi import Response

from app.faults import InvalidError, NotFoundError, fault
from app.http.readers import SESSION_COOKIE
from app.services import accounts
from app.services.core.archive import Reading
from app.web.browser import set_cookie
from app.web.form import Form
from app.web.links import local_path, redirect
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()


@router.get("/sign-in")
def show_sign_in(visit: Visit) -> Response:
    """Show the sign-in form."""
    return visit.page("sign_in.html", typed=None)


@router.post("/sign-in", again=show_sign_in)
def start_session(visit: Visit, form: Form) -> Response:
    """Sign the user in, and lead to the page on this site that they asked for, or else to their home page."""
    visit.sign_in()
    return redirect(local_path(form.text("next") or visit.home))


@router.post("/sign-out")
def end_session(visit: Visit) -> Response:
    """Sign the user out, remove the session's cookie, and lead to the front page.

    A form from our own origin needs no valid CSRF token, so it also works from a tab that is older than the sign-in.
    """
    if visit.request.headers.get("sec-fetch-site") == "same-origin":
        visit.blocked_by = None
    if visit.user:  # Otherwise the sign-in has expired, and only the cookie is left.
        if visit.blocked_by:
            raise visit.blocked_by
        with visit.archive.signing_in() as tx:
            accounts.sign_out(tx, visit.request.cookies[SESSION_COOKIE])
    response = redirect("/", done="signed_out")
    return set_cookie(visit.request, response, SESSION_COOKIE, "", seconds=0)


@router.get("/password/{link}")
def show_password_form(tx: Reading, visit: Visit, link: str) -> Response:
    """Show the form that a password link opens. An officer who is signed in may not open a player's link."""
    holder = accounts.link_holder(tx, link)
    accounts.refuse_own_invitation(tx, visit.user, link)
    return visit.page("password.html", name=holder.name, link=link, shortest=accounts.SHORTEST_PASSWORD)


def _show_password_form_again(tx: Reading, visit: Visit, link: str) -> Response:
    """Show a refused password form again, or lead home if the first half of a double click has used up the link."""
    try:
        return show_password_form(tx, visit, link)
    except NotFoundError:
        has_old_token = visit.form.error and visit.form.error.faults[0].code == "csrf"
        if visit.user and has_old_token:  # The first click has signed the user in, which changed the token.
            return redirect(visit.home, done="link_used")
        raise


@router.post("/password/{link}", again=_show_password_form_again)
def set_password(visit: Visit, form: Form, link: str) -> Response:
    """Set the password of the link's user and sign them in. Refuse if the two passwords that were typed differ."""
    with visit.reading() as tx:
        accounts.refuse_own_invitation(tx, visit.user, link)
        had_address = accounts.mail_preferences_of(tx, accounts.link_holder(tx, link).id).address is not None
    password = form.text("password")
    if password != form.text("repeat"):
        raise InvalidError(fault("passwords_differ", "The two passwords differ.", field="repeat"))
    session = accounts.set_password(visit.archive, link, password, visit.browser)
    visit.begin_session(session)
    with visit.reading() as tx:
        has_address = accounts.mail_preferences_of(tx, visit.actor.id).address is not None
    if had_address and not has_address:
        return redirect(visit.home, done="password_cost_address")
    if visit.archive.settings.sends_mail and not has_address:
        return redirect(visit.home, done="password_without_address")
    return redirect(visit.home, done="password")
