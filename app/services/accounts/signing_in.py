"""Passwords, one-time links and browser sessions.

Hashing a password is slow on purpose, so the functions that hash open their own transactions, and never do it
while they hold the write lock.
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
    ConflictError,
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

TRY_LIFETIME = timedelta(minutes=15)
"""How long a try to sign in counts towards the three limits below."""
TRIES_PER_NAME_AND_ADDRESS = 5
TRIES_PER_NAME = 25
TRIES_PER_ADDRESS = 30
BROWSER_LIFETIME = timedelta(days=365)
LINK_LIFETIME = timedelta(days=3)
SHORTEST_PASSWORD = 10

_hasher = PasswordHasher()
_hashing_slots = BoundedSemaphore(2)  # Each hash takes 64 MB.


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


@cache
def _holder_query(table: Table[tables.ShortLived]) -> Executable:
    """Return a query, built once for each table, for the enabled user who holds an unexpired secret in it."""
    holders = register.ACTORS.join(table, table.c.user_id == tables.users.c.id)
    return holders.where(table.c.digest == bindparam("digest"), table.c.expires_at > bindparam("now"))


def _find_holder(tx: Reading, table: Table[tables.ShortLived], secret: str) -> Actor | None:
    """Return the enabled user who holds this secret in a table of sessions, links or browsers. Otherwise None."""
    row = tx.db.execute(_holder_query(table), {"digest": digest(secret), "now": tx.now}).first()
    return register.actor_of(row) if row else None


def add_password_link(tx: Writing, user_id: int) -> PasswordLink:
    """Return a new link that sets an enabled user's password once, instead of any earlier link. Only an admin may."""
    tx.actor.authorise(Permission.MANAGE_USERS)
    user = register.active_user(tx, user_id)
    return issue_link(tx, user.id, Action.ADD_PASSWORD_LINK)


def issue_link(tx: Writing, user_id: int, action: Action) -> PasswordLink:
    """Replace the user's password link with a new one, log `action`, and return it. It checks no permission.

    It refuses the role backup, which therefore never has a password or a session.
    """
    if register.get_user(tx, user_id).role is Role.BACKUP:
        raise ConflictError(
            fault("backup_user", "A user with the role backup cannot sign in. Give it a token instead.")
        )
    tx.db.execute(tables.password_links.delete().where(tables.password_links.c.user_id == user_id))
    audit.note(tx, action, "user", user_id)
    secret = issue_secret(tx, tables.password_links, user_id, LINK_LIFETIME)
    return PasswordLink(f"/password/{secret}", tx.now + LINK_LIFETIME)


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


def _has_maker_lost_access(tx: Reading, user_id: int | None) -> bool:
    """Return whether whoever made this user's link has since been disabled, or has got another role or club.

    The audit log says who made the link, and what became of them. So enabling them again does not revive the link.
    """
    is_link = tables.audit.c.action.in_([Action.ADD_PASSWORD_LINK, Action.INVITE])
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
    holder = _find_holder(tx, tables.password_links, link)
    if holder and not _has_maker_lost_access(tx, holder.id):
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


def _encode_password(password: str) -> bytes:
    """Return the bytes to hash for a password. It is normalised, so that every keyboard gives the same bytes."""
    return normalize("NFKC", password).encode(errors="replace")


def set_password(archive: Archive, link: str, password: str, browser: str | None = None) -> str:
    """Set the password of a link's holder, use up the link, end their other sessions, and return a new one's secret.

    An invalid link and a short password are refused.
    """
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
    with _hashing_slots:
        password_hash = _hasher.hash(_encode_password(password))
    with archive.writing(holder) as tx:
        user_id = link_holder(tx, link).id or 0
        had_password = register.get_user(tx, user_id).has_password
        action = Action.REPLACE_PASSWORD if had_password else Action.SET_PASSWORD
        tx.update(tables.users, user_id, password_hash=password_hash)
        register.end_sessions(tx, user_id)
        audit.note(tx, action, "user", user_id)
        return _start_session(tx, user_id, label_key(holder.name), browser)


@cache
def _decoy_hash() -> str:
    """Return a hash that no password fits. Checking it for an unknown name hides, in the time taken, who exists."""
    return _hasher.hash(new_secret())


def sign_in(archive: Archive, name: str, password: str, address: str, browser: str | None = None) -> str:
    """Check a name and a password, start a session, and return its secret. Refuse a wrong pair, or too many tries.

    A try is counted before it is judged, so parallel guesses count too. `browser` is a secret that the browser keeps.
    Where the user has signed in with it before, only its own wrong tries count, so nobody else can lock the user out.
    """
    name_key = label_key(excerpt(name, 200))
    credentials = select(tables.users.c.id, tables.users.c.password_hash).where(
        tables.users.c.name_key == name_key, ~tables.users.c.disabled
    )
    counted_name = name_key
    counted_address = address
    with archive.signing_in() as tx:
        user = tx.db.execute(credentials).first()
        if user and browser:
            mark = _browser_mark(browser, user.id)
            if _find_holder(tx, tables.known_browsers, mark):
                counted_name = counted_address = mark
        _count_try(tx, digest(counted_name), digest(counted_address))

    # The password is checked for an unknown user too, so that both take the same time.
    is_right = _is_right_password(password, user.password_hash if user else None)
    if user and is_right:
        with archive.signing_in() as tx:  # The row's lock orders this against a new password or a disabling.
            is_unchanged = tx.db.execute(credentials.with_for_update(read=True)).first() == user
            if is_unchanged:
                return _start_session(tx, user.id, counted_name, browser)
    raise UnauthenticatedError(fault("wrong_password", "The name or the password is wrong."))


def _is_right_password(password: str, password_hash: str | None) -> bool:
    """Return whether the password fits the hash. With no hash it checks a decoy, which takes as long and fails."""
    try:
        with _hashing_slots:
            _hasher.verify(password_hash or _decoy_hash(), _encode_password(password))
    except VerificationError:
        return False
    return True


def _count_try(tx: Writing, name_digest: str, address_digest: str) -> None:
    """Store a try to sign in, or raise `TooManyTriesError` if the name or the address has had too many of late."""
    tx.db.execute(tables.sign_in_attempts.delete().where(tables.sign_in_attempts.c.at <= tx.now - TRY_LIFETIME))
    same_name = tables.sign_in_attempts.c.name_digest == name_digest
    same_address = tables.sign_in_attempts.c.address_digest == address_digest
    for condition, limit in (
        (same_name & same_address, TRIES_PER_NAME_AND_ADDRESS),
        (same_name, TRIES_PER_NAME),
        (same_address, TRIES_PER_ADDRESS),
    ):
        tries = tx.db.execute(select(func.count()).where(condition)).scalar_one()
        if tries >= limit:
            raise TooManyTriesError(fault("too_many_tries", "Too many tries. Wait 15 minutes, then try again."))
    tx.insert(tables.sign_in_attempts, name_digest=name_digest, address_digest=address_digest, at=tx.now)


def _browser_mark(browser: str, user_id: int) -> str:
    """Return the secret that stands for this user in this browser, in the table of known browsers."""
    return f"{browser}:{user_id}"


def _start_session(tx: Writing, user_id: int, counted_name: str, browser: str | None) -> str:
    """Store a new session and return its secret. Clear the tries under `counted_name`, and remember the browser."""
    tx.db.execute(tables.sign_in_attempts.delete().where(tables.sign_in_attempts.c.name_digest == digest(counted_name)))
    if browser:
        _remember_browser(tx, user_id, browser)
    return issue_secret(tx, tables.sessions, user_id, timedelta(hours=tx.settings.session_hours), stays=False)


def _remember_browser(tx: Writing, user_id: int, browser: str) -> None:
    """Store for a year that the user has signed in with this browser, and delete such rows that have expired."""
    mark_digest = digest(_browser_mark(browser, user_id))
    is_outdated = (tables.known_browsers.c.digest == mark_digest) | (tables.known_browsers.c.expires_at <= tx.now)
    tx.db.execute(tables.known_browsers.delete().where(is_outdated))
    row = {"digest": mark_digest, "user_id": user_id, "expires_at": tx.now + BROWSER_LIFETIME}
    tx.db.execute(tables.known_browsers.insert(), row)


def session_holder(tx: Reading, session: str) -> Actor | None:
    """Return the user of a session, or None if it is unknown or has expired, or if the user is disabled."""
    return _find_holder(tx, tables.sessions, session)


def sign_out(tx: Writing, session: str) -> None:
    """End the one session that has this secret."""
    tx.db.execute(tables.sessions.delete().where(tables.sessions.c.digest == digest(session)))


def sign_out_everywhere(tx: Writing, user_id: int) -> None:
    """End all of a user's sessions, forget their browsers, cancel their link, and log it. Only an admin may."""
    tx.actor.authorise(Permission.MANAGE_USERS)
    user = register.get_user(tx, user_id)
    register.end_sessions(tx, user.id)
    audit.note(tx, Action.END_SESSIONS, "user", user_id)
