"""A route of the API. Its function's signature says who may call it, in what transaction, and what it answers.

| In the signature | Means |
|---|---|
| `tx: Reading`, `tx: Writing` | A transaction, which commits before the answer leaves. Writing needs a token |
| `actor: Actor`, `actor: Actor | None` | The token's user. With None, a token is optional |
| `accepted: Accepted` | The query's answers, for a function that begins its own transaction |
| `-> Page[T]` | A list with the address of its next page |
| `-> T | FinishedAnswer` | JSON, or a file in the `format` that is asked for |
"""

import inspect
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from types import UnionType
from typing import Any, Generic, TypeVar, Union, get_args, get_origin
from zlib import crc32

from anyio import to_thread
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field

from app.api import openapi, query
from app.faults import InvalidError, TooLargeError, UnauthenticatedError, fault
from app.http import readers
from app.http.addresses import site_url, with_query
from app.http.finished import FinishedAnswer
from app.http.routes import Handler, Route, Router, asked_by, call
from app.services import accounts
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.paging import Page
from app.services.lists.exports import MEDIA_TYPES

T = TypeVar("T")
PREFIX = "/api/v1"
Accepted = Collection[str]
_JSON = {"Content-Type": "application/json"}


class Listing(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The next page's URL.")


def listing(request: Request, page: Page[Any]) -> dict[str, Any]:
    return {"items": page.items, "next": page.following and site_url(request) + with_query(request, **page.following)}


class ApiRoute(Route):
    def __init__(
        self,
        method: str,
        path: str,
        function: Callable[..., object],
        needs: Permission | None,
        *,
        creates: str | None = None,
        media_type: str | None = None,
        errors: tuple[int, ...] = (),
        is_kept: bool = False,
        asks: bool = False,
        **options: Any,
    ) -> None:
        """`creates` is the address of the things that a 201's Location names. `media_type` is that of a file.

        `errors` are statuses that the route's shape does not show. An answer that `is_kept` is served from memory.
        The schema gives `accept` and `rematch` to a route that `asks` questions.
        """
        asked, gives = asked_by(function), inspect.signature(function).return_annotation
        self._creates, self._is_kept, self._transaction = creates, is_kept, asked.get("tx")
        self.needs_token = bool(needs) or self._transaction is Writing or asked.get("actor") is Actor
        self._reads_token = self.needs_token or "actor" in asked
        kinds = get_args(gives) if get_origin(gives) in (Union, UnionType) else (gives,)
        model = None if kinds[0] in (Response, FinishedAnswer) else kinds[0]
        if get_origin(model) is Page:
            model = Listing[get_args(model)]  # type: ignore[misc]
        defaults: dict[str, Any] = {
            "response_model": model,
            "status_code": 201 if creates else 200,
            "operation_id": function.__name__,
            "takes_turns": method == "GET" or not self.needs_token,
        } | ({"response_class": Response} if media_type else {})
        super().__init__(method, path, function, needs, **defaults | options)

        files = [media_type] if media_type else MEDIA_TYPES.values() if "format" in self.parameters else []
        if self.needs_token and (method != "GET" or self._transaction is Writing):
            errors += (409,)
        openapi.describe(self, files, errors + ((429,) if FinishedAnswer in kinds else ()), self._reads_token)
        if asks:
            openapi.describe_answers(self)

    def get_route_handler(self) -> Handler:
        handler, takes_answers = super().get_route_handler(), self.needs_token and self.method != "GET"

        async def telling_a_wrong_token_first(request: Request) -> Response:
            try:
                if request.scope["query_string"] and self.path.startswith(PREFIX):
                    request = query.sifted(request, self.parameters, takes_answers=takes_answers)
                return await handler(request)
            except (RequestValidationError, InvalidError, TooLargeError):
                await to_thread.run_sync(self._actor, request)
                raise

        return telling_a_wrong_token_first

    def _actor(self, request: Request) -> Actor | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if self._reads_token and scheme.lower() == "bearer" and token.strip():
            actor = accounts.authenticate(request.app.state.archive, token.strip())
            if self.needs:
                actor.authorise(self.needs)
            return actor
        if self.needs_token:
            raise UnauthenticatedError(fault("missing_token", "Send the header Authorization: Bearer TOKEN."))
        return None

    def _begun(
        self, archive: Archive, actor: Actor | None, accepted: Accepted
    ) -> AbstractContextManager[Reading | None]:
        if actor and self._transaction is Writing:
            return archive.writing(actor, accepted)
        return archive.reading() if self._transaction else nullcontext()

    def run(self, request: Request, offered: dict[str, Any]) -> Response:
        actor, accepted = self._actor(request), request.scope.get(query.ACCEPTED, ())
        with self._begun(offered["archive"], actor, accepted) as tx:
            made = call(self.function, offered | {"tx": tx, "actor": actor, "accepted": accepted})
            revision = tx.revision if tx and self._is_kept else None
        if isinstance(made, Response | FinishedAnswer):
            return made if isinstance(made, Response) else made.to(request)
        body, tag = self._as_json(listing(request, made) if isinstance(made, Page) else made), ""
        if hasattr(made, "version"):  # If-Match compares the version, and caches compare all that is shown.
            tag = f"{made.version}-{crc32(self._as_json(made, {'warnings', 'rerated'})):x}"
        if self.method == "GET":
            answer = FinishedAnswer(body, _JSON, tag)
            if revision:
                readers.keep(request, revision, answer)
            return answer.to(request)
        headers = _JSON | ({"ETag": f'"{tag}"'} if tag else {})
        if self._creates and made.id:
            return Response(body, 201, headers | {"Location": f"{PREFIX}{self._creates}/{made.id}"})
        return Response(
            body, 200 if self._creates or getattr(made, "dry_run", False) else self.status_code or 200, headers
        )

    def _as_json(self, content: object, without: set[str] | None = None) -> bytes:
        if not self.response_field or (checked := self.response_field.validate(content))[1]:
            raise TypeError(f"{self.name} does not answer as its signature says.")
        return self.response_field.serialize_json(checked[0], exclude=without)


def api_router(tag: str, prefix: str = PREFIX) -> Router:
    return Router(ApiRoute, prefix, tags=[tag])
