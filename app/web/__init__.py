"""The site: Jinja pages over the same services as the API. Every page works without scripts.

`pages` holds the routes. Each is given a `Visit` by `route`, reads its `form`, calls a service, and fills in one
of the `templates`. Every text passes through `_()` or `phrase()`, and app/locale/nb.po translates it.
"""

import json
import mimetypes
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import ImmutableMultiDict

from app.faults import RefusalError, UnauthenticatedError, fault
from app.http.guard import EMBED_PREFIX
from app.http.problems import describe_error
from app.web.links import here, redirect
from app.web.pages import ROUTES, other_sites
from app.web.visit import SignInNeededError, Visit

_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".csv": "text/csv"}
"""Python asks Windows' registry, which may call a script plain text. A browser would then refuse to run it."""


def mount(service: FastAPI) -> None:
    for suffix, media_type in _STATIC_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    service.mount("/static/swagger", StaticFiles(directory=str(files("fastapi_offline") / "static")))
    service.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))


def error_page(request: Request, error: Exception) -> Response:
    if request.scope["path"].startswith(EMBED_PREFIX):
        return other_sites.error_page(request, error)
    visit = getattr(request.state, "visit", None) or Visit(request)
    if isinstance(error, SignInNeededError):
        return _ask_to_sign_in(visit, error.typed)
    visit.blocked_by, visit.form.error = None, describe_error(error)
    if visit.form.error.faults[0].code == "upload_gone":
        return redirect("/" + request.scope["path"].split("/")[1], done="upload_gone")
    if visit.form.error.status == 405 and request.method == "GET":  # The address that a form is sent to.
        return redirect(_page_above(request.scope["path"]), lang=request.query_params.get("lang"))
    if visit.form.error.status == 404 and visit.user is None:  # An unknown address has passed no route.
        with suppress(RefusalError):
            visit.find_user()
    return visit.page("error.html")


def _ask_to_sign_in(visit: Visit, typed: list[tuple[str, str]] | None) -> Response:
    if typed is None:
        return redirect("/sign-in", next=here(visit.request))
    if visit.form.error is None:
        visit.form.sent = ImmutableMultiDict()
        ended = fault("sign_in_needed", "Your sign-in has expired. Sign in again: what you typed is kept.")
        visit.form.error = describe_error(UnauthenticatedError(ended))
    return visit.page("sign_in.html", typed=json.dumps(typed, ensure_ascii=False))


def _page_above(path: str) -> str:
    while path := path.rpartition("/")[0]:
        if any(route.method == "GET" and route.path_regex.fullmatch(path) for route in ROUTES):
            return path
    return "/"
