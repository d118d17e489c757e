"""Keep readers from holding up a writer: only a few run at once, and costly work runs in the helper process.

A route calls `in_helper` where it has such work. The route then stops, gives up its turn until the result is there, and
is run again. So it reads as plain code, and holds neither a thread nor a connection while it waits.
"""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from anyio import to_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute

from app import helper
from app.faults import RefusalError, fault
from app.http.finished import FinishedAnswer
from app.http.guard import CLIENT_LEFT
from app.http.helper_pool import HelperPool
from app.http.routes import needs_token
from app.http.waiting import Rank, Ticket, WaitingLine
from app.services import accounts
from app.services.core.actors import Permission
from app.services.core.archive import Archive, Reading
from app.services.core.cache import Revision
from app.services.lists.exports import Export

P = ParamSpec("P")
T = TypeVar("T")
SESSION = "nbf_session"
"""The cookie's name."""
VISITORS_AT_ONCE, USERS_AT_ONCE, PLACES = 2, 4, 64
_RESULT = "nbf.result"
_FULL = fault("too_busy", "Very many are reading just now. Try again in a moment.")
_Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class _NotYetError(Exception):
    def __init__(self, job: helper.Job, key: Hashable, revision: Revision) -> None:
        self.job, self.key, self.revision = job, key, revision


def in_helper(request: Request, work: Callable[Concatenate[Reading, P], T], *given: P.args, **named: P.kwargs) -> T:
    """`work(tx, ...)`, once for all who ask before the archive changes. Call it once, and with no transaction open.

    `work` must be a service's own function, and its result the same for everyone who may ask.
    """
    if _RESULT in request.scope:
        if isinstance(result := request.scope[_RESULT], RefusalError):
            raise result
        return cast(T, result)
    archive: Archive = request.app.state.archive
    key, revision = (work, repr((given, named))), archive.revision()
    if (known := archive.answers.get(key, revision) or archive.values.get(key, revision)) is None:
        raise _NotYetError(partial(helper.call, work, given, named), key, revision)
    return cast(T, known)


def file_from_helper(
    request: Request, work: Callable[Concatenate[Reading, P], Export], *given: P.args, **named: P.kwargs
) -> Response:
    return cast(FinishedAnswer, in_helper(request, work, *given, **named)).to(request)


def kept(request: Request, revision: Revision, answer: FinishedAnswer) -> Response:
    """Until the archive changes, everyone who asks for this very address gets this answer, and the route is not run."""
    request.app.state.archive.answers.keep(_address(request), revision, answer)
    return answer.to(request)


def _address(request: Request) -> Hashable:
    scope = request.scope
    return scope["path"], scope["query_string"], scope["scheme"], request.headers.get("host")


class Readers:
    """One worker's."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self.helper = archive, HelperPool(archive)
        self._visitors, self._users = (
            WaitingLine(n, PLACES, _FULL, "too_many_readers") for n in (VISITORS_AT_ONCE, USERS_AT_ONCE)
        )
        self._asking = asyncio.Lock()
        self._next_revision: asyncio.Task[Revision] | None = None

    async def kept_for(self, request: Request) -> Response | None:
        """What a route has `kept` for this address, if it still holds."""
        answers, address = self._archive.answers, _address(request)
        known: FinishedAnswer | None = answers.get(address, await self._revision()) if address in answers else None
        return known.to(request) if known else None

    async def answer(self, request: Request, handler: _Handler) -> Response:
        await request.body()  # A slow sender must not hold a turn.
        token, session = request.headers.get("authorization", "").partition(" ")[2], request.cookies.get(SESSION)
        rank = await to_thread.run_sync(self._rank_of, token, session) if token or session else Rank.VISITOR
        line = self._visitors if rank is Rank.VISITOR else self._users
        try:
            async with line.turn(Ticket(rank)):
                has_left = await request.is_disconnected()
                return Response(status_code=CLIENT_LEFT) if has_left else await handler(request)
        except _NotYetError as wanted:
            if not await self._wait_for(wanted, request, rank):
                return Response(status_code=CLIENT_LEFT)
        try:
            async with line.turn(Ticket(rank)):
                return await handler(request)
        finally:
            del request.scope[_RESULT]  # Or a file would stay on the disk until the garbage is collected.

    async def _wait_for(self, wanted: _NotYetError, request: Request, rank: Rank) -> bool:
        """Puts the job's result or refusal in the request's scope. Returns False if the client leaves first."""
        address = request.client.host if request.client else ""
        made = asyncio.create_task(self.helper.result_of(wanted.job, wanted.key, wanted.revision, rank, address))
        gone = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([made, gone], return_when=asyncio.FIRST_COMPLETED)
            if made.done():
                request.scope[_RESULT] = error if isinstance(error := made.exception(), RefusalError) else made.result()
            return made.done()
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


class TurnTakingRoute(APIRoute):
    """A route that reads waits for its turn. So does one of the API's that anybody may post to."""

    def get_route_handler(self) -> _Handler:
        handler = super().get_route_handler()
        if "GET" not in (self.methods or ()) and (needs_token(self) or not self.include_in_schema):
            return handler

        async def in_turn(request: Request) -> Response:
            readers: Readers = request.app.state.readers
            return await readers.answer(request, handler)

        return in_turn
