"""Formulas to compare with. They never give a stored rating: that is `replay`'s job.

A formula is a `Rate` in a file of its own, and a line in `FORMULAS`.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from typing import Literal

from app.faults import Phrase, phrase
from app.rating.formula import Formula
from app.rating.formulas import danish, fibs
from app.rating.replay import Career, tabulated

Rate = Callable[[Career, Career, int], float]
"""Given the winner, the loser and the length, it moves both, and returns the chance that it gave the winner."""
FormulaName = Literal["nbf", "fibs", "fibs-flat", "danish"]


@dataclass(frozen=True, slots=True)
class ComparedFormula:
    """`under` gives it for the time of one regulation's formula. Without an exponent, `nbf` is the regulations' own."""

    name: FormulaName
    title: Phrase
    under: Callable[[Formula], Rate]
    exponent: float | None = None


def _as_rate(formula: Formula) -> Rate:
    chance_at, (weights, k_factor) = formula.chance_at, tabulated(formula)

    def rate(winner: Career, loser: Career, length: int) -> float:
        chance = chance_at((winner.rating - loser.rating) * (weight := weights[length]))
        winner.rating += (swing := (1.0 - chance) * weight) * k_factor(winner.matches)
        loser.rating -= swing * k_factor(loser.matches)
        winner.matches += 1
        loser.matches += 1
        return chance

    return rate


def with_exponent(exponent: float) -> ComparedFormula:
    """Our own, with another power of the length in both places where it has √ML."""
    title = phrase("NBF with √ML") if exponent == 0.5 else phrase("NBF with the exponent {figure}", figure=exponent)
    return ComparedFormula("nbf", title, lambda formula: _as_rate(replace(formula, exponent=exponent)), exponent)


FORMULAS = {
    each.name: each
    for each in (
        ComparedFormula("nbf", phrase("NBF by the regulations"), _as_rate),
        ComparedFormula("fibs", phrase("FIBS"), lambda _: fibs.rate),
        ComparedFormula("fibs-flat", phrase("FIBS without its ramp"), lambda _: fibs.rate_flat),
        ComparedFormula("danish", phrase("The Danish formula"), lambda _: danish.rate),
    )
}


def ours(exponents: Set[float]) -> ComparedFormula:
    """For a time in which the regulations have had these exponents."""
    return with_exponent(*exponents) if len(exponents) == 1 else FORMULAS["nbf"]


def compared(exponents: Set[float]) -> list[ComparedFormula]:
    """Ours comes first."""
    own, others = ours(exponents), list(FORMULAS.values())[1:]
    return [own, *others, *(with_exponent(x) for x in (0.0, 0.25, 0.5, 0.75, 1.0) if x != own.exponent)]
