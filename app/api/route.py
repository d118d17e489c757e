"""A route of the API. Its function's signature says who may call it, in what transaction, and what it answers.

| In the signature | Means |
|---|---|
| `tx: Reading`, `tx: Writing` | A transaction, which commits before the answer leaves. Writing needs a token |
| `actor: Actor`, `actor: Actor | None` | The token's user. With None, a token is optional |
| `writer: Writer` | For a function that reads a file first, and then begins to write |
| `has_new_key: bool` | Whether the request has an `Idempotency-Key`. A retry never reaches the function |
| `-> Page[T]` | A list with the address of its next page |
| `-> T | FinishedAnswer` | JSON, or a file in the `format` that is asked for |

Every POST that writes takes an `Idempotency-Key`, and every write heeds `If-Match` and `If-None-Match`.
"""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property, partial
from types import UnionType
from typing import Any, Generic, TypeVar, Union, get_args, get_origin
from zlib import crc32

from anyio import to_thread
from fastapi import Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field

from app.api import old_keys, openapi, parameters, writing
from app.api.writing import AlreadyAnsweredError, Writer
from app.faults import ForbiddenError, InvalidError, NotFoundError, TooLargeError, UnauthenticatedError, fault
from app.http import readers, responses
from app.http.responses import FinishedAnswer
from app.http.routes import Handler, Route, Router, call_with_offered, parameter_types, site_url, with_query
from app.services import accounts
from app.services.core import retries
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Writing
from app.services.core.cache import Revision
from app.services.core.paging import Page
from app.services.core.retries import Answer
from app.services.lists.exports import MEDIA_TYPES

T = TypeVar("T")
PREFIX = "/api/v1"
_JSON = {"Content-Type": "application/json"}


class Listing(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The next page's URL.")


def listing_fields(request: Request, page: Page[Any]) -> dict[str, Any]:
    return {"items": page.items, "next": page.following and site_url(request) + with_query(request, **page.following)}


def _token(request: Request) -> str:
    """The bearer token, or an empty text."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _finished(answer: Answer) -> FinishedAnswer:
    """An answer to a GET. Without a version of its own, its ETag follows its body."""
    return FinishedAnswer(answer.body, _JSON, answer.headers.get("ETag", "").strip('"'))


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
        asked, gives = parameter_types(function), inspect.signature(function).return_annotation
        self._creates, self._is_kept, self._transaction = creates, is_kept, asked.get("tx")
        self._writes = self._transaction is Writing or "writer" in asked
        self._takes_key = self._writes and method == "POST"
        self.needs_token = bool(needs) or self._writes or asked.get("actor") is Actor
        self._reads_token = self.needs_token or "actor" in asked
        kinds = get_args(gives) if get_origin(gives) in (Union, UnionType) else (gives,)
        model = None if kinds[0] in (Response, FinishedAnswer) else kinds[0]
        if get_origin(model) is Page:
            model = Listing[get_args(model)]  # type: ignore[misc]
        dependencies = [Depends(writing.declare_key_header)] if self._takes_key else []
        if self._writes and method != "GET" and writing.is_about_a_thing(path):
            dependencies.append(Depends(writing.declare_if_match_header))
            errors += (412,)
        defaults: dict[str, Any] = {
            "response_model": model,
            "status_code": 201 if creates else 200,
            "operation_id": function.__name__,
            "takes_turns": method == "GET" or not self.needs_token,
            "dependencies": dependencies,
        } | ({"response_class": Response} if media_type else {})
        super().__init__(method, path, function, needs, **defaults | options)

        files = [media_type] if media_type else MEDIA_TYPES.values() if "format" in self.parameters else []
        if self.needs_token and (method != "GET" or self._transaction is Writing):
            errors += (409,)
        openapi.describe_route(self, files, errors + ((429,) if FinishedAnswer in kinds else ()), self._reads_token)
        if asks:
            openapi.describe_answers(self)

    def get_route_handler(self) -> Handler:
        handler, takes_answers = super().get_route_handler(), self.needs_token and self.method != "GET"

        async def telling_a_wrong_token_first(request: Request) -> Response:
            try:
                if request.scope["query_string"] and self.path.startswith(PREFIX):
                    request = parameters.check_query(request, self.parameters, takes_answers=takes_answers)
                return await handler(request)
            except (RequestValidationError, InvalidError, TooLargeError):
                await to_thread.run_sync(self._actor, request)
                raise

        return telling_a_wrong_token_first

    def _actor(self, request: Request) -> Actor | None:
        if self._reads_token and (token := _token(request)):
            actor = accounts.authenticate(request.app.state.archive, token)
            if self.needs:
                actor.authorise(self.needs)
            return actor
        if self.needs_token:
            raise UnauthenticatedError(fault("missing_token", "Send the header Authorization: Bearer TOKEN."))
        return None

    def run(self, request: Request, offered: dict[str, Any]) -> Response:
        actor = self._actor(request)
        if actor and self._writes:
            return self._write(request, actor, offered)
        with offered["archive"].reading() if self._transaction else nullcontext() as tx:
            made = call_with_offered(self.function, offered | {"tx": tx, "actor": actor})
            revision = tx.revision if tx and self._is_kept else None
        if isinstance(made, Response | FinishedAnswer):
            return made if isinstance(made, Response) else made.respond_to(request)
        return self._sent(request, self._answer(request, made), revision)

    def _write(self, request: Request, actor: Actor, offered: dict[str, Any]) -> Response:
        """Run the function, and keep its answer in the same transaction. A retry gets the first answer instead."""
        archive: Archive = offered["archive"]
        keyed = writing.keyed_request(request, self.path, actor, _token(request), offered) if self._takes_key else None
        if keyed:
            with archive.reading() as seen:
                if first := retries.answer_to(seen, keyed):
                    return self._sent(request, first)
                if made := old_keys.find_earlier_result(seen, keyed, offered):
                    return self._sent(request, self._answer(request, made))
        accepted = request.scope.get(parameters.ACCEPTED_KEY, ())
        try:
            with Writer(archive, actor, accepted, keyed, partial(self._conditions_hold, request, offered)) as writer:
                tx = writer.begin() if self._transaction else None
                supplied = {"tx": tx, "actor": actor, "writer": writer, "has_new_key": keyed is not None}
                answer = self._answer(request, call_with_offered(self.function, offered | supplied))
                writer.keep(answer)
        except AlreadyAnsweredError as overtaken:
            answer = overtaken.first
        return self._sent(request, answer)

    def _conditions_hold(self, request: Request, offered: dict[str, Any], tx: Writing) -> bool:
        """Whether `If-Match` and `If-None-Match` let the write go on."""
        if self.method == "GET" or not responses.has_preconditions(request):
            return True
        readings = {each.path: each for each in request.app.routes if isinstance(each, ApiRoute) and each.is_plain_get}
        ids = {name: offered[name] for name in self.param_convertors}
        tags = [readings[x].present_tag(request, ids, tx) for x in writing.paths_with_etags(self.path) if x in readings]
        present = [each for each in tags if each]
        exists = bool(tags) and tags[0] is not None
        is_unchanged = responses.if_match_holds(request, present)
        return is_unchanged and responses.if_none_match_holds(request, present, exists=exists)

    @cached_property
    def is_plain_get(self) -> bool:
        """It only reads, and needs no query."""
        return self.method == "GET" and not self._writes and parameters.default_arguments(self.dependant) is not None

    def present_tag(self, request: Request, ids: dict[str, Any], tx: Writing) -> str | None:
        """The ETag that this GET gives the writer, with no query. Empty if it has none, and None if it refuses."""
        scope = {"path": self.path_format.format(**ids), "query_string": b""}
        plain = Request({**request.scope, **scope})
        values = (
            (parameters.default_arguments(self.dependant) or {}) | ids | {"request": plain, "tx": tx, "actor": tx.actor}
        )
        try:
            if self.needs:
                tx.actor.authorise(self.needs)
            made = call_with_offered(self.function, values)
        except (NotFoundError, ForbiddenError):
            return None
        return "" if isinstance(made, Response) else _finished(self._answer(plain, made)).tag

    def _answer(self, request: Request, made: Any) -> Answer:
        """The status, the headers and the JSON for what the function has returned."""
        body = self._as_json(listing_fields(request, made) if isinstance(made, Page) else made)
        headers = {}
        if hasattr(made, "version"):  # If-Match compares the version, and caches compare all that is shown.
            shown = crc32(self._as_json(made, {"warnings", "rerated"}))
            headers["ETag"] = f'"{made.version}-{shown:x}"'
        if self._creates and made.id:
            return Answer(201, headers | {"Location": f"{PREFIX}{self._creates}/{made.id}"}, body)
        has_stored_nothing = self._creates or getattr(made, "dry_run", False)
        return Answer(200 if has_stored_nothing else self.status_code or 200, headers, body)

    def _sent(self, request: Request, answer: Answer, revision: Revision | None = None) -> Response:
        """The response. With a `revision`, it is also served from memory until the archive changes."""
        if self.method != "GET":
            return Response(answer.body, answer.status, _JSON | answer.headers)
        finished = _finished(answer)
        if revision:
            readers.cache_answer(request, revision, finished)
        return finished.respond_to(request)

    def _as_json(self, content: object, without: set[str] | None = None) -> bytes:
        if not self.response_field or (checked := self.response_field.validate(content))[1]:
            raise TypeError(f"{self.name} does not answer as its signature says.")
        return self.response_field.serialize_json(checked[0], exclude=without)


def api_router(tag: str, prefix: str = PREFIX) -> Router:
    return Router(ApiRoute, prefix, tags=[tag])
