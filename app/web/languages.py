"""Which language a visitor gets."""

from typing import cast

from fastapi import Request, Response

from app.language import LanguageCode
from app.web.cookies import set_cookie

_LANGUAGE = "nbf_language"
_CODES = {"nb": "nb", "no": "nb", "nn": "nb", "en": "en"}


def preferred(request: Request) -> LanguageCode:
    return asked_for(request, request.cookies.get(_LANGUAGE))


def asked_for(request: Request, remembered: str | None = None) -> LanguageCode:
    """The switch, then the browser's choice. A browser that asks for neither language gets English."""
    ranked = []
    for part in request.headers.get("accept-language", "nb").lower().split(","):
        tag, _, weight = part.replace(" ", "").partition(";q=")
        ranked.append(((weight or "1").rstrip("0").rstrip("."), tag.partition("-")[0]))
    by_browser = [tag for weight, tag in sorted(ranked, key=lambda pair: pair[0], reverse=True) if weight.strip("0")]
    asked = [request.query_params.get("lang"), remembered, *by_browser]
    return cast(LanguageCode, next((_CODES[tag] for tag in asked if tag in _CODES), "en"))


def remember(request: Request, response: Response) -> None:
    """Keep a choice made with the switch."""
    if code := _CODES.get(request.query_params.get("lang", "")):
        set_cookie(request, response, _LANGUAGE, code, 365 * 24 * 3600)
