"""What a host declares about a team league: its teams with their squads, a stand-in, and its schedule.

The fixtures and the table follow from those and from the event's matches, and are never stored. The last part of the
module keeps a league right when players or events are merged.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, Field, StrictBool
from sqlalchemy import select

from app.db import tables
from app.faults import ConflictError, Fault, InvalidError, NotFoundError, fault, refuse_errors
from app.services import events
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Label, Whole, parse
from app.services.players import KnownPlayer, PlayerReference, Reference, Roster
from app.services.tournaments.departures import follow_new_squads
from app.services.tournaments.draws import Draw, draw_to_change
from app.services.tournaments.league_rows import has_teams, read_setups
from app.services.tournaments.pairings import CHANCE, is_drawn
from app.tournament.drawing.chance import Chance
from app.tournament.labels import caseless_key
from app.tournament.league.fixtures import LeagueSetup, Team
from app.tournament.league.schedule import fixtures_to_add
from app.tournament.league.standings import League

MOST_TEAMS = 40
_MOST_IN_A_SQUAD = 100
_NO_LEAGUE = LeagueSetup(teams=())


def require_league(draw: Draw) -> League:
    """Return an event's league, or refuse an event that has no teams."""
    if draw.league is None:
        raise ConflictError(fault("no_teams", "This event has no teams. Enter them first."))
    return draw.league


def require_team(league: League, team_id: int) -> Team:
    """Return the league's team with this id, or refuse the id."""
    for team in league.setup.teams:
        if team.id == team_id:
            return team
    raise NotFoundError(fault("unknown_team", "This event has no team with id {id}.", id=team_id))


# Teams and squads


class NewTeam(Input):
    """A team with its squad."""

    name: Label
    players: list[PlayerReference] = Field(max_length=_MOST_IN_A_SQUAD)


class NewTeams(Input):
    """The teams of a league, and how its fixtures are counted."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"teams": [{"name": "Øst", "players": [1]}, {"name": "Vest", "players": [2]}]}]}
    )

    teams: list[NewTeam] = Field(max_length=MOST_TEAMS, description="These replace the teams. None ends the league.")
    matches_per_fixture: Annotated[Whole, Field(ge=1, le=25)] = _NO_LEAGUE.matches_per_fixture
    points_per_fixture: Annotated[Whole, Field(ge=1, le=100)] = _NO_LEAGUE.points_per_fixture


@dataclass(frozen=True, slots=True)
class SquadMember:
    """A player in a squad."""

    id: int
    name: str


@dataclass(frozen=True, slots=True)
class FormerMember:
    """A player who has left a squad, and whose matches up to and including `last_day` count for the team."""

    id: int
    name: str
    last_day: date


@dataclass(frozen=True, slots=True)
class ListedTeam:
    """A team with its squad, in the order entered."""

    id: int
    name: str
    players: list[SquadMember]
    former_players: list[FormerMember]


@dataclass(frozen=True, slots=True)
class Teams:
    """An event's teams, and how its fixtures are counted. An event that is no league has no teams."""

    teams: list[ListedTeam]
    matches_per_fixture: int
    points_per_fixture: int


class _Squad(NamedTuple):
    """A team as it is to be stored."""

    name: str
    player_ids: list[int]


def teams_of(tx: Reading, event_id: int) -> Teams:
    """Return an event's teams as clients read them, or refuse an unknown event."""
    setup = _setup_of(tx, events.get(tx, event_id).id)
    teams = []
    for team in setup.teams:
        former = [
            FormerMember(each.player_id, each.name, each.last_day) for each in setup.departures if each.team is team
        ]
        teams.append(ListedTeam(team.id, team.name, [SquadMember(*member) for member in team.squad.items()], former))
    return Teams(teams, setup.matches_per_fixture, setup.points_per_fixture)


def _setup_of(tx: Reading, event_id: int) -> LeagueSetup:
    """Return an event's setup. That of an event which is no league has no teams."""
    return read_setups(tx, [event_id], {}).get(event_id, _NO_LEAGUE)


def set_teams(tx: Writing, event_id: int, new: NewTeams) -> None:
    """Replace an event's teams, and log it. Ask about each team and player that has played, and is gone.

    All faulty teams are refused at once, and so is an actor who may not change the event. A team keeps its part in
    the schedule if it keeps its name, or most of its squad.
    """
    draw = draw_to_change(tx, tx.actor, event_id)
    if new.teams and is_drawn(tx, draw.event.id):
        raise ConflictError(fault("event_is_drawn", "This event is drawn for single players, so it cannot have teams."))
    squads = _checked_squads(tx, new.teams)
    old = draw.league.setup if draw.league else _NO_LEAGUE
    _store_teams(tx, draw.event.id, old, squads, new)
    now = _setup_of(tx, draw.event.id)
    if _as_logged(now) != _as_logged(old):
        audit.note(tx, Action.SET_TEAMS, "event", draw.event.id, before=_as_logged(old), after=_as_logged(now))
    if draw.league:
        follow_new_squads(tx, draw.event.id, draw.league, now)


def add_stand_in(tx: Writing, event_id: int, team_id: int, reference: Reference) -> None:
    """Put a player last in a team's squad, and log it. One who is in another squad is refused."""
    league = require_league(draw_to_change(tx, tx.actor, event_id))
    team = require_team(league, team_id)
    player = Roster.for_references(tx, [reference]).find(reference)
    if isinstance(player, Fault):
        raise InvalidError(player.at(field="player"))
    own_team = league.setup.teams_by_player().get(player.id)
    if own_team is team:
        return
    if own_team:
        raise InvalidError(_in_another_squad(player.name, own_team.name).at(field="player"))
    new = as_new_teams(league.setup).model_dump()
    new["teams"][league.setup.teams.index(team)]["players"].append(player.id)
    set_teams(tx, event_id, parse(NewTeams, new))


def as_new_teams(setup: LeagueSetup) -> NewTeams:
    """Return the input that would give an event these teams."""
    return NewTeams(
        teams=[NewTeam(name=team.name, players=list(team.squad)) for team in setup.teams],
        matches_per_fixture=setup.matches_per_fixture,
        points_per_fixture=setup.points_per_fixture,
    )


def _checked_squads(tx: Reading, teams: Sequence[NewTeam]) -> list[_Squad]:
    """Return the teams with their players' ids. Refuse a lone team, a name twice, and a wrong or repeated player."""
    roster = Roster.for_references(tx, [reference for team in teams for reference in team.players])
    faults = []
    if len(teams) == 1:
        faults.append(fault("too_few_teams", "A league needs at least two teams.", field="teams"))
    squads: list[_Squad] = []
    team_names: dict[int, str] = {}
    for row, team in enumerate(teams, start=1):
        if any(caseless_key(squad.name) == caseless_key(team.name) for squad in squads):
            faults.append(fault("team_twice", "Two teams are called {name}.", field="name", name=team.name).at(row=row))
        if not team.players:
            faults.append(fault("required", "{name} has no players.", field="players", name=team.name).at(row=row))
        squad = _Squad(team.name, [])
        for player in map(roster.find, team.players):
            if not isinstance(player, KnownPlayer):
                faults.append(player.at(row=row, field="players"))
            elif player.id not in team_names:
                team_names[player.id] = team.name
                squad.player_ids.append(player.id)
            elif player.id not in squad.player_ids:
                faults.append(_in_another_squad(player.name, team_names[player.id]).at(row=row, field="players"))
        squads.append(squad)
    refuse_errors(faults)
    return squads


def _in_another_squad(name: str, team: str) -> Fault:
    """Return the fault that a player is in the squad of `team` already."""
    return fault("in_two_squads", "{name} is in the squad of {team}, and can be in only one.", name=name, team=team)


def _store_teams(tx: Writing, event_id: int, old: LeagueSetup, squads: Sequence[_Squad], new: NewTeams) -> None:
    """Write a league's teams over the old ones, unless they are the same. A team that is gone takes its fixtures."""
    counting = {"matches_per_fixture": new.matches_per_fixture, "points_per_fixture": new.points_per_fixture}
    old_squads = [_Squad(team.name, list(team.squad)) for team in old.teams]
    is_counted_alike = not squads or all(getattr(old, name) == value for name, value in counting.items())
    if sorted(squads) == sorted(old_squads) and is_counted_alike:
        return
    tx.db.execute(tables.leagues.delete().where(tables.leagues.c.event_id == event_id))
    if squads:
        tx.insert(tables.leagues, event_id=event_id, **counting)

    kept_ids = _ids_of_kept_teams(old.teams, squads)
    gone_ids = [team.id for team in old.teams if team.id not in kept_ids.values()]
    fixtures = tables.scheduled_fixtures
    has_gone_team = fixtures.c.home_id.in_(gone_ids) | fixtures.c.away_id.in_(gone_ids)
    tx.db.execute(fixtures.delete().where(fixtures.c.event_id == event_id, has_gone_team))
    members = tables.squad_members
    is_replaced = members.c.last_day.is_(None) | members.c.team_id.in_(gone_ids)
    tx.db.execute(members.delete().where(members.c.event_id == event_id, is_replaced))
    tx.db.execute(tables.teams.delete().where(tables.teams.c.id.in_(gone_ids)))
    for name, player_ids in squads:
        if name in kept_ids:
            team_id = kept_ids[name]
            tx.update(tables.teams, team_id, name=name)
        else:
            team_id = tx.insert(tables.teams, event_id=event_id, name=name)
        rows = [{"player_id": player_id} for player_id in player_ids]
        tx.db.execute(tables.squad_members.insert().values(event_id=event_id, team_id=team_id), rows)


def _ids_of_kept_teams(old: Sequence[Team], squads: Sequence[_Squad]) -> dict[str, int]:
    """Return the id of the old team that each new one is, by its name: one with that name, or else with its squad."""
    old_ids = {caseless_key(team.name): team.id for team in old}
    kept_ids = {name: old_ids[caseless_key(name)] for name, _ in squads if caseless_key(name) in old_ids}
    for team in old:
        for name, player_ids in squads:
            has_most_of_squad = 2 * len(team.squad.keys() & player_ids) > len(team.squad)
            if has_most_of_squad and name not in kept_ids and team.id not in kept_ids.values():
                kept_ids[name] = team.id
    return kept_ids


def _as_logged(setup: LeagueSetup) -> dict[str, Any]:
    """Return a league's teams as the audit log has them."""
    return {
        "teams": [{"name": team.name, "player_ids": list(team.squad)} for team in setup.teams],
        "matches_per_fixture": setup.matches_per_fixture,
        "points_per_fixture": setup.points_per_fixture,
    }


# The schedule


class NewSchedule(Input):
    """How often the teams are to meet."""

    model_config = ConfigDict(json_schema_extra={"examples": [{}]})

    home_and_away: StrictBool = Field(default=True, description="False lets them meet once.")


def draw_schedule(tx: Writing, event_id: int, new: NewSchedule, chance: Chance = CHANCE) -> None:
    """Draw the fixtures that a league's schedule lacks, and log it. Refuse if it lacks none. Only the host may.

    Only invented events, such as the demo's, are given a `chance` with a seed.
    """
    draw = draw_to_change(tx, tx.actor, event_id)
    added = fixtures_to_add(require_league(draw), chance, home_and_away=new.home_and_away)
    if not added:
        raise ConflictError(fault("nothing_to_draw", "The schedule has all its fixtures already."))
    rows = [fixture._asdict() for fixture in added]
    tx.db.execute(tables.scheduled_fixtures.insert().values(event_id=draw.event.id), rows)
    audit.note(tx, Action.DRAW_SCHEDULE, "event", draw.event.id, after={"fixtures": len(added)})


def take_back_schedule(tx: Writing, event_id: int, reason: str) -> None:
    """Delete a league's schedule, and log it. The matches stay, and make their fixtures as in a league without one."""
    draw = draw_to_change(tx, tx.actor, event_id)
    schedule = require_league(draw).setup.schedule
    if not schedule:
        raise ConflictError(fault("no_schedule", "This league has no schedule."))
    tx.db.execute(tables.scheduled_fixtures.delete().where(tables.scheduled_fixtures.c.event_id == draw.event.id))
    audit.note(tx, Action.TAKE_BACK_SCHEDULE, "event", draw.event.id, reason=reason, before={"fixtures": len(schedule)})


# Before a merge


def refuse_two_squads(tx: Reading, one_id: int, other_id: int) -> None:
    """Refuse to merge two players who are in different squads of one event."""
    one, other = tables.squad_members.alias("one"), tables.squad_members.alias("other")
    query = select(one.c.event_id).where(
        one.c.player_id == one_id,
        other.c.player_id == other_id,
        one.c.event_id == other.c.event_id,
        one.c.team_id != other.c.team_id,
    )
    event_id = tx.db.scalar(query.order_by(one.c.event_id).limit(1))
    if event_id is not None:
        both = fault(
            "in_two_squads",
            "The two are in different squads in {event}. If they are one person, first take one out of its squad.",
            event=events.get(tx, event_id).name,
        )
        raise ConflictError(both)


def keep_one_league(tx: Writing, stays_id: int, goes_id: int) -> None:
    """Leave two events that are to be merged with one league between them, or refuse if they cannot be one event.

    Of two leagues with the same teams, the one with a schedule is kept, or else that of the event that stays.
    """
    for league_id, other_id in ((stays_id, goes_id), (goes_id, stays_id)):
        if has_teams(tx, league_id) and is_drawn(tx, other_id):
            raise ConflictError(fault("both_are_drawn", "One has teams, and the other a draw, so they are two events."))
    setups = read_setups(tx, [stays_id, goes_id], {})
    if len(setups) < 2:
        return
    if _essence_of(setups[stays_id]) != _essence_of(setups[goes_id]):
        differ = fault("teams_differ", "Both have teams, and these differ. Make them alike, or remove those of one.")
        raise ConflictError(differ)
    spare_id = stays_id if setups[goes_id].schedule and not setups[stays_id].schedule else goes_id
    _store_teams(tx, spare_id, setups[spare_id], [], NewTeams(teams=[]))


def _essence_of(setup: LeagueSetup) -> tuple[object, ...]:
    """Return what is equal for two leagues that give the same table, whatever the order of their teams and players."""
    squads = {caseless_key(team.name): set(team.squad) for team in setup.teams}
    departures = {(each.player_id, caseless_key(each.team.name), each.last_day) for each in setup.departures}
    return squads, departures, setup.matches_per_fixture, setup.points_per_fixture
