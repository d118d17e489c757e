"""Users, tokens and the audit log."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from fastapi import Query, Request, Response

from app.api.common import AnyUser, Limit, Listing, TheArchive, TheWindow, api_router, listing, needs
from app.api.conditions import Versions, tagged
from app.api.openapi import errors
from app.http.addresses import PathId, site_url
from app.services import accounts
from app.services.accounts import NewToken, Token, User
from app.services.core import audit
from app.services.core.actors import Actor, Permission
from app.services.core.paging import page_of

router = api_router("Accounts")
MayManageUsers = Annotated[Actor, needs(Permission.MANAGE_USERS)]
MayReadAudit = Annotated[Actor, needs(Permission.READ_AUDIT)]


class _LogQuery(audit.LogFilter):
    limit: Limit = 100


@dataclass(frozen=True, slots=True)
class Link:
    url: str
    expires_at: datetime


@router.get("/me", responses=errors(401, 403))
def read_own_user(actor: AnyUser, archive: TheArchive, response: Response) -> User:
    with archive.reading() as tx:
        return tagged(response, accounts.user(tx, actor.id or 0))


@router.post("/users", status_code=201, responses=errors(401, 403, 409, 413, 422))
def add_user(user: accounts.NewUser, actor: MayManageUsers, archive: TheArchive) -> User:
    with archive.writing(actor) as tx:
        return accounts.add_user(tx, user)


@router.get("/users", response_model=Listing[User], responses=errors(401, 403, 422))
def list_users(request: Request, actor: MayManageUsers, archive: TheArchive, window: TheWindow) -> Any:
    with archive.reading() as tx:
        return listing(request, page_of(accounts.users(tx, actor), window))


@router.get("/users/{user_id}", responses=errors(401, 403, 404, 422))
def read_user(user_id: PathId, _: MayManageUsers, archive: TheArchive, response: Response) -> User:
    with archive.reading() as tx:
        return tagged(response, accounts.user(tx, user_id))


@router.patch("/users/{user_id}", responses=errors(401, 403, 404, 409, 412, 413, 422))
def correct_user(
    user_id: PathId,
    correction: accounts.UserCorrection,
    actor: MayManageUsers,
    archive: TheArchive,
    response: Response,
    versions: Versions,
) -> User:
    with archive.writing(actor) as tx:
        return tagged(response, accounts.correct_user(tx, user_id, correction, versions=versions))


@router.post("/users/{user_id}/password-link", status_code=201, responses=errors(401, 403, 404, 409, 422))
def add_password_link(user_id: PathId, request: Request, actor: MayManageUsers, archive: TheArchive) -> Link:
    """A link with which the user sets a password, once."""
    with archive.writing(actor) as tx:
        link = accounts.add_password_link(tx, user_id)
    return Link(site_url(request) + link.path, link.expires_at)


@router.post("/users/{user_id}/tokens", status_code=201, responses=errors(401, 403, 404, 409, 422))
def add_token(user_id: PathId, actor: MayManageUsers, archive: TheArchive) -> NewToken:
    """The token is shown this once."""
    with archive.writing(actor) as tx:
        return accounts.add_token(tx, user_id)


@router.get("/tokens", response_model=Listing[Token], responses=errors(401, 403, 422))
def list_tokens(request: Request, actor: AnyUser, archive: TheArchive, window: TheWindow) -> Any:
    """All tokens for an admin, and your own for anyone else."""
    with archive.reading() as tx:
        return listing(request, page_of(accounts.tokens(tx, actor), window))


@router.delete("/tokens/{token_id}", responses=errors(401, 403, 404, 409, 422))
def revoke_token(token_id: PathId, actor: AnyUser, archive: TheArchive) -> Token:
    with archive.writing(actor) as tx:
        return accounts.revoke_token(tx, token_id)


@router.get("/audit", response_model=Listing[audit.Change], responses=errors(401, 403, 404, 422))
def read_audit_log(
    request: Request, actor: MayReadAudit, archive: TheArchive, query: Annotated[_LogQuery, Query()]
) -> Any:
    """Every change, newest first."""
    with archive.reading() as tx:
        return listing(request, audit.log(tx, actor, query, query.limit))
