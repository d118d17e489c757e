"""The header `Idempotency-Key`: what a retry must repeat, and the first answer that it gets."""

from collections.abc import Mapping
from hashlib import file_digest
from typing import Annotated, Any

from fastapi import Header, Request
from pydantic import BaseModel, TypeAdapter
from starlette.datastructures import UploadFile

from app.services.core.actors import Actor
from app.services.core.retries import KeyedRequest

_FLAG = TypeAdapter(bool)


async def takes_a_key(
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


def keyed(request: Request, route: str, actor: Actor, token: str, values: Mapping[str, Any]) -> KeyedRequest | None:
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
        return request.path_params, digest_of(file), options
    return request.path_params, _parsed_body(request, values)


def _parsed_body(request: Request, values: Mapping[str, Any]) -> list[object]:
    """Without defaults, so that a field added in a later release does not change it."""
    bodies: list[BaseModel | None] = [values[each.name] for each in request.scope["route"].dependant.body_params]
    return [each and each.model_dump(by_alias=True, exclude_defaults=True, warnings=False) for each in bodies]


def digest_of(file: UploadFile) -> str:
    """The SHA-256 of an upload, which is left ready to be read from its start."""
    file.file.seek(0)
    found: str = file_digest(file.file, "sha256").hexdigest()  # type: ignore[call-overload]
    file.file.seek(0)
    return found
