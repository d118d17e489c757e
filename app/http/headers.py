"""The headers that every response gets: who may read, keep or frame it."""

from urllib.parse import urlsplit, urlunsplit

from fastapi import Request
from starlette.types import Scope

from app.http.addresses import site_url
from app.http.routes import Route

Headers = list[tuple[bytes, bytes]]
FRAMED = "/embed/"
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
    policy = _POLICY if scope["path"].startswith(FRAMED) else _POLICY + b"; frame-ancestors 'none'"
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
