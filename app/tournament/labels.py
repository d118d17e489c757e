"""What the label of a stage or a class says."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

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


def caseless_key(label: str | None) -> str:
    """Equal for labels that differ only in case."""
    return (label or "").casefold()


@lru_cache(maxsize=4096)
def _is_one_of(words: str, label: str | None) -> bool:
    """In any case, with or without a number or a letter, and whatever a remark in brackets says."""
    bare = re.sub(r"[\W_]", "", re.sub(r"(?<=\w) ?\(.*\)$", "", caseless_key(label)))
    return bool(re.fullmatch(f"{_MARK}(?:{words}){_MARK}", bare))


def kind_of(stage: str | None) -> StageKind:
    """By the label alone. The class's other stages can make a main stage a qualifying or a consolation."""
    if _CONSOLING.search(key := caseless_key(stage)):
        return "consolation"
    if (len(key) == 1 and key.isalpha()) or _A_GROUP.match(key):
        return "group"
    return next((kind for kind, words in _WORDS.items() if _is_one_of(words, stage)), "main")


def names_a_stage(text: str) -> bool:
    """Whether it is nothing but a word for a stage, and so nobody's name."""
    return _is_one_of("|".join((_MAIN, *_WORDS.values())), text)


def is_second_draw(label: str | None) -> bool:
    """Such as B-cup and Sluttspill B."""
    return bool(re.fullmatch(rf"[b-d]{_A_DRAW}\d?|(?!final){_A_DRAW}[b-d]", re.sub(r"[\W_]", "", caseless_key(label))))


def is_grand_final(label: str | None) -> bool:
    return bool(_GRAND_FINAL.search(caseless_key(label)))


def says_swiss(stage: str | None) -> bool:
    return bool(re.search("monrad|swiss|sveits", caseless_key(stage)))


@lru_cache(maxsize=4096)
def side_of(label: str | None) -> tuple[BracketSide | None, str | None]:
    """The side of a double elimination that a stage's or a round's label names, and the rest of the label."""
    for side, words in _SIDES.items():
        if words.search(key := caseless_key(label)):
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


class Phase(IntEnum):
    PRELIMINARY = 0
    NUMBERED = 1
    KNOCKOUT = 2


class Round(NamedTuple):
    """Rounds sort in the order of play."""

    phase: Phase
    step: int = 0
    """A numbered round's number, and in a knockout, minus the number of players who are left."""
    place: int = -1
    """What the winner of a placement match gets. 0 for one that only leads to such a match, as "5.-8. plass"."""

    @property
    def is_placement(self) -> bool:
        return self.place >= 0

    @property
    def depth(self) -> int:
        """Of a named knockout round: 0 for the final, and 1 for a semi-final or the bronze match."""
        return (-self.step - 1).bit_length() - 1


def _last(players: int) -> Round:
    return Round(Phase.KNOCKOUT, -players)


def _for_place(place: int) -> Round:
    return _last(2) if place == 1 else Round(Phase.KNOCKOUT, -3, place)


FINAL, BRONZE = _last(2), _for_place(3)

_FINAL = r"(?:finale[nr]?|finalene|finals?)"
_WHICH = r"(?:[1-9]|1[0-6]|[a-h])?"
_NAMES = {
    rf"f|(?:grand|stor|[a-d])?{_FINAL}{_WHICH}": FINAL,
    rf"bronse(?:kamp|{_FINAL})?|bronze(?:match|{_FINAL})?": BRONZE,
    rf"[12]?(?:sf|semis?|(?:semi|halv){_FINAL}){_WHICH}": _last(4),
    rf"[1-4]?(?:qf|kf|kvart|quarters?|(?:kvart|quarter){_FINAL}){_WHICH}": _last(8),
    rf"(?:åttedels|åttendedels|åttendels|eighths?){_FINAL}{_WHICH}": _last(16),
    rf"(?:sekstendedels|sekstendels|sixteenths?){_FINAL}{_WHICH}": _last(32),
    r"forrunden?|prelim(?:s|inary|inaries)?(?:round)?|innledende(?:runde)?|playin": Round(Phase.PRELIMINARY),
}
_ORDINALS = {
    word: number
    for words in ("første andre tredje fjerde femte", "first second third fourth fifth")
    for number, word in enumerate(words.split(), start=1)
}
_SIZES = "2|4|8|16|32|64|128|256"
_SHARE = re.compile(rf"1/({_SIZES})(?:dels?)?(?:{_FINAL}{_WHICH})?|({_SIZES})(?:dels?|th){_FINAL}{_WHICH}")
_LEFT = re.compile(rf"(?:roundof|ro|last|siste)({_SIZES})|r(16|32|64|128|256)")
_PLACE = re.compile(
    r"(?:kamp|spill|match|playoff)?(?:om|for)?(?:(?:plass|place)(.+)|(.+?)(?:plass(?:en)?|place)[\w-]*)"
)
_PLACES = re.compile(r"(\d{1,3})(?:st|nd|rd|th)?(?:[-/](\d{1,3})(?:st|nd|rd|th)?)?", re.ASCII)
_NUMBER = re.compile(
    r"(?:swiss |monrad )?(?:r|rd|runde|round)?\.? ?(\d{1,4})(?:[.,]0|\.|st|nd|rd|th)?(?: ?runde| round)?", re.ASCII
)


def round_number(label: str | None) -> int | None:
    """3 for "3", "R3", "Runde 3" and "3. runde"."""
    number = _NUMBER.fullmatch((label or "").lower())
    return int(number[1]) if number else None


def _placement(label: str) -> Round | None:
    found = _PLACE.fullmatch(re.sub(r"[^\w/-]", "", label.casefold().replace("–", "-")))
    which = (found[1] or found[2]).strip("-") if found else ""
    if not (span := _PLACES.fullmatch(str(_ORDINALS.get(which, which)))) or not (first := int(span[1])):
        return None
    if int(span[2] or first) <= first + 1:
        return _for_place(first)
    return Round(Phase.KNOCKOUT, -4, 0) if first > 1 else None


@lru_cache(maxsize=4096)
def read_round(label: str | None) -> Round | None:
    """None for a label that says nothing of the order. R16 is the 1/8-final."""
    label = re.sub(r"\s*\(.*\)$", "", label or "").replace("½", "1/2").replace("¼", "1/4").replace("⅛", "1/8")
    key = re.sub(r"[^\w/]|_", "", label.casefold())
    if (ordinal := re.sub("(runde|round)$", "", key)) in _ORDINALS:
        return Round(Phase.NUMBERED, _ORDINALS[ordinal])
    if share := _SHARE.fullmatch(key):
        return _last(2 * int(share[1] or share[2]))
    if left := _LEFT.fullmatch(key):
        return _last(int(left[1] or left[2]))
    if (number := round_number(label)) is not None:
        return Round(Phase.NUMBERED, number)
    return next((meant for pattern, meant in _NAMES.items() if re.fullmatch(pattern, key)), _placement(label))


def read_rounds(labels: Iterable[str | None]) -> dict[str | None, Round]:
    """The rounds of one stage. Beside R15 or R17, R16 is only the sixteenth round."""
    found = {label: meant for label in set(labels) if (meant := read_round(label))}
    numbers = {each.step for each in found.values() if each.phase is Phase.NUMBERED}
    for label in found:
        if (number := round_number(label)) and numbers & {number - 1, number + 1}:
            found[label] = Round(Phase.NUMBERED, number)
    return found
