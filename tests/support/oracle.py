"""The rating worked out apart from the code under test: from the article's text, in decimal arithmetic."""

from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

import pytest


def chance(own, other, length):
    higher = 1 - 450 / (abs(Decimal(own) - Decimal(other)) * Decimal(length).sqrt() + 900)
    return higher if own >= other else 1 - higher


def change(own, other, length, experience, result):
    return (result - chance(own, other, length)) * (5 + Decimal(200) / (experience + 20)) * Decimal(length).sqrt()


@dataclass
class Career:
    rating: Decimal = Decimal(1500)
    matches: int = 0
    after: list = field(default_factory=list)


def careers(results, openings=None):
    """Rate (winner, loser, length) in the order given. `openings` maps a player to (rating, matches)."""
    found = defaultdict(Career, {who: Career(Decimal(r), n) for who, (r, n) in (openings or {}).items()})
    for winner, loser, length in results:
        one, other = found[winner], found[loser]
        gain = change(one.rating, other.rating, int(length), one.matches, 1)
        loss = change(other.rating, one.rating, int(length), other.matches, 0)
        for career, step in ((one, gain), (other, loss)):
            career.rating, career.matches = career.rating + step, career.matches + 1
            career.after.append(float(career.rating))
    return dict(found)


def standings(results, openings=None):
    """Each player's (rating, matches), ready to be compared with floats."""
    return {
        who: (pytest.approx(float(career.rating), abs=1e-8), career.matches)
        for who, career in careers(results, openings).items()
    }
