"""Long lists, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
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


def page_of(everything: Sequence[T], window: Window) -> Page[T]:
    end = window.offset + window.limit
    return Page(list(everything[window.offset : end]), {"offset": end} if end < len(everything) else None)
