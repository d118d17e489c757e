"""An answer that is made once and sent to any number of clients, with an ETag that follows its content."""

import os
import weakref
from collections.abc import AsyncIterator, Mapping
from hashlib import sha256
from typing import IO

from anyio.lowlevel import checkpoint
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from app.faults import StaleError
from app.helper import SMALL
from app.http import preconditions
from app.services.core.versions import STALE

IS_HEAD = "nbf.is_head"
"""In a scope whose HEAD has been turned into a GET."""


class FinishedAnswer:
    def __init__(self, body: bytes | IO[bytes], headers: Mapping[str, str], tag: str = "") -> None:
        """A file needs its `tag`, and is closed when the last holder lets go."""
        if isinstance(body, bytes):
            self.size, tag = len(body), tag or sha256(body).hexdigest()
        else:
            self.size = body.seek(0, os.SEEK_END)
            weakref.finalize(self, body.close)
        self._body, self.tag = body, f'"{tag[:32]}"'
        self._headers = {**headers, "ETag": self.tag, "Content-Length": str(self.size)}

    def to(self, request: Request) -> Response:
        """The response to a GET: 304 if the client has it already. Raises if the client asks for another version."""
        if not preconditions.if_match_holds(request, [self.tag]):
            raise StaleError(STALE)
        if not preconditions.if_none_match_holds(request, [self.tag]):
            return Response(None, 304, {"ETag": self.tag})
        if request.scope.get(IS_HEAD):
            return Response(None, 200, self._headers)
        if isinstance(self._body, bytes):
            return Response(self._body, 200, self._headers)
        return StreamingResponse(self._blocks(self._body), 200, self._headers)

    async def _blocks(self, file: IO[bytes]) -> AsyncIterator[bytes]:
        for start in range(0, self.size, SMALL):
            file.seek(start)
            yield file.read(SMALL)
            await checkpoint()
