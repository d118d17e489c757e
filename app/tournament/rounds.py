"""What a round's label says about where in a stage it is played."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple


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
