"""What a host declares of an event, beside its matches: stages, entrants, byes, titles, places and prizes."""

from collections.abc import Sequence
from typing import NamedTuple

from app.tournament.bouts import Bye
from app.tournament.labels import StageKind
from app.tournament.pairings import Pairing
from app.tournament.stage_forms.verdict import StageForm


class EnteredPlace(NamedTuple):
    """A place that the host has entered for a player."""

    place: int
    player_id: int
    name: str
    team: str | None = None
    prize: str | None = None


class Prize(NamedTuple):
    """A prize for whoever has a place. Several for one place go to those who share it, in the order of their names."""

    place: int
    prize: str | None


class EnteredStage(NamedTuple):
    """The results that the host has entered for a stage. Without places, those that follow from the matches stand."""

    event_class: str | None
    stage: str | None
    entrants: int | None
    places: Sequence[EnteredPlace] = ()
    prizes: Sequence[Prize] = ()


class DeclaredStage(NamedTuple):
    """How the host says that a stage is played. Without a class, it holds for each class that has none of its own."""

    event_class: str | None
    stage: str | None
    kind: StageKind | None = None
    form: StageForm | None = None
    finished: bool = False
    """Its last round is played, which a Swiss cannot show by itself."""
    length: int | None = None
    final_length: int | None = None
    rounds: int | None = None
    """How many rounds a Swiss has."""
    advance: int | None = None
    """How many go on from it to the playoff."""
    seeded: bool = False
    single_final: bool = False
    """In an elimination, one match between the last two decides, whatever their losses."""


class Entrant(NamedTuple):
    """A player on a class's list of entrants."""

    event_class: str | None
    player_id: int
    name: str


class Withdrawal(NamedTuple):
    """A player who has left a class before being put out of it."""

    event_class: str | None
    player_id: int
    name: str


class Title(NamedTuple):
    """The title that a class's winner gets, such as Norgesmester."""

    event_class: str | None
    title: str
    symbol: str


class Declarations(NamedTuple):
    """All that the host has declared of an event, or of one of its classes."""

    entered: Sequence[EnteredStage] = ()
    declared: Sequence[DeclaredStage] = ()
    entrants: Sequence[Entrant] = ()
    byes: Sequence[Bye] = ()
    titles: Sequence[Title] = ()
    withdrawals: Sequence[Withdrawal] = ()
    """In the order in which they left."""
    pairings: Sequence[Pairing] = ()
    """Those that are drawn here."""

    @property
    def withdrawn(self) -> frozenset[int]:
        """Return the ids of the players who have withdrawn."""
        return frozenset(withdrawal.player_id for withdrawal in self.withdrawals)
