"""Who may play in the intermediate class (mellomklassen)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from app.rating.formula import printed

Verdict = Literal["yes", "no", "unknown"]
Ground = Literal["within_limits", "rating_too_high", "has_been_too_high", "hidden_by_opening"]


@dataclass(frozen=True, slots=True)
class IntermediateRule:
    """NBgF, April 2021: rated below 1650, and not above 1700 in the last 100 matches."""

    below: float = 1650
    ceiling: float = 1700
    window: int = 100

    def judge(self, origin: float, carried: int, ratings: Sequence[float]) -> tuple[Verdict, Ground, int | None]:
        """Judge a player who began at `origin` with `carried` matches, by the rating after each match since.

        Ratings are compared as printed. The number that comes back is the index of the deciding match.
        """
        if printed(ratings[-1] if ratings else origin) >= self.below:
            return "no", "rating_too_high", len(ratings) - 1 if ratings else None
        for index in reversed(range(max(len(ratings) - self.window, 0), len(ratings))):
            if printed(ratings[index]) > self.ceiling:
                return "no", "has_been_too_high", index
        if not carried or len(ratings) >= self.window:
            return "yes", "within_limits", None
        if printed(origin) > self.ceiling:  # It is the rating after the last carried match.
            return "no", "has_been_too_high", None
        return "unknown", "hidden_by_opening", None
