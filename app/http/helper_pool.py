"""The worker's side of its helper process. Jobs run one at a time, and equal ones are run once."""

import asyncio
import logging
import os
from collections.abc import Hashable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import NamedTemporaryFile

import pebble

from app import disk, helper
from app.faults import UnavailableError, fault
from app.http import metrics
from app.http.responses import FinishedAnswer, download_headers
from app.http.waiting import Allowance, Rank, Ticket, WaitingLine
from app.services.core.archive import Archive
from app.services.core.caching import Revision

QUEUE_SLOTS = 16
"""How many jobs may wait before a visitor's is refused. Each higher rank has as many more."""
WAITING_THREADS = 100
"""How many requests may wait for those jobs before a visitor is refused. Each higher rank has as many more."""
_GRACE_SECONDS = 1.0
"""A running job that nobody waits for gets this long to finish, since stopping it costs a new process."""
_SECONDS_TO_START = 50
_QUEUE_FULL = fault("too_busy", "Many files are being made just now, and the queue is full. Try again in a moment.")
_HELPER_STOPPED = fault("helper_stopped", "The process that makes files has stopped. Try again in a moment.")


@dataclass
class _SharedJob:
    """A job that is queued or running, and the number of requests that wait for it."""

    ticket: Ticket
    task: asyncio.Task[object]
    waiters: int = 0

    def cancel_if_abandoned(self) -> None:
        """Cancel the job if nobody waits for it."""
        if not self.waiters:
            self.task.cancel()


class HelperPool:
    """One helper process and the queue of its jobs. If the settings turn the helper off, the jobs run on a thread."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._allowance = Allowance(archive.settings.costly_limit)
        self._queue = WaitingLine(1, QUEUE_SLOTS, _QUEUE_FULL, "queue_full", metrics.QUEUE.set)
        self._jobs: dict[Hashable, _SharedJob] = {}
        self._pool: pebble.ProcessPool | None = None
        self._waiting_threads = 0

    def start(self) -> None:
        """Start the helper process and wait until it is ready, so that the first download is as quick as the next.

        If that fails, the worker goes on, and the first job starts another.
        """
        if not self._archive.settings.helper:
            return
        try:
            self._running_pool().schedule(os.getpid).result(_SECONDS_TO_START)
        except (pebble.ProcessExpired, BrokenExecutor, OSError) as error:
            logging.getLogger("nbf.helper").warning("The helper did not start: %r", error)

    def close(self) -> None:
        """Stop the helper process, also in the middle of a job, and wait until it is gone."""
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
            raise UnavailableError(_QUEUE_FULL)
        self._waiting_threads += 1
        try:
            yield
        finally:
            self._waiting_threads -= 1

    async def result_of(self, job: helper.Job, revision: Revision, rank: Rank, address: str) -> object:
        """Queue the job, or join an equal one that is under way, and return its result.

        A visitor's new job counts against the address's allowance (429), and a full queue refuses it (503).
        The job is dropped when all who wait for it have been cancelled.
        """
        shared = self._jobs.get((job.key, revision))
        if shared is None:
            if rank is Rank.VISITOR:
                self._allowance.spend(address, job.key)
            ticket = Ticket(rank)
            shared = _SharedJob(ticket, asyncio.create_task(self._run_in_turn(job, revision, ticket)))
            self._jobs[job.key, revision] = shared
        shared.waiters += 1
        shared.ticket.rank = max(shared.ticket.rank, rank)
        try:
            return await asyncio.shield(shared.task)
        finally:
            shared.waiters -= 1
            if not shared.task.done():
                grace = _GRACE_SECONDS if shared.ticket.is_called.is_set() else 0
                asyncio.get_running_loop().call_later(grace, shared.cancel_if_abandoned)

    async def _run_in_turn(self, job: helper.Job, revision: Revision, ticket: Ticket) -> object:
        """Wait in the queue, run the job, and cache and return its result. Count its outcome in the metrics."""
        try:
            async with self._queue.turn(ticket):
                result = await self._run(job)
        except asyncio.CancelledError:
            metrics.JOBS.labels("dropped").inc()
            raise
        except Exception:
            if ticket.is_called.is_set():  # One that the full queue refused is counted as a refusal.
                metrics.JOBS.labels("failed").inc()
            raise
        finally:
            del self._jobs[job.key, revision]
        metrics.JOBS.labels("done").inc()
        if not job.nonce:
            cache = self._archive.answers if isinstance(result, FinishedAnswer) else self._archive.values
            cache.keep(job.key, revision, result)
        return result

    async def _run(self, job: helper.Job) -> object:
        """Run the job with a new spool file, and return its result. A file is returned as a `FinishedAnswer`."""
        with ExitStack() as stack:
            try:
                spool = stack.enter_context(NamedTemporaryFile(dir=stack.enter_context(disk.temp_folder())))
            except OSError:
                raise disk.TempFolderFullError from None
            if self._archive.settings.helper:
                result = await self._run_in_process(job, spool.name)
            else:
                result = await self._run_on_thread(job, spool.name)
            if not isinstance(result, helper.MadeFile):
                return result
            headers = download_headers(result.file_name, result.media_type)
            if result.content is not None:
                return FinishedAnswer(result.content, headers, result.digest)
            file = os.fdopen(os.dup(spool.fileno()), "rb")  # It keeps the content when the spool's name is removed.
            return FinishedAnswer(file, headers, result.digest)

    async def _run_in_process(self, job: helper.Job, spool_path: str) -> object:
        """Run the job in the helper process, and return its result. Raise `UnavailableError` if the process dies."""
        try:
            return await asyncio.wrap_future(self._running_pool().schedule(helper.run, [job, spool_path]))
        except (pebble.ProcessExpired, BrokenExecutor):
            raise UnavailableError(_HELPER_STOPPED) from None

    async def _run_on_thread(self, job: helper.Job, spool_path: str) -> object:
        """Run the job on a thread of this process, and return its result.

        A thread cannot be stopped, so this waits for its end even when cancelled, and so does the next job.
        """
        task = asyncio.create_task(asyncio.to_thread(helper.run, job, spool_path, self._archive))
        try:
            return await asyncio.shield(task)
        finally:
            await asyncio.wait([task])

    def _running_pool(self) -> pebble.ProcessPool:
        """Return the pool with the helper process, and start a new one if there is none or it is broken.

        A pool whose process is killed while idle is broken for good.
        """
        if self._pool is None or not self._pool.active:
            self.close()
            self._pool = pebble.ProcessPool(
                max_workers=1,
                initializer=helper.start,
                initargs=[self._archive.settings],
                context=helper.ProcessContext(),
            )
        return self._pool
