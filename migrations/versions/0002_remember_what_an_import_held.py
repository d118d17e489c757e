"""Remember what an import held, what it changed, and whom its names meant."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def _refers(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=op.f(f"fk_{table}_{column}"))


def upgrade() -> None:
    op.create_table(
        "import_claims",
        sa.Column("import_id", sa.Integer(), nullable=False),
        sa.Column("first_match_id", sa.Integer(), nullable=False),
        sa.Column("last_match_id", sa.Integer(), nullable=False),
        _refers("import_claims", "import_id", "imports"),
        _refers("import_claims", "first_match_id", "matches"),
        _refers("import_claims", "last_match_id", "matches"),
        sa.PrimaryKeyConstraint("import_id", "first_match_id", name=op.f("pk_import_claims")),
    )
    op.create_table(
        "remembered_names",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("reporter_id", sa.Integer()),
        sa.Column("reporter_club_id", sa.Integer()),
        sa.Column("import_id", sa.Integer()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("player_id", sa.Integer(), nullable=False),
        _refers("remembered_names", "reporter_id", "users"),
        _refers("remembered_names", "reporter_club_id", "clubs"),
        _refers("remembered_names", "import_id", "imports"),
        _refers("remembered_names", "player_id", "players"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_remembered_names")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_remembered_names_player_id"), "remembered_names", ["player_id"])
    op.add_column("players", sa.Column("removed", sa.Boolean(), nullable=False, server_default=sa.false()))
    with op.batch_alter_table("audit") as audit:
        audit.add_column(sa.Column("import_id", sa.Integer()))
        audit.create_foreign_key(op.f("fk_audit_import_id"), "imports", ["import_id"], ["id"])
    # All that one transaction writes bears the same moment.
    op.execute(
        "UPDATE audit SET import_id = (SELECT min(id) FROM imports WHERE imports.at = audit.at)"
        " WHERE subject IN ('club', 'event', 'import')"
    )
    _make_keys_blind_to_width()


def _make_keys_blind_to_width() -> None:
    def plain(key: str) -> str:
        return re.sub(r"(?<=.) ?\( ?", " (", key.translate(_FULL_WIDTH)).replace(" )", ")") if key else key

    connection = op.get_bind()
    for player_id, *keys in connection.execute(sa.text("SELECT id, name_key, search_key FROM players")).all():
        if any(letter == "(" or ord(letter) in _FULL_WIDTH for letter in keys[0]):
            change = sa.text("UPDATE players SET name_key = :name, search_key = :search WHERE id = :id")
            connection.execute(change, {"id": player_id, "name": plain(keys[0]), "search": plain(keys[1])})
