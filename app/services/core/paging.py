"""Long lists, a page at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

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
