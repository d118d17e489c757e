"""Draws that are played out by dice, with the places that follow from how they were played."""

from collections import Counter
from math import inf
from typing import NamedTuple

NAMES = {2: "Finale", 4: "Semifinale", 8: "Kvartfinale", 16: "1/8-finale"}


class Played(NamedTuple):
    winner: int
    loser: int
    number: int
    name: str


def _in_twos(field):
    """Return the first with the second, the third with the fourth, and so on."""
    return list(zip(field[::2], field[1::2], strict=True))


def knockout(dice, players):
    """Play a knockout with its byes in the first round. Return the matches in an order of play, and the places."""
    size = 1 << (len(players) - 1).bit_length()
    seats = iter(dice.sample(players, len(players)))
    byes = set(dice.sample(range(size // 2), size - len(players)))
    left = []
    for pairing in range(size // 2):
        left.append(next(seats))
        left.append(None if pairing in byes else next(seats))
    matches, places, number = [], {}, 0
    while len(left) > 1:
        number += 1
        name = NAMES.get(len(left), f"R{len(left)}")
        pairs = [pair if None in pair else dice.sample(pair, 2) for pair in _in_twos(left)]
        left = [winner for winner, _ in pairs]
        matches += [Played(winner, loser, number, name) for winner, loser in pairs if loser is not None]
        places |= {loser: 1 + len(left) for _, loser in pairs if loser is not None}
    return _as_boards_come_free(dice, matches), places | {left[0]: 1}


def _as_boards_come_free(dice, matches):
    """Order the matches so that each starts when its two players are through, even if their round is not over."""
    clock, starts = {}, {}
    for match in matches:
        starts[match] = max(clock.get(match.winner, 0), clock.get(match.loser, 0)) + dice.random() + 0.01
        clock[match.winner] = starts[match]
    return sorted(matches, key=starts.get)


def _places(exits):
    """Return the places, given when each player went out: 1 plus the number who went out later."""
    return {player: 1 + sum(other > own for other in exits.values()) for player, own in exits.items()}


def drawn_anew(dice, players, lives):
    """Play rounds that pair those who are left at random, with a bye for an odd one. Return the matches and places."""
    losses, exits, matches, number = Counter(), dict.fromkeys(players, inf), [], 0
    while True:
        left = [each for each in dice.sample(players, len(players)) if losses[each] < lives]
        if len(left) < 2:
            break
        number += 1
        for winner, loser in zip(left[::2], left[1::2], strict=False):
            matches.append(Played(winner, loser, number, ""))
            losses[loser] += 1
            exits[loser] = number if losses[loser] == lives else inf
    return matches, _places(exits)


def double_bracket(dice, players):
    """Play a double elimination, with the final again if need be. Return the matches and the places.

    A match's name is its side, and `number` counts that side's rounds.
    """
    size = max(1 << (len(players) - 1).bit_length(), 4)
    seats = dice.sample(players, len(players)) + [None] * (size - len(players))
    upper = [seat for number in range(size // 2) for seat in (seats[number], seats[-1 - number])]
    matches, exits, numbers = [], {}, Counter()

    def one_round(side, field):
        """Play one round, and return its winners and its losers."""
        numbers[side] += 1
        pairs = [sorted(pair, key=lambda seat: (seat is None, dice.random())) for pair in _in_twos(field)]
        matches.extend(Played(*pair, numbers[side], side) for pair in pairs if None not in pair)
        exits.update({loser: numbers[side] for _, loser in pairs if side == "Losers" and loser is not None})
        return [winner for winner, _ in pairs], [loser for _, loser in pairs]

    upper, lower = one_round("Winners", upper)
    while len(upper) > 1:
        lower = one_round("Losers", lower)[0]
        upper, dropped = one_round("Winners", upper)
        lower = one_round("Losers", [seat for pair in zip(lower, dropped[::-1], strict=True) for seat in pair])[0]
    (winner,), (loser,) = one_round("Grand Final", upper + lower)
    if [winner] == lower:
        (winner,), (loser,) = one_round("Grand Final", upper + lower)
    return matches, _places(exits | {loser: 999, winner: inf})


def swiss(dice, players, rounds):
    """Play rounds in which no pair meets twice. Return the matches, each round's bye, and the places."""
    seats = dice.sample(players, len(players))
    if len(seats) % 2:
        seats.append(None)
    matches, byes = [], {}
    for number in range(1, rounds + 1):
        for pair in zip(seats[: len(seats) // 2], seats[::-1], strict=False):
            if None in pair:
                (byes[number],) = set(pair) - {None}
            else:
                matches.append(Played(*dice.sample(pair, 2), number, ""))
        seats.insert(1, seats.pop())
    wins = Counter(match.winner for match in matches) + Counter(byes.values())
    level = Counter(match.winner for match in matches if wins[match.loser] == wins[match.winner])
    return matches, byes, _places({player: (wins[player], level[player]) for player in players})


def munkebjerg(dice, players):
    """Play a Munkebjerg for 16, 32 or 64. Return the matches and the places.

    A match's name is its stage, and `number` its round there.
    """
    main, fighters = dice.sample(players, len(players)), []
    matches, exits, numbers = [], {}, Counter()

    def one_round(stage, field):
        """Play one round, and return its winners and its losers."""
        numbers[stage] += 1
        pairs = _in_twos(dice.sample(field, len(field)))
        matches.extend(Played(*pair, numbers[stage], stage) for pair in pairs)
        exits.update({loser: (stage == "Sluttspill", numbers[stage]) for _, loser in pairs if stage != "Main"})
        return [winner for winner, _ in pairs], [loser for _, loser in pairs]

    while len(main) > 4:
        main, lost = one_round("Main", main)
        while len(fighters) > len(lost):
            fighters = one_round("Fighter", fighters)[0]
        fighters = one_round("Fighter", fighters + lost)[0]
    left = main + fighters
    while len(left) > 1:
        left = one_round("Sluttspill", left)[0]
    return matches, _places(exits | {left[0]: (True, inf)})
