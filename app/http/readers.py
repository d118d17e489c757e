"""Keep readers from holding up a writer: only a few run at once, and costly work runs in the helper process.

A route calls `in_helper` where it has such work. The route then stops, gives up its turn until the result is there, and
is run again. So it reads as plain code, and holds neither a thread nor a connection while it waits.
"""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress
from contextvars import ContextVar
from typing import Concatenate, ParamSpec, TypeVar, cast

from anyio import to_thread
from fastapi import Request, Response

from app import helper
from app.faults import RefusalError, fault
from app.formats.tables.table import Table
from app.http.guard import CLIENT_LEFT
from app.http.helper_pool import HelperPool
from app.http.responses import FinishedAnswer
from app.http.routes import Handler
from app.http.waiting import Rank, Ticket, WaitingLine
from app.services import accounts
from app.services.core.actors import Permission
from app.services.core.archive import Archive, Reading
from app.services.core.cache import Revision
from app.services.lists.downloads import FileLayout, as_file

P = ParamSpec("P")
T = TypeVar("T")
SESSION_COOKIE = "nbf_session"
"""The cookie's name."""
VISITORS_AT_ONCE, USERS_AT_ONCE, WAITING_SLOTS = 2, 4, 64
_RESULT: ContextVar[list[object]] = ContextVar("result")
"""What the helper has made for this request, or its refusal."""
_FULL = fault("too_busy", "Very many are reading just now. Try again in a moment.")


class _NotYetError(Exception):
    def __init__(self, job: helper.Job, revision: Revision) -> None:
        self.job, self.revision = job, revision


def in_helper(tx: Reading, work: Callable[Concatenate[Reading, P], T], *given: P.args, **named: P.kwargs) -> T:
    """`work(tx, ...)`, once for all who ask before the archive changes. A route may call this once.

    `work` must be a service's own function, and its result the same for everyone who may ask.
    """
    job, answers, values = helper.Job(work, given, named), tx.archive.answers, tx.archive.values
    known = next(iter(_RESULT.get(())), None) or answers.get(job.key, tx.revision) or values.get(job.key, tx.revision)
    if known is None:
        raise _NotYetError(job, tx.revision)
    if isinstance(known, RefusalError):
        raise known
    return cast(T, known)


def table_file(
    tx: Reading, layout: FileLayout, table: Callable[Concatenate[Reading, P], Table], *given: P.args, **named: P.kwargs
) -> FinishedAnswer:
    """`table(tx, ...)`, worked out and written in the helper."""
    return cast(FinishedAnswer, in_helper(tx, as_file, layout, helper.Job(table, given, named)))


def cache_answer(request: Request, revision: Revision, answer: FinishedAnswer) -> None:
    """Until the archive changes, everyone who asks for this very address gets this answer, and the route is not run."""
    request.app.state.archive.answers.keep(_address(request), revision, answer)


def _address(request: Request) -> Hashable:
    scope = request.scope
    return scope["path"], scope["query_string"], scope["scheme"], request.headers.get("host")


class Readers:
    """One worker's."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self.helper = archive, HelperPool(archive)
        self._visitors, self._users = (
            WaitingLine(n, WAITING_SLOTS, _FULL, "too_many_readers") for n in (VISITORS_AT_ONCE, USERS_AT_ONCE)
        )
        self._asking = asyncio.Lock()
        self._next_revision: asyncio.Task[Revision] | None = None

    async def kept_for(self, request: Request) -> Response | None:
        """What a route has kept for this address, if it still holds."""
        answers, address = self._archive.answers, _address(request)
        known: FinishedAnswer | None = answers.get(address, await self._revision()) if address in answers else None
        return known.respond_to(request) if known else None

    async def answer(self, request: Request, handler: Handler) -> Response:
        await request.body()  # A slow sender must not hold a turn.
        token, session = request.headers.get("authorization", "").partition(" ")[2], request.cookies.get(SESSION_COOKIE)
        rank = await to_thread.run_sync(self._rank_of, token, session) if token or session else Rank.VISITOR
        line = self._visitors if rank is Rank.VISITOR else self._users
        try:
            async with line.turn(Ticket(rank)):
                has_left = await request.is_disconnected()
                return Response(status_code=CLIENT_LEFT) if has_left else await handler(request)
        except _NotYetError as wanted:
            _RESULT.set(held := [await self._result_of(wanted, request, rank)])
        if held[0] is None:
            return Response(status_code=CLIENT_LEFT)
        try:
            async with line.turn(Ticket(rank)):
                return await handler(request)
        finally:
            held.clear()  # This frame and its context may live long, and would keep a file on the disk.

    async def _result_of(self, wanted: _NotYetError, request: Request, rank: Rank) -> object:
        """The job's result or refusal. Returns None, and drops the job, if the client leaves first."""
        address = request.client.host if request.client else ""
        made = asyncio.create_task(self.helper.result_of(wanted.job, wanted.revision, rank, address))
        gone = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([made, gone], return_when=asyncio.FIRST_COMPLETED)
            if not made.done():
                return None
            return error if isinstance(error := made.exception(), RefusalError) else made.result()
        finally:
            made.cancel()
            gone.cancel()

    def _rank_of(self, token: str, session: str | None) -> Rank:
        """A link on a page leads to the API with the page's cookie, so either way of signing in counts."""
        actor = None
        with suppress(RefusalError):
            if token:
                actor = accounts.authenticate(self._archive, token)
            elif session:
                with self._archive.checking() as tx:
                    actor = accounts.session_holder(tx, session)
        return Rank.VISITOR if actor is None else Rank.EDITOR if actor.may(Permission.PUBLISH) else Rank.USER

    async def _revision(self) -> Revision:
        """Those who wait together share the next query. One that is under way may have begun before the last write."""
        if self._next_revision is None:
            self._next_revision = asyncio.create_task(self._ask_for_revision())
        return await asyncio.shield(self._next_revision)

    async def _ask_for_revision(self) -> Revision:
        async with self._asking:
            self._next_revision = None
            return await to_thread.run_sync(self._archive.revision)
