"""The checkers: where they stand and how they may move.

Each player counts points from their own exit, so my point n is the opponent's 25 - n.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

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


def landing(own: Sequence[int], other: Sequence[int], start: int, die: int) -> int | None:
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
        if own[start] and (end := landing(own, other, start, die)) is not None:
            moved = list(own)
            moved[start] -= 1
            moved[end] += 1
            yield Position(tuple(moved), hit(other, end))


def hit(other: Checkers, point: int) -> Checkers:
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
