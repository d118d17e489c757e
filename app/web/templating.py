"""The Jinja environment of each language, with its words and its ways of writing figures."""

from datetime import datetime
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from app.faults import Phrase
from app.language import LanguageCode, language
from app.rating.formula import printed
from app.services.core.actions import wording_of
from app.services.core.actors import Permission
from app.services.core.archive import OSLO
from app.web import words
from app.web.links import here_with


@cache
def _static(name: str) -> str:
    """An address that changes with the file, so that no browser keeps an old one."""
    content = Path(__file__).with_name("static").joinpath(name).read_bytes()
    return f"/static/{name}?v={sha256(content).hexdigest()[:8]}"


@cache
def environment(code: LanguageCode) -> Environment:
    lang = language(code)

    def number(value: float, decimals: int = 1, *, signed: bool = False) -> str:
        return lang.decimal(printed(value, decimals), decimals, signed=signed).replace("-", "−")

    def moment(at: datetime) -> str:
        local = at.astimezone(OSLO)
        return f"{lang.day(local.date())} {local:%H:%M}"

    def translate(template: str, /, **values: Any) -> str:
        return lang.say(Phrase(template, values))

    pages = Environment(
        loader=PackageLoader("app.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    pages.globals |= {
        "_": translate,
        "static": _static,
        "words": words,
        "lang": code,
        "Permission": Permission,
        "here_with": here_with,
    }
    pages.filters |= {
        "say": lambda text: lang.say(text) if isinstance(text, Phrase) else text,
        "wording": wording_of,
        "day": lang.day,
        "moment": moment,
        "number": number,
        "signed": partial(number, signed=True),
        "percent": lambda share: f"{number(share * 100)}\u00a0%",
    }
    return pages
