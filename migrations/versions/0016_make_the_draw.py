"""Add pairings, withdrawals and sign-ups, and let a stage say how it is to be drawn."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.create_index("ix_events_ends_on", "events", ["ends_on"])
    _add_settings_to_stages()
    _add_list_of_players("withdrawals")
    _add_list_of_players("sign_ups")
    _add_pairings()
    for table in ("matches", "sent_versions"):
        op.add_column(table, sa.Column("casual", sa.Boolean()))
    _forget_stored_places()


def _reference(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    """Return the foreign key from a column of `table` to the id of `parent`."""
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=op.f(f"fk_{table}_{column}"))


def _keep_no_samples(table: str, column: str) -> None:
    """Keep PostgreSQL from sampling a column that may hold a name."""
    if op.get_bind().dialect.name == "postgresql":
        op.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STATISTICS 0")


def _forget_stored_places() -> None:
    """Delete the stored places, whose rules have changed, and give them a new column. The service stores them again."""
    op.execute("DELETE FROM placed_events")
    op.execute("DELETE FROM appearances")
    op.add_column("appearances", sa.Column("knows_entrants", sa.Boolean()))
    with op.batch_alter_table("appearances") as appearances:
        appearances.alter_column("knows_entrants", existing_type=sa.Boolean(), nullable=False)


def _add_settings_to_stages() -> None:
    """Give the declared stages their lengths, counts and flags. The flags begin as false."""
    flags = ("seeded", "single_final")
    for name in ("length", "final_length", "rounds", "advance"):
        op.add_column("declared_stages", sa.Column(name, sa.Integer()))
    for name in flags:
        op.add_column("declared_stages", sa.Column(name, sa.Boolean()))
    op.execute("UPDATE declared_stages SET seeded = false, single_final = false")
    with op.batch_alter_table("declared_stages") as stages:
        for name in flags:
            stages.alter_column(name, existing_type=sa.Boolean(), nullable=False)


def _create_table_of_a_class(table: str, *parts: SchemaItem) -> None:
    """Create a table whose rows belong to one class of an event."""
    op.create_table(
        table,
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("event_id", sa.Integer(), nullable=False),
        sa.Column("event_class", sa.Text()),
        *parts,
        _reference(table, "event_id", "events"),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{table}")),
        sqlite_autoincrement=True,
    )
    op.create_index(f"ix_{table}_event_id", table, ["event_id"])
    _keep_no_samples(table, "event_class")


def _add_list_of_players(table: str) -> None:
    """Create a table with a row for a player in a class."""
    _create_table_of_a_class(
        table, sa.Column("player_id", sa.Integer(), nullable=False), _reference(table, "player_id", "players")
    )
    op.create_index(f"ix_{table}_player_id", table, ["player_id"])


def _add_pairings() -> None:
    """Create the table of pairings."""
    _create_table_of_a_class(
        "pairings",
        sa.Column("stage", sa.Text()),
        sa.Column("draw", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("slot", sa.Integer(), nullable=False),
        sa.Column("first_id", sa.Integer()),
        sa.Column("first_from", sa.Integer()),
        sa.Column("first_is_absent", sa.Boolean(), nullable=False),
        sa.Column("second_id", sa.Integer()),
        sa.Column("second_from", sa.Integer()),
        sa.Column("second_is_absent", sa.Boolean(), nullable=False),
        sa.Column("is_final", sa.Boolean(), nullable=False),
        sa.Column("table_number", sa.Integer()),
        sa.Column("match_id", sa.Integer()),
        _reference("pairings", "first_id", "players"),
        _reference("pairings", "second_id", "players"),
        _reference("pairings", "match_id", "matches"),
    )
    for column in ("first_id", "second_id", "match_id"):
        op.create_index(f"ix_pairings_{column}", "pairings", [column])
    _keep_no_samples("pairings", "stage")
