"""Does the favourite win as often as the formula says?"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt

BAND_PERCENT = 5
_Z = 1.959964  # 95 % of a normal distribution lies within this many standard deviations.


@dataclass(frozen=True, slots=True)
class Group:
    """The favourites' record in some matches. `low` and `high` bound `actual` with 95 % confidence."""

    label: str
    matches: int
    expected_wins: float
    wins: int
    expected: float
    actual: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Calibration:
    """A Brier score is the mean squared error of the forecast, so lower is better."""

    matches: int
    without_favourite: int
    brier: float | None
    coin_brier: float
    overall: Group | None
    by_chance: list[Group]
    by_length: list[Group]


def wilson_interval(wins: int, matches: int) -> tuple[float, float]:
    """Wilson's score interval, which stays honest for small counts and for shares near 0 or 1."""
    middle = wins + _Z**2 / 2
    reach = _Z * sqrt(wins * (matches - wins) / matches + _Z**2 / 4)
    return max(0.0, (middle - reach) / (matches + _Z**2)), min(1.0, (middle + reach) / (matches + _Z**2))


@dataclass(slots=True)
class Favourites:
    matches: int = 0
    expected_wins: float = 0.0
    wins: int = 0

    def add(self, chance: float) -> None:
        """A match, by the chance that its winner had."""
        self.matches += 1
        self.expected_wins += max(chance, 1 - chance)
        self.wins += chance > 0.5

    def group(self, label: str) -> Group:
        count, expected, wins = self.matches, self.expected_wins, self.wins
        return Group(label, count, expected, wins, expected / count, wins / count, *wilson_interval(wins, count))


def calibrate(results: Iterable[tuple[float, int]]) -> Calibration:
    """Judge the formula by the winner's chance and the length of each match.

    A match between equal ratings has no favourite. It counts in the Brier score and in no group.
    """
    overall = Favourites()
    bands: dict[int, Favourites] = defaultdict(Favourites)
    lengths: dict[int, Favourites] = defaultdict(Favourites)
    count, squared_error = 0, 0.0
    for chance, length in results:
        count += 1
        squared_error += (1 - chance) ** 2
        if chance == 0.5:
            continue
        favourite = max(chance, 1 - chance)
        band = int(favourite * 100 + 1e-9) // BAND_PERCENT * BAND_PERCENT
        for tally in (overall, bands[band], lengths[length]):
            tally.add(chance)
    return Calibration(
        matches=count,
        without_favourite=count - overall.matches,
        brier=squared_error / count if count else None,
        coin_brier=0.25,
        overall=overall.group("50–100 %") if overall.matches else None,
        by_chance=[bands[low].group(f"{low}–{low + BAND_PERCENT} %") for low in sorted(bands)],
        by_length=[lengths[length].group(str(length)) for length in sorted(lengths)],
    )
