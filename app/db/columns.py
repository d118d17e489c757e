"""What the tables are made of: the kinds of column, the columns that many tables share, and `define_table`.

A column of text says what it holds, and a column that refers to a player says how it is tied to the player.
Merging, anonymising and undoing an import find their columns by these marks.
"""

from datetime import UTC, datetime
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import (
    JSON,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    LargeBinary,
    MetaData,
    Named,
    Table,
    Text,
    TypedColumns,
    TypeDecorator,
    literal_column,
)
from sqlalchemy.schema import SchemaItem

Json = dict[str, Any]

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)
"""It is complete only once `app.db.tables` is imported, so take it from there."""


class Holds(Enum):
    """What a column of text, JSON or bytes holds, and so what anonymising does with it."""

    NO_NAME = auto()
    """Our own words, or a digest. It stays. PostgreSQL keeps samples only of such columns."""
    LABEL = auto()
    """Something that a user has named, perhaps after a player. The name is replaced within it."""
    LOG = auto()
    """An account of what happened. The name and every alias are replaced within it."""
    NAME_COPY = auto()
    """The name of the player in the row's `player_id`. It is replaced whole."""
    IDENTITY = auto()
    """Something for which anonymising needs a step of its own."""


class Tie(Enum):
    """What happens to a reference when its player is merged away, or is to be deleted by an undo."""

    OWNED = auto()
    """A part of the player. It moves with a merge, and its row is deleted with the player."""
    FACT = auto()
    """It moves with a merge, and keeps the player from being deleted."""
    RECORD = auto()
    """How things once stood. It stays through a merge, and keeps the player from being deleted."""
    DERIVED = auto()
    """The code that derives the row keeps it right."""


class Instant(TypeDecorator[datetime]):
    """A moment, written and read in UTC. SQLite alone would drop the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        """Return a stored moment in UTC. One that has no zone is taken to be in UTC already."""
        if value is None:
            return None
        if value.tzinfo:
            return value.astimezone(UTC)
        return value.replace(tzinfo=UTC)


def text(holds: Holds, **options: Any) -> Column[Any]:
    """Return a column of text, marked with what it holds."""
    return Column(Text, info={"mark": holds}, **options)


def json(holds: Holds) -> Column[Any]:
    """Return a column of JSON, marked with what it holds. None is stored as NULL."""
    return Column(JSON(none_as_null=True), info={"mark": holds})


def file() -> Column[Any]:
    """Return a column for the bytes of someone's file. It is marked `IDENTITY`, since a file may hold any name."""
    return Column(LargeBinary, info={"mark": Holds.IDENTITY})


def player(tie: Tie, **options: Any) -> Column[Any]:
    """Return a column that refers to a player, marked with how its row is tied to the player."""
    return Column(ForeignKey("players.id"), info={"mark": tie}, **options)


def reference(table: str, **options: Any) -> Column[Any]:
    """Return a column that refers to the id of the named table."""
    return Column(ForeignKey(f"{table}.id"), **options)


class Columns(TypedColumns):
    """A table's columns. The annotation gives the type, and says whether the column may be null."""

    if TYPE_CHECKING:  # SQLAlchemy's own would let mypy accept a misspelt column.
        __getattr__: None  # type: ignore[assignment, misc]


class Numbered(Columns):
    """The columns of a table that numbers its rows. An id is never used twice."""

    id: Named[int] = Column(primary_key=True)


class Reported(Numbered):
    """The columns that say who entered a row, and for which club. Both are empty for the command line."""

    reporter_id: Named[int | None] = reference("users")
    reporter_club_id: Named[int | None] = reference("clubs")


class Importable(Reported):
    """The columns of a row that may have come with an import."""

    import_id: Named[int | None] = reference("imports")


ColumnsT = TypeVar("ColumnsT", bound=Columns)


def define_table(name: str, columns: type[ColumnsT], *parts: SchemaItem, passing: bool = False) -> Table[ColumnsT]:
    """Add a table to `metadata`, and return it. `parts` are its indexes and constraints.

    The rows of a `passing` table last for hours or days, or are soon derived anew. Backups leave them out.
    """
    is_numbered = issubclass(columns, Numbered)
    return Table(name, metadata, columns, *parts, sqlite_autoincrement=is_numbered, info={"passing": passing})


def index_where_set(table: str, column: str, *order: str) -> Index:
    """Return an index on `column` and then on the columns in `order`, of only the rows where `column` is not null."""
    is_set = literal_column(column).is_not(None)
    return Index(f"ix_{table}_{column}", column, *order, sqlite_where=is_set, postgresql_where=is_set)
