"""The site: Jinja pages over the same services as the API. Every page works without scripts.

`pages` holds the routes. Each takes a `Visit` through `access`, reads its `form`, calls a service, and fills in one
of the `templates`. Every text passes through `_()` or `phrase()`, and app/locale/nb.po translates it.
"""

from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from app.faults import RefusalError
from app.http.problems import response_to
from app.web.links import here, redirect
from app.web.pages import ROUTERS
from app.web.visit import SignInNeededError, Visit


def mount(service: FastAPI) -> None:
    for router in ROUTERS:
        service.include_router(router, include_in_schema=False)
    service.mount("/static/swagger", StaticFiles(directory=str(files("fastapi_offline") / "static")))
    service.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))


def error_page(request: Request, error: Exception) -> Response:
    visit = getattr(request.state, "visit", None) or Visit(request)
    if isinstance(error, SignInNeededError):
        return redirect("/sign-in", next=here(request))
    visit.form.error = response_to(error)
    if visit.form.error.status == 404 and visit.user is None:  # An unknown address has passed no route.
        with suppress(RefusalError):
            visit.find_user()
    return visit.page("error.html")
