"""Routes for users, their tokens, and the audit log."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import Query, Request

from app.api.parameters import Limit, PageWindow
from app.api.route import api_router
from app.http.routes import PathId, site_url
from app.services import accounts
from app.services.accounts import NewToken, Token, User
from app.services.core import audit
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.listing import Page, page_of

router = api_router("Accounts")


class _LogQuery(audit.LogFilter):
    """The audit log's filter, and the size of a page."""

    limit: Limit = 100


@dataclass(frozen=True, slots=True)
class Link:
    """A link that sets a password, once."""

    url: str
    expires_at: datetime


@router.get("/me")
def read_own_user(tx: Reading, actor: Actor) -> User:
    """Return the user that your token belongs to."""
    return accounts.get_user(tx, actor.id or 0)


@router.post("/users", Permission.MANAGE_USERS, creates="/users")
def add_user(tx: Writing, user: accounts.NewUser) -> User:
    """Add a user with a role. To get in, the user then needs a password link or a token."""
    return accounts.add_user(tx, user)


@router.get("/users", Permission.MANAGE_USERS)
def list_users(tx: Reading, actor: Actor, window: PageWindow) -> Page[User]:
    """List all users."""
    return page_of(accounts.list_users(tx, actor), window)


@router.get("/users/{user_id}", Permission.MANAGE_USERS)
def read_user(tx: Reading, user_id: PathId) -> User:
    """Return one user."""
    return accounts.get_user(tx, user_id)


@router.patch("/users/{user_id}", Permission.MANAGE_USERS)
def correct_user(tx: Writing, user_id: PathId, correction: accounts.UserCorrection) -> User:
    """Change a user's name, role, club or player, or disable the user.

    Disabling ends the user's sessions and revokes their tokens.
    """
    return accounts.correct_user(tx, user_id, correction)


@router.post("/users/{user_id}/password-link", Permission.MANAGE_USERS, status_code=201, errors=(429,))
def add_password_link(
    tx: Writing, request: Request, user_id: PathId, recipient: accounts.Recipient | None = None
) -> Link:
    """Make a link with which the user sets a password, once. It replaces any earlier link.

    With an `address`, it is mailed too.
    """
    link = accounts.add_password_link(tx, user_id, recipient)
    return Link(site_url(request) + link.path, link.expires_at)


@router.post("/users/{user_id}/tokens", Permission.MANAGE_USERS, status_code=201)
def add_token(tx: Writing, user_id: PathId) -> NewToken:
    """Make a new API token for the user. It is shown only this once."""
    return accounts.add_token(tx, user_id)


@router.get("/tokens")
def list_tokens(tx: Reading, actor: Actor, window: PageWindow) -> Page[Token]:
    """List all tokens for an admin, and your own for anyone else."""
    return page_of(accounts.list_tokens(tx, actor), window)


@router.delete("/tokens/{token_id}")
def revoke_token(tx: Writing, token_id: PathId) -> Token:
    """Revoke a token, so that it stops working. Anyone may revoke their own, and an admin any."""
    return accounts.revoke_token(tx, token_id)


@router.get("/audit", Permission.READ_AUDIT)
def read_audit_log(tx: Reading, actor: Actor, query: Annotated[_LogQuery, Query()]) -> Page[audit.Change]:
    """List every change that fits the filter, newest first."""
    return audit.read_log(tx, actor, query, query.limit)
