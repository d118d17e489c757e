"""The parameters that routes share: pages of a list, the forms of a file, and uploads."""

from collections.abc import Callable, Collection
from typing import Annotated, Any, Concatenate, Literal, ParamSpec, cast
from urllib.parse import urlencode

from fastapi import Depends, Query, Request, UploadFile
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel, Field, model_validator

from app.faults import Fault, InvalidError, excerpt, fault
from app.formats.tables.table import Table
from app.http.readers import table_file
from app.http.responses import FinishedAnswer
from app.http.routes import require_within_limit
from app.language import LanguageCode
from app.names import closest, fold
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID, Acceptance, Reason, parse
from app.services.core.paging import Window
from app.services.lists import downloads, exports

P = ParamSpec("P")

Limit = Annotated[int, Query(ge=1, le=1000)]
QueryReason = Annotated[Reason, Query()]


async def _window(limit: Limit = 100, offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0) -> Window:
    return Window(limit, offset)


PageWindow = Annotated[Window, Depends(_window)]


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
    return require_within_limit(request, file)


UploadedFile = Annotated[UploadFile, Depends(_only_file)]


ANSWERS = tuple(Acceptance.model_fields)
ACCEPTED_KEY = "nbf.accepted"
"""In a request's scope: the codes that its query accepts."""
_MOST_NAMED = 20


def _is_added_on_the_way(name: str) -> bool:
    """By a browser or a tracker."""
    return name in ("_", "fbclid", "gclid") or name.startswith("utm_")


def _unknown(name: str, known: list[str]) -> Fault:
    if near := closest(name.replace("_", ""), [fold(each.replace("_", "")) for each in known]):
        return fault(
            "unknown_parameter",
            "There is no parameter “{name}” here. The nearest is “{near}”.",
            name=name,
            near=known[near[0]],
        )
    if known:
        return fault(
            "unknown_parameter",
            "There is no parameter “{name}” here. These exist: {known}.",
            name=name,
            known=", ".join(known),
        )
    return fault("unknown_parameter", "This address takes no parameters. Remove “{name}”.", name=name)


def default_arguments(dependant: Dependant) -> dict[str, Any] | None:
    """The values that a route's function gets from an empty query. None if it cannot do without one."""
    values: dict[str, Any] = {"window": Window()}
    for field in dependant.query_params:
        model = field.field_info.annotation
        if isinstance(model, type) and issubclass(model, BaseModel):
            if any(each.is_required() for each in model.model_fields.values()):
                return None
            values[field.name] = model()
        elif field.field_info.is_required():
            return None
        else:
            values[field.name] = field.get_default()
    return values


def check_query(request: Request, own: Collection[str], *, takes_answers: bool) -> Request:
    """The request with only the route's `own` parameters. Raises for any that means nothing."""
    sent, known = request.query_params, [*sorted(own), *(ANSWERS if takes_answers else ())]
    if unknown := [excerpt(name) for name in sent if name not in known and not _is_added_on_the_way(name)]:
        raise InvalidError(*(_unknown(name, known).at(field=name) for name in unknown[:_MOST_NAMED]))
    if all(name in own for name in sent):
        return request
    answers = parse(Acceptance, {"accept": sent.getlist("accept"), "rematch": sent.get("rematch", False)})
    request.scope[ACCEPTED_KEY] = answers.codes
    request.scope["query_string"] = urlencode([pair for pair in sent.multi_items() if pair[0] in own]).encode()
    return Request(request.scope, request.receive)
