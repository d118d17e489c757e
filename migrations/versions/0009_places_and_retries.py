"""Store the places of events that are over, keep all retries in one table, and index a club's members."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_FLAGS = ("listed", "present", "main", "deciding", "title", "certain", "finished")


def upgrade() -> None:
    _add_places()
    _gather_retries()
    is_set = sa.text("club_id IS NOT NULL")
    op.create_index("ix_players_club_id", "players", ["club_id"], sqlite_where=is_set, postgresql_where=is_set)


def _add_places() -> None:
    """They start empty, and the service fills them."""
    op.create_table(
        "placed_events",
        sa.Column("event_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("last_played", sa.Date()),
        sa.Column("is_decided", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("event_id", name=op.f("pk_placed_events")),
    )
    op.create_table(
        "appearances",
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("event_id", "stage_order", "player_id")),
        *(sa.Column(name, sa.Text()) for name in ("event_class", "stage")),
        sa.Column("kind", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=name == "place") for name in ("entrants", "place", "wins", "losses")),
        *(sa.Column(name, sa.Text()) for name in ("team", "prize")),
        *(sa.Column(f"is_{name}", sa.Boolean(), nullable=False) for name in _FLAGS),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name=op.f("fk_appearances_player_id")),
        sa.PrimaryKeyConstraint("event_id", "stage_order", "player_id", name=op.f("pk_appearances")),
    )
    op.create_index(op.f("ix_appearances_player_id"), "appearances", ["player_id", "is_title", "event_id"])
    if op.get_bind().dialect.name == "postgresql":
        for column in ("event_class", "stage", "team", "prize"):
            op.execute(f"ALTER TABLE appearances ALTER COLUMN {column} SET STATISTICS 0")


def _gather_retries() -> None:
    retries = op.create_table(
        "retries",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text()),
        sa.Column("answer", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("kind", "digest", name=op.f("pk_retries")),
    )
    op.create_index(op.f("ix_retries_expires_at"), "retries", ["expires_at"])
    op.execute("INSERT INTO retries SELECT 'form', digest, NULL, answer, expires_at FROM sent_forms")
    run = op.get_bind().execute
    keys = sa.text("SELECT digest, fingerprint, match_id, answer FROM idempotency_keys").columns(answer=sa.JSON)
    reports = sa.text("SELECT key_digest, fingerprint, id FROM submissions WHERE key_digest IS NOT NULL")
    rows = [("match", digest, sent, answer | {"match_id": own}) for digest, sent, own, answer in run(keys)]
    rows += [("submission", digest, sent, {"id": own, "warnings": []}) for digest, sent, own in run(reports)]
    op.bulk_insert(retries, [dict(zip(("kind", "digest", "fingerprint", "answer"), row, strict=True)) for row in rows])
    op.drop_table("sent_forms")
    op.drop_table("idempotency_keys")
    with op.batch_alter_table("submissions") as table:
        table.drop_constraint(op.f("uq_submissions_key_digest"), type_="unique")
        table.drop_column("key_digest")
        table.drop_column("fingerprint")
