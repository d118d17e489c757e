"""The changes to a history that might bring its list nearer to a printed one.

A *suspect* is one change: a match more, one fewer, one with the winner swapped, or another start rating. A player's
*gap* is the printed rating minus ours. One pass backwards through the matches estimates for all the suspects at once
how much each would shrink the squared gaps, which is its *gain*.

The pass keeps two figures for each player, on what a change of their rating at that point would do to the list.
The *pull* is how much each point of it would close the gaps, and *lasting* is the share of it that the player would
have left in the end.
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

_BATCH_SIZE = 5000
_MOST_PLAYERS_LACKING = 10
"""A missing match is looked for among so many players."""
_DAYS_SAMPLED = 60
"""A pair's missing match is tried on about so many days."""
_LENGTHS_SAMPLED = 500
"""The usual lengths are found from about so many matches."""
_MOST_STORED_SUSPECTS = 200
_MOST_CHECKED_FOR_A_TWIN = 300
_FARTHEST_TWIN = 200
"""An equal match on the same day is looked for so many matches back."""


class PrintedFigures(NamedTuple):
    """What the printed list says of one player. Some lists have no match counts."""

    rating: float
    matches: int | None


class Suspect(NamedTuple):
    """One change to the history. A match that is missing would be `result`, as the last one of `day`."""

    gain: float
    """The estimated fall in the squared gaps."""
    kind: SuspectKind
    result: Result
    day: date
    shift: float = 0.0
    """The change to the start rating."""
    alternatives: tuple["Suspect", ...] = ()
    """Other swaps that fit about as well in this one's place, the likeliest first."""

    @property
    def players(self) -> frozenset[int]:
        """Return the ids of the match's two players."""
        _, winner, loser, _ = self.result
        return frozenset((winner, loser))

    @property
    def kind_and_players(self) -> tuple[SuspectKind, frozenset[int]]:
        """Return a key that is equal for suspects of one kind between the same two players."""
        return self.kind, self.players


@dataclass(frozen=True)
class History:
    """All that a replay reads, up to the day of the list."""

    starts: Mapping[int, float | None]
    """Each player's own start rating, or None for that of the regulations."""
    regulations: Regulations
    checkpoints: Sequence[Checkpoint]
    results: list[Result]
    days: list[date]
    """The date of each result."""
    shift: float = 0.0
    """What is added to the regulations' start ratings."""
    changed_match_ids: frozenset[int] = frozenset()

    def replay_all(self, figures: list[Rated] | None = None) -> tuple[dict[int, Career], list[Stretch]]:
        """Replay the whole history, and return each player's final career, and the stretches.

        If `figures` is given, every match's figures are appended to it.
        """
        careers = Careers(Career)
        for player, start in self.starts.items():
            careers.add(player, start, 0)
        timeline = Timeline(self.regulations, self.checkpoints)
        last_day = self.days[-1] if self.days else date.min
        stretches = [*timeline.stretches(self.days), timeline.rest(last_day)]
        for stretch in stretches:
            shifted = replace(stretch.regulation, start_rating=stretch.regulation.start_rating + self.shift)
            careers.enter(stretch._replace(regulation=shifted))
            results = self.results[stretch.matches]
            for begin in range(0, len(results), _BATCH_SIZE):
                rated = replay(results[begin : begin + _BATCH_SIZE], careers.of, stretch.regulation.formula)
                if figures is not None:
                    figures.extend(rated)
        return careers.of, stretches

    def with_change(self, suspect: Suspect) -> "History":
        """Return a copy of the history in which the suspect's change is made."""
        if suspect.kind == "start_rating":
            return replace(self, shift=suspect.shift)
        results = list(self.results)
        days = list(self.days)
        match_id, winner, loser, length = suspect.result
        if suspect.kind == "missing":
            position = bisect_right(days, suspect.day)
            results.insert(position, suspect.result)
            days.insert(position, suspect.day)
        elif suspect.kind == "doubled":
            position = results.index(suspect.result)
            del results[position]
            del days[position]
        else:
            position = results.index(suspect.result)
            results[position] = (match_id, loser, winner, length)
        return replace(self, results=results, days=days, changed_match_ids=self.changed_match_ids | {match_id})


@dataclass(frozen=True)
class Fit:
    """How far one history's list is from the printed one."""

    history: History
    stretches: list[Stretch]
    figures: list[Rated]
    """Every match's figures, if they were kept."""
    gaps: dict[int, float]
    lacking: dict[int, int]
    """Each player's printed number of matches minus ours, where the list has the number."""
    squared_gaps: float
    miscounted: int
    """By how many matches the counts are off in all."""


def measure_fit(history: History, printed: Mapping[int, PrintedFigures], *, keep_figures: bool = False) -> Fit:
    """Replay the history, and return how far its list is from the printed one."""
    figures: list[Rated] = []
    careers, stretches = history.replay_all(figures if keep_figures else None)
    gaps = {player: listed.rating - careers[player].rating for player, listed in printed.items()}
    lacking = {
        player: listed.matches - careers[player].matches
        for player, listed in printed.items()
        if listed.matches is not None
    }
    squared_gaps = sum(gap * gap for gap in gaps.values())
    miscounted = sum(abs(count) for count in lacking.values())
    return Fit(history, stretches, figures, gaps, lacking, squared_gaps, miscounted)


class SuspectGroups(NamedTuple):
    """The suspects by kind. Each list has the likeliest first, and a pair has at most two suspects of a kind."""

    doubled_or_missing: list[Suspect]
    swapped: list[Suspect]
    doubled_for_one: list[Suspect]
    """Doubled matches where only one of the players has a match too many. The other may also have lost one."""


def find_suspects(fit: Fit) -> SuspectGroups:
    """Return the changes to matches that are estimated to improve the fit most. The fit must have kept its figures."""
    estimates = _Estimates(fit)
    estimates.pass_backwards()
    return estimates.suspects()


def find_swaps(fit: Fit) -> list[Suspect]:
    """Return the swaps that are estimated to improve the fit most, the likeliest first, however many a pair has."""
    estimates = _Estimates(fit)
    estimates.pass_backwards()
    return estimates.swaps()


class _Moment(NamedTuple):
    """A player after their last match of a day, and what a change of their rating then would do to the list."""

    rating: float
    matches: int
    pull: float
    lasting: float


_Candidate = tuple[float, int]
"""A stored match that may be wrong: the gain from changing it, and its position in the history."""


def _gain(pull: float, lasting: float, change: float) -> float:
    """Return the fall in the squared gaps from changing one player's rating, if small changes add up."""
    return change * (2 * pull - lasting * lasting * change)


class _Estimates:
    """What the pass backwards through one history collects, and the suspects that follow from it."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._history = fit.history
        self._pull = dict.fromkeys(fit.history.starts, 0.0) | fit.gaps
        self._lasting = dict.fromkeys(fit.history.starts, 0.0) | dict.fromkeys(fit.gaps, 1.0)
        may_lack_a_match = (player for player in fit.gaps if fit.lacking.get(player, 1) > 0)
        furthest_off = nlargest(_MOST_PLAYERS_LACKING, may_lack_a_match, key=lambda player: abs(fit.gaps[player]))
        self._moments: dict[int, dict[date, _Moment]] = {player: {} for player in furthest_off}
        self._with_surplus = {player for player, count in fit.lacking.items() if count < 0}
        self._swaps: list[_Candidate] = []
        self._doubles: list[_Candidate] = []

    def pass_backwards(self) -> None:
        """Go through all the matches from the last to the first, and collect the candidates and the moments."""
        all_positions = range(len(self._fit.figures))
        for stretch in reversed(self._fit.stretches):
            self._pass_through_stretch(stretch.regulation.formula, all_positions[stretch.matches])
            for checkpoint in stretch.checkpoints:  # No earlier change to the player's rating outlasts it.
                self._pull[checkpoint.player_id] = 0.0
                self._lasting[checkpoint.player_id] = 0.0

    def _pass_through_stretch(self, formula: Formula, positions: range) -> None:
        """Go backwards through one stretch, note its candidates, and carry `pull` and `lasting` back to its start."""
        # The loop runs once for each match in the archive, so it reads only local names.
        pull, lasting = self._pull, self._lasting
        results, figures = self._history.results, self._fit.figures
        moments = self._moments
        with_surplus = self._with_surplus
        has_counts = bool(self._fit.lacking)
        weights, k_factor = lookup_tables(formula)
        scale = formula.scale
        least_pull = self._fit.squared_gaps / 200
        for position in reversed(positions):
            _, winner, loser, length = results[position]
            _, winner_before, loser_before, winner_matches, loser_matches, winner_after, loser_after = figures[position]
            winner_pull, loser_pull = pull[winner], pull[loser]
            winner_lasting, loser_lasting = lasting[winner], lasting[loser]
            if winner in moments or loser in moments:
                self._note_moments(position)

            # A player's step is the difference between winning and losing this match.
            weight = weights[length]
            winner_step = k_factor(winner_matches) * weight
            loser_step = k_factor(loser_matches) * weight
            pull_to_swap = loser_pull * loser_step - winner_pull * winner_step
            if pull_to_swap > least_pull:
                gain = _gain(winner_pull, winner_lasting, -winner_step) + _gain(loser_pull, loser_lasting, loser_step)
                self._swaps.append((gain, position))
            if winner in with_surplus or loser in with_surplus or (pull_to_swap > least_pull and not has_counts):
                gain = _gain(winner_pull, winner_lasting, winner_before - winner_after)
                gain += _gain(loser_pull, loser_lasting, loser_before - loser_after)
                self._doubles.append((gain, position))

            denominator = abs(winner_before - loser_before) * weight + scale
            slope = 0.5 * scale * weight / (denominator * denominator)  # Of the chance, by the difference in rating.
            pull[winner] = winner_pull + slope * pull_to_swap
            pull[loser] = loser_pull - slope * pull_to_swap
            lasting[winner] = winner_lasting - winner_lasting * slope * winner_step
            lasting[loser] = loser_lasting - loser_lasting * slope * loser_step

    def _note_moments(self, position: int) -> None:
        """Record the moment after this match for each player who may lack one, unless their day has a later match."""
        _, winner, loser, _ = self._history.results[position]
        _, _, _, winner_matches, loser_matches, winner_after, loser_after = self._fit.figures[position]
        day = self._history.days[position]
        for player, rating, experience in ((winner, winner_after, winner_matches), (loser, loser_after, loser_matches)):
            if player in self._moments:
                moment = _Moment(rating, experience + 1, self._pull[player], self._lasting[player])
                self._moments[player].setdefault(day, moment)

    def suspects(self) -> SuspectGroups:
        """Return the likeliest suspects that the pass has found, by kind."""
        doubled_or_missing = [*self._doubled(for_one_player=False), *self._missing()]
        swapped = self.swaps()
        doubled_for_one = []
        if self._moments:
            doubled_for_one = self._doubled(for_one_player=True)
        seen = Counter[object]()
        groups = []
        for group in (doubled_or_missing, swapped, doubled_for_one):
            kept = []
            for suspect in sorted(group, reverse=True):
                seen[suspect.kind_and_players] += 1
                if seen[suspect.kind_and_players] <= 2:
                    kept.append(suspect)
            groups.append(kept)
        return SuspectGroups(*groups)

    def swaps(self) -> list[Suspect]:
        """Return the matches that may have the wrong winner, the likeliest first."""
        return self._as_suspects("swapped", self._swaps)

    def _as_suspects(self, kind: SuspectKind, candidates: list[_Candidate]) -> list[Suspect]:
        """Return the candidates with the most gain as suspects, without matches that have been changed already."""
        suspects = []
        for gain, position in nlargest(_MOST_STORED_SUSPECTS, candidates):
            result = self._history.results[position]
            match_id, _, _, _ = result
            if match_id not in self._history.changed_match_ids:
                suspects.append(Suspect(gain, kind, result, self._history.days[position]))
        return suspects

    def _doubled(self, *, for_one_player: bool) -> list[Suspect]:
        """Return the matches that may have been entered twice. If some stand twice on one day, only those count.

        `for_one_player` chooses the matches in which one of the players has no match too many, instead of the others.
        """
        possible = [
            (gain, position)
            for gain, position in self._doubles
            if self._has_player_without_surplus(position) == for_one_player
        ]
        likeliest = nlargest(_MOST_CHECKED_FOR_A_TWIN, possible)
        twins = [(gain, position) for gain, position in likeliest if self._has_a_twin(position)]
        if twins:
            return self._as_suspects("doubled", twins)
        if self._fit.lacking and not for_one_player:
            return self._as_suspects("doubled", possible)
        return []

    def _has_player_without_surplus(self, position: int) -> bool:
        """Return whether the printed list gives one of the match's players at least as many matches as we have."""
        _, winner, loser, _ = self._history.results[position]
        return self._fit.lacking.get(winner, -1) >= 0 or self._fit.lacking.get(loser, -1) >= 0

    def _has_a_twin(self, position: int) -> bool:
        """Return whether a match shortly before this one has the same day, winner, loser and length."""
        results, days = self._history.results, self._history.days
        without_id = results[position][1:]
        earlier = range(position - 1, max(position - _FARTHEST_TWIN, -1), -1)
        return any(results[other][1:] == without_id and days[other] == days[position] for other in earlier)

    def _missing(self) -> Iterator[Suspect]:
        """Yield the likeliest missing match for each pair among the players who may lack one."""
        results = self._history.results
        sample = results[:: len(results) // _LENGTHS_SAMPLED + 1]
        length_counts = Counter(length for _, _, _, length in sample)
        usual_lengths = [length for length, _ in length_counts.most_common(2)]
        have_played = [player for player, moments in self._moments.items() if moments]
        for one, other in combinations(have_played, 2):
            yield max(self._missing_between(one, other, usual_lengths))

    def _missing_between(self, one: int, other: int, lengths: list[int]) -> Iterator[Suspect]:
        """Yield matches that two players may lack: won by either, of each length, and on a sample of days.

        The days are those on which both played, or if there is none, those on which one did.
        """
        days_played = {player: sorted(self._moments[player]) for player in (one, other)}
        shared_days = self._moments[one].keys() & self._moments[other].keys()
        days = sorted(shared_days or {*days_played[one], *days_played[other]})
        for day in days[:: len(days) // _DAYS_SAMPLED + 1]:
            moments = {}
            for player, own_days in days_played.items():
                latest = max(bisect_right(own_days, day) - 1, 0)
                moments[player] = self._moments[player][own_days[latest]]
            for winner, loser in permutations((one, other)):
                for length in lengths:
                    gain = self._gain_of_new_match(day, moments[winner], moments[loser], length)
                    yield Suspect(gain, "missing", (0, winner, loser, length), day)

    def _gain_of_new_match(self, day: date, winner: _Moment, loser: _Moment, length: int) -> float:
        """Return the estimated fall in the squared gaps from adding a match between two players at these moments."""
        formula = self._history.regulations.on(day).formula
        winner_change = formula.stakes(winner.rating, loser.rating, length, winner.matches).if_won
        loser_change = formula.stakes(loser.rating, winner.rating, length, loser.matches).if_lost
        return _gain(winner.pull, winner.lasting, winner_change) + _gain(loser.pull, loser.lasting, loser_change)
