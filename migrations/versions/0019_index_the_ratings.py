"""Index the present ratings, so that the top of the list can be read without the rest."""

from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.create_index("ix_standings_rating", "standings", ["rating"])
