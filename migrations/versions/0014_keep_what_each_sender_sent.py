"""Keep the versions of a match that a club's sheet or program has sent.

The table starts empty. A sender that has no version yet is compared with the match as it was first entered.
"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

_PARENTS = {
    "match_id": "matches",
    "club_id": "clubs",
    "import_id": "imports",
    "winner_id": "players",
    "loser_id": "players",
}
_MAY_HOLD_A_NAME = ("round", "event_class", "stage", "external_id", "winner_digest", "loser_digest")


def upgrade() -> None:
    op.create_table(
        "sent_versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("match_id", sa.Integer(), nullable=False),
        sa.Column("club_id", sa.Integer()),
        sa.Column("import_id", sa.Integer()),
        sa.Column("event_id", sa.Integer()),
        sa.Column("winner_id", sa.Integer(), nullable=False),
        sa.Column("loser_id", sa.Integer(), nullable=False),
        sa.Column("winner_digest", sa.Text()),
        sa.Column("loser_digest", sa.Text()),
        sa.Column("rest_digest", sa.Text(), nullable=False),
        sa.Column("played_on", sa.Date(), nullable=False),
        sa.Column("played_second", sa.Integer(), nullable=False),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("winner_score", sa.Integer()),
        sa.Column("loser_score", sa.Integer()),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("rated", sa.Boolean(), nullable=False),
        sa.Column("voided", sa.Boolean(), nullable=False),
        sa.Column("round", sa.Text()),
        sa.Column("event_class", sa.Text()),
        sa.Column("stage", sa.Text()),
        sa.Column("sheet", sa.JSON(none_as_null=True)),
        sa.Column("external_id", sa.Text()),
        *(
            sa.ForeignKeyConstraint([key], [f"{parent}.id"], name=op.f(f"fk_sent_versions_{key}"))
            for key, parent in _PARENTS.items()
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sent_versions")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_sent_versions_match_id", "sent_versions", ["match_id"])
    op.create_index("ix_sent_versions_played_on", "sent_versions", ["played_on"])
    is_set = sa.text("external_id IS NOT NULL")
    op.create_index(
        "ix_sent_versions_external_id", "sent_versions", ["external_id"], sqlite_where=is_set, postgresql_where=is_set
    )
    if op.get_bind().dialect.name == "postgresql":
        for name in _MAY_HOLD_A_NAME:
            op.execute(f"ALTER TABLE sent_versions ALTER COLUMN {name} SET STATISTICS 0")
