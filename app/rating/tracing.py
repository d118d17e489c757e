"""Finding the few faults in the matches that would explain why our list differs from a printed one.

`suspects` estimates which changes would help. Here the likeliest are tried with the real replay, alone and together,
until the lists agree or the allowance of replays is used up. A *theory* is some suspects together.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from itertools import chain, combinations
from math import log
from operator import attrgetter
from statistics import median
from typing import NamedTuple

from app.rating.suspects import Fit, History, PrintedFigures, Suspect, find_suspects, find_swaps, measure_fit

_MOST_SUSPECTS = 10
_TRIED_OF_A_KIND = 6
_THEORIES_KEPT = 6
MOST_MISCOUNTED = 2 * _MOST_SUSPECTS
"""If the match counts are off by more in all, no theory can make the lists agree, and the search is kept short."""

# The search may rate so many matches, in at most so many replays. A large archive gets only a few replays.
_MOST_MATCHES_RATED = 5_000_000
_MOST_REPLAYS = 1500
_LARGE_ARCHIVE = 100_000
_REPLAYS_IF_LARGE = 9
_REPLAYS_FOR_A_PASS = 3
"""What one pass backwards costs, in replays."""
_RECENT_MATCHES = 20_000
"""How often two players meet is counted among so many of the last matches."""

# With these weights, a swap must take away 40 % of the squared gaps to be told of, and what mends two counts nearly
# always is told of.
_WEIGHT_OF_GAPS = 6.0
_WEIGHT_OF_A_COUNT = 5.0
_WEIGHT_OF_A_SUSPECT = 3.0

_MOST_SWAPS_COMPARED = 60
"""So many other swaps are tried in the place of each one that is suspected."""
_MOST_ALTERNATIVES = 5
_COST_OF_AN_EQUAL_FIT = _WEIGHT_OF_GAPS * log(2)
"""A swap fits about as well as the best if it leaves at most twice the squared gaps."""

_Suspects = tuple[Suspect, ...]


def trace(history: History, printed: Mapping[int, PrintedFigures], slack: float) -> list[Suspect]:
    """Return the suspects that together bring our list nearer to the printed one, the likeliest first.

    `slack` is how far rounding may have moved a printed rating.
    """
    if not history.results:
        return []
    search = _Search(history, printed, slack)
    unchanged = search.try_theory((), keep_figures=True)
    other_start = _suspect_start_rating(unchanged.fit, printed, slack)
    if other_start:
        shifted_search = _Search(history.with_change(other_start), printed, slack)
        shifted = shifted_search.try_theory((), keep_figures=True)
        if shifted.fit.squared_gaps < unchanged.fit.squared_gaps / 2:
            return [other_start, *shifted_search.with_alternatives(shifted_search.best_from(shifted))]
    return search.with_alternatives(search.best_from(unchanged))


def _suspect_start_rating(fit: Fit, printed: Mapping[int, PrintedFigures], slack: float) -> Suspect | None:
    """Return another start rating as a suspect, if most of those who began at ours are off in one direction.

    A trial replay shows how much of a shift each player keeps.
    """
    history = fit.history
    with_checkpoint = {checkpoint.player_id for checkpoint in history.checkpoints}
    newcomers = [player for player in fit.gaps if history.starts[player] is None and player not in with_checkpoint]
    if len(newcomers) < 2:
        return None
    offset = median(fit.gaps[player] for player in newcomers)
    off_the_same_way = sum(fit.gaps[player] * offset > 0 for player in newcomers)
    if abs(offset) < max(2 * slack, 1) or off_the_same_way < 0.75 * len(newcomers):
        return None
    trial = measure_fit(replace(history, shift=offset), printed)
    share_kept = {player: (fit.gaps[player] - trial.gaps[player]) / offset for player in newcomers}
    shift = median(fit.gaps[player] / share for player, share in share_kept.items() if share)
    return Suspect(gain=0.0, kind="start_rating", result=(0, 0, 0, 0), day=date.min, shift=round(shift))


class _Theory(NamedTuple):
    """Some suspects together, and how the list fits with their changes. The lower its `cost`, the likelier it is."""

    cost: float
    suspects: _Suspects
    fit: Fit


class _Search:
    """The search for the likeliest theory of one history, within an allowance of replays."""

    def __init__(self, history: History, printed: Mapping[int, PrintedFigures], slack: float) -> None:
        self._history = history
        self._printed = printed
        self._slack = slack
        self._replays_left = _replays_allowed(len(history.results))
        self._wins = Counter((winner, loser) for _, winner, loser, _ in history.results[-_RECENT_MATCHES:])

    def best_from(self, start: _Theory) -> _Theory:
        """Return the likeliest theory that can be found by adding suspects to `start`.

        A suspect that is chosen early is judged with the other faults still in the way. So the search then takes some
        suspects out again, and chooses anew.
        """
        best = self._grow(start, _MOST_SUSPECTS)
        if start.fit.miscounted > MOST_MISCOUNTED:
            return best
        untried = _with_some_left_out(best.suspects)
        while untried and self._should_go_on(best) and self._replays_left > 4 * _TRIED_OF_A_KIND:
            smaller = self.try_theory(untried.pop(0), keep_figures=True)
            regrown = self._grow(smaller, len(best.suspects) + 1)
            if regrown.cost < best.cost - 0.1:
                best = regrown
                untried = _with_some_left_out(best.suspects)
        return self._with_overlooked_swap(best)

    def _with_overlooked_swap(self, best: _Theory) -> _Theory:
        """Spend the replays that are left on every swap that may help, and return the best theory with one or none.

        The estimates undervalue a swap between two who have played much since.
        """
        if best.fit.miscounted or len(best.suspects) >= _MOST_SUSPECTS or not self._should_go_on(best):
            return best
        swaps = find_swaps(self.try_theory(best.suspects, keep_figures=True).fit)
        self._replays_left -= _REPLAYS_FOR_A_PASS
        tried = (self.try_theory((*best.suspects, swap)) for swap in swaps[: self._replays_left])
        return min(chain([best], tried), key=attrgetter("cost"))

    def with_alternatives(self, theory: _Theory) -> list[Suspect]:
        """Return the theory's suspects, with each swap replaced by the best one for its place, and its alternatives.

        Matches of one pair move the list in nearly the same way, so the estimates cannot tell them apart, and often the
        replay cannot either. This has an allowance of its own, which is half that of the search.
        """
        suspects = list(theory.suspects)
        places = [place for place, suspect in enumerate(suspects) if suspect.kind == "swapped"]
        for place in places:
            replays = _replays_allowed(len(self._history.results)) // (2 * len(places)) - _REPLAYS_FOR_A_PASS - 2
            if replays > 0:
                others = (*suspects[:place], *suspects[place + 1 :])
                suspects[place] = self._best_swap(others, suspects[place], min(replays, _MOST_SWAPS_COMPARED))
        return suspects

    def _best_swap(self, others: _Suspects, swap: Suspect, most_tried: int) -> Suspect:
        """Return the swap that fits best beside the `others`, with those that fit about as well as its alternatives.

        The matches of `swap`'s own pair are tried first.
        """
        estimated = find_swaps(self.try_theory(others, keep_figures=True).fit)
        rivals = [rival for rival in estimated if rival.result != swap.result]
        rivals.sort(key=lambda rival: rival.players != swap.players)
        costs = {each: self.try_theory((*others, each)).cost for each in (swap, *rivals[:most_tried])}
        best, *rest = sorted(costs, key=costs.__getitem__)
        about_as_good = [rival for rival in rest if costs[rival] <= costs[best] + _COST_OF_AN_EQUAL_FIT]
        return best._replace(alternatives=tuple(about_as_good[:_MOST_ALTERNATIVES]))

    def try_theory(self, suspects: _Suspects, *, keep_figures: bool = False) -> _Theory:
        """Replay the history with the suspects' changes, and return the theory with its cost. It uses up one replay."""
        self._replays_left -= 1
        history = self._history
        for suspect in suspects:
            history = history.with_change(suspect)
        fit = measure_fit(history, self._printed, keep_figures=keep_figures)
        rounding = len(self._printed) * self._slack**2 / 3
        cost_of_misfit = _WEIGHT_OF_GAPS * log(fit.squared_gaps + rounding) + _WEIGHT_OF_A_COUNT * fit.miscounted
        cost_of_suspects = sum(self._cost_of(suspect) for suspect in suspects)
        return _Theory(cost_of_misfit + cost_of_suspects, suspects, fit)

    def _cost_of(self, suspect: Suspect) -> float:
        """Return what a suspect adds to a theory's cost. A missing match costs less between two who often meet."""
        if suspect.kind != "missing":
            return _WEIGHT_OF_A_SUSPECT
        _, winner, loser, _ = suspect.result
        meetings = self._wins[winner, loser] + self._wins[loser, winner]
        return _WEIGHT_OF_A_SUSPECT + (2 - log(min(meetings, 50) + 0.2))

    def _should_go_on(self, best: _Theory) -> bool:
        """Return whether there are replays left, and the best theory does not yet make the lists agree."""
        lists_agree = not best.fit.miscounted and all(abs(gap) <= self._slack for gap in best.fit.gaps.values())
        return self._replays_left > _REPLAYS_FOR_A_PASS and not lists_agree

    def _grow(self, start: _Theory, most_suspects: int) -> _Theory:
        """Add one suspect after another to the few likeliest theories, and return the best one that was seen.

        It stops when two more suspects have not helped.
        """
        best = start
        growing = [start]
        while growing and self._should_go_on(best):
            size = len(growing[0].suspects)
            if size >= min(most_suspects, len(best.suspects) + 2):
                break
            tried: list[_Theory] = []
            for theory in growing:
                if not self._should_go_on(best):
                    break
                for addition in self._choose_additions(theory):
                    tried.append(self.try_theory(theory.suspects + addition))
                best = min([best, *tried], key=attrgetter("cost"))
            growing = _likeliest(tried, _THEORIES_KEPT if size < 2 else 1)
        return best

    def _choose_additions(self, theory: _Theory) -> list[_Suspects]:
        """Return what to try adding to a theory. Finding it uses up some replays.

        Each addition is a single suspect. When few replays are left, it is several with no player in common.
        """
        fit = theory.fit
        if not fit.figures:
            fit = self.try_theory(theory.suspects, keep_figures=True).fit
        self._replays_left -= _REPLAYS_FOR_A_PASS
        groups = find_suspects(fit)
        if self._replays_left >= 2 * _TRIED_OF_A_KIND:
            return [(suspect,) for group in groups for suspect in group[:_TRIED_OF_A_KIND]]

        def priority(suspect: Suspect) -> tuple[bool, float]:
            """Return a sort key with the most gain first. Swaps go last while the counts are off, as they mend none."""
            return suspect.kind == "swapped" and fit.miscounted > 0, -suspect.gain

        unrelated: list[Suspect] = []
        for suspect in sorted(groups.doubled_or_missing + groups.swapped, key=priority):
            if all(suspect.players.isdisjoint(other.players) for other in unrelated):
                unrelated.append(suspect)
        most = min(len(unrelated), self._replays_left, _MOST_SUSPECTS)
        return [tuple(unrelated[:count]) for count in range(1, most + 1)]


def _replays_allowed(match_count: int) -> int:
    """Return how many replays the search may spend on an archive with so many matches."""
    if match_count > _LARGE_ARCHIVE:
        return _REPLAYS_IF_LARGE
    return min(_MOST_MATCHES_RATED // match_count, _MOST_REPLAYS)


def _with_some_left_out(suspects: _Suspects) -> list[_Suspects]:
    """Return every way to leave out one, two or three of the suspects, and still keep some."""
    found: list[_Suspects] = []
    for left_out in (1, 2, 3):
        if left_out < len(suspects):
            found.extend(combinations(suspects, len(suspects) - left_out))
    return found


def _likeliest(theories: Iterable[_Theory], count: int) -> list[_Theory]:
    """Return the `count` theories with the lowest cost. Of those that suspect the same pairs, only the best counts."""
    best_by_pairs: dict[object, _Theory] = {}
    for theory in sorted(theories, key=attrgetter("cost")):
        pairs = frozenset(suspect.kind_and_players for suspect in theory.suspects)
        best_by_pairs.setdefault(pairs, theory)
    return list(best_by_pairs.values())[:count]
