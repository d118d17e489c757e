"""Who may open a page or send a form."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Request
from starlette.datastructures import ImmutableMultiDict

from app.faults import ConflictError, ForbiddenError, RefusalError, fault
from app.http.problems import response_to
from app.http.readers import SESSION, TurnTakingRoute
from app.services.core.actors import Permission
from app.services.imports.reading import UPLOAD_BYTES
from app.web.form import read_json
from app.web.visit import SignInNeededError, Visit

_MOST_FIELDS = 12_000
"""The form for places has five for each row."""
_EXPIRED = fault("csrf", "The form has expired, so nothing was saved. Check it, and send it again.")
_WELCOME_BACK = fault(
    "signed_in_again", "You are signed in again. Nothing is saved yet: check the form, and send it again."
)


def page_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=TurnTakingRoute, include_in_schema=False)


def needs(permission: Permission | None) -> Any:
    """For `Annotated[Visit, ...]`: the visit of a user with this permission, with its form read and checked."""

    async def open_visit(request: Request) -> AsyncIterator[Visit]:
        visit = request.state.visit = Visit(request)
        if SESSION in request.cookies:
            await to_thread.run_sync(visit.find_user)
        if permission and (visit.user or request.method != "POST"):
            visit.actor.authorise(permission)
        if request.method != "POST":
            yield visit
            return
        if request.headers.get("sec-fetch-site") == "cross-site":
            raise ForbiddenError(_EXPIRED)
        async with request.form(max_files=1, max_fields=_MOST_FIELDS, max_part_size=UPLOAD_BYTES) as visit.form.sent:
            is_trusted = visit.csrf.fits(visit.user, visit.form.text("csrf"))
            if permission and "typed" in visit.form.sent:
                await to_thread.run_sync(_resume, visit, is_trusted)
                visit.actor.authorise(permission)
            elif permission and not visit.user:
                raise SignInNeededError(visit.form.pairs() if visit.form.text("form_id") else None)
            elif not is_trusted:
                visit.hold = ForbiddenError(_EXPIRED)
            yield visit

    return Depends(open_visit)


def _resume(visit: Visit, is_trusted: bool) -> None:
    """The sign-in form has come back with what was typed before it.

    That is only shown again, since it may have come from another site.
    """
    given = read_json(visit.form.text("typed"))
    pairs = [each for each in given if isinstance(each, list) and len(each) == 2] if isinstance(given, list) else []
    typed = [(str(name), str(value).encode(errors="replace").decode()) for name, value in pairs]
    if visit.user is None:
        try:
            if not is_trusted:
                raise ForbiddenError(_EXPIRED)
            visit.sign_in()
        except RefusalError as error:
            visit.form.error = response_to(error)
            raise SignInNeededError(typed) from None
    visit.form.sent, visit.hold = ImmutableMultiDict(typed), ConflictError(_WELCOME_BACK)


Anyone = Annotated[Visit, needs(None)]
