"""Simulated clubs. The benchmarks use them too."""

from collections.abc import Sequence
from random import Random

from app.rating.comparison import Origin
from app.rating.regulation import Regulation
from app.rating.replay import Result, Stretch


def club(
    dice: Random,
    players: int,
    count: int,
    *,
    exponent: float = 0.5,
    lengths: Sequence[int] = (3, 5, 5, 7, 11),
    keenness: float = 0,
    spread: float = 130,
) -> tuple[list[Origin], list[tuple[Stretch, list[Result], int]]]:
    """Return players of fixed strengths, and results between them by our own chances, as the comparison takes them."""
    results: list[Result] = []
    strengths = [dice.gauss(1500, spread) for _ in range(players)]
    weights = [(n + 1) ** -keenness for n in range(players)]
    while len(results) < count:
        (one, other), length = dice.choices(range(players), weights, k=2), dice.choice(lengths)
        if one != other:
            one, other = sorted((one, other), key=strengths.__getitem__)
            is_upset = dice.random() < 450 / ((strengths[other] - strengths[one]) * length**exponent + 900)
            results.append((0, one, other, length) if is_upset else (0, other, one, length))
    return [(n, 1500.0) for n in range(players)], [(Stretch(Regulation(), [], slice(None)), results, 0)]
