"""Turn any error into a status with faults, for a page to show, or into an RFC 9457 problem, for a program."""

import json
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app import disk, faults
from app.faults import Fault, RefusalError, fault, message_with_location
from app.formats.findings import Finding, Question, open_questions, to_finding
from app.services.core.fields import explain

MEDIA_TYPE = "application/problem+json"
HANDLED = (RefusalError, RequestValidationError, HTTPException)
"""The errors that FastAPI is given a handler for. Any other reaches the guard."""

_MOST_FAULTS = 100
_STATUS_BY_REFUSAL: dict[type, int] = {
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
_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "900"}, 503: {"Retry-After": "5"}}
_FAULT_BY_STATUS = {
    404: fault("not_found", "There is nothing at this address."),
    405: fault("method_not_allowed", "This address does not take that method."),
}


class Problem(BaseModel):
    """Why a request was refused, in the format of RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable. `invalid_input` where the errors have different codes.")
    detail: str = Field(description="What to change, in a volunteer's words.")
    errors: list[Finding] = Field(description="Every fault, or the first 100.")
    error_count: int
    questions: list[Question] = Field(description="What must be answered before anything is stored.")


class ErrorResponse(NamedTuple):
    """What the response to an error must say, whether it is a page or JSON."""

    status: int
    faults: list[Fault]
    total: int
    """The number of faults, of which `faults` holds the first 100."""
    headers: dict[str, str]
    questions: Sequence[Fault] = ()


class TransportError(HTTPException):
    """A request that is too large or too slow. Its connection is closed after the answer.

    It is raised while a body is being received, and FastAPI lets only an HTTPException through from there.
    """

    def __init__(self, status: int, found: Fault) -> None:
        super().__init__(status, headers={"Connection": "close"})
        self.fault = found


def problem_response(error: Exception) -> Response:
    """Return the JSON response to any error, with its status, its faults and its open questions."""
    described = describe_error(error)
    codes = {each.code for each in described.faults}
    has_mixed_codes = described.status == 422 and len(codes) > 1
    problem = Problem(
        title=HTTPStatus(described.status).phrase,
        status=described.status,
        code="invalid_input" if has_mixed_codes else described.faults[0].code,
        detail=_detail(described),
        errors=[to_finding(each) for each in described.faults],
        error_count=described.total,
        questions=open_questions(list(described.questions)),
    )
    return Response(json.dumps(problem.model_dump()), described.status, described.headers, MEDIA_TYPE)


def describe_error(error: Exception) -> ErrorResponse:
    """Return the status, faults and headers for any error. An unknown one is a 500 that tells nothing of its cause."""
    if isinstance(error, RefusalError):
        return _describe_refusal(error)
    if disk.is_lack_of_room(error):  # The database has refusals of its own, so this is the temp folder.
        return _describe_refusal(disk.TempFolderFullError())
    if isinstance(error, RequestValidationError):
        return _describe_invalid_request(error)
    if isinstance(error, HTTPException):
        return _describe_http_error(error)
    bug = fault("internal_error", "Something went wrong on our side. The server's log has the cause.")
    return ErrorResponse(500, [bug], 1, {})


def _describe_refusal(error: RefusalError) -> ErrorResponse:
    """Return the response to a refusal, with the status of its nearest class that has one."""
    status = next(_STATUS_BY_REFUSAL[kind] for kind in type(error).__mro__ if kind in _STATUS_BY_REFUSAL)
    headers = dict(_HEADERS_BY_STATUS.get(status, {}))
    if error.retry_after:
        headers["Retry-After"] = str(error.retry_after)
    return ErrorResponse(status, list(error.faults[:_MOST_FAULTS]), error.count, headers, error.questions)


def _describe_invalid_request(error: RequestValidationError) -> ErrorResponse:
    """Return a 422 with a fault for each parameter or field that FastAPI has refused."""
    errors = error.errors()
    # A location begins with "body" or "query", which is no part of the field's name.
    by_field = [{**each, "loc": each["loc"][1:]} for each in errors[:_MOST_FAULTS]]
    return ErrorResponse(422, explain(by_field), len(errors), {})


def _describe_http_error(error: HTTPException) -> ErrorResponse:
    """Return the response to an error from below the routes: a limit, a wrong address or method, or a broken body."""
    headers = dict(error.headers or {})
    if isinstance(error, TransportError):
        return ErrorResponse(error.status_code, [error.fault], 1, headers)
    if error.status_code in _FAULT_BY_STATUS:
        return ErrorResponse(error.status_code, [_FAULT_BY_STATUS[error.status_code]], 1, headers)
    unreadable = fault("unreadable_request", "The request's body is malformed, or is nested too deeply.")
    return ErrorResponse(422, [unreadable], 1, {})


def _detail(described: ErrorResponse) -> str:
    """Return a problem's summary: the first fault, how many more there are, and where any choices are found."""
    first = described.faults[0]
    detail = message_with_location(first) if described.status == 422 else first.message
    if described.total > 1:
        detail += f" ({described.total - 1} more; see errors.)"
    if first.choices:
        detail += " The choices are in questions."
    return detail
