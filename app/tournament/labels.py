"""What the label of a stage or a class says."""

import re
from functools import lru_cache
from typing import Literal

StageKind = Literal["group", "qualifying", "main", "consolation", "side"]
BracketSide = Literal["winners", "losers"]

_WORDS: dict[StageKind, str] = {
    "group": "gruppe(?:n|spill|spillet)?|pulje(?:n|spill)?|group(?:s|stage)?|pool|roundrobin",
    "qualifying": "fighter(?:s|en)?(?:draw|bracket)?",
    "consolation": "(?:oppsamling(?:en|s)?|trøste?|consolation)(?:turnering|turneringen|cup|runde|draw|flight)?",
    "side": "(?:super)?jackpots?|stoppot|quarterentry|kvalifisering|lastchance|sistesjanse|blitz|speed(?:gammon)?"
    "|side(?:turnering|event)|(?:vennskaps|trenings)kamp(?:er)?|friendl(?:y|ies)",
}
_PLAYOFF = r"(?:slutt|finale)spill(?:et)?|playoffs?|finals|finaler|topp?\d+"
_MAIN = f"{_PLAYOFF}|hovedturnering(?:en)?|cup|main(?:draw|flight)?"
_INTERMEDIATE = "mellom(?:klasse|klassen)?|intermediates?(?:class|division)?"
_BEGINNERS = "(?:ny)?begynner(?:e|klasse|klassen)?|(?:beginners?|novices?)(?:class|division)?"
_CONSOLING = re.compile(r"oppsamling|trøst|consolation|\bplate\b")
_A_GROUP = re.compile(r"(?:gruppe|pulje|group|pool)\b|gr\.")
_GRAND_FINAL = re.compile(r"(?:grand|stor|super) ?final|reset|^gfr?\d?$")
_A_DRAW = f"(?:{_PLAYOFF}|cup(?:en)?|turnering(?:en)?|final(?:e|en)?|draw|flight)"
_OF_A_SIDE, _SHORT_ROUND = "(?: ?(?:bracket|side))?(?![a-z])", r"(?=r?\d|[qs]?f\b)"
_SIDES: dict[BracketSide, re.Pattern[str]] = {
    "winners": re.compile(rf"\b(?:winner['’]?s?['’]?|vinner\w*|upper|[wu]b){_OF_A_SIDE}|^[wv]{_SHORT_ROUND}"),
    "losers": re.compile(rf"\b(?:loser['’]?s?['’]?|taper\w*|lower|lb){_OF_A_SIDE}|^[lt-]{_SHORT_ROUND}"),
}
_MARK = r"(?:(?:nr|no)?\d+(?:st|nd|rd|th)?[a-z]?|[a-zæøå]\d*|[ivx]{2,4})?"


def key_of(label: str | None) -> str:
    """Equal for labels that differ only in case."""
    return (label or "").casefold()


@lru_cache(maxsize=4096)
def _is_one_of(words: str, label: str | None) -> bool:
    """In any case, with or without a number or a letter, and whatever a remark in brackets says."""
    bare = re.sub(r"[\W_]", "", re.sub(r"(?<=\w) ?\(.*\)$", "", key_of(label)))
    return bool(re.fullmatch(f"{_MARK}(?:{words}){_MARK}", bare))


def kind_of(stage: str | None) -> StageKind:
    """By the label alone. The class's other stages can make a main stage a qualifying or a consolation."""
    if _CONSOLING.search(key := key_of(stage)):
        return "consolation"
    if (len(key) == 1 and key.isalpha()) or _A_GROUP.match(key):
        return "group"
    return next((kind for kind, words in _WORDS.items() if _is_one_of(words, stage)), "main")


def names_a_stage(text: str) -> bool:
    """Whether it is nothing but a word for a stage, and so nobody's name."""
    return _is_one_of("|".join((_MAIN, *_WORDS.values())), text)


def is_second_draw(label: str | None) -> bool:
    """Such as B-cup and Sluttspill B."""
    return bool(re.fullmatch(rf"[b-d]{_A_DRAW}\d?|(?!final){_A_DRAW}[b-d]", re.sub(r"[\W_]", "", key_of(label))))


def is_grand_final(label: str | None) -> bool:
    return bool(_GRAND_FINAL.search(key_of(label)))


def says_swiss(stage: str | None) -> bool:
    return bool(re.search("monrad|swiss|sveits", key_of(stage)))


@lru_cache(maxsize=4096)
def side_of(label: str | None) -> tuple[BracketSide | None, str | None]:
    """The side of a double elimination that a stage's or a round's label names, and the rest of the label."""
    for side, words in _SIDES.items():
        if words.search(key := key_of(label)):
            return side, words.sub("", key).strip(" -:,") or None
    return None, label


def is_playoff(stage: str | None) -> bool:
    return _is_one_of(_PLAYOFF, stage)


def says_main(stage: str | None) -> bool:
    """Any unknown label is a main stage too, but does not say so."""
    return _is_one_of(_MAIN, stage)


def is_intermediate(event_class: str | None) -> bool:
    return _is_one_of(_INTERMEDIATE, event_class)


def is_for_beginners(event_class: str | None) -> bool:
    return _is_one_of(_BEGINNERS, event_class)
