"""API tokens. A token is shown once, and only its digest is stored."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, select

from app.db import tables
from app.faults import fault
from app.services.accounts.register import active_user
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.secrets import digest, new_secret


@dataclass(frozen=True)
class Token:
    id: int
    user_id: int
    user: str
    created_at: datetime
    revoked_at: datetime | None
    expires_at: datetime | None


@dataclass(frozen=True)
class NewToken(Token):
    token: str


def _tokens(tx: Reading, *which: ColumnElement[bool]) -> list[Token]:
    query = (
        select(
            tables.tokens.c.id,
            tables.tokens.c.user_id,
            tables.users.c.name,
            tables.tokens.c.created_at,
            tables.tokens.c.revoked_at,
            tables.tokens.c.expires_at,
        )
        .join(tables.users)
        .where(*which)
    )
    return [Token(*row) for row in tx.db.execute(query.order_by(tables.tokens.c.id))]


def tokens(tx: Reading, reader: Actor) -> list[Token]:
    """All tokens for an admin, and their own for anyone else."""
    return _tokens(tx) if reader.may(Permission.MANAGE_USERS) else _tokens(tx, tables.tokens.c.user_id == reader.id)


def add_token(tx: Writing, user_id: int, expires_at: datetime | None = None) -> NewToken:
    tx.actor.authorise(Permission.MANAGE_USERS)
    active_user(tx, user_id)
    secret = f"nbf_{new_secret()}"
    token_id = tx.insert(
        tables.tokens, user_id=user_id, digest=digest(secret), created_at=tx.now, expires_at=expires_at
    )
    audit.note(tx, Action.ADD_TOKEN, "user", user_id, after={"token_id": token_id})
    return NewToken(**vars(_tokens(tx, tables.tokens.c.id == token_id)[0]), token=secret)


def revoke_token(tx: Writing, token_id: int) -> Token:
    """Anyone may revoke their own token."""
    token = tx.row(tables.tokens, token_id, fault("unknown_token", "There is no token with id {id}.", id=token_id))
    if token.user_id != tx.actor.id:
        tx.actor.authorise(Permission.MANAGE_USERS)
    if token.revoked_at is None:
        tx.update(tables.tokens, token_id, revoked_at=tx.now)
        audit.note(tx, Action.REVOKE_TOKEN, "user", token.user_id, before={"token_id": token_id})
    return _tokens(tx, tables.tokens.c.id == token_id)[0]
