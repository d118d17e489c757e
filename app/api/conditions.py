"""Conditional changes: the ETag that a thing is read with, and the headers that a change sends back."""

import re
from typing import Annotated, Protocol, TypeVar

from fastapi import Depends, Header, Request, Response


class _Versioned(Protocol):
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
    tags = (re.fullmatch(r'(?:W/)?"?(\d{1,9})"?', tag.strip(), re.ASCII) for tag in if_match.split(","))
    return [int(tag[1]) for tag in tags if tag]


Versions = Annotated[list[int] | None, Depends(_versions)]


def tagged(response: Response, thing: _Thing) -> _Thing:
    response.headers["ETag"] = f'"{thing.version}"'
    return thing
