"""Who leads the official list, followed from day to day without making each day's list."""

from collections.abc import Callable
from datetime import date
from heapq import heappop, heappush

from app.rating.formula import round_as_printed

Standing = tuple[float, int, date]
"""A player's rating, number of matches and day last played."""
IsListed = Callable[[int, Standing], bool]
"""Says whether a player with this id and standing is on one day's list."""


class Leaders:
    """Every player's standing, with a heap of those who may lead the list.

    A player stands in the heap under a *bound*, which is never below their rating. It is lowered only when they come to
    the top, so most matches leave the heap alone.

    A player who is found to be off the list leaves the heap, and comes back with a new standing. Whoever knows of
    another way onto the list, such as a new regulation, calls `reconsider_everyone`.
    """

    def __init__(self) -> None:
        self.standings: dict[int, Standing] = {}
        self._bounds: dict[int, float] = {}
        self._heap: list[tuple[float, int]] = []
        """Each entry is a bound, negated, and a player's id. It is outdated once the player has another bound."""

    def update(self, standings: dict[int, Standing]) -> None:
        """Give some players new standings, by id."""
        self.standings.update(standings)
        bounds = self._bounds
        for player_id, (rating, _, _) in standings.items():
            if player_id not in bounds or rating > bounds[player_id]:
                self._enter(player_id)

    def reconsider_everyone(self) -> None:
        """Put every player who has left the heap back in it."""
        for player_id in self.standings.keys() - self._bounds.keys():
            self._enter(player_id)

    def find(self, is_listed: IsListed) -> list[int]:
        """Return the ids of the listed players who have the highest rating as it is printed."""
        leader_ids: list[int] = []
        highest = None
        while self._heap:
            negated, player_id = self._heap[0]
            bound = -negated
            if leader_ids and round_as_printed(bound) != highest:
                break
            heappop(self._heap)
            if self._bounds.get(player_id) != bound:
                continue
            del self._bounds[player_id]
            standing = self.standings[player_id]
            rating, _, _ = standing
            if rating < bound:
                self._enter(player_id)
            elif is_listed(player_id, standing):
                leader_ids.append(player_id)
                highest = round_as_printed(rating)
        for player_id in leader_ids:
            self._enter(player_id)
        return leader_ids

    def _enter(self, player_id: int) -> None:
        """Put a player in the heap, with their present rating as the bound."""
        rating, _, _ = self.standings[player_id]
        self._bounds[player_id] = rating
        heappush(self._heap, (-rating, player_id))
