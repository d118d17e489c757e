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
Begin with `ApiRoute.run`.
"""

import inspect
from collections.abc import Callable, Iterable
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
from app.services.core.caching import Revision
from app.services.core.listing import Page
from app.services.core.retries import Answer, KeyedRequest
from app.services.lists.rendering import MEDIA_TYPES

ItemT = TypeVar("ItemT")

PREFIX = "/api/v1"
_JSON_HEADERS = {"Content-Type": "application/json"}


def api_router(tag: str, prefix: str = PREFIX) -> Router:
    """Return a new router for API routes, which stand under the heading `tag` in /docs."""
    return Router(ApiRoute, prefix, tags=[tag])


class Listing(BaseModel, Generic[ItemT]):
    """One page of a list."""

    items: list[ItemT]
    next: str | None = Field(description="The next page's URL.")


def listing_fields(request: Request, page: Page[Any]) -> dict[str, Any]:
    """Return the fields of a `Listing` for this page: its items, and the next page's URL if there is one."""
    if not page.following:
        return {"items": page.items, "next": None}
    return {"items": page.items, "next": site_url(request) + with_query(request, **page.following)}


class ApiRoute(Route):
    """Checks the token, calls its function in a transaction, and sends the result as JSON or as a file."""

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
        is_cached: bool = False,
        asks: bool = False,
        **options: Any,
    ) -> None:
        """Make a route from the function's signature and these options, and describe it for the OpenAPI schema.

        - `creates` is the address of the things that a 201's Location names.
        - `media_type` is that of the file that it always answers with.
        - `errors` are statuses that the route's shape does not show.
        - An answer that `is_cached` is served from memory until the archive changes.
        - The schema gives `accept` and `rematch` to a route that `asks` questions.
        """
        takes = parameter_types(function)
        self._creates = creates
        self._is_cached = is_cached
        self._transaction_type = takes.get("tx")
        self._writes = self._transaction_type is Writing or "writer" in takes
        self._takes_key = self._writes and method == "POST"
        self._documents_if_match = self._writes and method != "GET" and writing.is_about_a_thing(path)
        self.needs_token = bool(needs) or self._writes or takes.get("actor") is Actor
        self._reads_token = self.needs_token or "actor" in takes

        defaults: dict[str, Any] = {
            "response_model": _response_model(function),
            "status_code": 201 if creates else 200,
            "operation_id": function.__name__,
            "takes_turns": method == "GET" or not self.needs_token,
            "dependencies": self._header_dependencies(),
        }
        if media_type:
            defaults["response_class"] = Response
        super().__init__(method, path, function, needs, **(defaults | options))

        openapi.describe_route(self, self._file_types(media_type), [*errors, *self._own_errors()], self._reads_token)
        if asks:
            openapi.describe_answers(self)

    def get_route_handler(self) -> Handler:
        """Return a handler that first checks the query. It reports a wrong token or role ahead of any bad input."""
        handler = super().get_route_handler()
        takes_answers = self.needs_token and self.method != "GET"

        async def handle_checked(request: Request) -> Response:
            """Check the query and run the route. If the input is refused, first raise any refusal of the token."""
            try:
                if request.scope["query_string"] and self.path.startswith(PREFIX):
                    request = parameters.check_query(request, self.query_names, takes_answers=takes_answers)
                return await handler(request)
            except (RequestValidationError, InvalidError, TooLargeError):
                await to_thread.run_sync(self._authenticate, request)
                raise

        return handle_checked

    def run(self, request: Request, offered: dict[str, Any]) -> Response:
        """Check the token, and carry the request out as a write or as a read."""
        actor = self._authenticate(request)
        if actor and self._writes:
            return self._write(request, actor, offered)
        return self._read(request, actor, offered)

    def _authenticate(self, request: Request) -> Actor | None:
        """Return the token's user, or None if the route reads no token or an optional one was not sent.

        Refuse a wrong token or a missing one that is needed (401), and a user without the route's permission (403).
        A route that names no permission needs `USE_API`, so a backup's token opens only what names `FETCH_BACKUP`.
        """
        token = _bearer_token(request) if self._reads_token else ""
        if not token:
            if self.needs_token:
                raise UnauthenticatedError(fault("missing_token", "Send the header Authorization: Bearer TOKEN."))
            return None
        actor = accounts.authenticate(request.app.state.archive, token)
        actor.authorise(self.needs or Permission.USE_API)
        return actor

    # Reading

    def _read(self, request: Request, actor: Actor | None, offered: dict[str, Any]) -> Response:
        """Run the function, in a snapshot if it takes one, and return its result as a response."""
        archive: Archive = offered["archive"]
        transaction = archive.reading() if self._transaction_type else nullcontext()
        with transaction as tx:
            result = call_with_offered(self.function, offered | {"tx": tx, "actor": actor})
            revision = tx.revision if tx and self._is_cached else None
        if isinstance(result, Response):
            return result
        if isinstance(result, FinishedAnswer):
            return result.respond_to(request)
        return self._respond(request, self._make_answer(request, result), revision)

    # Writing

    def _write(self, request: Request, actor: Actor, offered: dict[str, Any]) -> Response:
        """Run the function under the write lock, and commit. A retry gets the first answer, and runs nothing.

        If the request has a key, its answer is stored in the same transaction.
        """
        keyed = None
        if self._takes_key:
            keyed = writing.keyed_request(request, self.path, actor, _bearer_token(request), offered)
        if keyed:
            earlier = self._earlier_answer(request, keyed, offered)
            if earlier:
                return self._respond(request, earlier)

        accepted = request.scope.get(parameters.ACCEPTED_KEY, ())
        conditions_hold = partial(self._conditions_hold, request, offered)
        try:
            with Writer(offered["archive"], actor, accepted, keyed, conditions_hold) as writer:
                tx = writer.begin() if self._transaction_type else None
                supplied = {"tx": tx, "actor": actor, "writer": writer, "has_new_key": keyed is not None}
                result = call_with_offered(self.function, offered | supplied)
                answer = self._make_answer(request, result)
                writer.store_for_retry(answer)
        except AlreadyAnsweredError as overtaken:
            answer = overtaken.first
        return self._respond(request, answer)

    def _earlier_answer(self, request: Request, keyed: KeyedRequest, offered: dict[str, Any]) -> Answer | None:
        """Return the answer for a key that was used before, or None for a new key. Refuse one with other content."""
        archive: Archive = offered["archive"]
        with archive.reading() as tx:
            if first := retries.answer_to(tx, keyed):
                return first
            result = old_keys.find_earlier_result(tx, keyed, offered)
            return self._make_answer(request, result) if result else None

    def _conditions_hold(self, request: Request, offered: dict[str, Any], tx: Writing) -> bool:
        """Return whether `If-Match` and `If-None-Match` let the write go on, by the ETags that reading would give."""
        if self.method == "GET" or not responses.has_preconditions(request):
            return True
        reads = {
            route.path: route for route in request.app.routes if isinstance(route, ApiRoute) and route.is_plain_get
        }
        ids = {name: offered[name] for name in self.param_convertors}
        paths = [path for path in writing.paths_with_etags(self.path) if path in reads]
        tags = [reads[path].current_tag(request, ids, tx) for path in paths]
        current_tags = [tag for tag in tags if tag]
        if not responses.if_match_holds(request, current_tags):
            return False
        nearest_exists = bool(tags) and tags[0] is not None
        return responses.if_none_match_holds(request, current_tags, exists=nearest_exists)

    @cached_property
    def is_plain_get(self) -> bool:
        """Return whether this is a GET that only reads, and needs no query."""
        return self.method == "GET" and not self._writes and parameters.default_arguments(self.dependant) is not None

    def current_tag(self, request: Request, ids: dict[str, Any], tx: Writing) -> str | None:
        """Run this GET in a writer's transaction, with the path's `ids` and no query, and return its ETag.

        Return an empty text if its answer has no ETag, and None if it finds nothing or is forbidden to the writer.
        """
        plain_request = Request({**request.scope, "path": self.path_format.format(**ids), "query_string": b""})
        defaults = parameters.default_arguments(self.dependant) or {}
        offered = defaults | ids | {"request": plain_request, "tx": tx, "actor": tx.actor}
        try:
            if self.needs:
                tx.actor.authorise(self.needs)
            result = call_with_offered(self.function, offered)
        except (NotFoundError, ForbiddenError):
            return None
        if isinstance(result, Response):
            return ""
        return _with_etag(self._make_answer(plain_request, result)).tag

    # Answering

    def _make_answer(self, request: Request, result: Any) -> Answer:
        """Return the status, the headers and the JSON for what the function has returned."""
        content = listing_fields(request, result) if isinstance(result, Page) else result
        body = self._as_json(content)
        headers = {}
        if hasattr(result, "version"):  # If-Match compares the version, and caches compare all that is shown.
            checksum = crc32(self._as_json(result, exclude={"warnings", "rerated"}))
            headers["ETag"] = f'"{result.version}-{checksum:x}"'
        if self._creates and result.id:
            headers["Location"] = f"{PREFIX}{self._creates}/{result.id}"
            return Answer(201, headers, body)
        has_stored_nothing = self._creates or getattr(result, "dry_run", False)
        if has_stored_nothing:
            return Answer(200, headers, body)
        return Answer(self.status_code or 200, headers, body)

    def _respond(self, request: Request, answer: Answer, revision: Revision | None = None) -> Response:
        """Return the answer as a response. A GET's has an ETag, and with a `revision` it is also cached."""
        if self.method != "GET":
            return Response(answer.body, answer.status, _JSON_HEADERS | answer.headers)
        finished = _with_etag(answer)
        if revision:
            readers.cache_answer(request, revision, finished)
        return finished.respond_to(request)

    def _as_json(self, content: object, exclude: set[str] | None = None) -> bytes:
        """Return the content as JSON, by the route's response model. Raise `TypeError` if it does not fit that."""
        if self.response_field:
            checked, errors = self.response_field.validate(content)
            if not errors:
                return self.response_field.serialize_json(checked, exclude=exclude)
        raise TypeError(f"{self.name} does not answer as its signature says.")

    # The schema

    def _header_dependencies(self) -> list[Any]:
        """Return the dependencies that declare `Idempotency-Key` and `If-Match`, where the route takes them."""
        dependencies = []
        if self._takes_key:
            dependencies.append(Depends(writing.declare_key_header))
        if self._documents_if_match:
            dependencies.append(Depends(writing.declare_if_match_header))
        return dependencies

    def _file_types(self, media_type: str | None) -> Iterable[str]:
        """Return the media types of the files that the route can answer with: its own, or every `format`'s."""
        if media_type:
            return [media_type]
        if "format" in self.query_names:
            return MEDIA_TYPES.values()
        return []

    def _own_errors(self) -> list[int]:
        """Return which of 409, 412 and 429 the route can give, by whether it writes and whether it makes files."""
        statuses = []
        if self.needs_token and (self.method != "GET" or self._transaction_type is Writing):
            statuses.append(409)
        if self._documents_if_match:
            statuses.append(412)
        if FinishedAnswer in _return_types(self.function):
            statuses.append(429)
        return statuses


def _return_types(function: Callable[..., object]) -> tuple[Any, ...]:
    """Return the members of the function's return annotation if that is a union, and otherwise that one type."""
    annotation = inspect.signature(function).return_annotation
    if get_origin(annotation) in (Union, UnionType):
        return get_args(annotation)
    return (annotation,)


def _response_model(function: Callable[..., object]) -> Any:
    """Return the type of the JSON that a route's function answers with, or None if it answers only with a file."""
    returned = _return_types(function)[0]
    if returned in (Response, FinishedAnswer):
        return None
    if get_origin(returned) is Page:
        return Listing[get_args(returned)]  # type: ignore[misc]
    return returned


def _bearer_token(request: Request) -> str:
    """Return the token in the Authorization header, or an empty text."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _with_etag(answer: Answer) -> FinishedAnswer:
    """Return a GET's answer ready to send. Without a version of its own, its ETag follows its body."""
    return FinishedAnswer(answer.body, _JSON_HEADERS, answer.headers.get("ETag", "").strip('"'))
