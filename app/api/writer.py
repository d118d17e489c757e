"""The one transaction of a request that writes."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, ExitStack

from app.api.conditions import refused_as_stale
from app.services.core import retries
from app.services.core.actors import Actor
from app.services.core.archive import Archive, Writing
from app.services.core.retries import Answer, KeyedRequest


class AnsweredError(Exception):
    """Another request with the same key was carried out while this one waited for the write lock."""

    def __init__(self, first: Answer) -> None:
        self.first = first


class Writer(ExitStack):
    """Takes the write lock when it is asked to, and commits when the request has its answer."""

    def __init__(
        self,
        archive: Archive,
        actor: Actor,
        accepted: Collection[str],
        keyed: KeyedRequest | None,
        conditions_hold: Callable[[Writing], bool],
    ) -> None:
        super().__init__()
        self._conditions_hold = conditions_hold
        self._archive, self._actor, self._accepted, self._keyed = archive, actor, accepted, keyed
        self._tx: Writing | None = None

    def pondering(self) -> AbstractContextManager[Writing]:
        """A snapshot, for work that finds questions but stores nothing."""
        return self._archive.pondering(self._actor, self._accepted)

    def begin(self) -> Writing:
        """Take the write lock, and return the transaction. Call it once."""
        self._tx = self.enter_context(self._archive.writing(self._actor, self._accepted))
        if self._keyed and (first := retries.answer_to(self._tx, self._keyed)):
            raise AnsweredError(first)
        if not self._conditions_hold(self._tx):
            self.enter_context(refused_as_stale())
        return self._tx

    def keep(self, answer: Answer) -> None:
        """Store the answer for a retry, if the request has a key and has written anything."""
        if self._keyed and self._tx:
            retries.keep_answer(self._tx, self._keyed, answer)
