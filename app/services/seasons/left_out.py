"""The events of a series' period that give nobody points in it, each with the reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from app.db import tables
from app.services import events, tournaments
from app.services.core.archive import Reading
from app.services.seasons.register import Series
from app.services.seasons.scoring import events_in
from app.services.seasons.standings import SeriesTable
from app.tournament.appearances import Appearance, in_class
from app.tournament.points import points_earned

LeftOutReason = Literal[
    "other_class",
    "no_class",
    "no_results",
    "unfinished",
    "unknown_field",
    "small_field",
    "no_points",
    "after_closing",
    "no_club",
    "other_club",
    "not_named",
]


@dataclass(frozen=True, slots=True)
class LeftOutEvent:
    """An event that does not count in a series, and why. `classes` is empty unless the series holds it."""

    event_id: int
    event: str
    starts_on: date
    reason: LeftOutReason
    classes: list[str]


def left_out_events(tx: Reading, table: SeriesTable) -> list[LeftOutEvent]:
    """Return the events that have begun and give nobody points in a table, newest first.

    They are those of the series' period, and any others that it names. The list is cached until the archive changes.
    """
    return tx.remember(("left out", repr(table.series), table.as_of), lambda: _find_left_out(tx, table))


def _find_left_out(tx: Reading, table: SeriesTable) -> list[LeftOutEvent]:
    """Work out the list that `left_out_events` returns."""
    series = table.series
    merged_into = events.merged_ids(tx)  # A closed series has the ids that its events had then.
    counted_ids = {merged_into.get(event_id, event_id) for event_id in table.event_ids_with_points}
    last_day = min(table.as_of or tx.today, tx.today)
    held = [event for event in events_in(tx, series, last_day) if event.id not in counted_ids]
    outcomes = {outcome.event.id: outcome for outcome in tournaments.outcomes_of(tx, held, as_of=table.as_of)}

    is_in_period = tables.events.c.starts_on.between(series.since, series.until)
    is_named = tables.events.c.id.in_(series.event_ids)
    left_out = []
    for event in events.find_all(tx, is_in_period | is_named, tables.events.c.starts_on <= last_day):
        if event.id in counted_ids:
            continue
        classes = []
        if event.id in outcomes:
            reason = _why_no_points(series, outcomes[event.id])
            classes = _class_names(outcomes[event.id].appearances)
        else:
            reason = _why_not_held(series, event)
        left_out.append(LeftOutEvent(event.id, event.name, event.starts_on, reason, classes))
    return left_out


def _why_not_held(series: Series, event: events.Event) -> LeftOutReason:
    """Return why a series does not hold an event that starts in its period."""
    if series.event_ids:
        return "not_named"
    if event.club_id is None:
        return "no_club"
    return "other_club"


def _why_no_points(series: Series, outcome: tournaments.EventOutcome) -> LeftOutReason:
    """Return why an event that a series holds gives nobody points in it."""
    if not outcome.appearances:
        return "no_results"
    appearances = in_class(outcome.appearances, series.event_class)
    if not appearances:
        return "other_class" if _class_names(outcome.appearances) else "no_class"

    rule = series.rule.as_rule()
    earned = points_earned(appearances, rule, is_over=outcome.is_over).values()
    if series.closed and any(each.total for each in earned):
        return "after_closing"
    if any(each.is_provisional for each in earned):
        return "unknown_field"
    deciding = [appearance for appearance in appearances if appearance.is_deciding]
    if not outcome.is_over and not all(appearance.is_finished for appearance in deciding):
        return "unfinished"
    if deciding and all(appearance.entrants < rule.least_field for appearance in deciding):
        return "small_field"
    return "no_points"


def _class_names(appearances: Sequence[Appearance]) -> list[str]:
    """Return the names of the classes that the appearances are in, sorted."""
    return sorted({appearance.event_class for appearance in appearances if appearance.event_class})
