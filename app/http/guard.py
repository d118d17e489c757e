"""What every request passes: an id, a line in the log and in the metrics, limits, and safe response headers."""

import asyncio
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from secrets import token_hex
from time import perf_counter
from urllib.parse import quote

from fastapi import Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.disk import is_lack_of_room
from app.faults import Fault, InvalidError, RefusalError, fault
from app.http import metrics
from app.http.finished import IS_HEAD
from app.http.headers import PREFLIGHT, added_to, corrected_headers, is_public_read, says_https
from app.http.problems import TransportError
from app.http.routes import MOST_BYTES, ORDINARY_BYTES, Routes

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


def too_large(limit: int) -> Fault:
    return fault("too_large", "This is larger than the limit of {limit} MB.", limit=limit / 2**20)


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
    def __init__(self, app: ASGIApp, on_error: Callable[[Request, Exception], Response], routes: Routes) -> None:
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

        limit = scope[MOST_BYTES] = routes[method].most_bytes if method in routes else ORDINARY_BYTES
        limited = _limited(receive, limit, declared)
        if method == "HEAD":  # The server leaves the body out.
            scope = {**scope, "method": "GET", IS_HEAD: True}
        elif method != "GET":
            has_unread_body = declared.isdigit() and limit + _ENVELOPE < int(declared) <= _DRAINED_BYTES
        try:
            _check_head(scope)
            ready = await scope["app"].state.readers.kept_for(Request(scope)) if scope["method"] == "GET" else None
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
            metrics.note_request(method, route.path if route else "other", status, seconds)
            if log.isEnabledFor(logging.INFO):
                log.info("id=%s %s %s %d %.0fms", request_id.decode(), method, _loggable(path), status, seconds * 1000)
        return None


def _loggable(path: str) -> str:
    """No query, since it may hold names, and nothing long enough to be a secret."""
    return re.sub(r"[\w-]{30,}", "…", quote(path[:200]))
