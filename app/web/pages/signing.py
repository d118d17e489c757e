"""Sign in, sign out, and set a password."""

from fastapi import APIRouter, Response

from app.faults import InvalidError, fault
from app.services.accounts import sign_in
from app.web.access import Anyone
from app.web.cookies import SESSION, set_cookie
from app.web.links import local_path, redirect
from app.web.visit import Visit

router = APIRouter()


def _signed_in(visit: Visit, session: str, response: Response) -> Response:
    return set_cookie(visit.request, response, SESSION, session, int(visit.archive.settings.session_hours * 3600))


@router.get("/sign-in")
def show_sign_in(visit: Anyone) -> Response:
    return visit.page("sign_in.html")


@router.post("/sign-in")
def start_session(visit: Anyone) -> Response:
    def start() -> Response:
        address = visit.request.client.host if visit.request.client else ""
        session = sign_in.sign_in(visit.archive, visit.form.text("name"), visit.form.text("password"), address)
        return _signed_in(visit, session, redirect(local_path(visit.form.text("next"))))

    return visit.attempt(start, lambda: show_sign_in(visit))


@router.post("/sign-out")
def end_session(visit: Anyone) -> Response:
    with visit.writing() as tx:
        sign_in.sign_out(tx, visit.request.cookies[SESSION])
    return set_cookie(visit.request, redirect("/", done="signed_out"), SESSION, "", 0)


@router.get("/password/{link}")
def show_password_form(link: str, visit: Anyone) -> Response:
    with visit.reading() as tx:
        holder = sign_in.link_holder(tx, link)
    return visit.page("password.html", name=holder.name, link=link, shortest=sign_in.SHORTEST_PASSWORD)


@router.post("/password/{link}")
def set_password(link: str, visit: Anyone) -> Response:
    def choose() -> Response:
        if visit.form.text("password") != visit.form.text("repeat"):
            raise InvalidError(fault("passwords_differ", "The two passwords differ.", field="repeat"))
        session = sign_in.set_password(visit.archive, link, visit.form.text("password"))
        return _signed_in(visit, session, redirect("/", done="password"))

    return visit.attempt(choose, lambda: show_password_form(link, visit))
