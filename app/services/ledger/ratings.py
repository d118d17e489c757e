"""The only writer of ratings.

Recording, correcting, voiding, importing and merging all change the facts and then call `replay_from` with the
earliest place that changed, in the same transaction. One flipped result reaches most later ratings, so the whole tail
is replayed and written in bulk, a batch at a time.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date
from operator import itemgetter
from typing import Any, cast

from sqlalchemy import ColumnElement, bindparam, exists, literal_column, select

from app.db import bulk
from app.db import tables as t
from app.rating.replay import Career, Result, replay
from app.services.core.archive import Reading, Writing
from app.services.ledger.order import (
    BEGINNING,
    COUNTS,
    GIVEN_PLACE,
    NEWEST_FIRST,
    ORDER,
    ORIGIN,
    PLACE,
    Place,
    State,
    states_before,
)

m = t.matches.c
_TAIL = (
    select(m.id, m.winner_id, m.loser_id, m.length, m.played_on, m.played_second)
    .where(COUNTS, PLACE >= GIVEN_PLACE)
    .order_by(*ORDER)
    .limit(literal_column(str(bulk.BATCH)))
)
_LAST = select(m.id).where(COUNTS).order_by(*NEWEST_FIRST).limit(literal_column("1")).correlate(None)
_IF_NEW_AND_LAST = (
    select(t.standings, m.id, m.winner_id, m.loser_id, m.length)
    .join(t.matches, t.standings.c.player_id.in_([m.winner_id, m.loser_id]))
    .where(m.id == bindparam("entry"), m.id == _LAST.scalar_subquery())
    .where(~exists().where(t.match_ratings.c.match_id == m.id))
)
"""Gives the match twice, after each player's standing, if it has no figures yet and nothing follows it."""


def tail(tx: Reading, start: Place) -> Iterator[tuple[list[Result], Sequence[date]]]:
    """The rated matches from `start` on, in batches, with the date of each."""
    while rows := bulk.plain_rows(tx.db, _TAIL, **start._asdict()):
        ids, winners, losers, lengths, days, seconds = zip(*rows, strict=True)
        yield list(zip(ids, winners, losers, lengths, strict=True)), days
        if len(rows) < bulk.BATCH:
            return
        start = Place(days[-1], seconds[-1], ids[-1] + 1)


class RunningStandings:
    """The standings of the players that a replay has met."""

    def __init__(self) -> None:
        self.standings: dict[int, Career] = {}
        self.last_played: dict[int, date | None] = {}

    def add(self, states: Iterator[State] | Sequence[Any]) -> None:
        for player_id, rating, matches, last_played in states:
            self.standings[player_id] = Career(rating, matches)
            self.last_played[player_id] = last_played

    def rate(self, results: list[Result], days: Sequence[date]) -> list[Any]:
        last_played = self.last_played
        for (_, winner, loser, _), day in zip(results, days, strict=True):
            last_played[winner] = last_played[loser] = day
        return replay(results, self.standings)

    def rows(self) -> list[tuple[int, float, int, date | None]]:
        return [(key, each.rating, each.matches, self.last_played[key]) for key, each in self.standings.items()]


def replay_from(
    tx: Writing,
    start: Place,
    *,
    touched: Collection[int] = (),
    progress: Callable[[int], None] | None = None,
) -> int:
    """Rate every match from `start` on, and return how many there were.

    `touched` names players who may have lost a match or got a new origin, and so may not be in the tail.
    """
    running, count, figures = RunningStandings(), 0, list[Any]()
    running.add(states_before(tx, start, touched))
    batches: Iterable[tuple[list[Result], Sequence[date]]] = tail(tx, start)
    if not touched and (rows := tx.db.execute(_IF_NEW_AND_LAST, {"entry": start.entry}).all()):
        running.add([row[:4] for row in rows])
        batches = [([cast(Result, rows[0][4:])], [start.day])]
    for results, days in batches:
        unmet = {*map(itemgetter(1), results), *map(itemgetter(2), results)}.difference(running.standings)
        running.add(states_before(tx, start, unmet))
        bulk.upsert(tx.db, {t.match_ratings: figures})  # The batch before. The last goes with the standings.
        figures, count = running.rate(results, days), count + len(results)
        if progress:
            progress(len(results))
    bulk.upsert(tx.db, {t.match_ratings: figures, t.standings: running.rows()})
    return count


def unrate(tx: Writing, *which: ColumnElement[bool]) -> None:
    """Drop the figures of those among some matches that no longer count. A replay must follow."""
    dropped = select(m.id).where(~COUNTS, *which)
    tx.db.execute(t.match_ratings.delete().where(t.match_ratings.c.match_id.in_(dropped)))


def enrol(tx: Writing, which: ColumnElement[bool]) -> None:
    """Give new players their first standing."""
    tx.db.execute(t.standings.insert().from_select(t.standings.c.keys(), select(*ORIGIN).where(which)))


def drop_standings(tx: Writing, ids: Collection[int]) -> None:
    """Drop the standings of players who are about to be deleted."""
    tx.db.execute(t.standings.delete().where(t.standings.c.player_id.in_(ids)))


def rebuild(tx: Writing) -> int:
    """Derive everything anew, trusting nothing that is stored but the facts."""
    unrate(tx)
    return replay_from(tx, BEGINNING, touched=tx.db.scalars(select(t.players.c.id)).all())
