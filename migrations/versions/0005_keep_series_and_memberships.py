"""Keep series, former clubs, countries and guests."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "series",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("since", sa.Date(), nullable=False),
        sa.Column("until", sa.Date(), nullable=False),
        sa.Column("club_id", sa.Integer(), nullable=True),
        sa.Column("event_class", sa.Text(), nullable=True),
        sa.Column("rule", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.CheckConstraint("since <= until", name=op.f("ck_series_dates")),
        sa.ForeignKeyConstraint(["club_id"], ["clubs.id"], name=op.f("fk_series_club_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_series")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "former_clubs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("player_id", sa.Integer(), nullable=False),
        sa.Column("club_id", sa.Integer(), nullable=True),
        sa.Column("until", sa.Date(), nullable=False),
        sa.ForeignKeyConstraint(["club_id"], ["clubs.id"], name=op.f("fk_former_clubs_club_id")),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name=op.f("fk_former_clubs_player_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_former_clubs")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_former_clubs_player_id", "former_clubs", ["player_id"])
    op.create_table(
        "frozen_scores",
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("player_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("scores", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name=op.f("fk_frozen_scores_player_id")),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name=op.f("fk_frozen_scores_series_id")),
        sa.PrimaryKeyConstraint("series_id", "player_id", name=op.f("pk_frozen_scores")),
    )
    op.create_index("ix_frozen_scores_player_id", "frozen_scores", ["player_id"])
    op.create_table(
        "hand_points",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("player_id", sa.Integer(), nullable=False),
        sa.Column("points", sa.Double(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("entered_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("taken_back", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name=op.f("fk_hand_points_player_id")),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name=op.f("fk_hand_points_series_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_hand_points")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_hand_points_player_id", "hand_points", ["player_id"])
    op.create_index("ix_hand_points_series_id", "hand_points", ["series_id"])
    op.create_table(
        "series_events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("event_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["event_id"], ["events.id"], name=op.f("fk_series_events_event_id")),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name=op.f("fk_series_events_series_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_series_events")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_series_events_series_id", "series_events", ["series_id"])
    op.add_column("players", sa.Column("country", sa.Text(), nullable=True))
    op.add_column("players", sa.Column("guest", sa.Boolean(), server_default=sa.false(), nullable=False))
