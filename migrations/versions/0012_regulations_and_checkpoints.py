"""Keep dated regulations, turn the opening balances into checkpoints, and date the marks that keep a player off a list.

The first regulation comes from the settings, so the service adds it after the migrations.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_OPENING = ("opening_rating", "opening_matches", "opening_date", "opening_last_played")
_imports = sa.table("imports", sa.column("id"), sa.column("at"), sa.column("undone"), sa.column("receipt", sa.JSON))


def upgrade() -> None:
    op.create_table(
        "regulations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("since", sa.Date()),
        sa.Column("figures", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_regulations")),
        sa.UniqueConstraint("since", name=op.f("uq_regulations_since")),
        sqlite_autoincrement=True,
    )
    _add_checkpoints()
    _move_openings()
    with op.batch_alter_table("players") as table:
        table.drop_constraint(op.f("ck_players_opening"), type_="check")
        for name in _OPENING:
            table.drop_column(name)
        table.alter_column("start_rating", existing_type=sa.Double(), nullable=True)
        for name in ("guest_since", "guest_until", "unlisted_since"):
            table.add_column(sa.Column(name, sa.Date()))
    _give_editions_their_regulation()


def _add_checkpoints() -> None:
    op.create_table(
        "checkpoints",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("holds_from", sa.Date(), nullable=False),
        sa.Column("is_opening", sa.Boolean(), nullable=False),
        sa.Column("player_id", sa.Integer(), nullable=False),
        sa.Column("rating", sa.Double(), nullable=False),
        sa.Column("matches", sa.Integer(), nullable=False),
        sa.Column("last_played", sa.Date(), nullable=False),
        sa.Column("source", sa.Text()),
        sa.Column("import_id", sa.Integer()),
        sa.CheckConstraint("matches >= 0 AND last_played <= holds_from", name=op.f("ck_checkpoints_figures")),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name=op.f("fk_checkpoints_import_id")),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name=op.f("fk_checkpoints_player_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_checkpoints")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_checkpoints_holds_from", "checkpoints", ["holds_from"])
    op.create_index("ix_checkpoints_player_id", "checkpoints", ["player_id", "holds_from", "is_opening", "id"])
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE checkpoints ALTER COLUMN source SET STATISTICS 0")


def _move_openings() -> None:
    """A merged duplicate's has passed to the player who stays."""
    run = op.get_bind().execute
    op.execute(
        "INSERT INTO checkpoints (holds_from, is_opening, player_id, rating, matches, last_played)"
        " SELECT opening_date, true, id, opening_rating, opening_matches, opening_last_played FROM players"
        " WHERE opening_date IS NOT NULL AND merged_into IS NULL ORDER BY id"
    )
    op.execute(
        "UPDATE standings SET matches = 0, last_played = NULL"
        " WHERE player_id IN (SELECT id FROM players WHERE merged_into IS NOT NULL)"
    )
    if given := [{"player": player, "by": by} for player, by in _imports_that_gave_openings().items() if by]:
        run(sa.text("UPDATE checkpoints SET import_id = :by WHERE player_id = :player"), given)
    for import_id, receipt in run(sa.select(_imports.c.id, _imports.c.receipt)).all():
        filled = {key: [x for x in names if x not in _OPENING] for key, names in receipt.get("filled", {}).items()}
        if filled != receipt.get("filled", {}):
            run(_imports.update().where(_imports.c.id == import_id).values(receipt=receipt | {"filled": filled}))


def _imports_that_gave_openings() -> dict[int, int | None]:
    """By player. One that was corrected by hand is no longer the import's. One that a merge passed on still is."""
    run = op.get_bind().execute
    standing = sa.select(_imports.c.id, _imports.c.receipt).where(_imports.c.undone == sa.false())
    lists = {key: receipt for key, receipt in run(standing) if receipt.get("kind") == "players"}
    added = run(sa.text("SELECT id, import_id FROM players WHERE opening_date IS NOT NULL"))
    found: dict[int, int | None] = {player: import_id for player, import_id in added if import_id in lists}
    log = sa.text(
        "SELECT subject, subject_id, before, after FROM audit"
        " WHERE (subject = 'player' AND action IN ('correct', 'merge')) OR action = 'import' ORDER BY id"
    )
    for subject, key, before, after in run(log.columns(before=sa.JSON, after=sa.JSON)):
        if subject == "import":
            filled: dict[str, Any] = lists.get(key, {}).get("filled", {})
            found |= {int(player): key for player, names in filled.items() if "opening_date" in names}
        elif "merged_into" in after:
            if before.get("opening") and not found.get(key):
                found[after["merged_into"]] = None
        elif before.get("opening") != after.get("opening"):
            found[key] = found.get(after.get("duplicate_id"))
    return found


def _give_editions_their_regulation() -> None:
    """The figures that are left out are the defaults, which held until now."""
    run = op.get_bind().execute
    op.add_column("editions", sa.Column("regulation", sa.JSON(none_as_null=True)))
    editions = sa.table("editions", sa.column("id"), sa.column("regulation", sa.JSON))
    start = run(sa.text("SELECT start_rating FROM players ORDER BY id LIMIT 1")).scalar()
    for key, least, years in run(sa.text("SELECT id, min_matches, active_years FROM editions")).all():
        figures = {"start_rating": 1500.0 if start is None else start, "min_matches": least, "active_years": years}
        run(editions.update().where(editions.c.id == key).values(regulation=figures))
    with op.batch_alter_table("editions") as table:
        table.alter_column("regulation", existing_type=sa.JSON(), nullable=False)
        table.drop_column("min_matches")
        table.drop_column("active_years")
