"""The rating formula, as one value. The replay, the pages, the tables and the comparison all use it."""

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


def printed(figure: float, decimals: int = 1) -> float:
    """Round half up, as Norpunkt does: 11.25 is 11.3, also when the float falls a hair short of it."""
    scale: int = 10**decimals
    if figure >= 0:
        return floor(figure * scale + 0.5 + 1e-9) / scale
    return -floor(-figure * scale + 0.5 + 1e-9) / scale
