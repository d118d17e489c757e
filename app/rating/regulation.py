"""The figures that the federation has decided on, and which of them hold on a day."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from functools import cached_property
from typing import Any, Literal

from app.rating.formula import Formula, round_as_printed

Verdict = Literal["yes", "no", "unknown"]
Ground = Literal["within_limits", "rating_too_high", "has_been_too_high", "hidden_by_opening"]


@dataclass(frozen=True, slots=True)
class IntermediateRule:
    """NBgF, April 2021: rated below 1650, and not above 1700 in the last 100 matches."""

    below: float = 1650
    ceiling: float = 1700
    window: int = 100

    def judge(self, steps: Sequence[tuple[float, bool]], matches: int) -> tuple[Verdict, Ground, int | None]:
        """Judge a player with so many `matches` by their steps, oldest first: each rating, and whether a match gave it.

        Ratings are compared as printed. The number that comes back is the index of the deciding step.
        """
        if round_as_printed(steps[-1][0]) >= self.below:
            return "no", "rating_too_high", len(steps) - 1
        seen = 0
        for index in reversed(range(len(steps))):
            if seen >= min(self.window, matches):
                break
            if round_as_printed(steps[index][0]) > self.ceiling:
                return "no", "has_been_too_high", index
            seen += steps[index][1]
        if seen < min(self.window, matches):
            return "unknown", "hidden_by_opening", None
        return "yes", "within_limits", None


Unlisted = Literal["too_few_matches", "inactive", "guest", "off_the_lists"]


@dataclass(frozen=True, slots=True)
class ListingRule:
    """NBgF's board, December 2021: at least 15 rated matches, one of them in the last two years."""

    min_matches: int = 15
    active_years: int = 2

    def active_since(self, day: date) -> date:
        """The earliest match date that keeps a player on the list of `day`."""
        year = max(day.year - self.active_years, 1)
        return day.replace(year=year, day=28 if (day.month, day.day) == (2, 29) else day.day)

    def why_unlisted(
        self, matches: int, last_played: date | None, day: date, *, guest: bool = False
    ) -> Unlisted | None:
        return self.on(day)(matches, last_played, guest)

    def on(self, day: date) -> Callable[[int, date | None, bool], Unlisted | None]:
        """`why_unlisted` for a whole list. It takes the matches, the day last played, and whether it is a guest."""
        least, since = self.min_matches, self.active_since(day)

        def why_unlisted(matches: int, last_played: date | None, guest: bool) -> Unlisted | None:
            if guest:
                return "guest"
            if matches < least:
                return "too_few_matches"
            return "inactive" if last_played is None or last_played < since else None

        return why_unlisted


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
        self.oldest_first: list[Regulation] = []
        regulation = Regulation()
        for since, figures in sorted(changes, key=lambda each: each[0] or date.min):
            regulation = replace(regulation, **{name: x for name, x in figures.items() if x is not None})
            self.days.append(since or date.min)
            self.oldest_first.append(regulation)

    def on(self, day: date) -> Regulation:
        return self.oldest_first[bisect_right(self.days, day) - 1]

    def next_change(self, day: date) -> date | None:
        return next(iter(self.days[bisect_right(self.days, day) :]), None)

    @cached_property
    def start_ratings(self) -> set[float]:
        return {each.start_rating for each in self.oldest_first}
