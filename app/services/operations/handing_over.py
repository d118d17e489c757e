"""Passing the admin's job on: who has access now, what would end with each user, and ending one's own access."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from app.db import tables
from app.faults import ConflictError, fault
from app.services import accounts
from app.services.accounts import Token, User
from app.services.core import audit, mail_queue
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Reading, Writing


@dataclass(frozen=True, slots=True)
class UnusedLink:
    """A password link or an invitation that still works. One from the command line has no maker."""

    user_id: int
    user: str
    expires_at: datetime
    maker_id: int | None


@dataclass(frozen=True, slots=True)
class Access:
    """An enabled user, with the tokens that work and the unused links that they have made. Both end with the user."""

    user: User
    tokens: list[Token]
    links_made: list[UnusedLink]
    own_link: UnusedLink | None
    """The unused link with which this user can set a password."""


@dataclass(frozen=True, slots=True)
class HandOver:
    """Who has access to the service, as the admin who is leaving sees it."""

    own: Access
    others: list[Access]
    """The other officers and machines, and those players who have a token."""
    player_logins: int
    is_another_admin_reachable: bool
    """Whether another admin has a mail address."""

    @property
    def other_admins(self) -> list[Access]:
        """Return the admins who could take over."""
        return [access for access in self.others if access.user.role is Role.ADMIN]

    @property
    def backup_machines(self) -> list[Access]:
        """Return the users with the role backup."""
        return [access for access in self.others if access.user.role is Role.BACKUP]

    @property
    def has_successor(self) -> bool:
        """Return whether another admin can sign in. One who has only a token is a program, and takes over nothing."""
        return any(access.user.has_password for access in self.other_admins)


def overview(tx: Reading, leaver: Actor) -> HandOver:
    """Return who has access, with their tokens and unused links. Only an admin may ask."""
    leaver.authorise(Permission.MANAGE_USERS)
    users = [user for user in accounts.list_users(tx, leaver) if not user.disabled]
    tokens = [token for token in accounts.list_tokens(tx, leaver) if _is_working(tx, token)]
    links = _unused_links(tx)

    def access_of(user: User) -> Access:
        """Return the user with their tokens and links."""
        return Access(
            user,
            tokens=[token for token in tokens if token.user_id == user.id],
            links_made=[link for link in links if link.maker_id == user.id],
            own_link=next((link for link in links if link.user_id == user.id), None),
        )

    token_holder_ids = {token.user_id for token in tokens}
    listed = [user for user in users if user.role is not Role.PLAYER or user.id in token_holder_ids]
    return HandOver(
        own=access_of(accounts.get_user(tx, leaver.id or 0)),
        others=[access_of(user) for user in listed if user.id != leaver.id],
        player_logins=sum(user.role is Role.PLAYER for user in users),
        is_another_admin_reachable=bool(set(tx.db.scalars(mail_queue.reachable_admins())) - {leaver.id}),
    )


def _is_working(tx: Reading, token: Token) -> bool:
    """Return whether a token is neither revoked nor expired."""
    has_expired = token.expires_at is not None and token.expires_at <= tx.now
    return token.revoked_at is None and not has_expired


def _unused_links(tx: Reading) -> list[UnusedLink]:
    """Return the links that still work, each with its maker, whom the audit log names."""
    makes_a_link = tables.audit.c.action.in_([Action.ADD_PASSWORD_LINK, Action.INVITE, Action.MAIL_RESET])
    maker_id = (
        select(tables.audit.c.user_id)
        .where(audit.is_about("user", tables.users.c.id), makes_a_link)
        .order_by(tables.audit.c.id.desc())
        .limit(1)
        .scalar_subquery()
    )
    query = (
        select(tables.users.c.id, tables.users.c.name, tables.password_links.c.expires_at, maker_id)
        .join(tables.password_links)
        .where(tables.password_links.c.expires_at > tx.now)
        .distinct()  # A link that is mailed has two secrets.
        .order_by(tables.users.c.id)
    )
    links = [UnusedLink(*row) for row in tx.db.execute(query)]
    return [link for link in links if not accounts.has_maker_lost_access(tx, link.user_id)]


def end_access(tx: Writing, user_id: int) -> User:
    """Disable a user and return them. Only an admin may, and ends their own access only if another can sign in."""
    if user_id == tx.actor.id and not overview(tx, tx.actor).has_successor:
        raise ConflictError(fault("last_admin", "No other admin has set a password yet, so nobody could take over."))
    return accounts.correct_user(tx, user_id, accounts.UserCorrection(disabled=True))
