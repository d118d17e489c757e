"""Rows and matches as a receipt lists them."""

from dataclasses import dataclass
from typing import Literal

from app.services.matches import ResultLine

EditChoice = Literal["keep", "correct", "add"]
LONG_LIST = 1000
"""How many of each a receipt lists."""


@dataclass(frozen=True, slots=True)
class ListedRow:
    row: int
    result: ResultLine
    match_id: int | None = None
    """The match that it equals."""


@dataclass(frozen=True, slots=True)
class EditedRow:
    row: int
    match_id: int
    old: ResultLine
    new: ResultLine
    differences: list[str]
    choice: EditChoice
    may_change: bool
    """False where another club reported the match."""


@dataclass(frozen=True, slots=True)
class MissingMatch:
    match_id: int
    result: ResultLine
    voided: bool
    may_change: bool
