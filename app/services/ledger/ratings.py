"""The only writer of ratings.

Recording, correcting, voiding, importing and merging all change the facts and then call `replay_from` with the
earliest place that changed, in the same transaction. One flipped result reaches most later ratings, so the whole tail
is replayed and written in bulk, a batch at a time.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date
from operator import itemgetter
from typing import Any, cast

from sqlalchemy import ColumnElement, Integer, bindparam, exists, func, literal_column, select

from app.db import bulk
from app.db import tables as t
from app.rating.replay import Career, Rated, Result, replay
from app.rating.timeline import Careers, Checkpoint, Stretch, Timeline
from app.services.core.archive import Reading, Writing
from app.services.ledger import statements
from app.services.ledger.order import BEGINNING, COUNTS, GIVEN_PLACE, NEWEST_FIRST, ORDER, PLACE, Place
from app.services.ledger.states import State, checkpoints_after, origins_before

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
    .where(~exists().where(t.checkpoints.c.holds_from > m.played_on), t.standings.c.last_played.is_not(None))
)
"""Gives the match after the standing of each player who has begun, if it has no figures and nothing follows it."""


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

    def __init__(self, tx: Reading, checkpoints: Iterable[Checkpoint]) -> None:
        self._timeline, self._careers, self._today = Timeline(tx.regulations, checkpoints), Careers(Career), tx.today
        self.standings = self._careers.of
        self._last_played: dict[int, date | None] = {}

    def add(self, origins: Iterable[Sequence[Any]]) -> None:
        for player_id, rating, matches, last_played in origins:
            self._careers.add(player_id, rating, matches)
            self._last_played[player_id] = last_played

    def _enter(self, stretch: Stretch) -> None:
        self._careers.enter(stretch)
        for each in stretch.checkpoints:
            self._last_played[each.player_id] = max(each.last_played, self._last_played[each.player_id] or date.min)

    def rate(self, results: list[Result], days: Sequence[date]) -> list[Rated]:
        last_played, figures = self._last_played, list[Rated]()
        for stretch in self._timeline.stretches(days):
            self._enter(stretch)
            for (_, winner, loser, _), day in zip(some := results[stretch.matches], days[stretch.matches], strict=True):
                last_played[winner] = last_played[loser] = day
            figures += replay(some, self.standings, stretch.regulation.formula)
        return figures

    def finish(self) -> list[State]:
        self._enter(self._timeline.rest(self._today))
        return [State(key, each.rating, each.matches, self._last_played[key]) for key, each in self.standings.items()]


def replay_from(
    tx: Writing,
    start: Place,
    *,
    touched: Collection[int] = (),
    progress: Callable[[int], None] | None = None,
) -> int:
    """Rate every match from `start` on, and return how many there were. It must be within `accounting`.

    `touched` names players who may have lost a match, or got or lost a checkpoint, and so may not be in the tail.
    """
    rows = () if touched else tx.db.execute(_IF_NEW_AND_LAST, {"entry": start.entry}).all()
    is_last, count, figures = len(rows) == 2, 0, list[Rated]()
    running = RunningStandings(tx, ahead := [] if is_last else checkpoints_after(tx, start))
    touched = {*touched, *(each.player_id for each in ahead)}
    running.add([row[:4] for row in rows] if is_last else origins_before(tx, start, touched))
    batches = [([cast(Result, rows[0][4:])], [start.day])] if is_last else tail(tx, start)
    for results, days in batches:
        unmet = {*map(itemgetter(1), results), *map(itemgetter(2), results)}.difference(running.standings)
        running.add(origins_before(tx, start, unmet))
        bulk.upsert(tx.db, {t.match_ratings: figures})  # The batch before. The last goes with the standings.
        figures, count = running.rate(results, days), count + len(results)
        if progress:
            progress(len(results))
    tx.reckonings[0].reaches(start.day)
    statements.keep_count(tx, standings := running.finish(), [row[:4] for row in rows] if is_last else None)
    bulk.upsert(tx.db, {t.match_ratings: figures, t.standings: standings})
    return count


def unrate(tx: Writing, *which: ColumnElement[bool]) -> None:
    """Drop the figures of those among some matches that no longer count. A replay must follow."""
    dropped = select(m.id).where(~COUNTS, *which)
    tx.db.execute(t.match_ratings.delete().where(t.match_ratings.c.match_id.in_(dropped)))


def enrol(tx: Writing, which: ColumnElement[bool]) -> None:
    """Give new players their first standing."""
    start = func.coalesce(t.players.c.start_rating, tx.regulations.on(tx.today).start_rating)
    first = select(t.players.c.id, start, literal_column("0", Integer)).where(which)
    tx.db.execute(t.standings.insert().from_select(["player_id", "rating", "matches"], first))


def drop_standings(tx: Writing, ids: Collection[int]) -> None:
    """Drop the standings and statements of players who are about to be deleted."""
    statements.drop_statements(tx, ids)
    tx.db.execute(t.standings.delete().where(t.standings.c.player_id.in_(ids)))


def rebuild(tx: Writing) -> int:
    """Derive everything anew, trusting nothing that is stored but the facts."""
    unrate(tx)
    count = rerate_everyone(tx, BEGINNING)
    tx.reckonings[0].after.clear()
    statements.balance(tx)
    return count


def rerate_everyone(tx: Writing, start: Place) -> int:
    return replay_from(tx, start, touched=tx.db.scalars(select(t.players.c.id)).all())
