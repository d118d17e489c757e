"""A league's schedule."""

import random
from collections import Counter
from itertools import combinations, groupby, permutations

import pytest

from app.tournament.bouts import Bout
from app.tournament.league.fixtures import LeagueSetup, Team
from app.tournament.league.schedule import fixtures_to_add
from app.tournament.league.standings import read_league


def draw(team_count, schedule=(), bouts=(), home_and_away=True):
    teams = [Team(number, str(number), {number: "Player"}) for number in range(1, team_count + 1)]
    league = read_league(LeagueSetup(teams, schedule=schedule), bouts)
    return [*schedule, *fixtures_to_add(league, random.Random(team_count), home_and_away=home_and_away)]


def assert_home_and_away(schedule, team_count):
    assert sorted((home, away) for _, home, away in schedule) == list(permutations(range(1, team_count + 1), 2))
    assert max(Counter((number, team) for number, *teams in schedule for team in teams).values()) == 1


@pytest.mark.parametrize("team_count", range(2, 13))
def test_all_meet_home_and_away_in_the_fewest_rounds(team_count):
    schedule = draw(team_count)
    assert_home_and_away(schedule, team_count)
    assert max(each.round for each in schedule) == 2 * (team_count - 1 + team_count % 2)


@pytest.mark.parametrize("team_count", range(2, 13))
def test_teams_that_meet_once_are_at_home_about_every_other_time(team_count):
    schedule = draw(team_count, home_and_away=False)
    assert sorted(tuple(sorted(teams)) for _, *teams in schedule) == list(combinations(range(1, team_count + 1), 2))
    for team in range(1, team_count + 1):
        at_home = [home == team for _, home, away in schedule if team in (home, away)]
        assert abs(at_home.count(True) - at_home.count(False)) <= 2
        assert max(len(list(run)) for _, run in groupby(at_home)) <= 2


def test_drawing_again_adds_a_late_team_or_the_return_fixtures():
    assert_home_and_away(draw(6, draw(5)), 6)
    assert_home_and_away(draw(5, draw(5, home_and_away=False)), 5)


def test_a_first_schedule_keeps_the_rounds_that_are_played():
    schedule = draw(4, bouts=[Bout(1, 3, 1, "", "", "Runde 2")])
    assert (2, 1, 3) in schedule
    assert_home_and_away(schedule, 4)
