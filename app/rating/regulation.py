"""What the federation has decided: who is on the official list, who may play in a class, and what holds when."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from functools import cached_property
from operator import itemgetter
from typing import Any, Literal

from app.faults import phrase
from app.rating.formula import Formula, round_as_printed

Unlisted = Literal["too_few_matches", "inactive", "guest", "off_the_lists"]
"""Why a player is not on the official list."""
Verdict = Literal["yes", "no", "unknown"]
"""Whether a player may play in the intermediate class (mellomklassen)."""
Ground = Literal["within_limits", "has_points", "rating_too_high", "has_been_too_high", "hidden_by_opening"]
"""The reason for a `Verdict`."""


@dataclass(frozen=True, slots=True)
class ListingRule:
    """NBgF's board, December 2021: at least 15 rated matches, one of them in the last two years."""

    min_matches: int = 15
    active_years: int = 2

    def active_since(self, day: date) -> date:
        """Return the earliest match date that keeps a player on the list of `day`."""
        year = max(day.year - self.active_years, 1)
        if (day.month, day.day) == (2, 29):
            return date(year, 2, 28)
        return day.replace(year=year)

    def why_unlisted(
        self, matches: int, last_played: date | None, day: date, *, guest: bool = False
    ) -> Unlisted | None:
        """Return why a player is not on the official list of `day`, or None if they are on it."""
        return self.on(day)(matches, last_played, guest)

    def on(self, day: date) -> Callable[[int, date | None, bool], Unlisted | None]:
        """Return `why_unlisted` as a function for one day, which is quicker for a whole list.

        It takes a player's number of matches, the day last played, and whether the player is a guest.
        """
        min_matches = self.min_matches
        active_since = self.active_since(day)

        def why_unlisted(matches: int, last_played: date | None, guest: bool) -> Unlisted | None:
            """Return why a player is not on that day's list, or None if they are on it."""
            if guest:
                return "guest"
            if matches < min_matches:
                return "too_few_matches"
            if last_played is None or last_played < active_since:
                return "inactive"
            return None

        return why_unlisted


@dataclass(frozen=True, slots=True)
class IntermediateRule:
    """NBgF, April 2021: rated below 1650, and not above 1700 in the last 100 matches."""

    below: float = 1650
    ceiling: float = 1700
    window: int = 100

    def judge(self, steps: Sequence[tuple[float, bool]], matches: int) -> tuple[Verdict, Ground, int | None]:
        """Return whether a player may play in the intermediate class, why, and the index of the step that forbids it.

        `steps` are the player's ratings, oldest first, each with whether a match gave it. `matches` also counts those
        that only a checkpoint tells of. Ratings are compared as they are printed.
        """
        present_rating, _ = steps[-1]
        if round_as_printed(present_rating) >= self.below:
            return "no", "rating_too_high", len(steps) - 1
        matches_to_see = min(self.window, matches)
        matches_seen = 0
        for index in reversed(range(len(steps))):
            if matches_seen >= matches_to_see:
                break
            rating, is_from_match = steps[index]
            if round_as_printed(rating) > self.ceiling:
                return "no", "has_been_too_high", index
            if is_from_match:
                matches_seen += 1
        if matches_seen < matches_to_see:
            return "unknown", "hidden_by_opening", None
        return "yes", "within_limits", None


_DEFAULT_FORMULA = Formula()
_DEFAULT_LISTING = ListingRule()
_DEFAULT_INTERMEDIATE = IntermediateRule()


@dataclass(frozen=True)
class Regulation:
    """The start rating, the formula's constants, the listing rule and the classes' limits."""

    start_rating: float = 1500.0
    scale: float = _DEFAULT_FORMULA.scale
    exponent: float = _DEFAULT_FORMULA.exponent
    k_floor: float = _DEFAULT_FORMULA.k_floor
    k_boost: float = _DEFAULT_FORMULA.k_boost
    k_offset: float = _DEFAULT_FORMULA.k_offset
    min_matches: int = _DEFAULT_LISTING.min_matches
    active_years: int = _DEFAULT_LISTING.active_years
    intermediate_below: float = _DEFAULT_INTERMEDIATE.below
    intermediate_ceiling: float = _DEFAULT_INTERMEDIATE.ceiling
    intermediate_window: int = _DEFAULT_INTERMEDIATE.window
    beginners_below: float = 1400

    @cached_property
    def formula(self) -> Formula:
        """Return the rating formula with this regulation's constants."""
        return Formula(self.scale, self.exponent, self.k_floor, self.k_boost, self.k_offset)

    @property
    def listing_rule(self) -> ListingRule:
        """Return the rule for who is on the official list."""
        return ListingRule(self.min_matches, self.active_years)

    @property
    def intermediate_rule(self) -> IntermediateRule:
        """Return the rule for who may play in the intermediate class."""
        return IntermediateRule(self.intermediate_below, self.intermediate_ceiling, self.intermediate_window)


FIGURES = tuple(each.name for each in fields(Regulation))
"""The names of the figures that a regulation can set."""


class Regulations:
    """All the regulations, each with the day that it holds from."""

    def __init__(self, changes: Iterable[tuple[date | None, Mapping[str, Any]]] = ((None, {}),)) -> None:
        """Take each regulation's first day, or None for the very first, and the figures that it changes.

        A figure that is absent or None stays as in the regulation before.
        """
        self.days: list[date] = []
        self.oldest_first: list[Regulation] = []
        dated = [(since or date.min, figures) for since, figures in changes]
        regulation = Regulation()
        for since, figures in sorted(dated, key=itemgetter(0)):
            changed = {name: figure for name, figure in figures.items() if figure is not None}
            regulation = replace(regulation, **changed)
            self.days.append(since)
            self.oldest_first.append(regulation)

    def on(self, day: date) -> Regulation:
        """Return the regulation that holds on the day."""
        return self.oldest_first[bisect_right(self.days, day) - 1]

    def next_change(self, day: date) -> date | None:
        """Return the first day after `day` on which a new regulation begins, if there is one."""
        following = bisect_right(self.days, day)
        if following == len(self.days):
            return None
        return self.days[following]

    @cached_property
    def start_ratings(self) -> set[float]:
        """Return every start rating that any of the regulations has."""
        return {regulation.start_rating for regulation in self.oldest_first}


TITLES = {
    "start_rating": phrase("Start rating"),
    "scale": phrase("Scale"),
    "exponent": phrase("Exponent"),
    "k_floor": phrase("K's floor"),
    "k_boost": phrase("K's boost"),
    "k_offset": phrase("K's offset"),
    "min_matches": phrase("Matches to be on the official list"),
    "active_years": phrase("Years since the last match"),
    "intermediate_below": phrase("Intermediate class: rated below"),
    "intermediate_ceiling": phrase("Intermediate class: never above"),
    "intermediate_window": phrase("Intermediate class: matches looked back on"),
    "beginners_below": phrase("Beginners' class: rated below"),
}
"""The heading for each figure."""
