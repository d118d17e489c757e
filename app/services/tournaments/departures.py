"""What becomes of a player's matches when the player leaves a squad. No fixture changes unless the host says so."""

from collections import defaultdict

from app.db import tables
from app.faults import Choice, Fault, phrase, question
from app.services.core.archive import Writing
from app.services.core.fields import MATCHES_STAY
from app.tournament.bouts import Bout
from app.tournament.league.fixtures import Departure, LeagueSetup, Team
from app.tournament.league.standings import League

_STAY = Choice(phrase("The matches stay with the old team"), "played", "stay", is_for_all=True)


def follow_new_squads(tx: Writing, event_id: int, before: League, now: LeagueSetup) -> None:
    """Ask about each team and player that has played and is gone, and store the departures whose matches stay."""
    squads = {team.id: team.squad for team in now.teams}
    for team in before.setup.teams:
        has_played = any(fixture.bouts and team in fixture.teams for fixture in before.fixtures)
        if has_played and team.id not in squads:
            tx.ask(_about_a_removed_team(team))

    members = tables.squad_members
    for departure in _as_if_all_left(before):
        if departure.team.id not in squads or departure.player_id in squads[departure.team.id]:
            continue
        tx.ask(_about_a_departure(departure, is_answered=MATCHES_STAY in tx.accepted))
        if MATCHES_STAY in tx.accepted:
            who = {"event_id": event_id, "team_id": departure.team.id, "player_id": departure.player_id}
            tx.insert(members, **who, last_day=departure.last_day, last_match_id=departure.last_match_id)

    # One who is back in the team that they last left has never been away. So a wrong answer can be taken back.
    for latest in {each.player_id: each for each in now.departures}.values():
        if latest.player_id in latest.team.squad and not _has_played_since(before, latest):
            is_that_one = (members.c.player_id == latest.player_id) & (members.c.last_day == latest.last_day)
            tx.db.execute(members.delete().where(members.c.team_id == latest.team.id, is_that_one))


def _as_if_all_left(league: League) -> list[Departure]:
    """Return a departure for each player who has played for their present team, on the day of the last such match."""
    team_of = league.setup.teams_by_player()
    bouts_by_player = defaultdict(list)
    for bout in sorted(_bouts_in_fixtures(league), key=lambda bout: bout.played_on):
        for player_id in sorted(bout.pair):
            if not any(each.covers(bout) for each in league.setup.departures if each.player_id == player_id):
                bouts_by_player[player_id].append(bout)
    departures = []
    for player_id, bouts in bouts_by_player.items():
        team = team_of[player_id]
        last_match_id = max(bout.id for bout in bouts)
        departures.append(Departure(player_id, team.squad[player_id], team, bouts[-1].played_on, last_match_id))
    return departures


def _has_played_since(league: League, departure: Departure) -> bool:
    """Return whether a player has a match in a fixture after leaving a team."""
    own_bouts = (bout for bout in _bouts_in_fixtures(league) if departure.player_id in bout.pair)
    return not all(map(departure.covers, own_bouts))


def _bouts_in_fixtures(league: League) -> list[Bout]:
    """Return the bouts that count in a league's table."""
    return [bout for fixture in league.fixtures for bout in fixture.bouts]


def _about_a_departure(departure: Departure, *, is_answered: bool) -> Fault:
    """Word the question whether a player who leaves a team has really played for it."""
    asked = question(
        "left_the_squad",
        "{name} has played for {team}, last on {day}, and is no longer in its squad. Do those matches stay with it?",
        name=departure.name,
        team=departure.team.name,
        day=departure.last_day,
    )
    return asked.offering(_STAY, accept=phrase("The squad was wrong: count the fixtures anew"), is_answered=is_answered)


def _about_a_removed_team(team: Team) -> Fault:
    """Word the question whether a team that has played is to go."""
    asked = question(
        "removed_team",
        "{team} has played, and is no longer among the teams. Its fixtures go with it, and so do the points that "
        "others have won in them. To give it a new name, keep most of its squad.",
        team=team.name,
    )
    return asked.offering(accept=phrase("Remove the team"))
