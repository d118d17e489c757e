"""Setting cookies, and the token that proves that a form came from our own page."""

from hmac import compare_digest
from typing import cast

from fastapi import Request, Response

from app.http.readers import SESSION_COOKIE
from app.http.routes import site_url
from app.language import LanguageCode
from app.services.accounts import BROWSER_LIFETIME
from app.services.core.actors import Actor
from app.services.core.secrets import digest, new_secret

_VISITOR, _BROWSER = "nbf_visitor", "nbf_browser"


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int | None = None) -> Response:
    is_https = request.url.scheme == "https" or site_url(request).startswith("https:")
    response.set_cookie(name, value, max_age=seconds, secure=is_https, httponly=True, samesite="lax")
    return response


class Csrf:
    """The token is derived from a cookie that scripts and other sites cannot read, so the servers share no secret."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._new_visitor: str | None = None
        self.new_session: str | None = None
        """Set when the user signs in during this request."""
        self.browser = request.cookies.get(_BROWSER) or new_secret()
        """Outlasts the session, so that a browser that has signed in is known again."""

    def token(self, user: Actor | None) -> str:
        secret = (
            self.new_session or self._request.cookies.get(SESSION_COOKIE if user else _VISITOR) or self._new_visitor
        )
        if not secret:
            secret = self._new_visitor = new_secret()
        return digest(f"csrf:{secret}")

    def is_valid(self, user: Actor | None, sent: str) -> bool:
        return compare_digest(sent.encode(errors="replace"), self.token(user).encode())

    def set_cookies(self, response: Response) -> None:
        if self._new_visitor:
            set_cookie(self._request, response, _VISITOR, self._new_visitor)
        if self.new_session:
            seconds = int(self._request.app.state.archive.settings.session_hours * 3600)
            set_cookie(self._request, response, SESSION_COOKIE, self.new_session, seconds)
            set_cookie(self._request, response, _BROWSER, self.browser, int(BROWSER_LIFETIME.total_seconds()))


_LANGUAGE = "nbf_language"
_CODES = {"nb": "nb", "no": "nb", "nn": "nb", "en": "en"}


def preferred_language(request: Request) -> LanguageCode:
    return requested_language(request, request.cookies.get(_LANGUAGE))


def requested_language(request: Request, remembered: str | None = None) -> LanguageCode:
    """The switch, then the browser's choice. A browser that asks for neither language gets English."""
    ranked = []
    for part in request.headers.get("accept-language", "nb").lower().split(","):
        tag, _, weight = part.replace(" ", "").partition(";q=")
        ranked.append(((weight or "1").rstrip("0").rstrip("."), tag.partition("-")[0]))
    by_browser = [tag for weight, tag in sorted(ranked, key=lambda pair: pair[0], reverse=True) if weight.strip("0")]
    asked = [request.query_params.get("lang"), remembered, *by_browser]
    return cast(LanguageCode, next((_CODES[tag] for tag in asked if tag in _CODES), "en"))


def remember_language(request: Request, response: Response) -> None:
    """Keep a choice made with the switch."""
    if code := _CODES.get(request.query_params.get("lang", "")):
        set_cookie(request, response, _LANGUAGE, code, 365 * 24 * 3600)
