"""Add team leagues, with their teams, squads and schedules."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    _create_part_of_event("leagues", _whole("matches_per_fixture"), _whole("points_per_fixture"))
    _create_part_of_event("teams", sa.Column("name", sa.Text(), nullable=False))
    _create_part_of_event(
        "squad_members",
        *_reference("squad_members", "team_id", "teams"),
        *_reference("squad_members", "player_id", "players"),
        sa.Column("last_day", sa.Date(), nullable=True),
        sa.Column("last_match_id", sa.Integer(), nullable=True),
    )
    op.create_index("ix_squad_members_player_id", "squad_members", ["player_id"])
    _create_part_of_event(
        "scheduled_fixtures",
        _whole("round"),
        *_reference("scheduled_fixtures", "home_id", "teams"),
        *_reference("scheduled_fixtures", "away_id", "teams"),
    )
    if op.get_bind().dialect.name == "postgresql":  # A team may be named after a player.
        op.execute("ALTER TABLE teams ALTER COLUMN name SET STATISTICS 0")


def _whole(name: str) -> sa.Column[int]:
    """Return a column for a whole number that must be there."""
    return sa.Column(name, sa.Integer(), nullable=False)


def _reference(table: str, column: str, parent: str) -> tuple[SchemaItem, SchemaItem]:
    """Return a column of `table` that refers to the id of `parent`, and its foreign key."""
    return _whole(column), sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=op.f(f"fk_{table}_{column}"))


def _create_part_of_event(table: str, *parts: SchemaItem) -> None:
    """Create a table whose rows belong to one event."""
    op.create_table(
        table,
        _whole("id"),
        *_reference(table, "event_id", "events"),
        *parts,
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
        sqlite_autoincrement=True,
    )
    op.create_index(f"ix_{table}_event_id", table, ["event_id"])
