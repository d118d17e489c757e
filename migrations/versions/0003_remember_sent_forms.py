"""Remember which forms have been sent, and which players with near names are two people."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "sent_forms",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("answer", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_sent_forms_user_id")),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sent_forms")),
    )
    op.create_table(
        "distinct_players",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("one_id", sa.Integer(), nullable=False),
        sa.Column("other_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["one_id"], ["players.id"], name=op.f("fk_distinct_players_one_id")),
        sa.ForeignKeyConstraint(["other_id"], ["players.id"], name=op.f("fk_distinct_players_other_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_distinct_players")),
        sqlite_autoincrement=True,
    )
