"""Invented players and some years of matches, to try the service on."""

import csv
import io
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import combinations, count
from secrets import token_urlsafe

from app.rating.formula import Formula
from app.services import accounts, clubs, events, ledger, matches, players, regulations, seasons, tournaments
from app.services.core.actors import OPERATOR, Actor, Role
from app.services.core.archive import Archive, Writing
from app.services.core.fields import parse
from app.services.imports import reading, running
from app.services.inbox import disputes, reporting
from app.services.lists import publishing
from app.services.matches import MatchReport

_CLUBS = ("Fjordvik BK", "Nordlys Backgammon", "Storby Brikkelag", "Terningen")
_GIVEN = "Anne Bjørn Dagny Eirik Frøya Geir Håkon Ingrid Jørgen Kari Lars Máret Nils Oda Pål Ragna Sølvi Tor Øyvind Åse"
_STARTS, _ENDS = "Brikke Kube Terning Blott Anker Gammon Prime Doble", "dal vik haug nes rud ås bø øy"
_YEARS = 4
_ROUNDS = {2: "Finale", 4: "Semifinale", 8: "Kvartfinale", 16: "Åttedelsfinale"}

Player = tuple[str, str, float]
"""Name, club, true strength."""
_Labelled = tuple[tuple[object, ...], str, str, str]
"""A match's row, with its class, stage and round."""


def prepare_demo(archive: Archive) -> dict[str, str]:
    """Fill a database that has no users, and give one user of each role a new password."""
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
        accounts.set_password(archive, link.path.rpartition("/")[2], passwords[name])
    return passwords


def _fill(tx: Writing) -> None:
    dice = random.Random(1996)
    surnames = dice.sample([start + end for start in _STARTS.split() for end in _ENDS.split()], 64)
    field = [(f"{dice.choice(_GIVEN.split())} {s}", dice.choice(_CLUBS), dice.gauss(1500, 130)) for s in surnames]
    _import(
        tx,
        "players.csv",
        [("name", "club", "member number"), *((*p[:2], 100 + n) for n, p in enumerate(field))],
    )
    headings = ("date", "winner", "loser", "length", "score", "event", "class", "stage", "round")
    _import(tx, "results.csv", [headings, *_seasons(dice, field, tx.today)])
    _add_rules(tx)
    _add_title(tx)
    _add_doubles(tx, dice, field)
    _add_seasons(tx, field)
    club_id = clubs.id_of(tx, _CLUBS[0])
    member, other = [n for n, player in enumerate(field, start=1) if player[1] == _CLUBS[0]][:2]
    for role, ties in (
        (Role.ADMIN, {}),
        (Role.SECRETARY, {"club_id": club_id, "player_id": other}),
        (Role.EDITOR, {}),
        (Role.PLAYER, {"player_id": member}),
    ):
        accounts.add_user(tx, parse(accounts.NewUser, {"name": role.value, "role": role} | ties))
    _add_reports(tx, club_id or 0, member, other)
    for days_ago in (300, 200, 30):
        day = tx.today - timedelta(days_ago)
        publishing.publish(tx, publishing.NewEdition(title=f"Demo {day.month}/{day.year}", as_of=day))


def _add_rules(tx: Writing) -> None:
    """A class's limit has changed once, and one player's rating is set from an earlier list."""
    since = date(tx.today.year - 2, 1, 1)
    regulations.add(tx, regulations.NewRegulation(since=since, intermediate_window=80, reason="Styrevedtak"))
    (then,) = ledger.states_before(tx, ledger.start_of(since), [1])
    printed = {"date": since - timedelta(1), "rating": round(then.rating) + 4, "matches": then.matches + 1}
    players.add_checkpoint(
        tx, 1, parse(players.NewCheckpoint, printed | {"source": f"Demo 12/{since.year - 1}", "reason": "Demo"})
    )


def _import(tx: Writing, name: str, rows: Sequence[Sequence[object]]) -> None:
    text, options = io.StringIO(), reading.ImportOptions()
    csv.writer(text).writerows(rows)
    running.run(tx, reading.read_file(io.BytesIO(text.getvalue().encode()), name, options), options)


def _seasons(dice: random.Random, field: list[Player], today: date) -> Iterator[tuple[object, ...]]:
    """A club evening each week, and a tournament in two classes twice a year. Newcomers join over time."""
    keenness = {player: dice.lognormvariate(0, 1) for player in field}
    for week in range(_YEARS * 52):
        day, active = today - timedelta(weeks=_YEARS * 52 - week), field[: 36 + week // 7]
        members = [player for player in active if player[1] == _CLUBS[week % len(_CLUBS)]]
        for _ in range(16):
            one, other = dice.choices(members, [keenness[player] for player in members], k=2)
            if one != other:
                yield _match(dice, day, one, other, dice.choice((5, 5, 7)))[1]
        if week % 26 == 20:
            entrants = sorted(dice.sample(active, 32), key=lambda player: -player[2])
            event = f"Demo {'Open' if week % 52 == 20 else 'Cup'} {day.year}"
            play = _championship if week > (_YEARS - 1) * 52 and week % 52 == 20 else _tournament
            for row, *labels in play(dice, day, entrants[:16], entrants[-12:]):
                yield *row, f"Demo NM {day.year}" if play is _championship else event, *labels


def _tournament(dice: random.Random, day: date, masters: list[Player], others: list[Player]) -> Iterator[_Labelled]:
    """The masters play a main draw with byes, and a consolation. The others play three groups, and a playoff."""
    masters, out = dice.sample(masters, 14), list[Player]()
    for row, label in _knockout(dice, day, masters, 13, out):
        yield row, "Mesterklasse", "Hovedturnering", label
    for row, label in _knockout(dice, day, out[:10], 7, []):
        yield row, "Mesterklasse", "Oppsamling", label
    dice.shuffle(others)
    through = []
    for letter, group in zip("ABC", (others[:4], others[4:8], others[8:]), strict=True):
        played = [_match(dice, day, *pair, 5) for pair in combinations(group, 2)]
        yield from ((row, "Åpen klasse", f"Gruppe {letter}", "") for _, row in played)
        through += [winner for winner, _ in Counter(winner for winner, _ in played).most_common(2)]
    for row, label in _knockout(dice, day, through[::2] + through[1::2], 7, []):
        yield row, "Åpen klasse", "Sluttspill", label


def _championship(dice: random.Random, day: date, masters: list[Player], others: list[Player]) -> Iterator[_Labelled]:
    """The masters play Munkebjerg, and the others a double elimination that is drawn anew each round."""

    def one_round(field: list[Player], length: int, *labels: str) -> tuple[list[Player], list[Player]]:
        drawn = dice.sample(field, len(field))
        matches_played = [
            (pair, *_match(dice, day, *pair, length)) for pair in zip(drawn[::2], drawn[1::2], strict=False)
        ]
        rows.extend((row, labels[0], labels[1], labels[2]) for _, _, row in matches_played)
        return [winner for _, winner, _ in matches_played], [x[x[0] == winner] for x, winner, _ in matches_played]

    rows, fighters = list[_Labelled](), list[Player]()
    for number in "12":
        masters, lost = one_round(masters, 11, "Mesterklasse", "Main", number)
        fighters, _ = one_round(fighters + lost, 9, "Mesterklasse", "Fighter", number)
    playoff = [player for pair in zip(masters, fighters, strict=True) for player in pair]
    rows += ((row, "Mesterklasse", "Sluttspill", label) for row, label in _knockout(dice, day, playoff, 13, []))
    losses, numbers = Counter[Player](), count(1)
    while len(left := [player for player in others if losses[player] < 2]) > 1:
        losses.update(one_round(left, 7, "Åpen klasse", "", str(next(numbers)))[1])
    return iter(rows)


def _add_title(tx: Writing) -> None:
    (event,) = events.newest_first(tx, events.EventFilter(q="NM"))
    tournaments.set_title(tx, event.id, parse(tournaments.NewTitle, {"class": "Mesterklasse", "title": "Norgesmester"}))
    for own in tournaments.draw_of(tx, event.id).classes:
        listed = parse(tournaments.NewEntrants, {"class": own.name, "players": sorted(own.players)})
        tournaments.list_entrants(tx, event.id, listed)


def _knockout(
    dice: random.Random, day: date, left: list[Player], length: int, out: list[Player]
) -> Iterator[tuple[tuple[object, ...], str]]:
    """The first players get the byes. The losers join `out`."""
    while len(left) > 1:
        size = 1 << (len(left) - 1).bit_length()
        through, playing = left[: size - len(left)], left[size - len(left) :]
        for pair in zip(playing[::2], playing[1::2], strict=True):
            winner, row = _match(dice, day, *pair, length)
            through.append(winner)
            out.append(pair[pair[0] == winner])
            yield row, _ROUNDS[size]
        left = through[::2] + through[1::2]


def _add_doubles(tx: Writing, dice: random.Random, field: list[Player]) -> None:
    """Places with no matches behind them."""
    names, prizes = [name for name, *_ in dice.sample(field[:36], 6)], ("1 200 kr", "600 kr", None)
    placings = [
        {"place": n // 2 + 1, "player": name, "team": f"Par {n // 2 + 1}", "prize": prizes[n // 2]}
        for n, name in enumerate(names)
    ]
    doubles = parse(tournaments.NewPlacings, {"class": "Double", "entrants": 12, "placings": placings})
    tournaments.enter_places(tx, events.newest_first(tx)[0].id, doubles)


def _add_seasons(tx: Writing, field: list[Player]) -> None:
    """A guest, a transfer, two seasons of one club, and the federation's master points."""
    club_id, year = clubs.id_of(tx, _CLUBS[0]), (tx.today - timedelta(90)).year
    guest, moving = [n for n, player in enumerate(field, start=1) if player[1] != _CLUBS[0]][:2]
    players.correct(tx, guest, players.PlayerCorrection(guest=True, country="SE", club_id=None))
    players.correct(tx, moving, players.PlayerCorrection(club_id=club_id, club_since=tx.today - timedelta(60)))
    for season in (year - 1, year):
        period = {"since": date(season, 1, 1), "until": date(season, 12, 31)}
        rule = {"attendance": 1, "win": 2, "best": 10}
        new = parse(seasons.NewSeries, {"name": f"Klubbserien {season}", "club_id": club_id, "rule": rule} | period)
        series = seasons.add(tx, new)
        if season < year:
            seasons.close(tx, series.id)
    national = {"name": f"Mesterpoeng {year - 1}–{year}", "since": date(year - 1, 1, 1), "class": "Mesterklasse"}
    seasons.add(tx, parse(seasons.NewSeries, period | national | {"rule": seasons.READY_RULES["master"][1]}))


def _add_reports(tx: Writing, club_id: int, member: int, other: int) -> None:
    """The secretary also plays. Each of the two has a report to confirm, and the player disputes an earlier match."""
    clubs.correct(tx, club_id, clubs.ClubCorrection(self_reporting=True))
    as_user = {}
    for role, own, length in ((Role.SECRETARY, other, 5), (Role.PLAYER, member, 7)):
        user = accounts.user_named(tx, role)
        as_user[role] = replace(tx, actor=Actor(user.id, user.name, role, user.club_id, own))
        report = MatchReport(played_on=tx.today, winner=own, loser=member + other - own, length=length)
        reporting.submit(as_user[role], report)
    lost = matches.record(
        as_user[Role.SECRETARY], MatchReport(played_on=tx.today - timedelta(3), winner=other, loser=member, length=9)
    )
    disputes.dispute(as_user[Role.PLAYER], lost.id, "Vi spilte til 7, ikke til 9.")


def _match(
    dice: random.Random, day: date, one: Player, other: Player, length: int
) -> tuple[Player, tuple[object, ...]]:
    winner, loser = (one, other) if dice.random() < Formula().win_chance(one[2], other[2], length) else (other, one)
    return winner, (day, winner[0], loser[0], length, f"{length}-{dice.randrange(length)}")
