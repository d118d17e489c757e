"""The kinds of value that inputs are made of, and what to tell a volunteer about a wrong one."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from functools import cache, partial
from typing import Annotated, Any, Literal, TypeVar, cast, get_args

from pydantic import (
    AfterValidator,
    AliasGenerator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    PlainSerializer,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypeForm

from app.countries import checked_code
from app.faults import BadValueError, Fault, InvalidError, QuestionCode, excerpt, fault
from app.names import MAX_LABEL, MAX_NAME, clean_text
from app.rules.facts import public_name

MAX_ID = 2**31 - 1
"""The largest id, which is the most that an integer column holds."""

_ModelT = TypeVar("_ModelT", bound=BaseModel)
_ValueT = TypeVar("_ValueT")

_FAULT_BY_ERROR_TYPE = {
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
"""The fault for each of pydantic's error types, by the type's first word."""

WITH_FACTS = ConfigDict(
    alias_generator=AliasGenerator(serialization_alias=public_name),
    json_schema_extra=lambda schema: schema.update(required=list(schema["properties"])),
)
"""For an answer that is a `MatchFacts`: each label has its public name, and is always there."""


class Input(BaseModel):
    """The base of every input. It refuses unknown fields, and cannot be changed once it is made."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def _parse_day(value: object) -> date:
    """Return the date for a date, or for text such as 2025-03-01. Raise `BadValueError` for anything else."""
    if isinstance(value, date) and not isinstance(value, datetime):
        return value
    if value is None:
        raise BadValueError(_FAULT_BY_ERROR_TYPE["missing"])
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        with suppress(ValueError):
            return date.fromisoformat(value)
    raise BadValueError(fault("invalid_date", "“{value}” is not a date. Write it as 2025-03-01.", value=excerpt(value)))


def _parse_time(value: object) -> time:
    """Return the time for a time, or for text such as 19:30 or 19:30:15. Raise `BadValueError` for anything else."""
    with suppress(ValueError):
        if isinstance(value, time) or re.fullmatch(r"([01]\d|2[0-3]):\d\d(:\d\d)?", str(value)):
            return time.fromisoformat(str(value))
    raise BadValueError(
        fault("invalid_time", "“{value}” is not a time of day. Write it as 19:30.", value=excerpt(value))
    )


def refuse_boolean(value: object) -> object:
    """Return the value unchanged, but refuse true and false, which pydantic would take for the numbers 1 and 0."""
    if isinstance(value, bool):
        raise BadValueError(fault("invalid_number", "This must be a number."))
    return value


def one_of(kind: Any) -> Any:
    """Return a validator that accepts only the choices of a `Literal`, and names the wrong value when it refuses."""

    def require_choice(value: object) -> object:
        """Return the value, or raise `BadValueError` if it is not one of the choices."""
        if value in get_args(kind):
            return value
        choices = ", ".join(get_args(kind))
        raise BadValueError(
            fault("invalid_value", "“{value}” is not one of: {choices}.", value=excerpt(value), choices=choices)
        )

    return BeforeValidator(require_choice)


def _text_validator(longest: int) -> Any:
    """Return a validator that cleans a text with `clean_text`, and refuses one of more than `longest` characters."""
    return AfterValidator(partial(clean_text, longest=longest))


def _check_address(text: str) -> str:
    """Return an address as a mail server takes it, or raise `BadValueError`. Nothing is looked up."""
    from email_validator import EmailNotValidError, validate_email  # It is slow to import, and seldom needed.

    refusal = fault(
        "invalid_address", "We cannot send mail to this. Write it as kari@example.org, without æ, ø or å before the @."
    )
    try:
        checked = validate_email(
            text.strip(), check_deliverability=False, allow_smtputf8=False, allow_display_name=True
        )
    except EmailNotValidError:
        raise BadValueError(refusal) from None
    if "=?" in checked.local_part:  # A header would decode that, and the mail would go to another address.
        raise BadValueError(refusal)
    return str(checked.ascii_email)


def _check_link(text: str) -> str:
    """Return an http or https address as a browser would send it, or raise `BadValueError`. Nothing is looked up.

    One with a user name is refused, since that can pass for the host.
    """
    with suppress(ValidationError):
        address = HttpUrl(text)
        if len(text.split()) == 1 and not (address.username or address.password):
            return str(address)
    raise BadValueError(fault("invalid_link", "This is not a web address. Write it as https://example.org/cup."))


Name = Annotated[str, _text_validator(MAX_NAME)]
Label = Annotated[str, _text_validator(MAX_LABEL)]
Reason = Annotated[str, _text_validator(1000), Field(description="Why, for the audit log.")]
Country = Annotated[str, AfterValidator(checked_code), Field(description="ISO 3166 alpha-2.", examples=["SE"])]
MailAddress = Annotated[str, Field(max_length=400, examples=["kari@example.org"]), AfterValidator(_check_address)]
Link = Annotated[str, Field(max_length=2000, examples=["https://example.org/cup"]), AfterValidator(_check_link)]
Day = Annotated[date, BeforeValidator(_parse_day)]
TimeOfDay = Annotated[
    time,
    BeforeValidator(_parse_time),
    PlainSerializer(lambda at: at.isoformat("seconds" if at.second else "minutes"), when_used="json"),
    WithJsonSchema({"type": "string", "pattern": r"^\d\d:\d\d(:\d\d)?$", "examples": ["19:30"]}),
]
HourAndMinute = Annotated[
    str,
    BeforeValidator(lambda value: _parse_time(value).isoformat("minutes")),
    WithJsonSchema({"type": "string", "pattern": r"^\d\d:\d\d(:\d\d)?$", "examples": ["19:30"]}),
]
"""A time of day that stays text, as 19:30. Seconds are dropped."""
Whole = Annotated[int, Field(ge=-MAX_ID, le=MAX_ID), BeforeValidator(refuse_boolean)]
Id = Annotated[int, Field(ge=0, le=MAX_ID), BeforeValidator(refuse_boolean)]
Length = Annotated[int, Field(ge=1, le=99), BeforeValidator(refuse_boolean)]
MatchCount = Annotated[int, Field(ge=0, le=1_000_000), BeforeValidator(refuse_boolean)]
Rating = Annotated[float, Field(ge=0, le=5000, allow_inf_nan=False), BeforeValidator(refuse_boolean)]


class Why(Input):
    """The reason for a change."""

    reason: Reason


ADD_ENTRANTS = "entrant=add"
"""Stands among the accepted codes for the answer that puts players on a list of entrants."""
RESULT_OF_PAIRING = "pairing=result"
"""Stands among them for the answer that a match is its players' pairing, although it is unlike that."""
MATCHES_STAY = "played=stay"
"""Stands among them for the answer that a player who leaves a squad leaves the played matches with that team."""


class Acceptance(Input):
    """The answers that every write takes."""

    accept: list[QuestionCode] = Field(
        default=[], description="It is right as it stands, to all questions of this code. May be repeated."
    )
    rematch: bool = Field(default=False, description="It is another match than those that are stored or waiting.")
    entrant: Literal["add", "casual"] | SkipJsonSchema[None] = Field(
        default=None, description="For a player who is not in the class's draw: add them, or mark the match as casual."
    )
    pairing: Literal["result"] | SkipJsonSchema[None] = Field(
        default=None, description="For a match with no event that is unlike its players' pairing: it is the result."
    )
    played: Literal["stay"] | SkipJsonSchema[None] = Field(
        default=None, description="For a player who leaves a squad: the matches so far stay with the old team."
    )

    @property
    def codes(self) -> frozenset[str]:
        """Return the codes of the accepted questions.

        `rematch` accepts `already_stored`, and `entrant=casual` accepts `not_an_entrant`.
        """
        codes: set[str] = set(self.accept)
        if self.rematch:
            codes.add("already_stored")
        if self.entrant == "casual":
            codes.add("not_an_entrant")
        elif self.entrant == "add":
            codes.add(ADD_ENTRANTS)
        if self.pairing:
            codes.add(RESULT_OF_PAIRING)
        if self.played:
            codes.add(MATCHES_STAY)
        return frozenset(codes)


class Merge(Input):
    """The duplicate to merge away, and the reason."""

    duplicate_id: Id
    reason: Reason


_adapter_for: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def parse(model: type[_ModelT], values: object) -> _ModelT:
    """Return the values as an instance of the model. Raise `InvalidError`, with a fault for each wrong field."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InvalidError(*explain(error.errors())) from None


def parse_value(field: str, kind: TypeForm[_ValueT], value: object) -> _ValueT:
    """Return one value as the type `kind`. Raise `InvalidError` for this field if the value is wrong or missing."""
    try:
        return cast(_ValueT, _adapter_for(kind).validate_python(value))
    except ValidationError as error:
        if value is None:
            raise InvalidError(_FAULT_BY_ERROR_TYPE["missing"].at(field=field)) from None
        raise InvalidError(*(found.at(field=field) for found in explain(error.errors()))) from None


def explain(errors: Iterable[Mapping[str, Any]]) -> list[Fault]:
    """Return pydantic's errors as faults in a volunteer's words, each with its field, and its game or row if any."""
    faults = []
    for error in errors:
        path = list(error["loc"])
        field = None
        if path and error["type"] != "json_invalid":
            field = excerpt(".".join(map(str, path)))
        found = _fault_for(error["type"], error.get("ctx", {}))
        row = _number_in("placings", path) or _number_in("stages", path)
        faults.append(found.at(field=field, game=_number_in("games", path), row=row))
    return faults


def _number_in(list_name: str, path: list[Any]) -> int | None:
    """Return which item of the named list an error's path points into, counted from 1, or None if it does not."""
    match path:
        case [name, int(index), *_] if name == list_name:
            return index + 1
    return None


def _fault_for(error_type: str, context: Mapping[str, Any]) -> Fault:
    """Return the fault for one of pydantic's errors, from its type and context. The fault has no location yet."""
    cause = context.get("error")
    if isinstance(cause, BadValueError):
        return cause.fault
    if "ge" in context:
        return fault("out_of_range", "This must be at least {least}.", least=context["ge"])
    if "le" in context:
        return fault("out_of_range", "This must be at most {most}.", most=context["le"])
    if "max_length" in context:
        return fault("too_long", "This is too long: the limit is {most}.", most=context["max_length"])
    if "expected" in context:
        return fault("invalid_choice", "Choose one of {choices}.", choices=context["expected"].replace(" or", ","))
    first_word, _, _ = error_type.partition("_")
    return _FAULT_BY_ERROR_TYPE.get(first_word, fault("invalid_value", "This value has the wrong form."))
