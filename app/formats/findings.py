"""Faults as JSON: as clients read them, and as they are stored so that they can be translated later."""

from datetime import date
from typing import Annotated, Any, NotRequired, cast

from pydantic import PlainSerializer, PlainValidator
from typing_extensions import TypedDict

from app.faults import Fault, Phrase, Severity, questions_among, unanswered

_LOCATION_FIELDS = ("field", "row", "game", "line")


class Finding(TypedDict):
    """Something wrong or doubtful, with its location in the input where it has one."""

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
    """Something that must be answered before the request is carried out, with the possible answers."""

    code: str
    message: str
    row: NotRequired[int]
    match_id: NotRequired[int]
    choices: list[QuestionChoice]


def to_finding(found: Fault) -> Finding:
    """Return a fault as the JSON that clients read."""
    return cast(Finding, {"severity": found.severity, "code": found.code, "message": found.message} | _location(found))


def open_questions(asked: list[Fault]) -> list[Question]:
    """Return the questions among the faults that are not answered, as the JSON that clients read."""
    return [_to_question(each) for each in unanswered(questions_among(asked))]


def to_stored(found: Fault) -> dict[str, Any]:
    """Return a fault as JSON to store. It keeps the template and its values apart, so that it can be translated."""
    text: dict[str, Any] = _value_to_stored(found.text)
    return {"code": found.code, "severity": found.severity} | text | _location(found)


def from_stored(stored: Any) -> Fault:
    """Return the fault that `to_stored` made this JSON of. A `Fault` is returned as it is."""
    if isinstance(stored, Fault):
        return stored
    location = {name: stored.get(name) for name in _LOCATION_FIELDS}
    return Fault(stored["code"], _value_from_stored(stored), stored["severity"], **location)


def _to_question(asked: Fault) -> Question:
    """Return a fault that has choices as the JSON that clients read."""
    choices = [
        QuestionChoice(label=str(choice.label), parameter=choice.parameter, value=choice.value)
        for choice in asked.choices
    ]
    question = Question(code=asked.code, message=asked.message, choices=choices)
    if asked.row:
        question["row"] = asked.row
    if "match_id" in asked.text.values:
        question["match_id"] = asked.text.values["match_id"]
    return question


def _location(found: Fault) -> dict[str, Any]:
    """Return those of a fault's field, row, game and line that are set."""
    return {name: getattr(found, name) for name in _LOCATION_FIELDS if getattr(found, name) is not None}


def _value_to_stored(value: object) -> Any:
    """Return a phrase, or a value within one, as JSON.

    A date and a phrase are kept as such, so that a page can still say them in its own language.
    """
    if isinstance(value, Phrase):
        values = {key: _value_to_stored(inner) for key, inner in value.values.items()}
        return {"template": value.template, "values": values}
    if type(value) is date:
        return {"day": value.isoformat()}
    if isinstance(value, int | float):
        return value
    return str(value)


def _value_from_stored(stored: Any) -> Any:
    """Return the phrase, date or plain value that `_value_to_stored` made this JSON of."""
    if not isinstance(stored, dict):
        return stored
    if "day" in stored:
        return date.fromisoformat(stored["day"])
    values = {key: _value_from_stored(inner) for key, inner in stored["values"].items()}
    return Phrase(stored["template"], values)


JsonFault = Annotated[Fault, PlainValidator(from_stored), PlainSerializer(to_finding, return_type=Finding)]
"""A fault inside a result. It stays a `Fault` in Python, and becomes a `Finding` in JSON."""
JsonQuestions = Annotated[list[JsonFault], PlainSerializer(open_questions, return_type=list[Question])]
"""What a dry run has asked. JSON has those that are still open."""
