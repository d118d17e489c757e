"""The changes to a history that might bring its list nearer to a printed one.

A *suspect* is one change: a match more, one fewer, one with the winner swapped, or another start rating. One pass
backwards through the matches estimates for all of them at once how much each would help.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from heapq import nlargest
from itertools import combinations, permutations
from typing import Literal, NamedTuple

from app.rating.formula import Formula
from app.rating.regulation import Regulations
from app.rating.replay import Career, Careers, Checkpoint, Rated, Result, Stretch, Timeline, lookup_tables, replay

SuspectKind = Literal["missing", "doubled", "swapped", "start_rating"]
_MOST_LACKING = 10
"""A missing match is looked for among so many players."""


class PrintedFigures(NamedTuple):
    rating: float
    matches: int | None


class Suspect(NamedTuple):
    """`gain` is the estimate. A match that is missing would be `result`, as the last of `day`."""

    gain: float
    kind: SuspectKind
    result: Result
    day: date
    shift: float = 0.0
    """Of the start rating."""

    @property
    def pair(self) -> tuple[SuspectKind, frozenset[int]]:
        return self.kind, frozenset(self.result[1:3])


@dataclass(frozen=True)
class History:
    """All that a replay reads, up to the day of the list."""

    starts: Mapping[int, float | None]
    regulations: Regulations
    checkpoints: Sequence[Checkpoint]
    results: list[Result]
    days: list[date]
    shift: float = 0.0
    touched: frozenset[int] = frozenset()
    """The matches that have been mended."""

    def replayed(self, figures: list[Rated] | None = None) -> tuple[dict[int, Career], list[Stretch]]:
        careers, timeline = Careers(Career), Timeline(self.regulations, self.checkpoints)
        for player, start in self.starts.items():
            careers.add(player, start, 0)
        stretches = [*timeline.stretches(self.days), timeline.rest(max(self.days[-1:], default=date.min))]
        for each in stretches:
            moved = replace(each.regulation, start_rating=each.regulation.start_rating + self.shift)
            careers.enter(each._replace(regulation=moved))
            for begin in range(0, len(some := self.results[each.matches]), 5000):
                rated = replay(some[begin : begin + 5000], careers.of, each.regulation.formula)
                if figures is not None:
                    figures += rated
        return careers.of, stretches

    def mended(self, suspect: Suspect) -> "History":
        if suspect.kind == "start_rating":
            return replace(self, shift=suspect.shift)
        results, days = list(self.results), list(self.days)
        if suspect.kind == "missing":
            results.insert(place := bisect_right(days, suspect.day), suspect.result)
            days.insert(place, suspect.day)
        elif suspect.kind == "doubled":
            del days[place := results.index(suspect.result)], results[place]
        else:
            match_id, winner, loser, length = suspect.result
            results[results.index(suspect.result)] = match_id, loser, winner, length
        return replace(self, results=results, days=days, touched=self.touched | {suspect.result[0]})


class Fit:
    """How far one history's list is from the printed one. `gaps` and `lacking` are the printed figures less ours."""

    def __init__(self, history: History, printed: Mapping[int, PrintedFigures], *, keep: bool = False) -> None:
        self.history, self.figures = history, list[Rated]()
        careers, self.stretches = history.replayed(self.figures if keep else None)
        self.gaps = {player: each.rating - careers[player].rating for player, each in printed.items()}
        self.lacking = {key: x.matches - careers[key].matches for key, x in printed.items() if x.matches is not None}
        self.squares, self.miscounted = (
            sum(gap * gap for gap in self.gaps.values()),
            sum(map(abs, self.lacking.values())),
        )


class _Moment(NamedTuple):
    """A player after their last match of a day, and what a change of their rating then would do to the list."""

    rating: float
    matches: int
    pull: float
    """How much it would close the gaps, for each point."""
    lasting: float
    """The share of it that the player would have left."""


def _gain(pull: float, lasting: float, change: float) -> float:
    """The fall in the squared gaps, if small changes add up."""
    return change * (2 * pull - lasting * lasting * change)


class Estimates:
    """One pass backwards, and the suspects that it points to."""

    def __init__(self, fit: Fit) -> None:
        self._fit, self._history = fit, fit.history
        self._pull = dict.fromkeys(fit.history.starts, 0.0) | fit.gaps
        self._lasting = dict.fromkeys(fit.history.starts, 0.0) | dict.fromkeys(fit.gaps, 1.0)
        may_lack = (player for player in fit.gaps if fit.lacking.get(player, 1) > 0)
        self._moments: dict[int, dict[date, _Moment]] = {
            player: {} for player in nlargest(_MOST_LACKING, may_lack, key=lambda each: abs(fit.gaps[each]))
        }
        self._surplus = {player for player, count in fit.lacking.items() if count < 0}
        self._swaps: list[tuple[float, int]] = []
        self._doubles: list[tuple[float, int]] = []
        for stretch in reversed(fit.stretches):
            self._go_back(stretch.regulation.formula, range(len(fit.figures))[stretch.matches])
            for each in stretch.checkpoints:
                self._pull[each.player_id] = self._lasting[each.player_id] = 0.0

    def _go_back(self, formula: Formula, places: range) -> None:
        pull, lasting, moments, surplus = self._pull, self._lasting, self._moments, self._surplus
        results, figures, is_counted = self._history.results, self._fit.figures, bool(self._fit.lacking)
        (weights, k_factor), scale, least = lookup_tables(formula), formula.scale, self._fit.squares / 200
        for place in reversed(places):
            _, winner, loser, length = results[place]
            _, won, lost, won_matches, lost_matches, won_after, lost_after = figures[place]
            pull_w, pull_l, left_w, left_l = pull[winner], pull[loser], lasting[winner], lasting[loser]
            if winner in moments or loser in moments:
                self._note(place)
            weight = weights[length]
            step_w, step_l = k_factor(won_matches) * weight, k_factor(lost_matches) * weight
            if (towards := pull_l * step_l - pull_w * step_w) > least:
                self._swaps.append((_gain(pull_w, left_w, -step_w) + _gain(pull_l, left_l, step_l), place))
            if winner in surplus or loser in surplus or (towards > least and not is_counted):
                gain = _gain(pull_w, left_w, won - won_after) + _gain(pull_l, left_l, lost - lost_after)
                self._doubles.append((gain, place))
            reach = abs(won - lost) * weight + scale
            slope = 0.5 * scale * weight / (reach * reach)  # Of the chance, for each point of the difference.
            pull[winner], pull[loser] = pull_w + slope * towards, pull_l - slope * towards
            lasting[winner], lasting[loser] = left_w - left_w * slope * step_w, left_l - left_l * slope * step_l

    def _note(self, place: int) -> None:
        figures = self._fit.figures[place]
        for side, player in enumerate(self._history.results[place][1:3]):
            if player in self._moments:
                moment = _Moment(
                    figures[5 + side], int(figures[3 + side]) + 1, self._pull[player], self._lasting[player]
                )
                self._moments[player].setdefault(self._history.days[place], moment)

    def _stored(self, kind: SuspectKind, found: list[tuple[float, int]]) -> Iterator[Suspect]:
        results, days, touched = self._history.results, self._history.days, self._history.touched
        return (
            Suspect(gain, kind, results[n], days[n]) for gain, n in nlargest(200, found) if results[n][0] not in touched
        )

    def _has_a_twin(self, place: int) -> bool:
        results, days = self._history.results, self._history.days
        earlier = range(place - 1, max(place - 200, -1), -1)
        return any(results[n][1:] == results[place][1:] and days[n] == days[place] for n in earlier)

    def _doubled(self, *, by_half: bool) -> Iterator[Suspect]:
        """A match that stands twice on one day goes before others.

        `by_half` are those in which only one has a match too many. The other may also have lost one.
        """
        lacking, results = self._fit.lacking, self._history.results
        possible = [x for x in self._doubles if any(lacking.get(key, -1) >= 0 for key in results[x[1]][1:3]) == by_half]
        twins = [each for each in nlargest(300, possible) if self._has_a_twin(each[1])]
        return self._stored("doubled", twins or possible * (bool(lacking) and not by_half))

    def _missing(self) -> Iterator[Suspect]:
        """For each pair, the best of the days on which both played, or if there is none, on which one did."""
        lengths = Counter(each[3] for each in self._history.results[:: len(self._history.results) // 500 + 1])
        for pair in combinations((player for player, own in self._moments.items() if own), 2):
            own = [self._moments[player] for player in pair]
            days = sorted(own[0].keys() & own[1].keys()) or sorted(own[0].keys() | own[1].keys())
            played, found = [sorted(each) for each in own], list[Suspect]()
            for day in days[:: len(days) // 60 + 1]:
                then = {x: own[n][played[n][max(bisect_right(played[n], day) - 1, 0)]] for n, x in enumerate(pair)}
                found += (
                    self._as_won(day, then, one, other, x)
                    for one, other in permutations(pair)
                    for x, _ in lengths.most_common(2)
                )
            yield max(found)

    def _as_won(self, day: date, then: Mapping[int, _Moment], winner: int, loser: int, length: int) -> Suspect:
        formula, one, other = self._history.regulations.on(day).formula, then[winner], then[loser]
        won = formula.stakes(one.rating, other.rating, length, one.matches).if_won
        lost = formula.stakes(other.rating, one.rating, length, other.matches).if_lost
        gain = _gain(one.pull, one.lasting, won) + _gain(other.pull, other.lasting, lost)
        return Suspect(gain, "missing", (0, winner, loser, length), day)

    def suspects(self) -> list[list[Suspect]]:
        """By kind. Each has the likeliest first, and at most two for a pair."""
        found, seen = [], Counter[object]()
        for group in (
            [*self._doubled(by_half=False), *self._missing()],
            list(self._stored("swapped", self._swaps)),
            list(self._doubled(by_half=True)) if self._moments else [],
        ):
            found.append([x for x in sorted(group, reverse=True) if not seen.update([x.pair]) and seen[x.pair] <= 2])
        return found
