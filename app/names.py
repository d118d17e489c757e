"""Names as people type them: when two are the same, when they are close, and how they sort."""

import re
import unicodedata
from collections import defaultdict, deque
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
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LAST_LETTERS = str.maketrans({"æ": "{", "ä": "{", "ø": "|", "ö": "|", "å": "}"})  # These follow "z".
_SPELLINGS = {" ": r"[\s,._-]*", "-": r"[\s_-]*", "æ": "(?:æ|ä|ae)", "ø": "(?:ø|ö|oe?)", "å": "(?:å|aa?)"}
_NEAR = 86
"""Of 100. One wrong letter in a name of eight is near, and a shared surname is not."""
_LONG = 48
"""Characters. Comparing costs the square of the length, and few real names are longer."""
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


@lru_cache(maxsize=50_000)
def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, the width of a character, or `Surname, Given`.

    Keys are stored, so a change here needs a migration.
    """
    key = label_key(name.translate(_APOSTROPHES)).replace(" -", "-").replace("- ", "-")
    surname, comma, given = key.partition(",")
    if comma and "," not in given:
        key = f"{given.strip()} {surname.strip()}".strip()
    if not key.isascii():
        key = key.translate(_FULL_WIDTH)
    return re.sub(r"(?<=.) ?\( ?", " (", key).replace(" )", ")") if "(" in key else key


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
    found = process.extract(
        fold(name), folded, scorer=fuzz.WRatio, processor=lambda text: text[:_LONG], limit=limit, score_cutoff=60
    )
    return [index for _, score, index in found if score >= found[0][1] - 10]


def are_near_labels(one: str, other: str) -> bool:
    """A slip of the pen apart, or one has all the words of the other, as with NM and NM 2025."""
    return fuzz.token_set_ratio(fold(one), fold(other)) >= _NEAR


class NearPairs(NamedTuple):
    pairs: list[tuple[int, int]]
    is_complete: bool


def _outer_words(name: str) -> tuple[str, str]:
    words = re.sub(r"\(.*?\)", " ", name).split() or [name]
    return words[0], words[-1]


def _near_long_names(names: Sequence[str]) -> dict[int, int]:
    """A long name is compared only with the last few that begin or end as it does."""
    alike: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=8))
    twins = {}
    for index, name in enumerate(names):
        if len(name) > _LONG:
            ends = alike[name[:12]], alike[name[-12:]]
            earlier = {each: names[each] for end in ends for each in end}
            if best := process.extractOne(name, earlier, scorer=fuzz.ratio, score_cutoff=_NEAR):
                twins[index] = best[2]
            for end in ends:
                end.append(index)
    return twins


def near_pairs(folded: Sequence[str], first_new: int = 0, limit: int = 100) -> NearPairs:
    """Pair each name from `first_new` on with the nearest one before it, if any is near.

    Near is a slip of the pen, the words in another order, or a middle name or a remark in brackets more or less.
    The work grows with the square of the names, so it stops at `limit` pairs or after some seconds' worth.
    """
    in_order = [" ".join(sorted(name.split())) for name in folded]
    long_twins = _near_long_names(in_order)
    earlier = [name if len(name) <= _LONG else None for name in in_order]
    outer_words: dict[tuple[str, ...], int] = {}
    for index, name in enumerate(folded):
        outer_words.setdefault(_outer_words(name), index)
    pairs: list[tuple[int, int]] = []
    comparisons = 0
    for index in reversed(range(first_new, len(folded))):
        twin = long_twins.get(index, outer_words[_outer_words(folded[index])])
        if short := earlier.pop():
            comparisons += index
        if len(pairs) == limit or comparisons > _MOST_COMPARISONS:
            return NearPairs(pairs[::-1], is_complete=False)
        if short and (best := process.extractOne(short, earlier, scorer=fuzz.ratio, score_cutoff=_NEAR)):
            twin = best[2]
        if twin != index:
            pairs.append((index, twin))
    return NearPairs(pairs[::-1], is_complete=True)


def all_near_pairs(folded: Sequence[str]) -> list[tuple[int, int]]:
    """Every name with each of the ten nearest before it, the earlier first.

    Only names that share a word, or their first or last three letters, are compared.
    """
    alike: dict[object, deque[int]] = defaultdict(lambda: deque(maxlen=500))
    in_order, pairs = [" ".join(sorted(name.split()))[: 2 * _LONG] for name in folded], []
    for index, name in enumerate(folded):
        outer = alike[_outer_words(name)]
        groups = [alike[key] for key in {*name.split()[:6], (0, name[:3]), (1, name[-3:])}]
        earlier = {each: in_order[each] for group in groups for each in group}
        near = process.extract(in_order[index], earlier, scorer=fuzz.ratio, score_cutoff=_NEAR, limit=10)
        pairs += [(each, index) for each in sorted({*(found[2] for found in near), *list(outer)[-10:]})]
        for group in (outer, *groups):
            group.append(index)
    return pairs
