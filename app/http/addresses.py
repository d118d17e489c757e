"""Ids in a path, and the addresses that an answer links to."""

from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import Path, Request

from app.services.core.fields import MAX_ID

PathId = Annotated[int, Path(ge=0, le=MAX_ID)]


def site_url(request: Request) -> str:
    return str(request.app.state.archive.settings.public_url or request.base_url).rstrip("/")


def with_query(request: Request, **changes: object) -> str:
    """This request's path and query, with some parameters replaced. None removes one."""
    kept = [(name, value) for name, value in request.query_params.multi_items() if name not in changes]
    query = urlencode(kept + [(name, str(value)) for name, value in changes.items() if value is not None])
    return quote(request.scope["path"]) + (f"?{query}" if query else "")
