"""Uploads and downloads."""

import json
from collections.abc import Iterator
from typing import IO, TypeVar
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette import datastructures

from app.faults import TooLargeError
from app.http.guard import too_large
from app.http.routes import MOST_BYTES
from app.names import fold

_Upload = TypeVar("_Upload", bound=datastructures.UploadFile)


def attachment(file_name: str) -> dict[str, str]:
    stem, _, suffix = file_name.rpartition(".")
    plain = f"{'-'.join(fold(stem).split()) if not stem.isascii() else stem}.{suffix}".encode("ascii", "ignore")
    encoded = "" if file_name.isascii() else f"; filename*=UTF-8''{quote(file_name)}"
    return {"Content-Disposition": f'attachment; filename="{plain.decode()}"{encoded}'}


def headers_of(file_name: str, media_type: str) -> dict[str, str]:
    return attachment(file_name) | {"Content-Type": media_type}


def within_limit(request: Request, file: _Upload) -> _Upload:
    if (file.size or 0) > (limit := request.scope[MOST_BYTES]):
        raise TooLargeError(too_large(limit))
    return file


def json_download(content: object, file_name: str) -> Response:
    text = json.dumps(content, ensure_ascii=False, indent=1, default=str)
    return Response(text, media_type="application/json", headers=attachment(file_name) | {"Cache-Control": "no-store"})


def transcript_download(content: bytes, match_id: int) -> Response:
    return Response(content, media_type="application/octet-stream", headers=attachment(f"match-{match_id}.mat"))


def backup_download(file_name: str, content: IO[bytes]) -> Response:
    def blocks() -> Iterator[bytes]:
        with content:
            yield from iter(lambda: content.read(1 << 20), b"")

    return StreamingResponse(blocks(), headers=headers_of(file_name, "application/gzip"))
