"""Sign in, sign out, and set a password."""

from fastapi import Response

from app.faults import InvalidError, fault
from app.http.readers import SESSION
from app.services import accounts
from app.web.access import Anyone, page_router
from app.web.cookies import set_cookie
from app.web.links import local_path, redirect

router = page_router()


@router.get("/sign-in")
def show_sign_in(visit: Anyone) -> Response:
    return visit.page("sign_in.html", typed=None)


@router.post("/sign-in")
def start_session(visit: Anyone) -> Response:
    def start() -> Response:
        visit.sign_in()
        return redirect(local_path(visit.form.text("next") or visit.home))

    return visit.attempt(start, lambda: show_sign_in(visit))


@router.post("/sign-out")
def end_session(visit: Anyone) -> Response:
    if visit.request.headers.get("sec-fetch-site") == "same-origin":  # Also from a tab that is older than the sign-in.
        visit.hold = None
    if visit.user:  # Otherwise the sign-in has expired, and only the cookie is left.
        if visit.hold:
            raise visit.hold
        with visit.archive.signing_in() as tx:
            accounts.sign_out(tx, visit.request.cookies[SESSION])
    return set_cookie(visit.request, redirect("/", done="signed_out"), SESSION, "", 0)


@router.get("/password/{link}")
def show_password_form(link: str, visit: Anyone) -> Response:
    with visit.reading() as tx:
        holder = accounts.link_holder(tx, link)
        accounts.refuse_own_invitation(tx, visit.user, link)
    return visit.page("password.html", name=holder.name, link=link, shortest=accounts.SHORTEST_PASSWORD)


@router.post("/password/{link}")
def set_password(link: str, visit: Anyone) -> Response:
    def choose() -> Response:
        with visit.reading() as tx:
            accounts.refuse_own_invitation(tx, visit.user, link)
        if visit.form.text("password") != visit.form.text("repeat"):
            raise InvalidError(fault("passwords_differ", "The two passwords differ.", field="repeat"))
        visit.begin(accounts.set_password(visit.archive, link, visit.form.text("password"), visit.csrf.browser))
        return redirect(visit.home, done="password")

    if visit.user and visit.hold:  # The form's first sending has signed the user in.
        return redirect(visit.home)
    return visit.attempt(choose, lambda: show_password_form(link, visit))
