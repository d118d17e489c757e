"""Backups that leave the machine: making one to send, logging that, and telling when one last left.

A fetched backup is made in memory from a snapshot. It needs neither the backup folder nor room on a disk, so it can be
had when it is needed most.
"""

import logging
import shlex
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from typing import NamedTuple

from sqlalchemy import func, select

from app.db import tables
from app.faults import UnavailableError
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading
from app.services.core.backup_files import dated_name, write_archive

log = logging.getLogger("nbf.backups")

TOKEN_LINE = (
    'mkdir -p -m 700 ~/nbf-backups && read -r token && echo "Authorization: Bearer $token" > ~/nbf-backups/token'
)
"""The command that stores a token on another machine, where the line for cron reads it."""
_CRON_LINE = (
    "15 3 * * * cd ~/nbf-backups && umask 077"
    " && curl -fsS --retry 5 --max-time 3600 -H @token -o partial {address}"
    r" && gzip -t < partial && mv partial nbf-$(date +\%F).jsonl.gz"
    " && find . -name 'nbf-*.jsonl.gz' -mtime +30 -delete"
)


class NewBackup(NamedTuple):
    """A backup that is ready to be sent."""

    file_name: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Fetch:
    """When a backup was fetched, and by which user."""

    at: datetime
    by: str


def make_backup(tx: Reading, reader: Actor) -> NewBackup:
    """Return a backup of all that the transaction sees. Only an admin or the role backup may ask."""
    reader.authorise(Permission.FETCH_BACKUP)
    out = BytesIO()
    write_archive(tx.db, out)
    return NewBackup(dated_name("by_hand"), out.getvalue())


def note_fetch(archive: Archive, actor: Actor, file_name: str) -> int | None:
    """Log that a backup is about to be sent, and return the id of the audit entry.

    A database that is busy refuses, since it will soon take the entry. One that is full or read-only must not keep its
    archive from being saved, so then only the server's log tells of the fetch, and None is returned.
    """
    try:
        with archive.writing(actor) as tx:
            audit.note(tx, Action.FETCH_BACKUP, "backup", None, after={"file_name": file_name})
            return tx.db.scalar(select(func.max(tables.audit.c.id)))
    except UnavailableError as error:
        if error.faults[0].code == "database_busy":
            raise
        log.warning("User %s fetches a backup, which the audit log cannot note: %s", actor.id, error)
        return None


def note_break_off(archive: Archive, actor: Actor, fetch_id: int) -> None:
    """Log that the fetch with this audit entry was broken off, so that it does not count as a copy."""
    try:
        with archive.writing(actor) as tx:
            audit.note(tx, Action.BREAK_OFF_FETCH, "backup", fetch_id)
    except UnavailableError as error:
        log.warning("User %s broke off a fetch, which the audit log cannot note: %s", actor.id, error)


def last_fetch(tx: Reading) -> Fetch | None:
    """Return the last fetch that was not broken off, or None if there has been none."""
    is_about_backups = tables.audit.c.subject == "backup"
    broken_off = select(tables.audit.c.subject_id).where(
        is_about_backups, tables.audit.c.action == Action.BREAK_OFF_FETCH
    )
    is_whole_fetch = (tables.audit.c.action == Action.FETCH_BACKUP) & tables.audit.c.id.not_in(broken_off)
    entries = audit.changes(tx, audit.is_about("backup", None), is_whole_fetch, limit=1)
    return Fetch(entries[0].at, entries[0].by) if entries else None


def cron_line(site_url: str) -> str:
    """Return the line for another machine's cron that fetches a backup from this site. docs/backups.md explains it."""
    address = shlex.quote(f"{site_url}/api/v1/backups/latest")
    return _CRON_LINE.format(address=address.replace("%", r"\%"))
