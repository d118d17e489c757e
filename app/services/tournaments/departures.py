"""What becomes of a player's matches when the player leaves a squad. No fixture changes unless the host says so."""

from sqlalchemy import exists

from app.db import tables
from app.db.rows import MatchRow
from app.faults import Choice, Fault, phrase, question
from app.services.core.archive import Writing
from app.services.core.fields import MATCHES_STAY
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
            row = {"team_id": departure.team.id, "player_id": departure.player_id, "last_day": departure.last_day}
            tx.insert(members, event_id=event_id, **row)

    # One who is back in the team that they last left has never been away. So a wrong answer can be taken back.
    for latest in {each.player_id: each for each in now.departures}.values():
        if latest.player_id in latest.team.squad and not _has_played_since(before, latest):
            is_that_one = (members.c.player_id == latest.player_id) & (members.c.last_day == latest.last_day)
            tx.db.execute(members.delete().where(members.c.team_id == latest.team.id, is_that_one))


def follow_later_day(tx: Writing, old: MatchRow, new: MatchRow) -> None:
    """Let a match that is corrected to a later day stay with a team that its player has left since.

    The player's last day there moves with it, unless they have played for the new team by then.
    """
    members, matches = tables.squad_members.c, tables.matches.c
    has_played_since = exists().where(
        matches.event_id == members.event_id,
        (matches.winner_id == members.player_id) | (matches.loser_id == members.player_id),
        matches.played_on > members.last_day,
        matches.played_on <= new.played_on,
        matches.id != new.id,
        ~matches.voided,
    )
    passed = tables.squad_members.update().where(
        members.event_id == new.event_id,
        members.player_id.in_({old.winner_id, old.loser_id} & {new.winner_id, new.loser_id}),
        members.last_day >= old.played_on,
        members.last_day < new.played_on,
        ~has_played_since,
    )
    tx.db.execute(passed.values(last_day=new.played_on))


def _as_if_all_left(league: League) -> list[Departure]:
    """Return a departure for each player who has played for their present team, on the day of the last such match."""
    team_of = league.setup.teams_by_player()
    left_on = {each.player_id: each.last_day for each in league.setup.departures}
    bouts = sorted((bout for fixture in league.fixtures for bout in fixture.bouts), key=lambda bout: bout.played_on)
    departures = {}
    for bout in bouts:
        for player_id in sorted(bout.pair):
            if player_id not in left_on or bout.played_on > left_on[player_id]:
                team = team_of[player_id]
                departures[player_id] = Departure(player_id, team.squad[player_id], team, bout.played_on)
    return list(departures.values())


def _has_played_since(league: League, departure: Departure) -> bool:
    """Return whether a player has a match in a fixture after leaving a team."""
    bouts = (bout for fixture in league.fixtures for bout in fixture.bouts)
    return any(departure.player_id in bout.pair and bout.played_on > departure.last_day for bout in bouts)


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
