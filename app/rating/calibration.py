"""Does the favourite win as often as the formula says?"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import exp, log, sqrt

from app.rating.formula import Formula
from app.rating.replay import Result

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


_STEPS = 20
_CHI_SQUARED = 3.841
"""Its 95 % point, with one degree of freedom."""


@dataclass(frozen=True, slots=True)
class FittedExponent:
    """The likeliest from 0 to 1, in steps of 0.05. The 95 % interval is rounded outwards."""

    estimate: float
    low: float
    high: float


class ByLength:
    """The favourites' record, by length and by each percent of chance."""

    def __init__(self) -> None:
        self._by_formula: dict[Formula, dict[tuple[int, int], Favourites]] = defaultdict(
            lambda: defaultdict(Favourites)
        )

    def add(self, formula: Formula, results: Iterable[Result], chances: Iterable[float]) -> None:
        cells = self._by_formula[formula]
        for result, chance in zip(results, chances, strict=True):
            if chance != 0.5:
                cells[result[3], int(abs(chance - 0.5) * 100)].add(chance)

    @property
    def _cells(self) -> list[tuple[Formula, int, Favourites]]:
        return [(formula, key[0], x) for formula, cells in self._by_formula.items() for key, x in cells.items()]

    def groups(self) -> list[Group]:
        lengths: dict[int, Favourites] = defaultdict(Favourites)
        for _, length, cell in sorted(self._cells, key=lambda each: each[1]):
            lengths[length].matches += cell.matches
            lengths[length].expected_wins += cell.expected_wins
            lengths[length].wins += cell.wins
        return [each.group(str(length)) for length, each in lengths.items()]

    def fitted(self) -> FittedExponent | None:
        """By maximum likelihood. The ratings' scale is fitted too, so the size of their steps plays no part."""
        if len({length for _, length, _ in self._cells}) < 2:
            return None
        exponents = [step / _STEPS for step in range(_STEPS + 1)]
        likelihoods = [self._at_best_scale(exponent) for exponent in exponents]
        best = max(likelihoods)
        kept = [step for step, each in enumerate(likelihoods) if 2 * (best - each) <= _CHI_SQUARED]
        steps = likelihoods.index(best), max(kept[0] - 1, 0), min(kept[-1] + 1, _STEPS)
        return FittedExponent(*(exponents[step] for step in steps))

    def _at_best_scale(self, exponent: float) -> float:
        leads = [
            (
                formula,
                formula.lead_at(cell.expected_wins / cell.matches) / formula.weight(length) * length**exponent,
                cell,
            )
            for formula, length, cell in self._cells
        ]
        middle, reach = 0.0, 4.0
        best = _likelihood(leads, middle)
        while reach > 0.002:
            reach /= 2
            best, middle = max((best, middle), *((_likelihood(leads, x), x) for x in (middle - reach, middle + reach)))
        return best


def _likelihood(leads: Sequence[tuple[Formula, float, Favourites]], log_scale: float) -> float:
    scale, total = exp(log_scale), 0.0
    for formula, lead, cell in leads:
        upset = formula.chance_at(-scale * lead)
        total += cell.wins * log(1 - upset) + (cell.matches - cell.wins) * log(upset)
    return total
