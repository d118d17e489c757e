"""What the OpenAPI schema says of the API as a whole, and of its errors."""

import json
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
from app.http import guard
from app.http.problems import MEDIA_TYPE, Problem, problem_response
from app.http.waiting import OverLimitError
from app.rules.result import Outcome, check_score
from app.services import matches, players
from app.services.core.versions import STALE

DESCRIPTION = """\
Ratings for Norwegian backgammon by the NBF/Gerhardsen formula.

Reading is public. Writing needs `Authorization: Bearer TOKEN`. A list is `{"items": [...], "next": URL or null}`.
An error is an RFC 9457 problem with a stable `code`, and lists every fault in `errors`.
"""

_ERRORS = {
    401: (
        "No valid token",
        UnauthenticatedError(fault("missing_token", "Send the header Authorization: Bearer TOKEN.")),
    ),
    403: ("Wrong role or club", ForbiddenError(fault("wrong_role", "Only an admin may do this."))),
    404: ("No such thing", NotFoundError(matches.unknown(17))),
    409: ("Clashes with what is stored", ConflictError(players.number_taken("214", "Bjørn Ås"))),
    412: ("Changed since it was read", StaleError(STALE)),
    413: ("Too large", TooLargeError(guard.too_large(20 << 20))),
    422: ("Refused input", InvalidError(*check_score(7, Outcome.PLAYED, 6, 5))),
    429: ("Too many costly requests from one address; see Retry-After", OverLimitError(120)),
    503: (
        "The database is busy or away, or too many are waiting; see Retry-After",
        UnavailableError(fault("database_busy", "The database is busy with another change. Try again in a moment.")),
    ),
}


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`: the errors that it can give, beside the 503 that any can."""
    return {status: _response(*_ERRORS[status]) for status in (*statuses, 503)}


def _response(description: str, example: Exception) -> dict[str, Any]:
    body = json.loads(bytes(problem_response(example).body))
    content = {"schema": {"$ref": "#/components/schemas/Problem"}, "example": body}
    return {"description": description, "content": {MEDIA_TYPE: content}}


def with_problem(schema: dict[str, Any]) -> dict[str, Any]:
    """Define what `errors` refers to. FastAPI would do it for a `model`, but list that as application/json."""
    problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
    schema["components"]["schemas"] |= problem.pop("$defs") | {"Problem": problem}
    return schema
