"""The order of every list of players: best first, then by name, with one rank for equal figures."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from app.names import norwegian_order
from app.rating.listing import shared_ranks


class _Ranked(Protocol):
    rank: int
    player_id: int
    name: str


_Row = TypeVar("_Row", bound=_Ranked)


def ranked(rows: Iterable[_Row], figure: Callable[[_Row], float], above: int = 0) -> list[_Row]:
    """Sort the rows and set their ranks. `above` is how many stand before the first."""
    keyed = sorted((-figure(row), norwegian_order(row.name), row.player_id, row) for row in rows)
    for (*_, row), rank in zip(keyed, shared_ranks(each[0] for each in keyed), strict=True):
        row.rank = above + rank
    return [each[-1] for each in keyed]
