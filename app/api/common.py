"""The parameters that routes share: pages of a list, the forms of a file, and uploads."""

from collections.abc import Callable
from typing import Annotated, Any, Concatenate, Literal, ParamSpec, cast

from fastapi import Depends, Query, Request, UploadFile
from pydantic import BaseModel, Field, model_validator

from app.faults import InvalidError, excerpt, fault
from app.formats.tables.table import Table
from app.http.files import within_limit
from app.http.finished import FinishedAnswer
from app.http.readers import table_file
from app.language import LanguageCode
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID, Reason
from app.services.core.paging import Window
from app.services.lists import downloads, exports

P = ParamSpec("P")

Limit = Annotated[int, Query(ge=1, le=1000)]
QueryReason = Annotated[Reason, Query()]


async def _window(limit: Limit = 100, offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0) -> Window:
    return Window(limit, offset)


TheWindow = Annotated[Window, Depends(_window)]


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
        self, tx: Reading, table: Callable[Concatenate[Reading, P], Table], *given: P.args, **named: P.kwargs
    ) -> FinishedAnswer:
        """For any format but JSON."""
        layout = downloads.FileLayout(cast(exports.FileFormat, self.format), self.lang, self.columns, self.top)
        return table_file(tx, layout, table, *given, **named)


class ListQuery(FormatQuery):
    limit: int = Field(default=100, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=MAX_ID)

    @property
    def window(self) -> Window:
        return Window(self.limit, self.offset)


async def _only_file(request: Request, file: UploadFile) -> UploadFile:
    """Options belong in the query. One in the form, such as dry_run, must not be passed over in silence."""
    fields = [name for name, _ in (await request.form()).multi_items()]
    fields.remove("file")
    if fields:
        stray = fault("unknown_field", "The form takes one file and nothing else. Put options in the query.")
        raise InvalidError(*(stray.at(field=excerpt(name)) for name in fields))
    return within_limit(request, file)


OnlyFile = Annotated[UploadFile, Depends(_only_file)]
