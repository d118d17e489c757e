"""Finished answers: caught from the service, kept within a bound, and sent to any number of clients."""

import asyncio
import weakref
from collections.abc import Callable, Hashable
from hashlib import sha256
from tempfile import SpooledTemporaryFile
from threading import Lock

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.headers import Headers

IS_HEAD = "nbf.is_head"
"""In a scope whose HEAD has been turned into a GET."""
_BLOCK = 256 * 1024
_MOST_KEPT = 100


class Answer:
    """A body of more than a block lies in a temporary file, which is closed when the last holder lets go."""

    def __init__(self) -> None:
        self.status, self.size, self.is_whole = 0, 0, False
        self._headers: Headers = []
        self._body, self._digest, self._turn = SpooledTemporaryFile(_BLOCK), sha256(), Lock()  # noqa: SIM115
        weakref.finalize(self, self._body.close)

    def take(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            self._headers = [each for each in message["headers"] if each[0] != b"content-length"]
            return
        self.size += self._body.write(block := message.get("body", b""))
        self._digest.update(block)
        self.is_whole = not message.get("more_body")

    def _block_at(self, start: int) -> bytes:
        with self._turn:
            self._body.seek(start)
            return self._body.read(_BLOCK)

    async def send(self, scope: Scope, receive: Receive, send: Send, *, is_public: bool) -> None:
        """A public answer has an ETag, which follows its content."""
        status, headers = self.status, [*self._headers, (b"content-length", b"%d" % self.size)]
        if is_public and status == 200:
            tag = f'"{self._digest.hexdigest()[:32]}"'.encode()
            known = dict(scope["headers"]).get(b"if-none-match", b"").strip()
            if known == b"*" or tag in known:
                status, headers = 304, []
            headers += [(b"etag", tag), (b"cache-control", b"no-cache")]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        size = 0 if status == 304 or scope.get(IS_HEAD) else self.size
        if size <= _BLOCK:
            return await send({"type": "http.response.body", "body": self._block_at(0) if size else b""})
        gone = asyncio.create_task(client_leaves(receive))
        try:
            for start in range(0, size, _BLOCK):
                block = self._block_at(start)
                await send({"type": "http.response.body", "body": block, "more_body": start + _BLOCK < size})
                await asyncio.sleep(0)
                if gone.done():
                    break
        finally:
            gone.cancel()
        return None


async def client_leaves(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def caught(app: ASGIApp, scope: Scope, take: Callable[[Message], None]) -> None:
    """The route never hears that a client has left, since it would then stop short of a whole answer."""
    request: asyncio.Queue[Message] = asyncio.Queue()
    request.put_nowait({"type": "http.request"})

    async def keep(message: Message) -> None:
        take(message)

    await app(scope, request.get, keep)


class Shelf:
    """The answers of one revision of the archive. The least recently used go first."""

    def __init__(self, most_bytes: int) -> None:
        self.revision: Hashable = None
        self._most_bytes, self._turn = most_bytes, Lock()
        self._answers: dict[Hashable, Answer] = {}

    @property
    def size(self) -> int:
        return sum(answer.size for answer in list(self._answers.values()))

    def renew(self, revision: Hashable) -> None:
        with self._turn:
            if revision != self.revision:
                self.revision, self._answers = revision, {}

    def get(self, key: Hashable) -> Answer | None:
        with self._turn:
            if answer := self._answers.pop(key, None):
                self._answers[key] = answer
            return answer

    def keep(self, revision: Hashable, key: Hashable, answer: Answer) -> None:
        with self._turn:
            if revision == self.revision and answer.status == 200 and answer.size <= self._most_bytes:
                self._answers[key] = answer
            while len(self._answers) > _MOST_KEPT or self.size > self._most_bytes:
                del self._answers[next(iter(self._answers))]
