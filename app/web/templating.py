"""The Jinja environment of each language, with its words and its ways of writing figures."""

import json
from datetime import datetime
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from app import countries
from app.faults import Phrase
from app.http.routes import site_url
from app.language import LanguageCode, language
from app.names import norwegian_order
from app.rating.formula import round_as_printed
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.secrets import new_secret
from app.services.core.versions import version_of
from app.services.lists.exports import legend
from app.settings import OSLO
from app.tournament.layout import brackets_of, grid_of
from app.web import words
from app.web.form import as_texts
from app.web.links import came_from, here_with


@cache
def _static(name: str) -> str:
    """An address that changes with the file, so that no browser keeps an old one."""
    content = Path(__file__).with_name("static").joinpath(name).read_bytes()
    return f"/static/{name}?v={sha256(content).hexdigest()[:8]}"


@cache
def environment(code: LanguageCode) -> Environment:
    lang = language(code)

    def number(value: float, decimals: int = 1, *, signed: bool = False) -> str:
        return lang.decimal(round_as_printed(value, decimals), decimals, signed=signed).replace("-", "−")

    def moment(at: datetime) -> str:
        local = at.astimezone(OSLO)
        return f"{lang.day(local.date())} {local:%H:%M}"

    def translate(template: str, /, **values: Any) -> str:
        return lang.say_on_a_page(Phrase(template, values))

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
        "site_url": site_url,
        "came_from": came_from,
        "new_secret": new_secret,
        "countries": sorted(countries.names(code).items(), key=lambda pair: norwegian_order(pair[1])),
        "brackets": brackets_of,
        "grid": grid_of,
        "legend": legend,
    }
    pages.filters |= {
        "say": lambda text: lang.say_on_a_page(text) if isinstance(text, Phrase) else text,
        "period": lambda event: lang.period(event.starts_on, event.ends_on),
        "as_json": lambda values: json.dumps(as_texts(values), ensure_ascii=False),
        "country": lambda country: countries.names(code).get(country, country),
        "points": lambda figure: lang.points(round_as_printed(figure, 2)).replace("-", "−"),
        "wording": lambda code: next((action.wording for action in Action if action == code), code),
        "version": version_of,
        "day": lang.day,
        "moment": moment,
        "number": number,
        "plain": lambda figure: f"{figure:.10g}".replace(".", lang.decimal_mark),
        "signed": partial(number, signed=True),
        "percent": lambda share: f"{number(share * 100)}\u00a0%",
    }
    return pages
