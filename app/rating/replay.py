"""The one function that moves ratings."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Generic, NamedTuple, TypeVar

from app.rating.formula import Formula
from app.rating.regulation import Regulation, Regulations

Result = tuple[int, int, int, int]
"""Match id, winner, loser, length."""
Rated = tuple[int, float, float, int, int, float, float]
"""Match id, then winner's and loser's rating before, experience, and rating after."""


@dataclass(slots=True)
class Career:
    """Where a player stands. Only FIBS keeps up `points`, which is the summed lengths."""

    rating: float
    matches: int = 0
    points: int = 0

    def set_to(self, rating: float, matches: int) -> None:
        """A checkpoint does not say how long its matches were, so each that we lack counts as 5 points."""
        self.points = max(self.points + 5 * (matches - self.matches), 0)
        self.rating, self.matches = rating, matches


@lru_cache(maxsize=16)
def lookup_tables(formula: Formula) -> tuple[list[float], Callable[[int], float]]:
    """The weight of each length, and K, for a loop that cannot afford to work them out for each match."""
    return [formula.weight(length) for length in range(100)], cache(formula.k_factor)


def replay(results: Iterable[Result], careers: Mapping[int, Career], formula: Formula) -> list[Rated]:
    """Rate the results in the order given, and move `careers` on. Replaying in pieces gives the very same figures."""
    rated: list[Rated] = []
    chance_at, (weights, k_factor) = formula.chance_at, lookup_tables(formula)
    for match_id, winner_id, loser_id, length in results:
        winner, loser, weight = careers[winner_id], careers[loser_id], weights[length]
        won, won_matches = winner.rating, winner.matches
        lost, lost_matches = loser.rating, loser.matches
        # The loser's chance is both what the winner's result exceeded and what the loser's fell short by.
        swing = chance_at((lost - won) * weight) * weight
        winner.rating = won_after = won + swing * k_factor(won_matches)
        loser.rating = lost_after = lost - swing * k_factor(lost_matches)
        winner.matches = won_matches + 1
        loser.matches = lost_matches + 1
        rated.append((match_id, won, lost, won_matches, lost_matches, won_after, lost_after))
    return rated


_C = TypeVar("_C", bound=Career)


class Checkpoint(NamedTuple):
    """A player's figures at the end of a day, or as an opening balance at its start. They sort as they apply."""

    holds_from: date
    is_opening: bool
    id: int
    player_id: int
    rating: float
    matches: int
    last_played: date

    @property
    def day(self) -> date:
        return self.holds_from if self.is_opening else self.holds_from - timedelta(1)


class Stretch(NamedTuple):
    """Some of a batch's matches, with their regulation and the checkpoints that come just before them."""

    regulation: Regulation
    checkpoints: list[Checkpoint]
    matches: slice


class Timeline:
    """Hands out each checkpoint once, as the batches of one replay go by."""

    def __init__(self, regulations: Regulations, checkpoints: Iterable[Checkpoint] = ()) -> None:
        self._regulations, self._ahead = regulations, deque(sorted(checkpoints))

    def stretches(self, days: Sequence[date]) -> Iterator[Stretch]:
        """`days` has the date of each match in the batch."""
        ahead, begin = self._ahead, 0
        while begin < len(days):
            day, passed = days[begin], []
            while ahead and ahead[0].holds_from <= day:
                passed.append(ahead.popleft())
            turns = self._regulations.next_change(day), ahead[0].holds_from if ahead else None
            end = min((bisect_left(days, turn, begin) for turn in turns if turn), default=len(days))
            yield Stretch(self._regulations.on(day), passed, slice(begin, end))
            begin = end

    def rest(self, day: date) -> Stretch:
        """What follows the last match, for a replay that ends on `day`."""
        passed, self._ahead = list(self._ahead), deque()
        return Stretch(self._regulations.on(day), passed, slice(0))


class Careers(Generic[_C]):
    """Where each player stands. One who has not begun has the start rating of the present stretch."""

    def __init__(self, new: Callable[[float, int], _C]) -> None:
        self.of: dict[int, _C] = {}
        self._new, self._start = new, 0.0
        self._waiting: set[int] = set()

    def add(self, player_id: int, rating: float | None, matches: int) -> None:
        """`rating` is None for a player who will begin at the regulation's start rating."""
        self.of[player_id] = self._new(self._start if rating is None else rating, matches)
        if rating is None:
            self._waiting.add(player_id)

    def enter(self, stretch: Stretch) -> None:
        for each in stretch.checkpoints:
            self._waiting.discard(each.player_id)
            self.of.setdefault(each.player_id, self._new(0, 0)).set_to(each.rating, each.matches)
        if stretch.regulation.start_rating != self._start:
            self._start = stretch.regulation.start_rating
            self._waiting = {player for player in self._waiting if not self.of[player].matches}
            for player in self._waiting:
                self.of[player].rating = self._start
