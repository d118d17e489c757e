"""Add mail, notices, sign-ins that stay, the federation's own texts, and the role `backup`."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_INSTANT = sa.DateTime(timezone=True)
_MAY_HOLD_A_NAME = {
    "federation": ("name", "contact", "privacy_nb", "privacy_en"),
    "mail_preferences": ("address", "unconfirmed_address"),
    "outgoing_mail": ("address",),
    "password_links": ("mailed_to",),
}


def upgrade() -> None:
    with op.batch_alter_table("users") as users:
        users.drop_constraint(op.f("ck_users_role"), type_="check")
        users.create_check_constraint(
            op.f("ck_users_role"), "role IN ('admin', 'secretary', 'editor', 'player', 'backup')"
        )
    _add_federation()
    _add_notices()
    _add_mail()
    _number_sessions()
    if op.get_bind().dialect.name == "postgresql":
        for table, columns in _MAY_HOLD_A_NAME.items():
            for column in columns:
                op.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STATISTICS 0")


def _reference(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    """Return the foreign key from a column of `table` to the id of `parent`."""
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=op.f(f"fk_{table}_{column}"))


def _add_federation() -> None:
    """Create the table of the federation's name, contact and privacy text."""
    op.create_table(
        "federation",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("contact", sa.Text()),
        sa.Column("privacy_nb", sa.Text()),
        sa.Column("privacy_en", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_federation")),
        sqlite_autoincrement=True,
    )


def _add_notices() -> None:
    """Create the table of players' notices."""
    op.create_table(
        "notices",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("player_id", sa.Integer(), nullable=False),
        sa.Column("match_id", sa.Integer(), nullable=False),
        sa.Column("dispute_id", sa.Integer()),
        sa.Column("had_won", sa.Boolean()),
        _reference("notices", "player_id", "players"),
        _reference("notices", "match_id", "matches"),
        _reference("notices", "dispute_id", "disputes"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_notices")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_notices_player_id", "notices", ["player_id"])


def _add_mail() -> None:
    """Create the tables of addresses and of outgoing mail, and let a password link say where it was mailed."""
    op.create_table(
        "mail_preferences",
        sa.Column("user_id", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("address", sa.Text()),
        sa.Column("unconfirmed_address", sa.Text()),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("wants_notices", sa.Boolean(), nullable=False),
        _reference("mail_preferences", "user_id", "users"),
        sa.PrimaryKeyConstraint("user_id", name=op.f("pk_mail_preferences")),
    )
    op.create_table(
        "address_links",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("expires_at", _INSTANT, nullable=False),
        _reference("address_links", "user_id", "users"),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_address_links")),
    )
    op.create_table(
        "outgoing_mail",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("asked_by", sa.Integer()),
        sa.Column("address", sa.Text()),
        sa.Column("language", sa.Text()),
        sa.Column("queued_at", _INSTANT, nullable=False),
        sa.Column("next_try_at", _INSTANT),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("sent_at", _INSTANT),
        sa.Column("failure", sa.Text()),
        _reference("outgoing_mail", "user_id", "users"),
        _reference("outgoing_mail", "asked_by", "users"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_outgoing_mail")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_outgoing_mail_next_try_at", "outgoing_mail", ["next_try_at"])
    op.add_column("password_links", sa.Column("mailed_to", sa.Text()))


def _number_sessions() -> None:
    """Make the table of sessions anew, with an id and what a user needs to tell them apart. Nobody is signed out."""
    op.execute("CREATE TABLE earlier_sessions AS SELECT digest, user_id, expires_at FROM sessions")
    op.drop_table("sessions")
    op.create_table(
        "sessions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("expires_at", _INSTANT, nullable=False),
        sa.Column("stays", sa.Boolean(), nullable=False),
        sa.Column("device", sa.Text()),
        sa.Column("started_at", _INSTANT),
        sa.Column("last_used_at", _INSTANT),
        _reference("sessions", "user_id", "users"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sessions")),
        sa.UniqueConstraint("digest", name=op.f("uq_sessions_digest")),
        sqlite_autoincrement=True,
    )
    op.execute(
        "INSERT INTO sessions (digest, user_id, expires_at, stays) "
        "SELECT digest, user_id, expires_at, false FROM earlier_sessions"
    )
    op.drop_table("earlier_sessions")
