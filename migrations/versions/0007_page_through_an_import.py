"""Let an import's matches be read a page at a time."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    is_set = sa.text("import_id IS NOT NULL")
    op.drop_index("ix_matches_import_id", table_name="matches")
    op.create_index(
        "ix_matches_import_id",
        "matches",
        ["import_id", "played_on", "played_second", "id"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
