"""What a process has worked out since the archive last changed."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from threading import Lock
from typing import Any

from cachetools import LRUCache

Revision = tuple[Any, ...]
"""Grows whenever anything public changes."""


class Cache:
    """The least recently used go first. An entry that is kept under no revision outlasts a change."""

    def __init__(self, capacity: int, size_of: Callable[[Any], int]) -> None:
        self._entries: LRUCache[Hashable, tuple[Revision | None, Any]] = LRUCache(capacity, lambda x: size_of(x[1]))
        self._revision: Revision = ()
        self._turn = Lock()

    def __contains__(self, key: Hashable) -> bool:
        """Under whichever revision."""
        return key in self._entries

    def renew(self, revision: Revision | None) -> None:
        """Drop what is older."""
        with self._turn:
            if revision and revision > self._revision:
                self._revision = revision
                for key in [key for key, (made_at, _) in self._entries.items() if made_at]:
                    del self._entries[key]

    def get(self, key: Hashable, revision: Revision | None) -> Any:
        self.renew(revision)
        with self._turn:
            made_at, value = self._entries.get(key, (None, None))
        return value if made_at == revision else None

    def keep(self, key: Hashable, revision: Revision | None, value: object) -> None:
        self.renew(revision)
        with self._turn, suppress(ValueError):  # It is larger than the whole cache.
            if revision in (None, self._revision):
                self._entries[key] = revision, value

    def clear(self) -> None:
        with self._turn:
            self._entries.clear()
