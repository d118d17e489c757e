"""Responses that carry an ETag or a file, and the conditional headers that an ETag is compared with.

`If-Match` and `If-None-Match` follow section 13 of RFC 9110. No answer has a `Last-Modified` or comes in ranges, so the
other conditional headers are passed over, as it prescribes.
"""

import json
import os
import weakref
from collections.abc import AsyncIterator, Collection, Mapping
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

IS_HEAD_KEY = "nbf.is_head"
"""In the scope of a HEAD request that has been turned into a GET."""


class FinishedAnswer:
    """A body that is made once and sent to any number of clients, with an ETag that follows its content."""

    def __init__(self, body: bytes | IO[bytes], headers: Mapping[str, str], tag: str = "") -> None:
        """Take bytes, or an open file with its `tag`. The file is closed when the answer's last holder lets go."""
        if isinstance(body, bytes):
            self.size = len(body)
            tag = tag or sha256(body).hexdigest()
        else:
            self.size = body.seek(0, os.SEEK_END)
            weakref.finalize(self, body.close)
        self.tag = f'"{tag[:32]}"'
        self._body = body
        self._headers = {**headers, "ETag": self.tag, "Content-Length": str(self.size)}

    def respond_to(self, request: Request) -> Response:
        """Return the response to a GET or a HEAD, which is a 304 if the client has this answer already.

        Raise `StaleError` if the request's `If-Match` names another version.
        """
        if not if_match_holds(request, [self.tag]):
            raise StaleError(STALE)
        if not if_none_match_holds(request, [self.tag]):
            return Response(None, 304, {"ETag": self.tag})
        if request.scope.get(IS_HEAD_KEY):
            return Response(None, 200, self._headers)
        if isinstance(self._body, bytes):
            return Response(self._body, 200, self._headers)
        return StreamingResponse(self._read_blocks(self._body), 200, self._headers)

    async def _read_blocks(self, file: IO[bytes]) -> AsyncIterator[bytes]:
        """Yield the file in blocks, and let other requests run between them. Several clients may read it at once."""
        for start in range(0, self.size, SMALL_FILE_BYTES):
            file.seek(start)
            yield file.read(SMALL_FILE_BYTES)
            await checkpoint()


def has_preconditions(request: Request) -> bool:
    """Return whether the request has an `If-Match` or an `If-None-Match`."""
    return "if-match" in request.headers or "if-none-match" in request.headers


def if_match_holds(request: Request, current_tags: Collection[str]) -> bool:
    """Return whether `If-Match` is absent, is `*`, or has the version of one of the current ETags. No weak tag has."""
    if "if-match" not in request.headers:
        return True
    sent = _header_items(request, "if-match")
    if "*" in sent:
        return True
    sent_versions = {_version_of(tag) for tag in sent if not tag.startswith("W/")}
    return any(_version_of(tag) in sent_versions for tag in current_tags)


def if_none_match_holds(request: Request, current_tags: Collection[str], *, exists: bool = True) -> bool:
    """Return whether `If-None-Match` names none of the current ETags, weak or not. `*` names whatever `exists`."""
    sent = {tag.removeprefix("W/") for tag in _header_items(request, "if-none-match")}
    if "*" in sent:
        return not exists
    return sent.isdisjoint(current_tags)


def _header_items(request: Request, header: str) -> list[str]:
    """Return the comma-separated items of a header, which may stand on several lines."""
    return [item.strip() for line in request.headers.getlist(header) for item in line.split(",")]


def _version_of(tag: str) -> str:
    """Return the version in an ETag.

    A tag such as "3-9f2c01a" begins with the version of the thing's own facts. Any other is a version as a whole.
    """
    version, _, _ = tag.strip('"').partition("-")
    return version


def json_download(content: object, file_name: str) -> Response:
    """Return the content as an indented JSON file to save, which no cache may keep."""
    text = json.dumps(content, ensure_ascii=False, indent=1, default=str)
    headers = _attachment_header(file_name) | {"Cache-Control": "no-store"}
    return Response(text, media_type="application/json", headers=headers)


def transcript_download(content: bytes, match_id: int) -> Response:
    """Return a match's transcript as a file to save, with a name such as match-17.mat."""
    headers = _attachment_header(f"match-{match_id}.mat")
    return Response(content, media_type="application/octet-stream", headers=headers)


def download_headers(file_name: str, media_type: str) -> dict[str, str]:
    """Return the headers that give a file to save its name and its type."""
    return _attachment_header(file_name) | {"Content-Type": media_type}


def _attachment_header(file_name: str) -> dict[str, str]:
    """Return the Content-Disposition for a file to save. A name that is not ASCII is given in both ASCII and UTF-8."""
    stem, _, suffix = file_name.rpartition(".")
    if not stem.isascii():
        stem = "-".join(fold(stem).split())
    ascii_name = f"{stem}.{suffix}".encode("ascii", "ignore").decode()
    disposition = f'attachment; filename="{ascii_name}"'
    if not file_name.isascii():
        disposition += f"; filename*=UTF-8''{quote(file_name)}"
    return {"Content-Disposition": disposition}
