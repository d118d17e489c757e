"""Delete the short-lived rows whose time is up, so that nothing is kept for longer than the privacy text says.

Nothing reads such a row, but it may hold a file, a mail address, or the digest of a visitor's address.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Table, exists, select

from app.db import tables
from app.services import accounts
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.services.mail.sending import KEEP_RECORDS_FOR


def delete_all(archive: Archive) -> None:
    """Delete the expired sessions, links, uploads, tries to sign in and records of mail.

    The write lock is taken only if there are any. Each table has a transaction of its own, so that this cannot deadlock
    with a sign-in, which has another lock.
    """
    with archive.reading() as tx:
        conditions = _expiry_conditions(tx.now)
        due = [
            (table, is_expired) for table, is_expired in conditions if tx.db.scalar(select(exists().where(is_expired)))
        ]
    for table, is_expired in due:
        with archive.writing(OPERATOR) as change:
            change.db.execute(table.delete().where(is_expired))


def _expiry_conditions(now: datetime) -> Iterator[tuple[Table[Any], ColumnElement[bool]]]:
    """Yield each table of short-lived rows, with the condition that a row's time is up."""
    yield tables.sign_in_attempts, tables.sign_in_attempts.c.at <= now - accounts.TRY_LIFETIME
    is_recent = tables.outgoing_mail.c.queued_at.between(now - KEEP_RECORDS_FOR, now + KEEP_RECORDS_FOR)
    yield tables.outgoing_mail, ~is_recent
    for table in tables.metadata.sorted_tables:
        if table.info["passing"] and "expires_at" in table.c:
            yield table, table.c.expires_at <= now
