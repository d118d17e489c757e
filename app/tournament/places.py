"""Arithmetic on places. A *merit* is any figure or tuple to sort players by, and the lowest is the best."""

from collections import Counter
from collections.abc import Container, Mapping
from typing import Any

Places = dict[int, int]
"""Each player's place, by player id."""


def rank(merits: Mapping[int, Any], first: int = 1) -> Places:
    """Return each player's place, from `first` on. The lowest merit comes first, and equal ones share the place."""
    place_by_merit: dict[Any, int] = {}
    for place, merit in enumerate(sorted(merits.values()), start=first):
        place_by_merit.setdefault(merit, place)
    return {player: place_by_merit[merit] for player, merit in merits.items()}


def rank_after(places: Places, merits: Mapping[int, Any]) -> Places:
    """Return the places, followed by the players in `merits` who have none, in the order of their merits."""
    last_place = max(places.values(), default=1)
    sharing_last = list(places.values()).count(last_place)
    first_free = max(len(places) + 1, last_place + sharing_last)
    unplaced = {player: merit for player, merit in merits.items() if player not in places}
    return places | rank(unplaced, first_free)


def fit_around(fixed: Places, others: Places, shared: Container[int] = ()) -> Places:
    """Return the fixed places with the others fitted around them.

    The others keep their places, and move down only where a fixed one has taken theirs and it is not `shared`.
    """
    taken = Counter(fixed.values())
    rest = {player: place for player, place in others.items() if player not in fixed}
    new_places = {}
    first_free = 1
    for place, count in sorted(Counter(rest.values()).items()):
        new_place = max(place, first_free)
        may_share = new_place == place and place in shared
        while taken[new_place] and not may_share:
            new_place += taken[new_place]
        new_places[place] = new_place
        first_free = new_place + count
    return fixed | {player: new_places[place] for player, place in rest.items()}
