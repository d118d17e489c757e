"""An event's results and a player's places, as clients read them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import Field
from sqlalchemy import CompoundSelect, exists, literal, select, union

from app.db import tables
from app.formats.findings import JsonFault
from app.names import norwegian_order
from app.services import events, players
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.events import Event
from app.services.tournaments.draws import Draw, draw_of
from app.services.tournaments.findings import findings_of
from app.services.tournaments.outcomes import IS_UNPLACED, EventOutcome, outcomes_of
from app.tournament.appearances import Appearance
from app.tournament.classes import EventClass
from app.tournament.forms.choosing import StageForm
from app.tournament.labels import StageKind
from app.tournament.stages import Placing, Stage


@dataclass(frozen=True, slots=True)
class RoundResults:
    name: str | None
    match_ids: list[int]


@dataclass(frozen=True, slots=True)
class ByeResults:
    id: int
    round: str | None
    player_id: int
    name: str
    absent: bool


@dataclass(frozen=True, slots=True)
class StageResults:
    """`entered` says that the places are the organiser's, and `declared` that the form is.

    Main stages that are read as one have all their `labels` in the name.
    """

    name: str | None
    kind: StageKind
    form: StageForm
    finished: bool
    entered: bool
    entrants: int
    placings: list[Placing]
    rounds: list[RoundResults]
    labels: list[str | None]
    declared: bool
    byes: list[ByeResults]


@dataclass(frozen=True, slots=True)
class ClassResults:
    """`still_in` has player ids. It is null unless a list of entrants shows them."""

    name: str | None
    entrants: int
    placings: list[Placing]
    stages: list[StageResults]
    still_in: list[int] | None
    title: str | None
    symbol: str | None


@dataclass(frozen=True, slots=True)
class EventResults:
    event: Event
    classes: list[ClassResults]
    findings: list[JsonFault]


def _stage(stage: Stage) -> StageResults:
    rounds = [RoundResults(each.label, [bout.id for bout in each.bouts]) for each in stage.rounds]
    about = stage.name, stage.kind, stage.form, stage.finished, stage.is_entered, stage.entrants
    byes = [ByeResults(x.id, x.round, x.player_id, x.name, x.is_absent) for x in stage.byes]
    return StageResults(*about, stage.placings, rounds, stage.labels, stage.is_declared, byes)


def _class(own: EventClass) -> ClassResults:
    still_in = None if own.still_in is None else [each.player_id for each in own.still_in]
    title = own.title[1:] if own.title else (None, None)
    return ClassResults(own.name, own.entrants, own.placings, list(map(_stage, own.stages)), still_in, *title)


def results_of(tx: Reading, reader: Actor | None, draw: Draw) -> EventResults:
    return EventResults(draw.event, list(map(_class, draw.classes)), findings_of(tx, reader, draw))


def read_results(tx: Reading, reader: Actor | None, event_id: int) -> EventResults:
    return results_of(tx, reader, draw_of(tx, event_id))


@dataclass(frozen=True, slots=True)
class PlayerPlacing:
    """A `title` is a first place in the main stage of a class, or in its doubles. `honour` is that title's name."""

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
    honour: str | None
    symbol: str | None


def event_ids_query(player_id: int) -> CompoundSelect[int]:
    """The ids of the events in which a player has a match or an entered place."""
    m, x = tables.matches.c, tables.entered_places.c
    plays = exists().where(
        m.event_id == tables.events.c.id, literal(player_id).in_([m.winner_id + 0, m.loser_id + 0])
    )  # By event.
    return union(
        select(tables.appearances.c.event_id).where(tables.appearances.c.player_id == player_id),
        select(tables.events.c.id).where(IS_UNPLACED, plays).correlate(None),
        select(tables.entered_stages.c.event_id).join(tables.entered_places).where(x.player_id == player_id),
    )


def events_entered_by(tx: Reading, player_id: int) -> list[events.Event]:
    return events.those(tx, tables.events.c.id.in_(event_ids_query(player_id)))


def placings_of(
    tx: Reading, player_id: int, entered: Sequence[Event] | None = None, *, only_titles: bool = False
) -> Iterator[PlayerPlacing]:
    """Newest first, in all events or in `entered`. A qualifying stage is left out, as is a place that may change."""
    player_id = players.get_row(tx, player_id).id
    chosen = events_entered_by(tx, player_id) if entered is None else entered
    if only_titles:
        won = select(tables.appearances.c.event_id).where(
            tables.appearances.c.player_id == player_id, tables.appearances.c.is_title
        )
        possible = set(tx.db.scalars(union(won, select(tables.events.c.id).where(IS_UNPLACED))))
        chosen = [each for each in chosen if each.id in possible]
    for event, _, _, appearances in outcomes_of(tx, chosen, tables.appearances.c.player_id == player_id):
        own = sorted(x for x in appearances if x.player_id == player_id and (x.is_title or not only_titles))
        classes = [each.event_class for each in own]
        for x in sorted(own, key=lambda each: (classes.index(each.event_class), not each.is_main)):
            if x.place and x.kind != "qualifying":
                yield PlayerPlacing(
                    event.id,
                    event.name,
                    event.starts_on,
                    x.event_class,
                    x.stage,
                    x.kind,
                    x.place,
                    x.entrants,
                    x.team,
                    x.prize,
                    x.is_title,
                    x.honour,
                    x.symbol,
                )


def places_with_names(tx: Reading, outcome: EventOutcome) -> list[tuple[Appearance, str]]:
    """The listed appearances with their names: by stage, and best first after those who may still be in."""
    listed = [each for each in outcome.appearances if each.is_listed]
    names = players.names_of(tx, {each.player_id for each in listed})

    def order(x: Appearance) -> tuple[object, ...]:
        return (
            x.stage_order,
            x.place or (x.is_finished and 10**9),
            norwegian_order(x.team or ""),
            norwegian_order(names[x.player_id]),
            x.player_id,
        )

    return [(each, names[each.player_id]) for each in sorted(listed, key=order)]
