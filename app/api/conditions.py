"""Conditional changes: the ETag that a thing is read with, and the headers that a change sends back."""

import re
from dataclasses import fields
from typing import Annotated, Any

from fastapi import Depends, Header, Request

from app.services.core.versions import version_of

_ABOUT_THE_WRITE = ("warnings", "rerated")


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


def tag_of(thing: Any) -> str:
    """The version, which If-Match compares, and a digest of all that is shown. Empty for a thing with no version."""
    if not hasattr(thing, "version"):
        return ""
    shown = [getattr(thing, each.name) for each in fields(thing) if each.name not in _ABOUT_THE_WRITE]
    return f"{thing.version}-{version_of(shown):x}"
