"""The one order in which matches are rated, and where each player stood at any position in it.

Matches go by date, then by time of day, and then by order of entry. Checkpoints lie between the days: an opening
balance at the start of its day, and any other at the end of its day. Nothing here writes.
"""

from collections.abc import Collection, Iterator
from datetime import date, time, timedelta
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Date,
    Integer,
    ScalarSelect,
    Select,
    bindparam,
    false,
    func,
    literal_column,
    select,
    true,
    tuple_,
    union_all,
)

from app.db import bulk, tables
from app.db.rows import MatchRow
from app.rating.replay import Checkpoint
from app.rules.result import Outcome
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID

ORDER = (tables.matches.c.played_on, tables.matches.c.played_second, tables.matches.c.id)
"""Date, time of day (none sorts first), order of entry."""
NEWEST_FIRST = tuple(column.desc() for column in ORDER)

POSITION = tuple_(*ORDER)
"""A match's position, in SQL."""
GIVEN_POSITION = tuple_(
    bindparam("day", type_=Date), bindparam("second", type_=Integer), bindparam("entry", type_=Integer)
)
"""A position to compare with, in SQL. The fields of a `ReplayPosition` are its parameters."""

COUNTS = tables.matches.c.rated & ~tables.matches.c.voided & (tables.matches.c.outcome != literal_column("'walkover'"))
"""The SQL condition that a match is rated. The others count for nothing."""


class ReplayPosition(NamedTuple):
    """A point in the order of rating. `entry` is a match's id."""

    day: date
    second: int
    entry: int


def position_of(match: MatchRow) -> ReplayPosition:
    """Return the match's position in the order of rating."""
    return ReplayPosition(match.played_on, match.played_second, match.id)


def start_of(day: date) -> ReplayPosition:
    """Return the position before all of a day's matches."""
    return ReplayPosition(day, -MAX_ID, 0)


def end_of(day: date) -> ReplayPosition:
    """Return the position after all of a day's matches."""
    return ReplayPosition(day, 24 * 3600, 0)


BEGINNING = start_of(date.min)
END = end_of(date.max)


def second_of(at: time | None) -> int:
    """Return a time of day as it is stored: in seconds since midnight, or as `NO_TIME` if there is none."""
    if at is None:
        return tables.NO_TIME
    return at.hour * 3600 + at.minute * 60 + at.second


def time_of(second: int) -> time | None:
    """Return the time of day for a stored `played_second`, or None if the match has no time."""
    if second <= tables.NO_TIME:
        return None
    return time(second // 3600, second // 60 % 60, second % 60)


class _Countable(Protocol):
    """The fields of a match that decide whether it is rated."""

    @property
    def rated(self) -> bool: ...
    @property
    def voided(self) -> bool: ...
    @property
    def outcome(self) -> str: ...


def counts(match: _Countable) -> bool:
    """Return whether a match moves the ratings: it is not a friendly, a walkover or voided. `COUNTS` is this in SQL."""
    return match.rated and not match.voided and match.outcome != Outcome.WALKOVER


_CHECKPOINTS = select(*(tables.checkpoints.c[name] for name in Checkpoint._fields))
_CHECKPOINT_KEY = tuple_(tables.checkpoints.c.holds_from, tables.checkpoints.c.is_opening)
"""Checkpoints apply in the order of this key."""
_GIVEN_CHECKPOINT_KEY = tuple_(bindparam("holds_from", type_=Date), bindparam("is_opening", type_=Boolean))
_CHECKPOINT_IS_PASSED = _CHECKPOINT_KEY <= _GIVEN_CHECKPOINT_KEY
_CHECKPOINTS_AHEAD = _CHECKPOINTS.where(_CHECKPOINT_KEY > _GIVEN_CHECKPOINT_KEY)


def checkpoints_after(tx: Reading, position: ReplayPosition) -> list[Checkpoint]:
    """Return every player's checkpoints that apply after this position, unsorted."""
    rows = bulk.plain_rows(tx.db, _CHECKPOINTS_AHEAD, **_last_checkpoint_key(position))
    return [Checkpoint._make(row) for row in rows]


def checkpoints_until(tx: Reading, day: date, *which: ColumnElement[bool]) -> list[Checkpoint]:
    """Return the checkpoints that meet the conditions and have applied by the end of `day`, oldest first."""
    query = _CHECKPOINTS.where(_CHECKPOINT_IS_PASSED, *which)
    rows = bulk.plain_rows(tx.db, query, **_last_checkpoint_key(end_of(day)))
    return sorted(Checkpoint._make(row) for row in rows)


def _last_checkpoint_key(position: ReplayPosition) -> dict[str, Any]:
    """Return the key of the last checkpoints that can lie before a position, as `_GIVEN_CHECKPOINT_KEY`'s parameters.

    Within a day those are its opening balances. At the end of a day they are its others, which hold from the next day.
    """
    if position < end_of(position.day) or position.day == date.max:
        return {"holds_from": position.day, "is_opening": True}
    return {"holds_from": position.day + timedelta(1), "is_opening": False}


class PlayerState(NamedTuple):
    """Where a player stands at some position.

    `last_played` is None before the first match or checkpoint. A checkpoint never sets it back.
    """

    player_id: int
    rating: float
    matches: int
    last_played: date | None


RawState = tuple[int, float | None, int, date | None]
"""The fields of a `PlayerState`, with no rating for a player who is yet to begin at the regulation's start rating."""


def states_before(tx: Reading, position: ReplayPosition, ids: Collection[int] | None = None) -> Iterator[PlayerState]:
    """Yield where the given players, or all, stood just before a position."""
    start_rating = tx.regulations.on(position.day).start_rating
    return (
        PlayerState(player_id, start_rating if rating is None else rating, matches, last_played)
        for player_id, rating, matches, last_played in raw_states_before(tx, position, ids)
    )


def raw_states_before(tx: Reading, position: ReplayPosition, ids: Collection[int] | None) -> Iterator[RawState]:
    """Yield where the given players, or all, stood just before a position, as plain tuples.

    The rating is None for a player who has not begun, and has no start rating of their own.
    """
    parameters = position._asdict() | _last_checkpoint_key(position)
    if ids is None:
        yield from map(_raw_state_of, bulk.plain_rows(tx.db, _LAST_STEPS_OF_ALL, **parameters))
        return
    for batch in bulk.batches(ids):
        yield from map(_raw_state_of, bulk.plain_rows(tx.db, _LAST_STEPS_OF_SOME, **parameters, ids=batch))


def _raw_state_of(row: tuple[Any, ...]) -> RawState:
    """Return a player's state from a row of `_last_steps_query`. The later of last match and checkpoint decides."""
    (
        player_id,
        own_start_rating,
        checkpoint_holds_from,
        checkpoint_rating,
        checkpoint_matches,
        checkpoint_last_played,
        won_on,
        experience_at_win,
        rating_after_win,
        lost_on,
        experience_at_loss,
        rating_after_loss,
    ) = row
    last_matches = []
    if experience_at_win is not None:
        last_matches.append((won_on, experience_at_win, rating_after_win))
    if experience_at_loss is not None:
        last_matches.append((lost_on, experience_at_loss, rating_after_loss))
    has_checkpoint = checkpoint_holds_from is not None

    if last_matches:
        played_on, experience, rating = max(last_matches)
        if has_checkpoint and checkpoint_holds_from > played_on:
            return player_id, checkpoint_rating, checkpoint_matches, max(checkpoint_last_played, played_on)
        return player_id, rating, experience + 1, played_on
    if has_checkpoint:
        return player_id, checkpoint_rating, checkpoint_matches, checkpoint_last_played
    return player_id, own_start_rating, 0, None


_ONE: ColumnElement[int] = literal_column("1")


def _last_steps_query(*which_players: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Return a query for each player's last checkpoint, last win and last loss before a given position.

    Subqueries instead of joins keep both databases to index look-ups, so the cost follows the number of players and
    not of matches.
    """
    passed_checkpoints = (tables.checkpoints.c.player_id == tables.players.c.id, _CHECKPOINT_IS_PASSED)
    last_played = select(func.max(tables.checkpoints.c.last_played)).where(*passed_checkpoints)
    last_checkpoint = (
        select(tables.checkpoints.c.id)
        .where(*passed_checkpoints)
        .order_by(
            tables.checkpoints.c.holds_from.desc(),
            tables.checkpoints.c.is_opening.desc(),
            tables.checkpoints.c.id.desc(),
        )
        .limit(_ONE)
    )
    last_steps = (
        select(
            tables.players.c.id,
            tables.players.c.start_rating,
            last_played.scalar_subquery().label("played"),
            _last_match_id(tables.matches.c.winner_id).label("winner"),
            _last_match_id(tables.matches.c.loser_id).label("loser"),
            last_checkpoint.scalar_subquery().label("checkpoint"),
        )
        .where(*which_players)
        .cte("last_steps")
        .prefix_with("MATERIALIZED")
    )
    return select(
        last_steps.c.id,
        last_steps.c.start_rating,
        tables.checkpoints.c.holds_from,
        tables.checkpoints.c.rating,
        tables.checkpoints.c.matches,
        last_steps.c.played,
        *_figures_of_match(last_steps.c.winner, "winner"),
        *_figures_of_match(last_steps.c.loser, "loser"),
    ).outerjoin_from(last_steps, tables.checkpoints, tables.checkpoints.c.id == last_steps.c.checkpoint)


def _last_match_id(side: Column[int]) -> ScalarSelect[Any]:
    """Return a subquery for the id of the last rated match before a given position that has the player on this side."""
    earlier = select(tables.matches.c.id).where(side == tables.players.c.id, COUNTS, POSITION < GIVEN_POSITION)
    return earlier.order_by(*NEWEST_FIRST).limit(_ONE).scalar_subquery()


def _figures_of_match(match_id: ColumnElement[Any], side: str) -> list[ScalarSelect[Any]]:
    """Return subqueries for a match's day, and for the winner's or loser's experience before it and rating after it."""
    is_its_rating = tables.match_ratings.c.match_id == match_id
    return [
        select(tables.matches.c.played_on).where(tables.matches.c.id == match_id).scalar_subquery(),
        select(tables.match_ratings.c[f"{side}_experience"]).where(is_its_rating).scalar_subquery(),
        select(tables.match_ratings.c[f"{side}_after"]).where(is_its_rating).scalar_subquery(),
    ]


_LAST_STEPS_OF_ALL = _last_steps_query()
_LAST_STEPS_OF_SOME = _last_steps_query(tables.players.c.id.in_(bindparam("ids", expanding=True)))


def start_ratings(tx: Reading, *which: ColumnElement[bool]) -> dict[int, float]:
    """Return the start rating of each player who meets the conditions, by id.

    It is their own if they have one, and otherwise the regulation's on the day of their first rated match, or today.
    """
    regulations = tx.regulations
    first_win_and_loss = []
    if len(regulations.start_ratings) > 1:  # With only one start rating, the day does not matter.
        for side in (tables.matches.c.winner_id, tables.matches.c.loser_id):
            first_day = select(func.min(tables.matches.c.played_on)).where(side == tables.players.c.id, COUNTS)
            first_win_and_loss.append(first_day.scalar_subquery())
    query = select(tables.players.c.id, tables.players.c.start_rating, *first_win_and_loss).where(*which)
    ratings = {}
    for player_id, start_rating, *first_days in tx.db.execute(query):
        if start_rating is None:
            began_on = min(filter(None, first_days), default=tx.today)
            start_rating = regulations.on(began_on).start_rating
        ratings[player_id] = start_rating
    return ratings


def present_ratings(tx: Reading) -> dict[int, float]:
    """Return the present rating of each player who has a rated match or a checkpoint, by id."""
    has_begun = tables.standings.c.last_played.is_not(None)
    query = select(tables.standings.c.player_id, tables.standings.c.rating).where(has_begun)
    return dict(bulk.plain_rows(tx.db, query))


class Step(NamedTuple):
    """One rated match in a player's career, with their rating before and after it."""

    played_on: date
    experience: int
    match_id: int
    opponent_id: int
    length: int
    won: bool
    before: float
    after: float


def steps_of(tx: Reading, player_id: int, until: date = date.max, newest: int | None = None) -> list[Step]:
    """Return a player's rated matches up to the end of `until`, oldest first.

    With `newest`, it returns only that many of the last wins, and as many of the last losses.
    """
    sides = [_steps_query(player_id, until, won=True), _steps_query(player_id, until, won=False)]
    if newest is not None:
        sides = [select(side.order_by(*NEWEST_FIRST).limit(newest).subquery()) for side in sides]
    return sorted(map(Step._make, bulk.plain_rows(tx.db, union_all(*sides))))


def _steps_query(player_id: int, until: date, *, won: bool) -> Select[*tuple[Any, ...]]:
    """Return a query for a player's rated wins, or losses, up to the end of `until`, with the columns of a `Step`."""
    if won:
        own, other = "winner", "loser"
    else:
        own, other = "loser", "winner"
    has_won = true() if won else false()
    return (
        select(
            tables.matches.c.played_on,
            tables.match_ratings.c[f"{own}_experience"],
            tables.matches.c.id,
            tables.matches.c[f"{other}_id"],
            tables.matches.c.length,
            has_won.label("won"),
            tables.match_ratings.c[f"{own}_before"],
            tables.match_ratings.c[f"{own}_after"],
        )
        .join_from(tables.matches, tables.match_ratings)
        .where(tables.matches.c[f"{own}_id"] == player_id, tables.matches.c.played_on <= until)
    )


def steps_with_checkpoints(tx: Reading, player_id: int, steps: list[Step], until: date) -> list[Step | Checkpoint]:
    """Return the given steps and the player's checkpoints up to the end of `until`, in the order that they apply."""
    checkpoints = checkpoints_until(tx, until, tables.checkpoints.c.player_id == player_id)
    played = [step for step in steps if step.played_on <= until]
    # Both begin with their day. The sort is stable, so a checkpoint comes before the matches of the day it holds from.
    by_day = itemgetter(0)
    return sorted([*checkpoints, *played], key=by_day)
