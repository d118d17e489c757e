"""Rows and matches as a receipt lists them, side by side."""

from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Any, Literal, Self

from pydantic import ConfigDict

from app.formats.sheets.results import Result
from app.names import label_key
from app.rules.facts import LABELS, MatchFacts, facts_of
from app.services.core.fields import TimeOfDay
from app.services.ledger import time_of
from app.services.matches import NamedMatch
from app.tournament.rounds import read_round

EditChoice = Literal["keep", "correct", "add"]


@dataclass(kw_only=True)
class ResultLine(MatchFacts):
    __pydantic_config__ = ConfigDict(json_schema_serialization_defaults_required=True)
    played_on: date
    played_at: TimeOfDay | None
    winner: str
    loser: str
    voided: bool
    event: str | None

    @classmethod
    def of_row(cls, r: Result, winner: str, loser: str, event: str | None) -> Self:
        rest = facts_of(r.details, voided=r.details.voided, event=event)
        return cls(played_on=r.day, played_at=r.at, winner=winner, loser=loser, **rest)

    @classmethod
    def of_match(cls, r: NamedMatch) -> Self:
        rest = facts_of(r, voided=r.voided, event=r.event, played_at=time_of(r.played_second))
        return cls(played_on=r.played_on, winner=r.winner_name, loser=r.loser_name, **rest)

    def over(self, old: "ResultLine") -> Self:
        """This row as a correction of `old`. A blank cell erases nothing, and a label keeps its spelling."""

        def label(ours: Any, theirs: Any) -> Any:
            return theirs if ours is None or (theirs and label_key(str(ours)) == label_key(str(theirs))) else ours

        names = "event", *(each.attribute for each in LABELS)
        labels = {name: label(getattr(self, name), getattr(old, name)) for name in names}
        if read_round(self.round) and read_round(self.round) == read_round(old.round):
            labels["round"] = old.round
        new = replace(self, played_at=self.played_at or old.played_at, **labels)
        if self.winner_score is None and (self.winner, self.length, self.outcome) == (
            old.winner,
            old.length,
            old.outcome,
        ):
            return replace(new, winner_score=old.winner_score, loser_score=old.loser_score)
        return new

    def differences(self, other: "ResultLine") -> list[str]:
        return [each.name for each in fields(self) if getattr(self, each.name) != getattr(other, each.name)]

    def summary(self, also: list[str]) -> str:
        """Such as `Kari–Ola 7-3, 7p`, which reads in either language, with the fields in `also`."""
        score = "" if self.winner_score is None else f" {self.winner_score}-{self.loser_score}"
        shown = ("winner", "loser", "winner_score", "loser_score", "length")
        others = (f"{name}={'' if (v := getattr(self, name)) is None else v}" for name in also if name not in shown)
        return ", ".join([f"{self.winner}–{self.loser}{score}", f"{self.length}p", *others])


@dataclass(frozen=True, slots=True)
class ListedRow:
    row: int
    result: ResultLine
    match_id: int | None = None
    """The match that it equals."""


@dataclass(frozen=True, slots=True)
class EditedRow:
    row: int
    match_id: int
    old: ResultLine
    new: ResultLine
    differences: list[str]
    choice: EditChoice
    may_change: bool
    """False where another club reported the match."""


@dataclass(frozen=True, slots=True)
class MissingMatch:
    match_id: int
    result: ResultLine
    voided: bool
    may_change: bool
