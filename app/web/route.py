"""A page's route: who may open the page or send its form, and what its function is given.

| In the signature | Means |
|---|---|
| `visit`, `form` | The `Visit`, and the `Form` that it sent |
| `tx: Reading` | A snapshot, for as long as the page takes |
| `tx: Writing` | The form is carried out once, with `Visit.change` |
"""

from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, cast

from anyio import to_thread
from fastapi import Depends, Request, Response
from starlette.datastructures import ImmutableMultiDict

from app.faults import ConflictError, ForbiddenError, RefusalError, fault
from app.http.problems import describe_error
from app.http.readers import SESSION_COOKIE
from app.http.routes import Route, Router, call_with_offered, parameter_types
from app.services import federation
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


def page_router(prefix: str = "", **shared: Any) -> Router:
    """Return a router for one module's pages. Each of its routes gets the `shared` options of `PageRoute`."""
    return Router(PageRoute, prefix, **shared)


class PageRoute(Route):
    """The route of a page, or of the address that a form is sent to.

    `needs` is the permission that the user must have. `again` is the page function that shows the form once more when
    it is refused. A frame or a feed has `is_visit=False`: it gets no `Visit`, and reads no cookie.
    """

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
        self._again = again
        options["dependencies"] = [Depends(self._open_visit)] if is_visit else []
        options["include_in_schema"] = False
        options.setdefault("takes_turns", method == "GET")
        super().__init__(method, path, function, needs, **options)

    async def _open_visit(self, request: Request) -> AsyncIterator[None]:
        """Make the request's `Visit`, check the user's permission, and hold a sent form open while the route runs.

        A form that the browser says comes from another site is refused unread.
        """
        visit = Visit(request)
        request.state.visit = visit
        if SESSION_COOKIE in request.cookies:
            await to_thread.run_sync(visit.find_user)
        if self.needs and (visit.user or self.method == "GET"):
            visit.actor.authorise(self.needs)
        if self.method == "GET":
            yield
            return
        if request.headers.get("sec-fetch-site") == "cross-site":
            raise ForbiddenError(_EXPIRED)
        async with request.form(max_files=1, max_fields=_MOST_FIELDS, max_part_size=UPLOAD_BYTES) as sent:
            visit.form.sent = sent
            visit.form.unpack_choices()
            await self._check_sender(visit)
            yield

    async def _check_sender(self, visit: Visit) -> None:
        """Ask for a sign-in where the form needs one, and block a form that may only be shown again.

        That is one whose CSRF token is wrong, or one that has waited while its user signed in.
        """
        form = visit.form
        is_trusted = visit.csrf.is_valid(visit.user, form.text("csrf"))
        if self.needs and "typed" in form.sent:
            await to_thread.run_sync(_sign_in_and_restore_form, visit, is_trusted)
            visit.actor.authorise(self.needs)
        elif self.needs and not visit.user:
            typed = form.pairs() if form.text("form_id") else None
            raise SignInNeededError(typed)
        elif not is_trusted:
            visit.blocked_by = ForbiddenError(_EXPIRED)

    def run(self, request: Request, offered: dict[str, Any]) -> Response:
        """Call the page function. If it is refused and the route has an `again`, answer with that instead."""
        if self.dependencies:
            visit: Visit = request.state.visit
            offered |= {"visit": visit, "form": visit.form}
        if self.method == "GET" and "tx" not in parameter_types(self.function):  # Others read it in their own.
            with offered["archive"].checking() as tx:
                federation.refresh_site_name(tx)
        answer = partial(_call_in_transaction, self.function, offered)
        if self._again:
            return visit.attempt(answer, partial(_call_in_transaction, self._again, offered))
        return answer()


def _call_in_transaction(function: Callable[..., Any], offered: dict[str, Any]) -> Response:
    """Call a page function with the `offered` values that it asks for, in the transaction that its `tx` names."""

    def call_with(tx: object) -> Response:
        """Call the function in this transaction."""
        return cast(Response, call_with_offered(function, offered | {"tx": tx}))

    transaction = parameter_types(function).get("tx")
    if transaction is None:
        return call_with(None)
    if transaction is Writing:
        visit: Visit = offered["visit"]
        return visit.change(call_with)
    with offered["archive"].reading() as tx:
        federation.refresh_site_name(tx)
        return call_with(tx)


def _sign_in_and_restore_form(visit: Visit, is_trusted: bool) -> None:
    """Sign the user in from the sign-in form, and put back the form that they had typed before it.

    That form is only shown again, since it may have come from another site. If signing in fails, this asks for it anew.
    """
    typed = _read_typed_fields(visit.form.text("typed"))
    if visit.user is None:
        try:
            if not is_trusted:
                raise ForbiddenError(_EXPIRED)
            visit.sign_in()
        except RefusalError as error:
            visit.form.error = describe_error(error)
            raise SignInNeededError(typed) from None
    visit.form.sent = ImmutableMultiDict(typed)
    visit.blocked_by = ConflictError(_WELCOME_BACK)


def _read_typed_fields(text: str) -> list[tuple[str, str]]:
    """Return the pairs of name and value in a JSON list. Whatever else the text holds is left out."""
    items = read_json(text)
    if not isinstance(items, list):
        return []
    pairs = [item for item in items if isinstance(item, list) and len(item) == 2]
    return [(str(name), str(value).encode(errors="replace").decode()) for name, value in pairs]
