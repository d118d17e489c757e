"""The site's style, scripts and pictures.

Their addresses hold a digest of them all, so a browser never mixes the files of two releases, and need not ask again.
"""

import mimetypes
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles

FOLDER = Path(__file__).with_name("static")
SCRIPTS = sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.glob("scripts/*.js"))
"""The modules that every page loads."""

_DIGEST = sha256(b"".join(path.read_bytes() for path in sorted(FOLDER.rglob("*.*")))).hexdigest()[:10]
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".csv": "text/csv"}
"""Python asks Windows' registry, which may call a script plain text. A browser would then refuse to run it."""


class _LastingFiles(StaticFiles):
    """Files that never change at their address."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        """Return a file, which a browser may keep without asking again."""
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response


def address_of(name: str) -> str:
    """Return a static file's address in this release."""
    return f"/static/{_DIGEST}/{name}"


def mount(service: FastAPI) -> None:
    """Serve the site's static files, and those of Swagger UI, under /static. A link by plain name works too."""
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    service.mount("/static/swagger", StaticFiles(directory=str(files("fastapi_offline") / "static")))
    service.mount(f"/static/{_DIGEST}", _LastingFiles(directory=FOLDER))
    service.mount("/static", StaticFiles(directory=FOLDER))
