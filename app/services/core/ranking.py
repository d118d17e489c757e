"""The order of every list of players: best first, then by name, with one rank for equal figures."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from app.names import norwegian_order


class _Ranked(Protocol):
    rank: int
    player_id: int
    name: str


_Row = TypeVar("_Row", bound=_Ranked)


def ranked(rows: Iterable[_Row], figure: Callable[[_Row], float], above: int = 0) -> list[_Row]:
    """Sort the rows and set their ranks. `above` is how many stand before the first."""
    sharing = defaultdict(list)
    for row in rows:
        sharing[figure(row)].append(row)
    ordered: list[_Row] = []
    for _, equals in sorted(sharing.items(), reverse=True):
        rank = above + len(ordered) + 1
        for row in equals:
            row.rank = rank
        ordered += sorted(equals, key=_by_name) if len(equals) > 1 else equals
    return ordered


def _by_name(row: _Ranked) -> tuple[object, int]:
    return norwegian_order(row.name), row.player_id
