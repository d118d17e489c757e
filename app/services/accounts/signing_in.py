"""Passwords, one-time links and browser sessions.

Hashing a password is slow on purpose, so these functions open their own transactions and never
hash while they hold the write lock.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from threading import BoundedSemaphore
from unicodedata import normalize

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Executable, Table, bindparam, func, select

from app.db import tables
from app.faults import (
    ForbiddenError,
    InvalidError,
    NotFoundError,
    TooManyTriesError,
    UnauthenticatedError,
    excerpt,
    fault,
)
from app.names import label_key
from app.services.accounts import register
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import OPERATOR, Actor, Permission, Role
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.secrets import digest, issue_secret, new_secret

PAUSE = timedelta(minutes=15)
TRIES_FROM_ONE_PLACE, TRIES_PER_NAME, TRIES_PER_ADDRESS = 5, 25, 30
BROWSER_LIFETIME = timedelta(days=365)
LINK_LIFETIME = timedelta(days=3)
SHORTEST_PASSWORD = 10

_hasher = PasswordHasher()
_hashing = BoundedSemaphore(2)  # Each hash takes 64 MB.


@dataclass(frozen=True, slots=True)
class PasswordLink:
    path: str
    expires_at: datetime


@dataclass(frozen=True, slots=True)
class FirstAdmin:
    name: str
    token: str
    link: PasswordLink


@cache
def _holders_in(table: Table[tables.ShortLived]) -> Executable:
    holders = register.ACTORS.join(table, table.c.user_id == tables.users.c.id)
    return holders.where(table.c.digest == bindparam("digest"), table.c.expires_at > bindparam("now"))


def _holder(tx: Reading, table: Table[tables.ShortLived], secret: str) -> Actor | None:
    row = tx.db.execute(_holders_in(table), {"digest": digest(secret), "now": tx.now}).first()
    return register.actor_of(row) if row else None


def add_password_link(tx: Writing, user_id: int) -> PasswordLink:
    """A link that sets the user's password once. It replaces any earlier link."""
    tx.actor.authorise(Permission.MANAGE_USERS)
    return issue_link(tx, register.active_user(tx, user_id).id, Action.ADD_PASSWORD_LINK)


def issue_link(tx: Writing, user_id: int, action: Action) -> PasswordLink:
    """For a caller that has checked the permission."""
    tx.db.execute(tables.password_links.delete().where(tables.password_links.c.user_id == user_id))
    audit.note(tx, action, "user", user_id)
    return PasswordLink(
        f"/password/{issue_secret(tx, tables.password_links, user_id, LINK_LIFETIME)}", tx.now + LINK_LIFETIME
    )


def add_first_admin(archive: Archive) -> FirstAdmin | None:
    """Create an admin if there are no users at all. Of servers that start together, one does.

    The token expires with the link, since both are printed where a log may keep them.
    """
    with archive.reading() as reading:
        if register.has_users(reading):
            return None
    with archive.writing(OPERATOR) as tx:
        if register.has_users(tx):
            return None
        admin = register.add_user(tx, register.NewUser(name="admin", role=Role.ADMIN))
        link = add_password_link(tx, admin.id)
        return FirstAdmin(admin.name, register.add_token(tx, admin.id, link.expires_at).token, link)


def _changes_access(change: audit.Change) -> bool:
    """Return whether a correction of a user disabled or enabled them, or gave them another role or club."""
    before, after = change.before or {}, change.after or {}
    return any(before.get(field) != after.get(field) for field in ("disabled", "role", "club_id"))


def _has_maker_lost_access(tx: Reading, user_id: int | None) -> bool:
    """Return whether whoever made this user's link has since been disabled, or has got another role or club.

    The audit log says who made the link, and what became of them. So enabling them again does not revive the link.
    """
    log = tables.audit.c
    is_link = log.action.in_([Action.ADD_PASSWORD_LINK, Action.INVITE])
    links = select(log.id, log.user_id).where(audit.is_about("user", user_id), is_link)
    entry_id, maker_id = tx.db.execute(links.order_by(log.id.desc()).limit(1)).one()
    if maker_id is None:  # The link was made on the command line, or by the first start.
        return False
    if register.get_user(tx, maker_id).disabled:  # Also if it happened while the request for the link was under way.
        return True
    corrections = audit.changes(tx, audit.is_about("user", maker_id), log.action == Action.CORRECT, log.id > entry_id)
    return any(_changes_access(each) for each in corrections)


def link_holder(tx: Reading, link: str) -> Actor:
    """Return the user whose password a link sets. Refuse a link that is used, has expired, or has lost its maker."""
    holder = _holder(tx, tables.password_links, link)
    if holder and not _has_maker_lost_access(tx, holder.id):
        return holder
    raise NotFoundError(
        fault("invalid_link", "This link has been used or has expired. Ask for a new one where you got it.")
    )


def refuse_own_invitation(tx: Reading, visitor: Actor | None, link: str) -> None:
    """An officer who is signed in must not take a player's login for themself."""
    if visitor and visitor.may(Permission.INVITE) and link_holder(tx, link).role is Role.PLAYER:
        raise ForbiddenError(
            fault(
                "own_invitation",
                "This link is the player's, and you are signed in as an officer. Pass it on to the player. "
                "If you are this player, ask an admin to tie your own user to the player.",
            )
        )


def _as_bytes(password: str) -> bytes:
    return normalize("NFKC", password).encode(errors="replace")


def set_password(archive: Archive, link: str, password: str, browser: str | None = None) -> str:
    """Use up a link, end the user's other sessions, and return a new session's secret."""
    with archive.reading() as reading:
        holder = link_holder(reading, link)
    if len(password) < SHORTEST_PASSWORD:
        raise InvalidError(
            fault(
                "short_password",
                "Use at least {least} characters.",
                field="password",
                least=SHORTEST_PASSWORD,
            )
        )
    with _hashing:
        password_hash = _hasher.hash(_as_bytes(password))
    with archive.writing(holder) as tx:
        user_id = link_holder(tx, link).id or 0
        action = Action.REPLACE_PASSWORD if register.get_user(tx, user_id).has_password else Action.SET_PASSWORD
        tx.update(tables.users, user_id, password_hash=password_hash)
        register.end_sessions(tx, user_id)
        audit.note(tx, action, "user", user_id)
        return _start_session(tx, user_id, label_key(holder.name), browser)


@cache
def _decoy_hash() -> str:
    """Checked for unknown names, so that the time taken does not tell which names exist."""
    return _hasher.hash(new_secret())


def sign_in(archive: Archive, name: str, password: str, address: str, browser: str | None = None) -> str:
    """Return a new session's secret. A try is counted before it is judged, so parallel guesses count too.

    `browser` is a secret that the browser keeps. Where the user has signed in with it before, only its own wrong
    tries count, so nobody else can lock the user out.
    """
    key = label_key(excerpt(name, 200))
    credentials = select(tables.users.c.id, tables.users.c.password_hash).where(
        tables.users.c.name_key == key, ~tables.users.c.disabled
    )
    with archive.signing_in() as tx:
        user = tx.db.execute(credentials).first()
        mark = _browser_mark(browser, user.id) if user and browser else None
        is_known = mark and _holder(tx, tables.known_browsers, mark)
        counted_as = (mark, mark) if mark and is_known else (key, address)
        _count_try(tx, *map(digest, counted_as))
    try:
        with _hashing:
            _hasher.verify((user and user.password_hash) or _decoy_hash(), _as_bytes(password))
    except VerificationError:
        user = None
    if user:
        with archive.signing_in() as tx:  # The row's lock orders this against a new password or a disabling.
            if tx.db.execute(credentials.with_for_update(read=True)).first() == user:
                return _start_session(tx, user.id, counted_as[0], browser)
    raise UnauthenticatedError(fault("wrong_password", "The name or the password is wrong."))


def _count_try(tx: Writing, name_digest: str, address_digest: str) -> None:
    tries = tables.sign_in_attempts
    tx.db.execute(tries.delete().where(tries.c.at <= tx.now - PAUSE))
    same_name, same_address = tries.c.name_digest == name_digest, tries.c.address_digest == address_digest
    for same, limit in (
        (same_name & same_address, TRIES_FROM_ONE_PLACE),
        (same_name, TRIES_PER_NAME),
        (same_address, TRIES_PER_ADDRESS),
    ):
        if tx.db.execute(select(func.count()).where(same)).scalar_one() >= limit:
            raise TooManyTriesError(fault("too_many_tries", "Too many tries. Wait 15 minutes, then try again."))
    tx.insert(tries, name_digest=name_digest, address_digest=address_digest, at=tx.now)


def _browser_mark(browser: str, user_id: int) -> str:
    return f"{browser}:{user_id}"


def _start_session(tx: Writing, user_id: int, counted_as: str, browser: str | None) -> str:
    tx.db.execute(tables.sign_in_attempts.delete().where(tables.sign_in_attempts.c.name_digest == digest(counted_as)))
    if browser:
        known, mark = tables.known_browsers, digest(_browser_mark(browser, user_id))
        tx.db.execute(known.delete().where((known.c.digest == mark) | (known.c.expires_at <= tx.now)))
        tx.db.execute(known.insert(), {"digest": mark, "user_id": user_id, "expires_at": tx.now + BROWSER_LIFETIME})
    return issue_secret(tx, tables.sessions, user_id, timedelta(hours=tx.settings.session_hours))


def session_holder(tx: Reading, session: str) -> Actor | None:
    return _holder(tx, tables.sessions, session)


def sign_out(tx: Writing, session: str) -> None:
    tx.db.execute(tables.sessions.delete().where(tables.sessions.c.digest == digest(session)))


def sign_out_everywhere(tx: Writing, user_id: int) -> None:
    tx.actor.authorise(Permission.MANAGE_USERS)
    register.end_sessions(tx, register.get_user(tx, user_id).id)
    audit.note(tx, Action.END_SESSIONS, "user", user_id)
