"""Keep a class's forms, entrants, byes and title, and prizes without a player. All places are derived anew."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_PARENTS = {"event_id": "events", "player_id": "players", "import_id": "imports"}
_MAY_HOLD_A_NAME = {
    "declared_stages": ("event_class", "stage"),
    "entrants": ("event_class",),
    "byes": ("event_class", "stage", "round"),
    "titles": ("event_class", "title"),
    "appearances": ("honour",),
    "edition_rows": ("title",),
}
"""PostgreSQL is to keep no samples of these, since anonymising cannot reach them."""


def _create(name: str, *own: sa.Column[Any]) -> None:
    columns: list[sa.Column[Any]] = [
        sa.Column("event_id", sa.Integer(), nullable=False),
        sa.Column("event_class", sa.Text()),
        *own,
    ]
    keys = [each.name for each in columns if each.name in _PARENTS]
    op.create_table(
        name,
        sa.Column("id", sa.Integer(), nullable=False),
        *columns,
        *(sa.ForeignKeyConstraint([key], [f"{_PARENTS[key]}.id"], name=op.f(f"fk_{name}_{key}")) for key in keys),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{name}")),
        sqlite_autoincrement=True,
    )
    for key in (each for each in keys if each != "import_id"):
        op.create_index(f"ix_{name}_{key}", name, [key])


def upgrade() -> None:
    _create(
        "declared_stages",
        *(sa.Column(name, sa.Text()) for name in ("stage", "kind", "form")),
        sa.Column("finished", sa.Boolean(), nullable=False),
    )
    _create("entrants", sa.Column("player_id", sa.Integer(), nullable=False))
    _create(
        "byes",
        *(sa.Column(name, sa.Text()) for name in ("stage", "round")),
        sa.Column("player_id", sa.Integer(), nullable=False),
        sa.Column("is_absent", sa.Boolean(), nullable=False),
        sa.Column("import_id", sa.Integer()),
    )
    _create("titles", *(sa.Column(name, sa.Text(), nullable=False) for name in ("title", "symbol")))
    with op.batch_alter_table("entered_places", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.alter_column("player_id", existing_type=sa.Integer(), nullable=True)
    op.execute("DELETE FROM appearances")
    op.execute("DELETE FROM placed_events")
    op.drop_column("appearances", "is_certain")
    for table_name, names in (("appearances", ("honour", "symbol")), ("edition_rows", ("symbol", "title"))):
        for name in names:
            op.add_column(table_name, sa.Column(name, sa.Text()))
    for table_name, labels in _MAY_HOLD_A_NAME.items() if op.get_bind().dialect.name == "postgresql" else ():
        for name in labels:
            op.execute(f'ALTER TABLE {table_name} ALTER COLUMN "{name}" SET STATISTICS 0')
