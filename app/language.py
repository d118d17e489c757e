"""Texts, dates and numbers in English and Norwegian Bokmål. The words come from locale/nb.po, the dates from Babel."""

import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal, NamedTuple

from babel.dates import format_date
from babel.messages.pofile import read_po

from app.faults import Phrase

LanguageCode = Literal["en", "nb"]
_API_PARAMETER = re.compile(r" \([a-z_]+=[^)]*\)")


class Period(NamedTuple):
    """A span of days, as a value in a phrase."""

    first: date
    last: date


@dataclass(frozen=True, slots=True)
class Language:
    """How one language writes texts, dates and numbers."""

    code: LanguageCode
    locale: str
    decimal_mark: str
    messages: dict[str, str]
    """The translation of each English template."""

    def translate(self, template: str) -> str:
        """Return the translation of an English template, or the template itself if it has none."""
        return self.messages.get(template, template)

    def say(self, text: Phrase) -> str:
        """Return the phrase in this language, with its values filled in."""
        return text.render(self.translate, self._format_value)

    def say_on_a_page(self, text: Phrase) -> str:
        """Return the phrase in this language, without the API parameters in brackets, such as `(on_edit=add)`."""
        return text.render(lambda template: _API_PARAMETER.sub("", self.translate(template)), self._format_value)

    def period(self, first: date, last: date) -> str:
        """Format a span of days without repeating the month or the year, as in 14.–15. november 2025."""
        end = self.day(last, "long")
        if first == last:
            return end
        if (first.year, first.month) == (last.year, last.month):
            ordinal_mark = "." if self.code == "nb" else ""
            return f"{first.day}{ordinal_mark}–{end}"
        start = self.day(first, "long")
        if first.year == last.year:
            start, _, _year = start.rpartition(" ")
        return f"{start} – {end}"

    def day(self, day: date, style: Literal["medium", "long"] = "medium") -> str:
        """Format a date. In Norwegian, the medium style is 14.11.2025 and the long one 14. november 2025."""
        if self.code == "nb" and style == "medium":
            return _format_date(day, "dd.MM.y", self.code)
        return _format_date(day, style, self.code)

    def decimal(self, rounded: float, decimals: int = 1, *, signed: bool = False) -> str:
        """Format a number with the language's decimal mark. With `signed`, a positive one gets a plus."""
        sign = "+" if signed and rounded else ""
        return f"{rounded:{sign}.{decimals}f}".replace(".", self.decimal_mark)

    def points(self, rounded: float) -> str:
        """Format a number with at most two decimals, and no trailing zeros."""
        return self.decimal(rounded, 2).rstrip("0").rstrip(self.decimal_mark)

    def _format_value(self, value: object) -> str:
        """Format a value that is filled into a phrase, as its type requires."""
        if isinstance(value, Period):
            return self.period(value.first, value.last)
        if isinstance(value, float | Decimal):
            return f"{value:g}".replace(".", self.decimal_mark)
        if isinstance(value, date):
            return self.day(value, "long")
        return str(value)


@cache
def language(code: LanguageCode) -> Language:
    """Return the language with this code. The Norwegian translations are read from disk the first time."""
    if code == "en":
        return Language("en", "en_GB", ".", {})
    with files("app").joinpath("locale/nb.po").open("rb") as source:
        catalog = read_po(source)
    messages = {str(message.id): str(message.string) for message in catalog if message.id and message.string}
    return Language("nb", "nb_NO", ",", messages)


@lru_cache(maxsize=10_000)
def _format_date(day: date, pattern: str, code: LanguageCode) -> str:
    """Format a date by one of Babel's patterns or styles, and remember the result."""
    return format_date(day, pattern, locale=language(code).locale)
