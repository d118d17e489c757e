"""Sign in, sign out, and set a password."""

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
    return visit.page("sign_in.html", typed=None)


@router.post("/sign-in", again=show_sign_in)
def start_session(visit: Visit, form: Form) -> Response:
    visit.sign_in()
    return redirect(local_path(form.text("next") or visit.home))


@router.post("/sign-out")
def end_session(visit: Visit) -> Response:
    if visit.request.headers.get("sec-fetch-site") == "same-origin":  # Also from a tab that is older than the sign-in.
        visit.blocked_by = None
    if visit.user:  # Otherwise the sign-in has expired, and only the cookie is left.
        if visit.blocked_by:
            raise visit.blocked_by
        with visit.archive.signing_in() as tx:
            accounts.sign_out(tx, visit.request.cookies[SESSION_COOKIE])
    return set_cookie(visit.request, redirect("/", done="signed_out"), SESSION_COOKIE, "", 0)


@router.get("/password/{link}")
def show_password_form(tx: Reading, visit: Visit, link: str) -> Response:
    holder = accounts.link_holder(tx, link)
    accounts.refuse_own_invitation(tx, visit.user, link)
    return visit.page("password.html", name=holder.name, link=link, shortest=accounts.SHORTEST_PASSWORD)


def _password_form_again(tx: Reading, visit: Visit, link: str) -> Response:
    try:
        return show_password_form(tx, visit, link)
    except NotFoundError:
        if visit.user and visit.form.error and visit.form.error.faults[0].code == "csrf":
            return redirect(visit.home, done="link_used")  # By a double click, whose first has signed the user in.
        raise


@router.post("/password/{link}", again=_password_form_again)
def set_password(visit: Visit, form: Form, link: str) -> Response:
    with visit.reading() as tx:
        accounts.refuse_own_invitation(tx, visit.user, link)
    if form.text("password") != form.text("repeat"):
        raise InvalidError(fault("passwords_differ", "The two passwords differ.", field="repeat"))
    visit.begin_session(accounts.set_password(visit.archive, link, form.text("password"), visit.csrf.browser))
    return redirect(visit.home, done="password")
