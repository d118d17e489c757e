"""The formula of the First Internet Backgammon Server."""

from math import sqrt

from app.rating.replay import Career


def win_chance(rating: float, opponent_rating: float, length: int) -> float:
    odds: float = 10.0 ** ((opponent_rating - rating) * sqrt(length) / 2000.0)
    return 1.0 / (odds + 1.0)


def rate_flat(winner: Career, loser: Career, length: int) -> float:
    """±4·√N·P, where P is the loser's chance."""
    chance = win_chance(winner.rating, loser.rating, length)
    swing = 4.0 * sqrt(length) * (1.0 - chance)
    winner.rating += swing
    loser.rating -= swing
    winner.matches += 1
    loser.matches += 1
    return chance


def rate(winner: Career, loser: Career, length: int) -> float:
    """The same times the ramp, max(1, 5 - X/100), where X is a player's summed lengths with this match."""
    chance = win_chance(winner.rating, loser.rating, length)
    swing = 4.0 * sqrt(length) * (1.0 - chance)
    winner.points += length
    loser.points += length
    winner.matches += 1
    loser.matches += 1
    winner.rating += swing if winner.points >= 400 else swing * (5.0 - winner.points / 100)
    loser.rating -= swing if loser.points >= 400 else swing * (5.0 - loser.points / 100)
    return chance
