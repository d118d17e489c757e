"""The formula as Norpunkt printed it in 1996."""

from dataclasses import dataclass
from math import copysign, floor, sqrt


def win_chance(rating: float, opponent_rating: float, length: int) -> float:
    """FL = 450 / (D·√ML + 900) is the lower-rated player's chance, and FH = 1 - FL the other's."""
    underdog = 450 / (abs(rating - opponent_rating) * sqrt(length) + 900)
    return 1 - underdog if rating > opponent_rating else underdog


def k_factor(experience: int) -> float:
    """K = 5 + 200 / (E + 20): a newcomer's rating moves three times as fast as a veteran's."""
    return 5 + 200 / (experience + 20)


@dataclass(frozen=True, slots=True)
class Stakes:
    """What a match is worth to one player. `if_won` and `if_lost` are signed changes."""

    expected: float
    k: float
    if_won: float
    if_lost: float


def stakes(rating: float, opponent_rating: float, length: int, experience: int) -> Stakes:
    """Δ = (result - chance) · K · √ML, where the result is 1 or 0."""
    chance, k = win_chance(rating, opponent_rating, length), k_factor(experience)
    return Stakes(chance, k, (1 - chance) * k * sqrt(length), -chance * k * sqrt(length))


def printed(figure: float, decimals: int = 1) -> float:
    """Round half up, as Norpunkt does: 11.25 is 11.3, also when the float falls a hair short of it."""
    scale: int = 10**decimals
    return copysign(floor(abs(figure) * scale + 0.5 + 1e-9), figure) / scale + 0.0
