"""Texts that stand where a name should, and that must not become a player."""

import re

from app.faults import Fault, fault
from app.formats.sheets.cells import is_bye, is_walkover
from app.names import is_garbled

_PLACEHOLDERS = {"ukjent", "unknown", "n/a", "nn", "n.n.", "null", "sum", "total", "totalt", "tbd", "tba"}
_FIGURES = re.compile(r"""(?!.*\?\?[ ?]+\?)[-–—\d .,:/?*_"'«»”″]+|#[A-Z/0]+[!?]?|~~.*~~""")
"""A number, a date, a score, a dash, a ditto mark, a formula's error, or a name that is struck out.

Many question marks are a name in another script, which has lost all its letters.
"""
_SCORE = re.compile(r"\d+ ?[-–—:] ?\d+")
_LETTER = r"(?:[^\W\d_]|[.,'’()-])"
_NAME = rf"[^\W\d_]{_LETTER}+(?: {_LETTER}+)*"
_FULL_NAME = rf"{_LETTER}+(?: {_LETTER}+)+"
_JOINT = re.compile(r" ?[/／\\&＆+] ?| (?:og|and) ", re.IGNORECASE)
_IN_PLACE_OF_A_LETTER = re.compile(
    r"\?|[^\W\d_][!#$%*;<=>@\\^{|}~\U0001f000-\U0001faff]+[^\W\d_]|&#\d|[^\W\d_][–—][a-z]|_.* | .*_",
)
"""What is left of a letter that a program could not save. Only a nickname of one word may have an underscore."""


def _is_pair(name: str) -> bool:
    """A dash also joins the parts of one name, so it takes a full name on each side."""
    name = re.sub(r" ?\([^()]*\)", "", name)
    for parts, form in ((_JOINT.split(name), _NAME), (re.split(" [-–] ", name), _FULL_NAME)):
        if len(parts) > 1 and all(re.fullmatch(form, part) for part in parts):
            return True
    return False


def why_never_a_name(name: str) -> Fault | None:
    """Not even where someone adds the player on purpose."""
    if _SCORE.fullmatch(name) or is_walkover(name) or is_bye(name):
        return _not_a_name(name)
    return pair_as_player(name) if _is_pair(name) else None


def why_not_a_name(name: str) -> Fault | None:
    """For a new name in a result. A nickname such as 007 must be added as a player first."""
    if _FIGURES.fullmatch(name) or name.casefold().strip("()") in _PLACEHOLDERS:
        return _not_a_name(name)
    return why_never_a_name(name)


def why_doubted(name: str) -> Fault | None:
    """For a new name in a file: a symbol, a question mark or a stray accented capital stands among its letters."""
    if not (is_garbled(name) or _IN_PLACE_OF_A_LETTER.search(name)):
        return None
    return fault(
        "damaged_text",
        "Some letters of “{name}” seem not to have come through. Save the workbook again as “CSV UTF-8” or as xlsx. "
        "If the name is right as it stands, say who it is.",
        name=name,
    )


def _not_a_name(name: str) -> Fault:
    return fault("not_a_name", "“{name}” is not a player's name.", name=name)


def pair_as_player(name: str) -> Fault:
    return fault(
        "pair_as_player",
        "“{name}” seems to be two players. Doubles and team matches are not rated, so leave them out.",
        name=name,
    )
