"""Index the present ratings, and those who are not on the list, so that its top can be read without the rest."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.create_index("ix_standings_rating", "standings", ["rating"])
    op.create_index("ix_players_guest", "players", ["guest"])
    is_set = sa.text("unlisted_since IS NOT NULL")
    op.create_index(
        "ix_players_unlisted_since", "players", ["unlisted_since"], sqlite_where=is_set, postgresql_where=is_set
    )
