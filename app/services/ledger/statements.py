"""Each player's statement: one line for each change to the archive that moved their present rating.

A change may replay several times. So the replays only keep count, and the lines are written as the change ends.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import product

from sqlalchemy import bindparam, exists, select

from app.db import bulk, tables
from app.services.core.archive import Reading, Writing
from app.services.core.reckoning import Cause, Reckoning
from app.services.ledger.states import State, start_ratings

_COLUMNS = tables.statement_lines.c.keys()[1:]
_STANDINGS = select(tables.standings.c.player_id, tables.standings.c.rating, tables.standings.c.last_played)
_SOME_STANDINGS = _STANDINGS.where(tables.standings.c.player_id.in_(bindparam("ids", expanding=True)))


@contextmanager
def accounting(
    tx: Writing, cause: Cause, *, match_id: int | None = None, own: Mapping[int, int | None] | None = None
) -> Iterator[Reckoning]:
    """Around every change that replays, with its audit entry. One within another is a part of the outer."""
    if is_outermost := not tx.reckonings:
        tx.reckonings.append(Reckoning(cause, match_id))
    (reckoning := tx.reckonings[0]).own |= own or {}
    try:
        yield reckoning
        if is_outermost:
            _write(tx, reckoning)
    finally:
        if is_outermost:
            tx.reckonings.clear()


def keep_count(tx: Writing, states: Collection[State]) -> None:
    """Note where these players stood, and where they stand now. Call it before the new standings are stored."""
    reckoning = tx.reckonings[0]
    for some in bulk.batches(each.player_id for each in states if each.player_id not in reckoning.before):
        for player_id, rating, last_played in bulk.plain_rows(tx.db, _SOME_STANDINGS, ids=some):
            reckoning.before[player_id] = rating, last_played
    reckoning.after.update((each.player_id, (each.rating, each.last_played)) for each in states)


def _write(tx: Writing, reckoning: Reckoning) -> None:
    """A statement begins with the player's first match or checkpoint, at the start rating."""
    moves = {key: (reckoning.before[key], after) for key, after in reckoning.after.items()}
    moves = {key: (old, new) for key, (old, new) in moves.items() if old[0] != new[0] or (new[1] and not old[1])}
    starts: dict[int, float] = {}
    for some in bulk.batches(key for key, (old, _) in moves.items() if not old[1]):
        starts |= start_ratings(
            tx,
            tables.players.c.id.in_(some),
            ~exists().where(tables.statement_lines.c.player_id == tables.players.c.id),
        )
    at, cause, own, match_id = bulk.as_instant(tx.db, tx.now), reckoning.cause, reckoning.own, reckoning.match_id
    lines = [
        (key, at, cause, key in own, own.get(key) or match_id, tx.import_id, starts.get(key, old[0]), new[0])
        for key, (old, new) in moves.items()
        if new[1] or key not in starts
    ]
    bulk.insert(tx.db, tables.statement_lines, _COLUMNS, lines)


def drop_statements(tx: Writing, ids: Collection[int]) -> None:
    tx.db.execute(tables.statement_lines.delete().where(tables.statement_lines.c.player_id.in_(ids)))
    for reckoning, player_id in product(tx.reckonings, ids):
        reckoning.after.pop(player_id, None)


def unbalanced(tx: Reading) -> dict[int, float | None]:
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


def balance(tx: Writing) -> None:
    """After a repair. A statement that ends elsewhere gets one more line, and a broken one begins anew."""
    wrong, ratings = unbalanced(tx), {key: rating for key, rating, _ in bulk.plain_rows(tx.db, _STANDINGS)}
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
