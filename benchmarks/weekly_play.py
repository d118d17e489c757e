"""Seeded years of weekly club evenings and national tournaments, as the rows of the hosts' sheets.

Weeks are counted back from today, which is in week 0. Each is drawn from a seed of its own, so archives of any length
end in the same years.
"""

import random
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache
from itertools import combinations, count
from typing import NamedTuple

from benchmarks import archives

CLUBS = ("Oslo", "Bergen", "Trondheim", "Stavanger", "Tromsø", "Drammen", "Bodø", "Hamar")
HEADINGS = ("date", "event", "class", "winner", "loser", "stage", "round", "length")
WEEKS_A_YEAR = 52

_MOST_WEEKS = 40 * WEEKS_A_YEAR
_WEEKS_BETWEEN_NEWCOMERS = 6
_WEEKS_OF_STAY = (10, 25, 50, 100, 200, 600)
_WEEKS_BETWEEN_TOURNAMENTS = 13

_Played = tuple[str, str, str, str]
"""A match's winner, loser, stage and round."""


class Member(NamedTuple):
    """A player, with the weeks in which they come to their club."""

    name: str
    weeks: range


@cache
def _members_ever(club: str) -> list[Member]:
    """Return all who have been in a club. A newcomer joins every sixth week, and stays some weeks or many years."""
    dice = random.Random(club)
    first_weeks = range(0, _MOST_WEEKS, _WEEKS_BETWEEN_NEWCOMERS)
    names = archives.names(len(first_weeks) * len(CLUBS))[CLUBS.index(club) :: len(CLUBS)]
    return [
        Member(name, range(first_week, first_week - dice.choice(_WEEKS_OF_STAY), -1))
        for name, first_week in zip(names, first_weeks, strict=True)
    ]


def members_in(club: str, week: int) -> list[str]:
    """Return the names of a club's members in a week, with the newest first."""
    return [member.name for member in _members_ever(club) if week in member.weeks]


def evening_rows(club: str, week: int, today: date) -> Iterator[tuple[object, ...]]:
    """Yield the rows of a club's evening in a week. The forms take turns, and each club has its day."""
    dice = random.Random(f"{club} {week}")
    day = today - timedelta(weeks=week, days=CLUBS.index(club) % 6)
    members = members_in(club, week)
    present = dice.sample(members, min(len(members), 11))
    forms = (_free_play, _cup_with_consolation, _double_elimination, _swiss, _groups_and_final)
    for match in forms[week % len(forms)](dice, present):
        yield day, f"{club} klubbkveld {day}", "", *match, 5


def tournament_rows(clubs: tuple[str, ...], week: int, today: date) -> Iterator[tuple[object, ...]]:
    """Yield the rows of the week's national tournament, which has two classes. Most weeks have none."""
    if week % _WEEKS_BETWEEN_TOURNAMENTS != 3:
        return
    dice = random.Random(week)
    day = today - timedelta(weeks=week, days=6)  # No club plays then.
    everyone = [name for club in clubs for name in members_in(club, week)]
    entrants = dice.sample(everyone, min(len(everyone), 48))
    for match in _cup_with_consolation(dice, entrants[::2]):
        yield day, f"Norway Open {day}", "Mesterklasse", *match, 11
    for match in _double_elimination(dice, entrants[1::2]):
        yield day, f"Norway Open {day}", "Mellomklasse", *match, 7


def _random_pairs(dice: random.Random, field: list[str]) -> list[tuple[str, str]]:
    """Pair the players at random, with the winner first. With an odd number, one sits out."""
    drawn = dice.sample(field, len(field))
    return list(zip(drawn[::2], drawn[1::2], strict=False))


def _free_play(dice: random.Random, field: list[str]) -> Iterator[_Played]:
    """Yield 15 matches between different pairs, with no rounds."""
    for pair in dice.sample(list(combinations(field, 2)), 15):
        winner, loser = dice.sample(pair, 2)
        yield winner, loser, "", ""


def _cup_with_consolation(dice: random.Random, field: list[str]) -> Iterator[_Played]:
    """Yield a knockout, and another for those who went out before its semi-finals."""
    main = list(archives.knockout(dice, list(field)))
    for winner, loser, round_name in main:
        yield winner, loser, "Hovedturnering", round_name
    for winner, loser, round_name in archives.knockout(dice, [loser for _, loser, _ in main[:-3]]):
        yield winner, loser, "Oppsamling", round_name


def _double_elimination(dice: random.Random, field: list[str]) -> Iterator[_Played]:
    """Yield rounds that are drawn anew until all players but one have lost twice."""
    losses: Counter[str] = Counter()
    for number in count(1):
        left = [name for name in field if losses[name] < 2]
        if len(left) < 2:
            return
        for winner, loser in _random_pairs(dice, left):
            losses[loser] += 1
            yield winner, loser, "", str(number)


def _swiss(dice: random.Random, field: list[str]) -> Iterator[_Played]:
    """Yield three rounds that all play."""
    for number in "123":
        for winner, loser in _random_pairs(dice, field):
            yield winner, loser, "Swiss", number


def _groups_and_final(dice: random.Random, field: list[str]) -> Iterator[_Played]:
    """Yield two groups of four, in which the first player beats all, and a final between those two."""
    for letter, group in (("A", field[:4]), ("B", field[4:8])):
        for winner, loser in combinations(group, 2):
            yield winner, loser, f"Gruppe {letter}", ""
    winner, loser = dice.sample([field[0], field[4]], 2)
    yield winner, loser, "Sluttspill", "Finale"
