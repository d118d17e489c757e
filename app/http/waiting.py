"""Who gets a turn: a short waiting line with a few at work, and an allowance of jobs for each address."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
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

_ALLOWANCE_MINUTES = 5
_IPV6_NETWORK_LENGTH = len("2001:0db8:0000:0000")


class Rank(IntEnum):
    """Who goes first in a line. The number also multiplies how many may be waiting when one comes."""

    VISITOR = 1
    USER = 2
    EDITOR = 3


@dataclass(eq=False)
class Ticket:
    """One request's or job's claim to a turn. `is_called` is set when it has got the turn."""

    rank: Rank
    is_called: asyncio.Event = field(default_factory=asyncio.Event)


class WaitingLine:
    """Lets a few run at once, while the others wait. The highest rank goes first, and then the earliest."""

    def __init__(
        self,
        at_once: int,
        slots: int,
        when_full: Fault,
        metric_cause: str,
        on_change: Callable[[int], None] = lambda _: None,
    ) -> None:
        """Make a line where `slots` may wait ahead of a visitor. Each higher rank has as many more.

        A refusal has the fault `when_full`, and is counted under `metric_cause`. `on_change` is told how many wait.
        """
        self._free_turns = at_once
        self._slots = slots
        self._when_full = when_full
        self._metric_cause = metric_cause
        self._on_change = on_change
        self._waiting: list[Ticket] = []

    @asynccontextmanager
    async def turn(self, ticket: Ticket) -> AsyncIterator[None]:
        """Wait for a turn, and hold it during the block. Raise `UnavailableError` at once if the line is full."""
        if len(self._waiting) >= self._slots * ticket.rank:
            metrics.REFUSALS.labels(self._metric_cause).inc()
            raise UnavailableError(self._when_full)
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
            self._free_turns += 1
        elif ticket in self._waiting:
            self._waiting.remove(ticket)
        self._call_next()

    def _call_next(self) -> None:
        """Give a free turn to the earliest ticket of the highest rank, and report how many are left waiting."""
        if self._free_turns and self._waiting:
            first = max(self._waiting, key=lambda ticket: ticket.rank)
            self._waiting.remove(first)
            self._free_turns -= 1
            first.is_called.set()
        self._on_change(len(self._waiting))


class OverLimitError(TooManyTriesError):
    """An address has used up its allowance of jobs, and must wait so many seconds."""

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
    """Lets an address start so many different jobs in five minutes. With 0, there is no limit."""

    def __init__(self, most_jobs: int) -> None:
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._all_jobs = RateLimitItemPerMinute(most_jobs, _ALLOWANCE_MINUTES)
        self._same_job = RateLimitItemPerMinute(1, _ALLOWANCE_MINUTES)
        """Refuses nothing. It only remembers which jobs an address has been counted for."""

    def spend(self, address: str, job: Hashable) -> None:
        """Count the job against the address, or raise `OverLimitError`. Asking for the same job again is free."""
        if not self._all_jobs.amount:
            return
        network = _network_of(address)
        job_id = str(hash(job))
        is_new_job = self._limiter.test(self._same_job, "work", network, job_id)
        if not is_new_job:
            return
        if not self._limiter.hit(self._all_jobs, "all", network):
            metrics.REFUSALS.labels("address_limit").inc()
            window = self._limiter.get_window_stats(self._all_jobs, "all", network)
            raise OverLimitError(max(ceil(window.reset_time - time()), 1))
        self._limiter.hit(self._same_job, "work", network, job_id)


def _network_of(address: str) -> str:
    """Return what an address is counted under: itself, or for IPv6 its /64, since one home or office has all of it."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return address
    if not isinstance(parsed, IPv6Address):
        return address
    if parsed.ipv4_mapped:
        return str(parsed.ipv4_mapped)
    return parsed.exploded[:_IPV6_NETWORK_LENGTH]
