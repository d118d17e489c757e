"""Users, tokens and the audit log."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from fastapi import APIRouter, Request

from app.api.common import Admin, AnyUser, Limit, Listing, TheArchive, TheWindow, listing
from app.http.addresses import PathId, site_url
from app.services import accounts
from app.services.accounts import NewToken, Token, User, sign_in
from app.services.core import audit
from app.services.core.fields import Id
from app.services.core.paging import page_of

router = APIRouter(tags=["Accounts"])


@dataclass(frozen=True, slots=True)
class Link:
    url: str
    expires_at: datetime


@router.get("/me")
def read_own_user(actor: AnyUser, archive: TheArchive) -> User:
    with archive.reading() as tx:
        return accounts.user(tx, actor.id or 0)


@router.post("/users", status_code=201)
def add_user(user: accounts.NewUser, actor: Admin, archive: TheArchive) -> User:
    with archive.writing(actor) as tx:
        return accounts.add_user(tx, user)


@router.get("/users", response_model=Listing[User])
def list_users(request: Request, actor: Admin, archive: TheArchive, window: TheWindow) -> Any:
    with archive.reading() as tx:
        return listing(request, page_of(accounts.users(tx, actor), window))


@router.patch("/users/{user_id}")
def correct_user(user_id: PathId, correction: accounts.UserCorrection, actor: Admin, archive: TheArchive) -> User:
    with archive.writing(actor) as tx:
        return accounts.correct_user(tx, user_id, correction)


@router.post("/users/{user_id}/password-link", status_code=201)
def add_password_link(user_id: PathId, request: Request, actor: Admin, archive: TheArchive) -> Link:
    """A link with which the user sets a password, once."""
    with archive.writing(actor) as tx:
        link = sign_in.add_password_link(tx, user_id)
    return Link(site_url(request) + link.path, link.expires_at)


@router.post("/users/{user_id}/tokens", status_code=201)
def add_token(user_id: PathId, actor: Admin, archive: TheArchive) -> NewToken:
    """The token is shown this once."""
    with archive.writing(actor) as tx:
        return accounts.add_token(tx, user_id)


@router.get("/tokens", response_model=Listing[Token])
def list_tokens(request: Request, actor: AnyUser, archive: TheArchive, window: TheWindow) -> Any:
    """All tokens for an admin, and your own for anyone else."""
    with archive.reading() as tx:
        return listing(request, page_of(accounts.tokens(tx, actor), window))


@router.delete("/tokens/{token_id}")
def revoke_token(token_id: PathId, actor: AnyUser, archive: TheArchive) -> Token:
    with archive.writing(actor) as tx:
        return accounts.revoke_token(tx, token_id)


@router.get("/audit", response_model=Listing[audit.Change])
def read_audit_log(
    request: Request,
    actor: Admin,
    archive: TheArchive,
    subject: audit.Subject | None = None,
    subject_id: Id | None = None,
    before: Id | None = None,
    limit: Limit = 100,
) -> Any:
    """Every change, newest first."""
    with archive.reading() as tx:
        page = audit.log(tx, actor, subject=subject, subject_id=subject_id, before=before, limit=limit)
    return listing(request, page)
