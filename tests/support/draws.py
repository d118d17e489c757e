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


def _places(exits):
    """From when each player went out: 1 plus the number who went out later."""
    return {player: 1 + sum(other > own for other in exits.values()) for player, own in exits.items()}


def drawn_anew(dice, players, lives):
    """Each round pairs those who are left at random, and an odd one has a bye."""
    losses, exits, matches, number = Counter(), dict.fromkeys(players, inf), [], 0
    while len(left := [each for each in dice.sample(players, len(players)) if losses[each] < lives]) > 1:
        number += 1
        for winner, loser in zip(left[::2], left[1::2], strict=False):
            matches.append(Played(winner, loser, number, ""))
            losses[loser] += 1
            exits[loser] = number if losses[loser] == lives else inf
    return matches, _places(exits)


def double_bracket(dice, players):
    """A match's name is its side, and `number` counts that side's rounds. The final is played again if need be."""
    size = max(1 << (len(players) - 1).bit_length(), 4)
    seats = dice.sample(players, len(players)) + [None] * (size - len(players))
    upper, matches, exits, numbers = [x for n in range(size // 2) for x in (seats[n], seats[~n])], [], {}, Counter()

    def one_round(side, field):
        numbers[side] += 1
        pairs = [
            sorted(pair, key=lambda x: (x is None, dice.random())) for pair in zip(field[::2], field[1::2], strict=True)
        ]
        matches.extend(Played(*pair, numbers[side], side) for pair in pairs if None not in pair)
        exits.update({loser: numbers[side] for _, loser in pairs if side == "Losers" and loser is not None})
        return [winner for winner, _ in pairs], [loser for _, loser in pairs]

    upper, lower = one_round("Winners", upper)
    while len(upper) > 1:
        lower = one_round("Losers", lower)[0]
        upper, dropped = one_round("Winners", upper)
        lower = one_round("Losers", [x for pair in zip(lower, dropped[::-1], strict=True) for x in pair])[0]
    (winner,), (loser,) = one_round("Grand Final", upper + lower)
    if [winner] == lower:
        (winner,), (loser,) = one_round("Grand Final", upper + lower)
    return matches, _places(exits | {loser: 999, winner: inf})


def swiss(dice, players, rounds):
    """No pair meets twice. Returns the matches, each round's bye, and the places."""
    seats, matches, byes = dice.sample(players, len(players)) + [None] * (len(players) % 2), [], {}
    for number in range(1, rounds + 1):
        for pair in zip(seats[: len(seats) // 2], seats[::-1], strict=False):
            if None in pair:
                byes[number] = pair[pair[0] is None]
            else:
                matches.append(Played(*dice.sample(pair, 2), number, ""))
        seats.insert(1, seats.pop())
    wins = Counter(match.winner for match in matches) + Counter(byes.values())
    level = {x: sum(m.winner == x and wins[m.loser] == wins[x] for m in matches) for x in players}
    return matches, byes, _places({player: (wins[player], level[player]) for player in players})


def munkebjerg(dice, players):
    """For 16, 32 or 64. A match's name is its stage, and `number` its round there."""
    main, fighters, matches, exits, numbers = dice.sample(players, len(players)), [], [], {}, Counter()

    def one_round(stage, field):
        numbers[stage] += 1
        pairs = list(zip((drawn := dice.sample(field, len(field)))[::2], drawn[1::2], strict=True))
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
