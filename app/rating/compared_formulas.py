"""Formulas to compare with. They never give a stored rating: that is `replay`'s job.

A formula is a `Rate` in a file of its own, and a line in `FORMULAS`.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from math import sqrt
from typing import Literal

from app.faults import Phrase, phrase
from app.rating.formula import Formula
from app.rating.replay import Career, lookup_tables


def rate_danish(winner: Career, loser: Career, length: int) -> float:
    """±N·P, where P is the loser's chance as FIBS gives it."""
    chance = fibs_win_chance(winner.rating, loser.rating, length)
    swing = length * (1.0 - chance)
    winner.rating += swing
    loser.rating -= swing
    winner.matches += 1
    loser.matches += 1
    return chance


def fibs_win_chance(rating: float, opponent_rating: float, length: int) -> float:
    odds: float = 10.0 ** ((opponent_rating - rating) * sqrt(length) / 2000.0)
    return 1.0 / (odds + 1.0)


def rate_fibs_flat(winner: Career, loser: Career, length: int) -> float:
    """±4·√N·P, where P is the loser's chance."""
    chance = fibs_win_chance(winner.rating, loser.rating, length)
    swing = 4.0 * sqrt(length) * (1.0 - chance)
    winner.rating += swing
    loser.rating -= swing
    winner.matches += 1
    loser.matches += 1
    return chance


def rate_fibs(winner: Career, loser: Career, length: int) -> float:
    """The same times the ramp, max(1, 5 - X/100), where X is a player's summed lengths with this match."""
    chance = fibs_win_chance(winner.rating, loser.rating, length)
    swing = 4.0 * sqrt(length) * (1.0 - chance)
    winner.points += length
    loser.points += length
    winner.matches += 1
    loser.matches += 1
    winner.rating += swing if winner.points >= 400 else swing * (5.0 - winner.points / 100)
    loser.rating -= swing if loser.points >= 400 else swing * (5.0 - loser.points / 100)
    return chance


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
    chance_at, (weights, k_factor) = formula.chance_at, lookup_tables(formula)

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
        ComparedFormula("fibs", phrase("FIBS"), lambda _: rate_fibs),
        ComparedFormula("fibs-flat", phrase("FIBS without its ramp"), lambda _: rate_fibs_flat),
        ComparedFormula("danish", phrase("The Danish formula"), lambda _: rate_danish),
    )
}


def our_formula(exponents: Set[float]) -> ComparedFormula:
    """For a time in which the regulations have had these exponents."""
    return with_exponent(*exponents) if len(exponents) == 1 else FORMULAS["nbf"]


def formulas_to_compare(exponents: Set[float]) -> list[ComparedFormula]:
    """Ours comes first."""
    own, others = our_formula(exponents), list(FORMULAS.values())[1:]
    return [own, *others, *(with_exponent(x) for x in (0.0, 0.25, 0.5, 0.75, 1.0) if x != own.exponent)]
