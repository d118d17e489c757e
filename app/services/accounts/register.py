"""Users and their API tokens. A token is shown once, and only its digest is stored."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime

from pydantic import Field, StrictBool
from sqlalchemy import ColumnElement, Row, bindparam, func, select

from app.db import tables as t
from app.db.prepared import Prepared
from app.db.rows import TokenRow, UserRow
from app.faults import ConflictError, NotFoundError, UnauthenticatedError, excerpt, fault, refuse_errors
from app.names import label_key, norwegian_order
from app.services import clubs
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.fields import Id, Input, Label, parse
from app.services.core.secrets import digest, new_secret
from app.services.core.versions import Versions, require_version, version_of


class NewUser(Input):
    name: Label = Field(examples=["kari"])
    role: Role = Field(examples=["secretary"])
    club_id: Id | None = Field(default=None, examples=[1])


class UserCorrection(Input):
    """Disabling a user ends their sessions and revokes their tokens."""

    role: Role | None = None
    club_id: Id | None = None
    disabled: StrictBool | None = None


@dataclass(frozen=True, slots=True)
class User:
    id: int
    name: str
    role: Role
    club_id: int | None
    club: str | None
    disabled: bool
    has_password: bool

    @property
    def version(self) -> int:
        return version_of(self.name, self.role.value, self.club_id, self.disabled)


@dataclass(frozen=True)
class Token:
    id: int
    user_id: int
    user: str
    created_at: datetime
    revoked_at: datetime | None


@dataclass(frozen=True)
class NewToken(Token):
    token: str


u, k = t.users.c, t.tokens.c
ACTORS = select(u.id, u.name, u.role, u.club_id).where(~u.disabled)
_BY_TOKEN = Prepared(ACTORS.join(t.tokens).where(k.digest == bindparam("digest"), k.revoked_at.is_(None)))


def actor_of(row: Row[int, str, str, int | None]) -> Actor:
    user_id, name, role, club_id = row
    return Actor(user_id, name, Role(role), club_id)


def authenticate(archive: Archive, token: str) -> Actor:
    if rows := archive.database.query_once(_BY_TOKEN, {"digest": digest(token)}):
        return actor_of(rows[0])
    raise UnauthenticatedError(fault("invalid_token", "The token is unknown or revoked. Ask an admin for a new one."))


def _users(tx: Reading, *which: ColumnElement[bool]) -> list[User]:
    rows = tx.db.execute(select(t.users, t.clubs.c.name.label("club")).outerjoin(t.clubs).where(*which))
    found = [_user(UserRow.of(row), row.club) for row in rows]
    return sorted(found, key=lambda user: norwegian_order(user.name))


def _user(r: UserRow, club: str | None) -> User:
    return User(r.id, r.name, Role(r.role), r.club_id, club, r.disabled, bool(r.password_hash))


def users(tx: Reading, reader: Actor) -> list[User]:
    reader.authorise(Permission.MANAGE_USERS)
    return _users(tx)


def has_users(tx: Reading) -> bool:
    return bool(tx.db.scalar(select(func.count()).select_from(t.users)))


def user(tx: Reading, user_id: int) -> User:
    if found := _users(tx, u.id == user_id):
        return found[0]
    raise NotFoundError(fault("unknown_user", "There is no user with id {id}.", id=user_id))


def user_named(tx: Reading, name: str) -> User:
    if found := _users(tx, u.name_key == label_key(excerpt(name, 200))):
        return found[0]
    raise NotFoundError(fault("unknown_user", "There is no user named “{name}”.", name=excerpt(name)))


def active_user(tx: Reading, user_id: int) -> User:
    if (found := user(tx, user_id)).disabled:
        raise ConflictError(fault("user_disabled", "{name} is disabled. Enable the user first.", name=found.name))
    return found


def add_user(tx: Writing, new: NewUser) -> User:
    tx.actor.authorise(Permission.MANAGE_USERS)
    refuse_errors(clubs.check_exists(tx, new.club_id))
    if _users(tx, u.name_key == label_key(new.name)):
        raise ConflictError(fault("name_taken", "There is already a user named {name}.", field="name", name=new.name))
    values = new.model_dump(mode="json")
    user_id = tx.add(
        UserRow(
            0, new.name, label_key(new.name), new.role.value, clubs.present_id(tx, new.club_id), None, disabled=False
        )
    )
    audit.note(tx, Action.ADD, "user", user_id, after=values)
    return user(tx, user_id)


def correct_user(tx: Writing, user_id: int, correction: UserCorrection, *, versions: Versions = None) -> User:
    tx.actor.authorise(Permission.MANAGE_USERS)
    before = user(tx, user_id)
    require_version(before.version, versions)
    kept = {"name": before.name, "role": before.role, "club_id": before.club_id}
    new = parse(NewUser, kept | correction.model_dump(exclude_unset=True, exclude={"disabled"}))
    refuse_errors(clubs.check_exists(tx, new.club_id))
    disabled = before.disabled if correction.disabled is None else correction.disabled
    tx.update(t.users, user_id, role=new.role.value, club_id=clubs.present_id(tx, new.club_id), disabled=disabled)
    if before.role is Role.ADMIN and not _users(tx, u.role == Role.ADMIN.value, ~u.disabled):
        raise ConflictError(fault("last_admin", "This is the only admin. Make another user an admin first."))
    if disabled:
        tx.db.execute(t.tokens.update().where(k.user_id == user_id, k.revoked_at.is_(None)), {"revoked_at": tx.now})
        end_sessions(tx, user_id)
    after = user(tx, user_id)
    audit.note(tx, Action.CORRECT, "user", user_id, before=asdict(before), after=asdict(after))
    return after


def end_sessions(tx: Writing, user_id: int) -> None:
    """Sign a user out everywhere, and cancel any link for setting a password."""
    for table in (t.sessions, t.password_links):
        tx.db.execute(table.delete().where(table.c.user_id == user_id))


def _tokens(tx: Reading, *which: ColumnElement[bool]) -> list[Token]:
    query = select(k.id, k.user_id, u.name, k.created_at, k.revoked_at).join(t.users).where(*which)
    return [Token(*row) for row in tx.db.execute(query.order_by(k.id))]


def tokens(tx: Reading, reader: Actor) -> list[Token]:
    """All tokens for an admin, and their own for anyone else."""
    return _tokens(tx) if reader.may(Permission.MANAGE_USERS) else _tokens(tx, k.user_id == reader.id)


def add_token(tx: Writing, user_id: int) -> NewToken:
    tx.actor.authorise(Permission.MANAGE_USERS)
    active_user(tx, user_id)
    secret = f"nbf_{new_secret()}"
    token_id = tx.add(TokenRow(0, user_id, digest(secret), created_at=tx.now, revoked_at=None))
    audit.note(tx, Action.ADD_TOKEN, "user", user_id, after={"token_id": token_id})
    return NewToken(**vars(_tokens(tx, k.id == token_id)[0]), token=secret)


def revoke_token(tx: Writing, token_id: int) -> Token:
    """Anyone may revoke their own token."""
    token = tx.stored(TokenRow, token_id, fault("unknown_token", "There is no token with id {id}.", id=token_id))
    if token.user_id != tx.actor.id:
        tx.actor.authorise(Permission.MANAGE_USERS)
    if token.revoked_at is None:
        tx.save(token, replace(token, revoked_at=tx.now))
        audit.note(tx, Action.REVOKE_TOKEN, "user", token.user_id, before={"token_id": token_id})
    return _tokens(tx, k.id == token_id)[0]
