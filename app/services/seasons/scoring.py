"""Each player's scores in an open series, from its events, its evenings and its hand points."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from sqlalchemy import ColumnElement, select

from app.db import tables
from app.db.rows import PlayerRow
from app.services import events, players, tournaments
from app.services.core.archive import Reading
from app.services.seasons import register
from app.services.seasons.register import Series
from app.services.tournaments import BOUTS
from app.tournament.bouts import Bout
from app.tournament.classes import Appearance, appearances_in, read_classes
from app.tournament.labels import caseless_key
from app.tournament.points import EarnedPoints, points_earned


@dataclass(slots=True)
class SeasonScore:
    """`attendance`, `wins`, `place` and `master_points` are the parts of `points`. Not every score `counts`."""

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


def events_in(tx: Reading, series: Series, as_of: date | None = None) -> list[events.Event]:
    which: list[ColumnElement[bool]] = [tables.events.c.id.in_(series.event_ids)]
    if not series.event_ids:
        which = [
            tables.events.c.starts_on.between(series.since, series.until),
            *([tables.events.c.club_id == series.club_id] if series.club_id else []),
        ]
    return events.find_all(tx, *which, tables.events.c.starts_on <= (as_of or date.max))


def _of_its_class(series: Series, appearances: Iterable[Appearance]) -> Iterable[Appearance]:
    wanted = caseless_key(series.event_class)
    return (each for each in appearances if caseless_key(each.event_class) == wanted) if wanted else appearances


def _evenings(tx: Reading, series: Series, last: date) -> Iterator[tuple[date, int, EarnedPoints]]:
    """Loose matches make no tournament, so only named rounds give places."""
    if series.event_ids or series.club_id is None:
        return
    members, rule = players.Members(tx, series.club_id), replace(series.rule.as_rule(), master_points=False)
    loose = BOUTS.where(tables.matches.c.event_id.is_(None), tables.matches.c.played_on.between(series.since, last))
    days: dict[date, dict[int, Bout]] = defaultdict(dict)
    for side in (tables.matches.c.winner_id, tables.matches.c.loser_id):
        for row in tx.db.execute(loose.where(side.in_(members.ids))).all():
            days[row.played_on][row.id] = Bout._make(row[:-1])
    for day, bouts in days.items():
        classes = read_classes(bout for _, bout in sorted(bouts.items()))
        earned = points_earned(
            _of_its_class(series, appearances_in(classes, only_named_rounds=True)), rule, is_over=False
        )
        yield from ((day, player, own) for player, own in earned.items() if members.has(player, day))


def scores_in(
    tx: Reading, series: Series, as_of: date | None, needed: Collection[int] | None
) -> Iterator[tuple[int, SeasonScore]]:
    """Each with its player. Those of players who are not `needed` may be left out."""
    rule, last = series.rule.as_rule(), as_of or date.max
    marked = (
        [PlayerRow.of(x) for x in tx.db.execute(select(tables.players).where(tables.players.c.guest))]
        if rule.master_points
        else []
    )
    which = [] if needed is None else [tables.appearances.c.player_id.in_(needed)]
    for event, is_over, _, appearances in tournaments.outcomes_of(
        tx, events_in(tx, series, as_of), *which, as_of=as_of
    ):
        guests = {each.id for each in marked if each.is_guest_on(event.starts_on)}
        for player, own in points_earned(_of_its_class(series, appearances), rule, guests, is_over=is_over).items():
            yield player, SeasonScore("event", event.starts_on, sum(own[:4]), True, event.id, event.name, None, *own)
    for day, player, own in _evenings(tx, series, min(series.until, last)):
        yield player, SeasonScore("evening", day, sum(own[:4]), True, None, None, None, *own)
    by_hand = select(
        tables.hand_points.c.player_id,
        tables.hand_points.c.day,
        tables.hand_points.c.points,
        tables.hand_points.c.reason,
    ).where(tables.hand_points.c.series_id == series.id, ~tables.hand_points.c.taken_back)
    for player, day, points, reason in tx.db.execute(
        by_hand.where(tables.hand_points.c.day <= last).order_by(tables.hand_points.c.id)
    ):
        yield player, SeasonScore("hand", day, points, reason=reason)


def paid_classes(tx: Reading) -> dict[int, set[str]]:
    """For each event whose places an open series pays for, the keys of those classes. An empty key is all."""
    found = defaultdict(set)
    for series in register.find_all(tx, ~tables.series.c.closed):
        for event in events_in(tx, series) if series.rule.as_rule().pays_for_places else ():
            found[event.id].add(caseless_key(series.event_class))
    return found
