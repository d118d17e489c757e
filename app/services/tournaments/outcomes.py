"""Who came where in any number of events, without working out their draws.

The appearances of an event that is over are stored. A change deletes them (`Writing.outdate_places`), and
`store_places` puts them back: after an import, and each minute while the service runs. Until then they are worked out
when they are asked for.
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

_AT_ONCE = 100

IS_UNPLACED = tables.events.c.id.not_in(select(tables.placed_events.c.event_id))


class EventOutcome(NamedTuple):
    event: Event
    is_over: bool
    is_decided: bool
    """Every class is finished, and someone has won."""
    appearances: list[Appearance]


def outcome_of(draw: Draw) -> EventOutcome:
    is_decided = draw.is_finished and any(stage.winners for each in draw.classes for stage in each.stages)
    return EventOutcome(draw.event, draw.is_over, is_decided, list(appearances_in(draw.classes)))


def outcomes_of(
    tx: Reading, chosen: Sequence[Event], *needed: ColumnElement[bool], as_of: date | None = None
) -> Iterator[EventOutcome]:
    """In the order given, as they stood at the end of `as_of`. Appearances that are not `needed` may be left out."""
    day = as_of or date.max
    for some in bulk.batches(chosen, _AT_ONCE):
        over = [each.id for each in some if each.ends_on < tx.today and each.ends_on <= day]
        is_whole = (
            tables.placed_events.c.event_id.in_(over),
            tables.placed_events.c.last_played.is_(None) | (tables.placed_events.c.last_played <= day),
        )
        decided, stored = (
            dict(
                bulk.plain_rows(
                    tx.db, select(tables.placed_events.c.event_id, tables.placed_events.c.is_decided).where(*is_whole)
                )
            ),
            defaultdict(list),
        )
        for row in bulk.plain_rows(
            tx.db, select(tables.appearances).where(tables.appearances.c.event_id.in_(decided), *needed)
        ):
            stored[row[0]].append(Appearance._make(row[1:]))
        others = iter(draws_of(tx, [each for each in some if each.id not in decided], as_of))
        for each in some:
            yield (
                EventOutcome(each, True, decided[each.id], stored[each.id])
                if each.id in decided
                else outcome_of(next(others))
            )


def unplaced_events(tx: Reading) -> list[Event]:
    return events.those(tx, tables.events.c.ends_on < tx.today, IS_UNPLACED)


def store_places(tx: Writing, most: int | None = None) -> None:
    """Of the newest events that are over and lack them."""
    for some in bulk.batches(unplaced_events(tx)[:most], _AT_ONCE):
        heads, rows = [], list[tuple[object, ...]]()
        for draw in draws_of(tx, some):
            days = (bout.played_on for each in draw.classes for stage in each.stages for bout in stage.bouts)
            heads.append((draw.event.id, max(days, default=None), (outcome := outcome_of(draw)).is_decided))
            rows += [(draw.event.id, *each) for each in outcome.appearances]
        bulk.insert(tx.db, tables.placed_events, tables.placed_events.c.keys(), heads)
        bulk.insert(tx.db, tables.appearances, tables.appearances.c.keys(), rows)


def misplaced_events(tx: Reading) -> Iterator[Event]:
    """Those whose stored appearances differ from what their matches and entered places give."""
    for some in bulk.batches(
        events.those(tx, tables.events.c.id.in_(select(tables.placed_events.c.event_id))), _AT_ONCE
    ):
        for stored, derived in zip(outcomes_of(tx, some), map(outcome_of, draws_of(tx, some)), strict=True):
            if (stored.is_decided, set(stored.appearances)) != (derived.is_decided, set(derived.appearances)):
                yield stored.event
