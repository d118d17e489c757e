"""A page's route: who may open it or send its form, and what its function is given.

| In the signature | Means |
|---|---|
| `visit`, `form` | The `Visit`, and what it sent |
| `tx: Reading` | A snapshot, for as long as the page takes |
| `tx: Writing` | The form is carried out once, with `Visit.change` |
"""

from collections.abc import AsyncIterator, Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, cast

from anyio import to_thread
from fastapi import Depends, Request, Response
from starlette.datastructures import ImmutableMultiDict

from app.faults import ConflictError, ForbiddenError, RefusalError, fault
from app.http.problems import describe_error
from app.http.readers import SESSION_COOKIE
from app.http.routes import Route, Router, call_with_offered, parameter_types
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.imports.reading import UPLOAD_BYTES
from app.web.form import read_json
from app.web.visit import SignInNeededError, Visit

_MOST_FIELDS = 12_000
"""The form for places has five for each row."""
_EXPIRED = fault("csrf", "The form has expired, so nothing was saved. Check it, and send it again.")
_WELCOME_BACK = fault(
    "signed_in_again", "You are signed in again. Nothing is saved yet: check the form, and send it again."
)


class PageRoute(Route):
    def __init__(
        self,
        method: str,
        path: str,
        function: Callable[..., object],
        needs: Permission | None,
        *,
        again: Callable[..., Response] | None = None,
        is_visit: bool = True,
        **options: Any,
    ) -> None:
        """`again` shows the form once more, with a refusal. A frame or a feed is no visit, and reads no cookie."""
        self._again = again
        options |= {"dependencies": [Depends(self._open_visit)] if is_visit else [], "include_in_schema": False}
        super().__init__(method, path, function, needs, takes_turns=method == "GET", **options)

    async def _open_visit(self, request: Request) -> AsyncIterator[None]:
        visit = request.state.visit = Visit(request)
        if SESSION_COOKIE in request.cookies:
            await to_thread.run_sync(visit.find_user)
        if self.needs and (visit.user or self.method == "GET"):
            visit.actor.authorise(self.needs)
        if self.method == "GET":
            yield
            return
        if request.headers.get("sec-fetch-site") == "cross-site":
            raise ForbiddenError(_EXPIRED)
        async with request.form(max_files=1, max_fields=_MOST_FIELDS, max_part_size=UPLOAD_BYTES) as visit.form.sent:
            visit.form.unpack_choices()
            is_trusted = visit.csrf.is_valid(visit.user, visit.form.text("csrf"))
            if self.needs and "typed" in visit.form.sent:
                await to_thread.run_sync(_resume, visit, is_trusted)
                visit.actor.authorise(self.needs)
            elif self.needs and not visit.user:
                raise SignInNeededError(visit.form.pairs() if visit.form.text("form_id") else None)
            elif not is_trusted:
                visit.blocked_by = ForbiddenError(_EXPIRED)
            yield

    def run(self, request: Request, offered: dict[str, Any]) -> Response:
        def answer(function: Callable[..., Any]) -> Response:
            if (transaction := parameter_types(function).get("tx")) is Writing:
                return visit.change(lambda tx: call_with_offered(function, offered | {"tx": tx}))
            with offered["archive"].reading() if transaction else nullcontext() as tx:
                return cast(Response, call_with_offered(function, offered | {"tx": tx}))

        if self.dependencies:
            visit: Visit = request.state.visit
            offered |= {"visit": visit, "form": visit.form}
        if self._again:
            return visit.attempt(partial(answer, self.function), partial(answer, self._again))
        return answer(self.function)


def page_router(prefix: str = "", **shared: Any) -> Router:
    return Router(PageRoute, prefix, **shared)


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
            visit.form.error = describe_error(error)
            raise SignInNeededError(typed) from None
    visit.form.sent, visit.blocked_by = ImmutableMultiDict(typed), ConflictError(_WELCOME_BACK)
