"""Long lists: giving them a page at a time, and the order and ranks of every list of players."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Protocol, TypeVar

from app.names import norwegian_order

ItemT = TypeVar("ItemT")


@dataclass(frozen=True, slots=True)
class Window:
    """The part of a list that is asked for."""

    limit: int = 100
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Page(Generic[ItemT]):
    """A part of a list."""

    items: list[ItemT]
    following: dict[str, int | str] | None
    """The parameters that select the next page, if there is one."""


def page_of(everything: Iterable[ItemT], window: Window) -> Page[ItemT]:
    """Return the page that the window selects from a whole list. It reads no further than it must."""
    end = window.offset + window.limit
    return page_from(list(islice(everything, window.offset, end + 1)), window)


def page_from(items: list[ItemT], window: Window) -> Page[ItemT]:
    """Return a page of items that already begin at the window's offset. An item beyond its limit means a next page."""
    on_this_page = items[: window.limit]
    if len(items) > window.limit:
        return Page(on_this_page, {"offset": window.offset + window.limit})
    return Page(on_this_page, None)


class _RankedRow(Protocol):
    """A player's row in a ranked list."""

    rank: int
    player_id: int
    name: str


_RowT = TypeVar("_RowT", bound=_RankedRow)


def sort_and_rank(rows: Iterable[_RowT], figure: Callable[[_RowT], float], above: int = 0) -> list[_RowT]:
    """Set each row's `rank`, and return the rows with the highest figure first.

    Rows with equal figures share a rank, and go by name. `above` is how many players stand before the first row.
    """
    rows_by_figure = defaultdict(list)
    for row in rows:
        rows_by_figure[figure(row)].append(row)
    ordered: list[_RowT] = []
    for _, tied in sorted(rows_by_figure.items(), reverse=True):
        rank = above + len(ordered) + 1
        for row in tied:
            row.rank = rank
        if len(tied) > 1:  # A name's sort key is costly, and most rows need none.
            tied.sort(key=_name_order)
        ordered += tied
    return ordered


def _name_order(row: _RankedRow) -> tuple[object, int]:
    """Return the key that sorts rows by name in Norwegian order, and namesakes by id."""
    return norwegian_order(row.name), row.player_id
