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
_NEAR_LABEL_SCORE = 86
"""How alike two labels must be to count as near, on a scale to 100."""
_LONGEST_COMPARED = 48
"""In characters. Comparing costs the square of the length, and few real names are longer."""
_MOST_ALIKE = 10
"""Among many names that are alike, each is paired with only so many earlier ones."""


def tidy(text: str) -> str:
    """Return the text with composed letters and single spaces, and without invisible characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def clean_text(text: str, longest: int = MAX_NAME) -> str:
    """Return the text tidied for storing. Raise `BadValueError` if it is empty, too long or has a control character."""
    if _FORBIDDEN.search(text):
        raise BadValueError(fault("control_character", "The text holds a NUL or another control character. Remove it."))
    text = tidy(text)
    if not text:
        raise BadValueError(fault("required", "This must be filled in."))
    if len(text) > longest:
        raise BadValueError(fault("too_long", "Shorten the text to {longest} characters.", longest=longest))
    return text


def clean_lines(text: str, longest: int) -> str:
    """Return a text of several lines with each line tidied, and no two blank ones in a row. Raise as `clean_text`."""
    clean_text(text, longest)
    lines = [tidy(line) for line in text.splitlines()]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _shape(character: str) -> str:
    """Return one sign for the kind of character that this is.

    It is a or A for an ASCII letter, à or À for another letter, $ for a symbol beyond ASCII, and otherwise a space.
    """
    if character.isascii():
        if character.islower():
            return "a"
        return "A" if character.isupper() else " "
    if character in "ªºµƒˆ":  # Unicode counts these as letters.
        return "$"
    is_emoji = character > "\uffff"
    if is_emoji or character in _PLAIN_SIGNS or unicodedata.category(character).startswith(("M", "Z", "Nd")):
        return " "
    if character.isupper():
        return "À"
    return "à" if character.isalpha() else "$"


def is_garbled(text: str) -> bool:
    """Return whether the text seems to be saved in one encoding and read in another, as Bj¿rn, PŒl and BjÃ¸rn do."""
    if text.isascii():
        return False
    text = _IN_QUOTES.sub(r" \1 ", text)
    shape = "".join(map(_shape, _BEFORE_A_CAPITAL.sub("", text)))
    return bool(_GARBLED_SHAPE.search(shape) or _MISPLACED.search(text))


def label_key(label: str) -> str:
    """Return a key that is equal for labels which differ only in case and spacing."""
    return tidy(label).casefold()


@lru_cache(maxsize=50_000)
def name_key(name: str) -> str:
    """Return a key that is equal for names which differ only in case, spacing, character width or `Surname, Given`.

    Keys are stored, so a change here needs a migration.
    """
    key = label_key(name.translate(_APOSTROPHES)).replace(" -", "-").replace("- ", "-")
    surname, comma, given = key.partition(",")
    if comma and "," not in given:
        key = f"{given.strip()} {surname.strip()}".strip()
    if not key.isascii():
        key = key.translate(_FULL_WIDTH)
    if "(" in key:
        key = re.sub(r"(?<=.) ?\( ?", " (", key).replace(" )", ")")
    return key


def _without_accents(text: str) -> str:
    """Return the text with each accented or stroked letter replaced by its base letter. æ and ø stay."""
    if text.isascii():
        return text
    return _ACCENTS.sub("", unicodedata.normalize("NFD", text)).translate(_STROKED)


def fold(name: str) -> str:
    """Return a plain spelling of the name, which is equal for Bjørn Ås, Bjoern Aas and Bjorn As.

    It is for searching and suggesting, never for deciding who is meant.
    """
    plain = _without_accents(name_key(name).replace("ø", "o").replace("æ", "a"))
    plain = plain.replace("oe", "o").replace("aa", "a").replace("ae", "a")
    return " ".join(plain.replace("-", " ").replace(".", " ").split())


@lru_cache(maxsize=50_000)
def norwegian_order(name: str) -> tuple[str, str]:
    """Return a sort key that puts Æ (Ä), Ø (Ö) and Å (Aa) after Z. Other accents sort with their base letter."""
    return _without_accents(name.casefold().replace("aa", "å").translate(_LAST_LETTERS)), name


def name_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern that finds any of the names in running text or in a file name.

    It allows any case, spacing and spelling of æøå, and `Surname, Given`.
    """
    variants: set[str] = set()
    for name in names:
        for words in (name.lower().split(), name_key(name).split()):
            for first in range(len(words)):
                rotated = words[first:] + words[:first]
                variants.add(" ".join(rotated).replace(",", ""))
    longest_first = sorted(variants, key=len, reverse=True)
    alternatives = "|".join(_pattern_of_spellings(variant) for variant in longest_first if variant)
    return re.compile(rf"(?<![^\W_])(?:{alternatives})s?(?![^\W\d_])", re.IGNORECASE)


def _pattern_of_spellings(name: str) -> str:
    """Return a regular expression for a lower-case name, with any spacing and any spelling of æøå."""
    return "".join(_SPELLINGS.get(character, re.escape(character)) for character in name)


def closest_indexes(name: str, folded: Sequence[str], limit: int = 3) -> list[int]:
    """Return the indexes in `folded` of the names that are most like `name`, best first.

    If some contain `name` as whole words, only those are returned.
    """
    words = f" {fold(name)} "
    containing = [index for index, each in enumerate(folded) if words in f" {each} "]
    if containing:
        return containing[:limit]
    found = process.extract(
        fold(name),
        folded,
        scorer=fuzz.WRatio,
        processor=lambda text: text[:_LONGEST_COMPARED],
        limit=limit,
        score_cutoff=60,
    )
    best_score = max((score for _, score, _ in found), default=0)
    return [index for _, score, index in found if score >= best_score - 10]


def are_near_labels(one: str, other: str) -> bool:
    """Return whether two labels are a typing slip apart, or one has all the other's words, as with NM and NM 2025."""
    return fuzz.token_set_ratio(fold(one), fold(other)) >= _NEAR_LABEL_SCORE


def begins_words(typed: str, name: str) -> bool:
    """Return whether each typed word begins a word of its own in the name."""
    unused_words = sorted(name.split(), key=len)
    for prefix in sorted(typed.split(), key=len, reverse=True):
        word = next((word for word in unused_words if word.startswith(prefix)), None)
        if word is None:
            return False
        unused_words.remove(word)
    return True


class NearPair(NamedTuple):
    """Two names that may be one person's, by their indexes in a list."""

    earlier: int
    later: int
    is_slip: bool
    """They are equal, or one slip apart. Otherwise one has a middle name or a remark in brackets more."""


def near_pairs(folded: Sequence[str], first_new: int = 0) -> list[NearPair]:
    """Return the pairs of names that may be one person's, where at least one has the index `first_new` or higher."""
    indexes: dict[str, list[int]] = defaultdict(list)
    for index, name in enumerate(folded):
        indexes[name].append(index)

    # A slip leaves either the first or the last letter as it was, so only such names can be a slip from a new one.
    first_letters = {name[:1] for name in folded[first_new:]}
    last_letters = {name[-1:] for name in folded[first_new:]}
    candidates = dict.fromkeys(name for name in indexes if name[:1] in first_letters or name[-1:] in last_letters)

    near = list(_pairs_by_words(indexes))
    near += [(name, name, True) for name, own in indexes.items() if len(own) > 1]
    near += [(one, other, True) for one, other in _pairs_one_slip_apart(candidates)]

    found: dict[tuple[int, int], bool] = {}
    for one, other, is_slip in near:
        for pair in _later_with_earlier(indexes[one], indexes[other], first_new):
            found[pair] = is_slip
        for pair in _later_with_earlier(indexes[other], indexes[one], first_new):
            found[pair] = is_slip
    return [NearPair(earlier, later, is_slip) for (later, earlier), is_slip in sorted(found.items())]


def _later_with_earlier(ours: list[int], theirs: list[int], first_new: int) -> Iterator[tuple[int, int]]:
    """Yield each of our indexes from `first_new` on, paired with each of the last few of theirs that precede it."""
    for later in ours:
        if later >= first_new:
            end = bisect_left(theirs, later)
            for earlier in theirs[max(end - _MOST_ALIKE, 0) : end]:
                yield later, earlier


def _pairs_one_slip_apart(names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the pairs of names that differ by a letter more, another letter, or two letters swapped.

    Another digit or another initial is no slip.
    """
    long_enough = [name for name in names if 3 <= len(name) <= _LONGEST_COMPARED]
    for index in range(_LONGEST_COMPARED):
        long_enough = [name for name in long_enough if len(name) > index]
        equal_but_for_letter: dict[str, list[str]] = {}
        for name in long_enough:
            start, letter, end = name[:index], name[index], name[index + 1 :]
            if letter.isdigit():
                continue
            without_letter = start + end
            if without_letter in names:
                yield name, without_letter
            if end and letter < end[0]:
                swapped = start + end[0] + letter + end[1:]
                if swapped in names:
                    yield name, swapped
            is_initial = not (start[-1:].strip() or end[:1].strip())
            if not is_initial:
                others = equal_but_for_letter.setdefault(without_letter, [])
                for other in others[-_MOST_ALIKE:]:
                    yield name, other
                others.append(name)


def _pairs_by_words(names: Iterable[str]) -> Iterator[tuple[str, str, bool]]:
    """Yield the pairs of names that share their words, each with whether it counts as a slip.

    The same words in another order are a slip. A middle name or a remark in brackets more is not.
    """
    first_with_words: dict[tuple[str, ...], str] = {}
    by_first_and_last_word: dict[tuple[str, str], deque[str]] = defaultdict(lambda: deque(maxlen=_MOST_ALIKE))
    for name in names:
        words = name.split()
        first = first_with_words.setdefault(tuple(sorted(words)), name)
        if first != name:
            yield name, first, True
        bare_words = re.sub(r"\(.*?\)", " ", name).split() or [name]
        alike = by_first_and_last_word[bare_words[0], bare_words[-1]]
        for other in alike:
            ours, theirs = set(words), set(other.split())
            if ours < theirs or theirs < ours:
                yield name, other, False
        alike.append(name)


def tell_apart(name: str, label: str | None) -> str:
    """Return a namesake's label, such as `Kari (#7)`, in place of the name that it is made from.

    Any other name is returned as it is, such as one that an edition has kept from before a renaming.
    """
    if label and label.rpartition(" (")[0] == name:
        return label
    return name
