"""The checkers: where they stand, how they may move, and whether a play that is written down is legal.

Each player counts points from their own exit, so my point n is the opponent's 25 - n.

A play may be written as `24/18*/14`, `13/11(2)`, or one span over several dice. It is legal if it leaves a position
that the roll allows, so the order and the grouping of its moves do not matter. Hits follow from the position, because
some programs never mark them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.faults import Phrase, phrase
from app.rules.scoring import Kind

OFF = 0
BAR = 25
HOME = 6
"""The highest point of the home board."""

Checkers = tuple[int, ...]
"""How many of a player's checkers are off (index 0), on each point, and on the bar (index 25)."""
Roll = tuple[int, int]
Move = tuple[int, int]
"""The point that a checker leaves, and the point that it reaches."""


def checkers(points: dict[int, int]) -> Checkers:
    """Return a player's checkers with so many on each given point, and the rest of the fifteen borne off."""
    borne_off = 15 - sum(points.values())
    return (borne_off, *(points.get(point, 0) for point in range(1, BAR + 1)))


class Position(NamedTuple):
    """The board as the player on roll sees it."""

    own: Checkers
    other: Checkers

    def turned(self) -> "Position":
        """Return the board as the opponent sees it."""
        return Position(self.other, self.own)

    def won(self) -> Kind | None:
        """Return the kind of game that the player has won, or None until all fifteen checkers are off."""
        if self.own[OFF] < 15:
            return None
        if self.other[OFF]:
            return Kind.SINGLE
        if any(self.other[BAR - HOME :]):
            return Kind.BACKGAMMON
        return Kind.GAMMON


_STARTING_CHECKERS = checkers({24: 2, 13: 5, 8: 3, 6: 5})
START = Position(_STARTING_CHECKERS, _STARTING_CHECKERS)


def dice_of(roll: Roll) -> tuple[int, ...]:
    """Return the dice that a roll lets the player move. A double gives four."""
    return roll * 2 if roll[0] == roll[1] else roll


def _orders_of(dice: tuple[int, ...]) -> tuple[tuple[int, ...], ...]:
    """Return the orders in which the dice can be played, the given one first."""
    if len(dice) == 4:
        return (dice,)
    return dice, dice[::-1]


def landing_point(own: Sequence[int], other: Sequence[int], start: int, die: int) -> int | None:
    """Return where one die takes a checker from `start`, or None where the rules forbid that step."""
    if not own[start] or (own[BAR] and start != BAR):
        return None
    if start > die:
        end = start - die
        return end if other[BAR - end] < 2 else None
    # Bearing off needs everyone home, and a die that is too large serves only the rearmost checker.
    rearmost_allowed = HOME if start == die else start
    if any(own[rearmost_allowed + 1 :]):
        return None
    return OFF


def after_hit(other: Checkers, point: int) -> Checkers:
    """Return the opponent's checkers after we land on `point`: a lone one there goes to the bar."""
    if point == OFF or other[BAR - point] != 1:
        return other
    after = list(other)
    after[BAR - point] = 0
    after[BAR] += 1
    return tuple(after)


def legal_plays(position: Position, roll: Roll) -> set[Position]:
    """Return every position that the roll may leave. Where nothing can move, that is `position` itself.

    As many dice as can be played must be played, and of two dice that exclude each other the larger.
    """
    larger_first = tuple(sorted(dice_of(roll), reverse=True))
    legal = {position}
    most_played = 0
    for dice in _orders_of(larger_first):
        reached = {position}
        played = 0
        for die in dice:
            further = {after for before in reached for after in _positions_after_die(before, die)}
            if not further:
                break
            reached = further
            played += 1
        if played > most_played:
            legal = reached
            most_played = played
        elif played == len(dice):
            legal |= reached
    return legal


def _positions_after_die(position: Position, die: int) -> Iterator[Position]:
    """Yield the position after each legal way to play one die."""
    own, other = position
    starts = (BAR,) if own[BAR] else range(1, BAR)
    for start in starts:
        if not own[start]:
            continue
        end = landing_point(own, other, start, die)
        if end is not None:
            moved = list(own)
            moved[start] -= 1
            moved[end] += 1
            yield Position(tuple(moved), after_hit(other, end))


class PlayVerdict(NamedTuple):
    """What a written play leads to, and what is wrong with it, if anything."""

    after: Position | None
    """The position as played, legal or not; None where the checkers cannot stand so."""
    objection: Phrase | None = None


def judge_play(position: Position, roll: Roll, moves: Sequence[Move], written: str) -> PlayVerdict:
    """Return the position after the moves, with an objection if they are illegal. It quotes them as `written`."""
    if after := _play_whole_roll(position, dice_of(roll), sorted(moves)):
        return PlayVerdict(after)
    after = _play_as_written(position, moves)
    legal = legal_plays(position, roll)
    if after in legal:
        return PlayVerdict(after)
    if after:  # A span may have had to hit on its way.
        with_more_hits = [play for play in legal if _differs_only_by_hits(play, after)]
        if with_more_hits:
            return PlayVerdict(min(with_more_hits, key=lambda play: (play.other[BAR], play)))
    return PlayVerdict(after, _objection(position, roll, moves, written))


def _differs_only_by_hits(play: Position, as_written: Position) -> bool:
    """Return whether `play` is the position as written, but for more of the opponent's checkers being hit."""
    return play.own == as_written.own and all(play.other[point] <= as_written.other[point] for point in range(BAR))


def _play_whole_roll(position: Position, dice: tuple[int, ...], moves: list[Move]) -> Position | None:
    """Return the position after the sorted moves, if they are legal steps that use all the dice. Otherwise None.

    This decides the usual case without listing every play. None does not mean that the play is illegal.
    """
    for order in _orders_of(dice):
        own = list(position.own)
        other = position.other
        moves_left = moves.copy()
        for die in order:
            if not moves_left:
                break
            start, goal = moves_left.pop()
            end = landing_point(own, other, start, die)
            if end is None or end < goal:
                break
            if end > goal:  # The move spans more than this die.
                if other[BAR - end]:
                    break
                moves_left.append((end, goal))
                moves_left.sort()
            elif other[BAR - end]:
                other = after_hit(other, end)
            own[start] -= 1
            own[end] += 1
        else:
            if not moves_left:
                return Position(tuple(own), other)
    return None


def _play_as_written(position: Position, moves: Sequence[Move]) -> Position | None:
    """Return the position after the moves, whatever the dice, or None if the checkers cannot stand so."""
    own = list(position.own)
    other = position.other
    for start, end in moves:
        if start == OFF or end == BAR:
            return None
        own[start] -= 1
        own[end] += 1
        other = after_hit(other, end)
    shares_a_point = any(own[end] and other[BAR - end] for _, end in moves if end != OFF)
    if min(own) < 0 or shares_a_point:
        return None
    return Position(tuple(own), other)


def _objection(position: Position, roll: Roll, moves: Sequence[Move], written: str) -> Phrase:
    """Return a sentence that names the plainest rule which an illegal play breaks."""
    dice = f"{max(roll)}-{min(roll)}"
    if not moves:
        return phrase("No play is given for {dice}, but the roll can be played.", dice=dice)
    own = list(position.own)
    for start, end in sorted(moves, reverse=True):
        if end >= start:
            return phrase("{play} does not move a checker forwards.", play=written)
        if not own[start]:
            point = "bar" if start == BAR else start
            return phrase("{play} moves a checker from {point}, but none is there.", play=written, point=point)
        if own[BAR] and start != BAR:
            return phrase("{play} moves another checker while one is on the bar.", play=written)
        if end != OFF and position.other[BAR - end] > 1:
            return phrase("{play} lands on {point}, which the opponent holds.", play=written, point=end)
        own[start] -= 1
        own[end] += 1
    bears_off = own[OFF] > position.own[OFF]
    if bears_off and any(own[HOME + 1 :]):
        return phrase("{play} bears off before all the checkers are home.", play=written)
    pips = sum(start - end for start, end in moves)
    pips_rolled = sum(dice_of(roll))
    uses_whole_dice = pips in roll or (roll[0] == roll[1] and pips % roll[0] == 0)
    if pips < pips_rolled and uses_whole_dice:
        return phrase(
            "{play} uses too little of {dice}: as much of the roll as possible must be played.",
            play=written,
            dice=dice,
        )
    if pips > pips_rolled or (pips < pips_rolled and not bears_off):
        return phrase("{play} uses {pips:pip|pips}, but the roll was {dice}.", play=written, pips=pips, dice=dice)
    return phrase("{play} cannot be played with {dice} in this position.", play=written, dice=dice)
