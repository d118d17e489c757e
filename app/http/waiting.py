"""Who gets a turn: a short line with a few at work, and an allowance for each address."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from enum import IntEnum
from ipaddress import IPv6Address, ip_address
from math import ceil
from time import time

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from app.faults import Fault, TooManyTriesError, UnavailableError, fault
from app.http import metrics

_MINUTES = 5


class Rank(IntEnum):
    VISITOR = 1
    USER = 2
    EDITOR = 3


@dataclass(eq=False)
class Ticket:
    rank: Rank
    is_called: asyncio.Event = field(default_factory=asyncio.Event)


class WaitingLine:
    """The highest rank goes first. `places` may wait ahead of a visitor, and each higher rank has as many more."""

    def __init__(
        self, at_once: int, places: int, full: Fault, cause: str, on_change: Callable[[int], None] = lambda _: None
    ) -> None:
        self._free, self._places, self._full, self._cause, self._on_change = at_once, places, full, cause, on_change
        self._waiting: list[Ticket] = []

    @asynccontextmanager
    async def turn(self, ticket: Ticket) -> AsyncIterator[None]:
        """Wait for a turn, and hold it during the block. Raise `UnavailableError` at once if the line is full."""
        if len(self._waiting) >= self._places * ticket.rank:
            metrics.REFUSALS.labels(self._cause).inc()
            raise UnavailableError(self._full)
        try:
            await self._wait_until_called(ticket)
            yield
        finally:
            self._leave(ticket)

    @asynccontextmanager
    async def step_aside(self, ticket: Ticket) -> AsyncIterator[None]:
        """Give up a turn during the block, and then wait for a new one. Who comes back is never refused."""
        self._leave(ticket)
        ticket.is_called.clear()
        try:
            yield
        finally:
            await self._wait_until_called(ticket)

    async def _wait_until_called(self, ticket: Ticket) -> None:
        """Join the line, and return when the ticket has a turn."""
        self._waiting.append(ticket)
        self._call_next()
        await ticket.is_called.wait()

    def _leave(self, ticket: Ticket) -> None:
        """Give back the ticket's turn, or its slot in the line, and call the next."""
        if ticket.is_called.is_set():
            self._free += 1
        elif ticket in self._waiting:
            self._waiting.remove(ticket)
        self._call_next()

    def _call_next(self) -> None:
        if self._free and self._waiting:
            self._waiting.remove(ticket := max(self._waiting, key=lambda each: each.rank))
            self._free -= 1
            ticket.is_called.set()
        self._on_change(len(self._waiting))


class OverLimitError(TooManyTriesError):
    def __init__(self, seconds: int) -> None:
        super().__init__(
            fault(
                "too_many_downloads",
                "Your address has asked for many files. Wait {minutes:minute|minutes}, or sign in.",
                minutes=ceil(seconds / 60),
            )
        )
        self.retry_after = seconds


class Allowance:
    """An address has so many different jobs in five minutes. Asking for one of them again is free."""

    def __init__(self, most: int) -> None:
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._all, self._each = (RateLimitItemPerMinute(count, _MINUTES) for count in (most, 1))

    def spend(self, address: str, job: Hashable) -> None:
        address, work = _network(address), str(hash(job))
        if not self._all.amount or not self._limiter.test(self._each, "work", address, work):
            return
        if not self._limiter.hit(self._all, "all", address):
            metrics.REFUSALS.labels("address_limit").inc()
            raise OverLimitError(max(ceil(self._limiter.get_window_stats(self._all, "all", address)[0] - time()), 1))
        self._limiter.hit(self._each, "work", address, work)


def _network(address: str) -> str:
    """One home or office has all of an IPv6 /64."""
    with suppress(ValueError):
        if isinstance(parsed := ip_address(address), IPv6Address):
            return str(parsed.ipv4_mapped or parsed.exploded[:19])
    return address
