"""What a statement keeps about the cause of a move, beside its line.

- For each match that a change enters or alters, it keeps the *gain*: what the match then gave each of its two players.
  This is the one definition of *play*. A player's play is the sum of the last gains of their matches, and every other
  move of the rating is a *correction*. So nothing that happens to other matches can change it.
- For a *bystander*, who is in none of those matches, it keeps which of them reached the player, and by which of the
  player's own matches.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Insert, Integer, Text, bindparam, case, exists, func, literal, select

from app.db import bulk, tables
from app.db.columns import Instant
from app.rating.replay import Checkpoint
from app.services.core.archive import ChangedMatch, RatingChanges, Writing
from app.services.ledger.order import COUNTS, ReplayPosition, start_of

# Gains

_GAIN_COLUMNS = ("match_id", "action", "winner_gain", "loser_gain", "winner_line_id", "loser_line_id")
_CHANGES = {
    "winner": tables.match_ratings.c.winner_after - tables.match_ratings.c.winner_before,
    "loser": tables.match_ratings.c.loser_after - tables.match_ratings.c.loser_before,
}


def _gain_now(side: str) -> ColumnElement[float]:
    """Return what a match gives one side now. That is 0 if it does not count, or if a later checkpoint overrides it."""
    is_overridden = exists().where(
        tables.checkpoints.c.player_id == tables.matches.c[f"{side}_id"],
        tables.checkpoints.c.holds_from > tables.matches.c.played_on,
    )
    return case((is_overridden, 0.0), else_=func.coalesce(_CHANGES[side], 0.0))


def _line_just_written(side: str) -> ColumnElement[Any]:
    """Return the id of the line that the present change has written for one side of a match, which may be null."""
    lines = tables.statement_lines.c
    id_if_new = case((lines.at == bindparam("at", type_=Instant), lines.id))
    newest = select(id_if_new).where(lines.player_id == tables.matches.c[f"{side}_id"]).order_by(lines.id.desc())
    return newest.limit(1).scalar_subquery()


def _keeping_gains(*which: ColumnElement[bool]) -> Insert:
    """Return the statement that stores the present gains of some matches. It takes the action as `done`, and `at`."""
    gains = (
        select(
            tables.matches.c.id,
            bindparam("done", type_=Text),
            *map(_gain_now, _CHANGES),
            *map(_line_just_written, _CHANGES),
        )
        .outerjoin_from(tables.matches, tables.match_ratings)
        .where(*which)
        .order_by(tables.matches.c.id)
    )
    return tables.gains.insert().from_select(_GAIN_COLUMNS, gains)


_KEEP_GAINS_OF_ENTERED = _keeping_gains(tables.matches.c.id >= bindparam("first_id"), COUNTS)
_KEEP_GAINS_OF_ALTERED = _keeping_gains(tables.matches.c.id.in_(bindparam("ids", expanding=True)))


def keep_gains(tx: Writing, changes: RatingChanges) -> None:
    """Store the gains of the matches that a change has entered or altered. Call it when its lines are written."""
    if changes.first_entered_id is not None:
        tx.db.execute(_KEEP_GAINS_OF_ENTERED, {"done": "entered", "first_id": changes.first_entered_id, "at": tx.now})
    ids_by_action = defaultdict(list)
    for match_id, action in changes.alterations.items():
        ids_by_action[action].append(match_id)
    for action, match_ids in ids_by_action.items():
        for batch in bulk.batches(match_ids):
            tx.db.execute(_KEEP_GAINS_OF_ALTERED, {"done": action, "ids": batch, "at": tx.now})


def pass_gains_on(tx: Writing, player_id: int, match_ids: Iterable[int]) -> None:
    """Let the line that a merge has just written for a player name these matches, which were the duplicate's.

    Each keeps its gains, so nobody's play changes.
    """
    lines = tables.statement_lines.c
    line_id = tx.db.scalar(select(func.max(lines.id)).where(lines.player_id == player_id, lines.at == tx.now))
    for batch in bulk.batches(match_ids):
        own_line = [case((tables.matches.c[f"{side}_id"] == player_id, literal(line_id, Integer))) for side in _CHANGES]
        as_entered = (
            select(tables.matches.c.id, literal("entered"), WINNERS_PLAY, LOSERS_PLAY, *own_line)
            .join_from(tables.matches, tables.match_ratings)
            .where(tables.matches.c.id.in_(batch))
        )
        tx.db.execute(tables.gains.insert().from_select(_GAIN_COLUMNS, as_entered))


def _last_gain(side: str) -> ColumnElement[float]:
    """Return what a rated match gave one side when it was last entered or altered. The query must join its ratings."""
    kept = select(tables.gains.c[f"{side}_gain"]).where(tables.gains.c.match_id == tables.matches.c.id)
    return func.coalesce(kept.order_by(tables.gains.c.id.desc()).limit(1).scalar_subquery(), _CHANGES[side])


WINNERS_PLAY = _last_gain("winner")
LOSERS_PLAY = _last_gain("loser")


# Bystanders


class Reach(NamedTuple):
    """How a change came to a player."""

    match_id: int
    """The match that was entered or altered."""
    via_match_id: int | None
    """The player's first match against someone whom it had moved. None for its own two players."""


def trace(
    changed: Sequence[ChangedMatch],
    checkpoints: Iterable[Checkpoint],
    tail: Iterable[tuple[Any, ...]],
    bystanders: Collection[int],
) -> dict[int, Reach]:
    """Return how the changed matches have reached each player, by following the matches from the first of them on.

    A match passes the change from one of its players to the other, and a checkpoint stops it. `tail` has each rated
    match's id, winner, loser, length, day and second. It is read only until all the `bystanders` are reached.
    """
    turns: list[tuple[ReplayPosition, ChangedMatch | Checkpoint]] = [
        *((start_of(checkpoint.holds_from), checkpoint) for checkpoint in checkpoints),
        *((ReplayPosition(match.day, match.second, match.id), match) for match in changed),
    ]
    turns.sort(key=lambda turn: turn[0], reverse=True)
    reached: dict[int, Reach] = {}
    missing = set(bystanders)
    for match_id, winner_id, loser_id, _, day, second in tail:
        while turns and turns[-1][0] <= (day, second, match_id):
            _, turn = turns.pop()
            if isinstance(turn, ChangedMatch):
                reached |= dict.fromkeys(turn.player_ids, Reach(turn.id, None))
            elif reached.pop(turn.player_id, None) and turn.player_id in bystanders:
                missing.add(turn.player_id)
        for player_id, opponent_id in ((winner_id, loser_id), (loser_id, winner_id)):
            if player_id not in reached and opponent_id in reached:
                reached[player_id] = Reach(reached[opponent_id].match_id, match_id)
                missing.discard(player_id)
        if not (missing or turns):
            break
    return reached
