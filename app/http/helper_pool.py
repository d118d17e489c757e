"""The worker's side of its helper process. Jobs run one at a time, and equal ones are run once."""

import asyncio
import multiprocessing
import os
from collections.abc import Coroutine, Hashable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import NamedTemporaryFile
from typing import Any

import pebble

from app import disk, helper
from app.faults import UnavailableError, fault
from app.http import metrics
from app.http.responses import FinishedAnswer, download_headers
from app.http.waiting import Allowance, Rank, Ticket, WaitingLine
from app.services.core.archive import Archive
from app.services.core.cache import Revision

QUEUE_SLOTS = 16
"""How many jobs may wait before a visitor's is refused. Each higher rank has as many more."""
WAITING_THREADS = 100
"""How many requests may wait for those jobs before a visitor is refused. Each higher rank has as many more."""
_GRACE_SECONDS = 1.0
"""A running job that nobody waits for gets this long to finish, since stopping it costs a new process."""
_FULL = fault("too_busy", "Many files are being made just now, and the queue is full. Try again in a moment.")
_STOPPED = fault("helper_stopped", "The process that makes files has stopped. Try again in a moment.")

pebble.CONSTS.term_timeout = 0  # The helper ignores SIGTERM, so it is killed at once.


@dataclass
class _SharedJob:
    ticket: Ticket
    task: asyncio.Task[object]
    waiters: int = 0


class HelperPool:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._allowance = archive, Allowance(archive.settings.costly_limit)
        self._line = WaitingLine(1, QUEUE_SLOTS, _FULL, "queue_full", metrics.QUEUE.set)
        self._jobs: dict[Hashable, _SharedJob] = {}
        self._pool: pebble.ProcessPool | None = None
        self._waiting_threads = 0

    def _running_pool(self) -> pebble.ProcessPool:
        """A pool whose process is killed while idle is broken for good, so it is replaced."""
        if not (self._pool and self._pool.active):
            self.close()
            spawn = multiprocessing.get_context("spawn")
            self._pool = pebble.ProcessPool(1, 0, helper.start, [self._archive.settings], spawn)
        return self._pool

    def start(self) -> None:
        """Returns when the helper is ready, so that the first download is as quick as the next."""
        if self._archive.settings.helper:
            self._running_pool().schedule(os.getpid).result()

    def close(self) -> None:
        if self._pool:
            self._pool.stop()  # type: ignore[no-untyped-call]
            self._pool.join()

    @contextmanager
    def waiting_thread(self, rank: Rank) -> Iterator[None]:
        """Count a request that holds a thread while it waits for a job. Raise `UnavailableError` if too many do.

        Any number could share one job, so the length of the queue does not bound them.
        """
        if self._waiting_threads >= WAITING_THREADS * rank:
            metrics.REFUSALS.labels("queue_full").inc()
            raise UnavailableError(_FULL)
        self._waiting_threads += 1
        try:
            yield
        finally:
            self._waiting_threads -= 1

    async def result_of(self, job: helper.Job, revision: Revision, rank: Rank, address: str) -> object:
        """The job is dropped when all who wait for it have been cancelled."""
        if (shared := self._jobs.get((key := job.key, revision))) is None:
            if rank is Rank.VISITOR:
                self._allowance.spend(address, key)
            task = asyncio.create_task(self._run(job, revision, ticket := Ticket(rank)))
            shared = self._jobs[key, revision] = _SharedJob(ticket, task)
        shared.waiters, shared.ticket.rank = shared.waiters + 1, max(shared.ticket.rank, rank)
        try:
            return await asyncio.shield(shared.task)
        finally:
            shared.waiters -= 1
            if not shared.task.done():
                grace = _GRACE_SECONDS if shared.ticket.is_called.is_set() else 0
                asyncio.get_running_loop().call_later(grace, lambda: shared.waiters or shared.task.cancel())

    async def _run(self, job: helper.Job, revision: Revision, ticket: Ticket) -> object:
        outcome = "failed"
        try:
            async with self._line.turn(ticket):
                made = await self._in_helper(job)
            outcome, cache = "done", self._archive.answers if isinstance(made, FinishedAnswer) else self._archive.values
            cache.keep(job.key, revision, made)
            return made
        except asyncio.CancelledError:
            outcome = "dropped"
            raise
        finally:
            del self._jobs[job.key, revision]
            metrics.JOBS.labels(outcome).inc(outcome != "failed" or ticket.is_called.is_set())

    async def _in_helper(self, job: helper.Job) -> object:
        try:
            spool = NamedTemporaryFile(prefix="nbf-")  # noqa: SIM115
        except OSError:
            raise disk.TempFolderFullError from None
        with spool:
            try:
                if self._archive.settings.helper:
                    made = await asyncio.wrap_future(self._running_pool().schedule(helper.run, [job, spool.name]))
                else:
                    made = await _to_the_end(asyncio.to_thread(helper.run, job, spool.name, self._archive))
            except (pebble.ProcessExpired, BrokenExecutor):
                raise UnavailableError(_STOPPED) from None
            if not isinstance(made, helper.MadeFile):
                return made
            body = os.fdopen(os.dup(spool.fileno()), "rb") if made.content is None else made.content
            return FinishedAnswer(body, download_headers(made.file_name, made.media_type), made.digest)


async def _to_the_end(work: Coroutine[Any, Any, object]) -> object:
    """A thread cannot be stopped, so the next job waits for it even if it is dropped."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])
