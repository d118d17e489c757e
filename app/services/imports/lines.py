"""Rows and matches as a receipt lists them, side by side."""

from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Literal, Self

from app.formats.sheets.results import Result
from app.names import label_key
from app.rules.result import Outcome
from app.services.core.fields import TimeOfDay
from app.services.ledger.order import time_of
from app.services.matches import NamedMatch
from app.tournament.rounds import read_round

EditChoice = Literal["keep", "correct", "add"]


@dataclass(frozen=True, slots=True)
class ResultLine:
    played_on: date
    played_at: TimeOfDay | None
    winner: str
    loser: str
    length: int
    winner_score: int | None
    loser_score: int | None
    outcome: Outcome
    rated: bool
    voided: bool
    round: str | None
    event: str | None
    event_class: str | None
    stage: str | None

    @classmethod
    def of_row(cls, r: Result, winner: str, loser: str, event: str | None) -> Self:
        d = r.details
        result = d.length, d.winner_score, d.loser_score, d.outcome, d.rated, d.voided
        return cls(r.day, r.at, winner, loser, *result, d.round, event, d.event_class, d.stage)

    @classmethod
    def of_match(cls, r: NamedMatch) -> Self:
        result = r.length, r.winner_score, r.loser_score, Outcome(r.outcome), r.rated, r.voided
        return cls(
            r.played_on,
            time_of(r.played_second),
            r.winner_name,
            r.loser_name,
            *result,
            r.round,
            r.event,
            r.event_class,
            r.stage,
        )

    def over(self, old: "ResultLine") -> Self:
        """This row as a correction of `old`. A blank cell erases nothing, and a label keeps its spelling."""

        def label(ours: str | None, theirs: str | None) -> str | None:
            return theirs if ours is None or (theirs and label_key(ours) == label_key(theirs)) else ours

        is_same_round = read_round(self.round) and read_round(self.round) == read_round(old.round)
        new = replace(
            self,
            played_at=self.played_at or old.played_at,
            round=old.round if is_same_round else label(self.round, old.round),
            event=label(self.event, old.event),
            event_class=label(self.event_class, old.event_class),
            stage=label(self.stage, old.stage),
        )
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
