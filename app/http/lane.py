"""The lane for costly requests: one at a time, from a short queue, on a thread of its own."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from threading import Condition, Thread, Timer
from typing import Protocol

from starlette.types import Scope

from app.faults import UnavailableError, fault
from app.http import metrics
from app.http.answers import Answer

PLACES = 16
"""In the queue, for those who are not signed in. Each higher rank has as many more."""
_GRACE_SECONDS = 1.0
"""Work that nobody waits for gets this long to finish, since stopping it costs a new helper."""
_REST_SECONDS, _IDLE_RESTS = 20, 30
_FULL = fault(
    "too_busy",
    "Many files and past lists are being made just now, and the queue is full. Try again in a moment.",
)


class Rank(IntEnum):
    EDITOR = 0
    USER = 1
    ANYONE = 2


class Runner(Protocol):
    def start(self) -> None:
        """Return when it is ready. It may have been stopped before."""

    def run(self, scope: Scope) -> Answer: ...

    def stop(self) -> None:
        """From any thread. A running `run` then fails, if it can be stopped."""


@dataclass(eq=False)
class Job:
    key: Hashable
    scope: Scope
    rank: Rank
    keep: Callable[[Answer], None]
    waiters: int = 0
    answer: Future[Answer] = field(default_factory=Future)


class Lane:
    def __init__(self, runner: Runner, at_rest: Callable[[], None] = lambda: None) -> None:
        """`at_rest` is called now and then while there is no work."""
        self._runner, self._at_rest = runner, at_rest
        self._turn = Condition()
        self._jobs: dict[Hashable, Job] = {}
        self._running: Job | None = None
        self._thread: Thread | None = None
        self._is_closed = False

    def is_at_work_on(self, key: Hashable) -> bool:
        return key in self._jobs

    def join(self, key: Hashable, scope: Scope, rank: Rank, keep: Callable[[Answer], None]) -> Job:
        """Equal keys share one job. Whoever joins must leave."""
        with self._turn:
            if (job := self._jobs.get(key)) is None:
                if len(self._waiting()) >= PLACES * (1 + Rank.ANYONE - rank):
                    metrics.REFUSALS.labels("queue_full").inc()
                    raise UnavailableError(_FULL)
                job = self._jobs[key] = Job(key, scope, rank, keep)
                job.answer.set_running_or_notify_cancel()  # So that no single waiter can cancel it.
            job.waiters, job.rank = job.waiters + 1, min(job.rank, rank)
            if self._thread is None:
                self._thread = Thread(target=self._work, name="lane", daemon=True)
                self._thread.start()
            self._changed()
            return job

    def leave(self, job: Job) -> None:
        with self._turn:
            job.waiters -= 1
            if job is self._running and not job.waiters:
                (timer := Timer(_GRACE_SECONDS, self._drop, [job])).daemon = True
                timer.start()
            else:
                self._drop(job)

    def _drop(self, job: Job) -> None:
        with self._turn:
            if not job.waiters and self._jobs.get(job.key) is job:
                del self._jobs[job.key]
                metrics.JOBS.labels("dropped").inc()
                self._changed()
                if job is self._running:
                    self._runner.stop()

    def _waiting(self) -> list[Job]:
        return [job for job in self._jobs.values() if job is not self._running]

    def _changed(self) -> None:
        metrics.QUEUE.set(len(self._waiting()))
        self._turn.notify()

    def _work(self) -> None:
        rests = 0
        while True:
            with self._turn:
                has_work = self._turn.wait_for(lambda: self._jobs or self._is_closed, _REST_SECONDS)
                if self._is_closed:
                    return
            rests = 0 if has_work else rests + 1
            if has_work:
                self._do_next()
                continue
            with suppress(Exception):  # The database may be away, and the lane must outlive that.
                self._at_rest()
            if rests == _IDLE_RESTS:
                self._runner.stop()

    def _do_next(self) -> None:
        failure = None
        try:
            self._runner.start()  # That takes a while, so the job is chosen afterwards.
        except Exception as error:
            failure = error
        with self._turn:
            job = self._running = min(self._jobs.values(), key=lambda each: each.rank, default=None)
            self._changed()
        if job is None:
            return
        try:
            if not failure:
                job.keep(answer := self._runner.run(job.scope))
        except Exception as error:
            failure = error.with_traceback(None)  # Its frames would keep the half-written file open.
            failure.__context__ = None
        with self._turn:
            self._running = None
            if self._jobs.get(job.key) is not job:
                return
            del self._jobs[job.key]
        metrics.JOBS.labels("failed" if failure else "done").inc()
        if failure:
            job.answer.set_exception(failure)
        else:
            job.answer.set_result(answer)

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self._turn.notify()
        self._runner.stop()
