"""Store whose a dispute is and how it was settled, which club made a change, and what must expire or be forgotten."""

import logging
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_MOMENT = sa.DateTime(timezone=True)
_RESULT = ("played_on", "winner", "loser", "length", "winner_score", "loser_score", "outcome", "rated")
_MAY_HOLD_A_NAME = {
    "aliases": "alias",
    "audit": "reason",
    "clubs": "name name_key",
    "disputes": "reason answer",
    "edition_rows": "name club",
    "editions": "title",
    "entered_places": "team prize",
    "entered_stages": "event_class stage",
    "events": "name",
    "frozen_scores": "name",
    "hand_points": "reason",
    "matches": "round event_class stage",
    "merged_clubs": "name_key",
    "players": "name name_key search_key member_number country",
    "remembered_names": "name",
    "series": "name event_class",
    "submissions": "reason",
    "transcripts": "content",
    "uploads": "file_name content",
    "users": "name name_key",
}

audit = sa.table(
    "audit",
    *map(sa.column, ("id", "user_id", "action", "subject", "subject_id", "reason", "club_id")),
    *(sa.column("at", _MOMENT), sa.column("before", sa.JSON), sa.column("after", sa.JSON)),
)
a = audit.c


def upgrade() -> None:
    _add_tables()
    _give_changes_their_club()
    _give_logins_their_club()
    _settle_disputes()
    _let_the_first_token_expire()
    _keep_names_out_of_statistics()


def _add_tables() -> None:
    op.create_table(
        "backup_failures",
        sa.Column("at", _MOMENT, nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("at", name=op.f("pk_backup_failures")),
    )
    op.create_table(
        "forgotten_names",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_forgotten_names")),
    )
    op.create_table(
        "known_browsers",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("expires_at", _MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_known_browsers_user_id")),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_known_browsers")),
    )
    op.create_table(
        "exceptions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("event_id", sa.Integer(), nullable=False),
        sa.Column("player_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["event_id"], ["events.id"], name=op.f("fk_exceptions_event_id")),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name=op.f("fk_exceptions_player_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exceptions")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_exceptions_event_id", "exceptions", ["event_id"])


def _rows(query: Any) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query) if isinstance(query, str) else query))


def _give_changes_their_club() -> None:
    """The user's club at the time, which the log of users tells. A match was recorded for its reporting club."""
    with op.batch_alter_table("audit") as table:
        table.add_column(sa.Column("club_id", sa.Integer(), nullable=True))
        table.create_foreign_key(op.f("fk_audit_club_id"), "clubs", ["club_id"], ["id"])
    op.execute(
        "UPDATE audit SET club_id = (SELECT club_id FROM users WHERE users.id = audit.user_id)"
        " WHERE subject IN ('match', 'import')"
    )
    present = dict(_rows("SELECT id, id FROM clubs UNION SELECT id, club_id FROM merged_clubs"))
    for entry in _rows(sa.select(audit).where(a.subject == "user", a.action == "correct").order_by(a.id.desc())):
        earlier = a.user_id == entry.subject_id, a.id < entry.id, a.subject.in_(["match", "import"])
        op.execute(audit.update().where(*earlier).values(club_id=present.get(entry.before["club_id"])))
    op.execute(
        "UPDATE audit SET club_id = (SELECT reporter_club_id FROM matches WHERE matches.id = audit.subject_id)"
        " WHERE subject = 'match' AND action IN ('record', 'confirm') AND (action = 'record' OR club_id IS NULL)"
    )


def _give_logins_their_club() -> None:
    """The club whose secretary first invited the player. Any other login is left to the admins."""
    op.execute(
        """
        UPDATE users SET club_id = (
            SELECT CASE WHEN inviter.role = 'secretary' THEN inviter.club_id END
            FROM audit LEFT JOIN users AS inviter ON inviter.id = audit.user_id
            WHERE subject = 'user' AND subject_id = users.id AND action = 'add'
        ) WHERE role = 'player' AND club_id IS NULL
        """
    )


def _settle_disputes() -> None:
    """Each keeps the state that it was shown with, and the reason of the change that settled it."""
    op.add_column("disputes", sa.Column("opponent_id", sa.Integer(), nullable=True))
    op.add_column("disputes", sa.Column("state", sa.Text(), nullable=True))
    staying = dict(_rows("SELECT id, coalesce(merged_into, id) FROM players"))
    raised = dict(_rows("SELECT subject_id, id FROM audit WHERE subject = 'dispute' AND action = 'dispute'"))
    for dispute in _rows(
        "SELECT disputes.id, match_id, player_id, answer, winner_id, loser_id, voided"
        " FROM disputes JOIN matches ON matches.id = match_id"
    ):
        since = a.subject == "match", a.subject_id == dispute.match_id, a.id > raised.get(dispute.id, 0)
        later = [each for each in _rows(sa.select(audit).where(*since).order_by(a.id)) if each.before]
        sides = [later[0].before[side] for side in ("winner", "loser")] if later else dispute[4:6]
        others = [staying[each] for each in sides if staying[each] != dispute.player_id]
        voidings = [each.reason for each in later if each.action == "void"]
        corrections = [
            each.reason
            for each in later
            if each.action == "correct" and any(each.before[name] != each.after[name] for name in _RESULT)
        ]
        if dispute.answer is not None:
            state, answer = "answered", dispute.answer
        elif dispute.voided:
            state, answer = "voided", next(reversed(voidings), None)
        else:
            state, answer = ("corrected", corrections[0]) if corrections else ("open", None)
        settled = {
            "opponent_id": others[0] if len(others) == 1 else dispute.player_id,
            "state": state,
            "answer": answer,
        }
        update = "UPDATE disputes SET opponent_id = :opponent_id, state = :state, answer = :answer WHERE id = :id"
        op.get_bind().execute(sa.text(update), settled | {"id": dispute.id})
    with op.batch_alter_table("disputes") as table:
        table.alter_column("opponent_id", existing_type=sa.Integer(), nullable=False)
        table.alter_column("state", existing_type=sa.Text(), nullable=False)
        table.create_foreign_key(op.f("fk_disputes_opponent_id"), "players", ["opponent_id"], ["id"])
        table.create_check_constraint(op.f("ck_disputes_state"), "state IN ('open', 'answered', 'corrected', 'voided')")


def _let_the_first_token_expire() -> None:
    """It was printed to the log. It is the one that was made at the same moment as the first admin's link."""
    op.add_column("tokens", sa.Column("expires_at", _MOMENT, nullable=True))
    tokens = sa.table("tokens", *map(sa.column, ("id", "created_at", "revoked_at")), sa.column("expires_at", _MOMENT))
    with_link = sa.select(a.at).where(a.action == "add_password_link", a.user_id.is_(None))
    first = tokens.c.id == 1, tokens.c.revoked_at.is_(None), tokens.c.created_at.in_(with_link)
    if (
        op.get_bind()
        .execute(tokens.update().where(*first).values(expires_at=datetime.now(UTC) + timedelta(3)))
        .rowcount
    ):
        logging.getLogger("nbf.database").warning(
            "The token that was printed at the first start stops working in three days. "
            "If a program uses it, give that program a new one from `nbf-rating token add`."
        )


def _keep_names_out_of_statistics() -> None:
    """PostgreSQL's samples would outlive an anonymising. Stating a column's type again drops those that it has."""
    if op.get_bind().dialect.name == "postgresql":
        for table, columns in _MAY_HOLD_A_NAME.items():
            for column in columns.split():
                kind = "bytea" if column == "content" else "text"
                op.execute(f"ALTER TABLE {table} ALTER {column} TYPE {kind}, ALTER {column} SET STATISTICS 0")
