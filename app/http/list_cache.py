"""Serve the ranking list from memory while the archive is unchanged, with ETag and 304.

Every request asks the database for its revision, so a write in another worker is never missed.
Requests that wait together share one such query.
"""

import asyncio
from collections.abc import Hashable
from hashlib import sha256
from typing import NamedTuple

from anyio import to_thread
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.services.core.archive import Archive

_PATH = "/api/v1/ranking"
_MOST_ANSWERS, _LARGEST_ANSWER = 32, 512 * 1024

Headers = list[tuple[bytes, bytes]]


class _Answer(NamedTuple):
    status: int
    headers: Headers
    body: bytes
    validators: Headers


class ListCache:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._answers: dict[Hashable, _Answer] = {}
        self._turn = asyncio.Lock()
        self._next_query: asyncio.Task[Hashable] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] != _PATH or scope["method"] != "GET":
            return await self.app(scope, receive, send)
        sent = dict(scope["headers"])
        key = (
            await self._revision(scope["app"].state.archive),
            scope["scheme"],
            sent.get(b"host"),
            scope["query_string"],
        )
        if (answer := self._answers.get(key)) is None:
            answer = await self._work_out(scope)
            if answer.status == 200 and len(answer.body) <= _LARGEST_ANSWER:
                self._answers = dict(list(self._answers.items())[1 - _MOST_ANSWERS :]) | {key: answer}
        status, headers, body, validators = answer
        known = sent.get(b"if-none-match", b"").strip()
        if validators and (known == b"*" or validators[0][1] in known):
            status, headers, body = 304, [], b""
        await send({"type": "http.response.start", "status": status, "headers": headers + validators})
        return await send({"type": "http.response.body", "body": body})

    async def _revision(self, archive: Archive) -> Hashable:
        """Join the next query, never one that is under way: that may have begun before the latest write."""
        if self._next_query is None:
            self._next_query = asyncio.create_task(self._query(archive))
        return await asyncio.shield(self._next_query)

    async def _query(self, archive: Archive) -> Hashable:
        async with self._turn:
            self._next_query = None
            return await to_thread.run_sync(archive.revision)

    async def _work_out(self, scope: Scope) -> _Answer:
        """The route never hears that the client has left, since it would then stop short of a whole answer."""
        messages: list[Message] = []
        request: asyncio.Queue[Message] = asyncio.Queue()
        request.put_nowait({"type": "http.request"})

        async def keep(message: Message) -> None:
            messages.append(message)

        await self.app(scope, request.get, keep)
        status, body = messages[0]["status"], b"".join(each.get("body", b"") for each in messages)
        validators = [
            (b"etag", f'"{sha256(body).hexdigest()[:32]}"'.encode()),
            (b"cache-control", b"no-cache"),
        ]
        return _Answer(status, list(messages[0]["headers"]), body, validators if status == 200 else [])
