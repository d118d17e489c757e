"""The site: Jinja pages over the same services as the API. Every page works without scripts.

The rules, and the check of who may change what, are left to `app.services`. What the site shares with the API is left
to `app.http`. Every text passes through `_()` or `phrase()`, and app/locale/nb.po translates it.

Terms: a *visit* is one request to the site. A *page function* shows a page, or carries out a *form* that was sent.
A form that is refused is shown *again*, with its faults and with what was typed.

Begin with `route`, which gives each function in `pages` its `Visit`, its `Form` and its transaction. The function
reads the form, calls a service, and fills in one of the `templates`. This module answers a request that has failed.
"""

import json
from contextlib import suppress

from fastapi import Request, Response
from starlette.datastructures import ImmutableMultiDict

from app.faults import RefusalError, UnauthenticatedError, fault
from app.http.guard import EMBED_PREFIX
from app.http.problems import describe_error
from app.services import federation
from app.web.links import here, redirect
from app.web.pages import ROUTES, other_sites
from app.web.visit import SignInNeededError, Visit


def error_page(request: Request, error: Exception) -> Response:
    """Answer a request that has failed with the error page, the sign-in form, or a redirect to a page that helps."""
    path = request.scope["path"]
    if path.startswith(EMBED_PREFIX):
        return other_sites.error_page(request, error)
    visit = getattr(request.state, "visit", None) or Visit(request)
    if isinstance(error, SignInNeededError):
        return _ask_to_sign_in(visit, error.typed)

    refusal = describe_error(error)
    visit.blocked_by = None
    visit.form.error = refusal
    if refusal.faults[0].code == "upload_gone":
        section = path.split("/")[1]
        return redirect(f"/{section}", done="upload_gone")
    if refusal.status == 405 and request.method == "GET":  # The address that a form is sent to.
        return redirect(_page_above(path), lang=request.query_params.get("lang"))
    if refusal.status == 404 and visit.user is None:  # An unknown address has passed no route.
        with suppress(RefusalError):
            visit.find_user()
            with visit.archive.checking() as tx:
                federation.refresh_site_name(tx)
    return visit.page("error.html")


def _ask_to_sign_in(visit: Visit, typed: list[tuple[str, str]] | None) -> Response:
    """Show the sign-in form with the `typed` fields hidden in it, or redirect to it if there is nothing to keep."""
    if typed is None:
        return redirect("/sign-in", next=here(visit.request))
    if visit.form.error is None:
        visit.form.sent = ImmutableMultiDict()
        expired = fault("sign_in_needed", "Your sign-in has expired. Sign in again: what you typed is kept.")
        visit.form.error = describe_error(UnauthenticatedError(expired))
    return visit.page("sign_in.html", typed=json.dumps(typed, ensure_ascii=False))


def _page_above(path: str) -> str:
    """Return the nearest address above `path` that shows a page, such as /matches/7 for /matches/7/void."""
    parent = path.rpartition("/")[0]
    while parent:
        if any(route.method == "GET" and route.path_regex.fullmatch(parent) for route in ROUTES):
            return parent
        parent = parent.rpartition("/")[0]
    return "/"
