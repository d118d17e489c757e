"""Users, the players that they are tied to, and their API tokens.

A token is shown once, and only its digest is stored.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic import Field, StrictBool
from sqlalchemy import ColumnElement, Executable, Table, bindparam, func, select

from app.db import bulk, tables
from app.faults import ConflictError, InvalidError, NotFoundError, UnauthenticatedError, excerpt, fault, refuse_errors
from app.names import label_key, norwegian_order
from app.services import clubs
from app.services.core import audit, mail_queue
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.fields import Id, Input, Label, parse
from app.services.core.secrets import digest, new_secret
from app.services.core.versions import Versions, require_version, version_of


class NewUser(Input):
    """A user to add."""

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
    """Someone who can sign in. `player_id` is the player that they are tied to, if any."""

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
        """Return the number for the user's ETag, which changes with the fields that an admin can correct."""
        return version_of(self.name, self.role.value, self.club_id, self.disabled, self.player_id)


@dataclass(frozen=True)
class Token:
    """An API token, without its secret."""

    id: int
    user_id: int
    user: str
    created_at: datetime
    revoked_at: datetime | None
    expires_at: datetime | None


@dataclass(frozen=True)
class NewToken(Token):
    """A token that has just been made. Its secret is shown only this once."""

    token: str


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
"""The users who are not disabled, with the columns that `actor_of` takes."""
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
_ACTOR_BY_TOKEN = ACTORS.join(tables.tokens, tables.tokens.c.user_id == tables.users.c.id).where(
    tables.tokens.c.digest == bindparam("digest"),
    tables.tokens.c.revoked_at.is_(None),
    tables.tokens.c.expires_at.is_(None) | (tables.tokens.c.expires_at > bindparam("now")),
)


def actor_of(row: Sequence[Any]) -> Actor:
    """Return the actor for a row of the query `ACTORS`."""
    user_id, name, role, club_id, player_id = row
    return Actor(user_id, name, Role(role), club_id, player_id)


@cache
def _holder_query(table: Table[Any]) -> Executable:
    """Return a query, built once for each table, for the enabled user who holds an unexpired secret in it."""
    holders = ACTORS.join(table, table.c.user_id == tables.users.c.id)
    return holders.where(table.c.digest == bindparam("digest"), table.c.expires_at > bindparam("now"))


def find_holder(tx: Reading, table: Table[Any], secret: str) -> Actor | None:
    """Return the enabled user who holds this secret in a table of links or browsers. Otherwise None."""
    row = tx.db.execute(_holder_query(table), {"digest": digest(secret), "now": tx.now}).first()
    return actor_of(row) if row else None


def find_actors(tx: Reading, *which: ColumnElement[bool]) -> list[Actor]:
    """Return the enabled users who meet the conditions, as actors."""
    return [actor_of(row) for row in tx.db.execute(ACTORS.where(*which))]


def authenticate(archive: Archive, token: str) -> Actor:
    """Return the actor that an API token stands for.

    Raise `UnauthenticatedError` if the token is unknown, revoked or expired, or if its user is disabled.
    """
    if rows := archive.database.look_up(_ACTOR_BY_TOKEN, {"digest": digest(token), "now": datetime.now(UTC)}):
        return actor_of(rows[0])
    raise UnauthenticatedError(
        fault("invalid_token", "The token is unknown, revoked or expired. Ask an admin for a new one.")
    )


def _find_users(tx: Reading, *which: ColumnElement[bool]) -> list[User]:
    """Return the users who meet the conditions, by name in Norwegian order."""
    rows = bulk.plain_rows(tx.db, _USERS.where(*which))
    users = [User(user_id, name, Role(role), *other_fields) for user_id, name, role, *other_fields in rows]
    return sorted(users, key=lambda user: norwegian_order(user.name))


def list_users(tx: Reading, reader: Actor) -> list[User]:
    """Return all users, by name. Refuse a reader who may not manage users."""
    reader.authorise(Permission.MANAGE_USERS)
    return _find_users(tx)


def has_users(tx: Reading) -> bool:
    """Return whether the archive has any user, disabled or not."""
    return bool(tx.db.scalar(select(func.count()).select_from(tables.users)))


def get_user(tx: Reading, user_id: int) -> User:
    """Return the user with this id, or raise `NotFoundError`."""
    if found := _find_users(tx, tables.users.c.id == user_id):
        return found[0]
    raise NotFoundError(fault("unknown_user", "There is no user with id {id}.", id=user_id))


def user_named(tx: Reading, name: str) -> User:
    """Return the user with this name, whatever its case and spacing, or raise `NotFoundError`."""
    if found := _find_users(tx, tables.users.c.name_key == label_key(excerpt(name, 200))):
        return found[0]
    raise NotFoundError(fault("unknown_user", "There is no user named “{name}”.", name=excerpt(name)))


def active_user(tx: Reading, user_id: int) -> User:
    """Return the user with this id. Refuse one who is unknown or disabled."""
    user = get_user(tx, user_id)
    if user.disabled:
        raise ConflictError(fault("user_disabled", "{name} is disabled. Enable the user first.", name=user.name))
    return user


def login_of(tx: Reading, player_id: int) -> User | None:
    """Return the user who is tied to this player, disabled or not, or None."""
    found = _find_users(tx, tables.user_players.c.player_id == player_id)
    return found[0] if found else None


def is_name_taken(tx: Reading, name: str) -> bool:
    """Return whether some user has this name, whatever its case and spacing."""
    return bool(_find_users(tx, tables.users.c.name_key == label_key(name)))


def free_name(tx: Reading, name: str) -> str:
    """Return a user name that is not taken: this one, or else this one with a number after it, as in "kari 2"."""
    candidate = name
    number = 1
    while is_name_taken(tx, candidate):
        number += 1
        candidate = f"{name} {number}"
    return candidate


def add_user(tx: Writing, new: NewUser) -> User:
    """Add a user as `create_user` does, and return them. Only an admin may."""
    tx.actor.authorise(Permission.MANAGE_USERS)
    return create_user(tx, new)


def create_user(tx: Writing, new: NewUser) -> User:
    """Store a new user, log it and return them. The caller has checked the permission.

    A taken name, and an unknown club or player, are refused. A player's login is by default in the player's club.
    """
    refuse_errors(clubs.check_exists(tx, new.club_id))
    _refuse_taken_name(tx, new.name)
    if new.role is Role.PLAYER and new.club_id is None:
        own_club = tx.db.scalar(select(tables.players.c.club_id).where(tables.players.c.id == new.player_id))
        new = new.model_copy(update={"club_id": own_club})
    user_id = tx.insert(tables.users, **_user_columns(tx, new), disabled=False)
    _tie_to_player(tx, user_id, new)
    audit.note(tx, Action.ADD, "user", user_id, after=new.model_dump(mode="json"))
    return get_user(tx, user_id)


def correct_user(tx: Writing, user_id: int, correction: UserCorrection, *, versions: Versions = None) -> User:
    """Change the fields of a user that are sent, log it and return the user. Only an admin may.

    Disabling a user ends their sessions and revokes their tokens. A player who becomes an officer loses their password,
    address and sessions. A stale version is refused, and so is a change that leaves no admin who can sign in.
    """
    tx.actor.authorise(Permission.MANAGE_USERS)
    before = get_user(tx, user_id)
    require_version(before.version, versions)
    kept = {"name": before.name, "role": before.role, "club_id": before.club_id, "player_id": before.player_id}
    new = parse(NewUser, kept | correction.model_dump(exclude_unset=True, exclude={"disabled"}))
    _refuse_change_of_backup_role(before.role, new.role)
    refuse_errors(clubs.check_exists(tx, new.club_id))
    disabled = before.disabled if correction.disabled is None else correction.disabled
    _refuse_taken_name(tx, new.name, user_id)
    tx.update(tables.users, user_id, **_user_columns(tx, new), disabled=disabled)

    was_active_admin = before.role is Role.ADMIN and not before.disabled
    is_active_admin = new.role is Role.ADMIN and not disabled
    if was_active_admin and not is_active_admin:
        _require_an_admin(tx)
    if not disabled or new.player_id != before.player_id:
        _tie_to_player(tx, user_id, new)
    if disabled:
        disable_user(tx, user_id)
    becomes_officer = before.role is Role.PLAYER and new.role is not Role.PLAYER
    if becomes_officer:
        tx.update(tables.users, user_id, password_hash=None)  # A secretary could have chosen it, and the address too.
        forget_address(tx, user_id)
        end_sessions(tx, user_id)

    after = get_user(tx, user_id)
    audit.note(tx, Action.CORRECT, "user", user_id, before=asdict(before), after=asdict(after))
    return after


def rename_user(tx: Writing, before: User, name: str) -> User:
    """Give a user a name that is not taken, log it and return the user. The caller has checked the permission."""
    _refuse_taken_name(tx, name, before.id)
    tx.update(tables.users, before.id, name=name, name_key=label_key(name))
    after = get_user(tx, before.id)
    audit.note(tx, Action.CORRECT, "user", before.id, before=asdict(before), after=asdict(after))
    return after


def _refuse_change_of_backup_role(before: Role, after: Role) -> None:
    """Raise `ConflictError` if a user would get or lose the role backup.

    A token that lies on another machine must never gain rights, and a user with that role never has a password.
    """
    if before is not after and Role.BACKUP in (before, after):
        refusal = fault(
            "backup_user", "The role backup is for a machine, and is never given or changed. Add a new user."
        )
        raise ConflictError(refusal.at(field="role"))


def _refuse_taken_name(tx: Reading, name: str, own_id: int = 0) -> None:
    """Raise `ConflictError` if a user other than `own_id` has this name."""
    if _find_users(tx, tables.users.c.name_key == label_key(name), tables.users.c.id != own_id):
        raise ConflictError(fault("name_taken", "There is already a user named {name}.", field="name", name=name))


def _tie_to_player(tx: Writing, user_id: int, new: NewUser) -> None:
    """Tie the user to the player that `new` names, or to none, instead of any earlier one.

    A player has one login: it refuses if an enabled user has the player, but a disabled one gives way. It also refuses
    an unknown player, and the role of player without one, and the role backup with one.
    """
    tx.db.execute(tables.user_players.delete().where(tables.user_players.c.user_id == user_id))
    if new.player_id is None:
        if new.role is Role.PLAYER:
            raise InvalidError(fault("required", "Say which player this user is.", field="player_id"))
        return
    if new.role is Role.BACKUP:
        raise InvalidError(fault("backup_user", "A user with the role backup cannot be a player.", field="player_id"))
    live_player = select(func.coalesce(tables.players.c.merged_into, tables.players.c.id)).where(
        tables.players.c.id == new.player_id, ~tables.players.c.anonymised, ~tables.players.c.removed
    )
    player_id = tx.db.scalar(live_player)
    if player_id is None:
        raise InvalidError(
            fault("unknown_player", "There is no player with id {id}.", field="player_id", id=new.player_id)
        )
    other = login_of(tx, player_id)
    if other and not other.disabled:
        taken = fault("player_has_login", "This player is the user {name}. Disable that user first.", name=other.name)
        raise ConflictError(taken.at(field="player_id"))
    tx.db.execute(tables.user_players.delete().where(tables.user_players.c.player_id == player_id))
    tx.db.execute(tables.user_players.insert(), {"user_id": user_id, "player_id": player_id})


def _user_columns(tx: Reading, new: NewUser) -> dict[str, object]:
    """Return the column values for a user's name, role and club. A merged club gives the one that stays."""
    club_id = clubs.present_id(tx, new.club_id)
    return {"name": new.name, "name_key": label_key(new.name), "role": new.role.value, "club_id": club_id}


def _require_an_admin(tx: Reading) -> None:
    """Raise `ConflictError` unless some enabled admin has a password, or a token that never expires."""
    is_admin = (tables.users.c.role == Role.ADMIN.value) & ~tables.users.c.disabled
    has_token = (
        select(tables.tokens.c.id)
        .where(
            tables.tokens.c.user_id == tables.users.c.id,
            tables.tokens.c.revoked_at.is_(None),
            tables.tokens.c.expires_at.is_(None),
        )
        .exists()
    )
    if not _find_users(tx, is_admin):
        raise ConflictError(fault("last_admin", "This is the only admin. Make another user an admin first."))
    if not _find_users(tx, is_admin, tables.users.c.password_hash.is_not(None) | has_token):
        raise ConflictError(
            fault("last_admin", "No other admin has a password or a token yet. Let one of them set a password first.")
        )


def disable_user(tx: Writing, user_id: int) -> None:
    """Disable a user, and end their tokens, sessions and address. The caller checks the permission, and logs it."""
    tx.update(tables.users, user_id, disabled=True)
    tx.db.execute(
        tables.tokens.update().where(tables.tokens.c.user_id == user_id, tables.tokens.c.revoked_at.is_(None)),
        {"revoked_at": tx.now},
    )
    forget_address(tx, user_id)
    end_sessions(tx, user_id)


def end_sessions(tx: Writing, user_id: int) -> None:
    """Sign a user out everywhere, forget their browsers, and cancel any link that sets a password or an address."""
    for table in (tables.sessions, tables.known_browsers):
        tx.db.execute(table.delete().where(table.c.user_id == user_id))
    cancel_password_link(tx, user_id)
    cancel_address_link(tx, user_id)


def cancel_password_link(tx: Writing, user_id: int) -> None:
    """Make a user's password link stop working, and stop any invitation that waits to be mailed."""
    tx.db.execute(tables.password_links.delete().where(tables.password_links.c.user_id == user_id))
    mail_queue.cancel(tx.db, user_id, "invitation")


def cancel_address_link(tx: Writing, user_id: int) -> None:
    """Drop the address that a user has not confirmed, with its link and any mail that waits to bring that."""
    is_theirs = tables.mail_preferences.c.user_id == user_id
    tx.db.execute(tables.mail_preferences.update().where(is_theirs), {"unconfirmed_address": None})
    tx.db.execute(tables.address_links.delete().where(tables.address_links.c.user_id == user_id))
    mail_queue.cancel(tx.db, user_id, "confirmation")


def forget_address(tx: Writing, user_id: int) -> None:
    """Delete a user's mail address wherever it is stored, and cancel the links that have been mailed."""
    is_theirs = tables.mail_preferences.c.user_id == user_id
    tx.db.execute(tables.mail_preferences.update().where(is_theirs), {"address": None})
    cancel_address_link(tx, user_id)
    cancel_mailed_link(tx, user_id)
    mail_queue.cancel(tx.db, user_id, "invitation", "reset")


def cancel_mailed_link(tx: Writing, user_id: int) -> None:
    """Make the password link that has been mailed to a user stop working, if there is one."""
    is_mailed = tables.password_links.c.mailed_to.is_not(None)
    tx.db.execute(tables.password_links.delete().where(tables.password_links.c.user_id == user_id, is_mailed))


def _find_tokens(tx: Reading, *which: ColumnElement[bool]) -> list[Token]:
    """Return the tokens that meet the conditions, oldest first."""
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
    """Return all tokens to an admin, and their own to anyone else. Revoked and expired ones are among them."""
    if reader.may(Permission.MANAGE_USERS):
        return _find_tokens(tx)
    return _find_tokens(tx, tables.tokens.c.user_id == reader.id)


def add_token(tx: Writing, user_id: int, expires_at: datetime | None = None) -> NewToken:
    """Make an API token for an enabled user, log it, and return it with its secret. Only an admin may."""
    tx.actor.authorise(Permission.MANAGE_USERS)
    active_user(tx, user_id)
    secret = f"nbf_{new_secret()}"
    token_id = tx.insert(
        tables.tokens, user_id=user_id, digest=digest(secret), created_at=tx.now, expires_at=expires_at
    )
    audit.note(tx, Action.ADD_TOKEN, "user", user_id, after={"token_id": token_id})
    (added,) = _find_tokens(tx, tables.tokens.c.id == token_id)
    return NewToken(**vars(added), token=secret)


def revoke_token(tx: Writing, token_id: int) -> Token:
    """Revoke a token, log it and return it. One that is revoked already is left as it is.

    Anyone may revoke their own token, and an admin anyone's.
    """
    token = tx.row(tables.tokens, token_id, fault("unknown_token", "There is no token with id {id}.", id=token_id))
    if token.user_id != tx.actor.id:
        tx.actor.authorise(Permission.MANAGE_USERS)
    if token.revoked_at is None:
        tx.update(tables.tokens, token_id, revoked_at=tx.now)
        audit.note(tx, Action.REVOKE_TOKEN, "user", token.user_id, before={"token_id": token_id})
    (revoked,) = _find_tokens(tx, tables.tokens.c.id == token_id)
    return revoked
