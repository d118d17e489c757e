"""Send the queued mail, one at a time, and try again when the server does not take it.

Every worker does this in a thread of its own. It claims a mail in one short transaction, talks to the mail server in
none, and stores the outcome in another. If a worker dies between the two, the mail is sent again ten minutes later.
"""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, func, select

from app import smtp
from app.db import tables
from app.services import accounts
from app.services.core import mail_queue
from app.services.core.actors import OPERATOR, Actor
from app.services.core.archive import Archive, Reading, Record, Writing
from app.services.core.mail_queue import FINISHED, HOUR, IS_WAITING
from app.services.mail import letters

log = logging.getLogger("nbf.mail")

PAUSES = (timedelta(seconds=10), timedelta(minutes=1), timedelta(minutes=5), timedelta(minutes=15), HOUR)
"""How long to wait after each failed try. The last pause is repeated."""
GIVE_UP_AFTER = timedelta(days=3)
KEEP_RECORDS_FOR = timedelta(days=7)
_CLAIM_LASTS = timedelta(minutes=10)

_LETTERS_WITH_A_LINK = {
    "confirmation": letters.write_confirmation,
    "invitation": letters.write_invitation,
    "reset": letters.write_reset,
}
_OTHER_LETTERS = {"notices": letters.write_notices, "backup_failure": letters.write_backup_failure}


@dataclass(frozen=True, slots=True)
class MailState:
    """How sending has gone in the last days."""

    last_sent_at: datetime | None
    failure: str | None
    """Why a mail waits for another try. If no mail has been sent at all, it may be why one was given up."""


def send_due(archive: Archive) -> None:
    """Try once to send each mail whose time has come. The write lock is taken only if there is one."""
    if not (archive.settings.smtp_url and archive.settings.mail_from):
        return
    server = smtp.MailServer.from_url(archive.settings.smtp_url)
    while queued := _claim_next(archive):
        mail = _write_mail(archive, queued)
        error = None
        if mail:
            try:
                smtp.send(server, archive.settings.mail_from, mail)
            except smtp.NotSentError as not_sent:
                log.warning("Mail %d (%s) was not sent: %s", queued.id, queued.kind, not_sent)
                error = not_sent
        with archive.writing(OPERATOR) as tx:
            if error:
                _note_failure(tx, queued, error)
            else:
                _note_done(tx, queued, was_sent=mail is not None)


def _is_due(now: datetime) -> ColumnElement[bool]:
    """Return the condition that a mail is to be tried now. Only a wrong clock puts one more than an hour ahead."""
    return (tables.outgoing_mail.c.next_try_at <= now) | (tables.outgoing_mail.c.next_try_at > now + 2 * HOUR)


def _first_due(tx: Reading) -> Record | None:
    """Return the row of the mail that has waited longest for its try, or None."""
    due = select(tables.outgoing_mail).where(_is_due(tx.now))
    return tx.db.execute(due.order_by(tables.outgoing_mail.c.next_try_at, tables.outgoing_mail.c.id).limit(1)).first()


def _waiting_row(tx: Reading, mail_id: int) -> Record | None:
    """Return a mail's row, or None if the mail has been cancelled."""
    return tx.db.execute(select(tables.outgoing_mail).where(tables.outgoing_mail.c.id == mail_id, IS_WAITING)).first()


def _claim_next(archive: Archive) -> Record | None:
    """Count a try of the next mail that is due, keep other workers from it for a while, and return its row."""
    with archive.checking() as reading:
        if _first_due(reading) is None:
            return None
    with archive.writing(OPERATOR) as tx:
        due = _first_due(tx)
        if due is None:
            return None
        tx.update(tables.outgoing_mail, due.id, tries=due.tries + 1, next_try_at=tx.now + _CLAIM_LASTS)
        return _waiting_row(tx, due.id)


def _write_mail(archive: Archive, queued: Record) -> smtp.Mail | None:
    """Return the mail for a claimed row, or None if it has become needless. Only making a link takes the write lock."""
    if queued.kind in _LETTERS_WITH_A_LINK:
        with archive.writing(OPERATOR) as tx:
            user = _recipient(tx, queued)
            letter = user and _LETTERS_WITH_A_LINK[queued.kind](tx, user, queued)
            return letters.as_mail(tx, letter) if letter else None
    with archive.reading() as reading:
        user = _recipient(reading, queued)
        letter = user and _OTHER_LETTERS[queued.kind](reading, user)
        return letters.as_mail(reading, letter) if letter else None


def _recipient(tx: Reading, queued: Record) -> Actor | None:
    """Return the user that a mail is for, or None if the mail has been cancelled or the user is disabled."""
    if _waiting_row(tx, queued.id) is None:
        return None
    found = accounts.find_actors(tx, tables.users.c.id == queued.user_id)
    return found[0] if found else None


def _note_done(tx: Writing, claimed: Record, *, was_sent: bool) -> None:
    """Store that a mail is sent or needless. If there has been more to tell while it was under way, queue another."""
    present = _waiting_row(tx, claimed.id)
    tx.update(tables.outgoing_mail, claimed.id, **FINISHED, failure=None, sent_at=tx.now if was_sent else None)
    if present and present.queued_at != claimed.queued_at:
        mail_queue.queue_notices(tx.db, tx.settings, [claimed.user_id], tx.now)


def _note_failure(tx: Writing, claimed: Record, error: smtp.NotSentError) -> None:
    """Store why a mail was not sent, and when to try again. Give up on a final refusal, or after three days."""
    tx.update(tables.outgoing_mail, claimed.id, failure=str(error))
    present = _waiting_row(tx, claimed.id)
    if present is None:
        return
    if error.is_final or tx.now - present.queued_at > GIVE_UP_AFTER:
        tx.update(tables.outgoing_mail, claimed.id, **FINISHED)
        return
    pause = PAUSES[min(claimed.tries, len(PAUSES)) - 1]
    tx.update(tables.outgoing_mail, claimed.id, next_try_at=tx.now + pause)


def mail_state(tx: Reading) -> MailState:
    """Return when a mail was last sent, and why one fails. A refusal among mail that is sent is a user's slip."""
    last_sent_at = tx.db.scalar(select(func.max(tables.outgoing_mail.c.sent_at)))
    failures = select(tables.outgoing_mail.c.failure).where(tables.outgoing_mail.c.failure.is_not(None))
    if last_sent_at:
        failures = failures.where(IS_WAITING)
    return MailState(last_sent_at, tx.db.scalar(failures.order_by(tables.outgoing_mail.c.id.desc()).limit(1)))
