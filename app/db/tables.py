"""The schema as the code uses it. Alembic creates it, and a test holds the two together.

`match_ratings` and `standings` are derived, and only the ledger writes them. The rest are facts.
"""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

NO_TIME = -1
"""`played_second` of a match with no time of day. Unlike NULL, it sorts first on both databases."""


class Instant(TypeDecorator[datetime]):
    """A moment, written and read in UTC. SQLite alone would drop the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


_Json = JSON(none_as_null=True)


def _numbered(name: str, *parts: Any) -> Table:
    """A table with an id that is never used twice."""
    return Table(name, metadata, Column("id", Integer, primary_key=True), *parts, sqlite_autoincrement=True)


def _needed(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _reporter() -> list[Column[Any]]:
    """Who entered a row, and for which club. Both are empty for the command line."""
    return [Column("reporter_id", ForeignKey("users.id")), Column("reporter_club_id", ForeignKey("clubs.id"))]


def _where_set(table: str, column: str) -> Index:
    is_set = text(f"{column} IS NOT NULL")
    return Index(f"ix_{table}_{column}", column, sqlite_where=is_set, postgresql_where=is_set)


clubs = _numbered("clubs", _needed("name", Text), _needed("name_key", Text, unique=True))

users = _numbered(
    "users",
    _needed("name", Text),
    _needed("name_key", Text, unique=True),
    _needed("role", Text),
    Column("club_id", ForeignKey("clubs.id")),
    Column("password_hash", Text),
    _needed("disabled", Boolean),
    CheckConstraint("role IN ('admin', 'secretary', 'editor')", name="role"),
)

tokens = _numbered(
    "tokens",
    _needed("user_id", ForeignKey("users.id")),
    _needed("digest", Text, unique=True),
    _needed("created_at", Instant),
    Column("revoked_at", Instant),
)


def _short_lived(name: str, *parts: Any) -> Table:
    """Rows that belong to a user, are found by a secret's digest, and expire."""
    return Table(
        name,
        metadata,
        Column("digest", Text, primary_key=True),
        _needed("user_id", ForeignKey("users.id")),
        _needed("expires_at", Instant),
        *parts,
    )


sessions = _short_lived("sessions")
password_links = _short_lived("password_links")
uploads = _short_lived("uploads", _needed("file_name", Text), _needed("content", LargeBinary))

sign_in_attempts = _numbered(
    "sign_in_attempts",
    _needed("name_digest", Text, index=True),
    _needed("address_digest", Text, index=True),
    _needed("at", Instant),
)

imports = _numbered(
    "imports",
    _needed("at", Instant),
    *_reporter(),
    _needed("undone", Boolean),
    _needed("receipt", _Json),
)

players = _numbered(
    "players",
    _needed("key", Text, unique=True),
    _needed("name", Text),
    _needed("name_key", Text, index=True),
    _needed("search_key", Text),
    Column("club_id", ForeignKey("clubs.id")),
    Column("member_number", Text, unique=True),
    _needed("start_rating", Double),
    Column("opening_rating", Double),
    Column("opening_matches", Integer),
    Column("opening_date", Date),
    Column("opening_last_played", Date),
    Column("merged_into", ForeignKey("players.id")),
    _needed("anonymised", Boolean),
    *_reporter(),
    Column("import_id", ForeignKey("imports.id")),
    _where_set("players", "merged_into"),
    CheckConstraint("name <> ''", name="name"),
    CheckConstraint("merged_into <> id", name="merged_into"),
    CheckConstraint(
        "(opening_rating IS NULL) = (opening_matches IS NULL)"
        " AND (opening_rating IS NULL) = (opening_date IS NULL)"
        " AND (opening_rating IS NULL) = (opening_last_played IS NULL)"
        " AND opening_matches >= 0 AND opening_last_played <= opening_date",
        name="opening",
    ),
)

aliases = Table(
    "aliases",
    metadata,
    Column("alias", Text, primary_key=True),
    _needed("player_id", ForeignKey("players.id"), index=True),
    Column("import_id", ForeignKey("imports.id")),
)

events = _numbered(
    "events",
    _needed("name", Text),
    _needed("starts_on", Date),
    _needed("ends_on", Date),
    Column("club_id", ForeignKey("clubs.id")),
    *_reporter(),
    Column("import_id", ForeignKey("imports.id")),
    CheckConstraint("starts_on <= ends_on", name="dates"),
)

# A match's id is its place in the order of entry.
matches = _numbered(
    "matches",
    _needed("played_on", Date),
    _needed("played_second", Integer),
    _needed("winner_id", ForeignKey("players.id")),
    _needed("loser_id", ForeignKey("players.id")),
    _needed("length", Integer),
    Column("winner_score", Integer),
    Column("loser_score", Integer),
    _needed("outcome", Text),
    _needed("rated", Boolean),
    _needed("voided", Boolean),
    Column("round", Text),
    Column("event_id", ForeignKey("events.id")),
    Column("event_class", Text),
    Column("stage", Text),
    Column("sheet", _Json),
    _needed("version", Integer),
    *_reporter(),
    Column("import_id", ForeignKey("imports.id")),
    Index("ix_matches_order", "played_on", "played_second", "id"),
    Index("ix_matches_winner", "winner_id", "played_on", "played_second", "id"),
    Index("ix_matches_loser", "loser_id", "played_on", "played_second", "id"),
    _where_set("matches", "event_id"),
    _where_set("matches", "import_id"),
    CheckConstraint("winner_id <> loser_id", name="two_players"),
    CheckConstraint("length BETWEEN 1 AND 99", name="length"),
    CheckConstraint("played_on >= '1970-01-01' AND played_second BETWEEN -1 AND 86399", name="moment"),
    CheckConstraint("outcome IN ('played', 'time_loss', 'retired', 'walkover')", name="outcome"),
    CheckConstraint(
        "(winner_score IS NULL AND loser_score IS NULL) OR (winner_score IS NOT NULL AND loser_score IS NOT NULL"
        " AND outcome <> 'walkover' AND winner_score >= 0 AND loser_score >= 0 AND loser_score < length"
        " AND (winner_score >= length) = (outcome = 'played'))",
        name="score",
    ),
)

match_ratings = Table(
    "match_ratings",
    metadata,
    Column("match_id", Integer, ForeignKey("matches.id"), primary_key=True, autoincrement=False),
    _needed("winner_before", Double),
    _needed("loser_before", Double),
    _needed("winner_experience", Integer),
    _needed("loser_experience", Integer),
    _needed("winner_after", Double),
    _needed("loser_after", Double),
)

standings = Table(
    "standings",
    metadata,
    Column("player_id", Integer, ForeignKey("players.id"), primary_key=True, autoincrement=False),
    _needed("rating", Double),
    _needed("matches", Integer),
    Column("last_played", Date),
)

transcripts = Table(
    "transcripts",
    metadata,
    Column("match_id", Integer, ForeignKey("matches.id"), primary_key=True, autoincrement=False),
    _needed("left_id", ForeignKey("players.id")),
    _needed("right_id", ForeignKey("players.id")),
    _needed("content", LargeBinary),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("digest", Text, primary_key=True),
    _needed("fingerprint", Text),
    _needed("match_id", ForeignKey("matches.id")),
    _needed("answer", _Json),
)

audit = _numbered(
    "audit",
    _needed("at", Instant),
    Column("user_id", ForeignKey("users.id")),
    _needed("action", Text),
    _needed("subject", Text),
    Column("subject_id", Integer),
    Column("reason", Text),
    Column("before", _Json),
    Column("after", _Json),
    Index("ix_audit_subject", "subject", "subject_id"),
)

editions = _numbered(
    "editions",
    _needed("title", Text),
    _needed("as_of", Date),
    _needed("official", Boolean),
    _needed("min_matches", Integer),
    _needed("active_years", Integer),
    Column("previous_id", ForeignKey("editions.id")),
    _needed("matches_rated", Integer),
    _needed("published_at", Instant),
    _needed("withdrawn", Boolean),
)

edition_rows = Table(
    "edition_rows",
    metadata,
    Column("edition_id", ForeignKey("editions.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    _needed("rank", Integer),
    _needed("player_id", ForeignKey("players.id"), index=True),
    _needed("name", Text),
    Column("club", Text),
    _needed("rating", Double),
    _needed("matches", Integer),
    Column("last_played", Date),
    Column("unlisted", Text),
    Column("rank_change", Integer),
    Column("rating_change", Double),
    Column("matches_played", Integer),
    _needed("new", Boolean),
)
