"""A league as it stands: its table, its top scorers, and whether it has been played to its end."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from app.tournament.bouts import Bout, round_key
from app.tournament.league.fixtures import Fixture, LeagueSetup, Misfit, Team, sort_into_fixtures
from app.tournament.places import rank
from app.tournament.stages import NameOrder


@dataclass(frozen=True, slots=True)
class TeamRow:
    """One team in the table. `fixtures` counts the decided ones, and the matches those of any fixture."""

    rank: int
    team_id: int
    team: str
    fixtures: int
    points: int
    matches_won: int
    matches_lost: int


@dataclass(frozen=True, slots=True)
class TopScorer:
    """One player's matches in the fixtures. More wins rank first, and equally many share the rank."""

    rank: int
    player_id: int
    name: str
    team: str
    wins: int
    losses: int


@dataclass(frozen=True, slots=True)
class League:
    """A league with all that follows from its matches."""

    setup: LeagueSetup
    fixtures: list[Fixture]
    misfits: list[Misfit]
    table: list[TeamRow]
    top_scorers: list[TopScorer]

    def is_played_out(self, *, is_over: bool) -> bool:
        """Return whether the fixtures show that the league has ended. `is_over` says that its last day has passed.

        All teams must have met equally often, and no fixture be open. Before the last day has passed, more may come
        unless there is a schedule, and every match of it is played.
        """
        meetings = Counter(fixture.teams for fixture in self.fixtures)
        team_count = len(self.setup.teams)
        have_all_met = 2 * len(meetings) == team_count * (team_count - 1) and len(set(meetings.values())) == 1
        if not have_all_met or any(fixture.is_open for fixture in self.fixtures):
            return False
        return is_over or (bool(self.setup.schedule) and not any(fixture.room for fixture in self.fixtures))

    def fixture_between(self, one: Team, other: Team, label: str | None, day: date | None) -> Fixture:
        """Return two teams' fixture in a round, or without a round on a day. It is a new one if they have none."""
        for fixture in self.fixtures:
            is_the_one = round_key(fixture.round) == round_key(label) if label else day in fixture.days
            if fixture.teams == {one, other} and is_the_one:
                return fixture
        return Fixture(one, other, label, self.setup.matches_per_fixture)

    def current_fixtures(self, most: int) -> list[Fixture]:
        """Return up to `most` of the fixtures that were played last, and a round's worth of those that come next."""
        begun = sorted((fixture for fixture in self.fixtures if fixture.bouts), key=lambda fixture: fixture.days[-1])
        coming = [fixture for fixture in self.fixtures if not fixture.bouts]
        shown = {*begun[-most:], *coming[: len(self.setup.teams) // 2]}
        return [fixture for fixture in self.fixtures if fixture in shown]


def read_league(setup: LeagueSetup, bouts: Sequence[Bout], order: NameOrder = str) -> League:
    """Return a league as its bouts leave it. They stand in the order played, and `order` sorts names."""
    fixtures, misfits = sort_into_fixtures(setup, bouts)
    counted = [bout for fixture in fixtures for bout in fixture.bouts]
    return League(setup, fixtures, misfits, _table(setup, fixtures, order), _top_scorers(setup, counted, order))


def _table(setup: LeagueSetup, fixtures: Sequence[Fixture], order: NameOrder) -> list[TeamRow]:
    """Return a row for each team. More points rank first, then more matches won, and the rest share the rank."""
    decided, points, won, lost = Counter[Team](), Counter[Team](), Counter[Team](), Counter[Team]()
    for fixture in fixtures:
        for team, other in ((fixture.home, fixture.away), (fixture.away, fixture.home)):
            won[team] += fixture.wins_of(team)
            lost[team] += fixture.wins_of(other)
        if fixture.winner:
            decided.update(fixture.teams)
            points[fixture.winner] += setup.points_per_fixture
    ranks = rank({team.id: (-points[team], -won[team]) for team in setup.teams})
    rows = [
        TeamRow(ranks[team.id], team.id, team.name, decided[team], points[team], won[team], lost[team])
        for team in setup.teams
    ]
    return sorted(rows, key=lambda row: (row.rank, order(row.team)))


def _top_scorers(setup: LeagueSetup, counted: Sequence[Bout], order: NameOrder) -> list[TopScorer]:
    """Return a row for each player who has a match in a fixture, with the most wins first."""
    wins = Counter(bout.winner_id for bout in counted)
    losses = Counter(bout.loser_id for bout in counted)
    ranks = rank({player_id: -wins[player_id] for player_id in wins | losses})
    rows = [
        TopScorer(ranks[player_id], player_id, name, team.name, wins[player_id], losses[player_id])
        for player_id, (name, team) in setup.members().items()
        if player_id in ranks
    ]
    return sorted(rows, key=lambda row: (row.rank, row.losses, order(row.name), row.player_id))
