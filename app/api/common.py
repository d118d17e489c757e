"""What the routes share: the archive, the caller, pages of a list, uploads and downloads."""

from collections.abc import Iterator
from typing import IO, Annotated, Any, Generic, Literal, TypeVar
from urllib.parse import quote, urlencode

from fastapi import Depends, Header, Path, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field
from starlette import datastructures

from app.api.guard import too_large
from app.faults import InvalidError, TooLargeError, UnauthenticatedError, excerpt, fault
from app.language import LanguageCode
from app.names import fold
from app.services import accounts, exports
from app.services.actors import Actor, Role
from app.services.archive import Archive
from app.services.fields import MAX_ID, Input, Reason
from app.services.paging import Page, Window

T = TypeVar("T")

PathId = Annotated[int, Path(ge=0, le=MAX_ID)]
Limit = Annotated[int, Query(ge=1, le=1000)]
QueryReason = Annotated[Reason, Query()]
IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=255, description="A retry with the same key counts once."),
]


async def _archive(request: Request) -> Archive:
    archive: Archive = request.app.state.archive
    return archive


TheArchive = Annotated[Archive, Depends(_archive)]
_bearer = HTTPBearer(auto_error=False, description="From `nbf-rating token add NAME`, or from an admin.")


def _caller(role: Role | None) -> Any:
    def authenticate(
        request: Request, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Actor:
        if credentials is None:
            raise UnauthenticatedError(fault("missing_token", "Send the header Authorization: Bearer TOKEN."))
        actor = accounts.authenticate(request.app.state.archive, credentials.credentials)
        if role:  # The service asks too, but a wrong role should be told before a wrong body is.
            actor.require(role)
        return actor

    return Depends(authenticate)


AnyUser = Annotated[Actor, _caller(None)]
Secretary = Annotated[Actor, _caller(Role.SECRETARY)]
Editor = Annotated[Actor, _caller(Role.EDITOR)]
Admin = Annotated[Actor, _caller(Role.ADMIN)]


async def _window(limit: Limit = 100, offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0) -> Window:
    return Window(limit, offset)


TheWindow = Annotated[Window, Depends(_window)]


class Listing(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The next page's URL.")


def site_url(request: Request) -> str:
    return str(request.app.state.archive.settings.public_url or request.base_url).rstrip("/")


def with_query(request: Request, **changes: object) -> str:
    """This request's path and query, with some parameters replaced. None removes one."""
    kept = [(name, value) for name, value in request.query_params.multi_items() if name not in changes]
    query = urlencode(kept + [(name, str(value)) for name, value in changes.items() if value is not None])
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


def listing(request: Request, page: Page[Any]) -> dict[str, Any]:
    return {
        "items": page.items,
        "next": page.following and site_url(request) + with_query(request, **page.following),
    }


class FormatQuery(Input):
    format: Literal["json", "csv", "xlsx", "pdf"] = Field(default="json", description="A file holds every row.")
    lang: LanguageCode = Field(default="en", description="For files. `nb` gives semicolons and decimal commas in CSV.")


class ListQuery(FormatQuery):
    limit: int = Field(default=100, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=MAX_ID)

    @property
    def window(self) -> Window:
        return Window(self.limit, self.offset)


def file_types(*formats: str) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    types = [exports.MEDIA_TYPES[each].partition(";")[0] for each in formats or exports.MEDIA_TYPES]
    return {200: {"content": {each: {"schema": {"type": "string", "format": "binary"}} for each in types}}}


def attachment(file_name: str) -> dict[str, str]:
    stem, _, suffix = file_name.rpartition(".")
    plain = f"{'-'.join(fold(stem).split()) if not stem.isascii() else stem}.{suffix}".encode("ascii", "ignore")
    encoded = "" if file_name.isascii() else f"; filename*=UTF-8''{quote(file_name)}"
    return {"Content-Disposition": f'attachment; filename="{plain.decode()}"{encoded}'}


def download(export: exports.Export) -> Response:
    def blocks() -> Iterator[bytes]:
        with export.content as content:
            yield from iter(lambda: content.read(1 << 20), b"")

    return StreamingResponse(blocks(), media_type=export.media_type, headers=attachment(export.file_name))


async def _only_file(request: Request, file: UploadFile) -> UploadFile:
    """Options belong in the query. One in the form, such as dry_run, must not be passed over in silence."""
    fields = [name for name, _ in (await request.form()).multi_items()]
    fields.remove("file")
    if fields:
        stray = fault("unknown_field", "The form takes one file and nothing else. Put options in the query.")
        raise InvalidError(*(stray.at(field=excerpt(name)) for name in fields))
    return file


OnlyFile = Annotated[UploadFile, Depends(_only_file)]


def content_of(file: datastructures.UploadFile, limit: int) -> IO[bytes]:
    if (file.size or 0) > limit:
        raise TooLargeError(too_large(limit))
    return file.file
