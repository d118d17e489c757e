"""Keep each player's statement, what a change has rated again, an edition's play, and other programs' ids."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_PARENTS = {"player_id": "players", "match_id": "matches", "import_id": "imports"}


def upgrade() -> None:
    op.create_table(
        "statement_lines",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("player_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("own", sa.Boolean(), nullable=False),
        *(sa.Column(name, sa.Integer()) for name in ("match_id", "import_id")),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("rating_before", "rating_after")),
        *(
            sa.ForeignKeyConstraint([key], [f"{parent}.id"], name=op.f(f"fk_statement_lines_{key}"))
            for key, parent in _PARENTS.items()
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_statement_lines")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_statement_lines_player_id", "statement_lines", ["player_id", "id"])
    brought_forward = sa.text(
        "INSERT INTO statement_lines (player_id, at, cause, own, rating_before, rating_after)"
        " SELECT id, :now, 'brought_forward', false, coalesce(start_rating, 1500), rating"
        " FROM players JOIN standings ON player_id = id WHERE last_played IS NOT NULL ORDER BY id"
    )
    op.execute(brought_forward.bindparams(sa.bindparam("now", datetime.now(UTC), sa.DateTime(timezone=True))))

    op.add_column("audit", sa.Column("rerated_from", sa.Date()))
    for name in ("play_change", "adjustment"):
        op.add_column("edition_rows", sa.Column(name, sa.Double()))
    op.add_column("edition_rows", sa.Column("is_back", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("matches", sa.Column("external_id", sa.Text()))
    is_set = sa.text("external_id IS NOT NULL")
    op.create_index("ix_matches_external_id", "matches", ["external_id"], sqlite_where=is_set, postgresql_where=is_set)
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE matches ALTER COLUMN external_id SET STATISTICS 0")
