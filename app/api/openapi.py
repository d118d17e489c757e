"""Complete the OpenAPI schema with the errors that each operation can give."""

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
from app.rules.result import Outcome, check_score
from app.services import matches, players

DESCRIPTION = """\
Ratings for Norwegian backgammon by the NBF/Gerhardsen formula.

Reading is public. Writing needs `Authorization: Bearer TOKEN`. A list is `{"items": [...], "next": URL or null}`.
An error is an RFC 9457 problem with a stable `code`, and lists every fault in `errors`.
"""

_ERRORS = {
    "401": (
        "No valid token",
        UnauthenticatedError(fault("missing_token", "Send the header Authorization: Bearer TOKEN.")),
    ),
    "403": ("Wrong role or club", ForbiddenError(fault("wrong_role", "Only an admin may do this."))),
    "404": ("No such thing", NotFoundError(matches.unknown(17))),
    "409": ("Clashes with what is stored", ConflictError(players.number_taken("214", "Bjørn Ås"))),
    "412": ("Changed since it was read", StaleError(matches.STALE)),
    "413": ("Too large", TooLargeError(guard.too_large(20 << 20))),
    "422": ("Refused input", InvalidError(*check_score(7, Outcome.PLAYED, 6, 5))),
    "503": (
        "The database is busy or away; see Retry-After",
        UnavailableError(fault("database_busy", "The database is busy with another change. Try again in a moment.")),
    ),
}


def _statuses(method: str, operation: dict[str, Any]) -> list[str]:
    names = {parameter["name"].lower() for parameter in operation.get("parameters", ())}
    has_token, has_body = "security" in operation, "requestBody" in operation
    applies = {
        "401": has_token,
        "403": has_token,
        "404": any(name.endswith("_id") for name in names),
        "409": has_token and method != "get",
        "412": "if-match" in names,
        "413": has_body,
        "422": bool(names) or has_body,
        "503": True,
    }
    return [status for status, is_possible in applies.items() if is_possible]


def add_errors(schema: dict[str, Any]) -> dict[str, Any]:
    schemas = schema["components"]["schemas"]
    problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
    schemas |= problem.pop("$defs") | {"Problem": problem}
    for replaced in ("HTTPValidationError", "ValidationError"):
        schemas.pop(replaced, None)
    for path in schema["paths"].values():
        for method, operation in path.items():
            for status in _statuses(method, operation):
                description, example = _ERRORS[status]
                content = {
                    "schema": {"$ref": "#/components/schemas/Problem"},
                    "example": json.loads(bytes(problem_response(example).body)),
                }
                operation["responses"][status] = {
                    "description": description,
                    "content": {MEDIA_TYPE: content},
                }
    return schema
