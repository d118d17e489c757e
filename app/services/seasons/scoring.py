"""Each player's scores in an open series, from its events, its evenings and its hand points."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from sqlalchemy import select

from app.db import tables
from app.services import events, players, tournaments
from app.services.core.archive import Reading
from app.services.seasons import register
from app.services.seasons.register import Series
from app.services.tournaments import BOUTS
from app.tournament.appearances import appearances_in, in_class
from app.tournament.bouts import Bout
from app.tournament.labels import class_key
from app.tournament.points import EarnedPoints, points_earned
from app.tournament.reading import read_classes


@dataclass(slots=True)
class SeasonScore:
    """A player's points for one event or evening, or one entry of hand points.

    `attendance`, `wins`, `place` and `master_points` are the parts of `points`. Not every score `counts`.
    It is `provisional` if `entrants` is only the least that the field can be, and more would give other points.
    """

    kind: Literal["event", "evening", "hand"]
    day: date
    points: float
    counts: bool = True
    event_id: int | None = None
    event: str | None = None
    reason: str | None = None
    attendance: float = 0
    wins: float = 0
    place: float = 0
    master_points: float = 0
    matches_won: int = 0
    placed: int | None = None
    in_consolation: bool = False
    entrants: int | None = None
    provisional: bool = False


def scores_in(
    tx: Reading, series: Series, as_of: date | None, needed: Collection[int] | None
) -> Iterator[tuple[int, SeasonScore]]:
    """Work out the scores of an open series up to the end of `as_of`, and yield each with its player's id.

    The scores of players who are not `needed` may be left out. None needs all.
    """
    last_day = as_of or date.max
    yield from _event_scores(tx, series, as_of, needed)
    yield from _evening_scores(tx, series, min(series.until, last_day))
    yield from _hand_scores(tx, series, last_day)


def events_in(tx: Reading, series: Series, as_of: date | None = None) -> list[events.Event]:
    """Return the events of a series that have started by `as_of`, newest first."""
    is_held = tournaments.is_in_series(series.event_ids, series.since, series.until, series.club_id)
    return events.find_all(tx, is_held, tables.events.c.starts_on <= (as_of or date.max))


def paid_classes(tx: Reading) -> dict[int, set[str]]:
    """Return the keys of the classes whose places an open series gives points for, by event. An empty key is all."""
    classes_by_event = defaultdict(set)
    for series in register.find_all(tx, ~tables.series.c.closed):
        if series.rule.as_rule().pays_for_places:
            for event in events_in(tx, series):
                classes_by_event[event.id].add(class_key(series.event_class))
    return classes_by_event


def _event_scores(
    tx: Reading, series: Series, as_of: date | None, needed: Collection[int] | None
) -> Iterator[tuple[int, SeasonScore]]:
    """Yield a player's id and score for each player in each of the series' events. Those not `needed` may be absent."""
    rule = series.rule.as_rule()
    held = events_in(tx, series, as_of)
    for event, earned_by_player in tournaments.points_in_events(tx, held, series.event_class, rule, as_of, needed):
        for player_id, earned in earned_by_player.items():
            yield player_id, _score_for(earned, event.starts_on, event)


def _evening_scores(tx: Reading, series: Series, last_day: date) -> Iterator[tuple[int, SeasonScore]]:
    """Yield a member's id and score for each day, up to `last_day`, on which they played outside any event.

    Only a club's series that names no events has evenings. Such matches make no tournament, so only named rounds give
    places, and there are no points by the size of the field.
    """
    if series.event_ids or series.club_id is None:
        return
    members = players.Members(tx, series.club_id)
    rule = replace(series.rule.as_rule(), master_points=False, by_entrants={})
    outside_events = BOUTS.where(
        tables.matches.c.event_id.is_(None), tables.matches.c.played_on.between(series.since, last_day)
    )
    bouts_by_day: dict[date, dict[int, Bout]] = defaultdict(dict)
    for side in (tables.matches.c.winner_id, tables.matches.c.loser_id):
        for row in tx.db.execute(outside_events.where(side.in_(members.ids))).all():
            *bout_fields, _event_id = row
            bouts_by_day[row.played_on][row.id] = Bout._make(bout_fields)
    for day, bouts in bouts_by_day.items():
        classes = read_classes(bout for _, bout in sorted(bouts.items()))
        appearances = in_class(appearances_in(classes, only_named_rounds=True), series.event_class)
        for player_id, earned in points_earned(appearances, rule, is_over=False).items():
            if members.has(player_id, day):
                yield player_id, _score_for(earned, day, None)


def _hand_scores(tx: Reading, series: Series, last_day: date) -> Iterator[tuple[int, SeasonScore]]:
    """Yield a player's id and score for each entry of hand points up to `last_day` that is not taken back."""
    query = (
        select(
            tables.hand_points.c.player_id,
            tables.hand_points.c.day,
            tables.hand_points.c.points,
            tables.hand_points.c.reason,
        )
        .where(
            tables.hand_points.c.series_id == series.id,
            ~tables.hand_points.c.taken_back,
            tables.hand_points.c.day <= last_day,
        )
        .order_by(tables.hand_points.c.id)
    )
    for player_id, day, points, reason in tx.db.execute(query):
        yield player_id, SeasonScore("hand", day, points, reason=reason)


def _score_for(earned: EarnedPoints, day: date, event: events.Event | None) -> SeasonScore:
    """Return what a player has earned as a score: for the event, or with no event, for an evening."""
    score = SeasonScore(
        kind="evening",
        day=day,
        points=earned.total,
        attendance=earned.attendance,
        wins=earned.wins,
        place=earned.place,
        master_points=earned.master_points,
        matches_won=earned.matches_won,
        placed=earned.placed,
        in_consolation=earned.in_consolation,
        entrants=earned.entrants,
        provisional=earned.is_provisional,
    )
    if event:
        score.kind = "event"
        score.event_id = event.id
        score.event = event.name
    return score
