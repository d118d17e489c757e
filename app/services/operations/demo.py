"""Invented players and some years of matches, to try the service on.

Everything is drawn from one seeded generator, `dice`, so the order of the draws decides what the demo holds.
"""

import csv
import io
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import combinations, count
from secrets import token_urlsafe
from typing import NamedTuple

from app.language import language
from app.rating.formula import Formula
from app.services import (
    accounts,
    clubs,
    drawing,
    events,
    federation,
    ledger,
    matches,
    players,
    regulations,
    seasons,
    tournaments,
)
from app.services.core.actors import OPERATOR, Actor, Role
from app.services.core.archive import Archive, Writing
from app.services.core.fields import parse
from app.services.imports import reading, running
from app.services.inbox import disputes, reporting
from app.services.lists import publishing
from app.services.matches import MatchReport

_CLUBS = ("Fjordvik BK", "Nordlys Backgammon", "Storby Brikkelag", "Terningen")
_GIVEN_NAMES = (
    "Anne Bjørn Dagny Eirik Frøya Geir Håkon Ingrid Jørgen Kari Lars Máret Nils Oda Pål Ragna Sølvi Tor Øyvind Åse"
)
_SURNAME_STARTS = "Brikke Kube Terning Blott Anker Gammon Prime Doble"
_SURNAME_ENDS = "dal vik haug nes rud ås bø øy"
_YEARS = 4
_INVENTED_CUP_RULE = {
    "by_entrants": {4: {1: 5, 2: 3, 3: 1}, 12: {1: 8, 2: 5, 3: 3, 5: 2, 9: 1}, 20: {1: 12, 2: 8, 3: 5, 5: 3, 9: 2}},
    "qualify": 16,
}
"""We do not have Norgescup's real scale."""
_ROUND_BY_SIZE = {2: "Finale", 4: "Semifinale", 8: "Kvartfinale", 16: "1/8-finale"}


class _Player(NamedTuple):
    """An invented player. `strength` is the true rating, which decides their chances."""

    name: str
    club: str
    strength: float


class _Match(NamedTuple):
    """An invented match. Its round is empty unless it is in a knockout."""

    winner: _Player
    loser: _Player
    length: int
    loser_score: int
    round_name: str = ""


class _EventMatch(NamedTuple):
    """A match in a tournament, with its class and stage."""

    match: _Match
    class_name: str
    stage_name: str


def prepare_demo(archive: Archive) -> dict[str, str]:
    """Fill the archive with the demo if it has no users, and return a new password for each role's user, by name."""
    with archive.writing(OPERATOR) as tx:
        if not accounts.has_users(tx):
            _fill(tx)
        links = {
            role.value: accounts.add_password_link(tx, accounts.user_named(tx, role).id)
            for role in Role
            if accounts.is_name_taken(tx, role)
        }
    passwords = {name: token_urlsafe(9) for name in links}
    for name, link in links.items():
        _, _, secret = link.path.rpartition("/")
        accounts.set_password(archive, secret, passwords[name])
    return passwords


def _fill(tx: Writing) -> None:
    """Store the whole demo: players, matches, a regulation, series, users, submissions, events and editions."""
    dice = random.Random(1996)
    field = _invent_players(dice)
    _import_csv(
        tx, "players.csv", [("name", "club", "member number", "member through"), *_list_members(field, tx.today)]
    )
    headings = ("date", "winner", "loser", "length", "score", "event", "class", "stage", "round")
    _import_csv(tx, "results.csv", [headings, *_invent_results(dice, field, tx.today)])
    _add_regulation_and_checkpoint(tx)
    _add_title(tx)
    _add_doubles(tx, dice, field)

    # The players got their ids in the order of the sheet.
    member_ids = [player_id for player_id, player in enumerate(field, start=1) if player.club == _CLUBS[0]]
    outsider_ids = [player_id for player_id, player in enumerate(field, start=1) if player.club != _CLUBS[0]]
    club_id = clubs.id_of(tx, _CLUBS[0]) or 0
    _add_guest_and_transfer(tx, club_id, guest_id=outsider_ids[0], moving_id=outsider_ids[1])
    _add_series(tx, club_id)
    _add_norgescup(tx, len(field))
    _add_users(tx, club_id, member_id=member_ids[0], secretary_id=member_ids[1])
    _add_submissions(tx, club_id, member_id=member_ids[0], secretary_id=member_ids[1])
    _add_drawn_events(_acting_as(tx, Role.SECRETARY), dice, field, member_ids, visitor_ids=outsider_ids[6:8])
    _add_team_league(_acting_as(tx, Role.SECRETARY), dice, field)
    for days_ago in (300, 200, 30):
        day = tx.today - timedelta(days_ago)
        publishing.publish(tx, publishing.NewEdition(title=f"Demo {day.month}/{day.year}", as_of=day))
    federation.correct(tx, federation.FederationCorrection(name="Demoforbundet", contact="rating@example.org"))


def _list_members(field: list[_Player], today: date) -> Iterator[tuple[object, ...]]:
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


def _add_doubles(tx: Writing, dice: random.Random, field: list[_Player]) -> None:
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


def _add_drawn_events(
    tx: Writing, dice: random.Random, field: list[_Player], member_ids: list[int], *, visitor_ids: list[int]
) -> None:
    """Draw and play last week's cup with its consolation, and two rounds of today's evening, whose third is drawn.

    The club's members play in both, and the visitors only today. Next week's cup is announced, and not yet drawn.
    """
    last_week = tx.today - timedelta(7)
    cup = drawing.Way(way="knockout", length=7, final_length=9, consolation=True)
    cup_id = _add_event_to_draw(tx, "Demo Klubbcup", last_week, member_ids, cup)
    while not _is_played_out(tx, cup_id):
        _draw(tx, dice, cup_id)
        while _open_pairings(tx, cup_id):
            _play_open_pairings(tx, dice, cup_id, last_week, field)

    evening = drawing.Way(way="double_elimination", length=5)
    evening_id = _add_event_to_draw(tx, "Demo Klubbkveld", tx.today, member_ids + visitor_ids, evening)
    for _ in range(2):
        _draw(tx, dice, evening_id)
        _play_open_pairings(tx, dice, evening_id, tx.today, field)
    _draw(tx, dice, evening_id)
    _add_event_to_draw(tx, "Demo Lyncup", tx.today + timedelta(7), member_ids, drawing.Way(way="knockout", length=3))


def _add_team_league(tx: Writing, dice: random.Random, field: list[_Player]) -> None:
    """Add a league of the four clubs' teams, which meet home and away each week, and play four of its six rounds.

    The last of those fixtures lacks a match.
    """
    first_day = tx.today - timedelta(24)
    new = events.NewEvent(
        name="Demo Lagserie", starts_on=first_day, ends_on=first_day + timedelta(weeks=5), club_id=tx.actor.club_id
    )
    event_id = events.add(tx, new).id
    teams = [{"name": club, "players": [player.name for player in field if player.club == club][:5]} for club in _CLUBS]
    tournaments.set_teams(tx, event_id, parse(tournaments.NewTeams, {"teams": teams}))
    tournaments.draw_schedule(tx, event_id, tournaments.NewSchedule(), dice)
    reports = []
    for fixture in tournaments.require_league(tournaments.draw_of(tx, event_id)).fixtures[:8]:
        home, away = (dice.sample(sorted(team.squad), fixture.size) for team in (fixture.home, fixture.away))
        for one_id, other_id in zip(home, away, strict=True):
            match = _play_match(dice, field[one_id - 1], field[other_id - 1], 13)
            report = {
                "played_on": first_day + timedelta(weeks=int(fixture.round or 1) - 1),
                "winner": match.winner.name,
                "loser": match.loser.name,
                "length": match.length,
                "winner_score": match.length,
                "loser_score": match.loser_score,
                "event_id": event_id,
                "round": fixture.round,
            }
            reports.append(report)
    batch = matches.MatchBatch.model_validate({"matches": reports[:-1]})
    matches.record_batch(tx, batch, matches.BatchOptions(rematch_row=list(range(1, len(reports)))))


def _add_event_to_draw(tx: Writing, name: str, day: date, entrant_ids: list[int], way: drawing.Way) -> int:
    """Add an event of the actor's club, with its entrants and its stages, and return its id."""
    new = events.NewEvent(
        name=name,
        starts_on=day,
        club_id=tx.actor.club_id,
        venue="Demo Kafé, Oslo",
        starts_at="18:30",
        link="https://example.org/klubben",
        for_members=True,
    )
    event = events.add(tx, new)
    tournaments.list_entrants(tx, event.id, parse(tournaments.NewEntrants, {"players": entrant_ids}))
    tournaments.declare_stages(tx, event.id, parse(tournaments.NewStages, {"stages": way.stages(language("nb"))}))
    return event.id


def _draw(tx: Writing, dice: random.Random, event_id: int) -> None:
    """Make the next draw of an event that has one class."""
    which, answers = drawing.WhichClass(), drawing.DrawAnswers()
    drawing.make_draw(tx, event_id, which, answers, drawing.propose_draw(tx, event_id, which, answers, dice))


def _is_played_out(tx: Writing, event_id: int) -> bool:
    """Return whether nothing more is to be drawn or played in an event that has one class."""
    (event_class,) = tournaments.draw_of(tx, event_id).classes
    return drawing.play_to_draw(event_class).is_finished


def _open_pairings(tx: Writing, event_id: int) -> list[drawing.ListedPairing]:
    """Return the event's pairings that are to be played now."""
    return drawing.list_pairings(tx, event_id, parse(drawing.PairingFilter, {"open": True}))


def _play_open_pairings(tx: Writing, dice: random.Random, event_id: int, day: date, field: list[_Player]) -> None:
    """Record a result for each of the event's pairings that is open now."""
    for pairing in _open_pairings(tx, event_id):
        one, other = (field[player.id - 1] for player in pairing.players)
        match = _play_match(dice, one, other, pairing.length)
        result = drawing.PairingResult(
            winner=match.winner.name, played_on=day, winner_score=match.length, loser_score=match.loser_score
        )
        drawing.record_result(tx, pairing.id, result, drawing.ResultAnswers())


def _acting_as(tx: Writing, role: Role) -> Writing:
    """Return the same transaction, with the demo's user of this role as its actor."""
    user = accounts.user_named(tx, role)
    return replace(tx, actor=Actor(user.id, user.name, role, user.club_id, user.player_id))


def _invent_players(dice: random.Random) -> list[_Player]:
    """Return 64 players with different surnames, each with a random club and strength."""
    surnames = [start + end for start in _SURNAME_STARTS.split() for end in _SURNAME_ENDS.split()]
    field = []
    for surname in dice.sample(surnames, 64):
        given_name = dice.choice(_GIVEN_NAMES.split())
        field.append(_Player(f"{given_name} {surname}", dice.choice(_CLUBS), dice.gauss(1500, 130)))
    return field


def _invent_results(dice: random.Random, field: list[_Player], today: date) -> Iterator[tuple[object, ...]]:
    """Yield the rows of a sheet with four years of results: a club evening each week, and a tournament twice a year.

    Newcomers join over time.
    """
    keenness = {player: dice.lognormvariate(0, 1) for player in field}
    for week in range(_YEARS * 52):
        day = today - timedelta(weeks=_YEARS * 52 - week)
        active = field[: 36 + week // 7]
        members = [player for player in active if player.club == _CLUBS[week % len(_CLUBS)]]
        for match in _play_evening(dice, members, keenness):
            yield _row_of(match, day)
        if week % 26 == 20:
            name, played = _play_event(dice, active, week)
            for match, class_name, stage_name in played:
                yield *_row_of(match, day), f"Demo {name} {day.year}", class_name, stage_name, match.round_name


def _row_of(match: _Match, day: date) -> tuple[object, ...]:
    """Return the cells for a match's date, winner, loser, length and score."""
    return day, match.winner.name, match.loser.name, match.length, f"{match.length}-{match.loser_score}"


def _play_evening(dice: random.Random, members: list[_Player], keenness: dict[_Player, float]) -> Iterator[_Match]:
    """Yield up to 16 matches between random members. The keener ones play more often."""
    weights = [keenness[player] for player in members]
    for _ in range(16):
        one, other = dice.choices(members, weights, k=2)
        if one != other:
            yield _play_match(dice, one, other, dice.choice((5, 5, 7)))


def _play_event(dice: random.Random, active: list[_Player], week: int) -> tuple[str, list[_EventMatch]]:
    """Return the name and the matches of this week's tournament. The last year's Open is the national championship."""
    entrants = sorted(dice.sample(active, 32), key=lambda player: -player.strength)
    masters = entrants[:16]
    others = entrants[-12:]
    is_open = week % 52 == 20
    if is_open and week > (_YEARS - 1) * 52:
        return "NM", [*_play_munkebjerg(dice, masters), *_play_double_elimination(dice, others)]
    name = "Open" if is_open else "Cup"
    return name, [*_play_main_and_consolation(dice, masters), *_play_groups_and_playoff(dice, others)]


def _play_main_and_consolation(dice: random.Random, masters: list[_Player]) -> Iterator[_EventMatch]:
    """Yield the master class's matches: a main draw of 14 with byes, and a consolation for its first ten losers."""
    main_draw = _play_knockout(dice, dice.sample(masters, 14), 13)
    for match in main_draw:
        yield _EventMatch(match, "Mesterklasse", "Hovedturnering")
    for match in _play_knockout(dice, [match.loser for match in main_draw[:10]], 7):
        yield _EventMatch(match, "Mesterklasse", "Oppsamling")


def _play_groups_and_playoff(dice: random.Random, field: list[_Player]) -> Iterator[_EventMatch]:
    """Yield the open class's matches: three groups of four, and a playoff for the best two in each."""
    drawn = list(field)
    dice.shuffle(drawn)
    through = []
    for letter, group in zip("ABC", (drawn[:4], drawn[4:8], drawn[8:]), strict=True):
        played = [_play_match(dice, one, other, 5) for one, other in combinations(group, 2)]
        for match in played:
            yield _EventMatch(match, "Åpen klasse", f"Gruppe {letter}")
        wins = Counter(match.winner for match in played)
        through += [player for player, _ in wins.most_common(2)]
    for match in _play_knockout(dice, through[::2] + through[1::2], 7):
        yield _EventMatch(match, "Åpen klasse", "Sluttspill")


def _play_munkebjerg(dice: random.Random, masters: list[_Player]) -> Iterator[_EventMatch]:
    """Yield the master class's matches: two rounds of a main draw whose losers join the fighters, and a playoff."""
    unbeaten = masters
    fighters: list[_Player] = []
    for round_name in ("1", "2"):
        main_round = _play_round(dice, unbeaten, 11, round_name)
        fighter_round = _play_round(dice, fighters + [match.loser for match in main_round], 9, round_name)
        yield from (_EventMatch(match, "Mesterklasse", "Main") for match in main_round)
        yield from (_EventMatch(match, "Mesterklasse", "Fighter") for match in fighter_round)
        unbeaten = [match.winner for match in main_round]
        fighters = [match.winner for match in fighter_round]
    playoff = [player for pair in zip(unbeaten, fighters, strict=True) for player in pair]
    for match in _play_knockout(dice, playoff, 13):
        yield _EventMatch(match, "Mesterklasse", "Sluttspill")


def _play_double_elimination(dice: random.Random, field: list[_Player]) -> Iterator[_EventMatch]:
    """Yield the open class's matches, in rounds that are drawn anew until all players but one have lost twice."""
    losses: Counter[_Player] = Counter()
    for number in count(1):
        left = [player for player in field if losses[player] < 2]
        if len(left) <= 1:
            return
        for match in _play_round(dice, left, 7, str(number)):
            losses[match.loser] += 1
            yield _EventMatch(match, "Åpen klasse", "")


def _play_round(dice: random.Random, field: list[_Player], length: int, round_name: str) -> list[_Match]:
    """Pair the players at random, and return their matches. With an odd number, one sits out."""
    drawn = dice.sample(field, len(field))
    pairs = zip(drawn[::2], drawn[1::2], strict=False)
    return [_play_match(dice, one, other, length, round_name) for one, other in pairs]


def _play_knockout(dice: random.Random, field: list[_Player], length: int) -> list[_Match]:
    """Return the matches of a knockout, round by round. The first players in `field` get the byes."""
    played = []
    left = field
    while len(left) > 1:
        size = 1 << (len(left) - 1).bit_length()  # The least power of two that holds them all.
        byes = size - len(left)
        through = left[:byes]
        playing = left[byes:]
        for one, other in zip(playing[::2], playing[1::2], strict=True):
            match = _play_match(dice, one, other, length, _ROUND_BY_SIZE[size])
            played.append(match)
            through.append(match.winner)
        left = through[::2] + through[1::2]
    return played


def _play_match(dice: random.Random, one: _Player, other: _Player, length: int, round_name: str = "") -> _Match:
    """Return a match between two players, with a winner drawn by their strengths and a random score."""
    is_won_by_one = dice.random() < Formula().win_chance(one.strength, other.strength, length)
    loser_score = dice.randrange(length)
    if is_won_by_one:
        return _Match(one, other, length, loser_score, round_name)
    return _Match(other, one, length, loser_score, round_name)
