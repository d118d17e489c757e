"""The one function that moves ratings."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

from app.rating.formula import Formula

Result = tuple[int, int, int, int]
"""Match id, winner, loser, length."""
Rated = tuple[int, float, float, int, int, float, float]
"""Match id, then winner's and loser's rating before, experience, and rating after."""


@dataclass(slots=True)
class Career:
    """Where a player stands. Only FIBS keeps up `points`, which is the summed lengths."""

    rating: float
    matches: int = 0
    points: int = 0

    def set_to(self, rating: float, matches: int) -> None:
        """A checkpoint does not say how long its matches were, so each that we lack counts as 5 points."""
        self.points = max(self.points + 5 * (matches - self.matches), 0)
        self.rating, self.matches = rating, matches


@lru_cache(maxsize=16)
def tabulated(formula: Formula) -> tuple[list[float], Callable[[int], float]]:
    """The weight of each length, and K, for a loop that cannot afford to work them out for each match."""
    return [formula.weight(length) for length in range(100)], cache(formula.k_factor)


def replay(results: Iterable[Result], careers: Mapping[int, Career], formula: Formula) -> list[Rated]:
    """Rate the results in the order given, and move `careers` on. Replaying in pieces gives the very same figures."""
    rated: list[Rated] = []
    chance_at, (weights, k_factor) = formula.chance_at, tabulated(formula)
    for match_id, winner_id, loser_id, length in results:
        winner, loser, weight = careers[winner_id], careers[loser_id], weights[length]
        won, won_matches = winner.rating, winner.matches
        lost, lost_matches = loser.rating, loser.matches
        # The loser's chance is both what the winner's result exceeded and what the loser's fell short by.
        swing = chance_at((lost - won) * weight) * weight
        winner.rating = won_after = won + swing * k_factor(won_matches)
        loser.rating = lost_after = lost - swing * k_factor(lost_matches)
        winner.matches = won_matches + 1
        loser.matches = lost_matches + 1
        rated.append((match_id, won, lost, won_matches, lost_matches, won_after, lost_after))
    return rated
