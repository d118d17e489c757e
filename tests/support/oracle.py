"""The rating worked out apart from the code under test: from the article's text, in decimal arithmetic."""

from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from operator import itemgetter

import pytest


def chance(own, other, length):
    """Return the chance that a player rated `own` beats one rated `other`."""
    higher = 1 - 450 / (abs(Decimal(own) - Decimal(other)) * Decimal(length).sqrt() + 900)
    return higher if own >= other else 1 - higher


def change(own, other, length, experience, result):
    """Return a player's rating change. `result` is 1 for a win and 0 for a loss."""
    return (result - chance(own, other, length)) * (5 + Decimal(200) / (experience + 20)) * Decimal(length).sqrt()


@dataclass
class Career:
    rating: Decimal = Decimal(1500)
    matches: int = 0
    after: list = field(default_factory=list)
    last_played: str | None = None


def careers(results, openings=None):
    """Rate (winner, loser, length) in the order given. `openings` maps a player to (rating, matches)."""
    found = defaultdict(Career)
    for who, (rating, count) in (openings or {}).items():
        found[who] = Career(Decimal(rating), count)
    for winner, loser, length in results:
        one, other = found[winner], found[loser]
        gain = change(one.rating, other.rating, int(length), one.matches, 1)
        loss = change(other.rating, one.rating, int(length), other.matches, 0)
        for career, step in ((one, gain), (other, loss)):
            career.rating, career.matches = career.rating + step, career.matches + 1
            career.after.append(float(career.rating))
    return dict(found)


def standings(results, openings=None):
    """Rate the results, and return each player's (rating, matches), ready to be compared with floats."""
    return comparable(careers(results, openings))


DEFAULTS = {"start_rating": 1500, "scale": 900, "exponent": 0.5, "k_floor": 5, "k_boost": 200, "k_offset": 20}


def figures_on(regulations, day):
    """Return the figures that hold on a day.

    `regulations` maps a day, or "" for the first, to the figures that change then.
    """
    figures = dict(DEFAULTS)
    for since in sorted(each for each in regulations if each <= day):
        figures |= regulations[since]
    return {name: Decimal(figures[name]) for name in DEFAULTS}


def through_the_years(matches, regulations, checkpoints, until="9999"):
    """Return each player's career under dated regulations and checkpoints, with `last_played`.

    `matches` are (day, winner, loser, length) in the order played. `checkpoints` are (day, player, rating, matches,
    last played, whether it is an opening balance), in the order entered.
    """
    found = {}

    def set_checkpoint(player, rating, count, last_played):
        career = found.setdefault(player, Career())
        career.rating = Decimal(rating)
        career.matches = count
        career.last_played = max(last_played, career.last_played or "")

    def rate(day, winner, loser, length):
        rule = figures_on(regulations, day)
        one, other = (found.setdefault(player, Career(rule["start_rating"])) for player in (winner, loser))
        weight = Decimal(length) ** rule["exponent"]
        underdog = rule["scale"] / 2 / (abs(one.rating - other.rating) * weight + rule["scale"])
        surprise = underdog if one.rating > other.rating else 1 - underdog
        for career, sign in ((one, 1), (other, -1)):
            k_factor = rule["k_floor"] + rule["k_boost"] / (career.matches + rule["k_offset"])
            career.rating += sign * surprise * k_factor * weight
            career.matches += 1
            career.last_played = day
            career.after.append(float(career.rating))

    # Within a day, opening balances come first, then matches, and last the other checkpoints.
    steps = [(day, 1, partial(rate, day, winner, loser, length)) for day, winner, loser, length, *_ in matches]
    for day, player, rating, count, last_played, is_opening in checkpoints:
        steps.append((day, 0 if is_opening else 2, partial(set_checkpoint, player, rating, count, last_played)))
    for day, _, step in sorted(steps, key=itemgetter(0, 1)):
        if day <= until:
            step()
    return found


def comparable(found):
    """Return each career as (rating, matches), ready to be compared with floats."""
    return {who: (pytest.approx(float(career.rating), abs=1e-8), career.matches) for who, career in found.items()}
