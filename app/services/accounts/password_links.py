"""Links with which a user sets a password once, and the first admin, who starts with one.

A user has one link at a time. If it is mailed, the mail gets a secret of its own, so that following it proves the
address. Setting the password is in `signing_in`.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select

from app.db import tables
from app.faults import ConflictError, ForbiddenError, NotFoundError, fault
from app.language import LanguageCode
from app.services.accounts import register
from app.services.core import audit, mail_queue
from app.services.core.actions import Action
from app.services.core.actors import OPERATOR, Actor, Permission, Role
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.fields import Input, MailAddress
from app.services.core.secrets import digest, issue_secret

LINK_LIFETIME = timedelta(days=3)
_LINK_ACTIONS = [Action.ADD_PASSWORD_LINK, Action.INVITE, Action.MAIL_RESET]


class Recipient(Input):
    """Where to mail a link, and in which language. Without an address, it is not mailed."""

    address: MailAddress | None = None
    language: LanguageCode = "nb"


@dataclass(frozen=True, slots=True)
class PasswordLink:
    """A link at which a user can choose a password once."""

    path: str
    expires_at: datetime


@dataclass(frozen=True, slots=True)
class FirstAdmin:
    """The admin that a new archive starts with, and the two ways to act as them."""

    name: str
    token: str
    link: PasswordLink


def add_password_link(tx: Writing, user_id: int, recipient: Recipient | None = None) -> PasswordLink:
    """Return a new link that sets an enabled user's password once, instead of any earlier link. Only an admin may."""
    tx.actor.authorise(Permission.MANAGE_USERS)
    user = register.active_user(tx, user_id)
    return issue_link(tx, user.id, Action.ADD_PASSWORD_LINK, recipient=recipient)


def issue_link(
    tx: Writing,
    user_id: int,
    action: Action,
    *,
    recipient: Recipient | None = None,
    lifetime: timedelta = LINK_LIFETIME,
) -> PasswordLink:
    """Replace the user's password link with a new one, log `action`, and return it. It checks no permission.

    With a `recipient`, a mail with the link is queued. That is refused where the service sends no mail. The role backup
    is refused, and therefore never has a password or a session.
    """
    if register.get_user(tx, user_id).role is Role.BACKUP:
        raise ConflictError(
            fault("backup_user", "A user with the role backup cannot sign in. Give it a token instead.")
        )
    register.cancel_password_link(tx, user_id)
    if recipient and recipient.address:
        mail_queue.require_mail(tx.settings)
        mail_queue.refuse_too_many(tx.db, "invitation", tx.actor.id, tx.now)
        mail_queue.add(tx.db, "invitation", user_id, tx.now, asked_by=tx.actor.id, **recipient.model_dump())
    audit.note(tx, action, "user", user_id)
    secret = issue_secret(tx, tables.password_links, user_id, lifetime)
    return PasswordLink(f"/password/{secret}", tx.now + lifetime)


def link_for_mail(tx: Writing, user_id: int, address: str) -> PasswordLink | None:
    """Give the user's link a secret for a mail to this address, in place of any earlier mail's, and return that link.

    Return None if the user's link has been used, has expired, or has lost its maker.
    """
    is_theirs = tables.password_links.c.user_id == user_id
    expires_at = tx.db.scalar(select(tables.password_links.c.expires_at).where(is_theirs))
    if expires_at is None or expires_at <= tx.now or has_maker_lost_access(tx, user_id):
        return None
    register.cancel_mailed_link(tx, user_id)
    secret = issue_secret(tx, tables.password_links, user_id, expires_at - tx.now, mailed_to=address)
    return PasswordLink(f"/password/{secret}", expires_at)


def address_proved_by(tx: Reading, link: str) -> str | None:
    """Return the address that a link was mailed to, or None if it was shown to whoever made it."""
    return tx.db.scalar(select(tables.password_links.c.mailed_to).where(tables.password_links.c.digest == digest(link)))


def add_first_admin(archive: Archive) -> FirstAdmin | None:
    """Create an admin with a token and a password link if there are no users at all, and otherwise return None.

    Of servers that start together, only one creates it. The token expires with the link, since both are printed where
    a log may keep them.
    """
    with archive.reading() as reading:
        if register.has_users(reading):
            return None
    with archive.writing(OPERATOR) as tx:
        if register.has_users(tx):
            return None
        admin = register.add_user(tx, register.NewUser(name="admin", role=Role.ADMIN))
        link = add_password_link(tx, admin.id)
        token = register.add_token(tx, admin.id, link.expires_at)
        return FirstAdmin(admin.name, token.token, link)


def _changes_access(change: audit.Change) -> bool:
    """Return whether a correction of a user disabled or enabled them, or gave them another role or club."""
    before, after = change.before or {}, change.after or {}
    return any(before.get(field) != after.get(field) for field in ("disabled", "role", "club_id"))


def has_maker_lost_access(tx: Reading, user_id: int | None) -> bool:
    """Return whether whoever made this user's link has since been disabled, or has got another role or club.

    The audit log says who made the link, and what became of them. So enabling them again does not revive the link.
    """
    is_link = tables.audit.c.action.in_(_LINK_ACTIONS)
    links = select(tables.audit.c.id, tables.audit.c.user_id).where(audit.is_about("user", user_id), is_link)
    entry_id, maker_id = tx.db.execute(links.order_by(tables.audit.c.id.desc()).limit(1)).one()
    if maker_id is None:  # The link was made on the command line, or by the first start.
        return False
    if register.get_user(tx, maker_id).disabled:  # Also if it happened while the request for the link was under way.
        return True
    is_later_correction = (tables.audit.c.action == Action.CORRECT) & (tables.audit.c.id > entry_id)
    corrections = audit.changes(tx, audit.is_about("user", maker_id), is_later_correction)
    return any(_changes_access(correction) for correction in corrections)


def link_holder(tx: Reading, link: str) -> Actor:
    """Return the user whose password a link sets. Refuse a link that is used, has expired, or has lost its maker."""
    holder = register.find_holder(tx, tables.password_links, link)
    if holder and not has_maker_lost_access(tx, holder.id):
        return holder
    raise NotFoundError(
        fault("invalid_link", "This link has been used or has expired. Ask for a new one where you got it.")
    )


def refuse_own_invitation(tx: Reading, visitor: Actor | None, link: str) -> None:
    """Refuse a player's password link to a visitor who is signed in and may invite players.

    An officer must not take a player's login for themself.
    """
    if visitor and visitor.may(Permission.INVITE) and link_holder(tx, link).role is Role.PLAYER:
        raise ForbiddenError(
            fault(
                "own_invitation",
                "This link is the player's, and you are signed in as an officer. Pass it on to the player. "
                "If you are this player, ask an admin to tie your own user to the player.",
            )
        )
