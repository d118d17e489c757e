"""A replay through the years, in which regulations change and checkpoints set ratings.

Both happen between two days. So the matches are cut into *stretches*, and within one, only the formula moves a rating.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import Generic, NamedTuple, TypeVar

from app.rating.regulation import Regulation, Regulations
from app.rating.replay import Career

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
