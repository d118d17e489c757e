"""A match's sum as a player does it with a calculator: each line follows from the rounded figures above it."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.rating.formula import Formula, printed

_DECIMALS = range(2, 9)


@dataclass(frozen=True, slots=True)
class SideByHand:
    before: float
    expected: float
    k: float
    change: float
    after: float


@dataclass(frozen=True, slots=True)
class SumByHand:
    """Ratings and changes have `decimals`, K has one more, and the weight and the chances have two more."""

    decimals: int
    gap: float
    weight: float
    winner: SideByHand
    loser: SideByHand


def _with(decimals: int, formula: Formula, length: int, sides: Sequence[tuple[float, int]]) -> SumByHand:
    befores = [printed(rating, decimals) for rating, _ in sides]
    gap, weight = printed(abs(befores[0] - befores[1]), decimals), printed(formula.weight(length), decimals + 2)
    low = printed(formula.scale / 2 / (gap * weight + formula.scale), decimals + 2)
    chances = (low, 1 - low) if sides[0][0] < sides[1][0] else (1 - low, low)
    worked = []
    for result, before, chance, (_, experience) in zip((1, 0), befores, chances, sides, strict=True):
        k = printed(formula.k_factor(experience), decimals + 1)
        change = printed((result - chance) * k * weight, decimals)
        worked.append(SideByHand(before, chance, k, change, printed(before + change, decimals)))
    return SumByHand(decimals, gap, weight, *worked)


def by_hand(formula: Formula, length: int, winner: tuple[float, int], loser: tuple[float, int]) -> SumByHand:
    """From each side's rating and experience. It has the fewest decimals that lead to the figures of the list."""
    won = formula.stakes(winner[0], loser[0], length, winner[1]).if_won
    lost = formula.stakes(loser[0], winner[0], length, loser[1]).if_lost
    listed = [printed(each) for each in (won, winner[0] + won, lost, loser[0] + lost)]
    for decimals in _DECIMALS:
        done = _with(decimals, formula, length, (winner, loser))
        if [printed(x) for side in (done.winner, done.loser) for x in (side.change, side.after)] == listed:
            break
    return done
