"""How often the comparison's intervals hold the truth, in simulated clubs: `python -m benchmarks.coverage`."""

from random import Random
from statistics import fmean

from app.rating.compared_formulas import formulas_to_compare
from app.rating.comparison import compare
from tests.support.simulating import club

_SHAPES = ((6, 200, 0), (12, 300, 0), (40, 200, 1), (40, 1400, 0), (40, 1400, 1.2), (10, 3000, 0), (200, 3000, 0.7))
"""Players, matches, and how much keener the keenest are."""
_CLUBS = 400
_COMPARED = formulas_to_compare({0.5})


def main() -> None:
    """Simulate many clubs, and print how often the intervals of the scores and of the exponent hold the truth."""
    dice = Random(1996)
    for players, count, keenness in _SHAPES:
        clubs = [compare(*club(dice, players, count, keenness=keenness), _COMPARED).formulas[1:] for _ in range(_CLUBS)]
        shares = []
        for scores in zip(*clubs, strict=True):
            truth = fmean(each.difference.estimate for each in scores)
            shares.append(fmean(each.difference.low <= truth <= each.difference.high for each in scores))
        print(f"{players} players, {count} matches, keenness {keenness}: {min(shares):.0%} to {max(shares):.0%}")
    for exponent in (0.25, 0.5, 0.75):
        simulated = (club(dice, 40, 3000, exponent=exponent, lengths=(1, 3, 5, 9, 15, 25)) for _ in range(_CLUBS))
        attempts = (compare(*each, _COMPARED[:1]).fitted_exponent for each in simulated)
        fits = [fit for fit in attempts if fit]
        mean = fmean(fit.estimate for fit in fits)
        share = fmean(fit.low <= exponent <= fit.high for fit in fits)
        print(f"The exponent {exponent}: fitted as {mean:.2f}, and within its interval in {share:.0%}")


if __name__ == "__main__":
    main()
