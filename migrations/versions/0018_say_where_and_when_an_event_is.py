"""Give an event a venue, a time at which it starts, and a link."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    for column in ("venue", "starts_at", "link"):
        op.add_column("events", sa.Column(column, sa.Text()))
    if op.get_bind().dialect.name == "postgresql":
        for column in ("venue", "link"):  # They may hold a name, which PostgreSQL must not keep as a sample.
            op.execute(f"ALTER TABLE events ALTER COLUMN {column} SET STATISTICS 0")
