"""The figures that the federation has decided on, and which of them hold on a day."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from datetime import date
from functools import cached_property
from typing import Any

from app.rating.eligibility import IntermediateRule
from app.rating.formula import Formula
from app.rating.listing import ListingRule

_FORMULA, _LISTING, _INTERMEDIATE = Formula(), ListingRule(), IntermediateRule()


@dataclass(frozen=True)
class Regulation:
    """The start rating, the formula's constants, the listing rule and the classes' limits."""

    start_rating: float = 1500.0
    scale: float = _FORMULA.scale
    exponent: float = _FORMULA.exponent
    k_floor: float = _FORMULA.k_floor
    k_boost: float = _FORMULA.k_boost
    k_offset: float = _FORMULA.k_offset
    min_matches: int = _LISTING.min_matches
    active_years: int = _LISTING.active_years
    intermediate_below: float = _INTERMEDIATE.below
    intermediate_ceiling: float = _INTERMEDIATE.ceiling
    intermediate_window: int = _INTERMEDIATE.window
    beginners_below: float = 1400

    @cached_property
    def formula(self) -> Formula:
        return Formula(self.scale, self.exponent, self.k_floor, self.k_boost, self.k_offset)

    @property
    def listing_rule(self) -> ListingRule:
        return ListingRule(self.min_matches, self.active_years)

    @property
    def intermediate_rule(self) -> IntermediateRule:
        return IntermediateRule(self.intermediate_below, self.intermediate_ceiling, self.intermediate_window)


FIGURES = tuple(each.name for each in fields(Regulation))


class Regulations:
    """All of them, oldest first. Each gives the figures that change, and has the others from the one before."""

    def __init__(self, changes: Iterable[tuple[date | None, Mapping[str, Any]]] = ((None, {}),)) -> None:
        self.days: list[date] = []
        self.in_turn: list[Regulation] = []
        regulation = Regulation()
        for since, figures in sorted(changes, key=lambda each: each[0] or date.min):
            regulation = replace(regulation, **{name: x for name, x in figures.items() if x is not None})
            self.days.append(since or date.min)
            self.in_turn.append(regulation)

    def on(self, day: date) -> Regulation:
        return self.in_turn[bisect_right(self.days, day) - 1]

    def next_change(self, day: date) -> date | None:
        return next(iter(self.days[bisect_right(self.days, day) :]), None)

    @cached_property
    def start_ratings(self) -> set[float]:
        return {each.start_rating for each in self.in_turn}
