"""English and Norwegian Bokmål: words from locale/nb.po, dates from Babel, and decimal marks."""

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
_PARAMETER = re.compile(r" \([a-z_]+=[^)]*\)")


class Period(NamedTuple):
    first: date
    last: date


@dataclass(frozen=True, slots=True)
class Language:
    code: LanguageCode
    locale: str
    decimal_mark: str
    messages: dict[str, str]

    def translate(self, template: str) -> str:
        return self.messages.get(template, template)

    def say(self, text: Phrase) -> str:
        return text.render(self.translate, self._show)

    def say_on_a_page(self, text: Phrase) -> str:
        """Without the API's names for things, which messages give in brackets: `(on_edit=add)`."""
        return text.render(lambda template: _PARAMETER.sub("", self.translate(template)), self._show)

    def period(self, first: date, last: date) -> str:
        """Such as 14.–15. november 2025."""
        if first == last:
            return self.day(first, "long")
        if (first.year, first.month) == (last.year, last.month):
            return f"{first.day}{'.' if self.code == 'nb' else ''}–{self.day(last, 'long')}"
        start = self.day(first, "long")
        return f"{start.rpartition(' ')[0] if first.year == last.year else start} – {self.day(last, 'long')}"

    def day(self, day: date, style: Literal["medium", "long"] = "medium") -> str:
        pattern = "dd.MM.y" if (self.code, style) == ("nb", "medium") else style
        return _formatted(day, pattern, self.code)

    def decimal(self, rounded: float, decimals: int = 1, *, signed: bool = False) -> str:
        return f"{rounded:{'+' if signed and rounded else ''}.{decimals}f}".replace(".", self.decimal_mark)

    def points(self, rounded: float) -> str:
        """With at most two decimals."""
        return self.decimal(rounded, 2).rstrip("0").rstrip(self.decimal_mark)

    def _show(self, value: object) -> str:
        if isinstance(value, Period):
            return self.period(*value)
        if isinstance(value, float | Decimal):
            return f"{value:g}".replace(".", self.decimal_mark)
        return self.day(value, "long") if isinstance(value, date) else str(value)


@cache
def language(code: LanguageCode) -> Language:
    if code == "en":
        return Language("en", "en_GB", ".", {})
    with files("app").joinpath("locale/nb.po").open("rb") as source:
        catalog = read_po(source)
    return Language("nb", "nb_NO", ",", {str(m.id): str(m.string) for m in catalog if m.id and m.string})


@lru_cache(maxsize=10_000)
def _formatted(day: date, pattern: str, code: LanguageCode) -> str:
    return format_date(day, pattern, locale=language(code).locale)
