"""The parameters that routes share, and the check of a request's query before its route reads it.

Those shared are the pages of a list, the formats of a file, an upload, and the answers that every write takes.
"""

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
from app.names import closest_indexes, fold
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID, Acceptance, Reason, parse
from app.services.core.listing import Window
from app.services.lists import downloads, rendering

Arguments = ParamSpec("Arguments")

ACCEPTED_KEY = "nbf.accepted"
"""In a request's scope: the codes of the questions that its query accepts."""
_ANSWER_PARAMETERS = tuple(Acceptance.model_fields)
_PAGING_PARAMETERS = ("limit", "offset", "before")
_MOST_UNKNOWN_NAMED = 20

Limit = Annotated[int, Query(ge=1, le=1000)]
QueryReason = Annotated[Reason, Query()]


async def _read_window(limit: Limit = 100, offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0) -> Window:
    """Return the part of a list that the query's `limit` and `offset` ask for."""
    return Window(limit, offset)


PageWindow = Annotated[Window, Depends(_read_window)]


async def _read_only_file(request: Request, file: UploadFile) -> UploadFile:
    """Return the uploaded file. Refuse one that is too large, and an upload with any other field.

    Options belong in the query. One beside the file, such as dry_run, must not be passed over in silence.
    """
    form = await request.form()
    other_fields = [name for name, _ in form.multi_items()]
    other_fields.remove("file")
    if other_fields:
        stray = fault("unknown_field", "The form takes one file and nothing else. Put options in the query.")
        raise InvalidError(*(stray.at(field=excerpt(name)) for name in other_fields))
    return require_within_limit(request, file)


UploadedFile = Annotated[UploadFile, Depends(_read_only_file)]


class FormatQuery(BaseModel):
    """The query of a route that answers with JSON or with a file."""

    format: Literal["json", "csv", "xlsx", "pdf", "txt", "html"] = Field(
        default="json", description="A file holds every row. `txt` has tabs, and `html` is a bare table."
    )
    lang: LanguageCode = Field(default="en", description="For files. `nb` gives semicolons and decimal commas in CSV.")
    columns: str | None = Field(default=None, max_length=1000, description="For files: fields, with commas between.")
    top: int | None = Field(default=None, ge=1, le=MAX_ID, description="For files: only the first rows.")

    @model_validator(mode="before")
    @classmethod
    def _drop_paging_for_files(cls, sent: dict[str, Any]) -> dict[str, Any]:
        """Leave out the paging parameters for a file. It holds every row, so not even a wrong `limit` matters."""
        if sent.get("format", "json") == "json":
            return sent
        return {name: value for name, value in sent.items() if name not in _PAGING_PARAMETERS}

    def make_file(
        self,
        tx: Reading,
        table: Callable[Concatenate[Reading, Arguments], Table],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> FinishedAnswer:
        """Return `table(tx, ...)` as a file in the query's format, which must not be JSON. The helper makes it."""
        layout = downloads.FileLayout(cast(rendering.FileFormat, self.format), self.lang, self.columns, self.top)
        return table_file(tx, layout, table, *args, **kwargs)


class ListQuery(FormatQuery):
    """The query of a route that answers with a page of a list, or with all of it as a file."""

    limit: int = Field(default=100, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=MAX_ID)

    @property
    def window(self) -> Window:
        """Return the part of the list that `limit` and `offset` ask for."""
        return Window(self.limit, self.offset)


def check_query(request: Request, own_names: Collection[str], *, takes_answers: bool) -> Request:
    """Refuse a query with an unknown parameter, and return the request with only the route's own parameters.

    What browsers and trackers add is dropped. If the route `takes_answers`, those of `Acceptance` are moved from the
    query to the request's scope, under `ACCEPTED_KEY`.
    """
    sent = request.query_params
    known = sorted(own_names)
    if takes_answers:
        known += _ANSWER_PARAMETERS
    unknown = [excerpt(name) for name in sent if name not in known and not _is_added_on_the_way(name)]
    if unknown:
        raise InvalidError(*(_unknown_parameter(name, known).at(field=name) for name in unknown[:_MOST_UNKNOWN_NAMED]))
    if all(name in own_names for name in sent):
        return request

    given = {name: sent[name] for name in _ANSWER_PARAMETERS if name in sent}
    answers = parse(Acceptance, given | {"accept": sent.getlist("accept")})
    request.scope[ACCEPTED_KEY] = answers.codes
    own_pairs = [(name, value) for name, value in sent.multi_items() if name in own_names]
    request.scope["query_string"] = urlencode(own_pairs).encode()
    return Request(request.scope, request.receive)


def _is_added_on_the_way(name: str) -> bool:
    """Return whether a query parameter is one that a browser or a tracker adds."""
    return name in ("_", "fbclid", "gclid") or name.startswith("utm_")


def _unknown_parameter(name: str, known: list[str]) -> Fault:
    """Return the fault for an unknown parameter. It names the nearest known one, or else them all."""
    nearest_indexes = closest_indexes(name.replace("_", ""), [fold(each.replace("_", "")) for each in known])
    if nearest_indexes:
        return fault(
            "unknown_parameter",
            "There is no parameter “{name}” here. The nearest is “{near}”.",
            name=name,
            near=known[nearest_indexes[0]],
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
    """Return the values that a route's function gets from an empty query, or None if some parameter is required."""
    arguments: dict[str, Any] = {"window": Window()}
    for parameter in dependant.query_params:
        model = parameter.field_info.annotation
        if isinstance(model, type) and issubclass(model, BaseModel):
            if any(field.is_required() for field in model.model_fields.values()):
                return None
            arguments[parameter.name] = model()
        elif parameter.field_info.is_required():
            return None
        else:
            arguments[parameter.name] = parameter.get_default()
    return arguments
