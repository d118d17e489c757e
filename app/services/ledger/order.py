"""The one order of matches, and where each player stood at any place in it."""

from collections.abc import Collection, Iterator
from datetime import date, time
from typing import Any, NamedTuple, Protocol

from sqlalchemy import (
    Column,
    Date,
    Integer,
    ScalarSelect,
    Select,
    bindparam,
    func,
    literal_column,
    select,
    tuple_,
)

from app.db import bulk
from app.db import tables as t
from app.db.rows import MatchRow
from app.rules.result import Outcome
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID

ORDER = (t.matches.c.played_on, t.matches.c.played_second, t.matches.c.id)
"""Date, time of day (none sorts first), order of entry."""
NEWEST_FIRST = tuple(column.desc() for column in ORDER)

COUNTS = t.matches.c.rated & ~t.matches.c.voided & (t.matches.c.outcome != literal_column("'walkover'"))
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


PLACE = tuple_(*ORDER)
GIVEN_PLACE = tuple_(
    bindparam("day", type_=Date), bindparam("second", type_=Integer), bindparam("entry", type_=Integer)
)


class Place(NamedTuple):
    """A point in the order. Its fields fill in `GIVEN_PLACE`."""

    day: date
    second: int
    entry: int


def start_of(day: date) -> Place:
    return Place(day, -MAX_ID, 0)


def end_of(day: date) -> Place:
    return Place(day, 24 * 3600, 0)


BEGINNING, END = start_of(date.min), end_of(date.max)


def place_of(match: MatchRow) -> Place:
    return Place(match.played_on, match.played_second, match.id)


def second_of(at: time | None) -> int:
    return t.NO_TIME if at is None else at.hour * 3600 + at.minute * 60 + at.second


def time_of(second: int) -> time | None:
    return None if second <= t.NO_TIME else time(second // 3600, second // 60 % 60, second % 60)


class State(NamedTuple):
    player_id: int
    rating: float
    matches: int
    last_played: date | None


ORIGIN = (
    t.players.c.id,
    func.coalesce(t.players.c.opening_rating, t.players.c.start_rating).label("rating"),
    func.coalesce(t.players.c.opening_matches, literal_column("0")).label("matches"),
    t.players.c.opening_last_played,
)
"""A player's `State` before any match: the opening balance, or else the start rating."""


def _states_query(*conditions: Any) -> Select[*tuple[Any, ...]]:
    """Each player's last win and last loss before a place.

    Subqueries in place of joins keep both databases to index look-ups, so the cost follows the
    number of players and not of matches.
    """

    def last(side: Column[int]) -> ScalarSelect[Any]:
        earlier = select(t.matches.c.id).where(side == t.players.c.id, COUNTS, PLACE < GIVEN_PLACE)
        return earlier.order_by(*NEWEST_FIRST).limit(literal_column("1")).scalar_subquery()

    found = (
        select(*ORIGIN, last(t.matches.c.winner_id).label("winner"), last(t.matches.c.loser_id).label("loser"))
        .where(*conditions)
        .cte("last_matches")
        .prefix_with("MATERIALIZED")
    )
    figures = [
        select(column).where(key == found.c[side]).scalar_subquery()
        for side in ("winner", "loser")
        for column, key in (
            (t.match_ratings.c[f"{side}_after"], t.match_ratings.c.match_id),
            (t.match_ratings.c[f"{side}_experience"], t.match_ratings.c.match_id),
            (t.matches.c.played_on, t.matches.c.id),
        )
    ]
    return select(found.c.id, found.c.rating, found.c.matches, found.c.opening_last_played, *figures)


_EVERYONE = _states_query()
_SOME = _states_query(t.players.c.id.in_(bindparam("ids", expanding=True)))


def states_before(tx: Reading, place: Place, ids: Collection[int] | None = None) -> Iterator[State]:
    """Where the given players, or all, stood just before `place`."""
    asks = [(_EVERYONE, {})] if ids is None else [(_SOME, {"ids": some}) for some in bulk.batches(ids)]
    for query, which in asks:
        for row in tx.db.execute(query, place._asdict() | which).all():
            state = State(*row[:4])
            for rating, experience, day in (row[4:7], row[7:]):
                if experience is not None and experience >= state.matches:
                    state = State(state.player_id, rating, experience + 1, day)
            yield state


_SHORT_TAIL = 2000


def states_changed_after(tx: Reading, day: date) -> Iterator[State]:
    """Where at least those who have played since stood at the end of `day`. The others have their present standing."""
    later = select(t.matches.c.winner_id, t.matches.c.loser_id).where(t.matches.c.played_on > day).limit(_SHORT_TAIL)
    pairs = tx.db.execute(later.order_by(*ORDER)).all()
    return states_before(
        tx, end_of(day), {each for pair in pairs for each in pair} if len(pairs) < _SHORT_TAIL else None
    )
