"""How every layer says what is wrong, or asks what is meant.

A `Phrase` is a sentence that is translated later, when the reader's language is known. A `Fault` is a phrase with a
stable code and a location in the input, and a fault with choices is a question. Checks return faults, and a service
that will not go on raises them in a `RefusalError`.
"""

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
    "corrected_by_hand",
    "edited_row",
    "last_seat",
    "left_the_file",
    "left_the_squad",
    "long_ago",
    "newest_first",
    "not_an_entrant",
    "not_begun",
    "one_event",
    "past_midnight",
    "remembered_name",
    "removed_team",
    "repeated_player",
    "same_evening",
    "same_matches",
    "seats_swapped",
    "similar_name",
    "transcript_differs",
    "two_clubs",
    "guest_again",
    "unfinished_event",
    "unlike_pairing",
    "unread_remark",
    "unusual_score",
    "winner_assumed",
]
"""The codes of the questions that the parameter `accept` can answer."""


class _PhraseFormatter(Formatter):
    """Fills a phrase's values into its template."""

    def __init__(self, translate: Callable[[str], str], show: Callable[[Any], str]) -> None:
        self.translate = translate
        self.show = show

    def format_field(self, value: Any, format_spec: str) -> str:
        """Return one value as text. A `format_spec` gives the singular and the plural, as `Phrase` describes."""
        if isinstance(value, Phrase):
            return value.render(self.translate, self.show)
        if not format_spec:
            return self.show(value)
        singular, plural = format_spec.split("|")
        if "#" not in plural:
            noun = singular if value == 1 else plural
            return f"{self.show(value)} {noun}"
        if value == 1:
            return singular
        if value in _NUMBERS_IN_WORDS:
            return plural.replace("#", _NUMBERS_IN_WORDS[value].render(self.translate))
        return plural.replace("#", self.show(value))


@dataclass(frozen=True, slots=True)
class Phrase:
    """An English template with its values. `{n:point|points}` gives "1 point" or "2 points".

    With `#` the two are whole phrases: `{n:last year|last # years}` gives "last year" or "last two years".
    """

    template: str
    values: Mapping[str, Any] = dataclasses.field(hash=False)

    def render(self, translate: Callable[[str], str] = str, show: Callable[[Any], str] = str) -> str:
        """Return the translated template with its values filled in, each formatted by `show`."""
        template = translate(self.template)
        if not self.values:
            return template
        return _PhraseFormatter(translate, show).vformat(template, (), self.values)

    def __str__(self) -> str:
        return self.render()


def phrase(template: str, /, **values: Any) -> Phrase:
    """Return a phrase. Calling this with a literal template marks the text for translation."""
    return Phrase(template, values)


def join_phrases(parts: Sequence[Phrase | str], between: str = " ") -> Phrase:
    """Return one phrase that consists of the parts, with `between` between them."""
    values = {f"s{index}": part for index, part in enumerate(parts)}
    template = between.join("{" + name + "}" for name in values)
    return Phrase(template, values)


_NUMBERS_IN_WORDS = {2: phrase("two"), 3: phrase("three"), 4: phrase("four"), 5: phrase("five")}


@dataclass(frozen=True, slots=True)
class Choice:
    """One answer to a question. To give it, the same request is sent again with `parameter` set to `value`."""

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
        """Return the sentence in English."""
        return self.text.render()

    @property
    def mark(self) -> str:
        """Return a short digest of the code and the message, which is the same whenever this very question is asked."""
        return sha256(f"{self.code} {self.message}".encode(errors="replace")).hexdigest()[:12]

    def at(self, **location: Any) -> Self:
        """Return a copy with its `field`, `row`, `game` or `line` set."""
        return replace(self, **location)

    def offering(self, *choices: Choice, accept: Phrase | None = None, is_answered: bool = False) -> Self:
        """Return a copy that is a question with these choices.

        `accept` adds the answer "it is right as it stands", and is that answer's label.
        """
        if accept:
            choices = (*choices, Choice(accept, "accept", self.code, is_for_all=True))
        return replace(self, choices=choices, is_answered=is_answered)


def fault(code: str, template: str, /, *, field: str | None = None, **values: Any) -> Fault:
    """Return a fault that is an error. The template is marked for translation."""
    return Fault(code, Phrase(template, values), "error", field)


def warning(code: str, template: str, /, *, field: str | None = None, **values: Any) -> Fault:
    """Return a fault that is only a warning. The template is marked for translation."""
    return Fault(code, Phrase(template, values), "warning", field)


def question(code: QuestionCode, template: str, /, **values: Any) -> Fault:
    """Return the fault for a question. Give it its choices with `offering`, and pass it to `Writing.ask`."""
    return Fault(code, Phrase(template, values))


def questions_among(faults: Iterable[Fault]) -> list[Fault]:
    """Return the faults that are questions. One that stands in many rows is returned once."""
    found: dict[object, Fault] = {}
    for each in faults:
        if each.choices:
            found.setdefault((each.code, each.text, each.choices), each)
    return list(found.values())


def unanswered(questions: Iterable[Fault]) -> list[Fault]:
    """Return the questions that have no answer yet."""
    return [each for each in questions if not each.is_answered]


def message_with_location(found: Fault) -> str:
    """Return a fault's English message, with its row, game and line in front, or else its field."""
    numbers = {"row": found.row, "game": found.game, "line": found.line}
    location = ", ".join(f"{name} {number}" for name, number in numbers.items() if number) or found.field
    if not location:
        return found.message
    return f"{location}: {found.message}"


class BadValueError(ValueError):
    """One value cannot be used. Whoever catches this knows the field or the row."""

    def __init__(self, found: Fault) -> None:
        super().__init__(found.message)
        self.fault = found


class RefusalError(Exception):
    """A request was not carried out, and nothing was stored. The subclass says what kind of no it is."""

    retry_after: int | None = None
    """How many seconds to wait before trying again, where that is known."""

    def __init__(self, *faults: Fault, count: int | None = None) -> None:
        super().__init__(faults[0].message)
        self.faults = faults
        self.count = count or len(faults)
        """How many faults there are, where `faults` holds only the first ones."""
        self.questions = questions_among(faults)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the error, for its way back from the helper process.

        No constructor is called, since a subclass may take other arguments.
        """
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
    """Set this field as the location of the faults in any `InvalidError` that the block raises."""
    try:
        yield
    except InvalidError as error:
        raise InvalidError(*(each.at(field=name) for each in error.faults)) from None


def refuse_errors(faults: Iterable[Fault]) -> list[Fault]:
    """Raise one `InvalidError` with all the errors among `faults`. If there are none, return the warnings."""
    found = list(faults)
    if errors := [each for each in found if each.severity == "error"]:
        raise InvalidError(*errors)
    return found


def excerpt(text: object, limit: int = 60) -> str:
    """Return the start of someone's input, short and printable, for quoting in a message."""
    whole = str(text)
    shown = "".join(letter if letter.isprintable() else " " for letter in whole[:limit]).strip()
    if len(whole) > limit:
        return shown + "…"
    return shown
