"""What the routes share: the archive, the caller, pages of a list, and the forms of a file."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, Concatenate, Generic, Literal, ParamSpec, TypeVar, cast

from anyio import to_thread
from fastapi import APIRouter, Depends, Header, Query, Request, Response, UploadFile
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field, TypeAdapter, model_validator

from app.api.openapi import errors
from app.faults import InvalidError, UnauthenticatedError, excerpt, fault
from app.formats.tables.table import Table
from app.http.addresses import site_url, with_query
from app.http.files import within_limit
from app.http.finished import FinishedAnswer
from app.http.readers import TurnTakingRoute, file_from_helper
from app.language import LanguageCode
from app.services import accounts
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading
from app.services.core.fields import MAX_ID, Reason
from app.services.core.paging import Page, Window
from app.services.lists import downloads, exports

T = TypeVar("T")
P = ParamSpec("P")

Limit = Annotated[int, Query(ge=1, le=1000)]
QueryReason = Annotated[Reason, Query()]
IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=255, description="A retry with the same key counts once."),
]


def api_router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/api/v1", tags=[tag], route_class=TurnTakingRoute, generate_unique_id_function=lambda route: route.name
    )


async def _archive(request: Request) -> Archive:
    archive: Archive = request.app.state.archive
    return archive


TheArchive = Annotated[Archive, Depends(_archive)]
_bearer = HTTPBearer(auto_error=False, description="From `nbf-rating token add NAME`, or from an admin.")


def needs(permission: Permission | None) -> Any:
    """For `Annotated[Actor, ...]`: the token's user, who must have this permission."""

    async def authenticate(
        request: Request, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Actor:
        if credentials is None:
            raise UnauthenticatedError(fault("missing_token", "Send the header Authorization: Bearer TOKEN."))
        check = partial(accounts.authenticate, archive := request.app.state.archive, credentials.credentials)
        # A thread costs more than SQLite's look-up, which waits for nobody. PostgreSQL's could stall the worker.
        actor = check() if archive.database.file else await to_thread.run_sync(check)
        if permission:  # The service asks too, but a wrong role should be told before a wrong body is.
            actor.authorise(permission)
        return actor

    return Depends(authenticate)


AnyUser = Annotated[Actor, needs(None)]


def _reader(request: Request) -> Actor | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return accounts.authenticate(request.app.state.archive, token.strip()) if scheme.lower() == "bearer" else None


Reader = Annotated[Actor | None, Depends(_reader)]
"""For a public route that shows more to some: the token's user, if one is sent."""
TOKEN_OR_NONE: dict[str, Any] = {"security": [{}, {"HTTPBearer": []}]}
"""For such a route's `openapi_extra`."""


async def _window(limit: Limit = 100, offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0) -> Window:
    return Window(limit, offset)


TheWindow = Annotated[Window, Depends(_window)]


class Listing(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The next page's URL.")


def listing(request: Request, page: Page[Any]) -> dict[str, Any]:
    return {
        "items": page.items,
        "next": page.following and site_url(request) + with_query(request, **page.following),
    }


class FormatQuery(BaseModel):
    format: Literal["json", "csv", "xlsx", "pdf", "txt", "html"] = Field(
        default="json", description="A file holds every row. `txt` has tabs, and `html` is a bare table."
    )
    lang: LanguageCode = Field(default="en", description="For files. `nb` gives semicolons and decimal commas in CSV.")
    columns: str | None = Field(default=None, max_length=1000, description="For files: fields, with commas between.")
    top: int | None = Field(default=None, ge=1, le=MAX_ID, description="For files: only the first rows.")

    @model_validator(mode="before")
    @classmethod
    def _without_paging(cls, sent: dict[str, Any]) -> dict[str, Any]:
        """A file holds every row, so not even a wrong `limit` matters."""
        is_file = sent.get("format", "json") != "json"
        return {name: value for name, value in sent.items() if not (is_file and name in ("limit", "offset", "before"))}

    def file(
        self, request: Request, table: Callable[Concatenate[Reading, P], Table], *given: P.args, **named: P.kwargs
    ) -> Response:
        """For any format but JSON. `table(tx, ...)` is worked out and written in the helper process."""
        layout = downloads.FileLayout(cast(exports.FileFormat, self.format), self.lang, self.columns, self.top)
        return file_from_helper(request, downloads.as_file, layout, table, given, named)


def as_json(kind: Any, content: object) -> FinishedAnswer:
    """For an answer that is costly enough to have an ETag."""
    adapter = _adapter(kind)
    return FinishedAnswer(
        adapter.dump_json(adapter.validate_python(content), by_alias=True), {"Content-Type": "application/json"}
    )


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


class ListQuery(FormatQuery):
    limit: int = Field(default=100, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=MAX_ID)

    @property
    def window(self) -> Window:
        return Window(self.limit, self.offset)


def file_types(*formats: str) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    return media_types(*(exports.MEDIA_TYPES[each].partition(";")[0] for each in formats or exports.MEDIA_TYPES))


def media_types(*types: str) -> dict[int | str, dict[str, Any]]:
    content = {each: {"schema": {"type": "string", "format": "binary"}} for each in types}
    return errors(429) | {200: {"content": content}, 304: {"description": "Unchanged since the ETag in If-None-Match"}}


async def _only_file(request: Request, file: UploadFile) -> UploadFile:
    """Options belong in the query. One in the form, such as dry_run, must not be passed over in silence."""
    fields = [name for name, _ in (await request.form()).multi_items()]
    fields.remove("file")
    if fields:
        stray = fault("unknown_field", "The form takes one file and nothing else. Put options in the query.")
        raise InvalidError(*(stray.at(field=excerpt(name)) for name in fields))
    return within_limit(request, file)


OnlyFile = Annotated[UploadFile, Depends(_only_file)]
