"""The only writer of ratings.

Recording, correcting, voiding, importing and merging all change the facts and then call `replay_from` with the
earliest place that changed, in the same transaction. One flipped result reaches most later ratings, so the whole tail
is replayed and written in bulk, a batch at a time.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, Integer, func, literal_column, select

from app.db import bulk, tables
from app.rating.replay import Career, Careers, Checkpoint, Rated, Result, Stretch, Timeline, replay
from app.services.core.archive import Reading, Writing
from app.services.ledger import statements
from app.services.ledger.order import BEGINNING, COUNTS, GIVEN_PLACE, ORDER, PLACE, Place
from app.services.ledger.states import State, checkpoints_after, origins_before

_TAIL = (
    select(
        tables.matches.c.id,
        tables.matches.c.winner_id,
        tables.matches.c.loser_id,
        tables.matches.c.length,
        tables.matches.c.played_on,
        tables.matches.c.played_second,
    )
    .where(COUNTS, PLACE >= GIVEN_PLACE)
    .order_by(*ORDER)
    .limit(literal_column(str(bulk.BATCH)))
)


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
    checkpoints = checkpoints_after(tx, start)
    running = RunningStandings(tx, checkpoints)
    running.add(origins_before(tx, start, {*touched, *(each.player_id for each in checkpoints)}))
    count = 0
    for results, days in tail(tx, start):
        playing = {*map(itemgetter(1), results), *map(itemgetter(2), results)}
        running.add(origins_before(tx, start, playing.difference(running.standings)))
        bulk.upsert(tx.db, tables.match_ratings, running.rate(results, days))
        count += len(results)
        if progress:
            progress(len(results))
    standings = running.finish()
    tx.reckonings[0].reaches(start.day)
    statements.keep_count(tx, standings)
    bulk.upsert(tx.db, tables.standings, standings)
    return count


def unrate(tx: Writing, *which: ColumnElement[bool]) -> None:
    """Drop the figures of those among some matches that no longer count. A replay must follow."""
    dropped = select(tables.matches.c.id).where(~COUNTS, *which)
    tx.db.execute(tables.match_ratings.delete().where(tables.match_ratings.c.match_id.in_(dropped)))


def enrol(tx: Writing, which: ColumnElement[bool]) -> None:
    """Give new players their first standing."""
    start = func.coalesce(tables.players.c.start_rating, tx.regulations.on(tx.today).start_rating)
    first = select(tables.players.c.id, start, literal_column("0", Integer)).where(which)
    tx.db.execute(tables.standings.insert().from_select(["player_id", "rating", "matches"], first))


def drop_standings(tx: Writing, ids: Collection[int]) -> None:
    """Drop the standings and statements of players who are about to be deleted."""
    statements.drop_statements(tx, ids)
    tx.db.execute(tables.standings.delete().where(tables.standings.c.player_id.in_(ids)))


def rebuild(tx: Writing) -> int:
    """Derive everything anew, trusting nothing that is stored but the facts."""
    unrate(tx)
    count = rerate_everyone(tx, BEGINNING)
    tx.reckonings[0].after.clear()
    statements.balance(tx)
    return count


def rerate_everyone(tx: Writing, start: Place) -> int:
    return replay_from(tx, start, touched=tx.db.scalars(select(tables.players.c.id)).all())
