"""What cannot be right in a league's matches. Each doubt says what the table does with them, and how to mend that."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from app.faults import warning
from app.tournament.bouts import names_of, round_key
from app.tournament.league.fixtures import Fixture, Misfit, Team
from app.tournament.league.standings import League
from app.tournament.stage_forms.verdict import Doubt


def doubts_about_league(league: League) -> Iterator[Doubt]:
    """Yield a doubt for each misfit, and for each fixture that seems to have got the wrong matches."""
    for misfit in league.misfits:
        yield from _doubts_about_misfit(league, misfit)
    yield from _doubts_about_split_fixtures(league)
    yield from _doubts_about_two_opponents(league)
    if league.setup.schedule:
        yield from (_not_on_the_schedule(fixture) for fixture in league.fixtures if not fixture.is_scheduled)


def _match_ids(*fixtures: Fixture) -> tuple[int, ...]:
    """Return the ids of the matches of some fixtures."""
    return tuple(bout.id for fixture in fixtures for bout in fixture.bouts)


def _doubts_about_misfit(league: League, misfit: Misfit) -> Iterator[Doubt]:
    """Yield why a match counts in no fixture. One between two who are in no squad gives a doubt for each."""
    bout = misfit.bout
    team_of = league.setup.teams_in([bout])[bout.id]
    if misfit.cause == "same_squad":
        finding = warning(
            "same_squad",
            "{where}Match {match_id} is between two players of {team}, so it does not count in the table. "
            "Correct its players, or mark it as outside the draw.",
            match_id=bout.id,
            team=team_of[bout.winner_id].name,
        )
        yield Doubt(finding, (bout.id,))
    if misfit.cause == "fixture_is_full":
        finding = warning(
            "fixture_is_full",
            "{where}The fixture between {one} and {other} has its {count:match|matches} already, so match {match_id} "
            "does not count in the table. Correct its round, or mark it as outside the draw.",
            one=team_of[bout.winner_id].name,
            other=team_of[bout.loser_id].name,
            count=league.setup.matches_per_fixture,
            match_id=bout.id,
        )
        yield Doubt(finding, (bout.id,))
    for player_id, name in names_of([bout]).items():
        if player_id not in team_of:
            finding = warning(
                "no_squad",
                "{where}{name} is in no squad, so match {match_id} does not count in the table. "
                "Add the player as a stand-in, or mark the match as outside the draw.",
                name=name,
                match_id=bout.id,
            )
            yield Doubt(finding, (bout.id,))


def _doubts_about_split_fixtures(league: League) -> Iterator[Doubt]:
    """Yield a doubt where two teams have two fixtures whose matches would fit in one, and one of them is open."""
    begun_by_teams = defaultdict(list)
    for fixture in league.fixtures:
        if fixture.bouts and fixture.room:
            begun_by_teams[fixture.teams].append(fixture)
    for begun in begun_by_teams.values():
        for first, second in combinations(begun, 2):
            lacks_a_round = not all(bout.round for bout in (*first.bouts, *second.bouts))
            if lacks_a_round and len(second.bouts) <= first.room and (first.is_open or second.is_open):
                finding = warning(
                    "split_fixture",
                    "{where}The matches between {one} and {other} on {first} and {second} count as two fixtures. "
                    "If they are one, give them the same round.",
                    one=first.home.name,
                    other=first.away.name,
                    first=first.days[0],
                    second=second.days[0],
                    match_id=second.bouts[0].id,
                )
                yield Doubt(finding, _match_ids(first, second))
                break


def _doubts_about_two_opponents(league: League) -> Iterator[Doubt]:
    """Yield a doubt for each team that has parts of two fixtures in one round, as when a player is of another squad."""
    partial: dict[tuple[Team, object], Fixture] = {}
    for fixture in league.fixtures:
        if not (fixture.round and fixture.bouts and fixture.room):
            continue
        for team in (fixture.home, fixture.away):
            first = partial.setdefault((team, round_key(fixture.round)), fixture)
            if first is not fixture and len(fixture.bouts) <= first.room:
                finding = warning(
                    "two_opponents",
                    "{where}{team} meets two teams in round {round}, and neither fixture has all its matches. "
                    "A match counts for the squads that its players are in, so check the players.",
                    team=team.name,
                    round=fixture.round,
                    match_id=min(first, fixture, key=lambda each: len(each.bouts)).bouts[0].id,
                )
                yield Doubt(finding, _match_ids(first, fixture))


def _not_on_the_schedule(fixture: Fixture) -> Doubt:
    """Return the doubt about a fixture that has been played, and that the schedule does not have."""
    finding = warning(
        "not_scheduled",
        "{where}Match {match_id} between {one} and {other} is in no fixture on the schedule, and counts in one of its "
        "own. Check its round and its players.",
        match_id=fixture.bouts[0].id,
        one=fixture.home.name,
        other=fixture.away.name,
    )
    return Doubt(finding, _match_ids(fixture))
