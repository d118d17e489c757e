"""A browser's session: how long it lasts, whose it is, and ending it. Users know a session as a *sign-in*."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, bindparam, select

from app.db import tables
from app.faults import NotFoundError, fault
from app.services.accounts import register
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.secrets import digest, issue_secret
from app.settings import Settings

DAYS_OF_DISUSE = 90
"""A session that stays ends when it has not been used for so long."""
_TIME_BETWEEN_NOTES = timedelta(hours=1)
"""A use is stored no more often, so that reading a page seldom writes."""

# Each has the word in a User-Agent header, and what to call it. The first that is found holds.
_BROWSERS = {
    "Edg": "Edge",
    "OPR": "Opera",
    "SamsungBrowser": "Samsung Internet",
    "Firefox": "Firefox",
    "FxiOS": "Firefox",
    "CriOS": "Chrome",
    "Chrome": "Chrome",
    "Safari": "Safari",
}
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "Windows": "Windows",
    "Macintosh": "Mac",
    "CrOS": "Chromebook",
    "Linux": "Linux",
}

_SESSION_BY_DIGEST = (
    register.ACTORS.add_columns(tables.sessions.c.id, tables.sessions.c.stays, tables.sessions.c.last_used_at)
    .join(tables.sessions, tables.sessions.c.user_id == tables.users.c.id)
    .where(tables.sessions.c.digest == bindparam("digest"), tables.sessions.c.expires_at > bindparam("now"))
)


@dataclass(frozen=True, slots=True)
class Session:
    """The session that a request has come with."""

    id: int
    user: Actor
    lifetime: timedelta
    """How long it lasts: from its start, or if it `stays`, from its last use."""
    stays: bool
    needs_note: bool
    """Whether it is time for `note_use`."""


@dataclass(frozen=True, slots=True)
class SignIn:
    """A browser in which a user is signed in. `last_used_at` may be up to an hour behind."""

    id: int
    device: str | None
    started_at: datetime | None
    last_used_at: datetime | None
    expires_at: datetime
    stays: bool


def add_session(tx: Writing, user_id: int, user_agent: str, *, stays: bool) -> str:
    """Store a new session for a user, and return its secret."""
    facts = {"stays": stays, "device": _describe_device(user_agent), "started_at": tx.now, "last_used_at": tx.now}
    return issue_secret(tx, tables.sessions, user_id, _lifetime(tx.settings, stays=stays), **facts)


def _lifetime(settings: Settings, *, stays: bool) -> timedelta:
    """Return how long a session lasts. One that stays never lasts shorter than one that does not."""
    ordinary = timedelta(hours=settings.session_hours)
    if stays:
        return max(timedelta(DAYS_OF_DISUSE), ordinary)
    return ordinary


def _describe_device(user_agent: str) -> str | None:
    """Return words by which users can know their own browser, such as "Safari, iPhone". No more of it is stored."""
    words = []
    for known in (_BROWSERS, _SYSTEMS):
        found = [name for word, name in known.items() if word in user_agent]
        words += found[:1]
    return ", ".join(words) or None


def find_session(tx: Reading, secret: str) -> Session | None:
    """Return the session with this secret, or None if it is unknown or has expired, or if its user is disabled."""
    row = tx.db.execute(_SESSION_BY_DIGEST, {"digest": digest(secret), "now": tx.now}).first()
    if row is None:
        return None
    *user, session_id, stays, last_used_at = row
    needs_note = last_used_at is None or abs(tx.now - last_used_at) >= _TIME_BETWEEN_NOTES
    return Session(session_id, register.actor_of(user), _lifetime(tx.settings, stays=stays), stays, needs_note)


def session_holder(tx: Reading, secret: str) -> Actor | None:
    """Return the user of the session with this secret, or None if there is no such session."""
    session = find_session(tx, secret)
    return session.user if session else None


def note_use(archive: Archive, session: Session) -> None:
    """Store that a session is in use now. One that stays then begins its lifetime anew."""
    with archive.signing_in() as tx:
        tx.update(tables.sessions, session.id, last_used_at=tx.now)
        if session.stays:
            tx.update(tables.sessions, session.id, expires_at=tx.now + session.lifetime)


def list_sign_ins(tx: Reading, user: Actor) -> list[SignIn]:
    """Return the browsers in which this user is signed in, the latest to sign in first."""
    query = select(
        tables.sessions.c.id,
        tables.sessions.c.device,
        tables.sessions.c.started_at,
        tables.sessions.c.last_used_at,
        tables.sessions.c.expires_at,
        tables.sessions.c.stays,
    ).where(tables.sessions.c.user_id == user.id, tables.sessions.c.expires_at > tx.now)
    return [SignIn(*row) for row in tx.db.execute(query.order_by(tables.sessions.c.id.desc()))]


def end_sign_in(tx: Writing, sign_in_id: int) -> SignIn:
    """End one of the user's own sign-ins, log that, and return it. Refuse one that is another's, or has ended."""
    for sign_in in list_sign_ins(tx, tx.actor):
        if sign_in.id == sign_in_id:
            _end_own(tx, tables.sessions.c.id == sign_in_id)
            return sign_in
    raise NotFoundError(fault("unknown_sign_in", "You have no such sign-in. It may have ended already."))


def end_other_sign_ins(tx: Writing, kept_id: int) -> None:
    """End all of the user's own sign-ins but one, and log that."""
    _end_own(tx, tables.sessions.c.id != kept_id)


def _end_own(tx: Writing, which: ColumnElement[bool]) -> None:
    """Delete the user's own sessions that meet a condition, and log that."""
    tx.db.execute(tables.sessions.delete().where(tables.sessions.c.user_id == tx.actor.id, which))
    audit.note(tx, Action.END_SIGN_IN, "user", tx.actor.id)


def sign_out(tx: Writing, secret: str) -> None:
    """End the one session that has this secret."""
    tx.db.execute(tables.sessions.delete().where(tables.sessions.c.digest == digest(secret)))


def sign_out_everywhere(tx: Writing, user_id: int) -> None:
    """End all of a user's sessions, forget their browsers, cancel their links, and log it. Only an admin may."""
    tx.actor.authorise(Permission.MANAGE_USERS)
    user = register.get_user(tx, user_id)
    register.end_sessions(tx, user.id)
    audit.note(tx, Action.END_SESSIONS, "user", user_id)
