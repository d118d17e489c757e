"""The one order of matches."""

from datetime import date, time
from typing import NamedTuple, Protocol

from sqlalchemy import (
    Date,
    Integer,
    bindparam,
    literal_column,
    tuple_,
)

from app.db import tables
from app.db.rows import MatchRow
from app.rules.result import Outcome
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
    return tables.NO_TIME if at is None else at.hour * 3600 + at.minute * 60 + at.second


def time_of(second: int) -> time | None:
    return None if second <= tables.NO_TIME else time(second // 3600, second // 60 % 60, second % 60)
