"""Draws that are played out by dice, with the places that follow from how they were played."""

from typing import NamedTuple

NAMES = {2: "Finale", 4: "Semifinale", 8: "Kvartfinale", 16: "1/8-finale"}


class Played(NamedTuple):
    winner: int
    loser: int
    number: int
    name: str


def knockout(dice, players):
    """The byes lie in the first round. Returns the matches in an order of play, and each player's place."""
    size = 1 << (len(players) - 1).bit_length()
    seats, byes = iter(dice.sample(players, len(players))), set(dice.sample(range(size // 2), size - len(players)))
    left = [seat for n in range(size // 2) for seat in (next(seats), None if n in byes else next(seats))]
    matches, places, number = [], {}, 0
    while len(left) > 1:
        pairs = [dice.sample(pair, 2) if None not in pair else pair for pair in zip(left[::2], left[1::2], strict=True)]
        number, name, left = number + 1, NAMES.get(len(left), f"R{len(left)}"), [winner for winner, _ in pairs]
        matches += [Played(winner, loser, number, name) for winner, loser in pairs if loser is not None]
        places |= {loser: 1 + len(left) for _, loser in pairs if loser is not None}
    return _as_boards_come_free(dice, matches), places | {left[0]: 1}


def _as_boards_come_free(dice, matches):
    """A match may start as soon as its two players are through, even if their round is not over."""
    clock, starts = {}, {}
    for match in matches:
        starts[match] = max(clock.get(match.winner, 0), clock.get(match.loser, 0)) + dice.random() + 0.01
        clock[match.winner] = starts[match]
    return sorted(matches, key=starts.get)
