"""Faults as JSON: the form that clients read, and the form that is stored and translated later."""

from datetime import date
from typing import Annotated, Any, NotRequired, cast

from pydantic import PlainSerializer, PlainValidator
from typing_extensions import TypedDict

from app.faults import Fault, Phrase, Severity, questions_among, unanswered

_PLACES = ("field", "row", "game", "line")


class Finding(TypedDict):
    """Something wrong or doubtful, with its place in the input where it has one."""

    severity: Severity
    code: str
    message: str
    field: NotRequired[str]
    row: NotRequired[int]
    game: NotRequired[int]
    line: NotRequired[int]


class QuestionChoice(TypedDict):
    """Send the same request again, with this query parameter."""

    label: str
    parameter: str
    value: str


class Question(TypedDict):
    code: str
    message: str
    row: NotRequired[int]
    match_id: NotRequired[int]
    choices: list[QuestionChoice]


def open_questions(asked: list[Fault]) -> list[Question]:
    """Return those that are not answered, as JSON."""
    return [_question(each) for each in unanswered(questions_among(asked))]


def _question(asked: Fault) -> Question:
    choices = [QuestionChoice(label=str(x.label), parameter=x.parameter, value=x.value) for x in asked.choices]
    found = Question(code=asked.code, message=asked.message, choices=choices)
    if asked.row:
        found["row"] = asked.row
    if "match_id" in asked.text.values:
        found["match_id"] = asked.text.values["match_id"]
    return found


def _place(found: Fault) -> dict[str, Any]:
    return {name: value for name in _PLACES if (value := getattr(found, name)) is not None}


def to_finding(found: Fault) -> Finding:
    return cast(Finding, {"severity": found.severity, "code": found.code, "message": found.message} | _place(found))


def _stored_value(value: object) -> Any:
    """A date and a phrase are kept as such, so that a page can still say them in its own language."""
    if isinstance(value, Phrase):
        return {"template": value.template, "values": {key: _stored_value(x) for key, x in value.values.items()}}
    if type(value) is date:
        return {"day": value.isoformat()}
    return value if isinstance(value, int | float) else str(value)


def _value(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    if "day" in stored:
        return date.fromisoformat(stored["day"])
    return Phrase(stored["template"], {key: _value(each) for key, each in stored["values"].items()})


def to_stored(found: Fault) -> dict[str, Any]:
    text: dict[str, Any] = _stored_value(found.text)
    return {"code": found.code, "severity": found.severity} | text | _place(found)


def from_stored(stored: Any) -> Fault:
    if isinstance(stored, Fault):
        return stored
    place = {name: stored.get(name) for name in _PLACES}
    return Fault(stored["code"], _value(stored), stored["severity"], **place)


JsonFault = Annotated[Fault, PlainValidator(from_stored), PlainSerializer(to_finding, return_type=Finding)]
"""A fault inside a result. It stays a `Fault` in Python, and becomes a `Finding` in JSON."""
JsonQuestions = Annotated[list[JsonFault], PlainSerializer(open_questions, return_type=list[Question])]
"""What a dry run has asked. JSON has those that are still open."""
