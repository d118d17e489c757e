"""The replay, which is the one function that moves ratings, and the timeline that leads it through the years.

Regulations change and checkpoints set ratings, but only between two days. So a `Timeline` cuts the matches into
stretches. `Careers.enter` applies what happens before a stretch, and within it only `replay` moves a rating.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Generic, NamedTuple, TypeVar

from app.rating.formula import Formula
from app.rating.regulation import Regulation, Regulations

# These two are plain tuples, since a replay handles a million of them.
Result = tuple[int, int, int, int]
"""A match to rate: its id, the winner's id, the loser's id and the length."""
Rated = tuple[int, float, float, int, int, float, float]
"""A rated match: its id, and then the winner's and the loser's rating before, experience, and rating after."""


@dataclass(slots=True)
class Career:
    """A player's rating and number of matches, at some point in a replay."""

    rating: float
    matches: int = 0
    points: int = 0
    """The summed lengths of the matches. Only the FIBS formula keeps it up."""

    def set_to(self, rating: float, matches: int) -> None:
        """Set the rating and the number of matches, as a checkpoint does.

        A checkpoint does not say how long its matches were, so each one that we lack counts as 5 points.
        """
        self.points = max(self.points + 5 * (matches - self.matches), 0)
        self.rating = rating
        self.matches = matches


CareerT = TypeVar("CareerT", bound=Career)


def replay(results: Iterable[Result], careers: Mapping[int, Career], formula: Formula) -> list[Rated]:
    """Rate the results in the order given, update `careers`, and return each match's figures.

    Replaying in pieces gives the very same figures.
    """
    rated: list[Rated] = []
    chance_at = formula.chance_at
    weights, k_factor = lookup_tables(formula)
    for match_id, winner_id, loser_id, length in results:
        winner, loser = careers[winner_id], careers[loser_id]
        winner_before, loser_before = winner.rating, loser.rating
        winner_matches, loser_matches = winner.matches, loser.matches
        weight = weights[length]
        # The loser's chance is both what the winner's result exceeded and what the loser's fell short by.
        swing = chance_at((loser_before - winner_before) * weight) * weight
        winner.rating = winner_after = winner_before + swing * k_factor(winner_matches)
        loser.rating = loser_after = loser_before - swing * k_factor(loser_matches)
        winner.matches = winner_matches + 1
        loser.matches = loser_matches + 1
        rated.append((match_id, winner_before, loser_before, winner_matches, loser_matches, winner_after, loser_after))
    return rated


@lru_cache(maxsize=16)
def lookup_tables(formula: Formula) -> tuple[list[float], Callable[[int], float]]:
    """Return the formula's weights by length and a cached `k_factor`, for a loop that cannot afford to compute them."""
    return [formula.weight(length) for length in range(100)], cache(formula.k_factor)


class Checkpoint(NamedTuple):
    """A player's figures at the end of a day, or as an opening balance at its start. They sort as they apply."""

    holds_from: date
    """The first day whose matches come after it."""
    is_opening: bool
    id: int
    player_id: int
    rating: float
    matches: int
    last_played: date

    @property
    def day(self) -> date:
        """Return the day that the checkpoint is dated: `holds_from` for an opening balance, else the day before."""
        if self.is_opening:
            return self.holds_from
        return self.holds_from - timedelta(1)


class Stretch(NamedTuple):
    """Some of a batch's matches, with their regulation and the checkpoints that come just before them."""

    regulation: Regulation
    checkpoints: list[Checkpoint]
    matches: slice


class Timeline:
    """Cuts the batches of one replay into stretches, and hands out each checkpoint once as they go by."""

    def __init__(self, regulations: Regulations, checkpoints: Iterable[Checkpoint] = ()) -> None:
        self._regulations = regulations
        self._checkpoints_ahead = deque(sorted(checkpoints))

    def stretches(self, days: Sequence[date]) -> Iterator[Stretch]:
        """Yield the stretches of the next batch, and use up their checkpoints. `days` has the date of each match."""
        begin = 0
        while begin < len(days):
            day = days[begin]
            checkpoints = self._take_checkpoints_until(day)
            next_change = self._next_change(day)
            end = len(days)
            if next_change:
                end = bisect_left(days, next_change, begin)
            yield Stretch(self._regulations.on(day), checkpoints, slice(begin, end))
            begin = end

    def rest(self, day: date) -> Stretch:
        """Return a last stretch with no matches, which uses up the checkpoints left. The replay ends on `day`."""
        checkpoints = self._take_checkpoints_until(date.max)
        return Stretch(self._regulations.on(day), checkpoints, slice(0))

    def _take_checkpoints_until(self, day: date) -> list[Checkpoint]:
        """Remove and return the checkpoints, which set players' ratings, that hold before the matches of `day`."""
        taken = []
        while self._checkpoints_ahead and self._checkpoints_ahead[0].holds_from <= day:
            taken.append(self._checkpoints_ahead.popleft())
        return taken

    def _next_change(self, day: date) -> date | None:
        """Return the first day after `day` from which a new regulation or a checkpoint holds, if there is one."""
        next_regulation = self._regulations.next_change(day)
        if not self._checkpoints_ahead:
            return next_regulation
        return min(self._checkpoints_ahead[0].holds_from, next_regulation or date.max)


class Careers(Generic[CareerT]):
    """Every player's career in one replay. One who has not begun has the start rating of the present stretch."""

    def __init__(self, new: Callable[[float, int], CareerT]) -> None:
        self.of: dict[int, CareerT] = {}
        """The careers, by player id."""
        self._new_career = new
        self._start_rating = 0.0
        self._at_start_rating: set[int] = set()
        """The players who follow the regulations' start rating, and may not have played yet."""

    def add(self, player_id: int, rating: float | None, matches: int) -> None:
        """Add a player's career. `rating` is None for one who will begin at the regulation's start rating."""
        if rating is None:
            rating = self._start_rating
            self._at_start_rating.add(player_id)
        self.of[player_id] = self._new_career(rating, matches)

    def enter(self, stretch: Stretch) -> None:
        """Apply a stretch's checkpoints, and give its start rating to the players who have not begun."""
        for checkpoint in stretch.checkpoints:
            self._at_start_rating.discard(checkpoint.player_id)
            career = self.of.setdefault(checkpoint.player_id, self._new_career(0, 0))
            career.set_to(checkpoint.rating, checkpoint.matches)
        if stretch.regulation.start_rating != self._start_rating:
            self._start_rating = stretch.regulation.start_rating
            self._at_start_rating = {player for player in self._at_start_rating if not self.of[player].matches}
            for player in self._at_start_rating:
                self.of[player].rating = self._start_rating
