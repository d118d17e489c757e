"""Users, and which players they are."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import count
from typing import Any

from pydantic import Field, StrictBool
from sqlalchemy import ColumnElement, bindparam, func, select

from app.db import bulk, tables
from app.faults import ConflictError, InvalidError, NotFoundError, UnauthenticatedError, excerpt, fault, refuse_errors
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
    player_id: Id | None = Field(default=None, description="The player that this user is.", examples=[None])


class UserCorrection(Input):
    """Disabling a user ends their sessions and revokes their tokens."""

    name: Label | None = None
    role: Role | None = None
    club_id: Id | None = None
    disabled: StrictBool | None = None
    player_id: Id | None = None


@dataclass(frozen=True, slots=True)
class User:
    id: int
    name: str
    role: Role
    club_id: int | None
    club: str | None
    disabled: bool
    has_password: bool
    player_id: int | None = None

    @property
    def version(self) -> int:
        return version_of(self.name, self.role.value, self.club_id, self.disabled, self.player_id)


ACTORS = (
    select(
        tables.users.c.id,
        tables.users.c.name,
        tables.users.c.role,
        tables.users.c.club_id,
        tables.user_players.c.player_id,
    )
    .outerjoin(tables.user_players)
    .where(~tables.users.c.disabled)
)
_USERS = select(
    tables.users.c.id,
    tables.users.c.name,
    tables.users.c.role,
    tables.users.c.club_id,
    tables.clubs.c.name,
    tables.users.c.disabled,
    tables.users.c.password_hash.is_not(None),
    tables.user_players.c.player_id,
).select_from(tables.users.outerjoin(tables.clubs).outerjoin(tables.user_players))
_BY_TOKEN = ACTORS.join(tables.tokens, tables.tokens.c.user_id == tables.users.c.id).where(
    tables.tokens.c.digest == bindparam("digest"),
    tables.tokens.c.revoked_at.is_(None),
    tables.tokens.c.expires_at.is_(None) | (tables.tokens.c.expires_at > bindparam("now")),
)


def actor_of(row: Sequence[Any]) -> Actor:
    user_id, name, role, *ties = row
    return Actor(user_id, name, Role(role), *ties)


def authenticate(archive: Archive, token: str) -> Actor:
    if rows := archive.database.look_up(_BY_TOKEN, {"digest": digest(token), "now": datetime.now(UTC)}):
        return actor_of(rows[0])
    raise UnauthenticatedError(
        fault("invalid_token", "The token is unknown, revoked or expired. Ask an admin for a new one.")
    )


def _users(tx: Reading, *which: ColumnElement[bool]) -> list[User]:
    query = _USERS.where(*which)
    found = [User(user_id, name, Role(role), *rest) for user_id, name, role, *rest in bulk.plain_rows(tx.db, query)]
    return sorted(found, key=lambda user: norwegian_order(user.name))


def list_users(tx: Reading, reader: Actor) -> list[User]:
    reader.authorise(Permission.MANAGE_USERS)
    return _users(tx)


def has_users(tx: Reading) -> bool:
    return bool(tx.db.scalar(select(func.count()).select_from(tables.users)))


def get_user(tx: Reading, user_id: int) -> User:
    if found := _users(tx, tables.users.c.id == user_id):
        return found[0]
    raise NotFoundError(fault("unknown_user", "There is no user with id {id}.", id=user_id))


def user_named(tx: Reading, name: str) -> User:
    if found := _users(tx, tables.users.c.name_key == label_key(excerpt(name, 200))):
        return found[0]
    raise NotFoundError(fault("unknown_user", "There is no user named “{name}”.", name=excerpt(name)))


def active_user(tx: Reading, user_id: int) -> User:
    if (found := get_user(tx, user_id)).disabled:
        raise ConflictError(fault("user_disabled", "{name} is disabled. Enable the user first.", name=found.name))
    return found


def add_user(tx: Writing, new: NewUser) -> User:
    tx.actor.authorise(Permission.MANAGE_USERS)
    return create_user(tx, new)


def login_of(tx: Reading, player_id: int) -> User | None:
    return next(iter(_users(tx, tables.user_players.c.player_id == player_id)), None)


def is_name_taken(tx: Reading, name: str) -> bool:
    return bool(_users(tx, tables.users.c.name_key == label_key(name)))


def free_name(tx: Reading, name: str) -> str:
    """The name, with a number after it if it is taken."""
    return next(each for n in count(1) if not is_name_taken(tx, each := name if n == 1 else f"{name} {n}"))


def _refuse_taken(tx: Reading, name: str, own_id: int = 0) -> None:
    if _users(tx, tables.users.c.name_key == label_key(name), tables.users.c.id != own_id):
        raise ConflictError(fault("name_taken", "There is already a user named {name}.", field="name", name=name))


def _tie(tx: Writing, user_id: int, new: NewUser) -> None:
    """A player has one login. One that is disabled gives way."""
    tx.db.execute(tables.user_players.delete().where(tables.user_players.c.user_id == user_id))
    if new.player_id is None:
        if new.role is Role.PLAYER:
            raise InvalidError(fault("required", "Say which player this user is.", field="player_id"))
        return
    p = tables.players.c
    live = select(func.coalesce(p.merged_into, p.id)).where(p.id == new.player_id, ~p.anonymised, ~p.removed)
    if (player_id := tx.db.scalar(live)) is None:
        raise InvalidError(
            fault("unknown_player", "There is no player with id {id}.", field="player_id", id=new.player_id)
        )
    if (other := login_of(tx, player_id)) and not other.disabled:
        taken = fault("player_has_login", "This player is the user {name}. Disable that user first.", name=other.name)
        raise ConflictError(taken.at(field="player_id"))
    tx.db.execute(tables.user_players.delete().where(tables.user_players.c.player_id == player_id))
    tx.db.execute(tables.user_players.insert(), {"user_id": user_id, "player_id": player_id})


def _columns(tx: Reading, new: NewUser) -> dict[str, object]:
    club_id = clubs.present_id(tx, new.club_id)
    return {"name": new.name, "name_key": label_key(new.name), "role": new.role.value, "club_id": club_id}


def create_user(tx: Writing, new: NewUser) -> User:
    """For a caller that has checked the permission. A player's login is by default their club's."""
    refuse_errors(clubs.check_exists(tx, new.club_id))
    _refuse_taken(tx, new.name)
    if new.role is Role.PLAYER and new.club_id is None:
        own_club = tx.db.scalar(select(tables.players.c.club_id).where(tables.players.c.id == new.player_id))
        new = new.model_copy(update={"club_id": own_club})
    user_id = tx.insert(tables.users, **_columns(tx, new), disabled=False)
    _tie(tx, user_id, new)
    audit.note(tx, Action.ADD, "user", user_id, after=new.model_dump(mode="json"))
    return get_user(tx, user_id)


def correct_user(tx: Writing, user_id: int, correction: UserCorrection, *, versions: Versions = None) -> User:
    tx.actor.authorise(Permission.MANAGE_USERS)
    before = get_user(tx, user_id)
    require_version(before.version, versions)
    kept = {"name": before.name, "role": before.role, "club_id": before.club_id, "player_id": before.player_id}
    new = parse(NewUser, kept | correction.model_dump(exclude_unset=True, exclude={"disabled"}))
    refuse_errors(clubs.check_exists(tx, new.club_id))
    disabled = before.disabled if correction.disabled is None else correction.disabled
    _refuse_taken(tx, new.name, user_id)
    tx.update(tables.users, user_id, **_columns(tx, new), disabled=disabled)
    if before.role is Role.ADMIN and not before.disabled and (disabled or new.role is not Role.ADMIN):
        _require_an_admin(tx)
    if not disabled or new.player_id != before.player_id:
        _tie(tx, user_id, new)
    if disabled:
        disable_user(tx, user_id)
    if before.role is Role.PLAYER and new.role is not Role.PLAYER:
        tx.update(tables.users, user_id, password_hash=None)  # A secretary could have chosen it.
        end_sessions(tx, user_id)
    after = get_user(tx, user_id)
    audit.note(tx, Action.CORRECT, "user", user_id, before=asdict(before), after=asdict(after))
    return after


def rename_user(tx: Writing, before: User, name: str) -> User:
    """The caller has checked who may."""
    _refuse_taken(tx, name, before.id)
    tx.update(tables.users, before.id, name=name, name_key=label_key(name))
    after = get_user(tx, before.id)
    audit.note(tx, Action.CORRECT, "user", before.id, before=asdict(before), after=asdict(after))
    return after


def _require_an_admin(tx: Reading) -> None:
    """One who can get in."""
    is_admin = tables.users.c.role == Role.ADMIN.value, ~tables.users.c.disabled
    has_token = (
        select(tables.tokens.c.id)
        .where(
            tables.tokens.c.user_id == tables.users.c.id,
            tables.tokens.c.revoked_at.is_(None),
            tables.tokens.c.expires_at.is_(None),
        )
        .exists()
    )
    if not _users(tx, *is_admin):
        raise ConflictError(fault("last_admin", "This is the only admin. Make another user an admin first."))
    if not _users(tx, *is_admin, tables.users.c.password_hash.is_not(None) | has_token):
        raise ConflictError(
            fault("last_admin", "No other admin has a password or a token yet. Let one of them set a password first.")
        )


def disable_user(tx: Writing, user_id: int) -> None:
    tx.update(tables.users, user_id, disabled=True)
    tx.db.execute(
        tables.tokens.update().where(tables.tokens.c.user_id == user_id, tables.tokens.c.revoked_at.is_(None)),
        {"revoked_at": tx.now},
    )
    end_sessions(tx, user_id)


def end_sessions(tx: Writing, user_id: int) -> None:
    """Sign a user out everywhere, forget their browsers, and cancel any link for setting a password."""
    for table in (tables.sessions, tables.password_links, tables.known_browsers):
        tx.db.execute(table.delete().where(table.c.user_id == user_id))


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


def list_tokens(tx: Reading, reader: Actor) -> list[Token]:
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
