"""The matches and the byes that a draw is made of, and how they are sorted into rounds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from app.tournament.labels import Phase, Round, caseless_key, read_round, read_rounds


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
    is_casual: bool | None = None
    """Someone has said that it is outside the draw."""

    @property
    def pair(self) -> frozenset[int]:
        """Return the ids of the two players."""
        return frozenset((self.winner_id, self.loser_id))

    @property
    def is_walkover(self) -> bool:
        return self.outcome == "walkover"

    def result_for(self, player_id: int) -> str:
        """Return the result as a cross-table has it: the score with the player's own points first, or else 1 or 0."""
        won = player_id == self.winner_id
        if self.winner_score is None:
            figure = "1" if won else "0"
            return f"{figure} w.o." if self.is_walkover else figure
        if won:
            return f"{self.winner_score}–{self.loser_score}"
        return f"{self.loser_score}–{self.winner_score}"


class Bye(NamedTuple):
    """A round that a player sat out. One who `is_absent` gets nothing for it."""

    id: int
    player_id: int
    name: str
    round: str | None = None
    stage: str | None = None
    event_class: str | None = None
    is_absent: bool = False


class PlayedRound(NamedTuple):
    """The bouts of one round."""

    label: str | None
    """As the secretary wrote it."""
    bouts: list[Bout]
    depth: int | None = None
    """Only where it is known how far from the final the round is."""


def players_of(bouts: Iterable[Bout]) -> set[int]:
    """Return the ids of everyone who plays in the bouts."""
    return {player for bout in bouts for player in (bout.winner_id, bout.loser_id)}


def names_of(bouts: Sequence[Bout]) -> dict[int, str]:
    """Return the name of everyone who plays in the bouts, by player id."""
    return {bout.winner_id: bout.winner for bout in bouts} | {bout.loser_id: bout.loser for bout in bouts}


def bouts_in(rounds: Iterable[PlayedRound]) -> list[Bout]:
    """Return the bouts of all the rounds, as one list."""
    return [bout for played in rounds for bout in played.bouts]


def has_anyone_twice_in_a_round(rounds: Iterable[PlayedRound]) -> bool:
    """Return whether any player has two bouts in one of the rounds."""
    return any(len(players_of(played.bouts)) < 2 * len(played.bouts) for played in rounds)


def round_key(label: str | None) -> object:
    """Return a key that is equal for two spellings of one round."""
    return read_round(label) or caseless_key(label)


def rounds_of(bouts: Sequence[Bout]) -> dict[int, Round]:
    """Return each bout's round by bout id, for the bouts whose label says something of the order."""
    rounds = read_rounds(bout.round for bout in bouts)
    return {bout.id: rounds[bout.round] for bout in bouts if bout.round in rounds}


def has_named_rounds(bouts: Sequence[Bout]) -> bool:
    """Return whether any of the bouts is in a named knockout round, such as the semi-final."""
    return any(each.phase is Phase.KNOCKOUT for each in rounds_of(bouts).values())


def has_only_named_rounds(bouts: Iterable[Bout]) -> bool:
    """Return whether every bout is in a named knockout round. Each label is read by itself."""
    return all(has_named_rounds([bout]) for bout in bouts)


def in_order_of_play(bouts: Sequence[Bout], rounds: Mapping[int, Round]) -> Sequence[Bout]:
    """Return the bouts sorted by round if all of them have one, and otherwise as they are."""
    if all(bout.id in rounds for bout in bouts):
        return sorted(bouts, key=lambda bout: rounds[bout.id])
    return bouts


def in_rounds(bouts: Sequence[Bout]) -> list[PlayedRound]:
    """Group the bouts into rounds. Those whose order is known come first, and then the others in the order played."""
    rounds = rounds_of(bouts)
    by_round: dict[object, list[Bout]] = defaultdict(list)
    with_round = [bout for bout in bouts if bout.id in rounds]
    for bout in sorted(with_round, key=lambda bout: rounds[bout.id]):
        by_round[rounds[bout.id]].append(bout)
    for bout in bouts:
        if bout.id not in rounds:
            by_round[caseless_key(bout.round)].append(bout)
    return [PlayedRound(played[0].round, played) for played in by_round.values()]
