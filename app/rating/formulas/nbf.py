"""Our own formula, with any power of the length in both places where it has √ML."""

from app.rating.formula import k_factor
from app.rating.formulas.career import Career, Rate


def with_exponent(exponent: float) -> Rate:
    weights = [float(length**exponent) for length in range(100)]

    def rate(winner: Career, loser: Career, length: int) -> float:
        weight = weights[length]
        lead = (winner.rating - loser.rating) * weight
        chance = 1.0 - 450.0 / (lead + 900.0) if lead > 0.0 else 450.0 / (900.0 - lead)
        swing = (1.0 - chance) * weight
        winner.rating += swing * k_factor(winner.matches)
        loser.rating -= swing * k_factor(loser.matches)
        winner.matches += 1
        loser.matches += 1
        return chance

    return rate
