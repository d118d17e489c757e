"""The formula of Dansk Backgammon Forbund."""

from app.rating.formulas.fibs import win_chance
from app.rating.replay import Career


def rate(winner: Career, loser: Career, length: int) -> float:
    """±N·P, where P is the loser's chance as FIBS gives it."""
    chance = win_chance(winner.rating, loser.rating, length)
    swing = length * (1.0 - chance)
    winner.rating += swing
    loser.rating -= swing
    winner.matches += 1
    loser.matches += 1
    return chance
