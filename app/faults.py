"""How every layer says what is wrong or asks what is meant: a stable code, and a sentence to translate later."""

import copyreg
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from string import Formatter
from typing import Any, Literal, Self

Severity = Literal["error", "warning"]
QuestionCode = Literal[
    "already_stored",
    "anonymised",
    "behind_checkpoint",
    "edited_row",
    "left_the_file",
    "long_ago",
    "newest_first",
    "past_midnight",
    "remembered_name",
    "repeated_player",
    "same_evening",
    "same_matches",
    "seats_swapped",
    "similar_name",
    "transcript_differs",
    "two_clubs",
    "unfinished_event",
    "unread_remark",
    "unusual_score",
    "winner_assumed",
]
"""What `accept` can answer."""


class _Filler(Formatter):
    def __init__(self, translate: Callable[[str], str], show: Callable[[Any], str]) -> None:
        self.translate, self.show = translate, show

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Phrase):
            return value.render(self.translate, self.show)
        if not format_spec:
            return self.show(value)
        one, many = format_spec.split("|")
        if "#" in many:
            number = _IN_WORDS[value].render(self.translate) if value in _IN_WORDS else self.show(value)
            return one if value == 1 else many.replace("#", number)
        return f"{self.show(value)} {one if value == 1 else many}"


@dataclass(frozen=True, slots=True)
class Phrase:
    """An English template with its values. `{n:point|points}` gives "1 point" or "2 points".

    With `#` the forms are whole phrases: `{n:last year|last # years}` gives "last year" or "last two years".
    """

    template: str
    values: Mapping[str, Any] = dataclasses.field(hash=False)

    def render(self, translate: Callable[[str], str] = str, show: Callable[[Any], str] = str) -> str:
        template = translate(self.template)
        return _Filler(translate, show).vformat(template, (), self.values) if self.values else template

    def __str__(self) -> str:
        return self.render()


def phrase(template: str, /, **values: Any) -> Phrase:
    """Mark a text for translation."""
    return Phrase(template, values)


def join_phrases(parts: Sequence[Phrase | str], between: str = " ") -> Phrase:
    return Phrase(between.join(f"{{s{n}}}" for n in range(len(parts))), {f"s{n}": x for n, x in enumerate(parts)})


_IN_WORDS = {2: phrase("two"), 3: phrase("three"), 4: phrase("four"), 5: phrase("five")}


@dataclass(frozen=True, slots=True)
class Choice:
    """An answer: the same request is sent again, with this parameter."""

    label: Phrase
    parameter: str
    value: str
    is_for_all: bool = False
    """Whether it answers every question of its kind."""


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing that is wrong or doubtful, and where it stands in the input. With choices, it is a question."""

    code: str
    text: Phrase
    severity: Severity = "error"
    field: str | None = None
    row: int | None = None
    game: int | None = None
    line: int | None = None
    choices: tuple[Choice, ...] = ()
    is_answered: bool = False
    """A page goes on showing such a question, so that the answer can be changed."""

    @property
    def message(self) -> str:
        return self.text.render()

    @property
    def mark(self) -> str:
        """The same whenever this very question is asked."""
        return sha256(f"{self.code} {self.message}".encode(errors="replace")).hexdigest()[:12]

    def at(self, **place: Any) -> Self:
        """The same fault with its `field`, `row`, `game` or `line` set."""
        return replace(self, **place)

    def offering(self, *choices: Choice, accept: Phrase | None = None, is_answered: bool = False) -> Self:
        """The same fault as a question. `accept` is the label of the answer "it is right as it stands"."""
        as_it_stands = [Choice(accept, "accept", self.code, is_for_all=True)] if accept else []
        return replace(self, choices=(*choices, *as_it_stands), is_answered=is_answered)


def fault(code: str, template: str, /, *, field: str | None = None, **values: Any) -> Fault:
    return Fault(code, Phrase(template, values), "error", field)


def warning(code: str, template: str, /, *, field: str | None = None, **values: Any) -> Fault:
    return Fault(code, Phrase(template, values), "warning", field)


def question(code: QuestionCode, template: str, /, **values: Any) -> Fault:
    """For `Writing.ask`, once it is `offering` its choices."""
    return Fault(code, Phrase(template, values))


def questions_among(faults: Iterable[Fault]) -> list[Fault]:
    """One that stands in many rows is asked once."""
    found: dict[object, Fault] = {}
    for each in faults:
        if each.choices:
            found.setdefault((each.code, each.text, each.choices), each)
    return list(found.values())


def unanswered(questions: Iterable[Fault]) -> list[Fault]:
    return [each for each in questions if not each.is_answered]


def message_with_location(found: Fault) -> str:
    """A fault's message, with its place in front."""
    place = [f"{name} {value}" for name in ("row", "game", "line") if (value := getattr(found, name))]
    if found.field and not place:
        place = [found.field]
    return f"{', '.join(place)}: {found.message}" if place else found.message


class BadValueError(ValueError):
    """One value cannot be used. Whoever catches this knows the field or the row."""

    def __init__(self, found: Fault) -> None:
        super().__init__(found.message)
        self.fault = found


class RefusalError(Exception):
    """A request was not carried out, and nothing was stored. The subclass says what kind of no it is."""

    retry_after: int | None = None
    """Seconds, where they are known."""

    def __init__(self, *faults: Fault, count: int | None = None) -> None:
        super().__init__(faults[0].message)
        self.faults = faults
        self.count = count or len(faults)
        """How many faults there are, where `faults` holds only the first ones."""
        self.questions = questions_among(faults)

    def __reduce__(self) -> tuple[Any, ...]:
        """For the way back from the helper process. A subclass may take other arguments, so none is called."""
        return copyreg.__newobj__, (type(self), *self.args), vars(self)  # type: ignore[attr-defined]


class InvalidError(RefusalError):
    """The input breaks a rule."""


class UnauthenticatedError(RefusalError):
    """Nobody is signed in, or the token or password is wrong."""


class ForbiddenError(RefusalError):
    """The user has the wrong role or club."""


class NotFoundError(RefusalError):
    """There is no such thing."""


class ConflictError(RefusalError):
    """The input is sound, but clashes with what is stored."""


class NeedsAnswerError(ConflictError):
    """The input has two meanings, and someone must say which."""

    def __init__(self, questions: Sequence[Fault]) -> None:
        super().__init__(replace(unanswered(questions)[0], code="needs_answer"))
        self.questions = list(questions)


class StaleError(RefusalError):
    """Someone else changed the thing since it was read."""


class TooLargeError(RefusalError):
    """The input is over a limit of size."""


class TooManyTriesError(RefusalError):
    """Signing in is paused, or an address has used up its allowance."""


class UnavailableError(RefusalError):
    """The database is busy, full or away, or too many are waiting. Trying again later may work."""


@contextmanager
def about_field(name: str) -> Iterator[None]:
    """Lay any refused input at the door of this field."""
    try:
        yield
    except InvalidError as error:
        raise InvalidError(*(each.at(field=name) for each in error.faults)) from None


def refuse_errors(faults: Iterable[Fault]) -> list[Fault]:
    """Raise all the errors among `faults` at once, or return the warnings."""
    found = list(faults)
    if errors := [each for each in found if each.severity == "error"]:
        raise InvalidError(*errors)
    return found


def excerpt(text: object, limit: int = 60) -> str:
    """A piece of someone's input that is short and safe to quote in a message."""
    whole = str(text)
    shown = "".join(letter if letter.isprintable() else " " for letter in whole[:limit]).strip()
    return shown + "…" if len(whole) > limit else shown
