"""What a host declares of a league, and how its matches are sorted into fixtures."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

from app.tournament.bouts import Bout, round_key
from app.tournament.labels import round_number


@dataclass(frozen=True, slots=True, eq=False)
class Team:
    """A team of a league."""

    id: int
    name: str
    squad: Mapping[int, str]
    """The names of its players by id, in the order entered."""


class ScheduledFixture(NamedTuple):
    """A fixture as the schedule has it. The ids are those of teams."""

    round: int
    home_id: int
    away_id: int


class Departure(NamedTuple):
    """A player who has left a team. `last_day` and `last_match_id` are the highest among their matches for it."""

    player_id: int
    name: str
    team: Team
    last_day: date
    last_match_id: int

    def covers(self, bout: Bout) -> bool:
        """Return whether a bout of the player's is from before they left: by its day, or by when it was entered.

        So a correction of its day takes no match from the team.
        """
        return bout.played_on <= self.last_day or bout.id <= self.last_match_id


class LeagueSetup(NamedTuple):
    """All that the host has declared of a league."""

    teams: Sequence[Team]
    matches_per_fixture: int = 3
    points_per_fixture: int = 2
    schedule: Sequence[ScheduledFixture] = ()
    departures: Sequence[Departure] = ()
    """The earliest first."""

    def teams_by_player(self) -> dict[int, Team]:
        """Return the team of each player who is in a squad, by player id."""
        return {player_id: team for team in self.teams for player_id in team.squad}

    def teams_in(self, bouts: Iterable[Bout]) -> dict[int, dict[int, Team]]:
        """Return the team that each bout counts for, by bout id and player id. A player with no team is left out."""
        present = self.teams_by_player()
        by_bout = {}
        for bout in bouts:
            teams = {player_id: present[player_id] for player_id in bout.pair if player_id in present}
            for departure in reversed(self.departures):
                if departure.player_id in bout.pair and departure.covers(bout):
                    teams[departure.player_id] = departure.team
            by_bout[bout.id] = teams
        return by_bout

    def members(self) -> dict[int, tuple[str, Team]]:
        """Return the name and the latest team of everyone who is in a squad or has left one, by player id."""
        former = {each.player_id: (each.name, each.team) for each in self.departures}
        return former | {player_id: (name, team) for team in self.teams for player_id, name in team.squad.items()}


@dataclass(slots=True, eq=False)
class Fixture:
    """The matches between two teams in one round, or on one day.

    Only a schedule says which team is at home. Without one, `home` is the team that was entered first.
    """

    home: Team
    away: Team
    round: str | None
    size: int
    """How many matches it has when it is full."""
    is_scheduled: bool = False
    bouts: list[Bout] = field(default_factory=list)
    won_by: list[Team] = field(default_factory=list)
    """The team that has won each of `bouts`."""

    @property
    def teams(self) -> frozenset[Team]:
        """Return its two teams."""
        return frozenset((self.home, self.away))

    def wins_of(self, team: Team) -> int:
        """Return how many of its matches a team has won."""
        return self.won_by.count(team)

    @property
    def winner(self) -> Team | None:
        """Return the team that has won more than half of the matches that a fixture has, or None."""
        return next((team for team in (self.home, self.away) if 2 * self.wins_of(team) > self.size), None)

    @property
    def room(self) -> int:
        """Return how many more matches it takes."""
        return self.size - len(self.bouts)

    @property
    def is_open(self) -> bool:
        """Return whether the matches that it lacks can still decide it."""
        return self.room > 0 and self.winner is None

    @property
    def days(self) -> list[date]:
        """Return the days on which it was played, in order."""
        return sorted({bout.played_on for bout in self.bouts})

    @property
    def score(self) -> str:
        """Return its result so far with the home team's wins first, such as 2–1. It is empty until it has begun."""
        if not self.bouts:
            return ""
        return f"{self.wins_of(self.home)}–{self.wins_of(self.away)}"


class Misfit(NamedTuple):
    """A match that counts in no fixture, and why."""

    bout: Bout
    cause: Literal["no_squad", "same_squad", "fixture_is_full"]


def sort_into_fixtures(setup: LeagueSetup, bouts: Sequence[Bout]) -> tuple[list[Fixture], list[Misfit]]:
    """Return a league's fixtures in the order of play, and its misfits. The bouts stand in the order played.

    Each bout that is not casual is in exactly one fixture, or is a misfit.
    """
    teams_by_bout = setup.teams_in(bouts)
    misfits = []
    bouts_by_teams: dict[frozenset[Team], list[Bout]] = defaultdict(list)
    for bout in bouts:
        if bout.is_casual:
            continue
        team_of = teams_by_bout[bout.id]
        if not bout.pair <= team_of.keys():
            misfits.append(Misfit(bout, "no_squad"))
        elif team_of[bout.winner_id] is team_of[bout.loser_id]:
            misfits.append(Misfit(bout, "same_squad"))
        else:
            bouts_by_teams[frozenset(team_of[player_id] for player_id in bout.pair)].append(bout)

    fixtures = _scheduled_fixtures(setup)
    scheduled_by_teams = defaultdict(list)
    for fixture in fixtures:
        scheduled_by_teams[fixture.teams].append(fixture)
    for teams, own_bouts in bouts_by_teams.items():
        home, away = sorted(teams, key=setup.teams.index)
        meetings = _Meetings(home, away, setup.matches_per_fixture, scheduled_by_teams[teams])
        meetings.take(own_bouts)
        fixtures += [fixture for fixture in meetings.fixtures if not fixture.is_scheduled]

    for fixture in fixtures:
        misfits += [Misfit(bout, "fixture_is_full") for bout in fixture.bouts[fixture.size :]]
        del fixture.bouts[fixture.size :]
        fixture.won_by = [teams_by_bout[bout.id][bout.winner_id] for bout in fixture.bouts]
    return sorted(fixtures, key=_order_of_play), misfits


def _scheduled_fixtures(setup: LeagueSetup) -> list[Fixture]:
    """Return the schedule as fixtures that have no matches yet, by round."""
    teams = {team.id: team for team in setup.teams}
    return [
        Fixture(teams[each.home_id], teams[each.away_id], str(each.round), setup.matches_per_fixture, is_scheduled=True)
        for each in sorted(setup.schedule, key=lambda each: each.round)
    ]


class _Meetings:
    """The fixtures between two teams, while their matches are sorted into them."""

    def __init__(self, home: Team, away: Team, size: int, scheduled: list[Fixture]) -> None:
        self.fixtures = list(scheduled)
        self._home = home
        self._away = away
        self._size = size

    def take(self, bouts: Sequence[Bout]) -> None:
        """Put each bout in the fixture of its round. Those without a round follow, a day at a time."""
        by_day = defaultdict(list)
        for bout in bouts:
            if bout.round:
                self._fixture_in(bout.round).bouts.append(bout)
            else:
                by_day[bout.played_on].append(bout)
        for day, of_the_day in by_day.items():
            self._fixture_on(day, len(of_the_day)).bouts.extend(of_the_day)

    def _fixture_in(self, label: str) -> Fixture:
        """Return the fixture of the round with this label in any spelling, and begin one if there is none."""
        for fixture in self.fixtures:
            if round_key(fixture.round) == round_key(label):
                return fixture
        return self._begin(label)

    def _fixture_on(self, day: date, count: int) -> Fixture:
        """Return the fixture that `count` matches of one day without a round belong to.

        That is a round's fixture which was played that day, or else the first on the schedule that had not begun by
        then and has room for them. Otherwise they are a fixture of their own.
        """
        same_day = [fixture for fixture in self.fixtures if day in fixture.days]
        if same_day:
            return max(same_day, key=lambda fixture: fixture.room)
        for fixture in self.fixtures:
            had_begun = any(played_on < day for played_on in fixture.days)
            has_room = not fixture.bouts or count <= fixture.room
            if fixture.is_scheduled and has_room and not had_begun:
                return fixture
        return self._begin(None)

    def _begin(self, label: str | None) -> Fixture:
        """Add a fixture that is not on the schedule, and return it."""
        fixture = Fixture(self._home, self._away, label, self._size)
        self.fixtures.append(fixture)
        return fixture


def _order_of_play(fixture: Fixture) -> tuple[bool, int, date]:
    """Return a key that sorts numbered rounds first and by number, and other fixtures by their first day."""
    number = round_number(fixture.round)
    if number is None:
        return True, 0, fixture.days[0]
    return False, number, date.min
