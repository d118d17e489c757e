"""Refusals as RFC 9457 problems."""

import json
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app import disk, faults
from app.faults import Fault, RefusalError, fault, located
from app.formats.findings import Finding, Question, finding, open_questions
from app.services.core.fields import explain

MEDIA_TYPE = "application/problem+json"
HANDLED = (RefusalError, RequestValidationError, HTTPException)

_STATUS: dict[type, int] = {
    faults.UnauthenticatedError: 401,
    faults.ForbiddenError: 403,
    faults.NotFoundError: 404,
    faults.ConflictError: 409,
    faults.StaleError: 412,
    faults.TooLargeError: 413,
    faults.InvalidError: 422,
    faults.TooManyTriesError: 429,
    faults.UnavailableError: 503,
    RefusalError: 422,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "900"}, 503: {"Retry-After": "5"}}
_BY_STATUS = {
    404: fault("not_found", "There is nothing at this address."),
    405: fault("method_not_allowed", "This address does not take that method."),
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable. `invalid_input` where the errors have different codes.")
    detail: str = Field(description="What to change, in a volunteer's words.")
    errors: list[Finding] = Field(description="Every fault, or the first 100.")
    error_count: int
    questions: list[Question] = Field(description="What must be answered before anything is stored.")


class ErrorResponse(NamedTuple):
    status: int
    faults: list[Fault]
    total: int
    headers: dict[str, str]
    questions: Sequence[Fault] = ()


class TransportError(HTTPException):
    """Raised while a body is being received. FastAPI lets only an HTTPException through from there."""

    def __init__(self, status: int, found: Fault) -> None:
        super().__init__(status, headers={"Connection": "close"})
        self.fault = found


def describe_error(error: Exception) -> ErrorResponse:
    if not isinstance(error, RefusalError) and disk.is_lack_of_room(error):  # The database has refusals of its own.
        error = disk.TempFolderFullError()
    if isinstance(error, RefusalError):
        status = next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)
        own = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
        headers = _HEADERS.get(status, {}) | own
        return ErrorResponse(status, list(error.faults[:100]), error.count, headers, error.questions)
    if isinstance(error, RequestValidationError):
        found = explain({**each, "loc": each["loc"][1:]} for each in error.errors()[:100])
        return ErrorResponse(422, found, len(error.errors()), {})
    if isinstance(error, TransportError):
        return ErrorResponse(error.status_code, [error.fault], 1, dict(error.headers or {}))
    if isinstance(error, HTTPException) and error.status_code in _BY_STATUS:
        return ErrorResponse(error.status_code, [_BY_STATUS[error.status_code]], 1, dict(error.headers or {}))
    if isinstance(error, HTTPException):
        unreadable = fault("unreadable_request", "The request's body is malformed, or is nested too deeply.")
        return ErrorResponse(422, [unreadable], 1, {})
    bug = fault("internal_error", "Something went wrong on our side. The server's log has the cause.")
    return ErrorResponse(500, [bug], 1, {})


def problem_response(error: Exception) -> Response:
    status, found, total, headers, asked = describe_error(error)
    is_mixed = status == 422 and len({each.code for each in found}) > 1
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        code="invalid_input" if is_mixed else found[0].code,
        detail=(located(found[0]) if status == 422 else found[0].message)
        + (f" ({total - 1} more; see errors.)" if total > 1 else "")
        + (" The choices are in questions." if found[0].choices else ""),
        errors=[finding(each) for each in found],
        error_count=total,
        questions=open_questions(list(asked)),
    )
    return Response(json.dumps(problem.model_dump()), status, headers, MEDIA_TYPE)
