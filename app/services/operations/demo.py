"""Invented players and some years of matches, to try the service on."""

import csv
import io
import random
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from secrets import token_urlsafe

from app.rating.formula import win_chance
from app.services import accounts, clubs
from app.services.accounts import sign_in
from app.services.core.actors import OPERATOR, Role
from app.services.core.archive import Archive, Writing
from app.services.imports import reading, running
from app.services.lists import editions

_CLUBS = ("Fjordvik BK", "Nordlys Backgammon", "Storby Brikkelag", "Terningen")
_GIVEN = "Anne Bjørn Dagny Eirik Frøya Geir Håkon Ingrid Jørgen Kari Lars Máret Nils Oda Pål Ragna Sølvi Tor Øyvind Åse"
_STARTS, _ENDS = "Brikke Kube Terning Blott Anker Gammon Prime Doble", "dal vik haug nes rud ås bø øy"
_YEARS = 4

Player = tuple[str, str, float]
"""Name, club, true strength."""


def prepare_demo(archive: Archive) -> dict[str, str]:
    """Fill a database that has no users, and give one user of each role a new password."""
    with archive.writing(OPERATOR) as tx:
        if not accounts.has_users(tx):
            _fill(tx)
        links = {role.value: sign_in.add_password_link(tx, accounts.user_named(tx, role).id) for role in Role}
    passwords = {name: token_urlsafe(9) for name in links}
    for name, link in links.items():
        sign_in.set_password(archive, link.path.rpartition("/")[2], passwords[name])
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
    headings = ("date", "winner", "loser", "length", "score", "event", "class", "round")
    _import(tx, "results.csv", [headings, *_seasons(dice, field, tx.today)])
    for role in Role:
        club_id = clubs.id_of(tx, _CLUBS[0]) if role is Role.SECRETARY else None
        accounts.add_user(tx, accounts.NewUser(name=role.value, role=role, club_id=club_id))
    for days_ago in (300, 200, 100):
        day = tx.today - timedelta(days_ago)
        editions.publish(tx, editions.NewEdition(title=f"Demo {day.month}/{day.year}", as_of=day))


def _import(tx: Writing, name: str, rows: Sequence[Sequence[object]]) -> None:
    text, options = io.StringIO(), reading.ImportOptions()
    csv.writer(text).writerows(rows)
    running.run(tx, reading.read_file(io.BytesIO(text.getvalue().encode()), name, options), options)


def _seasons(dice: random.Random, field: list[Player], today: date) -> Iterator[tuple[object, ...]]:
    """A club evening each week, and a knock-out in two classes twice a year. Newcomers join over time."""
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
            for name, length, left in (
                ("Mesterklasse", 13, entrants[:16]),
                ("Mellomklasse", 9, entrants[16:]),
            ):
                dice.shuffle(left)
                for number in range(1, 5):
                    played = [_match(dice, day, *pair, length) for pair in zip(left[::2], left[1::2], strict=True)]
                    yield from ((*row, event, name, number) for _, row in played)
                    left = [winner for winner, _ in played]


def _match(
    dice: random.Random, day: date, one: Player, other: Player, length: int
) -> tuple[Player, tuple[object, ...]]:
    winner, loser = (one, other) if dice.random() < win_chance(one[2], other[2], length) else (other, one)
    return winner, (day, winner[0], loser[0], length, f"{length}-{dice.randrange(length)}")
