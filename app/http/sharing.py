"""Serve the list and the files from the shelf while the archive is unchanged, and send costly work down the lane.

Every such request asks the database for its revision, so a write in another worker is never missed.
Requests that wait together share one such query.
"""

import asyncio
from collections.abc import Hashable
from contextlib import suppress
from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import FastAPI, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from app.faults import RefusalError
from app.http import metrics
from app.http.answers import Answer, Shelf, caught, client_leaves
from app.http.costly import Allowance, OverLimitError, Wish, wish_of
from app.http.lane import Lane, Rank
from app.http.routes import Routes
from app.http.runners import IN_LANE, Helper, OnThread, portable
from app.services import accounts
from app.services.accounts import sign_in
from app.services.core.actors import Permission
from app.services.core.archive import Archive

_PERSONAL = (b"authorization", b"cookie", b"accept-language")


class Sharing:
    def __init__(self, app: ASGIApp, service: FastAPI, routes: Routes, helper: str, session_cookie: str) -> None:
        self.app, self._routes, self._session_cookie = app, routes, session_cookie
        self._archive: Archive = service.state.archive
        settings = self._archive.settings
        self._shelf, self._allowance = Shelf(settings.cache_megabytes << 20), Allowance(settings.costly_limit)
        self._lane = Lane(Helper(settings, helper) if settings.helper else OnThread(service), self._clear_out)
        self._turn = asyncio.Lock()
        self._next_query: asyncio.Task[Hashable] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            try:
                return await self.app(scope, receive, send)
            finally:
                self._lane.close()
        is_read = scope["type"] == "http" and scope["method"] == "GET" and IN_LANE not in scope
        route = self._routes.at(scope["path"]).get("GET") if is_read else None
        if route is None or (wish := wish_of(route, scope["path"], scope["query_string"])) is None:
            return await self.app(scope, receive, send)
        revision, sent = await self._revision(), dict(scope["headers"])
        scope = {**scope, "query_string": wish.query}
        key: Hashable = wish.path, wish.query, None if wish.is_file else (scope["scheme"], sent.get(b"host"))
        if not wish.is_public:
            key = key, *map(sent.get, _PERSONAL)
        if (answer := self._shelf.get(key)) is None and wish.is_costly:
            answer = await self._from_the_lane(scope, receive, wish, revision, key)
        elif answer is None:
            await caught(self.app, scope, (answer := Answer()).take)
            self._shelf.keep(revision, key, answer)
        return await answer.send(scope, receive, send, is_public=wish.is_public) if answer else None

    async def _from_the_lane(
        self, scope: Scope, receive: Receive, wish: Wish, revision: Hashable, key: Hashable
    ) -> Answer | None:
        """None if the client leaves first."""
        rank = await self._rank(request := Request(scope))
        if kept := self._shelf.get(key):
            return kept
        if rank is Rank.ANYONE and not self._lane.is_at_work_on((revision, key)):
            try:
                self._allowance.spend(request.client.host if request.client else "", wish)
            except OverLimitError:
                metrics.REFUSALS.labels("address_limit").inc()
                raise
        keep = partial(self._shelf.keep, revision, key) if wish.is_public else lambda _: None
        job = self._lane.join((revision, key), portable(scope), rank, keep)
        made, gone = asyncio.wrap_future(job.answer), asyncio.create_task(client_leaves(receive))
        try:
            either: list[asyncio.Future[Any]] = [made, gone]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            return made.result() if made.done() else None
        finally:
            self._lane.leave(job)
            made.cancel()
            gone.cancel()

    async def _rank(self, request: Request) -> Rank:
        """A link on a page leads to the API with the page's cookie, so either way of signing in counts."""
        token = request.headers.get("authorization", "").partition(" ")[2]
        session = request.cookies.get(self._session_cookie)
        return await to_thread.run_sync(self._rank_of, token, session) if token or session else Rank.ANYONE

    def _rank_of(self, token: str, session: str | None) -> Rank:
        actor = None
        with suppress(RefusalError):
            if token:
                actor = accounts.authenticate(self._archive, token)
            elif session:
                with self._archive.reading() as tx:
                    actor = sign_in.session_holder(tx, session)
        return Rank.ANYONE if actor is None else Rank.EDITOR if actor.may(Permission.PUBLISH) else Rank.USER

    async def _revision(self) -> Hashable:
        """Join the next query, never one that is under way: that may have begun before the latest write."""
        if self._next_query is None:
            self._next_query = asyncio.create_task(self._query())
        return await asyncio.shield(self._next_query)

    async def _query(self) -> Hashable:
        async with self._turn:
            self._next_query = None
            self._shelf.renew(revision := await to_thread.run_sync(self._archive.revision))
            return revision

    def _clear_out(self) -> None:
        """So that no file outlives an anonymising for long, even if nobody asks for another."""
        if self._shelf.size and self._archive.revision() != self._shelf.revision:
            self._shelf.renew(None)
