"""The matches and the byes that a draw is made of."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from app.tournament.labels import Round, caseless_key, read_round, read_rounds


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


class Bye(NamedTuple):
    """A round that a player sat out. One who `is_absent` gets nothing for it."""

    id: int
    player_id: int
    name: str
    round: str | None = None
    stage: str | None = None
    event_class: str | None = None
    is_absent: bool = False


def round_key(label: str | None) -> object:
    """Equal for two spellings of one round."""
    return read_round(label) or caseless_key(label)


def players_of(bouts: Iterable[Bout]) -> set[int]:
    return {player for bout in bouts for player in (bout.winner_id, bout.loser_id)}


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


def in_order_of_play(bouts: Sequence[Bout], rounds: Mapping[int, Round]) -> Sequence[Bout]:
    return sorted(bouts, key=lambda bout: rounds[bout.id]) if all(bout.id in rounds for bout in bouts) else bouts


def in_rounds(bouts: Sequence[Bout]) -> list[PlayedRound]:
    """In the order of their numbers, and then in the order played."""
    rounds, found = rounds_of(bouts), defaultdict(list)
    for bout in [*sorted((b for b in bouts if b.id in rounds), key=lambda b: rounds[b.id]), *bouts]:
        found[rounds.get(bout.id) or caseless_key(bout.round)].append(bout)
    return [PlayedRound(played[0].round, list(dict.fromkeys(played))) for played in found.values()]
