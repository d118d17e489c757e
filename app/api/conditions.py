"""Conditional changes: the versions that a request's headers allow."""

import re
from typing import Annotated

from fastapi import Depends, Header, Request


async def _versions(
    request: Request,
    if_match: Annotated[str | None, Header(alias="If-Match", description="The ETag that you read, or *.")] = None,
) -> list[int] | None:
    if request.headers.get("if-none-match", "").strip() == "*":  # Only if it does not exist, and it does.
        return []
    if if_match is None or if_match.strip() == "*":
        return None
    tags = (re.fullmatch(r'(?:W/)?"?(\d{1,9})(?:-[0-9a-f]+)?"?', tag.strip(), re.ASCII) for tag in if_match.split(","))
    return [int(tag[1]) for tag in tags if tag]


Versions = Annotated[list[int] | None, Depends(_versions)]
