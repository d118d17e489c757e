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
        return Side.LEFT if self else Side.RIGHT


class Kind(StrEnum):
    """How a game ended."""

    SINGLE = "single"
    GAMMON = "gammon"
    BACKGAMMON = "backgammon"
    DROPPED = "dropped"

    def points(self, cube: int) -> int:
        """A gammon doubles the cube's value and a backgammon triples it."""
        return cube * {Kind.GAMMON: 2, Kind.BACKGAMMON: 3}.get(self, 1)


def is_cube_value(value: int) -> bool:
    """1, 2, 4, 8 and so on, with no upper limit."""
    return value > 0 and value.bit_count() == 1


def is_game_value(points: int, *, with_cube: bool = True) -> bool:
    """Whether one game can be worth this much."""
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
        """The only game of a 1-point match has no cube.

        A sheet that starts one point from the end does not say whether the Crawford game is over,
        so a double is accepted there.
        """
        return cls(length, points, is_crawford=length == 1)

    @property
    def winner(self) -> Side | None:
        return next((side for side in Side if 0 < self.length <= self.points[side]), None)

    @property
    def capped(self) -> tuple[int, int]:
        left, right = self.points
        return (min(left, self.length), min(right, self.length)) if self.length else self.points

    def needs(self, side: Side) -> int:
        return self.length - self.points[side]

    def after(self, side: Side, won: int) -> "Score":
        """Crawford: when a player first comes within one point of winning, the next game has no cube."""
        left, right = self.points
        points = (left + won, right) if side is Side.LEFT else (left, right + won)
        return Score(self.length, points, max(self.points) < self.length - 1 == max(points))

    def __str__(self) -> str:
        return f"{self.points[0]}-{self.points[1]}"
