"""Keep what each match gave when it was entered, how a change reached a bystander, and what an edition prints."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

_GAIN = """CASE WHEN EXISTS (
    SELECT 1 FROM checkpoints WHERE player_id = matches.{side}_id AND holds_from > matches.played_on
) THEN 0 ELSE {side}_after - {side}_before END"""


def upgrade() -> None:
    _add_gains()
    with op.batch_alter_table("statement_lines") as lines:
        lines.add_column(sa.Column("action", sa.Text()))
        lines.add_column(sa.Column("via_match_id", sa.Integer()))
        lines.create_foreign_key(op.f("fk_statement_lines_via_match_id"), "matches", ["via_match_id"], ["id"])
    op.add_column("editions", sa.Column("corrections", sa.JSON(none_as_null=True)))
    op.add_column("edition_rows", sa.Column("label", sa.Text()))
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE edition_rows ALTER COLUMN label SET STATISTICS 0")
        op.execute("ALTER TABLE editions ALTER COLUMN corrections SET STATISTICS 0")


def _add_gains() -> None:
    """Create the table of gains, and give each rated match the gains that it has today."""
    op.create_table(
        "gains",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("match_id", sa.Integer(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("winner_gain", sa.Double(), nullable=False),
        sa.Column("loser_gain", sa.Double(), nullable=False),
        sa.Column("winner_line_id", sa.Integer()),
        sa.Column("loser_line_id", sa.Integer()),
        sa.ForeignKeyConstraint(["match_id"], ["matches.id"], name=op.f("fk_gains_match_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_gains")),
        sqlite_autoincrement=True,
    )
    op.execute(
        "INSERT INTO gains (match_id, action, winner_gain, loser_gain) "
        f"SELECT matches.id, 'entered', {_GAIN.format(side='winner')}, {_GAIN.format(side='loser')} "
        "FROM matches JOIN match_ratings ON match_ratings.match_id = matches.id ORDER BY matches.id"
    )
    op.create_index("ix_gains_match_id", "gains", ["match_id", "id"])
    for column in ("winner_line_id", "loser_line_id"):
        op.create_index(f"ix_gains_{column}", "gains", [column])
