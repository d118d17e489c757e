"""Names as people type them: when two are the same, when they are close, and how they sort."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz, process

from app.faults import BadValueError, fault

MAX_NAME = 200
MAX_LABEL = 100
_FORBIDDEN = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans({"ł": "l", "đ": "d", "ð": "d", "ŧ": "t", "ŋ": "n", "ı": "i", "þ": "th", "œ": "oe"})
_APOSTROPHES = str.maketrans("’‘`´", "''''")
_LAST_LETTERS = str.maketrans({"æ": "{", "ä": "{", "ø": "|", "ö": "|", "å": "}"})  # These follow "z".
_SPELLINGS = {" ": r"[\s,._-]*", "-": r"[\s_-]*", "æ": "(?:æ|ä|ae)", "ø": "(?:ø|ö|oe?)", "å": "(?:å|aa?)"}
_NEAR = 86
"""Of 100. One wrong letter in a name of eight is near, and a shared surname is not."""
_MOST_COMPARISONS = 20_000_000


def tidy(text: str) -> str:
    """Composed letters and single spaces, with nothing invisible."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def clean_text(text: str, longest: int = MAX_NAME) -> str:
    """Tidy a text for storing, or refuse it."""
    if _FORBIDDEN.search(text):
        raise BadValueError(fault("control_character", "The text holds a NUL or another control character. Remove it."))
    if not (text := tidy(text)):
        raise BadValueError(fault("required", "This must be filled in."))
    if len(text) > longest:
        raise BadValueError(fault("too_long", "Shorten the text to {longest} characters.", longest=longest))
    return text


def label_key(label: str) -> str:
    """Equal for labels that differ only in case and spacing."""
    return tidy(label).casefold()


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing or `Surname, Given`."""
    key = label_key(name.translate(_APOSTROPHES)).replace(" -", "-").replace("- ", "-")
    surname, comma, given = key.partition(",")
    return f"{given.strip()} {surname.strip()}".strip() if comma and "," not in given else key


def _without_accents(text: str) -> str:
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", text)).translate(_STROKED)


def fold(name: str) -> str:
    """Equal for Bjørn Ås, Bjoern Aas and Bjorn As. For searching and suggesting, never for deciding."""
    plain = _without_accents(name_key(name).replace("ø", "o").replace("æ", "a"))
    plain = plain.replace("oe", "o").replace("aa", "a").replace("ae", "a")
    return " ".join(plain.replace("-", " ").replace(".", " ").split())


@lru_cache(maxsize=50_000)
def norwegian_order(name: str) -> tuple[str, str]:
    """A sort key: Z, then Æ (Ä), Ø (Ö) and Å (Aa). Other accents sort with their base letter."""
    return _without_accents(name.casefold().replace("aa", "å").translate(_LAST_LETTERS)), name


def name_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """Finds the names in running text or a file name, in any case, spacing, spelling of æøå, or `Surname, Given`."""
    forms: set[str] = set()
    for words in (form.split() for name in names for form in (name.lower(), name_key(name))):
        forms.update(" ".join(words[n:] + words[:n]).replace(",", "") for n in range(len(words)))
    spelled = ("".join(_SPELLINGS.get(c, re.escape(c)) for c in form) for form in sorted(forms, key=len, reverse=True))
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(filter(None, spelled))})s?(?![^\W\d_])", re.IGNORECASE)


def closest(name: str, folded: Sequence[str], limit: int = 3) -> list[int]:
    """Where in `folded` the names most like `name` stand, best first."""
    found = process.extract(fold(name), folded, scorer=fuzz.WRatio, limit=limit, score_cutoff=60)
    return [index for _, score, index in found if score >= found[0][1] - 10]


class NearPairs(NamedTuple):
    pairs: list[tuple[int, int]]
    is_complete: bool


def near_pairs(folded: Sequence[str], first_new: int = 0, limit: int = 100) -> NearPairs:
    """Pair each name from `first_new` on with the nearest one before it, if any is near.

    Near is a slip of the pen, the words in another order, or a middle name more or less. The work
    grows with the square of the names, so it stops at `limit` pairs or after some seconds' worth.
    """
    earlier = [" ".join(sorted(name.split())) for name in folded]
    outer_words: dict[tuple[str, ...], int] = {}
    for index, name in enumerate(folded):
        outer_words.setdefault((name.partition(" ")[0], name.rpartition(" ")[2]), index)
    pairs: list[tuple[int, int]] = []
    comparisons = 0
    for index in reversed(range(first_new, len(folded))):
        comparisons += index
        if len(pairs) == limit or comparisons > _MOST_COMPARISONS:
            return NearPairs(pairs[::-1], is_complete=False)
        name = folded[index]
        best = process.extractOne(earlier.pop(), earlier, scorer=fuzz.ratio, score_cutoff=_NEAR)
        twin = best[2] if best else outer_words[name.partition(" ")[0], name.rpartition(" ")[2]]
        if twin != index:
            pairs.append((index, twin))
    return NearPairs(pairs[::-1], is_complete=True)
