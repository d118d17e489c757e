"""The only writer of ratings.

Recording, correcting, voiding, importing and merging all change the facts and then call `replay_from` with the
earliest place that changed, in the same transaction. One flipped result reaches most later ratings, so the whole tail
is replayed and written in bulk, a batch at a time.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import product
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, Integer, bindparam, exists, func, literal_column, select

from app.db import bulk, tables
from app.rating.replay import Career, Careers, Checkpoint, Rated, Result, Stretch, Timeline, replay
from app.services.core.archive import Cause, RatingChanges, Reading, Writing
from app.services.ledger.order import (
    BEGINNING,
    COUNTS,
    GIVEN_POSITION,
    ORDER,
    POSITION,
    PlayerState,
    ReplayPosition,
    checkpoints_after,
    raw_states_before,
    start_ratings,
)

_COLUMNS = tables.statement_lines.c.keys()[1:]
_STANDINGS = select(tables.standings.c.player_id, tables.standings.c.rating, tables.standings.c.last_played)
_SOME_STANDINGS = _STANDINGS.where(tables.standings.c.player_id.in_(bindparam("ids", expanding=True)))


@contextmanager
def updating_statements(
    tx: Writing, cause: Cause, *, match_id: int | None = None, own: Mapping[int, int | None] | None = None
) -> Iterator[RatingChanges]:
    """Around every change that replays, with its audit entry. One within another is a part of the outer."""
    if is_outermost := not tx.rating_changes:
        tx.rating_changes.append(RatingChanges(cause, match_id))
    (rating_changes := tx.rating_changes[0]).own |= own or {}
    try:
        yield rating_changes
        if is_outermost:
            _write_statement_lines(tx, rating_changes)
    finally:
        if is_outermost:
            tx.rating_changes.clear()


def track_rating_changes(tx: Writing, states: Collection[PlayerState]) -> None:
    """Note where these players stood, and where they stand now. Call it before the new standings are stored."""
    rating_changes = tx.rating_changes[0]
    for some in bulk.batches(each.player_id for each in states if each.player_id not in rating_changes.before):
        for player_id, rating, last_played in bulk.plain_rows(tx.db, _SOME_STANDINGS, ids=some):
            rating_changes.before[player_id] = rating, last_played
    rating_changes.after.update((each.player_id, (each.rating, each.last_played)) for each in states)


def _write_statement_lines(tx: Writing, rating_changes: RatingChanges) -> None:
    """A statement begins with the player's first match or checkpoint, at the start rating."""
    moves = {key: (rating_changes.before[key], after) for key, after in rating_changes.after.items()}
    moves = {key: (old, new) for key, (old, new) in moves.items() if old[0] != new[0] or (new[1] and not old[1])}
    starts: dict[int, float] = {}
    for some in bulk.batches(key for key, (old, _) in moves.items() if not old[1]):
        starts |= start_ratings(
            tx,
            tables.players.c.id.in_(some),
            ~exists().where(tables.statement_lines.c.player_id == tables.players.c.id),
        )
    at, cause, own, match_id = (
        bulk.as_instant(tx.db, tx.now),
        rating_changes.cause,
        rating_changes.own,
        rating_changes.match_id,
    )
    lines = [
        (key, at, cause, key in own, own.get(key) or match_id, tx.import_id, starts.get(key, old[0]), new[0])
        for key, (old, new) in moves.items()
        if new[1] or key not in starts
    ]
    bulk.insert(tx.db, tables.statement_lines, _COLUMNS, lines)


def drop_statements(tx: Writing, ids: Collection[int]) -> None:
    tx.db.execute(tables.statement_lines.delete().where(tables.statement_lines.c.player_id.in_(ids)))
    for rating_changes, player_id in product(tx.rating_changes, ids):
        rating_changes.after.pop(player_id, None)


def unbalanced_statements(tx: Reading) -> dict[int, float | None]:
    """The players whose statements do not add up. Each has where it ends, or None if it is missing or broken."""
    ends, broken = dict[int, float](), set[int]()
    query = (
        select(
            tables.statement_lines.c.player_id,
            tables.statement_lines.c.rating_before,
            tables.statement_lines.c.rating_after,
        )
        .order_by(tables.statement_lines.c.id)
        .execution_options(yield_per=bulk.BATCH)
    )
    for player_id, before, after in tx.db.execute(query):
        broken |= {player_id} if ends.get(player_id, before) != before else set()
        ends[player_id] = after
    return {
        key: None if key in broken else ends.get(key)
        for key, rating, last_played in bulk.plain_rows(tx.db, _STANDINGS)
        if key in broken or ((last_played or key in ends) and ends.get(key) != rating)
    }


def balance_statements(tx: Writing) -> None:
    """After a repair. A statement that ends elsewhere gets one more line, and a broken one begins anew."""
    wrong, ratings = unbalanced_statements(tx), {key: rating for key, rating, _ in bulk.plain_rows(tx.db, _STANDINGS)}
    for some in bulk.batches(key for key, end in wrong.items() if end is None):
        drop_statements(tx, some)
    starts, at = start_ratings(tx), bulk.as_instant(tx.db, tx.now)
    lines = [
        (
            key,
            at,
            *(
                ("brought_forward", False, None, None, starts[key])
                if end is None
                else ("correction", False, None, None, end)
            ),
            ratings[key],
        )
        for key, end in wrong.items()
    ]
    bulk.insert(tx.db, tables.statement_lines, _COLUMNS, lines)


_TAIL = (
    select(
        tables.matches.c.id,
        tables.matches.c.winner_id,
        tables.matches.c.loser_id,
        tables.matches.c.length,
        tables.matches.c.played_on,
        tables.matches.c.played_second,
    )
    .where(COUNTS, POSITION >= GIVEN_POSITION)
    .order_by(*ORDER)
    .limit(literal_column(str(bulk.BATCH)))
)


def tail(tx: Reading, start: ReplayPosition) -> Iterator[tuple[list[Result], Sequence[date]]]:
    """The rated matches from `start` on, in batches, with the date of each."""
    while rows := bulk.plain_rows(tx.db, _TAIL, **start._asdict()):
        ids, winners, losers, lengths, days, seconds = zip(*rows, strict=True)
        yield list(zip(ids, winners, losers, lengths, strict=True)), days
        if len(rows) < bulk.BATCH:
            return
        start = ReplayPosition(days[-1], seconds[-1], ids[-1] + 1)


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

    def finish(self) -> list[PlayerState]:
        self._enter(self._timeline.rest(self._today))
        return [
            PlayerState(key, each.rating, each.matches, self._last_played[key]) for key, each in self.standings.items()
        ]


def replay_from(
    tx: Writing,
    start: ReplayPosition,
    *,
    touched: Collection[int] = (),
    progress: Callable[[int], None] | None = None,
) -> int:
    """Rate every match from `start` on, and return how many there were. It must be within `updating_statements`.

    `touched` names players who may have lost a match, or got or lost a checkpoint, and so may not be in the tail.
    """
    checkpoints = checkpoints_after(tx, start)
    running = RunningStandings(tx, checkpoints)
    running.add(raw_states_before(tx, start, {*touched, *(each.player_id for each in checkpoints)}))
    count = 0
    for results, days in tail(tx, start):
        playing = {*map(itemgetter(1), results), *map(itemgetter(2), results)}
        running.add(raw_states_before(tx, start, playing.difference(running.standings)))
        bulk.upsert(tx.db, tables.match_ratings, running.rate(results, days))
        count += len(results)
        if progress:
            progress(len(results))
    standings = running.finish()
    tx.rating_changes[0].note_rerating_from(start.day)
    track_rating_changes(tx, standings)
    bulk.upsert(tx.db, tables.standings, standings)
    return count


def unrate(tx: Writing, *which: ColumnElement[bool]) -> None:
    """Drop the figures of those among some matches that no longer count. A replay must follow."""
    dropped = select(tables.matches.c.id).where(~COUNTS, *which)
    tx.db.execute(tables.match_ratings.delete().where(tables.match_ratings.c.match_id.in_(dropped)))


def add_first_standings(tx: Writing, which: ColumnElement[bool]) -> None:
    """Give new players their first standing."""
    start = func.coalesce(tables.players.c.start_rating, tx.regulations.on(tx.today).start_rating)
    first = select(tables.players.c.id, start, literal_column("0", Integer)).where(which)
    tx.db.execute(tables.standings.insert().from_select(["player_id", "rating", "matches"], first))


def drop_standings(tx: Writing, ids: Collection[int]) -> None:
    """Drop the standings and statements of players who are about to be deleted."""
    drop_statements(tx, ids)
    tx.db.execute(tables.standings.delete().where(tables.standings.c.player_id.in_(ids)))


def rebuild(tx: Writing) -> int:
    """Derive everything anew, trusting nothing that is stored but the facts."""
    unrate(tx)
    count = rerate_everyone(tx, BEGINNING)
    tx.rating_changes[0].after.clear()
    balance_statements(tx)
    return count


def rerate_everyone(tx: Writing, start: ReplayPosition) -> int:
    return replay_from(tx, start, touched=tx.db.scalars(select(tables.players.c.id)).all())
