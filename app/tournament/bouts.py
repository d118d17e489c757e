"""The matches that a draw is made of."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from app.tournament.rounds import Round, read_rounds


class Bout(NamedTuple):
    """A match that is not voided. Walkovers and friendlies decide places as any other does."""

    id: int
    winner_id: int
    loser_id: int
    winner: str
    loser: str
    round: str | None = None
    stage: str | None = None
    event_class: str | None = None
    winner_score: int | None = None
    loser_score: int | None = None
    outcome: str = "played"
    played_on: date = date.min

    @property
    def pair(self) -> frozenset[int]:
        return frozenset((self.winner_id, self.loser_id))

    @property
    def is_walkover(self) -> bool:
        return self.outcome == "walkover"

    def result_for(self, player_id: int) -> str:
        """As a cross-table has it: the score with one's own points first, or else 1 or 0."""
        won = player_id == self.winner_id
        if self.winner_score is None:
            return f"{won:d} w.o." if self.is_walkover else f"{won:d}"
        return "–".join(map(str, (self.winner_score, self.loser_score)[:: 1 if won else -1]))


class PlayedRound(NamedTuple):
    label: str | None
    """As the secretary wrote it."""
    bouts: list[Bout]
    depth: int | None = None
    """Only where it is known how far from the final the round is."""


def rounds_of(bouts: Sequence[Bout]) -> dict[int, Round]:
    """By bout id, for the bouts whose label says something of the order."""
    meant = read_rounds(bout.round for bout in bouts)
    return {bout.id: meant[bout.round] for bout in bouts if bout.round in meant}
