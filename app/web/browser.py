"""What the site keeps in a visitor's browser: the choice of language, the session, and the secret of the CSRF token."""

from hmac import compare_digest
from typing import cast

from fastapi import Request, Response

from app.http.readers import SESSION_COOKIE
from app.http.routes import site_url
from app.language import LanguageCode
from app.services.accounts import BROWSER_LIFETIME, Session
from app.services.core.actors import Actor
from app.services.core.secrets import digest, new_secret

_VISITOR_COOKIE = "nbf_visitor"
_BROWSER_COOKIE = "nbf_browser"
_LANGUAGE_COOKIE = "nbf_language"
_LANGUAGE_SECONDS = 365 * 24 * 3600
_LANGUAGE_BY_TAG = {"nb": "nb", "no": "nb", "nn": "nb", "en": "en"}


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int | None = None) -> Response:
    """Set a cookie that scripts cannot read, and return the response. It is `Secure` where the site uses HTTPS."""
    is_https = request.url.scheme == "https" or site_url(request).startswith("https:")
    response.set_cookie(name, value, max_age=seconds, secure=is_https, httponly=True, samesite="lax")
    return response


class Csrf:
    """One request's token, which proves that a form came from our own page, and the cookies that it rests on.

    The token is derived from a cookie that scripts and other sites cannot read, so the servers share no secret.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self._new_visitor: str | None = None
        self.new_session: str | None = None
        """Set when the user signs in during this request."""
        self.browser = request.cookies.get(_BROWSER_COOKIE) or new_secret()
        """Outlasts the session, so that a browser that has signed in is known again."""

    def token(self, user: Actor | None) -> str:
        """Return the token for this visitor's forms. A visitor who has no cookie for it yet is given a new secret."""
        cookie_name = SESSION_COOKIE if user else _VISITOR_COOKIE
        secret = self.new_session or self._request.cookies.get(cookie_name) or self._new_visitor
        if not secret:
            secret = new_secret()
            self._new_visitor = secret
        return digest(f"csrf:{secret}")

    def is_valid(self, user: Actor | None, sent: str) -> bool:
        """Return whether the token that a form has sent is this visitor's."""
        return compare_digest(sent.encode(errors="replace"), self.token(user).encode())

    def set_cookies(self, response: Response, session: Session | None) -> None:
        """Set the cookies that this request has made: a new visitor's, and after a sign-in the session and browser.

        A session that stays gets those two again whenever its use is noted, so that they last as long as it does.
        """
        if self._new_visitor:
            set_cookie(self._request, response, _VISITOR_COOKIE, self._new_visitor)
        if session is None:
            return
        is_renewed = session.stays and session.needs_note
        if self.new_session or is_renewed:
            secret = self.new_session or self._request.cookies[SESSION_COOKIE]
            set_cookie(self._request, response, SESSION_COOKIE, secret, int(session.lifetime.total_seconds()))
            set_cookie(self._request, response, _BROWSER_COOKIE, self.browser, int(BROWSER_LIFETIME.total_seconds()))


def preferred_language(request: Request) -> LanguageCode:
    """Return the language for a page: that of `?lang=`, else the one in the cookie, else the browser's choice."""
    return requested_language(request, request.cookies.get(_LANGUAGE_COOKIE))


def requested_language(request: Request, remembered: str | None = None) -> LanguageCode:
    """Return the language of `?lang=`, else the `remembered` one, else the browser's choice. It reads no cookie.

    A browser that asks for neither Norwegian nor English gets English.
    """
    for tag in (request.query_params.get("lang"), remembered, *_accepted_tags(request)):
        if tag in _LANGUAGE_BY_TAG:
            return cast(LanguageCode, _LANGUAGE_BY_TAG[tag])
    return "en"


def _accepted_tags(request: Request) -> list[str]:
    """Return the languages in the Accept-Language header without their regions, the most wanted first."""
    weighted = []
    for part in request.headers.get("accept-language", "nb").lower().split(","):
        tag, _, weight = part.replace(" ", "").partition(";q=")
        weight = (weight or "1").rstrip("0").rstrip(".")  # Weights are compared as text, so 1.0 must become 1.
        weighted.append((weight, tag.partition("-")[0]))
    weighted.sort(key=lambda pair: pair[0], reverse=True)
    return [tag for weight, tag in weighted if weight.strip("0")]


def remember_language(request: Request, response: Response) -> None:
    """Keep a language that was chosen with `?lang=` in a cookie, for a year."""
    if code := _LANGUAGE_BY_TAG.get(request.query_params.get("lang", "")):
        set_cookie(request, response, _LANGUAGE_COOKIE, code, _LANGUAGE_SECONDS)
