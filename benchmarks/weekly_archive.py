"""An archive as a federation of weekly club evenings would have it, with one of everything that an address can name.

To give a new page something to show, add that in `_set_the_scene`, and name it in `Scene.values`.
"""

import csv
import io
import random
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

from sqlalchemy import Table, func, select

from app.db import tables
from app.formats.transcripts import read_transcript
from app.language import language
from app.services import accounts, clubs, drawing, events, matches, players, regulations, seasons, tournaments
from app.services.accounts.sessions import add_session
from app.services.core.actors import OPERATOR, Actor, Role
from app.services.core.archive import Writing
from app.services.core.fields import parse
from app.services.imports import reading, running, uploads
from app.services.inbox import disputes, reporting
from app.services.lists import publishing
from benchmarks import archives, weekly_play
from benchmarks.weekly_play import CLUBS, WEEKS_A_YEAR
from tests.support.match_files import short_match_with

_ANSWERS = ("similar_name", "long_ago", "newest_first", "same_evening", "already_stored", "unfinished_event")
_NEWEST_EDITIONS = (41, 28, 15, 2)
"""How many weeks ago the last year's editions were published. Each earlier year has one."""
_WEEKS_LEFT_OF_SEASON = 4


@dataclass(frozen=True, slots=True)
class Scene:
    """What an archive holds for the addresses, and for those who open them."""

    values: dict[str, Any]
    """Ids, tickets and the like, by name. A parameter in a route's path gets the value of its own name."""
    tokens: dict[Role, str]
    sessions: dict[Role, str]
    other_members: list[int]
    """Today's members of the last club. A match between them is in none of the first club's events or seasons."""


def build(url: str, years: int, club_names: tuple[str, ...] = CLUBS) -> Scene:
    """Fill an empty database with so many years, which end today. Eight clubs play some 6,700 matches a year."""
    with closing(archives.opened(url).migrate()) as archive, archive.writing(OPERATOR, _ANSWERS) as tx:
        secretaries = {name: _add_club(tx, name) for name in club_names}
        _add_members(tx, club_names, years)
        first_weeks = [*range(years * WEEKS_A_YEAR, 0, -WEEKS_A_YEAR), *_NEWEST_EDITIONS, 0]
        for first_week, last_week in pairwise(first_weeks):
            _import_weeks(tx, secretaries, range(first_week - 1, last_week - 1, -1))
            if last_week:
                day = tx.today - timedelta(weeks=last_week)
                publishing.publish(tx, publishing.NewEdition(title=f"Norpunkt {day}", as_of=day))
        for years_ago in reversed(range(years)):
            _add_seasons(tx, list(secretaries.values()), years_ago)
        return _set_the_scene(tx, club_names, secretaries[club_names[0]])


# The years


def _add_user(tx: Writing, name: str, role: Role, **ties: int) -> Actor:
    """Add a user who is tied to a club or a player, and return them as an actor."""
    user = accounts.add_user(tx, parse(accounts.NewUser, {"name": name, "role": role, **ties}))
    return Actor(user.id, user.name, role, user.club_id, user.player_id)


def _add_club(tx: Writing, name: str) -> Actor:
    """Add a club whose members may report their matches, and return its secretary."""
    club = clubs.add(tx, parse(clubs.NewClub, {"name": name}))
    clubs.correct(tx, club.id, clubs.ClubCorrection(self_reporting=True))
    return _add_user(tx, f"{name} secretary", Role.SECRETARY, club_id=club.id)


def _import_rows(tx: Writing, rows: list[tuple[object, ...]]) -> int | None:
    """Import a sheet that has these rows, and return the import's id."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    options = reading.ImportOptions()
    return running.run(tx, reading.read_file(io.BytesIO(text.getvalue().encode()), "sheet.csv", options), options).id


def _add_members(tx: Writing, club_names: tuple[str, ...], years: int) -> None:
    """Import the list of all who are members at some time in these years."""
    club_of = {
        name: club
        for week in reversed(range(years * WEEKS_A_YEAR))
        for club in club_names
        for name in weekly_play.members_in(club, week)
    }
    _import_rows(tx, [("name", "club"), *club_of.items()])


def _import_weeks(tx: Writing, secretaries: dict[str, Actor], weeks: range) -> None:
    """Let each secretary import the club's evenings of these weeks, and then import the national tournaments."""
    for club, secretary in secretaries.items():
        rows = [row for week in weeks for row in weekly_play.evening_rows(club, week, tx.today)]
        _import_rows(replace(tx, actor=secretary), [weekly_play.HEADINGS, *rows])
    rows = [row for week in weeks for row in weekly_play.tournament_rows(tuple(secretaries), week, tx.today)]
    if rows:
        _import_rows(tx, [weekly_play.HEADINGS, *rows])


def _add_seasons(tx: Writing, secretaries: list[Actor], years_ago: int) -> None:
    """Add a year's master points and each club's season. This year's are nearly over, and the others are closed."""
    until = tx.today + timedelta(weeks=_WEEKS_LEFT_OF_SEASON - years_ago * WEEKS_A_YEAR)
    period = {"since": until - timedelta(weeks=WEEKS_A_YEAR, days=-1), "until": until}
    club_rule = {"attendance": 1, "win": 1, "places": {1: 6, 2: 4, 3: 2}}
    wanted: list[dict[str, Any]] = [
        {"name": f"Mesterpoeng {until}", "class": "Mesterklasse", "rule": {"master_points": True}}
    ]
    for secretary in reversed(secretaries):
        wanted.append({"name": f"Serie {secretary.club_id} {until}", "club_id": secretary.club_id, "rule": club_rule})
    for fields in wanted:
        series = seasons.add(tx, parse(seasons.NewSeries, fields | period))
        if years_ago:
            seasons.close(tx, series.id)


# This week


def _set_the_scene(tx: Writing, club_names: tuple[str, ...], secretary: Actor) -> Scene:
    """Add what goes on in the first club this week, and return the scene. Its player is the oldest member."""
    names = weekly_play.members_in(club_names[0], 0)[::-1]
    member_ids = _ids_of(tx, names)
    users = {
        Role.PLAYER: _add_user(tx, "player", Role.PLAYER, player_id=member_ids[0]),
        Role.SECRETARY: secretary,
        Role.EDITOR: _add_user(tx, "editor", Role.EDITOR),
        Role.ADMIN: _add_user(tx, "admin", Role.ADMIN),
    }
    as_secretary = replace(tx, actor=secretary)
    as_player = replace(tx, actor=users[Role.PLAYER])
    match_ids = [_add_transcript(as_secretary, names[0], names[number], number) for number in (3, 2, 1)]
    reports = [
        reporting.submit(as_player, matches.MatchReport(played_on=tx.today, winner=names[0], loser=name, length=9))
        for name in names[1:6]
    ]
    regulation = regulations.NewRegulation(since=tx.today + timedelta(60), intermediate_window=80, reason="Vedtak")
    values = {
        "today": tx.today,
        "club_id": secretary.club_id,
        "user_id": secretary.id,
        "player_id": member_ids[0],
        "opponent_id": member_ids[1],
        "duplicate_id": players.add(tx, players.NewPlayer(name=f"{names[0]}n")).id,
        "surname": names[0].split()[-1],
        "match_id": match_ids[-1],
        "submission_id": reports[0].id,
        "dispute_id": disputes.raise_dispute(as_player, match_ids[0], "Vi spilte til 5.").id,
        "regulation_id": regulations.add(tx, regulation).id,
        "event_id": events.newest_first(tx, events.EventFilter(q="Norway Open"))[0].id,
        "drawn_event_id": _add_drawn_evening(as_secretary, member_ids[:12]),
        "league_id": _add_league(as_secretary, member_ids),
        "series_id": _newest_id(tx, tables.series),
        "edition_id": _newest_id(tx, tables.editions),
        "import_id": _newest_id(tx, tables.imports),
        **_hold_uploads(replace(tx, actor=users[Role.ADMIN]), names),
        **_issue_links(tx, users[Role.EDITOR].id or 0),
    }
    tournaments.store_places(tx)
    return Scene(
        values,
        tokens={role: accounts.add_token(tx, user.id or 0).token for role, user in users.items()},
        sessions={role: add_session(tx, user.id or 0, "", stays=True) for role, user in users.items()},
        other_members=_ids_of(tx, weekly_play.members_in(club_names[-1], 0)),
    )


def _ids_of(tx: Writing, names: list[str]) -> list[int]:
    """Return the ids of the players with these names."""
    id_of = {name: player_id for player_id, name in tx.db.execute(select(tables.players.c.id, tables.players.c.name))}
    return [id_of[name] for name in names]


def _newest_id(tx: Writing, table: Table) -> int:
    """Return the id of a table's newest row."""
    newest: int = tx.db.execute(select(func.max(table.c.id))).scalar_one()
    return newest


def _transcript_of(winner: str, loser: str, day: date, number: int) -> bytes:
    """Return a short transcript between two players. Each `number` from 1 to 4 gives it another roll."""
    play = ("52: 13/8 13/11", "43: 13/9 13/10", "53: 13/8 13/10", "54: 13/8 13/9")[number - 1]
    text = short_match_with(play).replace("Kari Nordmann", winner).replace("Bjørn Ås", loser)
    return str(text).replace("2025.03.01", f"{day:%Y.%m.%d}").encode()


def _add_transcript(tx: Writing, winner: str, loser: str, number: int) -> int:
    """Record one of last week's matches from its transcript, and return its id."""
    file = read_transcript(io.BytesIO(_transcript_of(winner, loser, tx.today - timedelta(7), number)))
    return matches.record_transcript(tx, file, matches.TranscriptOptions()).id


def _add_drawn_evening(tx: Writing, entrant_ids: list[int]) -> int:
    """Add tonight's double elimination, of which two rounds are played and the third is drawn. Return its id."""
    event = events.add(tx, events.NewEvent(name="Lyncup", starts_on=tx.today, club_id=tx.actor.club_id))
    stages = drawing.Way(way="double_elimination", length=3).stages(language("nb"))
    tournaments.list_entrants(tx, event.id, parse(tournaments.NewEntrants, {"players": entrant_ids}))
    tournaments.declare_stages(tx, event.id, parse(tournaments.NewStages, {"stages": stages}))
    dice = random.Random(1)
    which, answers = drawing.WhichClass(), drawing.DrawAnswers()
    for _ in range(3):
        for pairing in drawing.list_pairings(tx, event.id, parse(drawing.PairingFilter, {"open": True})):
            result = drawing.PairingResult(winner=pairing.players[0].id)
            drawing.record_result(tx, pairing.id, result, drawing.ResultAnswers())
        drawing.make_draw(tx, event.id, which, answers, drawing.propose_draw(tx, event.id, which, answers, dice))
    return event.id


def _add_league(tx: Writing, member_ids: list[int]) -> int:
    """Add a league of teams of three, with a round each week. The last round is not played. Return its id."""
    squads = [member_ids[start : start + 3] for start in range(0, len(member_ids) - 2, 3)]
    first_day = tx.today - timedelta(weeks=2 * len(squads))
    new = events.NewEvent(name="Lagserie", starts_on=first_day, ends_on=tx.today, club_id=tx.actor.club_id)
    event_id = events.add(tx, new).id
    teams = [{"name": f"Lag {number}", "players": squad} for number, squad in enumerate(squads, start=1)]
    tournaments.set_teams(tx, event_id, parse(tournaments.NewTeams, {"teams": teams}))
    tournaments.draw_schedule(tx, event_id, tournaments.NewSchedule(home_and_away=True), random.Random(1))
    fixtures = tournaments.require_league(tournaments.draw_of(tx, event_id)).fixtures
    dice = random.Random(1)
    for fixture in fixtures:
        if fixture.round == fixtures[-1].round:
            continue
        day = first_day + timedelta(weeks=int(fixture.round or 0) - 1)
        facts = {"played_on": day, "length": 13, "event_id": event_id, "round": fixture.round}
        for pair in zip(fixture.home.squad, fixture.away.squad, strict=True):
            winner, loser = dice.sample(pair, 2)
            matches.record(tx, parse(matches.MatchReport, facts | {"winner": winner, "loser": loser}))
    return event_id


def _hold_uploads(tx: Writing, names: list[str]) -> dict[str, str]:
    """Upload a file of each kind that has a preview, and return their tickets by name."""
    numbered = list(enumerate(names, start=1))
    sheets = {
        "results_ticket": ["date,winner,loser,length", *(f"{tx.today},{a},{b},13" for a, b in pairwise(names))],
        "places_ticket": ["place,name", *(f"{number},{name}" for number, name in numbered)],
        "points_ticket": ["points,name", *(f"{number},{name}" for number, name in numbered)],
        "list_ticket": ["rating,name", *(f"{1500 + number},{name}" for number, name in numbered)],
    }
    tickets = {name: uploads.hold(tx, "sheet.csv", "\n".join(lines).encode()) for name, lines in sheets.items()}
    tickets["transcript_ticket"] = uploads.hold(tx, "match.mat", _transcript_of(names[0], names[4], tx.today, 4))
    return tickets


def _issue_links(tx: Writing, user_id: int) -> dict[str, str]:
    """Give a user a link that sets a password and one that confirms an address, and return their secrets by name."""
    # The address is stored by hand, since a service that sends no mail takes none.
    address = {"user_id": user_id, "unconfirmed_address": "kari@example.org", "language": "nb", "wants_notices": False}
    tx.db.execute(tables.mail_preferences.insert(), address)
    return {
        "password_link": accounts.add_password_link(tx, user_id).path.rpartition("/")[2],
        "address_link": accounts.issue_address_link(tx, user_id).rpartition("/")[2],
    }
