"""What a match file says, before anyone has judged it. `app.formats` fills these in, and `transcript` checks them."""

from dataclasses import dataclass, field
from datetime import date
from enum import Enum, auto

from app.faults import Fault
from app.rules.board import Move, Roll
from app.rules.scoring import Side


class Act(Enum):
    """What a player does in one entry."""

    PLAY = auto()
    UNKNOWN_PLAY = auto()
    """A roll with `???`, or with a play that could not be read."""
    MARKED_ILLEGAL = auto()
    """A play that the file itself calls illegal."""
    DOUBLE = auto()
    TAKE = auto()
    DROP = auto()
    RESIGN = auto()
    WIN = auto()


@dataclass(slots=True)
class Entry:
    """One cell of a game's two columns."""

    act: Act
    line: int
    side: Side = Side.LEFT
    side_is_sure: bool = True
    """False for a result that stands outside both columns."""
    roll: Roll = (0, 0)
    moves: tuple[Move, ...] = ()
    written: str = ""
    value: int | None = None
    """The cube offered, or the points won or lost."""
    stacks: tuple[int, ...] = ()
    """The 24 points that a marked play shows, with one player's checkers negative."""
    starts_line: bool = False
    """Whether it stands alone on an unnumbered line, left of both columns."""


@dataclass(slots=True)
class GameRecord:
    """One game, as the file has it."""

    number: int
    line: int
    """Where the score before the game stands, or else the game's heading."""
    players: tuple[str, str] | None = None
    score: tuple[int, int] | None = None
    """The score before the game."""
    entries: list[Entry] = field(default_factory=list)
    is_damaged: bool = False
    """Whether some of the game's text could not be read."""


@dataclass(slots=True)
class MatchRecord:
    """A whole match, as the file has it."""

    length: int | None = None
    """0 for a money session, and None if the file does not say."""
    length_line: int | None = None
    variant: str | None = None
    played_on: date | None = None
    games: list[GameRecord] = field(default_factory=list)
    unreadable: list[Fault] = field(default_factory=list)
