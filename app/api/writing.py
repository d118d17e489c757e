"""The one transaction of a request that writes, and the headers that can stop it.

With an `Idempotency-Key`, a retry gets the first answer. With `If-Match` or `If-None-Match`, the write is made only
if the ETags that reading would give, under the write lock, are as the client expects.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from hashlib import file_digest
from typing import Annotated, Any

from fastapi import Header, Request
from pydantic import BaseModel, TypeAdapter
from starlette.datastructures import UploadFile

from app.faults import ConflictError, InvalidError, StaleError
from app.services.core import retries
from app.services.core.actors import Actor
from app.services.core.archive import Archive, Writing
from app.services.core.retries import Answer, KeyedRequest
from app.services.core.versions import STALE

_BOOLEAN = TypeAdapter(bool)
_THING_PATH = re.compile(r"/api/v1/(?:me/)?[\w-]+/{\w+}|/api/v1/federation")
_EVENT_PATH = "/api/v1/events/{event_id}"


class AlreadyAnsweredError(Exception):
    """Another request with the same key was carried out while this one waited for the write lock."""

    def __init__(self, first: Answer) -> None:
        self.first = first


class Writer(ExitStack):
    """Takes the write lock when it is asked to, and commits when its `with` block ends."""

    def __init__(
        self,
        archive: Archive,
        actor: Actor,
        accepted: Collection[str],
        keyed: KeyedRequest | None,
        conditions_hold: Callable[[Writing], bool],
    ) -> None:
        super().__init__()
        self._archive = archive
        self._actor = actor
        self._accepted = accepted
        self._keyed = keyed
        self._conditions_hold = conditions_hold
        self._tx: Writing | None = None

    def preview(self) -> AbstractContextManager[Writing]:
        """Open a snapshot without the lock, for work that finds questions but stores nothing."""
        return self._archive.preview(self._actor, self._accepted)

    def begin(self) -> Writing:
        """Take the write lock, and return the transaction. Call it once.

        Raise `AlreadyAnsweredError` if the request's key has got an answer meanwhile. If its conditions do not hold,
        the write goes on, but is refused as stale at its end.
        """
        self._tx = self.enter_context(self._archive.writing(self._actor, self._accepted))
        if self._keyed:
            first = retries.answer_to(self._tx, self._keyed)
            if first:
                raise AlreadyAnsweredError(first)
        if not self._conditions_hold(self._tx):
            self.enter_context(_refuse_as_stale())
        return self._tx

    def store_for_retry(self, answer: Answer) -> None:
        """Store the answer under the request's key, if it has a key and has begun to write."""
        if self._keyed and self._tx:
            retries.keep_answer(self._tx, self._keyed, answer)


# Keys


async def declare_key_header(
    key: Annotated[
        str | None,
        Header(
            alias="Idempotency-Key",
            max_length=255,
            description="A retry with the same key counts once, and gets the first answer.",
        ),
    ] = None,
) -> None:
    """Make FastAPI check `Idempotency-Key` and put it in the schema of each route that depends on this."""


def keyed_request(
    request: Request, route: str, actor: Actor, token: str, values: Mapping[str, Any]
) -> KeyedRequest | None:
    """Return what a retry of this request is known by, or None if it has no key or is a dry run.

    `values` are those that FastAPI has read for the route's function.
    """
    key = request.headers.get("idempotency-key")
    if not key:
        return None
    is_dry_run = _BOOLEAN.validate_python(request.query_params.get("dry_run", False))
    if is_dry_run:
        return None
    return KeyedRequest(actor, token, route, key, _content_to_repeat(request, values))


def upload_digest(file: UploadFile) -> str:
    """Return the SHA-256 of an upload, and leave it ready to be read from its start."""
    file.file.seek(0)
    digest: str = file_digest(file.file, "sha256").hexdigest()  # type: ignore[call-overload]
    file.file.seek(0)
    return digest


def _content_to_repeat(request: Request, values: Mapping[str, Any]) -> object:
    """Return what a retry must repeat: the ids in the address, and either the body or the file with its options.

    Beside a JSON body, the query holds only answers to questions, which a retry may leave out.
    """
    file = values.get("file")
    if isinstance(file, UploadFile):
        options = {name: request.query_params.getlist(name) for name in request.query_params}
        return request.path_params, upload_digest(file), options
    bodies = [_without_defaults(values[body.name]) for body in request.scope["route"].dependant.body_params]
    return request.path_params, bodies


def _without_defaults(body: BaseModel | None) -> dict[str, Any] | None:
    """Return the body's fields that differ from their defaults, so that a later release's new field changes nothing."""
    if body is None:
        return None
    return body.model_dump(by_alias=True, exclude_defaults=True, warnings=False)


# Conditions


async def declare_if_match_header(
    if_match: Annotated[str | None, Header(alias="If-Match", description="The ETag that you read, or *.")] = None,
) -> None:
    """Make FastAPI put `If-Match` in the schema of each route that depends on this."""


def is_about_a_thing(path: str) -> bool:
    """Return whether the address is that of one thing, such as /events/{event_id}, or lies beneath one."""
    return _THING_PATH.match(path) is not None


def paths_with_etags(path: str) -> list[str]:
    """Return the addresses whose ETags a write to `path` may name: its own, and then each above it, up to its thing.

    What is entered beneath an event shows in the event's results, so their tag counts too.
    """
    parents = []
    parent, _, _ = path.rpartition("/")
    while is_about_a_thing(parent):
        parents.append(parent)
        parent, _, _ = parent.rpartition("/")
    if _EVENT_PATH in parents:
        return [path, *parents, f"{_EVENT_PATH}/results"]
    return [path, *parents]


@contextmanager
def _refuse_as_stale() -> Iterator[None]:
    """Let the write within run, and then raise `StaleError`. It is tried since a 403 or a 404 goes before the 412."""
    try:
        yield
    except (InvalidError, ConflictError):
        raise StaleError(STALE) from None
    raise StaleError(STALE)
