"""The Jinja environment of each language, with the functions and filters that the templates use."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from app import countries
from app.faults import Phrase
from app.http.routes import site_url
from app.language import LanguageCode, language
from app.names import norwegian_order
from app.rating.formula import round_as_printed
from app.rules.facts import LABELS
from app.services import federation
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.secrets import new_secret
from app.services.core.versions import version_of
from app.services.lists.exports import legend
from app.settings import OSLO
from app.tournament.layout import brackets_of, grid_of, round_title
from app.web import static_files, words
from app.web.form import as_texts
from app.web.links import came_from, here_with
from app.web.prose import blocks_of, lines_not_in


@cache
def environment(code: LanguageCode) -> Environment:
    """Return the Jinja environment that renders the templates in one language."""
    jinja = Environment(
        loader=PackageLoader("app.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.globals |= _globals(code)
    jinja.filters |= _filters(code)
    return jinja


def _globals(code: LanguageCode) -> dict[str, Any]:
    """Return the functions and values that every template can use, by name."""
    lang = language(code)

    def translate(template: str, /, **values: Any) -> str:
        """Translate an English text, and fill in its values."""
        return lang.say_on_a_page(Phrase(template, values))

    return {
        "_": translate,
        "static": static_files.address_of,
        "scripts": static_files.SCRIPTS,
        "words": words,
        "round_title": round_title,
        "match_labels": LABELS,
        "lang": code,
        "Permission": Permission,
        "here_with": here_with,
        "site_url": site_url,
        "site_name": lambda request: lang.say(federation.site_name(request.app.state.archive)),
        "came_from": came_from,
        "new_secret": new_secret,
        "countries": sorted(countries.names(code).items(), key=lambda pair: norwegian_order(pair[1])),
        "brackets": brackets_of,
        "grid": grid_of,
        "legend": legend,
        "blocks_of": blocks_of,
    }


def _filters(code: LanguageCode) -> dict[str, Callable[..., Any]]:
    """Return the templates' filters by name. Most write a text, a date or a figure in the language's own way."""
    lang = language(code)

    def say(text: object) -> object:
        """Translate a `Phrase`, and leave anything else as it is."""
        return lang.say_on_a_page(text) if isinstance(text, Phrase) else text

    def number(value: float, decimals: int = 1, *, signed: bool = False) -> str:
        """Write a rounded figure, with the language's decimal mark and a true minus sign."""
        return lang.decimal(round_as_printed(value, decimals), decimals, signed=signed).replace("-", "−")

    def moment(at: datetime) -> str:
        """Write a day and a time of day, by the clock in Oslo."""
        local = at.astimezone(OSLO)
        return f"{lang.day(local.date())} {local:%H:%M}"

    return {
        "say": say,
        "lines_not_in": lines_not_in,
        "period": lambda event: lang.period(event.starts_on, event.ends_on),
        "as_json": _as_json,
        "country": lambda country: countries.names(code).get(country, country),
        "points": lambda figure: lang.points(round_as_printed(figure, 2)).replace("-", "−"),
        "wording": _wording_of_action,
        "version": version_of,
        "day": lang.day,
        "moment": moment,
        "number": number,
        "plain": lambda figure: f"{figure:.10g}".replace(".", lang.decimal_mark),
        "signed": partial(number, signed=True),
        "percent": lambda share: f"{number(share * 100)}\u00a0%",
    }


def _as_json(values: Mapping[str, object]) -> str:
    """Return an edit form's values as JSON, each as the text that the form would send back."""
    return json.dumps(as_texts(values), ensure_ascii=False)


def _wording_of_action(code: str) -> Phrase | str:
    """Return what the audit log calls the action with this code, or the code itself if it is unknown."""
    return next((action.wording for action in Action if action == code), code)
