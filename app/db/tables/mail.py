"""The tables of what users are told: their notices, their mail addresses, and the mail that goes out."""

from datetime import datetime

from sqlalchemy import Column, Named

from app.db.columns import Columns, Holds, Instant, Numbered, Tie, define_table, player, reference, text
from app.db.tables.access import ShortLived


class _Notices(Numbered):
    """Something that has happened to a player, which stays in the player's inbox until it is read.

    With a `dispute_id`, the player's dispute of the match has been answered. Without one, the match has been changed.
    """

    player_id: Named[int] = player(Tie.OWNED, index=True)
    match_id: Named[int] = reference("matches")
    dispute_id: Named[int | None] = reference("disputes")
    had_won: Named[bool | None]
    """Whether a changed match was the player's win before. None if it did not count among the player's matches."""


notices = define_table("notices", _Notices)


class _MailPreferences(Columns):
    """Where a user gets mail, in which language, and whether that includes notices."""

    user_id: Named[int] = reference("users", primary_key=True, autoincrement=False)
    address: Named[str | None] = text(Holds.IDENTITY)
    unconfirmed_address: Named[str | None] = text(Holds.IDENTITY)
    """It becomes the address once the link that is mailed to it is followed."""
    language: Named[str] = text(Holds.NO_NAME)
    wants_notices: Named[bool]


mail_preferences = define_table("mail_preferences", _MailPreferences)
address_links = define_table("address_links", ShortLived, passing=True)


class _OutgoingMail(Numbered):
    """A mail that waits, or that was dealt with in the last days. Its text is written only when it is sent."""

    kind: Named[str] = text(Holds.NO_NAME)
    user_id: Named[int] = reference("users")
    """Whom it is for."""
    asked_by: Named[int | None] = reference("users")
    """The user who has asked for it, where that is limited."""
    address: Named[str | None] = text(Holds.IDENTITY)
    """Only an invitation that waits has one. Other mail goes where the user's preferences say."""
    language: Named[str | None] = text(Holds.NO_NAME)
    """Likewise."""
    queued_at: Named[datetime] = Column(Instant)
    next_try_at: Named[datetime | None] = Column(Instant, index=True)
    """None once the mail is sent, needless or given up."""
    tries: Named[int]
    sent_at: Named[datetime | None] = Column(Instant)
    failure: Named[str | None] = text(Holds.NO_NAME)
    """Why the last try failed."""


outgoing_mail = define_table("outgoing_mail", _OutgoingMail, passing=True)
