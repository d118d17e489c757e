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

    def judge(self, steps: Sequence[tuple[float, bool]], matches: int) -> tuple[Verdict, Ground, int | None]:
        """Judge a player with so many `matches` by their steps, oldest first: each rating, and whether a match gave it.

        Ratings are compared as printed. The number that comes back is the index of the deciding step.
        """
        if printed(steps[-1][0]) >= self.below:
            return "no", "rating_too_high", len(steps) - 1
        seen = 0
        for index in reversed(range(len(steps))):
            if seen >= min(self.window, matches):
                break
            if printed(steps[index][0]) > self.ceiling:
                return "no", "has_been_too_high", index
            seen += steps[index][1]
        if seen < min(self.window, matches):
            return "unknown", "hidden_by_opening", None
        return "yes", "within_limits", None
