"""Who came where in any number of events, without working out their draws.

The appearances of an event that is over are stored, and such an event is *placed*. A change deletes them
(`Writing.outdate_places`), and `store_places` puts them back: after an import, and each minute while the service runs.
Until then they are worked out when they are asked for.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import ColumnElement, select

from app.db import bulk, tables
from app.services import events
from app.services.core.archive import Reading, Writing
from app.services.events import Event
from app.services.tournaments.draws import Draw, draws_of
from app.tournament.appearances import Appearance, appearances_in

_EVENTS_IN_A_BATCH = 100

_PLACED_EVENT_IDS = select(tables.placed_events.c.event_id)
IS_UNPLACED = tables.events.c.id.not_in(_PLACED_EVENT_IDS)
"""The SQL condition that an event's appearances are not stored."""


class EventOutcome(NamedTuple):
    """An event's results as plain rows: an appearance for each player in each stage."""

    event: Event
    is_over: bool
    is_decided: bool
    """Every class is finished, and someone has won."""
    appearances: list[Appearance]


def outcome_of(draw: Draw) -> EventOutcome:
    """Return the outcome that a draw gives."""
    is_decided = draw.is_finished and any(stage.winners for stage in draw.all_stages)
    return EventOutcome(draw.event, draw.is_over, is_decided, list(appearances_in(draw.classes)))


def outcomes_of(
    tx: Reading, chosen: Sequence[Event], *needed: ColumnElement[bool], as_of: date | None = None
) -> Iterator[EventOutcome]:
    """Yield the events' outcomes in the order given, as they stand now or stood at the end of `as_of`.

    Stored outcomes are read, and the others are worked out. Appearances that do not meet the conditions in `needed`
    may be left out.
    """
    for batch in bulk.batches(chosen, _EVENTS_IN_A_BATCH):
        stored = _read_stored_outcomes(tx, batch, needed, as_of or date.max)
        unstored = [event for event in batch if event.id not in stored]
        outcomes = stored | _work_out_outcomes(tx, unstored, as_of)
        for event in batch:
            yield outcomes[event.id]


def _work_out_outcomes(tx: Reading, chosen: Sequence[Event], as_of: date | None) -> dict[int, EventOutcome]:
    """Return the outcomes that the events' draws give, by id.

    They are cached, since one page asks about the events under way for its seasons, its titles and its places.
    """
    if not chosen:
        return {}
    key = "outcomes", frozenset(event.id for event in chosen), as_of
    return tx.remember(key, lambda: {draw.event.id: outcome_of(draw) for draw in draws_of(tx, chosen, as_of)})


def _read_stored_outcomes(
    tx: Reading, chosen: Sequence[Event], needed: Sequence[ColumnElement[bool]], day: date
) -> dict[int, EventOutcome]:
    """Return the stored outcomes of those events that were over, with all their matches played, by `day`. By id."""
    over = {event.id: event for event in chosen if event.ends_on < tx.today and event.ends_on <= day}
    is_all_played = tables.placed_events.c.last_played.is_(None) | (tables.placed_events.c.last_played <= day)
    placed = select(tables.placed_events.c.event_id, tables.placed_events.c.is_decided).where(
        tables.placed_events.c.event_id.in_(over), is_all_played
    )
    is_decided_by_id = dict(bulk.plain_rows(tx.db, placed))
    query = select(tables.appearances).where(tables.appearances.c.event_id.in_(is_decided_by_id), *needed)
    appearances = defaultdict(list)
    for event_id, *fields in bulk.plain_rows(tx.db, query):
        appearances[event_id].append(Appearance._make(fields))
    return {
        event_id: EventOutcome(over[event_id], is_over=True, is_decided=is_decided, appearances=appearances[event_id])
        for event_id, is_decided in is_decided_by_id.items()
    }


def unplaced_events(tx: Reading) -> list[Event]:
    """Return the events that are over and whose places are not stored, newest first."""
    return events.find_all(tx, tables.events.c.ends_on < tx.today, IS_UNPLACED)


def store_places(tx: Writing, most: int | None = None) -> None:
    """Work out and store the places of the events that are over and lack them. With `most`, only the newest so many."""
    for batch in bulk.batches(unplaced_events(tx)[:most], _EVENTS_IN_A_BATCH):
        event_rows: list[tuple[object, ...]] = []
        appearance_rows: list[tuple[object, ...]] = []
        for draw in draws_of(tx, batch):
            outcome = outcome_of(draw)
            last_played = max((bout.played_on for stage in draw.all_stages for bout in stage.bouts), default=None)
            event_rows.append((draw.event.id, last_played, outcome.is_decided))
            appearance_rows += [(draw.event.id, *appearance) for appearance in outcome.appearances]
        bulk.insert(tx.db, tables.placed_events, tables.placed_events.c.keys(), event_rows)
        bulk.insert(tx.db, tables.appearances, tables.appearances.c.keys(), appearance_rows)


def misplaced_events(tx: Reading) -> Iterator[Event]:
    """Yield the events whose stored places differ from what their matches and entered places give."""
    placed = events.find_all(tx, tables.events.c.id.in_(_PLACED_EVENT_IDS))
    for batch in bulk.batches(placed, _EVENTS_IN_A_BATCH):
        for stored, draw in zip(outcomes_of(tx, batch), draws_of(tx, batch), strict=True):
            derived = outcome_of(draw)
            if stored.is_decided != derived.is_decided or set(stored.appearances) != set(derived.appearances):
                yield stored.event
