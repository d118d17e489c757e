"""Long lists, a page at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Protocol, TypeVar

from app.names import norwegian_order

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Window:
    limit: int = 100
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: list[T]
    following: dict[str, int | str] | None
    """The parameters that select the next page, if there is one."""


def page_of(everything: Iterable[T], window: Window) -> Page[T]:
    """It reads no further than it must."""
    return page_from(list(islice(everything, window.offset, window.offset + window.limit + 1)), window)


def page_from(items: list[T], window: Window) -> Page[T]:
    """From the window's items, and one more if there is one."""
    return Page(items[: window.limit], {"offset": window.offset + window.limit} if items[window.limit :] else None)


class _Ranked(Protocol):
    rank: int
    player_id: int
    name: str


_Row = TypeVar("_Row", bound=_Ranked)


def sort_and_rank(rows: Iterable[_Row], figure: Callable[[_Row], float], above: int = 0) -> list[_Row]:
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
