"""The facts that a match has in every form: as it is sent, stored, shown, logged, exported and imported.

Who played and when is not among them, since each form says that in its own way.
"""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, get_args

from app.faults import Phrase, phrase
from app.rules.result import Outcome


def _label(title: Phrase, *headings: str, name: str | None = None) -> Any:
    """`headings` are what a sheet may call it besides its name. `name` is the API's, where Python cannot have that."""
    return field(default=None, metadata={"label": (name, title, headings)})


@dataclass(kw_only=True, eq=False)
class MatchFacts:
    length: int
    winner_score: int | None
    loser_score: int | None
    outcome: Outcome
    rated: bool
    # The labels: text, a whole number or a flag, kept as it is given. A new one goes last, and needs a column too.
    event_class: str | None = _label(phrase("Class"), "klasse", name="class")
    stage: str | None = _label(phrase("Stage"), "fase")
    round: str | None = _label(phrase("Round"), "runde")


class MatchLabel(NamedTuple):
    attribute: str
    name: str
    title: Phrase
    headings: tuple[str, ...]
    kind: Literal["text", "whole", "flag"]


_KINDS: dict[type, Any] = {str: "text", int: "whole", bool: "flag"}
FACTS = tuple(each.name for each in fields(MatchFacts))
LABELS = tuple(
    MatchLabel(each.name, name or each.name, title, headings, _KINDS[get_args(each.type)[0]])
    for each in fields(MatchFacts)
    if each.metadata
    for name, title, headings in [each.metadata["label"]]
)
FURTHER_LABELS = LABELS[3:]
"""Those that say nothing of a match's place in its event."""


def facts_of(match: object, **others: Any) -> dict[str, Any]:
    """For making one form of a match from another."""
    return {name: getattr(match, name) for name in FACTS} | others


def public_name(attribute: str) -> str:
    return next((each.name for each in LABELS if each.attribute == attribute), attribute)
