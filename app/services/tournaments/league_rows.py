"""Read the stored teams, squads and schedules of leagues. `leagues` changes them."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from sqlalchemy import select

from app.db import tables
from app.services.core.archive import Reading
from app.tournament.league.fixtures import Departure, LeagueSetup, ScheduledFixture, Team


def has_teams(tx: Reading, event_id: int) -> bool:
    """Return whether an event is a team league, without reading the league."""
    return tx.db.scalar(select(tables.leagues.c.id).where(tables.leagues.c.event_id == event_id)) is not None


def read_setups(tx: Reading, event_ids: Collection[int], names: Mapping[int, str]) -> dict[int, LeagueSetup]:
    """Return the setup of each of the events that is a league, by event id. `names` replace some players' own."""
    if not event_ids:
        return {}
    leagues = tx.db.execute(select(tables.leagues).where(tables.leagues.c.event_id.in_(event_ids))).all()
    if not leagues:
        return {}
    league_ids = [league.event_id for league in leagues]
    teams, departures = _read_teams(tx, league_ids, names)
    schedules = defaultdict(list)
    scheduled = select(tables.scheduled_fixtures).where(tables.scheduled_fixtures.c.event_id.in_(league_ids))
    for row in tx.db.execute(scheduled.order_by(tables.scheduled_fixtures.c.id)):
        schedules[row.event_id].append(ScheduledFixture(row.round, row.home_id, row.away_id))
    return {
        league.event_id: LeagueSetup(
            teams[league.event_id],
            league.matches_per_fixture,
            league.points_per_fixture,
            schedules[league.event_id],
            departures[league.event_id],
        )
        for league in leagues
    }


def _read_teams(
    tx: Reading, event_ids: list[int], names: Mapping[int, str]
) -> tuple[dict[int, list[Team]], dict[int, list[Departure]]]:
    """Return the teams of some leagues in the order entered, and the departures from them, both by event id.

    Two merged players are in a squad once.
    """
    query = (
        select(tables.squad_members, tables.players.c.name)
        .join_from(tables.squad_members, tables.players)
        .where(tables.squad_members.c.event_id.in_(event_ids))
        .order_by(tables.squad_members.c.id)
    )
    members = tx.db.execute(query).all()
    squads: dict[int, dict[int, str]] = defaultdict(dict)
    for row in members:
        if row.last_day is None:
            squads[row.team_id][row.player_id] = names.get(row.player_id, row.name)

    teams = defaultdict(list)
    teams_by_id = {}
    query = select(tables.teams).where(tables.teams.c.event_id.in_(event_ids)).order_by(tables.teams.c.id)
    for row in tx.db.execute(query):
        teams_by_id[row.id] = Team(row.id, row.name, squads[row.id])
        teams[row.event_id].append(teams_by_id[row.id])

    departures = defaultdict(list)
    for row in sorted((row for row in members if row.last_day), key=lambda row: row.last_day):
        name = names.get(row.player_id, row.name)
        team = teams_by_id[row.team_id]
        departures[row.event_id].append(Departure(row.player_id, name, team, row.last_day, row.last_match_id))
    return teams, departures
