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

_ERRORS = {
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


def describe_route(route: Route, files: Iterable[str], errors: Collection[int], reads_token: bool) -> None:
    """Give a route its token, the kinds of file that it answers with, and the errors that its shape allows."""
    headers, has_body = {each.alias for each in route.dependant.header_params}, route.body_field is not None
    names = {*route.param_convertors, *route.parameters, *headers}
    possible = {
        401: reads_token,
        403: route.needs_token,
        404: any(name.endswith("_id") for name in names) or "/latest" in route.path,
        413: has_body,
        422: route.path.startswith("/api/"),
        503: True,
    }
    route.responses |= {
        status: _response(*_ERRORS[status]) for status in _ERRORS if possible.get(status) or status in errors
    }
    binary = {"schema": {"type": "string", "format": "binary"}}
    if content := {each.partition(";")[0]: binary for each in files}:
        is_packed = {"application/zip", "application/gzip"} & content.keys()  # Generators know only the general type.
        route.responses[200] = {"content": ({"application/octet-stream": binary} if is_packed else {}) | content}
    if route.method == "GET" and (route.response_model or 429 in errors):
        route.responses[304] = {"description": "Unchanged since the ETag in If-None-Match"}
    if reads_token:
        route.openapi_extra = {"security": [*([] if route.needs_token else [{}]), {"HTTPBearer": []}]}


def describe_answers(route: Route) -> None:
    kinds = Acceptance.model_json_schema()["properties"].items()
    taken = [
        {"name": name, "in": "query", "required": False, "description": kind["description"], "schema": kind}
        for name, kind in kinds
    ]
    route.openapi_extra = (route.openapi_extra or {}) | {"parameters": taken}


def _response(description: str, example: Exception) -> dict[str, Any]:
    body = json.loads(bytes(problem_response(example).body))
    content = {"schema": {"$ref": "#/components/schemas/Problem"}, "example": body}
    return {"description": description, "content": {MEDIA_TYPE: content}}


def add_components(schema: dict[str, Any]) -> dict[str, Any]:
    """Define what `describe_route` refers to. FastAPI would do it for a `model`, but list that as application/json."""
    problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
    schema["components"]["schemas"] |= problem.pop("$defs") | {"Problem": problem}
    token = {"type": "http", "scheme": "bearer", "description": "From `nbf-rating token add NAME`, or from an admin."}
    schema["components"]["securitySchemes"] = {"HTTPBearer": token}
    return schema
