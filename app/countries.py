"""Countries by their ISO 3166 codes. Babel has the names."""

from functools import cache

from babel import Locale
from babel.core import get_global

from app.faults import BadValueError, excerpt, fault

_NO_COUNTRIES = {"AC", "CP", "CQ", "DG", "EA", "EU", "EZ", "IC", "QO", "TA", "UN", "XA", "XB", "ZZ"}
_ALSO = {"uk": "GB", "england": "GB", "skottland": "GB", "scotland": "GB", "wales": "GB", "noreg": "NO", "turkey": "TR"}


@cache
def names(language: str) -> dict[str, str]:
    """By code."""
    territories = {str(code): name for code, name in Locale(language).territories.items()}
    return {code: territories[code] for code in territories if code.isalpha() and code not in _NO_COUNTRIES}


@cache
def _codes() -> dict[str, str]:
    found = {name.casefold(): code for language in ("en", "nb") for code, name in names(language).items()}
    for alias, meant in get_global("territory_aliases").items():
        if len(alias) == 3 and alias.isalpha() and len(meant) == 1 and meant[0] in names("en"):
            found[alias.casefold()] = meant[0]
    return found | _ALSO | {code.casefold(): code for code in names("en")}


def code_of(text: str) -> str:
    """For a sheet: a code of two or three letters, or a name in English or Norwegian."""
    return _codes().get(text.casefold()) or checked_code(text)


def checked_code(text: str) -> str:
    if text.isascii() and text.upper() in names("en"):
        return text.upper()
    raise BadValueError(
        fault(
            "unknown_country",
            "“{value}” is no country that we know. Give its two letters, as in SE.",
            value=excerpt(text),
        )
    )
