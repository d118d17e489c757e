"""The forms of a team league: its teams, its schedule, and the screen on which a fixture's matches are entered.

With scripts, each of a fixture's matches goes through the outbox, as one typed under Enter results does. The table and
the fixtures are shown by `events`.
"""

from collections.abc import Sequence
from typing import Any, Literal, Self
from urllib.parse import urlencode

from fastapi import Response
from pydantic import Field, model_validator

from app.faults import BadValueError, Fault, InvalidError, fault
from app.formats.sheets.fields import RowFaults
from app.formats.sheets.places import read_entrants
from app.http.problems import describe_error
from app.http.routes import PathId
from app.services import events, matches, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, Label, Length, Whole, parse
from app.services.core.versions import require_version, version_of
from app.services.tournaments import MOST_TEAMS, Draw
from app.tournament.bouts import round_key
from app.tournament.league.fixtures import Fixture
from app.web import picker
from app.web.form import Form
from app.web.match_form import own_club_name
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router("/events/{event_id}")

_USUAL_LENGTH = 13
_BLANK_TEAMS = 2
_BLANK_TEAMS_AT_FIRST = 6
_COUNTING_FIELDS = ("matches_per_fixture", "points_per_fixture")

# The teams and the schedule


@router.get("/teams", Permission.EDIT_EVENTS)
def show_teams(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    """Show the forms in which a host enters the teams with their squads, and draws the schedule."""
    draw = tournaments.draw_to_change(tx, visit.actor, event_id)
    stored = tournaments.teams_of(tx, event_id)
    references = players.references_to(tx, [player.id for team in stored.teams for player in team.players])
    rows = [(team.name, "\n".join(references[player.id] for player in team.players)) for team in stored.teams]
    row_count = len(rows) + (_BLANK_TEAMS if rows else _BLANK_TEAMS_AT_FIRST)
    row_count = min(max(row_count, len(form.row_numbers("name", MOST_TEAMS))), MOST_TEAMS)
    version = _version_of(stored)
    return visit.page(
        "teams.html",
        event=draw.event,
        event_id=event_id,
        league=draw.league,
        stored=stored,
        rows=rows + [("", "")] * (row_count - len(rows)),
        version=version,
        is_outdated=form.versions not in (None, [version]),
    )


@router.post("/teams", Permission.EDIT_EVENTS, again=show_teams)
def set_teams(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Replace an event's teams with those that were typed. Refuse if they have been changed meanwhile."""
    events.get_for_editing(tx, tx.actor, event_id)
    require_version(_version_of(tournaments.teams_of(tx, event_id)), form.versions)
    numbers = [each for each in form.row_numbers("name", MOST_TEAMS) if form.given(f"name-{each}", f"players-{each}")]
    squads, warnings = _read_squads(tx, form, numbers)
    teams = [{"name": form.value(f"name-{number}", Label), "players": squads[number]} for number in numbers]
    new = parse(tournaments.NewTeams, form.given(*_COUNTING_FIELDS) | {"teams": teams})
    try:
        tournaments.set_teams(tx, event_id, new)
    except InvalidError as error:
        raise InvalidError(*(_move_to_row(each, numbers) for each in error.faults)) from None
    return saved(f"/events/{event_id}/teams", warnings=warnings)


def _version_of(stored: tournaments.Teams) -> int:
    """Return a number that follows an event's teams, to tell if they have been changed meanwhile."""
    squads = [(team.name, [player.id for player in team.players]) for team in stored.teams]
    return version_of(squads, stored.matches_per_fixture, stored.points_per_fixture)


def _read_squads(tx: Writing, form: Form, numbers: Sequence[int]) -> tuple[dict[int, list[int]], list[Fault]]:
    """Return the ids of the players who are typed in each of the form's rows, and the warnings about their names.

    All the names are looked up as one list, so that every question about them is asked at once.
    """
    written = []
    for number in numbers:
        typed = read_entrants(form.text(f"players-{number}"))
        if faults := [each for on_line in typed.faults.by_row.values() for each in on_line]:
            raise InvalidError(*(each.at(field=f"players-{number}") for each in faults))
        written += [(number, who) for _, who in typed.rows]
    lines = [(line, who) for line, (_, who) in enumerate(written, start=1)]
    try:
        listed = players.find_or_add_players(tx, lines, form.as_model(players.SheetOptions), RowFaults())
    except InvalidError as error:
        rows = [number for number, _ in written]
        faults = [_without_its_row(each) if each.choices else each.at(field="players") for each in error.faults]
        raise InvalidError(*(_move_to_row(each, rows) for each in faults)) from None
    finally:
        tx.questions[:] = map(_without_its_row, tx.questions)
    squads: dict[int, list[int]] = {number: [] for number in numbers}
    for number, who in written:
        if who in listed.found:
            squads[number].append(listed.found[who].id)
    return squads, listed.warnings


def _without_its_row(asked: Fault) -> Fault:
    """Return a question about a name without its row, which is counted across all squads and is not on the page."""
    return asked.at(row=None, field=None)


def _move_to_row(found: Fault, numbers: Sequence[int]) -> Fault:
    """Return a fault about an item of a list as one about a field in the form. `numbers` has each item's row there."""
    if found.row is None or found.choices:
        return found
    return found.at(field=f"{found.field}-{numbers[found.row - 1]}", row=None)


@router.post("/schedule", Permission.EDIT_EVENTS, again=show_teams)
def draw_schedule(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Draw the fixtures that the schedule lacks."""
    tournaments.draw_schedule(tx, event_id, tournaments.NewSchedule(home_and_away=bool(form.text("home_and_away"))))
    return saved(f"/events/{event_id}", "drawn")


@router.post("/schedule/take-back", Permission.EDIT_EVENTS, again=show_teams)
def take_back_schedule(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Take the schedule back."""
    tournaments.take_back_schedule(tx, event_id, form.reason)
    return saved(f"/events/{event_id}/teams", "draw_taken_back")


# One fixture


class _WhichFixture(Input):
    """A fixture, by the ids of its teams and by its round, or its day if it has no round."""

    home: Id
    away: Id
    round: Label | None = None
    day: Day | None = None

    @model_validator(mode="after")
    def _require_one_fixture(self) -> Self:
        """Refuse a team against itself, and a fixture with neither a round nor a day."""
        if self.home == self.away:
            raise BadValueError(fault("same_team", "Choose two different teams."))
        if not (self.round or self.day):
            raise BadValueError(fault("required", "Say which round the fixture is in."))
        return self


class _FixtureMatch(Input):
    """One row of a fixture's form: a player of each team, who won, and perhaps the loser's points."""

    home: Id
    away: Id
    won: Literal["home", "away", "home walkover", "away walkover"]
    points: Whole | None = Field(default=None, ge=0)


@router.get("/fixture", Permission.RECORD_MATCHES)
def show_fixture(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    """Show a fixture's matches, with a row to fill in for each that it lacks. If none is named, ask for one."""
    draw = tournaments.draw_of(tx, event_id, players.namesake_labels(tx))
    fixture = None
    if draw.league and form.given("home", "away"):
        try:
            fixture = _fixture_in(draw, form)
        except InvalidError as error:
            form.error = describe_error(error)
    if fixture is None:
        return visit.page("choose_fixture.html", event=draw.event, league=draw.league)
    return visit.page(
        "fixture.html",
        event=draw.event,
        event_id=event_id,
        fixture=fixture,
        which=_fields_naming(fixture, form.value("day", Day | None)),
        references=players.references_to(tx, [*fixture.home.squad, *fixture.away.squad]),
        played=[f"{bout.winner_id} {bout.loser_id}" for bout in fixture.bouts],
        length=_usual_length(tx, draw),
        today=tx.today,
        findings=_findings_about(tx, draw, fixture),
        may_change=events.may_change(tx, visit.user, event_id),
        club=own_club_name(tx, visit.actor),
    )


def _fixture_in(draw: Draw, form: Form) -> Fixture:
    """Return the fixture that a form names, or refuse a form that names none."""
    league = tournaments.require_league(draw)
    which = form.as_model(_WhichFixture)
    home, away = (tournaments.require_team(league, team_id) for team_id in (which.home, which.away))
    return league.fixture_between(home, away, which.round, which.day)


def _fields_naming(fixture: Fixture, day: object) -> dict[str, object]:
    """Return the fields that name a fixture. `day` is for one that has no round."""
    teams = {"home": fixture.home.id, "away": fixture.away.id}
    if fixture.round:
        return {**teams, "round": fixture.round}
    return {**teams, "day": day}


def _usual_length(tx: Reading, draw: Draw) -> int:
    """Return the length that the host has set for the league, or else that of its last match, or else 13."""
    league_class = draw.classes[0]
    for stage in league_class.declarations.declared:
        if stage.length:
            return stage.length
    played = league_class.stages[0].rounds
    if played:
        return matches.get(tx, played[-1].bouts[-1].id).length
    return _USUAL_LENGTH


def _findings_about(tx: Reading, draw: Draw, fixture: Fixture) -> list[Fault]:
    """Return the event's findings about the two teams' matches, but for those against a third in another round."""
    playing = {*fixture.home.squad, *fixture.away.squad}
    of_other_teams = tournaments.require_league(draw).setup.teams_by_player().keys() - playing
    match_ids = set()
    for bout in draw.classes[0].stages[0].bouts:
        is_elsewhere = bout.pair & of_other_teams and round_key(bout.round) != round_key(fixture.round)
        if bout.pair & playing and not is_elsewhere:
            match_ids.add(bout.id)
    return [each for each in tournaments.findings_of(tx, None, draw) if each.text.values.get("match_id") in match_ids]


def _back_to(event_id: int, which: dict[str, object], done: str, warnings: Sequence[Fault] = ()) -> Done:
    """Return the answer that leads back to a fixture's screen, with the notice `done`."""
    return Done(f"/events/{event_id}/fixture?{urlencode({**which, 'done': done})}", warnings)


@router.post("/fixture", Permission.RECORD_MATCHES, again=show_fixture)
def record_fixture(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Record the matches in those of the form's rows that have a winner, all or none."""
    draw = tournaments.draw_of(tx, event_id)
    fixture = _fixture_in(draw, form)
    shared = {
        "event_id": draw.event.id,
        "round": fixture.round,
        "played_on": form.value("played_on", Day),
        "length": form.value("length", Length),
    }
    numbers = [number for number in range(1, fixture.size + 1) if form.text(f"won-{number}")]
    if not numbers:
        raise InvalidError(fault("required", "Choose who won.", field="won-1"))
    batch = matches.MatchBatch.model_validate({"matches": [_read_match(form, each, shared) for each in numbers]})
    try:
        matches.record_batch(tx, batch, form.as_model(matches.BatchOptions))
    except InvalidError as error:
        raise InvalidError(*(_move_to_match(each, numbers) for each in error.faults)) from None
    return _back_to(event_id, _fields_naming(fixture, shared["played_on"]), "saved")


def _read_match(form: Form, number: int, shared: dict[str, Any]) -> dict[str, Any]:
    """Return a row of a fixture's form as the fields of a match. static/scripts/fixture.js reads a row the same way."""
    sent = {name: form.text(f"{name}-{number}").strip() for name in _FixtureMatch.model_fields}
    try:
        row = parse(_FixtureMatch, {name: text for name, text in sent.items() if text})
    except InvalidError as error:
        raise InvalidError(*(each.at(field=f"{each.field}-{number}") for each in error.faults)) from None
    match = shared | {"winner": row.home, "loser": row.away}
    if row.won.startswith("away"):
        match |= {"winner": row.away, "loser": row.home}
    if row.won.endswith("walkover"):
        match["outcome"] = "walkover"
    elif row.points is not None:
        match |= {"winner_score": shared["length"], "loser_score": row.points}
    return match


def _move_to_match(found: Fault, numbers: Sequence[int]) -> Fault:
    """Return a fault in a batch as one about the field of the fixture's form that has caused it."""
    if found.field in ("winner_score", "loser_score"):
        return _move_to_row(found.at(field="points"), numbers)
    if found.field in ("played_on", "length"):
        return found.at(row=None)
    return found


@router.post("/fixture/stand-in", Permission.EDIT_EVENTS, again=show_fixture)
def add_stand_in(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Add a player to a team's squad, as a new player if the form says so."""
    fixture = _fixture_in(tournaments.draw_to_change(tx, tx.actor, event_id), form)
    picked, warnings = picker.pick_or_add(tx, form, "player")
    tournaments.add_stand_in(tx, event_id, form.value("team_id", Id), picked["player"])
    return _back_to(event_id, _fields_naming(fixture, form.text("day")), "stand_in", warnings)


@router.post("/fixture/round", Permission.RECORD_MATCHES, again=show_fixture)
def give_fixture_a_round(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Correct each of a fixture's matches to the round in the form, so that it can go on another day."""
    fixture = _fixture_in(tournaments.draw_of(tx, event_id), form)
    label = form.value("new_round", Label)
    for bout in fixture.bouts:
        matches.correct(tx, bout.id, parse(matches.MatchCorrection, {"round": label, "reason": form.reason}))
    return _back_to(event_id, {"home": fixture.home.id, "away": fixture.away.id, "round": label}, "saved")
