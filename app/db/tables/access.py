"""The tables of users, and of what lets them in: tokens, sessions and links."""

from datetime import datetime

from sqlalchemy import CheckConstraint, Column, Named

from app.db.columns import Columns, Holds, Instant, Numbered, Tie, define_table, file, player, reference, text


class _Users(Numbered):
    """A login. The club of a player's login is the one whose secretaries may renew it."""

    name: Named[str] = text(Holds.IDENTITY)
    name_key: Named[str] = text(Holds.IDENTITY, unique=True)
    role: Named[str] = text(Holds.NO_NAME)
    club_id: Named[int | None] = reference("clubs")
    password_hash: Named[str | None] = text(Holds.NO_NAME)
    disabled: Named[bool]


users = define_table(
    "users", _Users, CheckConstraint("role IN ('admin', 'secretary', 'editor', 'player', 'backup')", name="role")
)


class _UserPlayers(Columns):
    """Which player a user is. A login that a merge has ended stays tied to the duplicate."""

    user_id: Named[int] = reference("users", primary_key=True, autoincrement=False)
    player_id: Named[int] = player(Tie.RECORD, unique=True)


user_players = define_table("user_players", _UserPlayers)


class _Tokens(Numbered):
    """A user's API token, of which only the digest is kept."""

    user_id: Named[int] = reference("users")
    digest: Named[str] = text(Holds.NO_NAME, unique=True)
    created_at: Named[datetime] = Column(Instant)
    revoked_at: Named[datetime | None] = Column(Instant)
    expires_at: Named[datetime | None] = Column(Instant)


tokens = define_table("tokens", _Tokens)


class ShortLived(Columns):
    """A row that belongs to a user, is found by a secret's digest, and expires."""

    digest: Named[str] = text(Holds.NO_NAME, primary_key=True)
    user_id: Named[int] = reference("users")
    expires_at: Named[datetime] = Column(Instant)


known_browsers = define_table("known_browsers", ShortLived, passing=True)


class _Sessions(ShortLived, Numbered):
    """A browser's sign-in. One that `stays` is renewed by being used."""

    digest: Named[str] = text(Holds.NO_NAME, unique=True)
    stays: Named[bool]
    device: Named[str | None] = text(Holds.NO_NAME)
    started_at: Named[datetime | None] = Column(Instant)
    last_used_at: Named[datetime | None] = Column(Instant)


sessions = define_table("sessions", _Sessions, passing=True)


class _PasswordLinks(ShortLived):
    """A link that sets a password once."""

    mailed_to: Named[str | None] = text(Holds.IDENTITY)
    """The address that this secret was mailed to. Nobody else has been shown it."""


password_links = define_table("password_links", _PasswordLinks, passing=True)


class _Uploads(ShortLived):
    """An uploaded file that waits while its user looks at the preview."""

    file_name: Named[str] = text(Holds.IDENTITY)
    content: Named[bytes] = file()


uploads = define_table("uploads", _Uploads, passing=True)


class _SignInAttempts(Numbered):
    """An attempt to sign in, kept so that attempts can be limited by name and by address."""

    name_digest: Named[str] = text(Holds.NO_NAME, index=True)
    address_digest: Named[str] = text(Holds.NO_NAME, index=True)
    at: Named[datetime] = Column(Instant)


sign_in_attempts = define_table("sign_in_attempts", _SignInAttempts, passing=True)
