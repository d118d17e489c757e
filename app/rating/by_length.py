"""How much should the length count? Our own favourites' results answer that, with the ratings held as they are."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import exp, log

from app.rating.calibration import Favourites, Group
from app.rating.formula import Formula
from app.rating.replay import Result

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
