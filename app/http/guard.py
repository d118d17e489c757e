"""The middleware that every request passes.

It gives the request an id, holds it to the limits of size and time, adds the headers that say who may read, cache or
frame the response, and records the request in the log and in the metrics.
"""

import asyncio
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from secrets import token_hex
from time import perf_counter
from urllib.parse import quote, urlsplit, urlunsplit

from fastapi import Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.disk import is_lack_of_room
from app.faults import InvalidError, RefusalError, fault
from app.http import metrics
from app.http.problems import TransportError
from app.http.responses import IS_HEAD_KEY
from app.http.routes import BODY_LIMIT_KEY, ORDINARY_BYTES, Route, RouteIndex, site_url, too_large

log = logging.getLogger("nbf.requests")

Headers = list[tuple[bytes, bytes]]

CLIENT_LEFT = 499
"""The status in the log and the metrics for a client that left before its answer."""
EMBED_PREFIX = "/embed/"
"""Other sites may frame the pages under this path, and no others."""

HEADER_BYTES = 64 * 1024
SECONDS_TO_START = 20
"""A body has this long to arrive, and more for each byte that has come."""
_SLOWEST_BYTES_A_SECOND = 20_000
_ENVELOPE_BYTES = 32 * 1024
"""Room for what a multipart form wraps around its file."""
_MOST_DRAINED_BYTES = 64 * 1024 * 1024
_DRAINING_SECONDS = 10

_TOO_SLOW = fault("too_slow", "The request took too long to arrive.")
_LONG_HEADERS = fault("headers_too_large", "The address and the headers are longer than the limit of 64 KB.")
_LOST_BODY = fault(
    "body_lost",
    "The server lost the request's body, because of its Upgrade header. Send it without that header, "
    "or start the server with nbf-rating serve.",
)
_VALID_REQUEST_ID = re.compile(rb"[\w.-]{8,64}")
_COMPRESSION_MARK = re.compile(rb'-+(?:gzip|deflate|br|zstd)(?=")')
"""What a proxy that compresses an answer adds to its ETag, as Apache does."""

_PATHS_FOR_OTHER_SITES = ("/api/", "/feed.atom", "/calendar.ics")
_CONTENT_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    b"manifest-src 'self'; form-action 'self'; base-uri 'none'"
)
_ANY_ORIGIN_HEADERS = [
    (b"access-control-allow-origin", b"*"),
    (b"access-control-expose-headers", b"Content-Disposition, ETag, Retry-After"),
]
_PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Methods": "GET, HEAD",
    "Access-Control-Allow-Headers": "Cache-Control, Content-Type, If-None-Match, X-Request-Id",
    "Access-Control-Max-Age": "86400",
}
"""Without Authorization, so no token crosses. A browser sends no cookie where the origin is `*`."""


class Guard:
    """The ASGI middleware around the whole service. `on_error` makes the response to an error that reaches it."""

    def __init__(self, app: ASGIApp, on_error: Callable[[Request, Exception], Response], routes: RouteIndex) -> None:
        self.app = app
        self.on_error = on_error
        self.routes = routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve one request within its limits, turn any error into a response, and record the outcome."""
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = perf_counter()
        method = scope["method"]
        headers = dict(scope["headers"])
        request_id = _request_id(headers)
        routes = self.routes.at(scope["path"])

        if _came_by_https(headers):
            scope = {**scope, "scheme": "https"}
        if b"if-none-match" in headers or b"if-match" in headers:
            scope = {**scope, "headers": _with_our_own_etags(scope["headers"])}
        scope[BODY_LIMIT_KEY] = routes[method].most_bytes if method in routes else ORDINARY_BYTES
        if method == "HEAD":  # The server leaves the body out.
            scope = {**scope, "method": "GET", IS_HEAD_KEY: True}

        body = _LimitedBody(receive, scope[BODY_LIMIT_KEY], headers)
        sender = _ResponseSender(scope, send, body, routes, request_id)
        try:
            _check_address_and_headers(scope)
            respond = await _ready_response(scope, routes) or self.app
            await respond(scope, body.receive, sender.send)
        except Exception as error:
            is_expected = isinstance(error, RefusalError | TransportError) or is_lack_of_room(error)
            if not is_expected:
                log.exception("id=%s failed", request_id)
            if sender.status is not None:  # The response has begun, so it is too late for another.
                raise
            response = self.on_error(Request(scope), error)
            await response(scope, body.receive, sender.send)
        finally:
            seconds = perf_counter() - started
            status = sender.status or CLIENT_LEFT
            route = routes.get(scope["method"])
            metrics.record_request(method, route.path if route else "other", status, seconds)
            if log.isEnabledFor(logging.INFO):
                log.info("id=%s %s %s %d %.0fms", request_id, method, _loggable(scope["path"]), status, seconds * 1000)


def _request_id(headers: dict[bytes, bytes]) -> str:
    """Return the request's own X-Request-Id if it is well formed, and otherwise a new random id."""
    sent = headers.get(b"x-request-id", b"")
    if _VALID_REQUEST_ID.fullmatch(sent):
        return sent.decode()
    return token_hex(8)


def _came_by_https(headers: dict[bytes, bytes]) -> bool:
    """Return whether a proxy's headers say that the client used HTTPS.

    Its word is taken from any address, since a false one can only make cookies and links safer.
    """
    if headers.get(b"x-forwarded-proto", b"").lower().startswith(b"https"):
        return True
    forwarded = headers.get(b"forwarded", b"").lower().replace(b'"', b"")
    first_hop, _, _ = forwarded.partition(b",")
    return b"proto=https" in first_hop


def _with_our_own_etags(headers: Headers) -> Headers:
    """Return a request's headers with the ETags in its conditions as the service gave them, without a proxy's mark."""
    restored = []
    for name, value in headers:
        if name in (b"if-none-match", b"if-match"):
            value = _COMPRESSION_MARK.sub(b"", value)
        restored.append((name, value))
    return restored


def _check_address_and_headers(scope: Scope) -> None:
    """Refuse an address and headers that are too long (431), and a query that holds a NUL (422)."""
    address_bytes = len(scope["path"]) + len(scope["query_string"])
    header_bytes = sum(len(name) + len(value) for name, value in scope["headers"])
    if address_bytes + header_bytes > HEADER_BYTES:
        raise TransportError(431, _LONG_HEADERS)
    if b"%00" in scope["query_string"]:
        raise InvalidError(fault("control_character", "The text holds a NUL or another control character. Remove it."))


async def _ready_response(scope: Scope, routes: dict[str, Route]) -> Response | None:
    """Return a response that needs no route: a cached one, or the answer to a browser's preflight. Or return None."""
    if scope["method"] == "GET":
        cached: Response | None = await scope["app"].state.readers.cached_response(Request(scope))
        return cached
    if scope["method"] == "OPTIONS" and _is_public_read(scope, routes):
        return Response(None, 204, _PREFLIGHT_HEADERS)
    return None


def _loggable(path: str) -> str:
    """Return the path shortened for the log, without any part that is long enough to be a secret.

    The query is never logged, since it may hold names.
    """
    return re.sub(r"[\w-]{30,}", "…", quote(path[:200]))


class _LimitedBody:
    """A request's body, which is refused as soon as it is known to be too large or too slow."""

    def __init__(self, receive: Receive, limit: int, headers: dict[bytes, bytes]) -> None:
        content_length = headers.get(b"content-length", b"")
        self._receive = receive
        self._limit = limit
        self._declared_bytes = int(content_length) if content_length.isdigit() else 0
        is_announced = self._declared_bytes > 0 or b"transfer-encoding" in headers
        self._may_be_lost = is_announced and b"upgrade" in headers
        """httptools drops such a body. Plain uvicorn reads with it if it is installed, though we do not install it."""
        self._received_bytes = 0
        self._started = perf_counter()
        self._is_complete = False

    async def receive(self) -> Message:
        """Return the next ASGI message. Raise `TransportError` for a body that is too large, too slow or lost."""
        if self._is_complete:
            return await self._receive()
        if self._is_over_limit(self._declared_bytes):
            raise TransportError(413, too_large(self._limit))
        deadline = self._started + SECONDS_TO_START + self._received_bytes / _SLOWEST_BYTES_A_SECOND
        try:
            async with asyncio.timeout(deadline - perf_counter()):
                message = await self._receive()
        except TimeoutError:
            raise TransportError(408, _TOO_SLOW) from None
        self._received_bytes += len(message.get("body", b""))
        self._is_complete = not message.get("more_body")
        if self._is_over_limit(self._received_bytes):
            raise TransportError(413, too_large(self._limit))
        if self._may_be_lost and self._is_complete and not self._received_bytes:
            raise TransportError(400, _LOST_BODY)
        return message

    @property
    def needs_draining(self) -> bool:
        """Return whether the body is declared too large to be read, and yet small enough to be heard out."""
        return self._is_over_limit(self._declared_bytes) and self._declared_bytes <= _MOST_DRAINED_BYTES

    async def drain(self) -> None:
        """Read the rest of the body and discard it. Give up after ten seconds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAINING_SECONDS):
                while (await self._receive()).get("more_body"):
                    pass

    def _is_over_limit(self, size: int) -> bool:
        """Return whether a body of this size is too large, even with room for an upload's envelope."""
        return size > self._limit + _ENVELOPE_BYTES


class _ResponseSender:
    """Sends one response with the service's headers, and remembers its status."""

    def __init__(self, scope: Scope, send: Send, body: _LimitedBody, routes: dict[str, Route], request_id: str) -> None:
        self.status: int | None = None
        """None until the response has begun."""
        self._scope = scope
        self._send = send
        self._body = body
        self._routes = routes
        self._added_headers = [*_security_headers(scope, routes), (b"x-request-id", request_id.encode())]

    async def send(self, message: Message) -> None:
        """Send an ASGI message: the start with its headers completed, and the end after any draining of the request."""
        if message["type"] == "http.response.start":
            self.status = message["status"]
            headers = _with_cache_control(self._scope, message["headers"])
            headers = _correct_router_headers(self._scope, message["status"], headers, self._routes)
            await self._send({**message, "headers": [*headers, *self._added_headers]})
            return
        is_last = not message.get("more_body")
        if is_last and self._scope["method"] != "GET" and self._body.needs_draining:
            # A proxy that is cut off while it sends gives its own 502. So the answer goes, but does not end yet.
            await self._send({**message, "more_body": True})
            await self._body.drain()
            await self._send({"type": "http.response.body"})
        else:
            await self._send(message)


def _security_headers(scope: Scope, routes: dict[str, Route]) -> Headers:
    """Return the headers that say what the response may load, who may frame it, and whether other sites may read it."""
    policy = _CONTENT_POLICY
    if not scope["path"].startswith(EMBED_PREFIX):
        policy += b"; frame-ancestors 'none'"
    headers = [
        (b"content-security-policy", policy),
        (b"x-content-type-options", b"nosniff"),
        (b"referrer-policy", b"same-origin"),
    ]
    if _is_public_read(scope, routes):
        headers += _ANY_ORIGIN_HEADERS
    return headers


def _is_public_read(scope: Scope, routes: dict[str, Route]) -> bool:
    """Return whether the request reads data that needs no token, or is a browser's preflight for such a read.

    That is the open part of the API, its schema, the feed and the calendar, and no page.
    """
    method = scope["method"]
    if method == "OPTIONS":
        method = dict(scope["headers"]).get(b"access-control-request-method", b"").decode("latin-1")
    if method not in ("GET", "HEAD"):
        return False
    if scope["path"] == "/openapi.json":
        return True
    is_open = "GET" in routes and not routes["GET"].needs_token
    return is_open and scope["path"].startswith(_PATHS_FOR_OTHER_SITES)


def _with_cache_control(scope: Scope, headers: Headers) -> Headers:
    """Return the headers with a safe Cache-Control, unless they have one or the file is static.

    Nobody may keep an answer that depends on who asked. Any other is asked for again before it is used.
    """
    if scope["path"].startswith("/static/") or any(name == b"cache-control" for name, _ in headers):
        return headers
    is_personal = any(name in (b"authorization", b"cookie") for name, _ in scope["headers"])
    if is_personal or scope["method"] != "GET":
        return [*headers, (b"cache-control", b"no-store")]
    return [*headers, (b"cache-control", b"no-cache")]


def _correct_router_headers(scope: Scope, status: int, headers: Headers, routes: dict[str, Route]) -> Headers:
    """Return the headers with a complete Allow for a 405, and a Location on the site's own address for a 307.

    The router's own 405 names only the first route's methods, and its 307 trusts the request's host.
    """
    if status == 405:
        return _with_header(headers, b"allow", ", ".join(_allowed_methods(routes)))
    if status == 307:
        target = urlsplit(dict(headers)[b"location"].decode())
        relative = urlunsplit(("", "", target.path, target.query, target.fragment))
        return _with_header(headers, b"location", site_url(Request(scope)) + relative)
    return headers


def _allowed_methods(routes: dict[str, Route]) -> list[str]:
    """Return an address's methods in alphabetical order. One with no route, such as a static file, can be read."""
    methods = set(routes) or {"GET"}
    if "GET" in methods:
        methods.add("HEAD")
    return sorted(methods)


def _with_header(headers: Headers, name: bytes, value: str) -> Headers:
    """Return the headers with this one added, and any other of the same name removed."""
    others = [(other, its_value) for other, its_value in headers if other != name]
    return [*others, (name, value.encode())]
