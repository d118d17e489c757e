"""An answer that is made once and sent to any number of clients, with an ETag that follows its content."""

import json
import os
import weakref
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from hashlib import sha256
from typing import IO
from urllib.parse import quote

from anyio.lowlevel import checkpoint
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from app.faults import StaleError
from app.helper import SMALL_FILE_BYTES
from app.names import fold
from app.services.core.versions import STALE


def has_preconditions(request: Request) -> bool:
    return "if-match" in request.headers or "if-none-match" in request.headers


def if_match_holds(request: Request, present: Collection[str]) -> bool:
    """Whether `If-Match` is absent, is `*`, or has the version of one of the `present` ETags. No weak tag has."""
    if "if-match" not in request.headers:
        return True
    sent = _listed(request, "if-match")
    strong = {_version(tag) for tag in sent if not tag.startswith("W/")}
    return "*" in sent or any(_version(tag) in strong for tag in present)


def if_none_match_holds(request: Request, present: Collection[str], *, exists: bool = True) -> bool:
    """Whether `If-None-Match` names none of the `present` ETags, weak or not. `*` names whatever `exists`."""
    sent = {tag.removeprefix("W/") for tag in _listed(request, "if-none-match")}
    return not exists if "*" in sent else sent.isdisjoint(present)


def _listed(request: Request, header: str) -> list[str]:
    """The items of a header, which may stand on several lines."""
    return [item.strip() for line in request.headers.getlist(header) for item in line.split(",")]


def _version(tag: str) -> str:
    """A tag such as "3-9f2c01a" begins with the version of the thing's own facts. Any other is a version as a whole."""
    return tag.strip('"').partition("-")[0]


IS_HEAD_KEY = "nbf.is_head"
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

    def respond_to(self, request: Request) -> Response:
        """The response to a GET: 304 if the client has it already. Raises if the client asks for another version."""
        if not if_match_holds(request, [self.tag]):
            raise StaleError(STALE)
        if not if_none_match_holds(request, [self.tag]):
            return Response(None, 304, {"ETag": self.tag})
        if request.scope.get(IS_HEAD_KEY):
            return Response(None, 200, self._headers)
        if isinstance(self._body, bytes):
            return Response(self._body, 200, self._headers)
        return StreamingResponse(self._blocks(self._body), 200, self._headers)

    async def _blocks(self, file: IO[bytes]) -> AsyncIterator[bytes]:
        for start in range(0, self.size, SMALL_FILE_BYTES):
            file.seek(start)
            yield file.read(SMALL_FILE_BYTES)
            await checkpoint()


def _attachment_header(file_name: str) -> dict[str, str]:
    stem, _, suffix = file_name.rpartition(".")
    plain = f"{'-'.join(fold(stem).split()) if not stem.isascii() else stem}.{suffix}".encode("ascii", "ignore")
    encoded = "" if file_name.isascii() else f"; filename*=UTF-8''{quote(file_name)}"
    return {"Content-Disposition": f'attachment; filename="{plain.decode()}"{encoded}'}


def download_headers(file_name: str, media_type: str) -> dict[str, str]:
    return _attachment_header(file_name) | {"Content-Type": media_type}


def json_download(content: object, file_name: str) -> Response:
    text = json.dumps(content, ensure_ascii=False, indent=1, default=str)
    return Response(
        text, media_type="application/json", headers=_attachment_header(file_name) | {"Cache-Control": "no-store"}
    )


def transcript_download(content: bytes, match_id: int) -> Response:
    return Response(content, media_type="application/octet-stream", headers=_attachment_header(f"match-{match_id}.mat"))


def backup_download(file_name: str, content: IO[bytes]) -> Response:
    def blocks() -> Iterator[bytes]:
        with content:
            yield from iter(lambda: content.read(1 << 20), b"")

    return StreamingResponse(blocks(), headers=download_headers(file_name, "application/gzip"))
