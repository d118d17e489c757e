"""The one interface of the stage forms: each is a function from a `StageInput` to a `Verdict`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from app.faults import Fault, Phrase
from app.tournament.bouts import Bout, Bye, PlayedRound
from app.tournament.places import Places

StageForm = Literal["knockout", "double_elimination", "triple_elimination", "table", "free"]


class StageInput(NamedTuple):
    """All that is known of one stage. The bouts stand in the order played."""

    bouts: Sequence[Bout]
    byes: Sequence[Bye] = ()
    entrants: frozenset[int] = frozenset()
    """The class's list, if all of it starts in this stage."""
    is_group: bool = False
    is_over: bool = True
    """The event's last day has passed."""
    is_closed: bool = False
    """It leads to a playoff, and that has begun."""
    may_not_decide: bool = False
    """The other stages speak against its deciding the class, as when it has none of their winners."""
    is_awaited: bool = False
    """Someone who belongs in it has not played, so it cannot have ended by itself."""
    awaits_few: bool = False
    """Those who are awaited are too few to be the other half of a bracket, so they may have stayed away."""
    withdrawn: frozenset[int] = frozenset()
    """Each of these is out from their last bout on."""
    listed: frozenset[int] = frozenset()
    """The class's list of entrants, wherever they start."""
    rounds: int | None = None
    """How many rounds the host has said that a Swiss has."""
    single_final: bool = False

    @property
    def awaits_part_of_draw(self) -> bool:
        """Return whether so many are awaited that it must go on, though those who have come have played it out."""
        return self.is_awaited and not self.awaits_few


class Doubt(NamedTuple):
    """A warning about a draw, and the matches that it concerns."""

    fault: Fault
    """Its sentence starts with `{where}`, which `findings` fills in."""
    match_ids: tuple[int, ...] = ()
    """Saving one of these gives the fault as a warning."""


class Gap(NamedTuple):
    """A round of a Swiss in which a player has neither a match nor a bye."""

    player_id: int
    name: str
    round: str | None


class Tree(NamedTuple):
    """Rounds that are drawn as one bracket."""

    title: Phrase | None
    rounds: list[PlayedRound]


@dataclass(frozen=True, slots=True)
class Verdict:
    """What one stage form makes of a stage's bouts."""

    standing: Places
    """Everyone's order so far. One who is still in stands where the next loss would put them."""
    rounds: list[PlayedRound]
    places: Places = field(default_factory=dict)
    """Those that can no longer change."""
    is_proved: bool = False
    """The stage form accounts for every bout."""
    is_finished: bool = False
    out: set[int] | None = None
    """Those who have been put out. None in a stage form that puts nobody out."""
    trees: list[Tree] = field(default_factory=list)
    grid: list[PlayedRound] = field(default_factory=list)
    """The rounds that are shown as a table, and not as a bracket."""
    doubts: list[Doubt] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    won_by_bye: Counter[int] = field(default_factory=Counter)
    """How many wins each player has got from byes."""
    casual: list[Bout] = field(default_factory=list)
    """The bouts that are no part of the draw."""

    @property
    def winners(self) -> set[int]:
        """Return the ids of those who are certain of first place."""
        return {player for player, place in self.places.items() if place == 1}
