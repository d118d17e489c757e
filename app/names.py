"""Names as people type them: when two are the same, when they are close, and how they sort."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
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
_IN_QUOTES = re.compile(r"(?<!\w)[«“”„‘]([^«»“”„‘’]+)[»”“’](?!\w)")
_PLAIN_SIGNS = frozenset("ß’‘´‐‑–—·・（）½\u200c\u200d")
"""Beyond ASCII, the signs that people do type beside any letter. A name in capitals keeps its ß."""
_GARBLED_SHAPE = re.compile(r"\$[aAàÀ]|[aAàÀ]\$|[aà]À|[AÀ]À[aà]")
"""In the terms of `_shape`: a symbol beside a letter, or an accented capital among small letters."""
_BEFORE_A_CAPITAL = re.compile(r"\b(?:Ma?c|De|Di|La|Le|h)(?=[ÁÉÍÓÚ][a-z])")
"""As in McÉlroy and Ó hÉalaí."""
_MISPLACED = re.compile(
    r"[\x80-\x9f\ufffd]|\w‘[a-z]|(?<!\w)[’ÿ][a-z]{2}"
    r"|\b[B-DF-HJ-NPSTV][jlnt]?š[b-df-hj-nprsv]|tršm|œ(?![uidl])|ñ[b-df-hj-np-tv-z]"
)
"""What stands where no language has it: N‘ss, ’rle and ÿystein for Næss, Ærle and Øystein; Bjšrn, Wiœnia, Kamiñski."""
_NEAR = 86
"""Of 100, for labels."""
_LONG = 48
"""Characters. Comparing costs the square of the length, and few real names are longer."""
_MOST_ALIKE = 10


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


def _shape(character: str) -> str:
    """a or A for a letter, à or À for one beyond ASCII, $ for a symbol beyond ASCII, and a space for anything else."""
    if character.isascii():
        return "a" if character.islower() else "A" if character.isupper() else " "
    if character in "ªºµƒˆ":  # Unicode counts these as letters.
        return "$"
    is_emoji = character > "\uffff"
    if is_emoji or character in _PLAIN_SIGNS or unicodedata.category(character).startswith(("M", "Z", "Nd")):
        return " "
    return "À" if character.isupper() else "à" if character.isalpha() else "$"


def is_garbled(text: str) -> bool:
    """Whether the text looks as if it was saved in one encoding and read in another, as Bj¿rn, PŒl and BjÃ¸rn do."""
    if text.isascii():
        return False
    text = _IN_QUOTES.sub(r" \1 ", text)
    shape = "".join(map(_shape, _BEFORE_A_CAPITAL.sub("", text)))
    return bool(_GARBLED_SHAPE.search(shape) or _MISPLACED.search(text))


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


def closest_indexes(name: str, folded: Sequence[str], limit: int = 3) -> list[int]:
    """Where in `folded` the names most like `name` stand, best first."""
    words = f" {fold(name)} "
    if whole := [n for n, each in enumerate(folded) if words in f" {each} "]:
        return whole[:limit]
    found = process.extract(
        fold(name), folded, scorer=fuzz.WRatio, processor=lambda text: text[:_LONG], limit=limit, score_cutoff=60
    )
    return [index for _, score, index in found if score >= found[0][1] - 10]


def are_near_labels(one: str, other: str) -> bool:
    """A slip of the pen apart, or one has all the words of the other, as with NM and NM 2025."""
    return fuzz.token_set_ratio(fold(one), fold(other)) >= _NEAR


class NearPair(NamedTuple):
    earlier: int
    later: int
    is_slip: bool
    """Equal, or one slip apart. Otherwise one has a middle name or a remark in brackets more."""


def _slips(names: Collection[str]) -> Iterator[tuple[str, str]]:
    """A letter more, another letter, or two letters swapped. Another digit or initial is no slip."""
    short = [name for name in names if 3 <= len(name) <= _LONG]
    for at in range(_LONG):
        alike: dict[str, list[str]] = {}
        for name in (short := [name for name in short if len(name) > at]):
            start, letter, end = name[:at], name[at], name[at + 1 :]
            if letter.isdigit():
                continue
            if (rest := start + end) in names:
                yield name, rest
            if end and letter < end[0] and (swapped := start + end[0] + letter + end[1:]) in names:
                yield name, swapped
            if start[-1:].strip() or end[:1].strip():
                if others := alike.setdefault(rest, []):
                    yield from ((name, other) for other in others[-_MOST_ALIKE:])
                others.append(name)


def _by_words(names: Iterable[str]) -> Iterator[tuple[str, str, bool]]:
    in_any_order: dict[tuple[str, ...], str] = {}
    by_ends: dict[tuple[str, str], deque[str]] = defaultdict(lambda: deque(maxlen=_MOST_ALIKE))
    for name in names:
        if (first := in_any_order.setdefault(tuple(sorted(name.split())), name)) != name:
            yield name, first, True
        bare = re.sub(r"\(.*?\)", " ", name).split() or [name]
        for other in (alike := by_ends[bare[0], bare[-1]]):
            if (ours := set(name.split())) < (theirs := set(other.split())) or theirs < ours:
                yield name, other, False
        alike.append(name)


def near_pairs(folded: Sequence[str], first_new: int = 0) -> list[NearPair]:
    """The places of the names that may be one person's, where at least one stands at `first_new` or later."""
    places = defaultdict(list)
    for index, name in enumerate(folded):
        places[name].append(index)
    firsts, lasts = ({name[end:][:1] for name in folded[first_new:]} for end in (0, -1))
    near = [*_by_words(places), *((name, name, True) for name, own in places.items() if own[1:])]
    near += ((*pair, True) for pair in _slips({x: None for x in places if x[:1] in firsts or x[-1:] in lasts}))
    found: dict[tuple[int, int], bool] = {}
    for one, other, is_slip in near:
        for ours, theirs in ((places[one], places[other]), (places[other], places[one])):
            for later in (each for each in ours if each >= first_new):
                before = bisect_left(theirs, later)
                found |= {(later, earlier): is_slip for earlier in theirs[max(before - _MOST_ALIKE, 0) : before]}
    return [NearPair(earlier, later, is_slip) for (later, earlier), is_slip in sorted(found.items())]


def begins_words(typed: str, name: str) -> bool:
    """Whether each word that is typed begins a word of its own in the name."""
    words = sorted(name.split(), key=len)
    for each in sorted(typed.split(), key=len, reverse=True):
        if (word := next((word for word in words if word.startswith(each)), None)) is None:
            return False
        words.remove(word)
    return True
