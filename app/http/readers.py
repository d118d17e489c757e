"""Keep readers from holding up a writer: only a few run at once, and costly work runs in the helper process.

A reading route runs on a thread, with a turn and a database connection. Where it has costly work, it calls `in_helper`
and waits for the result. Meanwhile it keeps only its thread, and others get its turn and its connection.
"""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar, cast

from anyio import from_thread, to_thread
from fastapi import Request, Response

from app import helper
from app.faults import UnauthenticatedError, fault
from app.formats.tables.table import Table
from app.http.guard import CLIENT_LEFT
from app.http.helper_pool import HelperPool
from app.http.responses import FinishedAnswer
from app.http.routes import Handler
from app.http.waiting import Rank, Ticket, WaitingLine
from app.services import accounts
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading
from app.services.core.caching import Revision
from app.services.core.secrets import new_secret
from app.services.lists.downloads import FileLayout, render_file

Arguments = ParamSpec("Arguments")
ResultT = TypeVar("ResultT")

SESSION_COOKIE = "nbf_session"
VISITORS_AT_ONCE = 2
USERS_AT_ONCE = 4
WAITING_SLOTS = 64
"""How many may wait for a turn before a visitor is refused."""

_TOO_MANY_READERS = fault("too_busy", "Very many are reading just now. Try again in a moment.")
_CURRENT_READER: ContextVar["_Reader"] = ContextVar("current_reader")


def in_helper(
    tx: Reading,
    work: Callable[Concatenate[Reading, Arguments], ResultT],
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> ResultT:
    """Return `work(tx, ...)` from the cache, or wait while the helper process works it out.

    It is worked out once for all who ask before the archive changes. So `work` must be a service's own function, and
    its result the same for everyone who may ask. Only a route that takes turns may call this.

    After a wait, `tx` sees a new snapshot. A refusal ends `tx`: the job's own, a 503 for a full queue, or a 429 for an
    address that has asked for too much.
    """
    job = helper.Job(work, args, kwargs)
    revision = tx.revision
    result = tx.archive.answers.get(job.key, revision) or tx.archive.values.get(job.key, revision)
    if result is None:
        result = _wait_for_job(tx, job)
    return cast(ResultT, result)


def anew_in_helper(
    tx: Reading,
    work: Callable[Concatenate[Reading, Arguments], ResultT],
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> ResultT:
    """Return `work(tx, ...)` as `in_helper` does, but from a snapshot that begins after this call, and cache nothing.

    This is for work that depends on more than the public part of the archive.
    """
    return cast(ResultT, _wait_for_job(tx, helper.Job(work, args, kwargs, nonce=new_secret())))


def _wait_for_job(tx: Reading, job: helper.Job) -> object:
    """Let go of the transaction's connection, wait for the job's result, and return it with `tx` on a new snapshot."""
    reader = _CURRENT_READER.get()
    revision = tx.revision
    tx.db.close()  # The pool has a connection for each turn, and none for those who wait.
    result = from_thread.run(reader.wait_for_helper, job, revision)
    reader.reopen(tx)
    return result


def table_file(
    tx: Reading,
    layout: FileLayout,
    table: Callable[Concatenate[Reading, Arguments], Table],
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> FinishedAnswer:
    """Return `table(tx, ...)` as a file to download. The helper makes it, as for `in_helper`."""
    return cast(FinishedAnswer, in_helper(tx, render_file, layout, helper.Job(table, args, kwargs)))


def cache_answer(request: Request, revision: Revision, answer: FinishedAnswer) -> None:
    """Cache the answer for this very address. Until the archive changes, it is sent without running the route."""
    request.app.state.archive.answers.keep(_cache_key(request), revision, answer)


def _cache_key(request: Request) -> Hashable:
    """Return the parts of the request's address. Links in an answer depend on the scheme and the host."""
    scope = request.scope
    return scope["path"], scope["query_string"], scope["scheme"], request.headers.get("host")


class Readers:
    """One worker's waiting lines for readers, its helper, and its way to the cached answers."""

    def __init__(self, archive: Archive) -> None:
        self.helper = HelperPool(archive)
        self._archive = archive
        self._visitors = WaitingLine(VISITORS_AT_ONCE, WAITING_SLOTS, _TOO_MANY_READERS, "too_many_readers")
        self._users = WaitingLine(USERS_AT_ONCE, WAITING_SLOTS, _TOO_MANY_READERS, "too_many_readers")
        self._revision_lock = asyncio.Lock()
        self._next_revision: asyncio.Task[Revision] | None = None

    async def run_in_turn(self, request: Request, handler: Handler) -> Response:
        """Wait for a reader's turn, and then run the route's handler.

        Raise `UnavailableError` if the line is full. A client that has left gets status 499, which only the log sees.
        """
        await request.body()  # A slow sender must not hold a turn.
        ticket = Ticket(await self._rank_of(request))
        line = self._visitors if ticket.rank is Rank.VISITOR else self._users
        async with line.turn(ticket):
            if await request.is_disconnected():
                return Response(status_code=CLIENT_LEFT)
            reader = _Reader(request, line, ticket, self.helper)
            _CURRENT_READER.set(reader)
            try:
                return await handler(request)
            except _ClientLeftError:
                return Response(status_code=CLIENT_LEFT)
            finally:
                await reader.close()

    async def cached_response(self, request: Request) -> Response | None:
        """Return the response that a route has cached for this address, or None if there is none or it is outdated."""
        key = _cache_key(request)
        if key not in self._archive.answers:
            return None
        answer: FinishedAnswer | None = self._archive.answers.get(key, await self._current_revision())
        if answer is None:
            return None
        return answer.respond_to(request)

    async def _rank_of(self, request: Request) -> Rank:
        """Return the sender's rank in the waiting lines.

        A link on a page leads to the API with the page's cookie, so either way of signing in counts.
        """
        _scheme, _, token = request.headers.get("authorization", "").partition(" ")
        session = request.cookies.get(SESSION_COOKIE)
        if not token and not session:
            return Rank.VISITOR
        actor = await to_thread.run_sync(self._find_actor, token, session)
        if actor is None:
            return Rank.VISITOR
        return Rank.EDITOR if actor.may(Permission.PUBLISH) else Rank.USER

    def _find_actor(self, token: str, session: str | None) -> Actor | None:
        """Return the token's user, or without a token the session's. Return None if that is not valid.

        If the database is away this raises, so that the route does not wait for it once more.
        """
        with suppress(UnauthenticatedError):
            if token:
                return accounts.authenticate(self._archive, token)
            if session:
                with self._archive.checking() as tx:
                    return accounts.session_holder(tx, session)
        return None

    async def _current_revision(self) -> Revision:
        """Return the archive's revision, from a query that begins after this call.

        Those who wait together share the next query. One that is under way may have begun before the last write.
        """
        if self._next_revision is None:
            self._next_revision = asyncio.create_task(self._query_revision())
        return await asyncio.shield(self._next_revision)

    async def _query_revision(self) -> Revision:
        """Wait until the query before is over, and then ask the database for the archive's revision."""
        async with self._revision_lock:
            self._next_revision = None
            return await to_thread.run_sync(self._archive.revision)


class _ClientLeftError(Exception):
    """The client closed its connection while its route waited for the helper."""


@dataclass
class _Reader:
    """A request whose route is running in a reader's turn."""

    request: Request
    line: WaitingLine
    ticket: Ticket
    pool: HelperPool
    reopened: ExitStack | None = None
    """Ends the transaction that the route got after it had waited for the helper."""

    async def wait_for_helper(self, job: helper.Job, revision: Revision) -> object:
        """Give up the turn until the job is over, wait for a new turn, and return the job's result."""
        with self.pool.waiting_thread(self.ticket.rank):
            async with self.line.step_aside(self.ticket):
                return await self._result_unless_client_leaves(job, revision)

    async def _result_unless_client_leaves(self, job: helper.Job, revision: Revision) -> object:
        """Return the job's result. If the client leaves first, let go of the job and raise `_ClientLeftError`."""
        address = self.request.client.host if self.request.client else ""
        result = asyncio.create_task(self.pool.result_of(job, revision, self.ticket.rank, address))
        disconnect = asyncio.ensure_future(self.request.receive())  # The body has been read, so nothing else comes.
        try:
            await asyncio.wait([result, disconnect], return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise _ClientLeftError
            return result.result()
        finally:
            result.cancel()
            disconnect.cancel()

    def reopen(self, tx: Reading) -> None:
        """Give `tx` a new connection and snapshot, and make it forget what it has read from the old one."""
        if self.reopened is None:
            self.reopened = ExitStack()
        fresh = self.reopened.enter_context(tx.archive.reading())
        vars(tx).clear()
        vars(tx).update(vars(fresh))

    async def close(self) -> None:
        """End the transaction that `reopen` began, if there is one."""
        if self.reopened is not None:
            await to_thread.run_sync(self.reopened.close)
