"""The rating formula, as one value. The replay, the pages, the tables and the comparison all use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor


@dataclass(frozen=True, slots=True)
class Stakes:
    """What a match is worth to one player. `if_won` and `if_lost` are signed changes."""

    expected: float
    k: float
    if_won: float
    if_lost: float


@dataclass(frozen=True, slots=True)
class Formula:
    """The defaults are the constants that Norpunkt printed in 1996."""

    scale: float = 900.0
    exponent: float = 0.5
    k_floor: float = 5.0
    k_boost: float = 200.0
    k_offset: float = 20.0

    def weight(self, length: int) -> float:
        """√ML: how much a match of this length counts."""
        return float(length**self.exponent)

    def chance_at(self, lead: float) -> float:
        """The chance of a player whose lead is D·√ML. The lower-rated player's is 450 / (D·√ML + 900)."""
        scale = self.scale
        return 1.0 - 0.5 * scale / (lead + scale) if lead > 0.0 else 0.5 * scale / (scale - lead)

    def lead_at(self, chance: float) -> float:
        """The lead that gives a favourite this chance."""
        return 0.5 * self.scale / (1 - chance) - self.scale

    def win_chance(self, rating: float, opponent_rating: float, length: int) -> float:
        return self.chance_at((rating - opponent_rating) * self.weight(length))

    def k_factor(self, experience: int) -> float:
        """K = 5 + 200 / (E + 20): a newcomer's rating moves three times as fast as a veteran's."""
        return self.k_floor + self.k_boost / (experience + self.k_offset)

    def stakes(self, rating: float, opponent_rating: float, length: int, experience: int) -> Stakes:
        """Δ = (result − chance) · K · √ML, where the result is 1 or 0."""
        chance, k = self.win_chance(rating, opponent_rating, length), self.k_factor(experience)
        return Stakes(chance, k, (1 - chance) * k * self.weight(length), -chance * k * self.weight(length))


def round_as_printed(figure: float, decimals: int = 1) -> float:
    """Round half up, as Norpunkt does: 11.25 is 11.3, also when the float falls a hair short of it."""
    scale: int = 10**decimals
    if figure >= 0:
        return floor(figure * scale + 0.5 + 1e-9) / scale
    return -floor(-figure * scale + 0.5 + 1e-9) / scale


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
    befores = [round_as_printed(rating, decimals) for rating, _ in sides]
    gap, weight = (
        round_as_printed(abs(befores[0] - befores[1]), decimals),
        round_as_printed(formula.weight(length), decimals + 2),
    )
    low = round_as_printed(formula.scale / 2 / (gap * weight + formula.scale), decimals + 2)
    chances = (low, 1 - low) if sides[0][0] < sides[1][0] else (1 - low, low)
    worked = []
    for result, before, chance, (_, experience) in zip((1, 0), befores, chances, sides, strict=True):
        k = round_as_printed(formula.k_factor(experience), decimals + 1)
        change = round_as_printed((result - chance) * k * weight, decimals)
        worked.append(SideByHand(before, chance, k, change, round_as_printed(before + change, decimals)))
    return SumByHand(decimals, gap, weight, *worked)


def calculate_by_hand(formula: Formula, length: int, winner: tuple[float, int], loser: tuple[float, int]) -> SumByHand:
    """From each side's rating and experience. It has the fewest decimals that lead to the figures of the list."""
    won = formula.stakes(winner[0], loser[0], length, winner[1]).if_won
    lost = formula.stakes(loser[0], winner[0], length, loser[1]).if_lost
    listed = [round_as_printed(each) for each in (won, winner[0] + won, lost, loser[0] + lost)]
    for decimals in _DECIMALS:
        done = _with(decimals, formula, length, (winner, loser))
        if [round_as_printed(x) for side in (done.winner, done.loser) for x in (side.change, side.after)] == listed:
            break
    return done
