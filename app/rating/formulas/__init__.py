"""Formulas to compare with. They never give a stored rating: that is `replay`'s job.

A formula is a `Rate` in a file of its own, and a line in `FORMULAS`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from app.faults import Phrase, phrase
from app.rating.formula import FORMULA
from app.rating.formulas import danish, fibs
from app.rating.replay import Career, tabulated

Rate = Callable[[Career, Career, int], float]
"""Given the winner, the loser and the length, it moves both, and returns the chance that it gave the winner."""
FormulaName = Literal["nbf", "fibs", "fibs-flat", "danish"]


@dataclass(frozen=True, slots=True)
class ComparedFormula:
    name: FormulaName
    title: Phrase
    rate: Rate
    exponent: float | None = None


def with_exponent(exponent: float) -> ComparedFormula:
    """Our own, with another power of the length in both places where it has √ML."""
    formula = replace(FORMULA, exponent=exponent)
    chance_at, (weights, k_factor) = formula.chance_at, tabulated(formula)

    def rate(winner: Career, loser: Career, length: int) -> float:
        chance = chance_at((winner.rating - loser.rating) * (weight := weights[length]))
        winner.rating += (swing := (1.0 - chance) * weight) * k_factor(winner.matches)
        loser.rating -= swing * k_factor(loser.matches)
        winner.matches += 1
        loser.matches += 1
        return chance

    title = phrase("NBF with √ML") if exponent == 0.5 else phrase("NBF with the exponent {figure}", figure=exponent)
    return ComparedFormula("nbf", title, rate, exponent)


OURS = with_exponent(FORMULA.exponent)
FORMULAS = {
    each.name: each
    for each in (
        OURS,
        ComparedFormula("fibs", phrase("FIBS"), fibs.rate),
        ComparedFormula("fibs-flat", phrase("FIBS without its ramp"), fibs.rate_flat),
        ComparedFormula("danish", phrase("The Danish formula"), danish.rate),
    )
}
COMPARED = (*FORMULAS.values(), *map(with_exponent, (0.0, 0.25, 0.75, 1.0)))
"""Ours comes first."""
