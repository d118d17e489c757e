"""Inventing the demo's players, and some years of their club evenings and tournaments. It reads no database."""

import random
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import combinations, count
from typing import NamedTuple

from app.rating.formula import Formula

CLUBS = ("Fjordvik BK", "Nordlys Backgammon", "Storby Brikkelag", "Terningen")
_GIVEN_NAMES = (
    "Anne Bjørn Dagny Eirik Frøya Geir Håkon Ingrid Jørgen Kari Lars Máret Nils Oda Pål Ragna Sølvi Tor Øyvind Åse"
)
_SURNAME_STARTS = "Brikke Kube Terning Blott Anker Gammon Prime Doble"
_SURNAME_ENDS = "dal vik haug nes rud ås bø øy"
_YEARS = 4
_ROUND_BY_SIZE = {2: "Finale", 4: "Semifinale", 8: "Kvartfinale", 16: "1/8-finale"}


class InventedPlayer(NamedTuple):
    """An invented player. `strength` is the true rating, which decides their chances."""

    name: str
    club: str
    strength: float


class _Match(NamedTuple):
    """An invented match. Its round is empty unless it is in a knockout."""

    winner: InventedPlayer
    loser: InventedPlayer
    length: int
    loser_score: int
    round_name: str = ""


class _EventMatch(NamedTuple):
    """A match in a tournament, with its class and stage."""

    match: _Match
    class_name: str
    stage_name: str


def invent_players(dice: random.Random) -> list[InventedPlayer]:
    """Return 64 players with different surnames, each with a random club and strength."""
    surnames = [start + end for start in _SURNAME_STARTS.split() for end in _SURNAME_ENDS.split()]
    field = []
    for surname in dice.sample(surnames, 64):
        given_name = dice.choice(_GIVEN_NAMES.split())
        field.append(InventedPlayer(f"{given_name} {surname}", dice.choice(CLUBS), dice.gauss(1500, 130)))
    return field


def invent_results(dice: random.Random, field: list[InventedPlayer], today: date) -> Iterator[tuple[object, ...]]:
    """Yield the rows of a sheet with four years of results: a club evening each week, and a tournament twice a year.

    Newcomers join over time.
    """
    keenness = {player: dice.lognormvariate(0, 1) for player in field}
    for week in range(_YEARS * 52):
        day = today - timedelta(weeks=_YEARS * 52 - week)
        active = field[: 36 + week // 7]
        members = [player for player in active if player.club == CLUBS[week % len(CLUBS)]]
        for match in _play_evening(dice, members, keenness):
            yield _row_of(match, day)
        if week % 26 == 20:
            name, played = _play_event(dice, active, week)
            for match, class_name, stage_name in played:
                yield *_row_of(match, day), f"Demo {name} {day.year}", class_name, stage_name, match.round_name


def _row_of(match: _Match, day: date) -> tuple[object, ...]:
    """Return the cells for a match's date, winner, loser, length and score."""
    return day, match.winner.name, match.loser.name, match.length, f"{match.length}-{match.loser_score}"


def _play_evening(
    dice: random.Random, members: list[InventedPlayer], keenness: dict[InventedPlayer, float]
) -> Iterator[_Match]:
    """Yield up to 16 matches between random members. The keener ones play more often."""
    weights = [keenness[player] for player in members]
    for _ in range(16):
        one, other = dice.choices(members, weights, k=2)
        if one != other:
            yield play_match(dice, one, other, dice.choice((5, 5, 7)))


def _play_event(dice: random.Random, active: list[InventedPlayer], week: int) -> tuple[str, list[_EventMatch]]:
    """Return the name and the matches of this week's tournament. The last year's Open is the national championship."""
    entrants = sorted(dice.sample(active, 32), key=lambda player: -player.strength)
    masters = entrants[:16]
    others = entrants[-12:]
    is_open = week % 52 == 20
    if is_open and week > (_YEARS - 1) * 52:
        return "NM", [*_play_munkebjerg(dice, masters), *_play_double_elimination(dice, others)]
    name = "Open" if is_open else "Cup"
    return name, [*_play_main_and_consolation(dice, masters), *_play_groups_and_playoff(dice, others)]


def _play_main_and_consolation(dice: random.Random, masters: list[InventedPlayer]) -> Iterator[_EventMatch]:
    """Yield the master class's matches: a main draw of 14 with byes, and a consolation for its first ten losers."""
    main_draw = _play_knockout(dice, dice.sample(masters, 14), 13)
    for match in main_draw:
        yield _EventMatch(match, "Mesterklasse", "Hovedturnering")
    for match in _play_knockout(dice, [match.loser for match in main_draw[:10]], 7):
        yield _EventMatch(match, "Mesterklasse", "Oppsamling")


def _play_groups_and_playoff(dice: random.Random, field: list[InventedPlayer]) -> Iterator[_EventMatch]:
    """Yield the open class's matches: three groups of four, and a playoff for the best two in each."""
    drawn = list(field)
    dice.shuffle(drawn)
    through = []
    for letter, group in zip("ABC", (drawn[:4], drawn[4:8], drawn[8:]), strict=True):
        played = [play_match(dice, one, other, 5) for one, other in combinations(group, 2)]
        for match in played:
            yield _EventMatch(match, "Åpen klasse", f"Gruppe {letter}")
        wins = Counter(match.winner for match in played)
        through += [player for player, _ in wins.most_common(2)]
    for match in _play_knockout(dice, through[::2] + through[1::2], 7):
        yield _EventMatch(match, "Åpen klasse", "Sluttspill")


def _play_munkebjerg(dice: random.Random, masters: list[InventedPlayer]) -> Iterator[_EventMatch]:
    """Yield the master class's matches: two rounds of a main draw whose losers join the fighters, and a playoff."""
    unbeaten = masters
    fighters: list[InventedPlayer] = []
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


def _play_double_elimination(dice: random.Random, field: list[InventedPlayer]) -> Iterator[_EventMatch]:
    """Yield the open class's matches, in rounds that are drawn anew until all players but one have lost twice."""
    losses: Counter[InventedPlayer] = Counter()
    for number in count(1):
        left = [player for player in field if losses[player] < 2]
        if len(left) <= 1:
            return
        for match in _play_round(dice, left, 7, str(number)):
            losses[match.loser] += 1
            yield _EventMatch(match, "Åpen klasse", "")


def _play_round(dice: random.Random, field: list[InventedPlayer], length: int, round_name: str) -> list[_Match]:
    """Pair the players at random, and return their matches. With an odd number, one sits out."""
    drawn = dice.sample(field, len(field))
    pairs = zip(drawn[::2], drawn[1::2], strict=False)
    return [play_match(dice, one, other, length, round_name) for one, other in pairs]


def _play_knockout(dice: random.Random, field: list[InventedPlayer], length: int) -> list[_Match]:
    """Return the matches of a knockout, round by round. The first players in `field` get the byes."""
    played = []
    left = field
    while len(left) > 1:
        size = 1 << (len(left) - 1).bit_length()  # The least power of two that holds them all.
        byes = size - len(left)
        through = left[:byes]
        playing = left[byes:]
        for one, other in zip(playing[::2], playing[1::2], strict=True):
            match = play_match(dice, one, other, length, _ROUND_BY_SIZE[size])
            played.append(match)
            through.append(match.winner)
        left = through[::2] + through[1::2]
    return played


def play_match(
    dice: random.Random, one: InventedPlayer, other: InventedPlayer, length: int, round_name: str = ""
) -> _Match:
    """Return a match between two players, with a winner drawn by their strengths and a random score."""
    is_won_by_one = dice.random() < Formula().win_chance(one.strength, other.strength, length)
    loser_score = dice.randrange(length)
    if is_won_by_one:
        return _Match(one, other, length, loser_score, round_name)
    return _Match(other, one, length, loser_score, round_name)
