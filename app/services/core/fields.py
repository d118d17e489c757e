"""The kinds of value that inputs are made of, and what to tell a volunteer about a wrong one."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time
from functools import cache, partial
from typing import Annotated, Any, TypeVar, cast, get_args

from pydantic import (
    AfterValidator,
    AliasGenerator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)
from typing_extensions import TypeForm

from app.countries import checked_code
from app.faults import BadValueError, Fault, InvalidError, QuestionCode, excerpt, fault
from app.names import MAX_LABEL, MAX_NAME, clean_text
from app.rules.facts import public_name

MAX_ID = 2**31 - 1


WITH_FACTS = ConfigDict(
    alias_generator=AliasGenerator(serialization_alias=public_name),
    json_schema_extra=lambda schema: schema.update(required=list(schema["properties"])),
)
"""For an answer that is a `MatchFacts`: each label has its public name, and is always there."""


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def _day(value: object) -> date:
    if isinstance(value, date) and not isinstance(value, datetime):
        return value
    if value is None:
        raise BadValueError(_BY_KIND["missing"])
    try:
        if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
            return date.fromisoformat(value)
    except ValueError:
        pass
    raise BadValueError(fault("invalid_date", "“{value}” is not a date. Write it as 2025-03-01.", value=excerpt(value)))


def _time_of_day(value: object) -> time:
    try:
        if isinstance(value, time) or re.fullmatch(r"([01]\d|2[0-3]):\d\d(:\d\d)?", str(value)):
            return time.fromisoformat(str(value))
    except ValueError:
        pass
    raise BadValueError(
        fault("invalid_time", "“{value}” is not a time of day. Write it as 19:30.", value=excerpt(value))
    )


def refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise BadValueError(fault("invalid_number", "This must be a number."))
    return value


def one_of(kind: Any) -> Any:
    """For a `Literal`, so that a refusal names the value."""

    def known(value: object) -> object:
        if value in get_args(kind):
            return value
        choices = ", ".join(get_args(kind))
        raise BadValueError(
            fault("invalid_value", "“{value}” is not one of: {choices}.", value=excerpt(value), choices=choices)
        )

    return BeforeValidator(known)


def _text(longest: int) -> Any:
    return AfterValidator(partial(clean_text, longest=longest))


Name = Annotated[str, _text(MAX_NAME)]
Label = Annotated[str, _text(MAX_LABEL)]
Reason = Annotated[str, _text(1000), Field(description="Why, for the audit log.")]
Country = Annotated[str, AfterValidator(checked_code), Field(description="ISO 3166 alpha-2.", examples=["SE"])]
Day = Annotated[date, BeforeValidator(_day)]
TimeOfDay = Annotated[
    time,
    BeforeValidator(_time_of_day),
    PlainSerializer(lambda at: at.isoformat("seconds" if at.second else "minutes"), when_used="json"),
    WithJsonSchema({"type": "string", "pattern": r"^\d\d:\d\d(:\d\d)?$", "examples": ["19:30"]}),
]
Whole = Annotated[int, Field(ge=-MAX_ID, le=MAX_ID), BeforeValidator(refuse_boolean)]
Id = Annotated[int, Field(ge=0, le=MAX_ID), BeforeValidator(refuse_boolean)]
Length = Annotated[int, Field(ge=1, le=99), BeforeValidator(refuse_boolean)]
MatchCount = Annotated[int, Field(ge=0, le=1_000_000), BeforeValidator(refuse_boolean)]
Rating = Annotated[float, Field(ge=0, le=5000, allow_inf_nan=False), BeforeValidator(refuse_boolean)]


class Why(Input):
    reason: Reason


class Acceptance(Input):
    """The answers that every write takes."""

    accept: list[QuestionCode] = Field(
        default=[], description="It is right as it stands, to all questions of this code. May be repeated."
    )
    rematch: bool = Field(default=False, description="It is another match than those that are stored or waiting.")

    @property
    def codes(self) -> frozenset[str]:
        return frozenset([*self.accept, *(["already_stored"] if self.rematch else [])])


class Merge(Input):
    duplicate_id: Id
    reason: Reason


M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def parse(model: type[M], values: object) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InvalidError(*explain(error.errors())) from None


def parse_value(field: str, kind: TypeForm[T], value: object) -> T:
    try:
        return cast(T, _adapter(kind).validate_python(value))
    except ValidationError as error:
        found = [_BY_KIND["missing"]] if value is None else explain(error.errors())
        raise InvalidError(*(each.at(field=field) for each in found)) from None


def explain(errors: Iterable[Mapping[str, Any]]) -> list[Fault]:
    """Put pydantic's errors in a volunteer's words, each with its field."""
    faults = []
    for error in errors:
        path = list(error["loc"])
        numbered = {path[0]: path[1] + 1} if len(path) > 1 and isinstance(path[1], int) else {}
        place = {"game": numbered.get("games"), "row": numbered.get("placings")}
        field = excerpt(".".join(map(str, path))) if path and error["type"] != "json_invalid" else None
        faults.append(_explain(error["type"], error.get("ctx", {})).at(field=field, **place))
    return faults


def _explain(kind: str, context: Mapping[str, Any]) -> Fault:
    if isinstance(cause := context.get("error"), BadValueError):
        return cause.fault
    if "ge" in context:
        return fault("out_of_range", "This must be at least {least}.", least=context["ge"])
    if "le" in context:
        return fault("out_of_range", "This must be at most {most}.", most=context["le"])
    if "max_length" in context:
        return fault("too_long", "This is too long: the limit is {most}.", most=context["max_length"])
    if "expected" in context:
        return fault("invalid_choice", "Choose one of {choices}.", choices=context["expected"].replace(" or", ","))
    return _BY_KIND.get(kind.partition("_")[0], fault("invalid_value", "This value has the wrong form."))


_BY_KIND = {
    "missing": fault("required", "This must be filled in."),
    "extra": fault("unknown_field", "There is no such field. Check the spelling, or remove it."),
    "int": fault("invalid_number", "This must be a whole number."),
    "float": fault("invalid_number", "This must be a number."),
    "finite": fault("invalid_number", "This must be a number."),
    "bool": fault("invalid_value", "This must be true or false."),
    "string": fault("invalid_value", "This must be text."),
    "json": fault("invalid_json", "The request is not valid JSON."),
    "model": fault("invalid_value", "This must be a JSON object, sent as application/json."),
}
