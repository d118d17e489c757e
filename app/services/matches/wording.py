"""A match in words, for a question that must show which one it is about."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import date
from typing import Self

from pydantic import ConfigDict

from app.db.rows import MatchRow
from app.faults import Phrase, joined, phrase
from app.rules.facts import LABELS, MatchFacts, facts_of
from app.rules.result import Outcome
from app.services.core.fields import TimeOfDay
from app.services.ledger import time_of
from app.services.matches.views import NamedMatch

OUTCOMES = {
    "played": phrase("Played"),
    "time_loss": phrase("Lost on time"),
    "retired": phrase("Retired"),
    "walkover": phrase("Walkover"),
}


@dataclass(kw_only=True)
class ResultLine(MatchFacts):
    """A match, a report or a row, with names in place of ids."""

    __pydantic_config__ = ConfigDict(json_schema_serialization_defaults_required=True)
    played_on: date
    played_at: TimeOfDay | None
    winner: str
    loser: str
    voided: bool
    event: str | None

    @classmethod
    def of(cls, r: MatchRow, winner: str, loser: str, event: str | None) -> Self:
        rest = facts_of(r, voided=r.voided, event=event, played_at=time_of(r.played_second))
        return cls(played_on=r.played_on, winner=winner, loser=loser, **rest)

    @classmethod
    def of_match(cls, r: NamedMatch) -> Self:
        return cls.of(r, r.winner_name, r.loser_name, r.event)

    def differences(self, other: "ResultLine") -> list[str]:
        return [each.name for each in fields(self) if getattr(self, each.name) != getattr(other, each.name)]

    def in_words(self) -> Phrase:
        """Such as "Kari beat Ola 7–3, to 7, 1 March 2025, Vårcup"."""
        return joined(list(self._parts()), ", ")

    def _parts(self) -> Iterator[Phrase | str]:
        result = phrase("{winner} beat {loser}", winner=self.winner, loser=self.loser)
        yield result if self.winner_score is None else joined([result, f"{self.winner_score}–{self.loser_score}"])
        yield phrase("to {length}", length=self.length)
        yield phrase("{day}", day=self.played_on)
        if self.played_at:
            yield self.played_at.isoformat("seconds" if self.played_at.second else "minutes")
        if self.event:
            yield self.event
        yield from (joined([x.title, str(value)]) for x in LABELS if (value := getattr(self, x.attribute)))
        if self.outcome != Outcome.PLAYED:
            yield OUTCOMES[self.outcome]
        if not self.rated and self.outcome != Outcome.WALKOVER:
            yield phrase("Friendly (not rated)")
        if self.voided:
            yield phrase("Voided")


def in_words(match: NamedMatch) -> Phrase:
    return ResultLine.of_match(match).in_words()
