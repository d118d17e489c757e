"""A table: a group, a round robin or a Swiss, perhaps with a playoff.

More wins go first, and then more wins among the players who are level. The *league* is the table without its playoff.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, islice
from typing import NamedTuple

from app.faults import warning
from app.tournament.bouts import (
    Bout,
    Bye,
    PlayedRound,
    bouts_in,
    has_anyone_twice_in_a_round,
    in_rounds,
    names_of,
    players_of,
    round_key,
    rounds_of,
)
from app.tournament.labels import Phase, says_swiss
from app.tournament.places import Places, rank, rank_after
from app.tournament.stage_forms.knockout import breaches_in_order, read_knockout
from app.tournament.stage_forms.verdict import Doubt, Gap, StageInput, Verdict

MOST_GAPS = 200
_MOST_DOUBTS_ABOUT_BYES = 20
_MOST_EXTRA_MATCHES = 5


def read_table(stage: StageInput) -> Verdict:
    """Read a stage as a table, and return its standing, places and doubts. Named knockout rounds are its playoff."""
    named = {bout_id for bout_id, own_round in rounds_of(stage.bouts).items() if own_round.phase is Phase.KNOCKOUT}
    league_bouts = [bout for bout in stage.bouts if bout.id not in named]
    playoff_bouts = [bout for bout in stage.bouts if bout.id in named]
    if not playoff_bouts:
        return _League(stage).verdict()
    if not league_bouts:
        return replace(_League(stage).verdict(), is_proved=False)
    league = _League(stage._replace(bouts=league_bouts, is_closed=True)).verdict()
    playoff = read_knockout(
        StageInput(playoff_bouts, is_over=stage.is_over, is_closed=stage.is_closed, withdrawn=stage.withdrawn)
    )
    return _add_playoff(league, playoff)


def _add_playoff(league: Verdict, playoff: Verdict) -> Verdict:
    """Return the league's verdict with the playoff's players ahead. The others get places once it is finished."""
    places: Places = {}
    if playoff.is_finished:
        all_places = rank_after(playoff.places, league.standing)
        places = {player: place for player, place in all_places.items() if player in league.places}
    is_playoff_of_league = len(league.standing) > 2 and playoff.standing.keys() <= league.standing.keys()
    return replace(
        league,
        standing=rank_after(playoff.standing, league.standing),
        rounds=league.rounds + playoff.rounds,
        places=places | playoff.places,
        is_proved=league.is_proved and playoff.is_proved and is_playoff_of_league,
        is_finished=playoff.is_finished,
        trees=playoff.trees,
        doubts=league.doubts + playoff.doubts,
    )


class _CompleteRound(NamedTuple):
    """A round of a Swiss that is over, with the players who have a match or a bye in it, or had withdrawn by then."""

    label: str | None
    seated: set[int]


class _League:
    """The bouts and byes of a table without its playoff. Each property works out one fact about them, once."""

    def __init__(self, stage: StageInput) -> None:
        self.stage = stage
        self.bouts = stage.bouts

    def verdict(self) -> Verdict:
        """Return the league's standing, places and doubts."""
        won_by_bye = Counter(bye.player_id for bye in self.counted_byes if not bye.is_absent)
        wins = Counter(bout.winner_id for bout in self.bouts) + won_by_bye
        wins_among_level = Counter(bout.winner_id for bout in self.bouts if wins[bout.winner_id] == wins[bout.loser_id])
        standing = rank({player: (-wins[player], -wins_among_level[player]) for player in self.names})
        is_more_to_come = self.stage.is_awaited or self.stage.rounds
        has_ended_by_itself = self.is_round_robin and len(self.names) > 2 and not is_more_to_come
        places: Places = {}
        if self.has_ended or has_ended_by_itself:
            places = _certain_places(standing, wins, self._possible_further_wins())
        gaps = list(islice(self._gaps(), MOST_GAPS))
        return Verdict(
            standing=standing,
            rounds=self.rounds,
            places=places,
            is_proved=self._is_proved(),
            is_finished=self.stage.is_closed or (1 in places.values() and not self.is_incomplete_group),
            grid=self.rounds,
            doubts=list(self._doubts(gaps)),
            gaps=gaps,
            won_by_bye=won_by_bye,
        )

    @cached_property
    def rounds(self) -> list[PlayedRound]:
        """Return the bouts, round by round."""
        return in_rounds(self.bouts)

    @cached_property
    def has_ended(self) -> bool:
        """Return whether no more rounds will come."""
        return self.stage.is_over or self.stage.is_closed or self._has_played_its_rounds()

    def _has_played_its_rounds(self) -> bool:
        """Return whether as many rounds as the host has set are played. One player may sit out the last."""
        if not self.stage.rounds or self.stage.awaits_part_of_draw:
            return False
        staying = self.names.keys() - self.stage.withdrawn
        if not self.is_numbered:
            seats = Counter(player for bout in self.bouts for player in bout.pair)
            seats.update(bye.player_id for bye in self.stage.byes)
            return all(seats[player] >= self.stage.rounds for player in staying)
        last = self.rounds[-1]
        seated = players_of(last.bouts)
        seated |= {bye.player_id for bye in self.stage.byes if round_key(bye.round) == round_key(last.label)}
        return len(self.rounds) >= self.stage.rounds and len(staying - seated) <= 1

    @cached_property
    def says_swiss(self) -> bool:
        """Return whether its label or its number of rounds says that it is a Swiss."""
        return bool(self.stage.rounds) or any(says_swiss(bout.stage) for bout in self.bouts)

    @cached_property
    def due_to_meet(self) -> set[int]:
        """Return the players who all meet, if it is a round robin. Nobody need meet one who has withdrawn.

        That must not make a round robin of a Swiss or of a knockout.
        """
        players = players_of(self.bouts)
        staying = players - self.stage.withdrawn
        may_be_another_form = self.says_swiss or self.stage.byes or len(staying) < 3
        if may_be_another_form and not self.stage.is_group:
            return players
        return staying

    @cached_property
    def meetings(self) -> Counter[frozenset[int]]:
        """Return how often each pair has met, of those who are due to meet."""
        return Counter(bout.pair for bout in self.bouts if bout.pair <= self.due_to_meet)

    @cached_property
    def unmet_pairs(self) -> int:
        """Return the number of pairs who are due to meet, and have not."""
        players = len(self.due_to_meet)
        return players * (players - 1) // 2 - len(self.meetings)

    @cached_property
    def is_round_robin(self) -> bool:
        """Return whether everyone has met everyone else, and equally often."""
        return self.unmet_pairs == 0 and len(set(self.meetings.values())) <= 1

    @cached_property
    def is_incomplete_group(self) -> bool:
        """Return whether it is a group in which some have not met."""
        return self.stage.is_group and self.unmet_pairs > 0

    @cached_property
    def is_numbered(self) -> bool:
        """Return whether every bout has a numbered round."""
        numbered = [each for each in rounds_of(self.bouts).values() if each.phase is Phase.NUMBERED]
        return len(numbered) == len(self.bouts)

    @cached_property
    def is_several_groups(self) -> bool:
        """Return whether it leads to a playoff, and is equally large groups under one label, in which all met once."""
        if not self.stage.is_closed or set(self.meetings.values()) != {1}:
            return False
        circles = defaultdict[int, frozenset[int]](frozenset)
        for pair in self.meetings:
            for player in pair:
                circles[player] |= pair
        groups = set(circles.values())
        size = len(circles) / len(groups)
        return size > 2 and all(len(group) == size for group in groups)

    @cached_property
    def is_swiss(self) -> bool:
        """Return whether it is read as a Swiss: all its rounds are numbered, and it is no group or round robin."""
        if self.is_round_robin or self.stage.is_group:
            return False
        return self.is_numbered and (self.says_swiss or not self.is_several_groups)

    @cached_property
    def stray_byes(self) -> list[Bye]:
        """Return the byes in a round in which nobody has played, where the bouts have rounds at all."""
        played = {round_key(each.label) for each in self.rounds if each.label}
        if not played:
            return []
        return [bye for bye in self.stage.byes if bye.round and round_key(bye.round) not in played]

    @cached_property
    def counted_byes(self) -> list[Bye]:
        """Return the byes and absences that count. In a group or a round robin, none does."""
        if self.is_round_robin or self.stage.is_group:
            return []
        strays = set(self.stray_byes)
        return [bye for bye in self.stage.byes if bye not in strays]

    @cached_property
    def names(self) -> dict[int, str]:
        """Return the name of everyone who has a bout or a bye that counts, by player id."""
        return names_of(self.bouts) | {bye.player_id: bye.name for bye in self.counted_byes}

    @cached_property
    def complete_rounds(self) -> list[_CompleteRound]:
        """Return a Swiss's rounds, without the last one while it may be under way. Another league has none."""
        if not self.is_swiss:
            return []
        by_key = {round_key(each.label): _CompleteRound(each.label, players_of(each.bouts)) for each in self.rounds}
        for bye in self.stage.byes:
            if complete := by_key.get(round_key(bye.round)):
                complete.seated.add(bye.player_id)
        rounds = list(by_key.values())
        gone = self.names.keys() & self.stage.withdrawn
        for complete in reversed(rounds):
            gone -= complete.seated
            complete.seated.update(gone)
        return rounds if self.has_ended else rounds[:-1]

    def _gaps(self) -> Iterator[Gap]:
        """Yield a gap for each player who has neither a match nor a bye in a complete round."""
        for label, seated in self.complete_rounds:
            for player, name in self.names.items():
                if player not in seated:
                    yield Gap(player, name, label)

    def _possible_further_wins(self) -> dict[int, int]:
        """Return how many wins each player may yet get: from a group's missing matches, or from gaps that are byes."""
        if self.is_incomplete_group and not self.stage.is_closed:
            met = Counter(player for pair in self.meetings for player in pair)
            unmet = {player: len(self.due_to_meet) - 1 - met[player] for player in self.due_to_meet}
            return dict.fromkeys(self.names, 0) | unmet
        seated = Counter(player for complete in self.complete_rounds for player in complete.seated)
        return {player: len(self.complete_rounds) - seated[player] for player in self.names}

    def _is_proved(self) -> bool:
        """Return whether it is surely a table: by its label, as a round robin, or by looking just like a Swiss.

        In a Swiss no pair meets twice, nobody plays twice in a round, a round lacks at most one, and a loser plays on.
        """
        if self.is_round_robin or self.stage.is_group or self.says_swiss or self.is_several_groups:
            return True
        return (
            self.is_swiss
            and len({bout.pair for bout in self.bouts}) == len(self.bouts)
            and not has_anyone_twice_in_a_round(self.rounds)
            and all(len(complete.seated) >= len(self.names) - 1 for complete in self.complete_rounds)
            and any(breaches_in_order(bouts_in(self.rounds), lives=1))
        )

    def _doubts(self, gaps: Sequence[Gap]) -> Iterator[Doubt]:
        """Yield the first few doubts of each kind: about gaps, extra matches, stray byes and missing matches."""
        yield from map(_bye_or_absent, gaps[:_MOST_DOUBTS_ABOUT_BYES])
        if self.is_swiss:
            yield from islice(_second_bouts_in_a_round(self.rounds), _MOST_EXTRA_MATCHES)
        if not self.has_ended:
            return
        if self.stage.is_group and not self.is_round_robin:
            yield from islice(_second_meetings(self.bouts), _MOST_EXTRA_MATCHES)
        yield from map(_stray_bye, self.stray_byes[:_MOST_DOUBTS_ABOUT_BYES])
        if self.is_incomplete_group:
            yield _missing_match(
                {player: self.names[player] for player in self.due_to_meet}, self.meetings, self.unmet_pairs
            )


class _WinRanges:
    """The fewest and the most wins that each of some players may end with."""

    def __init__(self, ranges: Sequence[tuple[int, int]]) -> None:
        self._fewest = sorted(fewest for fewest, _ in ranges)
        self._most = sorted(most for _, most in ranges)

    def count_overlapping(self, fewest: int, most: int) -> int:
        """Return how many of the players may end with a number of wins from `fewest` to `most`."""
        return bisect_right(self._fewest, most) - bisect_left(self._most, fewest)


def _certain_places(standing: Places, wins: Counter[int], further_wins: Mapping[int, int]) -> Places:
    """Return the places in the standing that none of the wins which may yet be added can change."""
    ranges = {player: (wins[player], wins[player] + further_wins[player]) for player in standing}
    everyone = _WinRanges(list(ranges.values()))
    undecided = _WinRanges([ranges[player] for player in standing if further_wins[player]])
    places = {}
    for player, place in standing.items():
        if further_wins[player]:
            rivals = everyone.count_overlapping(*ranges[player]) - 1  # The player's own range is among them.
        else:
            rivals = undecided.count_overlapping(*ranges[player])
        if rivals == 0:
            places[player] = place
    return places


def _second_bouts_in_a_round(rounds: Iterable[PlayedRound]) -> Iterator[Doubt]:
    """Yield a doubt for each bout with a player who has already played in that round."""
    for played in rounds:
        first_bouts: dict[int, int] = {}
        for bout in played.bouts:
            earlier = [first_bouts[player] for player in bout.pair if player in first_bouts]
            if earlier:
                yield _extra_match(bout.id, min(earlier))
            for player in bout.pair:
                first_bouts.setdefault(player, bout.id)


def _second_meetings(bouts: Iterable[Bout]) -> Iterator[Doubt]:
    """Yield a doubt for each bout between two who have already met."""
    first_bouts: dict[frozenset[int], int] = {}
    for bout in bouts:
        if bout.pair in first_bouts:
            yield _extra_match(bout.id, first_bouts[bout.pair])
        else:
            first_bouts[bout.pair] = bout.id


def _extra_match(match_id: int, first_id: int) -> Doubt:
    """Return the doubt about a match that is one too many, beside an earlier one."""
    finding = warning(
        "extra_match",
        "{where}Match {match_id} is one too many, beside match {first}. Check the stage and the round.",
        match_id=match_id,
        first=first_id,
    )
    return Doubt(finding, (first_id, match_id))


def _stray_bye(bye: Bye) -> Doubt:
    """Return the doubt about a bye in a round in which nobody has played."""
    finding = warning(
        "stray_bye",
        "{where}Nobody has played in the round “{round}”, so the bye of {name} does not count.",
        name=bye.name,
        round=bye.round,
        bye_id=bye.id,
    )
    return Doubt(finding)


def _bye_or_absent(gap: Gap) -> Doubt:
    """Return the doubt about a player who has neither a match nor a bye in a round."""
    finding = warning(
        "bye_or_absent",
        "{where}{name} has no match in the round “{round}”. The host must mark a bye or an absence.",
        name=gap.name,
        round=gap.round,
        player_id=gap.player_id,
    )
    return Doubt(finding)


def _missing_match(names: Mapping[int, str], meetings: Mapping[frozenset[int], int], count: int) -> Doubt:
    """Return the doubt about a group that lacks `count` matches. It names the first pair who have not met."""
    one, other = next(pair for pair in combinations(sorted(names), 2) if frozenset(pair) not in meetings)
    finding = warning(
        "missing_match",
        "{where}{one} and {other} have not met, and the group lacks {count:match|matches} in all. "
        "Enter a match that was not played as a walkover, or enter the places.",
        one=names[one],
        other=names[other],
        count=count,
    )
    return Doubt(finding)
