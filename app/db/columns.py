"""The kinds of column that tables are made of.

A column of text says what it holds, and a column that refers to a player says how it is tied to the player.
Merging, anonymising and undoing an import find their columns by these marks.
"""

from datetime import UTC, datetime
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from sqlalchemy import JSON, Column, DateTime, Dialect, ForeignKey, LargeBinary, Text, TypedColumns, TypeDecorator


class Holds(Enum):
    """What anonymising does with a column of text, JSON or bytes."""

    NO_NAME = auto()
    """Our own words, or a digest. It stays. PostgreSQL keeps samples only of such columns."""
    LABEL = auto()
    """Something that a user has named, perhaps after a player. The name is replaced within it."""
    LOG = auto()
    """An account of what happened. The name and every alias are replaced within it."""
    NAME_COPY = auto()
    """The name of the player in the row's `player_id`. It is replaced whole."""
    IDENTITY = auto()
    """Needs a step of its own in `anonymising`."""


class Tie(Enum):
    """What happens to a reference when its player is merged away, or is to be deleted by an undo."""

    OWNED = auto()
    """A part of the player. It moves with a merge, and its row is deleted with the player."""
    FACT = auto()
    """It moves with a merge, and keeps the player from being deleted."""
    RECORD = auto()
    """How things once stood. It stays through a merge, and keeps the player from being deleted."""
    DERIVED = auto()
    """What derives it looks after it."""


class Columns(TypedColumns):
    """A table's columns. The annotation gives the type, and says whether the column may be null."""

    if TYPE_CHECKING:  # SQLAlchemy's own would let mypy accept a misspelt column.
        __getattr__: None  # type: ignore[assignment, misc]


class Instant(TypeDecorator[datetime]):
    """A moment, written and read in UTC. SQLite alone would drop the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


def text(holds: Holds, **options: Any) -> Column[Any]:
    return Column(Text, info={"mark": holds}, **options)


def json(holds: Holds) -> Column[Any]:
    return Column(JSON(none_as_null=True), info={"mark": holds})


def file() -> Column[Any]:
    """Someone's file, which may hold a name in any form."""
    return Column(LargeBinary, info={"mark": Holds.IDENTITY})


def player(tie: Tie, **options: Any) -> Column[Any]:
    return Column(ForeignKey("players.id"), info={"mark": tie}, **options)


def reference(table: str, **options: Any) -> Column[Any]:
    return Column(ForeignKey(f"{table}.id"), **options)
