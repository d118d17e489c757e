"""What every request passes: an id, a line in the log and in the metrics, limits, and safe response headers."""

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

Headers = list[tuple[bytes, bytes]]
EMBED_PREFIX = "/embed/"
_FOR_PROGRAMS = ("/api/", "/feed.atom")
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    b"form-action 'self'; base-uri 'none'"
)
_SAFE = [(b"x-content-type-options", b"nosniff"), (b"referrer-policy", b"same-origin")]
_ANY_ORIGIN = [
    (b"access-control-allow-origin", b"*"),
    (b"access-control-expose-headers", b"Content-Disposition, ETag, Retry-After"),
]
PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, HEAD",
    "Access-Control-Allow-Headers": "Cache-Control, Content-Type, If-None-Match, X-Request-Id",
    "Access-Control-Max-Age": "86400",
}
"""Without Authorization, so no token crosses. A browser sends no cookie where the origin is `*`."""


def is_public_read(scope: Scope, routes: dict[str, Route]) -> bool:
    """Or a browser's question whether it may make one."""
    method = scope["method"]
    if method == "OPTIONS":
        method = dict(scope["headers"]).get(b"access-control-request-method", b"").decode("latin-1")
    is_open = "GET" in routes and not routes["GET"].needs_token and scope["path"].startswith(_FOR_PROGRAMS)
    return method in ("GET", "HEAD") and (is_open or scope["path"] == "/openapi.json")


def says_https(scope: Scope) -> bool:
    """A proxy's word for that is taken from any address, since a false one can only make cookies and links safer."""
    sent = dict(scope["headers"])
    said = sent.get(b"x-forwarded-proto", b"").lower(), sent.get(b"forwarded", b"").lower().replace(b'"', b"")
    return said[0].startswith(b"https") or b"proto=https" in said[1].partition(b",")[0]


def _caching(scope: Scope) -> bytes:
    """Nobody may keep an answer that depends on who asked. Any other is asked for again before it is used."""
    is_personal = any(name in (b"authorization", b"cookie") for name, _ in scope["headers"])
    return b"no-store" if is_personal or scope["method"] != "GET" else b"no-cache"


def added_to(scope: Scope, routes: dict[str, Route]) -> Headers:
    policy = _POLICY if scope["path"].startswith(EMBED_PREFIX) else _POLICY + b"; frame-ancestors 'none'"
    return [(b"content-security-policy", policy), *_SAFE, *(_ANY_ORIGIN if is_public_read(scope, routes) else ())]


def corrected_headers(scope: Scope, status: int, headers: Headers, routes: dict[str, Route]) -> Headers:
    """The router's own answers: a 405 names only the first route's methods, and a 307 trusts the request's host.

    An answer that says nothing of caching gets the safe rule.
    """
    if not scope["path"].startswith("/static/") and all(name != b"cache-control" for name, _ in headers):
        headers = [*headers, (b"cache-control", _caching(scope))]
    if status == 405:
        name, value = b"allow", ", ".join(sorted({*routes, *(["HEAD"] if "GET" in routes else [])}) or ["GET", "HEAD"])
    elif status == 307:
        target = urlsplit(dict(headers)[b"location"].decode())
        name, value = b"location", site_url(Request(scope)) + urlunsplit(("", "", *target[2:]))
    else:
        return headers
    return [*(each for each in headers if each[0] != name), (name, value.encode())]


log = logging.getLogger("nbf.requests")

_ENVELOPE = 32 * 1024
"""Room for what a multipart form wraps around its file."""
SECONDS_TO_START, _SLOWEST_BYTES_A_SECOND = 20, 20_000
TOO_SLOW = fault("too_slow", "The request took too long to arrive.")
HEADER_BYTES = 64 * 1024
LONG_HEADERS = fault("headers_too_large", "The address and the headers are longer than the limit of 64 KB.")
_DRAINED_BYTES, _DRAINING_SECONDS = 64 << 20, 10
CLIENT_LEFT = 499
_REQUEST_ID = re.compile(rb"[\w.-]{8,64}")


def _limited(receive: Receive, limit: int, declared: bytes) -> Receive:
    """Refuse a body as soon as it is known to be too large or too slow."""
    received, started, is_complete = 0, perf_counter(), False

    async def receive_within_limits() -> Message:
        nonlocal received, is_complete
        if is_complete:
            return await receive()
        if declared.isdigit() and int(declared) > limit + _ENVELOPE:
            raise TransportError(413, too_large(limit))
        try:
            async with asyncio.timeout(
                started + SECONDS_TO_START + received / _SLOWEST_BYTES_A_SECOND - perf_counter()
            ):
                message = await receive()
        except TimeoutError:
            raise TransportError(408, TOO_SLOW) from None
        received, is_complete = received + len(message.get("body", b"")), not message.get("more_body")
        if received > limit + _ENVELOPE:
            raise TransportError(413, too_large(limit))
        return message

    return receive_within_limits


async def _end_after_draining(message: Message, receive: Receive, send: Send) -> None:
    """A proxy that is cut off while it sends gives its own 502. So the answer goes, and then the body is heard out."""
    await send({**message, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_DRAINING_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})


def _check_head(scope: Scope) -> None:
    size = len(scope["path"]) + len(scope["query_string"]) + sum(len(name + value) for name, value in scope["headers"])
    if size > HEADER_BYTES:
        raise TransportError(431, LONG_HEADERS)
    if b"%00" in scope["query_string"]:
        raise InvalidError(fault("control_character", "The text holds a NUL or another control character. Remove it."))


class Guard:
    def __init__(self, app: ASGIApp, on_error: Callable[[Request, Exception], Response], routes: RouteIndex) -> None:
        self.app, self.on_error, self.routes = app, on_error, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if says_https(scope):
            scope = {**scope, "scheme": "https"}
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        given_id, declared = headers.get(b"x-request-id", b""), headers.get(b"content-length", b"")
        request_id = given_id if _REQUEST_ID.fullmatch(given_id) else token_hex(8).encode()
        status, started, routes, has_unread_body = 0, perf_counter(), self.routes.at(path), False
        added = [*added_to(scope, routes), (b"x-request-id", request_id)]

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message = {
                    **message,
                    "headers": [*corrected_headers(scope, status, message["headers"], routes), *added],
                }
            elif has_unread_body and not message.get("more_body"):
                return await _end_after_draining(message, receive, send)
            return await send(message)

        limit = scope[BODY_LIMIT_KEY] = routes[method].most_bytes if method in routes else ORDINARY_BYTES
        limited = _limited(receive, limit, declared)
        if method == "HEAD":  # The server leaves the body out.
            scope = {**scope, "method": "GET", IS_HEAD_KEY: True}
        elif method != "GET":
            has_unread_body = declared.isdigit() and limit + _ENVELOPE < int(declared) <= _DRAINED_BYTES
        try:
            _check_head(scope)
            ready = (
                await scope["app"].state.readers.cached_response(Request(scope)) if scope["method"] == "GET" else None
            )
            if method == "OPTIONS" and is_public_read(scope, routes):
                ready = Response(None, 204, PREFLIGHT)
            await (ready or self.app)(scope, limited, send_with_headers)
        except Exception as error:
            if not (isinstance(error, RefusalError | TransportError) or is_lack_of_room(error)):
                log.exception("id=%s failed", request_id.decode())
            if status:
                raise
            await self.on_error(Request(scope), error)(scope, limited, send_with_headers)
        finally:
            route, seconds = routes.get(scope["method"]), perf_counter() - started
            status = status or CLIENT_LEFT
            metrics.record_request(method, route.path if route else "other", status, seconds)
            if log.isEnabledFor(logging.INFO):
                log.info("id=%s %s %s %d %.0fms", request_id.decode(), method, _loggable(path), status, seconds * 1000)
        return None


def _loggable(path: str) -> str:
    """No query, since it may hold names, and nothing long enough to be a secret."""
    return re.sub(r"[\w-]{30,}", "…", quote(path[:200]))
