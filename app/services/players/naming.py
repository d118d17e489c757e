"""Texts that stand where a name should, and that must never become a player."""

import re

from app.faults import Fault, fault
from app.formats.sheets.cells import is_bye, is_walkover

_PLACEHOLDERS = {"ukjent", "unknown", "n/a", "nn", "n.n.", "null", "sum", "total", "totalt", "tbd", "tba"}
_FIGURES = re.compile(r"""[-–—\d .,:/?*_"'«»”″]+|#[A-Z/0]+[!?]?|~~.*~~""")
"""A number, a date, a score, a dash, a ditto mark, a formula's error, or a name that is struck out."""
_SCORE = re.compile(r"\d+ ?[-–—:] ?\d+")
_LETTER = r"(?:[^\W\d_]|[.,'’()-])"
_NAME = rf"[^\W\d_]{_LETTER}+(?: {_LETTER}+)*"
_FULL_NAME = rf"{_LETTER}+(?: {_LETTER}+)+"
_JOINT = re.compile(r" ?[/／\\&＆+] ?| (?:og|and) ", re.IGNORECASE)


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


def _not_a_name(name: str) -> Fault:
    return fault("not_a_name", "“{name}” is not a player's name.", name=name)


def pair_as_player(name: str) -> Fault:
    return fault(
        "pair_as_player",
        "“{name}” seems to be two players. Doubles and team matches are not rated, so leave them out.",
        name=name,
    )
