"""An event's results and a player's places, as clients read them."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import Field
from sqlalchemy import CompoundSelect, select, union

from app.db import tables as t
from app.formats.findings import JsonFault
from app.services import events, players
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.events import Event
from app.services.tournaments.checking import findings_of
from app.services.tournaments.draws import Draw, draw_of, draws_of
from app.tournament.classes import Placing, Stage, StageForm
from app.tournament.labels import StageKind


@dataclass(frozen=True, slots=True)
class RoundResults:
    name: str | None
    match_ids: list[int]


@dataclass(frozen=True, slots=True)
class StageResults:
    """`entered` says that the places are the organiser's."""

    name: str | None
    kind: StageKind
    form: StageForm
    finished: bool
    entered: bool
    entrants: int
    placings: list[Placing]
    rounds: list[RoundResults]


@dataclass(frozen=True, slots=True)
class ClassResults:
    name: str | None
    entrants: int
    placings: list[Placing]
    stages: list[StageResults]


@dataclass(frozen=True, slots=True)
class EventResults:
    event: Event
    classes: list[ClassResults]
    findings: list[JsonFault]


def _stage(stage: Stage) -> StageResults:
    rounds = [RoundResults(each.label, [bout.id for bout in each.bouts]) for each in stage.rounds]
    about = stage.name, stage.kind, stage.form, stage.finished, stage.is_entered, stage.entrants
    return StageResults(*about, stage.placings, rounds)


def results_of(tx: Reading, reader: Actor | None, draw: Draw) -> EventResults:
    classes = [ClassResults(c.name, c.entrants, c.placings, list(map(_stage, c.stages))) for c in draw.classes]
    return EventResults(draw.event, classes, findings_of(tx, reader, draw))


def results(tx: Reading, reader: Actor | None, event_id: int) -> EventResults:
    return results_of(tx, reader, draw_of(tx, event_id))


@dataclass(frozen=True, slots=True)
class PlayerPlacing:
    """A `title` is a first place in the main stage of a class, or in its doubles."""

    event_id: int
    event: str
    starts_on: date
    event_class: Annotated[str | None, Field(serialization_alias="class")]
    stage: str | None
    kind: StageKind
    place: int
    entrants: int
    team: str | None
    prize: str | None
    title: bool


def events_of(player_id: int) -> CompoundSelect[int | None]:
    """The ids of the events in which a player has a match or an entered place."""
    m, x = t.matches.c, t.entered_places.c
    return union(
        *(select(m.event_id).where(side == player_id) for side in (m.winner_id, m.loser_id)),
        select(t.entered_stages.c.event_id).join(t.entered_places).where(x.player_id == player_id),
    )


def entered_by(tx: Reading, player_id: int) -> list[events.Event]:
    return tx.once(("entered", player_id), lambda: events.those(tx, t.events.c.id.in_(events_of(player_id))))


def placings_of(tx: Reading, player_id: int) -> list[PlayerPlacing]:
    """Newest first. A stage that the player is still in, or whose places may yet change, is left out."""
    player_id = players.stored(tx, player_id).id
    return [
        PlayerPlacing(
            *(draw.event.id, draw.event.name, draw.event.starts_on, each.name, stage.name, stage.kind),
            *(own.place, each.entrants_of(stage), own.team, own.prize),
            title=own.place == 1 and (stage is each.main or (stage.kind == "main" and stage.has_teams)),
        )
        for draw in draws_of(tx, entered_by(tx, player_id))
        for each in draw.classes
        for stage in sorted(each.stages, key=lambda stage: stage is not each.main)
        for own in stage.placings
        if own.player_id == player_id and own.place and (draw.is_over or stage.is_certain(is_over=False))
    ]
