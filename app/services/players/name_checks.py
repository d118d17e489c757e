"""Recognise texts that stand where a name should, and that must not become a player.

Each `why_…` function returns the fault in a new name, or None if it finds none. No database is read.
"""

import re

from app.faults import Fault, fault
from app.formats.sheets.cells import is_bye, is_walkover
from app.names import is_garbled

_PLACEHOLDERS = {"ukjent", "unknown", "n/a", "nn", "n.n.", "null", "sum", "total", "totalt", "tbd", "tba"}
_FIGURES = re.compile(r"""(?!.*\?\?[ ?]+\?)[-–—\d .,:/?*_"'«»”″]+|#[A-Z/0]+[!?]?|~~.*~~""")
"""A number, a date, a score, a dash, a ditto mark, a formula's error, or a name that is struck out.

Many question marks are not matched: they are a name in another script, which has lost all its letters.
"""
_SCORE = re.compile(r"\d+ ?[-–—:] ?\d+")
_LETTER = r"(?:[^\W\d_]|[.,'’()-])"
_NAME = rf"[^\W\d_]{_LETTER}+(?: {_LETTER}+)*"
_FULL_NAME = rf"{_LETTER}+(?: {_LETTER}+)+"
_CONJUNCTION = re.compile(r" ?[/／\\&＆+] ?| (?:og|and) ", re.IGNORECASE)
_DASH = re.compile(" [-–] ")
_LOST_LETTER = re.compile(
    r"\?|[^\W\d_][!#$%*;<=>@\\^{|}~\U0001f000-\U0001faff]+[^\W\d_]|&#\d|[^\W\d_][–—][a-z]|_.* | .*_"
)
"""What is left of a letter that a program could not save. Only a nickname of one word may have an underscore."""


def why_never_a_name(name: str) -> Fault | None:
    """Return a fault if the text is a score, a walkover, a bye or a pair, which nobody may add even on purpose."""
    if _SCORE.fullmatch(name) or is_walkover(name) or is_bye(name):
        return _not_a_name(name)
    if _is_pair(name):
        return pair_as_player(name)
    return None


def why_not_a_name(name: str) -> Fault | None:
    """Return a fault if a new name in a result is only figures or a placeholder, or can never be a name.

    So a nickname such as 007 must be added as a player first.
    """
    if _FIGURES.fullmatch(name) or name.casefold().strip("()") in _PLACEHOLDERS:
        return _not_a_name(name)
    return why_never_a_name(name)


def why_doubted(name: str) -> Fault | None:
    """Return a fault if a new name in a file seems damaged by its encoding.

    That is where a symbol, a question mark or a stray accented capital stands among its letters.
    """
    if not (is_garbled(name) or _LOST_LETTER.search(name)):
        return None
    return fault(
        "damaged_text",
        "Some letters of “{name}” seem not to have come through. Save the workbook again as “CSV UTF-8” or as xlsx. "
        "If the name is right as it stands, say who it is.",
        name=name,
    )


def pair_as_player(name: str) -> Fault:
    """Return the fault for a text that names two players."""
    return fault(
        "pair_as_player",
        "“{name}” seems to be two players. Doubles and team matches are not rated, so leave them out.",
        name=name,
    )


def _not_a_name(name: str) -> Fault:
    """Return the fault for a text that is no name."""
    return fault("not_a_name", "“{name}” is not a player's name.", name=name)


def _is_pair(name: str) -> bool:
    """Return whether the text is two or more names joined, such as “Kari & Ola”. What stands in brackets is ignored.

    A dash also joins the parts of one name, so it counts only with a full name on each side.
    """
    name = re.sub(r" ?\([^()]*\)", "", name)
    for separator, part_pattern in ((_CONJUNCTION, _NAME), (_DASH, _FULL_NAME)):
        parts = separator.split(name)
        if len(parts) > 1 and all(re.fullmatch(part_pattern, part) for part in parts):
            return True
    return False
