"""The facts that a match has wherever it appears: as it is sent, stored, shown, logged, exported and imported.

Who played and when is not among them, since each of those says that in its own way.
"""

from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal, NamedTuple, get_args

from app.faults import Phrase, phrase
from app.rules.result import Outcome


def _label(title: Phrase, *headings: str, name: str | None = None) -> Any:
    """Return the dataclass field for a label of a match, which is None by default.

    `headings` are what a sheet may call it besides its name. `name` is the API's, where Python cannot have that.
    """
    return field(default=None, metadata={"label": (name, title, headings)})


@dataclass(kw_only=True, eq=False)
class MatchFacts:
    """The fields that every class for a match has in common."""

    length: int
    winner_score: int | None
    loser_score: int | None
    outcome: Outcome
    rated: bool
    # The labels: text, a whole number or a flag, kept as it is given. A new one goes last, and needs a column too.
    event_class: str | None = _label(phrase("Class"), "klasse", name="class")
    stage: str | None = _label(phrase("Stage"), "fase")
    round: str | None = _label(phrase("Round"), "runde")
    casual: bool | None = _label(phrase("Outside the draw"), "utenfor trekningen")


class MatchLabel(NamedTuple):
    """The description of one label in `MatchFacts`."""

    attribute: str
    name: str
    """What the API calls it."""
    title: Phrase
    headings: tuple[str, ...]
    """What a sheet may call it besides its name."""
    kind: Literal["text", "whole", "flag"]


_KINDS: dict[type, Any] = {str: "text", int: "whole", bool: "flag"}


def _describe_label(label: Field[Any]) -> MatchLabel:
    """Return the description of a dataclass field that `_label` has made."""
    name, title, headings = label.metadata["label"]
    value_type, *_ = get_args(label.type)
    return MatchLabel(label.name, name or label.name, title, headings, _KINDS[value_type])


FACTS = tuple(fact.name for fact in fields(MatchFacts))
LABELS = tuple(_describe_label(fact) for fact in fields(MatchFacts) if fact.metadata)
FURTHER_LABELS = LABELS[3:]
"""The labels after the class, the stage and the round. They say nothing of where in its event a match belongs."""


def facts_of(match: object, **others: Any) -> dict[str, Any]:
    """Return a match's facts by name, with `others` laid over them, for building another class of match from it."""
    return {name: getattr(match, name) for name in FACTS} | others


def public_name(attribute: str) -> str:
    """Return what the API calls an attribute of a match, such as `class` for `event_class`."""
    return next((label.name for label in LABELS if label.attribute == attribute), attribute)
