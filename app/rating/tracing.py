"""Why does our list differ from a printed one? Find the few faults in the matches that would explain it.

The likeliest suspects are tried with the real replay, alone and together, until the lists agree or the time is up.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import reduce
from itertools import chain, combinations
from math import log
from operator import itemgetter
from statistics import median
from typing import NamedTuple

from app.rating.suspects import Estimates, Fit, History, PrintedFigures, Suspect

_MOST_SUSPECTS, _TRIED_OF_A_KIND, _THEORIES_KEPT = 10, 6, 6
MOST_MISCOUNTED = 2 * _MOST_SUSPECTS
"""If the match counts are off by more in all, no theory can make the lists agree, and the search is kept short."""
_LARGE, _REPLAYS_IF_LARGE, _MATCHES_RATED, _MOST_REPLAYS = 100_000, 9, 5_000_000, 1500
"""The search may rate so many matches, in at most so many replays. A large archive gets only a few replays."""
_PASS_BACKWARDS = 3
"""What one costs, in replays."""
_WEIGHT_OF_GAPS, _WEIGHT_OF_A_COUNT, _WEIGHT_OF_A_SUSPECT = 6.0, 5.0, 3.0
"""So a swap must take away 40 % of the squared gaps to be told of, and what mends two counts nearly always is."""


def _other_start(fit: Fit, printed: Mapping[int, PrintedFigures], slack: float) -> Suspect | None:
    """If most newcomers are off in one direction. A trial shows how much of a shift each player keeps."""
    history = fit.history
    carried = {each.player_id for each in history.checkpoints}
    newcomers = [player for player in fit.gaps if history.starts[player] is None and player not in carried]
    offset = median(fit.gaps[player] for player in newcomers) if newcomers[1:] else 0.0
    if abs(offset) < max(2 * slack, 1) or sum(fit.gaps[x] * offset > 0 for x in newcomers) < 0.75 * len(newcomers):
        return None
    tried = Fit(replace(history, shift=offset), printed)
    kept = {player: (fit.gaps[player] - tried.gaps[player]) / offset for player in newcomers}
    shift = median(fit.gaps[player] / share for player, share in kept.items() if share)
    return Suspect(0.0, "start_rating", (0, 0, 0, 0), date.min, round(shift))


class _Theory(NamedTuple):
    """Some suspects together. The lower its `doubt`, the likelier it is."""

    doubt: float
    suspects: tuple[Suspect, ...]
    fit: Fit


class _Inquiry:
    def __init__(self, history: History, printed: Mapping[int, PrintedFigures], slack: float) -> None:
        self._history, self._printed, self._slack = history, printed, slack
        count = len(history.results)
        self._replays_left = _REPLAYS_IF_LARGE if count > _LARGE else min(_MATCHES_RATED // count, _MOST_REPLAYS)
        self._met = Counter(map(itemgetter(1, 2), history.results[-20_000:]))

    def tried(self, suspects: tuple[Suspect, ...], *, keep: bool = False) -> _Theory:
        self._replays_left -= 1
        fit = Fit(reduce(History.mended, suspects, self._history), self._printed, keep=keep)
        rounding = len(self._printed) * self._slack**2 / 3
        doubt = _WEIGHT_OF_GAPS * log(fit.squares + rounding) + _WEIGHT_OF_A_COUNT * fit.miscounted
        return _Theory(doubt + sum(map(self._rarity, suspects)), suspects, fit)

    def _rarity(self, suspect: Suspect) -> float:
        """A lost match is likelier between two who often meet."""
        one, other = suspect.result[1:3]
        meetings = self._met[one, other] + self._met[other, one]
        return _WEIGHT_OF_A_SUSPECT + (2 - log(min(meetings, 50) + 0.2)) * (suspect.kind == "missing")

    def agrees(self, theory: _Theory) -> bool:
        return not theory.fit.miscounted and all(abs(gap) <= self._slack for gap in theory.fit.gaps.values())

    def _additions(self, theory: _Theory) -> list[tuple[Suspect, ...]]:
        """Single suspects, and for an archive that allows few trials, several that have no player in common."""
        fit = theory.fit if theory.fit.figures else self.tried(theory.suspects, keep=True).fit
        self._replays_left -= _PASS_BACKWARDS
        groups = Estimates(fit).suspects()
        if self._replays_left >= 2 * _TRIED_OF_A_KIND:
            return [(each,) for group in groups for each in group[:_TRIED_OF_A_KIND]]
        apart: list[Suspect] = []
        for each in sorted(chain(*groups[:2]), key=lambda x: (x.kind == "swapped" and bool(fit.miscounted), -x.gain)):
            apart += [each] if all(each.pair[1].isdisjoint(other.pair[1]) for other in apart) else []
        return [tuple(apart[: n + 1]) for n in range(min(len(apart), self._replays_left, _MOST_SUSPECTS))]

    def best_from(self, start: _Theory) -> _Theory:
        """A suspect that is chosen early is judged with the other faults still in the way. So each is chosen again."""
        best = self._grown(start, _MOST_SUSPECTS)
        untried = self._parts(best) if start.fit.miscounted <= MOST_MISCOUNTED else []
        while untried and self._may_go_on(best) and self._replays_left > 4 * _TRIED_OF_A_KIND:
            fewer = self.tried(untried.pop(0), keep=True)
            if (other := self._grown(fewer, len(best.suspects) + 1)).doubt < best.doubt - 0.1:
                best, untried = other, self._parts(other)
        return best

    @staticmethod
    def _parts(theory: _Theory) -> list[tuple[Suspect, ...]]:
        """Without one, two or three of its suspects."""
        count = len(theory.suspects)
        return [
            rest
            for kept in (count - 1, count - 2, count - 3)
            if kept > 0
            for rest in combinations(theory.suspects, kept)
        ]

    def _may_go_on(self, best: _Theory) -> bool:
        return self._replays_left > _PASS_BACKWARDS and not self.agrees(best)

    def _grown(self, start: _Theory, most: int) -> _Theory:
        """Add one suspect after another to the few likeliest theories, until two more have not helped."""
        best, level = start, [start]
        while level and len(level[0].suspects) < min(most, len(best.suspects) + 2) and self._may_go_on(best):
            tried: list[_Theory] = []
            for theory in (each for each in level if self._may_go_on(best)):
                tried += (self.tried(theory.suspects + more) for more in self._additions(theory))
                best = min([best, *tried], key=itemgetter(0))
            level = self._likeliest(tried, _THEORIES_KEPT if len(level[0].suspects) < 2 else 1)
        return best

    @staticmethod
    def _likeliest(theories: Iterable[_Theory], count: int) -> list[_Theory]:
        """Of those that suspect the same pairs, only the best."""
        found: dict[object, _Theory] = {}
        for each in sorted(theories, key=itemgetter(0)):
            found.setdefault(frozenset(suspect.pair for suspect in each.suspects), each)
        return list(found.values())[:count]


def trace(history: History, printed: Mapping[int, PrintedFigures], slack: float) -> list[Suspect]:
    """The suspects that bring our list nearer, the likeliest first. `slack` is how far rounding may move a figure."""
    if not history.results:
        return []
    inquiry = _Inquiry(history, printed, slack)
    theory, found = inquiry.tried((), keep=True), list[Suspect]()
    if start := _other_start(theory.fit, printed, slack):
        shifted = _Inquiry(history.mended(start), printed, slack)
        if (better := shifted.tried((), keep=True)).fit.squares < theory.fit.squares / 2:
            inquiry, theory, found = shifted, better, [start]
    return [*found, *inquiry.best_from(theory).suspects]
