"""A series' table: the scores added up and ranked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from math import fsum
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import exists, or_, select

from app.db import bulk
from app.db import tables as t
from app.names import norwegian_order
from app.rating.formula import printed
from app.rating.listing import shared_ranks
from app.services import players, tournaments
from app.services.core.archive import Reading
from app.services.seasons import register
from app.services.seasons.register import Series
from app.services.seasons.scoring import Score, scores_in

SCORES = TypeAdapter(list[Score])
p, z = t.players.c, t.frozen_scores.c


@dataclass(slots=True)
class Standing:
    """`points` is unrounded. `events` counts the events and evenings that the player took part in."""

    rank: int
    player_id: int
    name: str
    points: float
    events: int
    scores: list[Score]


class Occasion(NamedTuple):
    """A column of the grid."""

    day: date
    event_id: int | None
    event: str | None


@dataclass(frozen=True, slots=True)
class SeriesTable:
    series: Series
    as_of: date | None
    rows: list[Standing]

    @property
    def occasions(self) -> list[Occasion]:
        found = {Occasion(s.day, s.event_id, s.event) for row in self.rows for s in row.scores if s.kind != "hand"}
        return sorted(found, key=lambda each: (each.day, each.event_id or 0))


def _standing(player_id: int, name: str, scores: Iterable[Score], best: int | None) -> Standing:
    """Of equal scores the earlier counts. Hand points always do."""
    in_order = sorted(scores, key=lambda each: (each.day, each.event_id or 0))
    played = sorted((n for n, each in enumerate(in_order) if each.kind != "hand"), key=lambda n: -in_order[n].points)
    for n in played[best:] if best else ():
        in_order[n] = replace(in_order[n], counts=False)
    return Standing(0, player_id, name, fsum(each.points for each in in_order if each.counts), len(played), in_order)


def lines_of(tx: Reading, series: Series, as_of: date | None) -> list[tuple[int, str, list[Score]]]:
    """Each player's id, name and scores, before any is marked as not counting."""
    if series.closed:
        frozen = tx.db.execute(select(z.player_id, z.name, z.scores).where(z.series_id == series.id))
        return [
            (
                player_id,
                name,
                [each for each in SCORES.validate_python(kept["scores"]) if each.day <= (as_of or date.max)],
            )
            for player_id, name, kept in frozen
        ]
    scores = scores_in(tx, series, as_of)
    names = (row for some in bulk.batches(scores) for row in tx.db.execute(select(p.id, p.name).where(p.id.in_(some))))
    return [(player_id, name, scores[player_id]) for player_id, name in names]


def table_of(tx: Reading, series: Series, as_of: date | None = None) -> SeriesTable:
    """Those who have scored by the end of `as_of`. Equal printed points share a rank."""
    lines = (line for line in lines_of(tx, series, as_of) if any(each.points for each in line[2]))
    rows = [_standing(*line, series.rule.best) for line in lines]
    rows.sort(key=lambda row: (-printed(row.points, 2), norwegian_order(row.name), row.player_id))
    for row, rank in zip(rows, shared_ranks(printed(row.points, 2) for row in rows), strict=True):
        row.rank = rank
    return SeriesTable(series, as_of, rows)


def table(tx: Reading, series_id: int, as_of: date | None = None) -> SeriesTable:
    return table_of(tx, register.get(tx, series_id), as_of)


@dataclass(frozen=True, slots=True)
class PlayerStanding:
    series_id: int
    series: str
    closed: bool
    rank: int
    points: float
    events: int


def rows_of(tx: Reading, found: SeriesTable, player_id: int) -> list[Standing]:
    """A closed series may hold a player under an id that has been merged away since."""
    ids = players.ids_of(tx, player_id)
    return [row for row in found.rows if row.player_id in ids]


def standings_of(tx: Reading, player_id: int) -> list[PlayerStanding]:
    """Newest first. Only the tables that the player can be in are worked out."""
    player, s, e, h = players.get(tx, player_id), t.series.c, t.events.c, t.hand_points.c
    own_events, own_clubs = (
        tournaments.events_of(player.id),
        [player.club_id, *(x.club_id for x in player.former_clubs)],
    )
    in_period = e.starts_on.between(s.since, s.until), s.club_id.is_(None) | (s.club_id == e.club_id)
    may_be_in = or_(
        exists().where(e.id.in_(own_events), *in_period),
        s.id.in_(select(t.series_events.c.series_id).where(t.series_events.c.event_id.in_(own_events))),
        s.id.in_(select(h.series_id).where(h.player_id == player.id)),
        s.club_id.in_([each for each in own_clubs if each]),
    )
    frozen_in = select(z.series_id).join(t.players).where((p.id == player.id) | (p.merged_into == player.id))
    return [
        PlayerStanding(series.id, series.name, series.closed, row.rank, row.points, row.events)
        for series in register.those(tx, (s.closed & s.id.in_(frozen_in)) | (~s.closed & may_be_in))
        for row in rows_of(tx, table_of(tx, series), player.id)[:1]
    ]
