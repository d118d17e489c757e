"""Who leads the official list, followed from day to day without making each day's list."""

from collections.abc import Callable
from datetime import date
from heapq import heapify, heappop, heappush

from app.rating.formula import round_as_printed

Standing = tuple[float, int, date]
"""A player's rating, number of matches and day last played."""
IsListed = Callable[[int, Standing], bool]
"""Says whether a player with this id and standing is on one day's list."""


class Leaders:
    """Every player's standing, with a heap of those who may lead the list.

    A player who is found to be off the list leaves the heap, and comes back with a new standing. Whoever knows of
    another way onto the list, such as a new regulation, calls `reconsider_everyone`.
    """

    def __init__(self) -> None:
        self.standings: dict[int, Standing] = {}
        self._heap: list[tuple[float, int]] = []
        """Each entry is a rating, negated, and a player's id. It is outdated once the player has another rating."""

    def update(self, standings: dict[int, Standing]) -> None:
        """Give some players new standings, by id."""
        self.standings.update(standings)
        for player_id, (rating, _, _) in standings.items():
            heappush(self._heap, (-rating, player_id))
        if len(self._heap) > 10 * len(self.standings):
            self.reconsider_everyone()

    def reconsider_everyone(self) -> None:
        """Make the heap anew, with every player and with no outdated entry."""
        self._heap = [(-rating, player_id) for player_id, (rating, _, _) in self.standings.items()]
        heapify(self._heap)

    def find(self, is_listed: IsListed) -> list[int]:
        """Return the ids of the listed players who have the highest rating as it is printed."""
        leaders: dict[int, float] = {}
        highest = None
        while self._heap:
            negated, player_id = self._heap[0]
            printed = round_as_printed(-negated)
            if leaders and printed != highest:
                break
            heappop(self._heap)
            standing = self.standings[player_id]
            if standing[0] == -negated and is_listed(player_id, standing):
                leaders[player_id] = negated
                highest = printed
        for player_id, negated in leaders.items():
            heappush(self._heap, (negated, player_id))
        return list(leaders)
