"""The points that events give under a series' rule, and who has points in a class with limits.

The tables are left to `seasons`. This much stands below it, since a class's limits depend on it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import date

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, func, select

from app.db import tables
from app.db.rows import PlayerRow
from app.rating.formula import round_as_printed
from app.services import events
from app.services.core.archive import Reading, Record
from app.services.events import Event
from app.services.tournaments.outcomes import outcomes_of
from app.tournament.appearances import in_class
from app.tournament.labels import class_key
from app.tournament.points import EarnedPoints, PointsRule, points_earned

_STORED_RULE = TypeAdapter(PointsRule)


def is_in_series(named_ids: Collection[int], since: date, until: date, club_id: int | None) -> ColumnElement[bool]:
    """Return the SQL condition that a series holds an event.

    It holds those that it names. If it names none, it holds those that start in its period, at its club if it has one.
    """
    if named_ids:
        return tables.events.c.id.in_(named_ids)
    starts_in_period = tables.events.c.starts_on.between(since, until)
    if club_id is None:
        return starts_in_period
    return starts_in_period & (tables.events.c.club_id == club_id)


def points_in_events(
    tx: Reading,
    held: Sequence[Event],
    class_name: str | None,
    rule: PointsRule,
    as_of: date | None,
    needed: Collection[int] | None,
) -> Iterator[tuple[Event, dict[int, EarnedPoints]]]:
    """Yield each event with what its players had earned in a class, or in all, by the end of `as_of`.

    The players who are not `needed` may be left out. None needs all.
    """
    all_guests = []
    if rule.master_points:  # Only master points depend on who is a guest.
        all_guests = [PlayerRow.of(row) for row in tx.db.execute(select(tables.players).where(tables.players.c.guest))]
    which = []
    if class_key(class_name):  # Most events are club evenings, which have no classes.
        which.append(tables.appearances.c.event_class.is_not(None))
    if needed is not None:
        which.append(tables.appearances.c.player_id.in_(needed))
    for event, is_over, _, appearances in outcomes_of(tx, held, *which, as_of=as_of):
        guests = {guest.id for guest in all_guests if guest.is_guest_on(event.starts_on)}
        yield event, points_earned(in_class(appearances, class_name), rule, guests, is_over=is_over)


def series_with_points(
    tx: Reading,
    player_ids: Collection[int],
    is_the_class: Callable[[str | None], bool],
    *,
    year: int,
    last_day: date,
    host_id: int | None = None,
) -> dict[int, int]:
    """Return the id of a series for a class, for each of the players who has got points in it in `year`, by `last_day`.

    The federation's series are looked at, and those of the club `host_id`.
    """
    first_day = date(year, 1, 1)
    if not player_ids or last_day < first_day:
        return {}
    query = select(tables.series).where(
        tables.series.c.event_class.is_not(None),
        tables.series.c.club_id.is_(None) | (tables.series.c.club_id == host_id),
        tables.series.c.since <= date(year, 12, 31),
        tables.series.c.until >= first_day,
    )
    series_ids: dict[int, int] = {}
    for series in tx.db.execute(query.order_by(tables.series.c.id)).all():
        if not is_the_class(series.event_class):
            continue
        read_points = _frozen_points if series.closed else _present_points
        totals: dict[int, float] = defaultdict(float)
        for player_id, points in read_points(tx, series, player_ids, first_day, last_day):
            totals[player_id] += points
        for player_id in player_ids:
            if round_as_printed(totals[player_id], 2) > 0:
                series_ids.setdefault(player_id, series.id)
    return series_ids


def _present_points(
    tx: Reading, series: Record, player_ids: Collection[int], first_day: date, last_day: date
) -> Iterator[tuple[int, float]]:
    """Yield a player's id and points for each event and each entry by hand, in a period of an open series."""
    named = select(tables.series_events.c.event_id).where(tables.series_events.c.series_id == series.id)
    held = events.find_all(
        tx,
        is_in_series(tx.db.scalars(named).all(), series.since, series.until, series.club_id),
        tables.events.c.starts_on.between(first_day, last_day),
    )
    rule = _STORED_RULE.validate_python(series.rule)
    for _, earned_by_player in points_in_events(tx, held, series.event_class, rule, last_day, player_ids):
        for player_id, earned in earned_by_player.items():
            yield player_id, earned.total
    by_hand = select(tables.hand_points.c.player_id, tables.hand_points.c.points).where(
        tables.hand_points.c.series_id == series.id,
        tables.hand_points.c.player_id.in_(player_ids),
        tables.hand_points.c.day.between(first_day, last_day),
        ~tables.hand_points.c.taken_back,
    )
    yield from tx.db.execute(by_hand).all()


def _frozen_points(
    tx: Reading, series: Record, player_ids: Collection[int], first_day: date, last_day: date
) -> Iterator[tuple[int, float]]:
    """Yield a player's present id and points for each score in a period of a closed series."""
    present_id = func.coalesce(tables.players.c.merged_into, tables.players.c.id)
    query = (
        select(present_id, tables.frozen_scores.c.scores)
        .join_from(tables.frozen_scores, tables.players)
        .where(tables.frozen_scores.c.series_id == series.id, present_id.in_(player_ids))
    )
    for player_id, frozen in tx.db.execute(query):
        for score in frozen["scores"]:
            if first_day <= date.fromisoformat(score["day"]) <= last_day:
                yield player_id, score["points"]
