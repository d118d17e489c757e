"""Routes for a team league: its teams, its schedule, its table, its fixtures and its top scorers."""

from typing import Annotated

from fastapi import Query

from app.api.parameters import ListQuery, QueryReason
from app.api.route import api_router
from app.http.responses import FinishedAnswer
from app.http.routes import PathId
from app.services import tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import MAX_ID
from app.services.core.listing import Page, Window, page_of
from app.services.lists import downloads, league_tables
from app.services.lists.league_tables import ListedFixture
from app.tournament.league.standings import TeamRow, TopScorer

router = api_router("Team leagues")


@router.put("/events/{event_id}/teams", Permission.EDIT_EVENTS, asks=True)
def replace_teams(tx: Writing, event_id: PathId, new: tournaments.NewTeams) -> tournaments.Teams:
    """Replace an event's teams, which makes it a league. Its matches are posted as any others are, with its id."""
    tournaments.set_teams(tx, event_id, new)
    return tournaments.teams_of(tx, event_id)


@router.get("/events/{event_id}/teams")
def read_teams(tx: Reading, event_id: PathId) -> tournaments.Teams:
    """Return an event's teams with their squads."""
    return tournaments.teams_of(tx, event_id)


@router.get("/events/{event_id}/team-table")
def list_team_table(
    tx: Reading, event_id: PathId, query: Annotated[ListQuery, Query()]
) -> Page[TeamRow] | FinishedAnswer:
    """List the teams by points, and then by matches won. A match that does not count is a finding in the results."""
    if query.format != "json":
        return query.make_file(tx, downloads.team_table, event_id)
    league = tournaments.draw_of(tx, event_id).league
    return page_of(league.table if league else [], query.window)


@router.get("/events/{event_id}/fixtures")
def list_fixtures(
    tx: Reading, event_id: PathId, query: Annotated[ListQuery, Query()]
) -> Page[ListedFixture] | FinishedAnswer:
    """List the fixtures that are played or on the schedule, by round and otherwise by day."""
    if query.format != "json":
        return query.make_file(tx, downloads.fixtures_table, event_id)
    return _fixtures(tx, event_id, query.window)


@router.get("/events/{event_id}/top-scorers")
def list_top_scorers(
    tx: Reading, event_id: PathId, query: Annotated[ListQuery, Query()]
) -> Page[TopScorer] | FinishedAnswer:
    """List the players by the matches that they have won in the fixtures."""
    if query.format != "json":
        return query.make_file(tx, downloads.top_scorers_table, event_id)
    league = tournaments.draw_of(tx, event_id).league
    return page_of(league.top_scorers if league else [], query.window)


@router.post("/events/{event_id}/schedule", Permission.EDIT_EVENTS, status_code=201)
def draw_schedule(tx: Writing, event_id: PathId, new: tournaments.NewSchedule) -> Page[ListedFixture]:
    """Draw the fixtures that the schedule lacks, and return all the league's fixtures."""
    tournaments.draw_schedule(tx, event_id, new)
    return _fixtures(tx, event_id, Window(MAX_ID))


@router.delete("/events/{event_id}/schedule", Permission.EDIT_EVENTS)
def take_back_schedule(tx: Writing, event_id: PathId, reason: QueryReason) -> Page[ListedFixture]:
    """Take the schedule back, and return the fixtures that are played. No match changes."""
    tournaments.take_back_schedule(tx, event_id, reason)
    return _fixtures(tx, event_id, Window(MAX_ID))


def _fixtures(tx: Reading, event_id: int, window: Window) -> Page[ListedFixture]:
    """Return a page of an event's fixtures."""
    league = tournaments.draw_of(tx, event_id).league
    return page_of(league_tables.listed_fixtures(league.fixtures if league else []), window)
