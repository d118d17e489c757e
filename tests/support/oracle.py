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
    last_played: str | None = None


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
    return comparable(careers(results, openings))


DEFAULTS = {"start_rating": 1500, "scale": 900, "exponent": 0.5, "k_floor": 5, "k_boost": 200, "k_offset": 20}


def figures_on(regulations, day):
    """`regulations` maps a day, or "" for the first, to the figures that change then."""
    figures = dict(DEFAULTS)
    for since in sorted(each for each in regulations if each <= day):
        figures |= regulations[since]
    return {name: Decimal(figures[name]) for name in DEFAULTS}


def through_the_years(matches, regulations, checkpoints, until="9999"):
    """Each player's career, with `last_played`.

    `matches` are (day, winner, loser, length) in the order played. `checkpoints` are (day, player, rating, matches,
    last played, whether it is an opening balance), in the order entered.
    """
    found = {}
    events = [(each[0], 1, each) for each in matches] + [(each[0], 0 if each[5] else 2, each) for each in checkpoints]
    for day, turn, each in sorted((each for each in events if each[0] <= until), key=lambda each: each[:2]):
        if turn != 1:
            career = found.setdefault(each[1], Career())
            career.rating, career.matches, career.last_played = (
                Decimal(each[2]),
                each[3],
                max(each[4], career.last_played or ""),
            )
            continue
        rule = figures_on(regulations, day)
        one, other = (found.setdefault(player, Career(rule["start_rating"])) for player in each[1:3])
        weight = Decimal(each[3]) ** rule["exponent"]
        underdog = rule["scale"] / 2 / (abs(one.rating - other.rating) * weight + rule["scale"])
        surprise = underdog if one.rating > other.rating else 1 - underdog
        for career, sign in ((one, 1), (other, -1)):
            k = rule["k_floor"] + rule["k_boost"] / (career.matches + rule["k_offset"])
            career.rating, career.matches, career.last_played = (
                career.rating + sign * surprise * k * weight,
                career.matches + 1,
                day,
            )
            career.after.append(float(career.rating))
    return found


def comparable(found):
    return {who: (pytest.approx(float(career.rating), abs=1e-8), career.matches) for who, career in found.items()}
