"""How one drawn stage stands: who is out of it, who is left, whether it is finished, and the order of its players."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from app.tournament.bouts import Bout, players_of
from app.tournament.drawing.programme import StageRules
from app.tournament.pairings import Pairing
from app.tournament.places import Places, rank

_BETWEEN_ROUNDS = 0.5
_ROUND_NAMES = ("Finale", "Semifinale", "Kvartfinale")
"""By their distance from the final. Matches keep their labels in the federation's own language."""


@dataclass(frozen=True)
class StagePlay:
    """One stage with its pairings. Each property works out one fact about them, once."""

    rules: StageRules
    pairings: Sequence[Pairing]
    """In the order of the rounds."""
    withdrawn: Sequence[int]
    """In the order in which they left."""
    due: frozenset[int] | None = None
    """Who belongs in it, where that follows from another stage. None where all who are seated do."""
    newcomers: frozenset[int] = field(default_factory=frozenset)
    """Those who are to be seated in it, if they are not."""
    awaits_more: bool = False
    """Another stage may yet put someone out who drops into it."""

    # The pairings

    @cached_property
    def players(self) -> set[int]:
        """Return everyone who has a seat in it."""
        return {player for pairing in self.pairings for player in pairing.players}

    @cached_property
    def unseated(self) -> set[int]:
        """Return those who are waiting for their first pairing in it."""
        return set(self.newcomers) - self.players - set(self.withdrawn)

    @cached_property
    def results(self) -> list[Bout]:
        """Return its matches, in the order of the rounds."""
        return [pairing.result for pairing in self.pairings if pairing.result]

    @cached_property
    def opponents(self) -> dict[int, set[int]]:
        """Return whom each player has played in it. One who has played nobody has an empty set."""
        opponents = defaultdict(set)
        for bout in self.results:
            opponents[bout.winner_id].add(bout.loser_id)
            opponents[bout.loser_id].add(bout.winner_id)
        return opponents

    @cached_property
    def open_pairings(self) -> list[Pairing]:
        """Return the pairings that are yet to be played. A table that the host has ended has none."""
        if self.rules.has_ended:
            return []
        return [pairing for pairing in self.pairings if pairing.is_open]

    @property
    def last_round(self) -> int:
        """Return the number of the last round that is drawn, or 0."""
        return self.pairings[-1].round if self.pairings else 0

    def in_round(self, number: int) -> list[Pairing]:
        """Return the pairings of one round."""
        return [pairing for pairing in self.pairings if pairing.round == number]

    def depth_of(self, number: int) -> int | None:
        """Return how far a round is from the final, which is 0. Only a bracket that has a final knows that."""
        if self.rules.method == "bracket" and not self.rules.leads_on:
            return self.last_round - number
        return None

    def label_of(self, number: int) -> str:
        """Return the label that the matches of a round get, such as 3 or Semifinale."""
        depth = self.depth_of(number)
        if depth is None:
            return str(number) if number else "Forrunde"
        if depth < len(_ROUND_NAMES):
            return _ROUND_NAMES[depth]
        return f"1/{2**depth}-finale"

    # Wins, losses and byes

    @cached_property
    def wins(self) -> Counter[int]:
        """Return each player's wins. A bye is one, except where a schedule has nobody for the player to meet."""
        counted = [pairing for pairing in self.pairings if self.rules.method != "schedule" or len(pairing.players) == 2]
        return Counter(pairing.winner_id for pairing in counted if pairing.winner_id)

    @cached_property
    def losses(self) -> Counter[int]:
        """Return each player's losses. An absence is one."""
        return Counter(player for pairing in self.pairings for player in pairing.losers)

    @cached_property
    def byes(self) -> Counter[int]:
        """Return how many pairings each player has won without a match."""
        return Counter(pairing.winner_id for pairing in self.pairings if pairing.winner_id and not pairing.result)

    # Who is out

    @cached_property
    def last_losses(self) -> dict[int, Pairing]:
        """Return the pairing that has put each player out. A table has none."""
        if self.rules.is_table:
            return {}
        losses = Counter[int]()
        last_losses: dict[int, Pairing] = {}
        for pairing in self.pairings:
            for player in pairing.losers:
                losses[player] += 1
                if losses[player] == self.rules.lives or (pairing.is_final and self.rules.has_single_final):
                    last_losses.setdefault(player, pairing)
        return last_losses

    @cached_property
    def exits(self) -> dict[int, float]:
        """Return the round in which each player went out. One who left between two rounds has a half."""
        exits: dict[int, float] = {player: pairing.round for player, pairing in self.last_losses.items()}
        if self.rules.is_table:
            return exits
        last_seats = {player: pairing for pairing in self.pairings for player in pairing.players}
        if self.rules.method == "bracket":
            for player, pairing in last_seats.items():
                has_lost_the_seat = pairing.is_decided and pairing.round < self.last_round  # By a late correction.
                if has_lost_the_seat:
                    exits.setdefault(player, pairing.round + 1)
            for player in self._no_shows & exits.keys():  # A bye takes them no further.
                exits[player] = self.pairings[0].round
            return exits

        for player in self.intruders:
            exits.setdefault(player, last_seats[player].round)
        leavers = [player for player in self.withdrawn if player in last_seats and player not in exits]
        is_nobody_left = len(exits) + len(leavers) == len(last_seats) and not (self.unseated or self.awaits_more)
        if is_nobody_left and not self.rules.leads_on:
            leavers = leavers[:-1]  # The last to leave had won by then.
        for player in leavers:
            pairing = last_seats[player]
            was_absent = player in pairing.losers and not pairing.result
            exits[player] = pairing.round if was_absent else pairing.round + _BETWEEN_ROUNDS
        return exits

    @property
    def _no_shows(self) -> set[int]:
        """Return those who have withdrawn without having played. In a later stage there are none: they came there."""
        if self.due is not None:
            return set()
        return set(self.withdrawn) - players_of(self.results)

    @cached_property
    def intruders(self) -> set[int]:
        """Return those who are seated and do not belong, as when a correction has changed who came here."""
        if self.due is None:
            return set()
        return self.players - self.due

    @cached_property
    def left(self) -> set[int]:
        """Return those who are seated, and have not been put out."""
        return self.players - self.exits.keys()

    @cached_property
    def contenders(self) -> set[int]:
        """Return those who are to play its next round, if it is drawn anew each round."""
        return (self.left | self.unseated) - set(self.withdrawn) - self.intruders

    @cached_property
    def played_when_out(self) -> list[tuple[Pairing, Pairing]]:
        """Return the pairing that put a player out, with each later one that the player has played all the same."""
        return [
            (self.last_losses[player], pairing)
            for pairing in self.pairings
            if pairing.result
            for player in pairing.players
            if player in self.last_losses and self.last_losses[player].round < pairing.round
        ]

    def is_last_chance(self, player_id: int, pairing: Pairing) -> bool:
        """Return whether a player is out if they lose an open pairing, in a stage that puts players out."""
        return self.losses[player_id] + 1 >= self.rules.lives or (pairing.is_final and self.rules.has_single_final)

    # The end, and the order

    @property
    def swiss_rounds(self) -> int:
        """Return how many rounds a Swiss has. By default they are as many as a knockout of its players would have."""
        starters = sum(len(pairing.players) for pairing in self.in_round(1))
        return self.rules.rounds or max((starters - 1).bit_length(), 1)

    @cached_property
    def is_finished(self) -> bool:
        """Return whether nothing more is to be drawn or played in it."""
        if self.awaits_more or self.open_pairings:
            return False
        if self.rules.method == "elimination":
            return len(self.contenders) <= self.rules.advance
        if self.rules.method == "swiss" and not self.rules.has_ended:
            return self.last_round >= self.swiss_rounds or len(self.contenders) < 2
        return True

    @cached_property
    def standing(self) -> Places:
        """Return everyone's order so far: by wins in a table, and otherwise by who has lasted longest."""
        if self.rules.is_table:
            wins_among_level = Counter(
                pairing.winner_id
                for pairing in self.pairings
                if pairing.winner_id and pairing.losers and self.wins[pairing.winner_id] == self.wins[pairing.losers[0]]
            )
            return rank({player: (-self.wins[player], -wins_among_level[player]) for player in self.players})
        merits = {player: (-self.exits.get(player, inf), 0) for player in self.players}
        if not self.is_finished:
            merits |= {player: (-inf, self.losses[player]) for player in self.left}
        return rank(merits)

    @cached_property
    def places(self) -> Places:
        """Return the places that can no longer change.

        Until it is finished, those are of the players who went out in a round that is over. If its winner is in doubt
        it has none.
        """
        if self.is_winner_in_doubt:
            return {}
        if self.is_finished:
            return self.standing
        if self.awaits_more or self.unseated:
            return {}
        undecided = [pairing.round for pairing in self.pairings if not pairing.is_decided]
        first_undecided = min(undecided, default=inf)
        return {player: self.standing[player] for player, exit_ in self.exits.items() if exit_ < first_undecided}

    @cached_property
    def is_winner_in_doubt(self) -> bool:
        """Return whether a correction has shown that the winner of its last match should not have been there."""
        if not self.is_finished or self.rules.leads_on:
            return False
        if self.rules.is_table:
            return any(self.standing[player] == 1 for player in self.intruders)
        should_be_out = self.intruders | {loss.losers[0] for loss, _ in self.played_when_out}
        return any(pairing.winner_id in should_be_out for pairing in self.in_round(self.last_round) if pairing.result)
