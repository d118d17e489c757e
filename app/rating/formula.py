"""The rating formula, and one match's sum as a player would do it by hand.

The formula is one value, which the replay, the pages, the tables and the comparison all use.
"""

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
    """The formula with its constants. The defaults are those that Norpunkt printed in 1996."""

    scale: float = 900.0
    exponent: float = 0.5
    k_floor: float = 5.0
    k_boost: float = 200.0
    k_offset: float = 20.0

    def weight(self, length: int) -> float:
        """Return how much a match of this length counts: √ML."""
        return float(length**self.exponent)

    def chance_at(self, lead: float) -> float:
        """Return the chance of winning for a player whose lead is D·√ML, which is negative for the lower-rated.

        The lower-rated player's chance is 450 / (|D|·√ML + 900).
        """
        scale = self.scale
        if lead > 0.0:
            return 1.0 - 0.5 * scale / (lead + scale)
        return 0.5 * scale / (scale - lead)

    def lead_at(self, chance: float) -> float:
        """Return the lead, as D·√ML, that gives a favourite this chance of winning."""
        return 0.5 * self.scale / (1 - chance) - self.scale

    def win_chance(self, rating: float, opponent_rating: float, length: int) -> float:
        """Return the chance that the player with `rating` wins a match of this length."""
        return self.chance_at((rating - opponent_rating) * self.weight(length))

    def k_factor(self, experience: int) -> float:
        """Return K = 5 + 200 / (experience + 20). A newcomer's rating moves three times as fast as a veteran's."""
        return self.k_floor + self.k_boost / (experience + self.k_offset)

    def stakes(self, rating: float, opponent_rating: float, length: int, experience: int) -> Stakes:
        """Return what the player would gain and lose: (result − chance) · K · √ML, where the result is 1 or 0."""
        chance = self.win_chance(rating, opponent_rating, length)
        k = self.k_factor(experience)
        weight = self.weight(length)
        return Stakes(expected=chance, k=k, if_won=(1 - chance) * k * weight, if_lost=-chance * k * weight)


def round_as_printed(figure: float, decimals: int = 1) -> float:
    """Round half up, as Norpunkt does: 11.25 is 11.3, also when the float falls a hair short of it."""
    scale: int = 10**decimals
    if figure >= 0:
        return floor(figure * scale + 0.5 + 1e-9) / scale
    return -floor(-figure * scale + 0.5 + 1e-9) / scale


_DECIMALS_TO_TRY = range(2, 9)


@dataclass(frozen=True, slots=True)
class SideByHand:
    """One player's lines in a sum by hand."""

    before: float
    expected: float
    k: float
    change: float
    after: float


@dataclass(frozen=True, slots=True)
class SumByHand:
    """A match's sum as it is done with a calculator, where each line follows from the rounded figures above it.

    Ratings and changes have `decimals`, K has one more, and the weight and the chances have two more.
    """

    decimals: int
    gap: float
    weight: float
    winner: SideByHand
    loser: SideByHand


def calculate_by_hand(formula: Formula, length: int, winner: tuple[float, int], loser: tuple[float, int]) -> SumByHand:
    """Return a match's sum with the fewest decimals that lead to the figures of the list.

    `winner` and `loser` are each a rating and an experience, from before the match.
    """
    winner_rating, winner_experience = winner
    loser_rating, loser_experience = loser
    winner_change = formula.stakes(winner_rating, loser_rating, length, winner_experience).if_won
    loser_change = formula.stakes(loser_rating, winner_rating, length, loser_experience).if_lost
    exact = (winner_change, winner_rating + winner_change, loser_change, loser_rating + loser_change)
    listed = [round_as_printed(figure) for figure in exact]
    for decimals in _DECIMALS_TO_TRY:
        by_hand = _sum_with_decimals(decimals, formula, length, winner, loser)
        reached = (by_hand.winner.change, by_hand.winner.after, by_hand.loser.change, by_hand.loser.after)
        if [round_as_printed(figure) for figure in reached] == listed:
            break
    return by_hand


def _sum_with_decimals(
    decimals: int, formula: Formula, length: int, winner: tuple[float, int], loser: tuple[float, int]
) -> SumByHand:
    """Return a match's sum with every line rounded, the ratings to so many decimals."""
    winner_rating, winner_experience = winner
    loser_rating, loser_experience = loser
    winner_before = round_as_printed(winner_rating, decimals)
    loser_before = round_as_printed(loser_rating, decimals)
    gap = round_as_printed(abs(winner_before - loser_before), decimals)
    weight = round_as_printed(formula.weight(length), decimals + 2)
    underdog_chance = round_as_printed(formula.scale / 2 / (gap * weight + formula.scale), decimals + 2)
    if winner_rating < loser_rating:
        winner_chance, loser_chance = underdog_chance, 1 - underdog_chance
    else:
        winner_chance, loser_chance = 1 - underdog_chance, underdog_chance

    def side(result: int, before: float, chance: float, experience: int) -> SideByHand:
        """Return one player's lines. `result` is 1 for a win and 0 for a loss."""
        k = round_as_printed(formula.k_factor(experience), decimals + 1)
        change = round_as_printed((result - chance) * k * weight, decimals)
        return SideByHand(before, chance, k, change, after=round_as_printed(before + change, decimals))

    return SumByHand(
        decimals,
        gap,
        weight,
        winner=side(1, winner_before, winner_chance, winner_experience),
        loser=side(0, loser_before, loser_chance, loser_experience),
    )
