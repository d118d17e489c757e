"""The formulas that ours is compared with. They never give a stored rating: that is the job of `replay`.

To add one, write a `Rate` function, and give it a name in `FormulaName` and a line in `FORMULAS`.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from math import sqrt
from typing import Literal

from app.faults import Phrase, phrase
from app.rating.formula import Formula
from app.rating.replay import Career, lookup_tables

Rate = Callable[[Career, Career, int], float]
"""Given the winner, the loser and the length, it updates both, and returns the chance that it gave the winner."""
FormulaName = Literal["nbf", "fibs", "fibs-flat", "danish"]

_EXPONENTS_TO_COMPARE = (0.0, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True, slots=True)
class ComparedFormula:
    """A formula in the comparison. `nbf` without an exponent is the regulations' own."""

    name: FormulaName
    title: Phrase
    under: Callable[[Formula], Rate]
    """Gives the function that rates a match, for the time in which a regulation has this formula."""
    exponent: float | None = None


def _nbf_rate(formula: Formula) -> Rate:
    """Return a function that rates one match by our own formula, with these constants."""
    chance_at = formula.chance_at
    weights, k_factor = lookup_tables(formula)

    def rate(winner: Career, loser: Career, length: int) -> float:
        """Update both careers by our own formula, and return the chance that the winner had."""
        weight = weights[length]
        chance = chance_at((winner.rating - loser.rating) * weight)
        swing = (1.0 - chance) * weight
        winner.rating += swing * k_factor(winner.matches)
        loser.rating -= swing * k_factor(loser.matches)
        winner.matches += 1
        loser.matches += 1
        return chance

    return rate


def fibs_win_chance(rating: float, opponent_rating: float, length: int) -> float:
    """Return a player's chance of winning, by the formula of the First Internet Backgammon Server (FIBS)."""
    odds: float = 10.0 ** ((opponent_rating - rating) * sqrt(length) / 2000.0)
    return 1.0 / (odds + 1.0)


def rate_fibs_flat(winner: Career, loser: Career, length: int) -> float:
    """Move both ratings by 4·√length times the loser's chance, and return the chance that the winner had."""
    chance = fibs_win_chance(winner.rating, loser.rating, length)
    swing = 4.0 * sqrt(length) * (1.0 - chance)
    winner.rating += swing
    loser.rating -= swing
    winner.matches += 1
    loser.matches += 1
    return chance


def rate_fibs(winner: Career, loser: Career, length: int) -> float:
    """Move both ratings as FIBS does, and return the chance that the winner had.

    The change is that of `rate_fibs_flat` times the ramp, max(1, 5 − X/100). X is the player's summed lengths,
    with this match.
    """
    chance = fibs_win_chance(winner.rating, loser.rating, length)
    swing = 4.0 * sqrt(length) * (1.0 - chance)
    winner.points += length
    loser.points += length
    winner.matches += 1
    loser.matches += 1
    if winner.points >= 400:
        winner.rating += swing
    else:
        winner.rating += swing * (5.0 - winner.points / 100)
    if loser.points >= 400:
        loser.rating -= swing
    else:
        loser.rating -= swing * (5.0 - loser.points / 100)
    return chance


def rate_danish(winner: Career, loser: Career, length: int) -> float:
    """Move both ratings as Dansk Backgammon Forbund does, and return the chance that the winner had.

    The change is the length times the loser's chance, as FIBS gives it.
    """
    chance = fibs_win_chance(winner.rating, loser.rating, length)
    swing = length * (1.0 - chance)
    winner.rating += swing
    loser.rating -= swing
    winner.matches += 1
    loser.matches += 1
    return chance


FORMULAS = {
    formula.name: formula
    for formula in (
        ComparedFormula("nbf", phrase("NBF by the regulations"), _nbf_rate),
        ComparedFormula("fibs", phrase("FIBS"), lambda _: rate_fibs),
        ComparedFormula("fibs-flat", phrase("FIBS without its ramp"), lambda _: rate_fibs_flat),
        ComparedFormula("danish", phrase("The Danish formula"), lambda _: rate_danish),
    )
}


def with_exponent(exponent: float) -> ComparedFormula:
    """Return our own formula with this power of the length, in both the chance and the change, instead of √ML."""
    title = phrase("NBF with the exponent {figure}", figure=exponent)
    if exponent == 0.5:
        title = phrase("NBF with √ML")
    return ComparedFormula("nbf", title, lambda formula: _nbf_rate(replace(formula, exponent=exponent)), exponent)


def our_formula(exponents: Set[float]) -> ComparedFormula:
    """Return our own formula, for a time in which the regulations have had these exponents.

    If there has been only one, the formula is named for it.
    """
    if len(exponents) == 1:
        return with_exponent(*exponents)
    return FORMULAS["nbf"]


def formulas_to_compare(exponents: Set[float]) -> list[ComparedFormula]:
    """Return our formula, then the foreign ones, and then ours with other exponents.

    `exponents` are those that the regulations have had.
    """
    ours = our_formula(exponents)
    foreign = [formula for formula in FORMULAS.values() if formula.name != "nbf"]
    variants = [with_exponent(exponent) for exponent in _EXPONENTS_TO_COMPARE if exponent != ours.exponent]
    return [ours, *foreign, *variants]
