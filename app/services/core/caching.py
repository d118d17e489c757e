"""What a process keeps between requests, and the queries that tell whether the archive has changed since."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from threading import Lock
from typing import Any, NamedTuple

from cachetools import LRUCache
from sqlalchemy import Date, and_, bindparam, literal_column, select

from app.db import tables
from app.services.core.actions import Action

Revision = tuple[Any, ...]
"""Today's date, with the id and time of the last public audit entry. It grows whenever anything public changes."""

_MOST_CACHED_ROWS = 60_000
_MOST_CACHE_ENTRIES = 100

_PRIVATE_SUBJECTS = ("user", "submission", "dispute", "backup")
_PRIVATE_ACTIONS = (Action.SET_MEMBER_THROUGH, Action.LIST_AS_MEMBER)
_IS_PUBLIC = and_(
    tables.audit.c.subject.not_in([literal_column(f"'{subject}'") for subject in _PRIVATE_SUBJECTS]),
    tables.audit.c.action.not_in([literal_column(f"'{action}'") for action in _PRIVATE_ACTIONS]),
)
LAST_PUBLIC_CHANGE = (
    select(tables.audit.c.id, tables.audit.c.at).where(_IS_PUBLIC).order_by(tables.audit.c.id.desc()).limit(1)
)
_DAY = bindparam("day", type_=Date)
_IS_OF_A_LATER_MATCH = (
    select((tables.matches.c.played_on > _DAY) & (tables.events.c.id.is_(None) | (tables.events.c.ends_on > _DAY)))
    .outerjoin_from(tables.matches, tables.events)
    .where(tables.matches.c.id == tables.audit.c.subject_id)
    .scalar_subquery()
)
"""Whether an entry's match, and any event of it, lie after `day`. With EXISTS, PostgreSQL would read all events."""
_RECORDS_A_LATER_MATCH = (
    (tables.audit.c.subject == "match") & (tables.audit.c.action == Action.RECORD) & _IS_OF_A_LATER_MATCH.is_(True)
)
LAST_CHANGE_TO_THE_PAST = LAST_PUBLIC_CHANGE.where(~_RECORDS_A_LATER_MATCH)


class _CacheEntry(NamedTuple):
    revision: Revision | None
    value: Any


class Cache:
    """What a process has worked out since the archive last changed. The least recently used entries go first.

    An entry that is kept under the revision None outlasts a change.
    """

    def __init__(self, capacity: int, size_of: Callable[[Any], int]) -> None:
        self._entries: LRUCache[Hashable, _CacheEntry] = LRUCache(capacity, lambda entry: size_of(entry.value))
        self._revision: Revision = ()
        self._lock = Lock()

    def __contains__(self, key: Hashable) -> bool:
        """Return whether the key has an entry, under whichever revision."""
        return key in self._entries

    def renew(self, revision: Revision | None) -> None:
        """Drop the entries of earlier revisions, if this revision is newer than any that the cache has seen."""
        with self._lock:
            if revision and revision > self._revision:
                self._revision = revision
                outdated = [key for key, entry in self._entries.items() if entry.revision]
                for key in outdated:
                    del self._entries[key]

    def get(self, key: Hashable, revision: Revision | None) -> Any:
        """Return the value that is kept under this key and revision, or None. Older revisions are dropped first."""
        self.renew(revision)
        with self._lock:
            entry = self._entries.get(key)
        if entry is None or entry.revision != revision:
            return None
        return entry.value

    def keep(self, key: Hashable, revision: Revision | None, value: object) -> None:
        """Store a value, unless its revision is already out of date or it is larger than the whole cache."""
        self.renew(revision)
        with self._lock, suppress(ValueError):  # The value is too large.
            if revision in (None, self._revision):
                self._entries[key] = _CacheEntry(revision, value)

    def clear(self) -> None:
        """Drop every entry."""
        with self._lock:
            self._entries.clear()


def cache_of_rows() -> Cache:
    """Return an empty cache for what services work out, which is bounded by its number of rows."""
    return Cache(_MOST_CACHED_ROWS, _size_in_rows)


def cache_of_answers(capacity: int) -> Cache:
    """Return an empty cache for finished answers, which holds so many bytes. A least size bounds their number."""
    least_size = max(capacity // _MOST_CACHE_ENTRIES, 1)
    return Cache(capacity, lambda answer: max(answer.size, least_size))


def _size_in_rows(value: object) -> int:
    """Return how many rows a cached value counts as. There is a least size, which bounds the number of entries."""
    rows = getattr(value, "rows", value)
    count = len(rows) if isinstance(rows, list | dict) else 0
    return max(count, _MOST_CACHED_ROWS // _MOST_CACHE_ENTRIES)
