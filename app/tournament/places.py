"""Arithmetic on places, which are kept by player."""

from collections import Counter
from collections.abc import Container, Mapping
from typing import Any

Places = dict[int, int]


def ranked(merits: Mapping[int, Any], first: int = 1) -> Places:
    """The lowest figure comes first, and equal ones share the place."""
    places: dict[Any, int] = {}
    for place, merit in enumerate(sorted(merits.values()), start=first):
        places.setdefault(merit, place)
    return {player: places[merit] for player, merit in merits.items()}


def followed_by(places: Places, merits: Mapping[int, Any]) -> Places:
    """Those who have no place follow the last one."""
    last = max(places.values(), default=1)
    first = max(len(places) + 1, last + list(places.values()).count(last))
    return places | ranked({player: merit for player, merit in merits.items() if player not in places}, first)


def around(fixed: Places, others: Places, shared: Container[int] = ()) -> Places:
    """The others keep their places, and move down only where a fixed one has taken theirs and it is not `shared`."""
    taken, rest = Counter(fixed.values()), {player: place for player, place in others.items() if player not in fixed}
    moved, free = {}, 1
    for place, count in sorted(Counter(rest.values()).items()):
        own = max(place, free)
        while taken[own] and not (own == place and own in shared):
            own += taken[own]
        moved[place], free = own, own + count
    return fixed | {player: moved[place] for player, place in rest.items()}
