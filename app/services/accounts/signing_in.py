"""Setting a password, and signing in with it.

Hashing a password is slow on purpose, so the functions that hash open their own transactions, and never do it
while they hold the write lock.
"""

from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from threading import BoundedSemaphore
from unicodedata import normalize

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import select

from app.db import tables
from app.faults import (
    InvalidError,
    UnauthenticatedError,
    excerpt,
    fault,
)
from app.language import LanguageCode
from app.names import label_key
from app.services.accounts import addresses, password_links, register, sessions, tries
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor
from app.services.core.archive import Archive, Writing
from app.services.core.secrets import digest, new_secret

BROWSER_LIFETIME = timedelta(days=365)
SHORTEST_PASSWORD = 10

_hasher = PasswordHasher()
_hashing_slots = BoundedSemaphore(2)  # Each hash takes 64 MB.


@dataclass(frozen=True, slots=True)
class Browser:
    """The browser that a user signs in with."""

    secret: str | None = None
    """A secret that the browser keeps, by which it is known again."""
    user_agent: str = ""
    language: LanguageCode = "nb"
    stays: bool = False
    """Whether the user has chosen to stay signed in."""


_UNKNOWN_BROWSER = Browser()


def _encode_password(password: str) -> bytes:
    """Return the bytes to hash for a password. It is normalised, so that every keyboard gives the same bytes."""
    return normalize("NFKC", password).encode(errors="replace")


def set_password(archive: Archive, link: str, password: str, browser: Browser = _UNKNOWN_BROWSER) -> str:
    """Set the password of a link's holder, use up the link, end their other sessions, and return a new one's secret.

    An invalid link and a short password are refused. The address that the link was mailed to becomes the user's. If an
    officer's link replaces a password, the user's address goes, since whoever had that password may have chosen it.
    """
    with archive.reading() as reading:
        holder = password_links.link_holder(reading, link)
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
        user_id = password_links.link_holder(tx, link).id or 0
        had_password = register.get_user(tx, user_id).has_password
        action = Action.REPLACE_PASSWORD if had_password else Action.SET_PASSWORD
        tx.update(tables.users, user_id, password_hash=password_hash)
        mailed_to = password_links.address_proved_by(tx, link)
        if mailed_to:
            addresses.adopt_address(tx, user_id, mailed_to, browser.language)
        elif had_password:
            register.forget_address(tx, user_id)
        register.end_sessions(tx, user_id)
        audit.note(tx, action, "user", user_id)
        return _start_session(tx, user_id, label_key(holder.name), browser)


@cache
def _decoy_hash() -> str:
    """Return a hash that no password fits. Checking it for an unknown name hides, in the time taken, who exists."""
    return _hasher.hash(new_secret())


def sign_in(archive: Archive, name: str, password: str, address: str, browser: Browser = _UNKNOWN_BROWSER) -> str:
    """Check a name and a password, start a session, and return its secret. Refuse a wrong pair, or too many tries.

    A try is counted before it is judged, so parallel guesses count too. In a browser where the user has signed in
    before, only that browser's own wrong tries count, so nobody else can lock the user out.
    """
    name_key = label_key(excerpt(name, 200))
    credentials = select(tables.users.c.id, tables.users.c.password_hash).where(
        tables.users.c.name_key == name_key, ~tables.users.c.disabled
    )
    counted_name = name_key
    counted_address = address
    with archive.signing_in() as tx:
        user = tx.db.execute(credentials).first()
        if user and browser.secret:
            mark = _browser_mark(browser.secret, user.id)
            if register.find_holder(tx, tables.known_browsers, mark):
                counted_name = counted_address = mark
        tries.count_try(tx, counted_name, counted_address)

    # The password is checked for an unknown user too, so that both take the same time.
    is_right = _is_right_password(password, user.password_hash if user else None)
    if user and is_right:
        with archive.signing_in() as tx:  # The row's lock orders this against a new password or a disabling.
            is_unchanged = tx.db.execute(credentials.with_for_update(read=True)).first() == user
            if is_unchanged:
                return _start_session(tx, user.id, counted_name, browser)
    raise UnauthenticatedError(fault("wrong_password", "The name or the password is wrong."))


def require_own_password(archive: Archive, user: Actor, password: str) -> None:
    """Refuse unless this is the password of a user who is signed in. Wrong tries are limited as in signing in."""
    counted = f"own password:{user.id}"
    with archive.signing_in() as tx:
        tries.count_try(tx, counted, counted)
        password_hash = tx.db.scalar(select(tables.users.c.password_hash).where(tables.users.c.id == user.id))
    if not _is_right_password(password, password_hash):
        raise InvalidError(fault("wrong_password", "The password is wrong.", field="password"))
    with archive.signing_in() as tx:
        tries.clear_tries(tx, counted)


def _is_right_password(password: str, password_hash: str | None) -> bool:
    """Return whether the password fits the hash. With no hash it checks a decoy, which takes as long and fails."""
    try:
        with _hashing_slots:
            _hasher.verify(password_hash or _decoy_hash(), _encode_password(password))
    except VerificationError:
        return False
    return True


def _browser_mark(browser: str, user_id: int) -> str:
    """Return the secret that stands for this user in this browser, in the table of known browsers."""
    return f"{browser}:{user_id}"


def _start_session(tx: Writing, user_id: int, counted_name: str, browser: Browser) -> str:
    """Store a new session and return its secret. Clear the tries under `counted_name`, and remember the browser."""
    tries.clear_tries(tx, counted_name)
    if browser.secret:
        _remember_browser(tx, user_id, browser.secret)
    return sessions.add_session(tx, user_id, browser.user_agent, stays=browser.stays)


def _remember_browser(tx: Writing, user_id: int, browser: str) -> None:
    """Store for a year that the user has signed in with this browser, and delete such rows that have expired."""
    mark_digest = digest(_browser_mark(browser, user_id))
    is_outdated = (tables.known_browsers.c.digest == mark_digest) | (tables.known_browsers.c.expires_at <= tx.now)
    tx.db.execute(tables.known_browsers.delete().where(is_outdated))
    row = {"digest": mark_digest, "user_id": user_id, "expires_at": tx.now + BROWSER_LIFETIME}
    tx.db.execute(tables.known_browsers.insert(), row)
