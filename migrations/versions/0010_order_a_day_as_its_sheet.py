"""Let the matches of a day that have no time stand in another order than that of their ids."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    with op.batch_alter_table("matches") as table:
        table.drop_constraint(op.f("ck_matches_moment"), type_="check")
        table.create_check_constraint(op.f("ck_matches_moment"), "played_on >= '1970-01-01' AND played_second < 86400")
