"""The one order of matches."""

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

COUNTS = tables.matches.c.rated & ~tables.matches.c.voided & (tables.matches.c.outcome != literal_column("'walkover'"))
"""Which matches are rated. The others count for nothing."""


class _Result(Protocol):
    @property
    def rated(self) -> bool: ...
    @property
    def voided(self) -> bool: ...
    @property
    def outcome(self) -> str: ...


def counts(match: _Result) -> bool:
    """`COUNTS`, for a match or a row that is at hand."""
    return match.rated and not match.voided and match.outcome != Outcome.WALKOVER


POSITION = tuple_(*ORDER)
GIVEN_POSITION = tuple_(
    bindparam("day", type_=Date), bindparam("second", type_=Integer), bindparam("entry", type_=Integer)
)


class ReplayPosition(NamedTuple):
    """A point in the order. Its fields fill in `GIVEN_POSITION`."""

    day: date
    second: int
    entry: int


def start_of(day: date) -> ReplayPosition:
    return ReplayPosition(day, -MAX_ID, 0)


def end_of(day: date) -> ReplayPosition:
    return ReplayPosition(day, 24 * 3600, 0)


BEGINNING, END = start_of(date.min), end_of(date.max)


def position_of(match: MatchRow) -> ReplayPosition:
    return ReplayPosition(match.played_on, match.played_second, match.id)


def second_of(at: time | None) -> int:
    return tables.NO_TIME if at is None else at.hour * 3600 + at.minute * 60 + at.second


def time_of(second: int) -> time | None:
    return None if second <= tables.NO_TIME else time(second // 3600, second // 60 % 60, second % 60)


_ONE: ColumnElement[int] = literal_column("1")

CHECKPOINTS = select(*(tables.checkpoints.c[name] for name in Checkpoint._fields))
_TURN = tuple_(tables.checkpoints.c.holds_from, tables.checkpoints.c.is_opening)
_GIVEN_TURN = tuple_(bindparam("holds_from", type_=Date), bindparam("is_opening", type_=Boolean))
_AHEAD = CHECKPOINTS.where(_TURN > _GIVEN_TURN)


def _turn(place: ReplayPosition) -> dict[str, Any]:
    """The last checkpoints before a place are its day's opening balances, or at the end of a day, that day's others."""
    if place < end_of(place.day) or place.day == date.max:
        return {"holds_from": place.day, "is_opening": True}
    return {"holds_from": place.day + timedelta(1), "is_opening": False}


def checkpoints_after(tx: Reading, place: ReplayPosition) -> list[Checkpoint]:
    return list(map(Checkpoint._make, bulk.plain_rows(tx.db, _AHEAD, **_turn(place))))


def checkpoints_until(tx: Reading, day: date, *which: ColumnElement[bool]) -> list[Checkpoint]:
    query = CHECKPOINTS.where(_TURN <= _GIVEN_TURN, *which)
    return sorted(map(Checkpoint._make, bulk.plain_rows(tx.db, query, **_turn(end_of(day)))))


class PlayerState(NamedTuple):
    """`last_played` is None before the first match or checkpoint. A checkpoint never sets it back."""

    player_id: int
    rating: float
    matches: int
    last_played: date | None


def _states_query(*conditions: Any) -> Select[*tuple[Any, ...]]:
    """Each player's last win, last loss and last checkpoint before a place.

    Subqueries in place of joins keep both databases to index look-ups, so the cost follows the
    number of players and not of matches.
    """

    def last(side: Column[int]) -> ScalarSelect[Any]:
        earlier = select(tables.matches.c.id).where(side == tables.players.c.id, COUNTS, POSITION < GIVEN_POSITION)
        return earlier.order_by(*NEWEST_FIRST).limit(_ONE).scalar_subquery()

    passed = select(tables.checkpoints.c.id).where(
        tables.checkpoints.c.player_id == tables.players.c.id, _TURN <= _GIVEN_TURN
    )
    checkpoint = (
        passed.order_by(
            tables.checkpoints.c.holds_from.desc(),
            tables.checkpoints.c.is_opening.desc(),
            tables.checkpoints.c.id.desc(),
        )
        .limit(_ONE)
        .scalar_subquery()
    )
    lasts = (
        last(tables.matches.c.winner_id).label("winner"),
        last(tables.matches.c.loser_id).label("loser"),
        checkpoint.label("checkpoint"),
    )
    played = (
        select(func.max(tables.checkpoints.c.last_played))
        .where(tables.checkpoints.c.player_id == tables.players.c.id, _TURN <= _GIVEN_TURN)
        .scalar_subquery()
    )
    found = (
        select(tables.players.c.id, tables.players.c.start_rating, played.label("played"), *lasts)
        .where(*conditions)
        .cte("last_steps")
        .prefix_with("MATERIALIZED")
    )
    figures = [
        select(column).where(key == found.c[side]).scalar_subquery()
        for side in ("winner", "loser")
        for column, key in (
            (tables.matches.c.played_on, tables.matches.c.id),
            (tables.match_ratings.c[f"{side}_experience"], tables.match_ratings.c.match_id),
            (tables.match_ratings.c[f"{side}_after"], tables.match_ratings.c.match_id),
        )
    ]
    query = select(
        found.c.id,
        found.c.start_rating,
        tables.checkpoints.c.holds_from,
        tables.checkpoints.c.rating,
        tables.checkpoints.c.matches,
        found.c.played,
        *figures,
    )
    return query.outerjoin_from(found, tables.checkpoints, tables.checkpoints.c.id == found.c.checkpoint)


_EVERYONE = _states_query()
_SOME = _states_query(tables.players.c.id.in_(bindparam("ids", expanding=True)))


def raw_states_before(tx: Reading, place: ReplayPosition, ids: Collection[int] | None) -> Iterator[tuple[Any, ...]]:
    """As `PlayerState`s, but with no rating for one who has not begun and has no start rating of their own."""
    asks = [(_EVERYONE, {})] if ids is None else [(_SOME, {"ids": some}) for some in bulk.batches(ids)]
    for query, which in asks:
        for row in bulk.plain_rows(tx.db, query, **place._asdict(), **_turn(place), **which):
            last = max((each for each in (row[6:9], row[9:]) if each[1] is not None), default=None)
            if last and (row[2] is None or row[2] <= last[0]):
                yield row[0], last[2], last[1] + 1, last[0]
            else:
                yield (
                    (row[0], *row[3:5], max(row[5], last[0]) if last else row[5])
                    if row[2]
                    else (row[0], row[1], 0, None)
                )


def states_before(tx: Reading, place: ReplayPosition, ids: Collection[int] | None = None) -> Iterator[PlayerState]:
    """Where the given players, or all, stood just before `place`."""
    start = tx.regulations.on(place.day).start_rating
    return (PlayerState(key, start if x is None else x, *rest) for key, x, *rest in raw_states_before(tx, place, ids))


def start_ratings(tx: Reading, *which: ColumnElement[bool]) -> dict[int, float]:
    """Of some players: their own, or else the regulation's on the day of their first rated match, or today."""
    regulations = tx.regulations
    firsts = [
        select(func.min(tables.matches.c.played_on)).where(side == tables.players.c.id, COUNTS).scalar_subquery()
        for side in (tables.matches.c.winner_id, tables.matches.c.loser_id)
        if len(regulations.start_ratings) > 1
    ]
    return {
        key: regulations.on(min(filter(None, days), default=tx.today)).start_rating if own is None else own
        for key, own, *days in tx.db.execute(
            select(tables.players.c.id, tables.players.c.start_rating, *firsts).where(*which)
        )
    }


def present_ratings(tx: Reading) -> dict[int, float]:
    """The present ones, of those who have begun."""
    s = tables.standings.c
    return dict(bulk.plain_rows(tx.db, select(s.player_id, s.rating).where(s.last_played.is_not(None))))


class Step(NamedTuple):
    """One rated match of a career."""

    played_on: date
    experience: int
    match_id: int
    opponent_id: int
    length: int
    won: bool
    before: float
    after: float


def steps_of(tx: Reading, player_id: int, until: date = date.max, newest: int | None = None) -> list[Step]:
    """Oldest first. With `newest`, at least so many of the last."""
    sides = [
        select(
            tables.matches.c.played_on,
            tables.match_ratings.c[f"{own}_experience"],
            tables.matches.c.id,
            tables.matches.c[f"{other}_id"],
            tables.matches.c.length,
            won.label("won"),
            *tables.match_ratings.c[f"{own}_before", f"{own}_after"],
        )
        .join_from(tables.matches, tables.match_ratings)
        .where(tables.matches.c[f"{own}_id"] == player_id, tables.matches.c.played_on <= until)
        for own, other, won in (("winner", "loser", true()), ("loser", "winner", false()))
    ]
    if newest is not None:
        sides = [select(side.order_by(*NEWEST_FIRST).limit(newest).subquery()) for side in sides]
    return sorted(map(Step._make, bulk.plain_rows(tx.db, union_all(*sides))))


def steps_with_checkpoints(tx: Reading, player_id: int, steps: list[Step], until: date) -> list[Step | Checkpoint]:
    """The steps up to the end of a day, with the player's checkpoints among them."""
    checkpoints = checkpoints_until(tx, until, tables.checkpoints.c.player_id == player_id)
    return sorted([*checkpoints, *(step for step in steps if step.played_on <= until)], key=itemgetter(0))
