"""Keep entered places, and the ids of merged events and clubs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "merged_clubs",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name_key", sa.Text(), nullable=False),
        sa.Column("club_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["club_id"], ["clubs.id"], name=op.f("fk_merged_clubs_club_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_merged_clubs")),
    )
    op.create_table(
        "entered_stages",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("event_id", sa.Integer(), nullable=False),
        sa.Column("event_class", sa.Text(), nullable=True),
        sa.Column("stage", sa.Text(), nullable=True),
        sa.Column("entrants", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["event_id"], ["events.id"], name=op.f("fk_entered_stages_event_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_entered_stages")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_entered_stages_event_id", "entered_stages", ["event_id"])
    op.create_table(
        "merged_events",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("event_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["event_id"], ["events.id"], name=op.f("fk_merged_events_event_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_merged_events")),
    )
    op.create_table(
        "entered_places",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("stage_id", sa.Integer(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("player_id", sa.Integer(), nullable=False),
        sa.Column("team", sa.Text(), nullable=True),
        sa.Column("prize", sa.Text(), nullable=True),
        sa.CheckConstraint("place >= 1", name=op.f("ck_entered_places_place")),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name=op.f("fk_entered_places_player_id")),
        sa.ForeignKeyConstraint(["stage_id"], ["entered_stages.id"], name=op.f("fk_entered_places_stage_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_entered_places")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_entered_places_player_id", "entered_places", ["player_id"])
    op.create_index("ix_entered_places_stage_id", "entered_places", ["stage_id"])
