"""Conditional changes: the ETag that a thing is read with, and the headers that a change sends back."""

import re
from dataclasses import fields
from typing import Annotated, Any, ClassVar, Protocol, TypeVar

from fastapi import Depends, Header, Request, Response

from app.services.core.versions import version_of

_ABOUT_THE_WRITE = ("warnings", "rerated")


class _Versioned(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def version(self) -> int: ...


_Thing = TypeVar("_Thing", bound=_Versioned)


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


def etag_of(thing: _Versioned) -> str:
    """The version, which If-Match compares, and then a digest of all that is shown, which caches compare."""
    shown = [getattr(thing, each.name) for each in fields(thing) if each.name not in _ABOUT_THE_WRITE]
    return f'"{thing.version}-{version_of(shown):x}"'


def tagged(response: Response, thing: _Thing) -> _Thing:
    response.headers["ETag"] = etag_of(thing)
    return thing
