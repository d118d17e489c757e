"""What the label of a stage or a class says."""

import re
from functools import lru_cache
from typing import Literal

StageKind = Literal["group", "main", "consolation", "side"]

_WORDS: dict[StageKind, str] = {
    "group": "gruppe(?:n|spill|spillet)?|pulje(?:n|spill)?|group(?:s|stage)?|pool|roundrobin",
    "consolation": "(?:oppsamling(?:en|s)?|trøste?|consolation)(?:turnering|turneringen|cup|runde|draw|flight)?",
    "side": "jackpots?|stoppot|quarterentry|kvalifisering|lastchance|sistesjanse|blitz|speed(?:gammon)?",
}
_PLAYOFF = "sluttspill(?:et)?|playoffs?"
_MAIN = f"{_PLAYOFF}|hovedturnering(?:en)?|cup|main(?:draw|flight)?"
_INTERMEDIATE = "mellom(?:klasse|klassen)?|intermediates?(?:class|division)?"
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
    return next((kind for kind, words in _WORDS.items() if _is_one_of(words, stage)), "main")


def is_playoff(stage: str | None) -> bool:
    return _is_one_of(_PLAYOFF, stage)


def says_main(stage: str | None) -> bool:
    """Any unknown label is a main stage too, but does not say so."""
    return _is_one_of(_MAIN, stage)


def is_intermediate(event_class: str | None) -> bool:
    return _is_one_of(_INTERMEDIATE, event_class)
