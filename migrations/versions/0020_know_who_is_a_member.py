"""Give a player the last year that is paid for, and let an event be for members."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("players", sa.Column("member_through", sa.Integer()))
    op.add_column("events", sa.Column("for_members", sa.Boolean(), server_default=sa.false(), nullable=False))
