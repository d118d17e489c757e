"""What a host says of an event, beside its matches."""

from collections.abc import Sequence
from typing import NamedTuple

from app.tournament.bouts import Bye
from app.tournament.labels import StageKind
from app.tournament.stage_forms.verdict import StageForm


class EnteredPlace(NamedTuple):
    place: int
    player_id: int
    name: str
    team: str | None = None
    prize: str | None = None


class Prize(NamedTuple):
    """It goes to whoever has the place. Several for one place go to those who share it, in the order of their names."""

    place: int
    prize: str | None


class EnteredStage(NamedTuple):
    """Without places, the derived ones stand."""

    event_class: str | None
    stage: str | None
    entrants: int | None
    places: Sequence[EnteredPlace] = ()
    prizes: Sequence[Prize] = ()


class DeclaredStage(NamedTuple):
    """Without a class, it holds for each class that has none of its own."""

    event_class: str | None
    stage: str | None
    kind: StageKind | None = None
    form: StageForm | None = None
    finished: bool = False
    """Its last round is played, which a Swiss cannot show by itself."""


class Entrant(NamedTuple):
    event_class: str | None
    player_id: int
    name: str


class Title(NamedTuple):
    event_class: str | None
    title: str
    symbol: str


class Declarations(NamedTuple):
    entered: Sequence[EnteredStage] = ()
    declared: Sequence[DeclaredStage] = ()
    entrants: Sequence[Entrant] = ()
    byes: Sequence[Bye] = ()
    titles: Sequence[Title] = ()
