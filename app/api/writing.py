"""The one transaction of a request that writes."""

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

_THING = re.compile(r"/api/v1/[\w-]+/{\w+}")
_EVENT = "/api/v1/events/{event_id}"


async def declare_if_match_header(
    if_match: Annotated[str | None, Header(alias="If-Match", description="The ETag that you read, or *.")] = None,
) -> None:
    """A dependency that puts the header in the route's schema."""


def is_about_a_thing(path: str) -> bool:
    """Whether the address is that of one thing, such as /events/{event_id}, or lies beneath one."""
    return _THING.match(path) is not None


def paths_with_etags(path: str) -> list[str]:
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
def _refuse_as_stale() -> Iterator[None]:
    """Refuse the write within as stale. It is tried first, since a 403 or a 404 goes before the 412."""
    try:
        yield
    except (InvalidError, ConflictError):
        raise StaleError(STALE) from None
    raise StaleError(STALE)


class AlreadyAnsweredError(Exception):
    """Another request with the same key was carried out while this one waited for the write lock."""

    def __init__(self, first: Answer) -> None:
        self.first = first


class Writer(ExitStack):
    """Takes the write lock when it is asked to, and commits when the request has its answer."""

    def __init__(
        self,
        archive: Archive,
        actor: Actor,
        accepted: Collection[str],
        keyed: KeyedRequest | None,
        conditions_hold: Callable[[Writing], bool],
    ) -> None:
        super().__init__()
        self._conditions_hold = conditions_hold
        self._archive, self._actor, self._accepted, self._keyed = archive, actor, accepted, keyed
        self._tx: Writing | None = None

    def pondering(self) -> AbstractContextManager[Writing]:
        """A snapshot, for work that finds questions but stores nothing."""
        return self._archive.pondering(self._actor, self._accepted)

    def begin(self) -> Writing:
        """Take the write lock, and return the transaction. Call it once."""
        self._tx = self.enter_context(self._archive.writing(self._actor, self._accepted))
        if self._keyed and (first := retries.answer_to(self._tx, self._keyed)):
            raise AlreadyAnsweredError(first)
        if not self._conditions_hold(self._tx):
            self.enter_context(_refuse_as_stale())
        return self._tx

    def keep(self, answer: Answer) -> None:
        """Store the answer for a retry, if the request has a key and has written anything."""
        if self._keyed and self._tx:
            retries.keep_answer(self._tx, self._keyed, answer)


_FLAG = TypeAdapter(bool)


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
    """A dependency that checks the header, and puts it in the route's schema."""


def keyed_request(
    request: Request, route: str, actor: Actor, token: str, values: Mapping[str, Any]
) -> KeyedRequest | None:
    """The request as it is known again by its key. None if it has no key, or is a dry run.

    `values` are those that FastAPI has read for the route's function.
    """
    key = request.headers.get("idempotency-key")
    if not key or _FLAG.validate_python(request.query_params.get("dry_run", False)):
        return None
    return KeyedRequest(actor, token, route, key, _content(request, values))


def _content(request: Request, values: Mapping[str, Any]) -> object:
    """What a retry must repeat: the address, and either the body or the file with its options.

    Beside a JSON body, the query holds only answers to questions, which a retry may leave out.
    """
    file = values.get("file")
    if isinstance(file, UploadFile):
        options = {name: request.query_params.getlist(name) for name in request.query_params}
        return request.path_params, upload_digest(file), options
    return request.path_params, _parsed_body(request, values)


def _parsed_body(request: Request, values: Mapping[str, Any]) -> list[object]:
    """Without defaults, so that a field added in a later release does not change it."""
    bodies: list[BaseModel | None] = [values[each.name] for each in request.scope["route"].dependant.body_params]
    return [each and each.model_dump(by_alias=True, exclude_defaults=True, warnings=False) for each in bodies]


def upload_digest(file: UploadFile) -> str:
    """The SHA-256 of an upload, which is left ready to be read from its start."""
    file.file.seek(0)
    found: str = file_digest(file.file, "sha256").hexdigest()  # type: ignore[call-overload]
    file.file.seek(0)
    return found
