"""What every formula works on, and what it must do."""

from collections.abc import Callable
from dataclasses import dataclass

CARRIED_LENGTH = 5
"""An opening balance does not say how long its matches were, so each counts as this many points."""


@dataclass(slots=True)
class Career:
    """A formula keeps up the count that it needs: `matches`, or `points`, which is their summed lengths."""

    rating: float
    matches: int = 0
    points: int = 0


Rate = Callable[[Career, Career, int], float]
"""Given the winner, the loser and the length, it moves both, and returns the chance that it gave the winner."""
