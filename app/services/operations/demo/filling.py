"""Filling an archive with the demo, one feature after another, through the same services as a user's changes."""

import csv
import io
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from app.services import (
    accounts,
    clubs,
    events,
    federation,
    ledger,
    matches,
    players,
    regulations,
    seasons,
    tournaments,
)
from app.services.core.actors import Actor, Role
from app.services.core.archive import Writing
from app.services.core.fields import parse
from app.services.imports import reading, running
from app.services.inbox import disputes, reporting
from app.services.lists import publishing
from app.services.matches import MatchReport
from app.services.operations.demo.drawn_events import add_drawn_events, add_team_league
from app.services.operations.demo.inventing import CLUBS, InventedPlayer, invent_players, invent_results

_INVENTED_CUP_RULE = {
    "by_entrants": {4: {1: 5, 2: 3, 3: 1}, 12: {1: 8, 2: 5, 3: 3, 5: 2, 9: 1}, 20: {1: 12, 2: 8, 3: 5, 5: 3, 9: 2}},
    "qualify": 16,
}
"""We do not have Norgescup's real scale."""


def fill(tx: Writing) -> None:
    """Store the whole demo: players, matches, a regulation, series, users, submissions, events and editions."""
    dice = random.Random(1996)
    field = invent_players(dice)
    _import_csv(
        tx, "players.csv", [("name", "club", "member number", "member through"), *_list_members(field, tx.today)]
    )
    headings = ("date", "winner", "loser", "length", "score", "event", "class", "stage", "round")
    _import_csv(tx, "results.csv", [headings, *invent_results(dice, field, tx.today)])
    _add_regulation_and_checkpoint(tx)
    _add_title(tx)
    _add_doubles(tx, dice, field)

    # The players got their ids in the order of the sheet.
    member_ids = [player_id for player_id, player in enumerate(field, start=1) if player.club == CLUBS[0]]
    outsider_ids = [player_id for player_id, player in enumerate(field, start=1) if player.club != CLUBS[0]]
    club_id = clubs.id_of(tx, CLUBS[0]) or 0
    _add_guest_and_transfer(tx, club_id, guest_id=outsider_ids[0], moving_id=outsider_ids[1])
    _add_series(tx, club_id)
    _add_norgescup(tx, len(field))
    _add_users(tx, club_id, member_id=member_ids[0], secretary_id=member_ids[1])
    _add_submissions(tx, club_id, member_id=member_ids[0], secretary_id=member_ids[1])
    add_drawn_events(_acting_as(tx, Role.SECRETARY), dice, field, member_ids, visitor_ids=outsider_ids[6:8])
    add_team_league(_acting_as(tx, Role.SECRETARY), dice, field)
    for days_ago in (300, 200, 30):
        day = tx.today - timedelta(days_ago)
        publishing.publish(tx, publishing.NewEdition(title=f"Demo {day.month}/{day.year}", as_of=day))
    federation.correct(tx, federation.FederationCorrection(name="Demoforbundet", contact="rating@example.org"))


def _list_members(field: list[InventedPlayer], today: date) -> Iterator[tuple[object, ...]]:
    """Yield the rows of the member list. Every fourth player has lapsed, and the others have paid for next year too."""
    for number, player in enumerate(field, start=100):
        has_lapsed = number % 4 == 3
        yield player.name, player.club, number, today.year - 1 if has_lapsed else today.year + 1


def _import_csv(tx: Writing, name: str, rows: Sequence[Sequence[object]]) -> None:
    """Import the rows as a CSV file with this name, in the same way as an uploaded one."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    options = reading.ImportOptions()
    running.run(tx, reading.read_file(io.BytesIO(text.getvalue().encode()), name, options), options)


def _add_regulation_and_checkpoint(tx: Writing) -> None:
    """Add a regulation that changes a class's limit, and set the first player's rating from an earlier list."""
    since = date(tx.today.year - 2, 1, 1)
    regulations.add(tx, regulations.NewRegulation(since=since, intermediate_window=80, reason="Styrevedtak"))
    (state,) = ledger.states_before(tx, ledger.start_of(since), [1])
    checkpoint = {
        "date": since - timedelta(1),
        "rating": round(state.rating) + 4,
        "matches": state.matches + 1,
        "source": f"Demo 12/{since.year - 1}",
        "reason": "Demo",
    }
    players.add_checkpoint(tx, 1, parse(players.NewCheckpoint, checkpoint))


def _add_title(tx: Writing) -> None:
    """Set the national title on the championship's master class, and list the entrants of each of its classes."""
    (event,) = events.newest_first(tx, events.EventFilter(q="NM"))
    tournaments.set_title(tx, event.id, parse(tournaments.NewTitle, {"class": "Mesterklasse", "title": "Norgesmester"}))
    for event_class in tournaments.draw_of(tx, event.id).classes:
        listed = parse(tournaments.NewEntrants, {"class": event_class.name, "players": sorted(event_class.players)})
        tournaments.list_entrants(tx, event.id, listed)


def _add_doubles(tx: Writing, dice: random.Random, field: list[InventedPlayer]) -> None:
    """Enter the places of three pairs in the newest event, in a doubles class that has no matches."""
    drawn = dice.sample(field[:36], 6)
    pairs = zip(drawn[::2], drawn[1::2], strict=True)
    prizes = {1: "1 200 kr", 2: "600 kr"}
    placings = [
        {"place": place, "player": player.name, "team": f"Par {place}", "prize": prizes.get(place)}
        for place, pair in enumerate(pairs, start=1)
        for player in pair
    ]
    doubles = parse(tournaments.NewPlacings, {"class": "Double", "entrants": 12, "placings": placings})
    tournaments.enter_places(tx, events.newest_first(tx)[0].id, doubles)


def _add_guest_and_transfer(tx: Writing, club_id: int, *, guest_id: int, moving_id: int) -> None:
    """Make one player a guest from Sweden, and transfer another to the club as of 60 days ago."""
    players.correct(tx, guest_id, players.PlayerCorrection(guest=True, country="SE", club_id=None))
    players.correct(tx, moving_id, players.PlayerCorrection(club_id=club_id, club_since=tx.today - timedelta(60)))


def _add_series(tx: Writing, club_id: int) -> None:
    """Add two seasons of the club's series, of which the first is closed, and the federation's master points."""
    year = (tx.today - timedelta(90)).year
    for season in (year - 1, year):
        club_series = {
            "name": f"Klubbserien {season}",
            "club_id": club_id,
            "since": date(season, 1, 1),
            "until": date(season, 12, 31),
            "rule": {"attendance": 1, "win": 2, "best": 10},
        }
        series = seasons.add(tx, parse(seasons.NewSeries, club_series))
        if season < year:
            seasons.close(tx, series.id)
    _, master_rule = seasons.READY_RULES["master"]
    national_series = {
        "name": f"Mesterpoeng {year - 1}–{year}",
        "since": date(year - 1, 1, 1),
        "until": date(year, 12, 31),
        "class": "Mesterklasse",
        "rule": master_rule,
    }
    seasons.add(tx, parse(seasons.NewSeries, national_series))


def _add_norgescup(tx: Writing, player_count: int) -> None:
    """Add a Norgescup in two classes, with invented points, and three rounds of it that have places only.

    It has a generator of its own, so that the rest of the demo does not depend on it.
    """
    dice = random.Random(2022)
    year = (tx.today - timedelta(90)).year
    since, until = date(year, 1, 1), date(year, 12, 31)
    for class_name in ("Mesterklasse", "Mellomklasse"):
        name = f"Norgescup {year}, {class_name.lower()} (oppdiktede poeng)"
        series = {"name": name, "since": since, "until": until, "class": class_name, "rule": _INVENTED_CUP_RULE}
        seasons.add(tx, parse(seasons.NewSeries, series))

    between_rounds = (min(until, tx.today - timedelta(30)) - since) // 4
    for number, entrants in enumerate((13, 21, 8), start=1):
        day = since + number * between_rounds
        event = events.add(tx, events.NewEvent(name=f"Demo Norgescup {year}, runde {number}", starts_on=day))
        states = ledger.states_before(tx, ledger.start_of(day), range(1, player_count + 1))
        by_rating = [state.player_id for state in sorted(states, key=lambda state: (state.rating, state.player_id))]
        for class_name, player_ids in (("Mesterklasse", by_rating[-24:]), ("Mellomklasse", by_rating[:24])):
            finishers = dice.sample(player_ids, entrants)
            placings = [{"place": _knockout_place(ahead), "player": each} for ahead, each in enumerate(finishers)]
            entered = {"class": class_name, "entrants": entrants, "placings": placings}
            tournaments.enter_places(tx, event.id, parse(tournaments.NewPlacings, entered))


def _knockout_place(ahead: int) -> int:
    """Return the place in a knockout of one who is listed after so many others: 1, 2, 3, 3, 5, 5, 5, 5, 9 and so on."""
    if ahead == 0:
        return 1
    return (1 << (ahead.bit_length() - 1)) + 1


def _add_users(tx: Writing, club_id: int, *, member_id: int, secretary_id: int) -> None:
    """Add one user of each role, named after it. The player and the secretary are tied to these players."""
    for role, ties in (
        (Role.ADMIN, {}),
        (Role.SECRETARY, {"club_id": club_id, "player_id": secretary_id}),
        (Role.EDITOR, {}),
        (Role.PLAYER, {"player_id": member_id}),
    ):
        accounts.add_user(tx, parse(accounts.NewUser, {"name": role.value, "role": role} | ties))


def _add_submissions(tx: Writing, club_id: int, *, member_id: int, secretary_id: int) -> None:
    """Let the member and the secretary each report a win over the other, and the member dispute an earlier match.

    The secretary has corrected that match, so the member has a notice.
    """
    clubs.correct(tx, club_id, clubs.ClubCorrection(self_reporting=True))
    as_secretary = _acting_as(tx, Role.SECRETARY)
    as_member = _acting_as(tx, Role.PLAYER)
    reporting.submit(as_secretary, MatchReport(played_on=tx.today, winner=secretary_id, loser=member_id, length=5))
    reporting.submit(as_member, MatchReport(played_on=tx.today, winner=member_id, loser=secretary_id, length=7))
    earlier = MatchReport(played_on=tx.today - timedelta(3), winner=secretary_id, loser=member_id, length=5)
    lost = matches.record(as_secretary, earlier)
    matches.correct(as_secretary, lost.id, matches.MatchCorrection(length=9, reason="Feil lengde."))
    disputes.raise_dispute(as_member, lost.id, "Vi spilte til 7, ikke til 9.")


def _acting_as(tx: Writing, role: Role) -> Writing:
    """Return the same transaction, with the demo's user of this role as its actor."""
    user = accounts.user_named(tx, role)
    return replace(tx, actor=Actor(user.id, user.name, role, user.club_id, user.player_id))
