"""The only writer of ratings, and of the statements that explain them.

Recording, correcting, voiding, importing and merging all change the facts and then call `replay_from` with the
earliest position that changed, in the same transaction. One flipped result reaches most later ratings, so the whole
tail is replayed and written in bulk, a batch at a time.

A player's statement has one line for each change to the archive that moved their present rating. A change may replay
several times. So it runs within `updating_statements`, each replay only notes what it moved, and the lines are written
as the change ends.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Integer, bindparam, exists, func, literal_column, select

from app.db import bulk, tables
from app.rating.replay import Career, Careers, Checkpoint, Rated, Result, Stretch, Timeline, replay
from app.services.core.archive import Cause, RatingChanges, Reading, Writing
from app.services.ledger import causes
from app.services.ledger.order import (
    BEGINNING,
    COUNTS,
    GIVEN_POSITION,
    ORDER,
    POSITION,
    PlayerState,
    RawState,
    ReplayPosition,
    checkpoints_after,
    raw_states_before,
    start_ratings,
)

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
_STANDINGS = select(tables.standings.c.player_id, tables.standings.c.rating, tables.standings.c.last_played)
_STANDINGS_OF_SOME = _STANDINGS.where(tables.standings.c.player_id.in_(bindparam("ids", expanding=True)))
_LINE_COLUMNS = (
    "player_id",
    "at",
    "cause",
    "own",
    "match_id",
    "import_id",
    "rating_before",
    "rating_after",
    "action",
    "via_match_id",
)


@contextmanager
def updating_statements(
    tx: Writing, cause: Cause, *, match_id: int | None = None, own: Mapping[int, int | None] | None = None
) -> Iterator[RatingChanges]:
    """Track the ratings that move within the block, and then write a statement line for each player who moved.

    Put it around every change that replays, with its audit entry. A block within another is a part of the outer one,
    and takes that one's cause. `own` has the players whose own match is changed, each with that match if it is known.
    """
    is_outermost = not tx.rating_changes
    if is_outermost:
        tx.rating_changes.append(RatingChanges(cause, match_id))
    changes = tx.rating_changes[0]
    if own:
        changes.own.update(own)
    try:
        yield changes
        if is_outermost:
            _write_statement_lines(tx, changes)
    finally:
        if is_outermost:
            tx.rating_changes.clear()


def replay_from(
    tx: Writing,
    start: ReplayPosition,
    *,
    touched: Collection[int] = (),
    progress: Callable[[int], None] | None = None,
) -> int:
    """Rate every match from `start` on, store the figures and standings, and return how many matches there were.

    Call it within `updating_statements`. `touched` names players whose match may have been taken away, or who have
    got or lost a checkpoint, and so may not be in the tail. `progress` is called with the size of each batch.
    """
    checkpoints = checkpoints_after(tx, start)
    running = RunningStandings(tx, checkpoints)
    with_checkpoints = (checkpoint.player_id for checkpoint in checkpoints)
    running.add(raw_states_before(tx, start, {*touched, *with_checkpoints}))
    count = 0
    for results, days in tail(tx, start):
        not_yet_met = _players_in(results).difference(running.standings)
        running.add(raw_states_before(tx, start, not_yet_met))
        bulk.upsert(tx.db, tables.match_ratings, running.rate(results, days))
        count += len(results)
        if progress:
            progress(len(results))
    standings = running.finish()
    tx.rating_changes[0].note_rerating_from(start.day)
    track_rating_changes(tx, standings)
    bulk.upsert(tx.db, tables.standings, standings)
    return count


def rerate_everyone(tx: Writing, start: ReplayPosition) -> int:
    """Replay from `start` and store every player's standing anew. Return how many matches were rated."""
    everyone = tx.db.scalars(select(tables.players.c.id)).all()
    return replay_from(tx, start, touched=everyone)


def rebuild(tx: Writing) -> int:
    """Derive all ratings anew from the facts alone, mend the statements, and return how many matches were rated."""
    unrate(tx)
    count = rerate_everyone(tx, BEGINNING)
    tx.rating_changes[0].after.clear()  # The old standings cannot be trusted, so no line is written from them.
    balance_statements(tx)
    return count


def tail(tx: Reading, start: ReplayPosition) -> Iterator[tuple[list[Result], Sequence[date]]]:
    """Yield the rated matches from `start` on, in order and in batches. A batch is its results, and the day of each."""
    for rows in _tail_rows(tx, start):
        ids, winners, losers, lengths, days, _ = zip(*rows, strict=True)
        yield list(zip(ids, winners, losers, lengths, strict=True)), days


def _tail_rows(tx: Reading, start: ReplayPosition) -> Iterator[Sequence[tuple[Any, ...]]]:
    """Yield the rows of `_TAIL` from `start` on, in batches."""
    while rows := bulk.plain_rows(tx.db, _TAIL, **start._asdict()):
        yield rows
        if len(rows) < bulk.BATCH:
            return
        last_id, *_, last_day, last_second = rows[-1]
        start = ReplayPosition(last_day, last_second, last_id + 1)


def _players_in(results: list[Result]) -> set[int]:
    """Return the ids of all the winners and losers."""
    winners = [winner for _, winner, _, _ in results]
    losers = [loser for _, _, loser, _ in results]
    return {*winners, *losers}


class RunningStandings:
    """The standings of the players that a replay has met so far. They are kept in memory, and nothing is stored."""

    def __init__(self, tx: Reading, checkpoints: Iterable[Checkpoint]) -> None:
        self._timeline = Timeline(tx.regulations, checkpoints)
        self._careers = Careers(Career)
        self._today = tx.today
        self._last_played: dict[int, date | None] = {}
        self.standings = self._careers.of

    def add(self, states: Iterable[RawState]) -> None:
        """Add players, each as they stood where the replay starts."""
        for player_id, rating, matches, last_played in states:
            self._careers.add(player_id, rating, matches)
            self._last_played[player_id] = last_played

    def rate(self, results: list[Result], days: Sequence[date]) -> list[Rated]:
        """Rate the next batch of matches, which moves the standings, and return the figures of each match."""
        last_played = self._last_played
        figures: list[Rated] = []
        for stretch in self._timeline.stretches(days):
            self._enter(stretch)
            in_stretch = results[stretch.matches]
            for (_, winner, loser, _), day in zip(in_stretch, days[stretch.matches], strict=True):
                last_played[winner] = last_played[loser] = day
            figures += replay(in_stretch, self.standings, stretch.regulation.formula)
        return figures

    def finish(self) -> list[PlayerState]:
        """Apply the checkpoints that come after the last match, and return each player's final state."""
        self._enter(self._timeline.rest(self._today))
        return [
            PlayerState(player_id, career.rating, career.matches, self._last_played[player_id])
            for player_id, career in self.standings.items()
        ]

    def _enter(self, stretch: Stretch) -> None:
        """Apply the checkpoints and the start rating with which a stretch of matches begins."""
        self._careers.enter(stretch)
        for checkpoint in stretch.checkpoints:
            known = self._last_played[checkpoint.player_id] or date.min
            self._last_played[checkpoint.player_id] = max(checkpoint.last_played, known)


def unrate(tx: Writing, *which: ColumnElement[bool]) -> None:
    """Delete the stored figures of the matches that meet the conditions and no longer count. A replay must follow."""
    dropped = select(tables.matches.c.id).where(~COUNTS, *which)
    tx.db.execute(tables.match_ratings.delete().where(tables.match_ratings.c.match_id.in_(dropped)))


def add_first_standings(tx: Writing, which: ColumnElement[bool]) -> None:
    """Store a standing for the new players who meet the condition: their start rating, and no matches."""
    start_rating = func.coalesce(tables.players.c.start_rating, tx.regulations.on(tx.today).start_rating)
    first = select(tables.players.c.id, start_rating, literal_column("0", Integer)).where(which)
    tx.db.execute(tables.standings.insert().from_select(["player_id", "rating", "matches"], first))


def drop_standings(tx: Writing, ids: Collection[int]) -> None:
    """Delete the standings and statements of players who are about to be deleted."""
    _drop_statements(tx, ids)
    tx.db.execute(tables.standings.delete().where(tables.standings.c.player_id.in_(ids)))


def track_rating_changes(tx: Writing, states: Collection[PlayerState]) -> None:
    """Note in `tx` where these players stood before the change, and where they stand now, for their statements.

    Call it before the new standings are stored.
    """
    changes = tx.rating_changes[0]
    not_yet_noted = (state.player_id for state in states if state.player_id not in changes.before)
    for batch in bulk.batches(not_yet_noted):
        for player_id, rating, last_played in bulk.plain_rows(tx.db, _STANDINGS_OF_SOME, ids=batch):
            changes.before[player_id] = rating, last_played
    changes.after.update((state.player_id, (state.rating, state.last_played)) for state in states)


def _write_statement_lines(tx: Writing, changes: RatingChanges) -> None:
    """Write a statement line for each player whose rating the change has moved, or who has begun with it.

    A statement begins with the player's first match or checkpoint, at the start rating.
    """
    moves = []
    had_not_begun = []
    for player_id, (new_rating, last_played) in changes.after.items():
        old_rating, old_last_played = changes.before[player_id]
        begins_now = last_played and not old_last_played
        if new_rating != old_rating or begins_now:
            moves.append((player_id, old_rating, new_rating, last_played))
            if not old_last_played:
                had_not_begun.append(player_id)
    first_ratings = _start_ratings_for_new_statements(tx, had_not_begun)

    reached = _trace_to(tx, changes, {player_id for player_id, *_ in moves} - changes.own.keys())

    at = bulk.as_instant(tx.db, tx.now)
    lines = []
    for player_id, old_rating, new_rating, last_played in moves:
        if player_id in first_ratings and not last_played:  # Only their start rating has changed.
            continue
        is_own = player_id in changes.own
        match_id = changes.own.get(player_id) or changes.match_id
        via_match_id = None
        if player_id in reached and not is_own:
            match_id, via_match_id = reached[player_id]
        move = (first_ratings.get(player_id, old_rating), new_rating)
        action = changes.action_on(match_id or 0)
        lines.append((player_id, at, changes.cause, is_own, match_id, tx.import_id, *move, action, via_match_id))
    bulk.insert(tx.db, tables.statement_lines, _LINE_COLUMNS, lines)
    causes.keep_gains(tx, changes)


def _trace_to(tx: Reading, changes: RatingChanges, bystanders: set[int]) -> dict[int, causes.Reach]:
    """Return how a change to matches has reached those whom it moved, and who are in none of them."""
    if not (bystanders and changes.changed):
        return {}
    start = min(ReplayPosition(match.day, match.second, match.id) for match in changes.changed)
    rows = chain.from_iterable(_tail_rows(tx, start))
    return causes.trace(changes.changed, checkpoints_after(tx, start), rows, bystanders)


def _start_ratings_for_new_statements(tx: Reading, ids: Iterable[int]) -> dict[int, float]:
    """Return the start ratings of those among the players whose statements have no line yet."""
    ratings: dict[int, float] = {}
    for batch in bulk.batches(ids):
        has_lines = exists().where(tables.statement_lines.c.player_id == tables.players.c.id)
        ratings |= start_ratings(tx, tables.players.c.id.in_(batch), ~has_lines)
    return ratings


def _drop_statements(tx: Writing, ids: Collection[int]) -> None:
    """Delete these players' statements, and forget the lines that the present change would have written for them."""
    tx.db.execute(tables.statement_lines.delete().where(tables.statement_lines.c.player_id.in_(ids)))
    for changes in tx.rating_changes:
        for player_id in ids:
            changes.after.pop(player_id, None)


def unbalanced_statements(tx: Reading) -> dict[int, float | None]:
    """Return the players whose statements do not add up to their ratings, each with the rating where it ends.

    That is None if the statement is missing, or is broken: some line does not begin where the one before it ends.
    """
    all_lines = select(
        tables.statement_lines.c.player_id,
        tables.statement_lines.c.rating_before,
        tables.statement_lines.c.rating_after,
    ).order_by(tables.statement_lines.c.id)
    ends: dict[int, float] = {}
    broken: set[int] = set()
    for player_id, before, after in tx.db.execute(all_lines.execution_options(yield_per=bulk.BATCH)):
        if player_id in ends and ends[player_id] != before:
            broken.add(player_id)
        ends[player_id] = after

    unbalanced: dict[int, float | None] = {}
    for player_id, rating, last_played in bulk.plain_rows(tx.db, _STANDINGS):
        should_add_up = last_played is not None or player_id in ends
        if player_id in broken:
            unbalanced[player_id] = None
        elif should_add_up and ends.get(player_id) != rating:
            unbalanced[player_id] = ends.get(player_id)
    return unbalanced


def balance_statements(tx: Writing) -> None:
    """Make every statement add up to its player's rating, after a repair.

    One that ends at another rating gets one more line. One that is broken or missing begins anew, with a single line.
    """
    unbalanced = unbalanced_statements(tx)
    ratings = {player_id: rating for player_id, rating, _ in bulk.plain_rows(tx.db, _STANDINGS)}
    for batch in bulk.batches(player_id for player_id, end in unbalanced.items() if end is None):
        _drop_statements(tx, batch)
    first_ratings = start_ratings(tx)
    at = bulk.as_instant(tx.db, tx.now)
    lines = []
    for player_id, end in unbalanced.items():
        if end is None:
            cause = "brought_forward"
            rating_before = first_ratings[player_id]
        else:
            cause = "correction"
            rating_before = end
        lines.append((player_id, at, cause, False, None, None, rating_before, ratings[player_id], None, None))
    bulk.insert(tx.db, tables.statement_lines, _LINE_COLUMNS, lines)
