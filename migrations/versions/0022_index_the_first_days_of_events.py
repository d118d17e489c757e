"""Index the events' first days, so that the newest can be read without the rest."""

from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.create_index("ix_events_starts_on", "events", ["starts_on", "id"])
