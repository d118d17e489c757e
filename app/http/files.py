"""Uploads and downloads."""

import json
from collections.abc import Iterator
from typing import IO
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette import datastructures

from app.faults import TooLargeError
from app.http.guard import too_large
from app.names import fold
from app.services.lists import exports


def attachment(file_name: str, how: str = "attachment") -> dict[str, str]:
    stem, _, suffix = file_name.rpartition(".")
    plain = f"{'-'.join(fold(stem).split()) if not stem.isascii() else stem}.{suffix}".encode("ascii", "ignore")
    encoded = "" if file_name.isascii() else f"; filename*=UTF-8''{quote(file_name)}"
    return {"Content-Disposition": f'{how}; filename="{plain.decode()}"{encoded}'}


def download(export: exports.Export) -> Response:
    def blocks() -> Iterator[bytes]:
        with export.content as content:
            yield from iter(lambda: content.read(1 << 20), b"")

    # A bare table is shown, to be copied. Saved, it would lose the header that names its encoding.
    how = "inline" if export.media_type == exports.MEDIA_TYPES["html"] else "attachment"
    return StreamingResponse(blocks(), media_type=export.media_type, headers=attachment(export.file_name, how))


def content_of(file: datastructures.UploadFile, limit: int) -> IO[bytes]:
    if (file.size or 0) > limit:
        raise TooLargeError(too_large(limit))
    return file.file


def json_download(content: object, file_name: str) -> Response:
    text = json.dumps(content, ensure_ascii=False, indent=1, default=str)
    return Response(text, media_type="application/json", headers=attachment(file_name) | {"Cache-Control": "no-store"})


def transcript_download(content: bytes, match_id: int) -> Response:
    return Response(content, media_type="application/octet-stream", headers=attachment(f"match-{match_id}.mat"))


def backup_download(file_name: str, content: IO[bytes]) -> Response:
    return download(exports.Export(file_name, "application/gzip", content))
