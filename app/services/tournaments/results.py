"""An event's results and a player's places, in the shape that clients read them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import Field
from sqlalchemy import CompoundSelect, literal, select, union

from app.db import tables
from app.formats.findings import JsonFault
from app.names import norwegian_order
from app.services import events, players
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.events import Event
from app.services.tournaments.draws import draw_of
from app.services.tournaments.findings import findings_of
from app.services.tournaments.outcomes import IS_UNPLACED, EventOutcome, outcomes_of
from app.tournament.appearances import Appearance
from app.tournament.classes import EventClass
from app.tournament.labels import StageKind
from app.tournament.stage_forms.choosing import StageFormOrUnclear
from app.tournament.stages import Placing, Stage

_AFTER_ALL_PLACES = 10**9

# An event's results


@dataclass(frozen=True, slots=True)
class RoundResults:
    """A round of a stage, with its matches."""

    name: str | None
    match_ids: list[int]


@dataclass(frozen=True, slots=True)
class ByeResults:
    """A round that a player sat out. One who was `absent` got no win for it."""

    id: int
    round: str | None
    player_id: int
    name: str
    absent: bool


@dataclass(frozen=True, slots=True)
class StageResults:
    """A stage of a class. `entered` says that the places are the organiser's, and `declared` that the form is.

    Main stages that are read as one have all their `labels` in the name.
    """

    name: str | None
    kind: StageKind
    form: StageFormOrUnclear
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
    """A class of an event. `still_in` has player ids, and is null unless a list of entrants shows them.

    Unless `entrants_known`, `entrants` is only the least that the field can be. `withdrawn` has player ids too.
    """

    name: str | None
    entrants: int
    placings: list[Placing]
    stages: list[StageResults]
    still_in: list[int] | None
    title: str | None
    symbol: str | None
    entrants_known: bool
    withdrawn: list[int]


@dataclass(frozen=True, slots=True)
class EventResults:
    """An event with its classes. `findings` are what cannot be right in them."""

    event: Event
    classes: list[ClassResults]
    findings: list[JsonFault]


def read_results(tx: Reading, reader: Actor | None, event_id: int) -> EventResults:
    """Return an event's classes, stages and places, with the findings that `reader` may see. Refuse an unknown id."""
    draw = draw_of(tx, event_id)
    classes = [_class_results(event_class) for event_class in draw.classes]
    return EventResults(draw.event, classes, findings_of(tx, reader, draw))


def _class_results(event_class: EventClass) -> ClassResults:
    """Return a class as clients read it."""
    still_in = None
    if event_class.still_in is not None:
        still_in = [placing.player_id for placing in event_class.still_in]
    title = event_class.title
    return ClassResults(
        name=event_class.name,
        entrants=event_class.entrants,
        placings=event_class.placings,
        stages=[_stage_results(stage) for stage in event_class.stages],
        still_in=still_in,
        title=title.title if title else None,
        symbol=title.symbol if title else None,
        entrants_known=event_class.knows_entrants,
        withdrawn=sorted(event_class.declarations.withdrawn),
    )


def _stage_results(stage: Stage) -> StageResults:
    """Return a stage as clients read it."""
    rounds = [RoundResults(played.label, [bout.id for bout in played.bouts]) for played in stage.rounds]
    byes = [ByeResults(bye.id, bye.round, bye.player_id, bye.name, bye.is_absent) for bye in stage.byes]
    return StageResults(
        name=stage.name,
        kind=stage.kind,
        form=stage.form,
        finished=stage.finished,
        entered=stage.is_entered,
        entrants=stage.entrants,
        placings=stage.placings,
        rounds=rounds,
        labels=stage.labels,
        declared=stage.is_declared,
        byes=byes,
    )


def places_with_names(tx: Reading, outcome: EventOutcome) -> list[tuple[Appearance, str]]:
    """Return an outcome's listed appearances, each with the player's name, by stage and then by place.

    Those without a place come first while the stage goes on, since they may still be in, and last once it is finished.
    """
    listed = [appearance for appearance in outcome.appearances if appearance.is_listed]
    names = players.names_of(tx, {appearance.player_id for appearance in listed})

    def order(appearance: Appearance) -> tuple[object, ...]:
        """Return the key that an appearance is sorted by."""
        if_unplaced = _AFTER_ALL_PLACES if appearance.is_finished else 0
        return (
            appearance.stage_order,
            appearance.place or if_unplaced,
            norwegian_order(appearance.team or ""),
            norwegian_order(names[appearance.player_id]),
            appearance.player_id,
        )

    return [(appearance, names[appearance.player_id]) for appearance in sorted(listed, key=order)]


# A player's places


@dataclass(frozen=True, slots=True)
class PlayerPlacing:
    """A player's place in one stage of an event.

    A `title` is a first place in the main stage of a class, or in its doubles. `honour` is that title's name.
    """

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
    entrants_known: bool


def placings_of(
    tx: Reading, player_id: int, entered: Sequence[Event] | None = None, *, only_titles: bool = False
) -> Iterator[PlayerPlacing]:
    """Yield a player's places, or only the titles, in all events with the newest first, or in the events `entered`.

    A qualifying stage is left out, and so is a place that may still change.
    """
    player_id = players.get_row(tx, player_id).id
    chosen = events_entered_by(tx, player_id) if entered is None else entered
    if only_titles:
        possibly_won = _events_possibly_won(tx, player_id)
        chosen = [event for event in chosen if event.id in possibly_won]
    for outcome in outcomes_of(tx, chosen, tables.appearances.c.player_id == player_id):
        own = [appearance for appearance in outcome.appearances if appearance.player_id == player_id]
        if only_titles:
            own = [appearance for appearance in own if appearance.is_title]
        for appearance in _by_class_with_main_stage_first(own):
            if appearance.place and appearance.kind != "qualifying":
                yield PlayerPlacing(
                    event_id=outcome.event.id,
                    event=outcome.event.name,
                    starts_on=outcome.event.starts_on,
                    event_class=appearance.event_class,
                    stage=appearance.stage,
                    kind=appearance.kind,
                    place=appearance.place,
                    entrants=appearance.entrants,
                    team=appearance.team,
                    prize=appearance.prize,
                    title=appearance.is_title,
                    honour=appearance.honour,
                    symbol=appearance.symbol,
                    entrants_known=appearance.knows_entrants,
                )


def events_entered_by(tx: Reading, player_id: int) -> list[Event]:
    """Return the events in which a player has a match, an entered place or a team, newest first."""
    return events.find_all(tx, tables.events.c.id.in_(event_ids_query(player_id)))


def event_ids_query(player_id: int) -> CompoundSelect[int]:
    """Return a query for the ids of the events in which a player has a match, an entered place or a team."""
    # The database must look the matches up by event. Adding 0 hides the players' indexes, and with EXISTS in place of
    # the LIMIT, PostgreSQL would read all matches.
    is_in_match = literal(player_id).in_([tables.matches.c.winner_id + 0, tables.matches.c.loser_id + 0])
    own_match = select(tables.matches.c.event_id).where(tables.matches.c.event_id == tables.events.c.id, is_in_match)
    plays_in_event = own_match.limit(1).scalar_subquery().is_not(None)
    with_stored_places = select(tables.appearances.c.event_id).where(tables.appearances.c.player_id == player_id)
    without_stored_places = select(tables.events.c.id).where(IS_UNPLACED, plays_in_event).correlate(None)
    with_entered_place = (
        select(tables.entered_stages.c.event_id)
        .join(tables.entered_places)
        .where(tables.entered_places.c.player_id == player_id)
    )
    with_team = select(tables.squad_members.c.event_id).where(tables.squad_members.c.player_id == player_id)
    return union(with_stored_places, without_stored_places, with_entered_place, with_team)


def _events_possibly_won(tx: Reading, player_id: int) -> set[int]:
    """Return the ids of the events whose stored places give the player a title, and of all with no stored places."""
    won = select(tables.appearances.c.event_id).where(
        tables.appearances.c.player_id == player_id, tables.appearances.c.is_title
    )
    unplaced = select(tables.events.c.id).where(IS_UNPLACED)
    return set(tx.db.scalars(union(won, unplaced)))


def _by_class_with_main_stage_first(appearances: list[Appearance]) -> list[Appearance]:
    """Return one player's appearances in the event's order of stages, but with each class's main stage first."""
    in_stage_order = sorted(appearances)
    classes = [appearance.event_class for appearance in in_stage_order]
    return sorted(
        in_stage_order, key=lambda appearance: (classes.index(appearance.event_class), not appearance.is_main)
    )
