"""How the favourites have done: whether they win as often as the formula says, and how much the length counts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import exp, log, sqrt
from typing import NamedTuple

from app.rating.formula import Formula
from app.rating.replay import Result

BAND_PERCENT = 5
"""The width of the bands of chance that the favourites are grouped in."""
Z_95 = 1.959964
"""95 % of a normal distribution lies within this many standard deviations."""
_CHI_SQUARED_95 = 3.841
"""The 95 % point of chi-squared, with one degree of freedom."""
_EXPONENT_STEPS = 20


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
    """How well the formula has forecast. A Brier score is the forecast's mean squared error, so lower is better."""

    matches: int
    without_favourite: int
    brier: float | None
    coin_brier: float
    overall: Group | None
    by_chance: list[Group]
    by_length: list[Group]


@dataclass(slots=True)
class Favourites:
    """A running count of how often the favourite has won, and was expected to."""

    matches: int = 0
    expected_wins: float = 0.0
    wins: int = 0

    def add(self, chance: float) -> None:
        """Count one match, given the chance that its winner had."""
        self.matches += 1
        self.expected_wins += max(chance, 1 - chance)
        if chance > 0.5:
            self.wins += 1

    def as_group(self, label: str) -> Group:
        """Return the counts with their shares, and the 95 % interval of the share that was won."""
        low, high = wilson_interval(self.wins, self.matches)
        return Group(
            label=label,
            matches=self.matches,
            expected_wins=self.expected_wins,
            wins=self.wins,
            expected=self.expected_wins / self.matches,
            actual=self.wins / self.matches,
            low=low,
            high=high,
        )


def calibrate(results: Iterable[tuple[float, int]]) -> Calibration:
    """Return how well the formula has forecast, given the winner's chance and the length of each match.

    A match between equal ratings has no favourite. It counts in the Brier score and in no group.
    """
    overall = Favourites()
    by_band: dict[int, Favourites] = defaultdict(Favourites)
    by_length: dict[int, Favourites] = defaultdict(Favourites)
    count = 0
    squared_error = 0.0
    for chance, length in results:
        count += 1
        squared_error += (1 - chance) ** 2
        if chance == 0.5:
            continue
        favourite_percent = int(max(chance, 1 - chance) * 100 + 1e-9)
        band = favourite_percent // BAND_PERCENT * BAND_PERCENT
        for favourites in (overall, by_band[band], by_length[length]):
            favourites.add(chance)
    return Calibration(
        matches=count,
        without_favourite=count - overall.matches,
        brier=squared_error / count if count else None,
        coin_brier=0.25,
        overall=overall.as_group("50–100 %") if overall.matches else None,
        by_chance=[by_band[low].as_group(f"{low}–{low + BAND_PERCENT} %") for low in sorted(by_band)],
        by_length=[by_length[length].as_group(str(length)) for length in sorted(by_length)],
    )


def wilson_interval(wins: int, matches: int) -> tuple[float, float]:
    """Return Wilson's 95 % interval for the share won. It stays honest for small counts and for shares near 0 or 1."""
    middle = wins + Z_95**2 / 2
    reach = Z_95 * sqrt(wins * (matches - wins) / matches + Z_95**2 / 4)
    divisor = matches + Z_95**2
    return max(0.0, (middle - reach) / divisor), min(1.0, (middle + reach) / divisor)


@dataclass(frozen=True, slots=True)
class FittedExponent:
    """The likeliest power of the length, from 0 to 1 in steps of 0.05. The 95 % interval is rounded outwards."""

    estimate: float
    low: float
    high: float


class _Cell(NamedTuple):
    """The favourites' record in the matches that share a formula, a length and a whole percent of chance."""

    formula: Formula
    length: int
    favourites: Favourites


class FavouritesByLength:
    """The favourites' record by length and by each percent of chance, which shows how much the length should count.

    The ratings are held as they are.
    """

    def __init__(self) -> None:
        self._by_formula: dict[Formula, dict[tuple[int, int], Favourites]] = {}

    def add(self, formula: Formula, results: Iterable[Result], chances: Iterable[float]) -> None:
        """Count the results that had a favourite. `chances` has the chance that the formula gave each winner."""
        by_length_and_percent = self._by_formula.setdefault(formula, defaultdict(Favourites))
        for (_, _, _, length), chance in zip(results, chances, strict=True):
            if chance != 0.5:
                percent_above_even = int(abs(chance - 0.5) * 100)
                by_length_and_percent[length, percent_above_even].add(chance)

    def groups(self) -> list[Group]:
        """Return the favourites' record for each length, the shortest first."""
        totals: dict[int, Favourites] = defaultdict(Favourites)
        for _, length, favourites in self._cells():
            totals[length].matches += favourites.matches
            totals[length].expected_wins += favourites.expected_wins
            totals[length].wins += favourites.wins
        return [totals[length].as_group(str(length)) for length in sorted(totals)]

    def fit_exponent(self) -> FittedExponent | None:
        """Return the power of the length that fits the record best, or None with fewer than two lengths.

        It is found by maximum likelihood. The ratings' scale is fitted too, so the size of their steps plays no part.
        """
        cells = self._cells()
        if len({cell.length for cell in cells}) < 2:
            return None
        exponents = [step / _EXPONENT_STEPS for step in range(_EXPONENT_STEPS + 1)]
        likelihoods = [_log_likelihood_at_best_scale(cells, exponent) for exponent in exponents]
        best = max(likelihoods)
        plausible_steps = [step for step, each in enumerate(likelihoods) if 2 * (best - each) <= _CHI_SQUARED_95]
        return FittedExponent(
            estimate=exponents[likelihoods.index(best)],
            low=exponents[max(plausible_steps[0] - 1, 0)],
            high=exponents[min(plausible_steps[-1] + 1, _EXPONENT_STEPS)],
        )

    def _cells(self) -> list[_Cell]:
        """Return all that has been counted, as one list."""
        return [
            _Cell(formula, length, favourites)
            for formula, by_length_and_percent in self._by_formula.items()
            for (length, _), favourites in by_length_and_percent.items()
        ]


def _log_likelihood_at_best_scale(cells: Sequence[_Cell], exponent: float) -> float:
    """Return the log likelihood of the record under this exponent, with the ratings scaled to fit it best."""
    leads = []
    for formula, length, favourites in cells:
        rating_gap = formula.lead_at(favourites.expected_wins / favourites.matches) / formula.weight(length)
        leads.append(rating_gap * length**exponent)

    # Try a step to each side of the best scale so far, and halve the step each time.
    best_log_scale = 0.0
    best = _log_likelihood(cells, leads, best_log_scale)
    step = 4.0
    while step > 0.002:
        step /= 2
        neighbours = (best_log_scale - step, best_log_scale + step)
        tried = [(_log_likelihood(cells, leads, log_scale), log_scale) for log_scale in neighbours]
        best, best_log_scale = max((best, best_log_scale), *tried)
    return best


def _log_likelihood(cells: Sequence[_Cell], leads: Sequence[float], log_scale: float) -> float:
    """Return the log likelihood of the record, if each cell's favourites led by its lead times the scale."""
    scale = exp(log_scale)
    total = 0.0
    for (formula, _, favourites), lead in zip(cells, leads, strict=True):
        upset_chance = formula.chance_at(-scale * lead)
        losses = favourites.matches - favourites.wins
        total += favourites.wins * log(1 - upset_chance) + losses * log(upset_chance)
    return total
