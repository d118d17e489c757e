"""What the OpenAPI schema says of the API as a whole, and of its errors."""

import json
from collections.abc import Collection, Iterable
from typing import Any

from app.faults import (
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    StaleError,
    TooLargeError,
    UnauthenticatedError,
    UnavailableError,
    fault,
)
from app.http import routes
from app.http.problems import MEDIA_TYPE, Problem, problem_response
from app.http.routes import Route
from app.http.waiting import OverLimitError
from app.rules.result import Outcome, check_score
from app.services import matches, players
from app.services.core.fields import Acceptance
from app.services.core.versions import STALE

DESCRIPTION = """\
Ratings for Norwegian backgammon by the NBF/Gerhardsen formula.

Reading is public. Writing needs `Authorization: Bearer TOKEN`. A list is `{"items": [...], "next": URL or null}`.
An error is an RFC 9457 problem with a stable `code`, and lists every fault in `errors`.
A write that would have to guess stores nothing, and has `questions`. Send it again with a choice's query parameter.
"""

_ERRORS: dict[int, tuple[str, Exception]] = {
    401: (
        "No valid token",
        UnauthenticatedError(fault("missing_token", "Send the header Authorization: Bearer TOKEN.")),
    ),
    403: ("Wrong role or club", ForbiddenError(fault("wrong_role", "Only an admin may do this."))),
    404: ("No such thing", NotFoundError(matches.unknown_match(17))),
    409: ("Clashes with what is stored, or needs an answer", ConflictError(players.number_taken("214", "Bjørn Ås"))),
    412: ("Changed since it was read", StaleError(STALE)),
    413: ("Too large", TooLargeError(routes.too_large(20 << 20))),
    422: ("Refused input", InvalidError(*check_score(7, Outcome.PLAYED, 6, 5))),
    429: ("Too many costly requests from one address; see Retry-After", OverLimitError(120)),
    503: (
        "The database is busy or away, or too many are waiting; see Retry-After",
        UnavailableError(fault("database_busy", "The database is busy with another change. Try again in a moment.")),
    ),
}
"""For each status: its description, and an error to make its example from."""
_PACKED_TYPES = ("application/zip", "application/gzip")


def describe_route(route: Route, file_types: Iterable[str], errors: Collection[int], reads_token: bool) -> None:
    """Add to the route's schema its errors, the types of file that it answers with, its 304 and its token.

    `errors` are the statuses that it can give beyond those that its shape shows.
    """
    statuses = _errors_by_shape(route, reads_token) | set(errors)
    for status, (description, example) in _ERRORS.items():
        if status in statuses:
            route.responses[status] = _error_schema(description, example)

    if content := _file_content(file_types):
        route.responses[200] = {"content": content}

    has_etag = route.response_model or 429 in errors  # That is JSON, or a file from the helper.
    if route.method == "GET" and has_etag:
        route.responses[304] = {"description": "Unchanged since the ETag in If-None-Match"}

    if route.needs_token:
        route.openapi_extra = {"security": [{"HTTPBearer": []}]}
    elif reads_token:
        route.openapi_extra = {"security": [{}, {"HTTPBearer": []}]}


def describe_answers(route: Route) -> None:
    """Add to the route's schema the query parameters that answer its questions, such as `accept`."""
    fields = Acceptance.model_json_schema()["properties"]
    query_parameters = [
        {"name": name, "in": "query", "required": False, "description": schema["description"], "schema": schema}
        for name, schema in fields.items()
    ]
    route.openapi_extra = (route.openapi_extra or {}) | {"parameters": query_parameters}


def add_components(schema: dict[str, Any]) -> dict[str, Any]:
    """Add the definitions of a problem and of the token to the whole schema, and return it.

    `describe_route` refers to them. FastAPI would define the problem for a `model`, but list that as application/json.
    """
    problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
    nested_models = problem.pop("$defs")
    schema["components"]["schemas"] |= nested_models | {"Problem": problem}
    token = {"type": "http", "scheme": "bearer", "description": "From `nbf-rating token add NAME`, or from an admin."}
    schema["components"]["securitySchemes"] = {"HTTPBearer": token}
    return schema


def _errors_by_shape(route: Route, reads_token: bool) -> set[int]:
    """Return the error statuses that follow from the route's token, address, parameters and body."""
    header_names = [header.alias for header in route.dependant.header_params]
    names = [*route.param_convertors, *route.query_names, *header_names]
    is_possible = {
        401: reads_token,
        403: route.needs_token,
        404: any(name.endswith("_id") for name in names) or "/latest" in route.path,
        413: route.body_field is not None,
        422: route.path.startswith("/api/"),
        503: True,
    }
    return {status for status, possible in is_possible.items() if possible}


def _error_schema(description: str, example: Exception) -> dict[str, Any]:
    """Return the schema of one error response, with the real answer to `example` as its example."""
    body = json.loads(bytes(problem_response(example).body))
    content = {"schema": {"$ref": "#/components/schemas/Problem"}, "example": body}
    return {"description": description, "content": {MEDIA_TYPE: content}}


def _file_content(file_types: Iterable[str]) -> dict[str, Any]:
    """Return the `content` of a response that is a file of one of these media types."""
    media_types = [file_type.partition(";")[0] for file_type in file_types]
    if any(media_type in _PACKED_TYPES for media_type in media_types):
        media_types.insert(0, "application/octet-stream")  # Generators of clients know only the general type.
    return {media_type: {"schema": {"type": "string", "format": "binary"}} for media_type in media_types}
