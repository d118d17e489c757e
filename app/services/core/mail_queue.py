"""Queue a mail, in the transaction that causes it. `app.services.mail` writes and sends it afterwards.

A row says only what kind of mail a user is to get. So the database holds no link that works, and a mail that has
become needless is never sent. Without a mail server in the settings, nothing is queued.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, Connection, Select, func, select

from app.db import tables
from app.faults import ConflictError, TooManyTriesError, fault
from app.services.core.actors import Role
from app.settings import Settings

MailKind = Literal["confirmation", "invitation", "reset", "notices", "backup_failure"]

HOUR = timedelta(hours=1)
MOST_PER_HOUR: dict[MailKind, int] = {"confirmation": 5, "invitation": 200, "reset": 3}
"""How many mails of a kind one user can cause. Without a limit, the service could be made to pester a stranger."""

IS_WAITING = tables.outgoing_mail.c.next_try_at.is_not(None)
FINISHED = {"next_try_at": None, "address": None}
"""The column values of a mail that waits no longer."""


def require_mail(settings: Settings) -> None:
    """Refuse a request that needs mail, where the service has no mail server."""
    if not settings.sends_mail:
        raise ConflictError(fault("no_mail", "This service is not set up to send mail."))


def reachable_users() -> Select[int]:
    """Return a query for the ids of the users who have a confirmed address. A disabled user has none."""
    return select(tables.mail_preferences.c.user_id).where(tables.mail_preferences.c.address.is_not(None))


def add(connection: Connection, kind: MailKind, user_id: int, now: datetime, **columns: object) -> None:
    """Queue a mail for a user, to go at once unless `columns` has a `next_try_at`."""
    row = {"kind": kind, "user_id": user_id, "queued_at": now, "next_try_at": now, "tries": 0}
    connection.execute(tables.outgoing_mail.insert(), row | columns)


def cancel(connection: Connection, user_id: int, *kinds: MailKind) -> None:
    """Stop the mails of these kinds that wait for a user, and forget that any has failed."""
    connection.execute(tables.outgoing_mail.update().where(_is_for(user_id, *kinds)), FINISHED | {"failure": None})


def has_failed(connection: Connection, user_id: int, kind: MailKind) -> bool:
    """Return whether a mail of this kind for a user has been given up, since the last `cancel`."""
    given_up = select(tables.outgoing_mail.c.id).where(
        _is_for(user_id, kind), ~IS_WAITING, tables.outgoing_mail.c.failure.is_not(None)
    )
    return connection.scalar(given_up.limit(1)) is not None


def has_reached_limit(connection: Connection, kind: MailKind, asked_by: int | None, now: datetime) -> bool:
    """Return whether a user has caused as many mails of this kind in the last hour as one may."""
    count = select(func.count()).where(
        tables.outgoing_mail.c.kind == kind,
        tables.outgoing_mail.c.asked_by == asked_by,
        tables.outgoing_mail.c.queued_at > now - HOUR,
    )
    return connection.execute(count).scalar_one() >= MOST_PER_HOUR[kind]


def refuse_too_many(connection: Connection, kind: MailKind, asked_by: int | None, now: datetime) -> None:
    """Raise `TooManyTriesError` if a user has reached the hour's limit for this kind of mail."""
    if has_reached_limit(connection, kind, asked_by, now):
        raise TooManyTriesError(fault("too_many_mails", "You have asked for too many mails. Try again in an hour."))


def queue_notices(connection: Connection, settings: Settings, user_ids: Collection[int], now: datetime) -> None:
    """Have these users told what waits for them, if they want that. A user is told at most once an hour."""
    if not (settings.sends_mail and user_ids):
        return
    willing = reachable_users().where(
        tables.mail_preferences.c.wants_notices, tables.mail_preferences.c.user_id.in_(user_ids)
    )
    for user_id in connection.scalars(willing).all():
        is_theirs = _is_for(user_id, "notices")
        # One that waits will tell of this too. If it is being sent just now, the sender sees the new time.
        renewed = connection.execute(tables.outgoing_mail.update().where(is_theirs, IS_WAITING), {"queued_at": now})
        if renewed.rowcount:
            continue
        last_sent = select(func.max(tables.outgoing_mail.c.sent_at)).where(
            is_theirs, tables.outgoing_mail.c.sent_at.between(now - HOUR, now)
        )
        sent_this_hour = connection.scalar(last_sent)
        send_at = sent_this_hour + HOUR if sent_this_hour else now
        add(connection, "notices", user_id, now, next_try_at=send_at)


def reachable_admins() -> Select[int]:
    """Return a query for the ids of the admins who have a confirmed address."""
    admins = select(tables.users.c.id).where(tables.users.c.role == Role.ADMIN.value)
    return reachable_users().where(tables.mail_preferences.c.user_id.in_(admins))


def admins_to_warn(connection: Connection, settings: Settings, now: datetime) -> list[int]:
    """Return the ids of the admins to mail that the backups fail: those who have had no such mail for 24 hours."""
    if not settings.sends_mail:
        return []
    was_tried = tables.outgoing_mail.c.sent_at.is_not(None) | tables.outgoing_mail.c.failure.is_not(None)
    is_recent = tables.outgoing_mail.c.queued_at.between(now - 24 * HOUR, now + HOUR)
    warned = select(tables.outgoing_mail.c.user_id).where(
        tables.outgoing_mail.c.kind == "backup_failure", IS_WAITING | (was_tried & is_recent)
    )
    return list(connection.scalars(reachable_admins().where(tables.mail_preferences.c.user_id.not_in(warned))))


def _is_for(user_id: int, *kinds: MailKind) -> ColumnElement[bool]:
    """Return the condition that a mail is for this user, and of one of these kinds."""
    return (tables.outgoing_mail.c.user_id == user_id) & tables.outgoing_mail.c.kind.in_(kinds)
