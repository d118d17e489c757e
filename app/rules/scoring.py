"""How games add up to a match: the cube, gammons and the Crawford rule."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Self


class Side(IntEnum):
    """A column of the scoresheet."""

    LEFT = 0
    RIGHT = 1

    @property
    def other(self) -> "Side":
        """Return the opponent's side."""
        return Side.LEFT if self is Side.RIGHT else Side.RIGHT


class Kind(StrEnum):
    """How a game ended."""

    SINGLE = "single"
    GAMMON = "gammon"
    BACKGAMMON = "backgammon"
    DROPPED = "dropped"

    def points(self, cube: int) -> int:
        """Return what such a game is worth: the cube's value, doubled for a gammon and tripled for a backgammon."""
        return cube * {Kind.GAMMON: 2, Kind.BACKGAMMON: 3}.get(self, 1)


def is_cube_value(value: int) -> bool:
    """Return whether the cube can show this value: 1, 2, 4, 8 and so on, with no upper limit."""
    return value > 0 and value.bit_count() == 1


def is_game_value(points: int, *, with_cube: bool = True) -> bool:
    """Return whether one game can be worth this much."""
    if not with_cube:
        return 1 <= points <= 3
    return is_cube_value(points) or (points % 3 == 0 and is_cube_value(points // 3))


@dataclass(frozen=True, slots=True)
class Score:
    """The score between two games. Length 0 is a money session, which never ends."""

    length: int
    points: tuple[int, int]
    is_crawford: bool
    """Whether the next game is played without the cube."""

    @classmethod
    def start(cls, length: int, points: tuple[int, int] = (0, 0)) -> Self:
        """Return the score before the first game.

        The only game of a 1-point match has no cube. A sheet that starts one point from the end does not say whether
        the Crawford game is over, so a double is accepted there.
        """
        return cls(length, points, is_crawford=length == 1)

    @property
    def winner(self) -> Side | None:
        """Return who has won the match, or None while it goes on."""
        return next((side for side in Side if 0 < self.length <= self.points[side]), None)

    @property
    def capped(self) -> tuple[int, int]:
        """Return both players' points, with none beyond the match length."""
        if not self.length:
            return self.points
        left, right = self.points
        return min(left, self.length), min(right, self.length)

    def needs(self, side: Side) -> int:
        """Return how many more points the player needs to win the match."""
        return self.length - self.points[side]

    def after(self, side: Side, won: int) -> "Score":
        """Return the score after `side` has won a game worth `won` points.

        By the Crawford rule, when a player first comes within one point of winning, the next game has no cube.
        """
        left, right = self.points
        if side is Side.LEFT:
            left += won
        else:
            right += won
        one_from_winning = self.length - 1
        is_crawford = max(self.points) < one_from_winning and max(left, right) == one_from_winning
        return Score(self.length, (left, right), is_crawford)

    def __str__(self) -> str:
        left, right = self.points
        return f"{left}-{right}"
