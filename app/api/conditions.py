"""Conditional changes. A write's headers are compared with the ETags that reading would give, under the write lock."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Header

from app.faults import ConflictError, InvalidError, StaleError
from app.services.core.versions import STALE

_THING = re.compile(r"/api/v1/[\w-]+/{\w+}")
_EVENT = "/api/v1/events/{event_id}"


async def takes_conditions(
    if_match: Annotated[str | None, Header(alias="If-Match", description="The ETag that you read, or *.")] = None,
) -> None:
    """A dependency that puts the header in the route's schema."""


def is_about_a_thing(path: str) -> bool:
    """Whether the address is that of one thing, such as /events/{event_id}, or lies beneath one."""
    return _THING.match(path) is not None


def read_at(path: str) -> list[str]:
    """The addresses whose ETags a write to `path` may name: its own first, and then each above it, up to its thing.

    What is entered beneath an event shows in the event's results, so their tag counts too.
    """
    found = [path]
    while is_about_a_thing(above := found[-1].rpartition("/")[0]):
        found.append(above)
    if _EVENT in found[1:]:
        found.append(f"{_EVENT}/results")
    return found


@contextmanager
def refused_as_stale() -> Iterator[None]:
    """Refuse the write within as stale. It is tried first, since a 403 or a 404 goes before the 412."""
    try:
        yield
    except (InvalidError, ConflictError):
        raise StaleError(STALE) from None
    raise StaleError(STALE)
