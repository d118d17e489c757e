"""The checkers: where they stand and how they may move.

Each player counts points from their own exit, so my point n is the opponent's 25 - n.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.faults import Phrase, phrase
from app.rules.scoring import Kind

OFF, BAR = 0, 25
HOME = 6
"""The highest point of the home board."""

Checkers = tuple[int, ...]
"""How many of a player's checkers are off (index 0), on each point, and on the bar (index 25)."""

Roll = tuple[int, int]


def checkers(points: dict[int, int]) -> Checkers:
    """Checkers on the given points, and the rest of the fifteen borne off."""
    return (15 - sum(points.values()), *(points.get(point, 0) for point in range(1, BAR + 1)))


class Position(NamedTuple):
    """The board as the player on roll sees it."""

    own: Checkers
    other: Checkers

    def turned(self) -> "Position":
        return Position(self.other, self.own)

    def won(self) -> Kind | None:
        """How the player has won, once all fifteen checkers are off."""
        if self.own[OFF] < 15:
            return None
        if self.other[OFF]:
            return Kind.SINGLE
        return Kind.BACKGAMMON if any(self.other[BAR - HOME :]) else Kind.GAMMON


START = Position(*[checkers({24: 2, 13: 5, 8: 3, 6: 5})] * 2)


def dice_of(roll: Roll) -> tuple[int, ...]:
    """A double is played four times."""
    return roll * 2 if roll[0] == roll[1] else roll


def landing_point(own: Sequence[int], other: Sequence[int], start: int, die: int) -> int | None:
    """Where one die takes a checker from `start`, or None where the rules forbid that step."""
    if not own[start] or (own[BAR] and start != BAR):
        return None
    if start > die:
        return start - die if other[BAR - start + die] < 2 else None
    # Bearing off needs everyone home, and a die that is too large serves only the rearmost checker.
    return None if any(own[(HOME if start == die else start) + 1 :]) else OFF


def _steps(position: Position, die: int) -> Iterator[Position]:
    own, other = position
    for start in (BAR,) if own[BAR] else range(1, BAR):
        if own[start] and (end := landing_point(own, other, start, die)) is not None:
            moved = list(own)
            moved[start] -= 1
            moved[end] += 1
            yield Position(tuple(moved), after_hit(other, end))


def after_hit(other: Checkers, point: int) -> Checkers:
    """The opponent's checkers after we land on `point`: a lone one there goes to the bar."""
    if point == OFF or other[BAR - point] != 1:
        return other
    after = list(other)
    after[BAR - point] = 0
    after[BAR] += 1
    return tuple(after)


def legal_plays(position: Position, roll: Roll) -> set[Position]:
    """Every position that the roll may leave. Where nothing can move, that is `position` itself.

    As many dice as can be played must be played, and of two dice that exclude each other the larger.
    """
    dice = tuple(sorted(dice_of(roll), reverse=True))
    best, most = {position}, 0
    for order in (dice,) if len(dice) == 4 else (dice, dice[::-1]):
        reached, played = {position}, 0
        for die in order:
            further = {after for before in reached for after in _steps(before, die)}
            if not further:
                break
            reached, played = further, played + 1
        if played > most:
            best, most = reached, played
        elif played == len(dice):
            best |= reached
    return best


Move = tuple[int, int]
"""From a point, to a point."""


class PlayVerdict(NamedTuple):
    after: Position | None
    """The position as played, legal or not; None where the checkers cannot stand so."""
    objection: Phrase | None = None


def judge_play(position: Position, roll: Roll, moves: Sequence[Move], written: str) -> PlayVerdict:
    """Play `moves`, which the record shows as `written`, and say what is wrong with them, if anything."""
    if after := _play_whole_roll(position, dice_of(roll), sorted(moves)):
        return PlayVerdict(after)
    after = _as_written(position, moves)
    legal = legal_plays(position, roll)
    if after in legal:
        return PlayVerdict(after)
    if after:  # A span may have had to hit on its way.
        same = [
            play for play in legal if play.own == after.own and all(play.other[n] <= after.other[n] for n in range(BAR))
        ]
        if same:
            return PlayVerdict(min(same, key=lambda play: (play.other[BAR], play)))
    return PlayVerdict(after, _objection(position, roll, moves, written))


def _play_whole_roll(position: Position, dice: tuple[int, ...], moves: list[Move]) -> Position | None:
    """Settle the usual case without listing every play: legal steps that use all the dice are legal."""
    for order in (dice,) if len(dice) == 4 else (dice, dice[::-1]):
        own, other, left = list(position.own), position.other, moves.copy()
        for die in order:
            if not left:
                break
            start, goal = left.pop()
            end = landing_point(own, other, start, die)
            if end is None or end < goal:
                break
            if end > goal:
                if other[BAR - end]:
                    break
                left.append((end, goal))
                left.sort()
            elif other[BAR - end]:
                other = after_hit(other, end)
            own[start] -= 1
            own[end] += 1
        else:
            if not left:
                return Position(tuple(own), other)
    return None


def _as_written(position: Position, moves: Sequence[Move]) -> Position | None:
    own, other = list(position.own), position.other
    for start, end in moves:
        if start == OFF or end == BAR:
            return None
        own[start] -= 1
        own[end] += 1
        other = after_hit(other, end)
    if min(own) < 0 or any(own[end] and other[BAR - end] for _, end in moves if end != OFF):
        return None
    return Position(tuple(own), other)


def _objection(position: Position, roll: Roll, moves: Sequence[Move], written: str) -> Phrase:
    """Name the plainest rule that an illegal play breaks."""
    dice = f"{max(roll)}-{min(roll)}"
    if not moves:
        return phrase("No play is given for {dice}, but the roll can be played.", dice=dice)
    own = list(position.own)
    for start, end in sorted(moves, reverse=True):
        if end >= start:
            return phrase("{play} does not move a checker forwards.", play=written)
        if not own[start]:
            where = "bar" if start == BAR else start
            return phrase("{play} moves a checker from {point}, but none is there.", play=written, point=where)
        if own[BAR] and start != BAR:
            return phrase("{play} moves another checker while one is on the bar.", play=written)
        if end != OFF and position.other[BAR - end] > 1:
            return phrase("{play} lands on {point}, which the opponent holds.", play=written, point=end)
        own[start] -= 1
        own[end] += 1
    bears_off = own[OFF] > position.own[OFF]
    if bears_off and any(own[HOME + 1 :]):
        return phrase("{play} bears off before all the checkers are home.", play=written)
    pips, rolled = sum(start - end for start, end in moves), sum(dice_of(roll))
    if pips < rolled and (pips in roll or (roll[0] == roll[1] and pips % roll[0] == 0)):
        return phrase(
            "{play} uses too little of {dice}: as much of the roll as possible must be played.",
            play=written,
            dice=dice,
        )
    if pips > rolled or (pips < rolled and not bears_off):
        return phrase("{play} uses {pips:pip|pips}, but the roll was {dice}.", play=written, pips=pips, dice=dice)
    return phrase("{play} cannot be played with {dice} in this position.", play=written, dice=dice)
