"""The backups that the service takes by itself, and which of them it keeps.

It takes one each day, within an hour of a change, at once after a change that must last, and before a migration.
The command's backups, and restoring, are in `operations.backups`.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, timedelta
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from sqlalchemy import Connection, Select, func, select, tuple_

from app import disk
from app.db import tables
from app.db.database import Database
from app.faults import RefusalError, UnavailableError, fault
from app.services.core import mail_queue
from app.services.core.actions import MUST_LAST, Action
from app.services.core.backup_files import (
    Backup,
    Occasion,
    dated_in,
    dated_name,
    ours_in,
    write_archive,
)
from app.settings import OSLO, Settings

log = logging.getLogger("nbf.backups")

KEPT_DAYS = 14
OWN_OCCASIONS: tuple[Occasion, ...] = ("daily", "requested", "upgrade")

_PAUSE = timedelta(minutes=50)
"""How long an ordinary change waits after the backup before it. That leaves time to back it up within the hour."""
_LONGEST_WAIT_OF_A_CHANGE = timedelta(hours=1)
_GREATEST_AGE = timedelta(hours=26)
"""One day of the year has 25 hours."""
_LONGEST_BACKUP_SECONDS = 600


class Failure(NamedTuple):
    """Since when the service's own backups have failed, and why."""

    since: datetime
    cause: str


class Health(NamedTuple):
    """How the service's own backups are doing."""

    newest: Backup | None
    failure: Failure | None
    is_overdue: bool


class BackupFolder:
    """The folder of the service's own backups.

    Any number of processes may share it. It deletes only what the service itself has written of this archive.
    """

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        default_parent = database.file.path.parent if database.file else Path()
        self.path = (settings.backup_folder or default_parent / "backups").absolute()
        self._unstored_failure: Failure | None = None
        """A failure that the database could not take, as when it shares a full disk with the folder."""

    def ours(self, connection: Connection) -> list[Backup]:
        """Return the backups that the service has taken of this archive, newest first."""
        return ours_in(connection, self.path, *OWN_OCCASIONS)

    def health(self, connection: Connection) -> Health:
        """Return the newest backup, any failure, and whether a backup is overdue.

        One is overdue when a change has waited for more than an hour, or a whole day has had none. A time that far in
        the future counts too, or a wrong clock would hide that the backups have stopped.
        """
        now = datetime.now(UTC)
        newest = self._newest(connection)
        waiting_since = connection.scalar(_first_change_after(newest))
        has_waited_too_long = waiting_since is not None and abs(now - waiting_since) > _LONGEST_WAIT_OF_A_CHANGE
        is_too_old = newest is not None and abs(now - newest.written_at) > _GREATEST_AGE
        return Health(newest, self._failure(connection), has_waited_too_long or is_too_old)

    def back_up_before_migrating(self, connection: Connection) -> None:
        """Write the backup that precedes an upgrade, or raise `UnavailableError`. The caller holds the write lock."""
        try:
            with self._locked():
                path = self._write(connection, "upgrade")
                log.warning("Backed up to %s before migrating.", path)
        except OSError as error:
            raise UnavailableError(
                fault(
                    "backup_failed",
                    "The database must be backed up before it is upgraded, and that failed: {cause}. "
                    "Nothing was changed. NBF_BACKUP_FOLDER names another folder.",
                    cause=self._describe_failure(error),
                )
            ) from None

    def back_up_if_due(self) -> None:
        """Take a backup if one is due, and then delete the old ones.

        It never raises: a failure is logged, and noted for the admins.
        """
        with suppress(UnavailableError), self._noting_failure():
            if not self._is_due():
                return
            with self._locked():
                if self._is_due():  # Another worker may have taken it meanwhile.
                    self._take("daily")

    def back_up_now(self) -> Backup:
        """Take a backup that no later one replaces, and return it. Raise `UnavailableError` if that fails."""
        with self._noting_failure(), self._locked():
            return self._take("requested")

    def _newest(self, connection: Connection) -> Backup | None:
        """Return the newest backup, or None. An empty one does not count, and nor does one from before an upgrade."""
        found = ours_in(connection, self.path, "daily", "requested")
        return next((backup for backup in found if backup.last_change), None)

    def _is_due(self) -> bool:
        """Return whether a backup should be taken now.

        That is when the last try failed, the newest is not today's, or it lacks a change. Unless that change must
        last, the pause after the newest must be over. None is due while the audit log is empty.
        """
        now = datetime.now(UTC)
        with self._database.reading() as connection:
            if self._failure(connection):
                return True
            newest = self._newest(connection)
            if newest and _day_of(newest) != now.astimezone(OSLO).date():
                return True
            lacking = _first_change_after(newest)
            is_pausing = newest is not None and newest.written_at <= now < newest.written_at + _PAUSE
            if is_pausing:
                lacking = lacking.where(tuple_(tables.audit.c.subject, tables.audit.c.action).in_(MUST_LAST))
            return connection.scalar(lacking) is not None

    def _take(self, occasion: Occasion) -> Backup:
        """Write a backup, delete the old ones, and return the new one. The caller has locked the folder."""
        with self._database.reading() as connection:
            path = self._write(connection, occasion)
            log.info("Backed up to %s.", path)
            ours = self.ours(connection)
            (new,) = (backup for backup in ours if backup.path == path)
            ours.remove(new)
            self._delete_old(connection, [new, *ours])
        return new

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold the folder's lock, which all processes share. The folder is created if it is missing."""
        if not self.path.is_dir():
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            self._set_owner(self.path)
        lock_file = self.path / ".lock"
        with FileLock(lock_file, _LONGEST_BACKUP_SECONDS, disk.PRIVATE_MODE):
            self._set_owner(lock_file)
            yield

    def _set_owner(self, path: Path) -> None:
        """Give a file or a folder to the owner of the SQLite file, or else to the owner of the folder around it."""
        model = self._database.file.path if self._database.file else path.parent
        disk.give_to_owner_of(model, path)

    def _write(self, connection: Connection, occasion: Occasion) -> Path:
        """Write a dated backup into the folder, and return its path. Partial files from a crash are deleted first."""
        for left_by_a_crash in self.path.glob("nbf-rating-*Z-*.jsonl.gz.*.partial"):
            left_by_a_crash.unlink()
        path = self.path / dated_name(occasion)
        with disk.write_atomically(path, disk.PRIVATE_MODE) as out:
            write_archive(connection, out)
        self._set_owner(path)
        return path

    def _delete_old(self, connection: Connection, ours: list[Backup]) -> None:
        """Delete those of `ours` that are not kept, and old copies of the SQLite file. Make the rest private."""
        now = datetime.now(UTC)
        too_old = now - timedelta(KEPT_DAYS)
        kept = _kept_among(ours, too_old, _last_anonymising_before(connection, too_old))
        for backup in ours:
            if backup not in kept:
                backup.path.unlink()
        if self._database.file:
            for copy in self._database.file.old_copies():
                age = now - datetime.fromtimestamp(copy.stat().st_mtime, UTC)
                if abs(age) > timedelta(KEPT_DAYS):
                    copy.unlink()
        disk.restrict_to_owner(*(file.path for file in dated_in(self.path, "by_hand", *OWN_OCCASIONS)))

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        """Store why the block fails, and raise that as `UnavailableError`. If it succeeds, clear any stored failure."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, OSError | RefusalError):
                log.exception("The backup failed.")
            cause = self._describe_failure(error)
            self._store_failure(cause)
            raise UnavailableError(fault("backup_failed", "The backup failed: {cause}", cause=cause)) from None
        self._clear_failure()

    def _describe_failure(self, error: Exception) -> str:
        """Return the error as text for an admin. An error from the file system is given with the folder's path."""
        if isinstance(error, OSError):
            return f"{self.path}: {error.strerror or error}"
        if isinstance(error, RefusalError):
            return str(error)
        return type(error).__name__

    def _failure(self, connection: Connection) -> Failure | None:
        """Return why the backups fail, or None if they do not."""
        return _stored_failure(connection) or self._unstored_failure

    def _store_failure(self, cause: str) -> None:
        """Log and store why the backup failed, and queue a mail to the admins, if either is due.

        A failure that the database cannot take is kept in memory.
        """
        now = datetime.now(UTC)
        try:
            with self._database.reading() as connection:
                stored = _stored_failure(connection)
                is_mail_due = bool(mail_queue.admins_to_warn(connection, self._settings, now))
            if stored and stored.cause == cause and not is_mail_due:
                return
            with self._database.writing() as connection:
                if _stored_failure(connection):
                    connection.execute(tables.backup_failures.update(), {"cause": cause})
                else:
                    connection.execute(tables.backup_failures.insert(), {"at": now, "cause": cause})
                for user_id in mail_queue.admins_to_warn(connection, self._settings, now):
                    mail_queue.add(connection, "backup_failure", user_id, now)
            self._unstored_failure = None
        except RefusalError:
            if self._unstored_failure:
                return
            self._unstored_failure = Failure(datetime.now(UTC), cause)
        log.error("The backup failed: %s", cause)

    def _clear_failure(self) -> None:
        """Forget that the backups have failed. It takes the write lock only if a failure is stored."""
        self._unstored_failure = None
        with suppress(RefusalError):  # A database that is away or full says so itself.
            with self._database.reading() as connection:
                if _stored_failure(connection) is None:
                    return
            with self._database.writing() as connection:
                connection.execute(tables.backup_failures.delete())


def _stored_failure(connection: Connection) -> Failure | None:
    """Return the failure that is stored, or None."""
    row = connection.execute(select(tables.backup_failures)).first()
    return Failure(*row) if row else None


def _first_change_after(backup: Backup | None) -> Select[datetime]:
    """Return a query for the time of the first change that a backup lacks. An entry about a backup is no change."""
    last_held = backup.last_change if backup else 0
    is_lacking = (tables.audit.c.id > last_held) & (tables.audit.c.subject != "backup")
    return select(tables.audit.c.at).where(is_lacking).order_by(tables.audit.c.id).limit(1)


def _last_anonymising_before(connection: Connection, moment: datetime) -> int:
    """Return the id of the last audit entry that anonymised a player before this moment, or 0."""
    is_anonymising = (tables.audit.c.subject == "player") & (tables.audit.c.action == Action.ANONYMISE)
    query = select(func.max(tables.audit.c.id)).where(is_anonymising, tables.audit.c.at < moment)
    return connection.scalar(query) or 0


def _kept_among(ours: list[Backup], too_old: datetime, old_anonymising: int) -> list[Backup]:
    """Return those of the service's backups, given newest first, that stay.

    Each of the last 14 days keeps its last daily backup, and its others until they are `too_old`. The days are counted
    along the list, so that a wrong date takes one place in it, and leaves in its turn. No backup stays that lacks the
    audit entry `old_anonymising`, since it has a name that should be gone by now.
    """
    kept = []
    for _day, grouped in islice(groupby(ours, _day_of), KEPT_DAYS):
        of_the_day = list(grouped)
        kept += [backup for backup in of_the_day if backup.occasion == "daily"][:1]
        kept += [backup for backup in of_the_day if backup.occasion != "daily" and backup.written_at >= too_old]
    return [backup for backup in kept if backup.last_change >= old_anonymising]


def _day_of(backup: Backup) -> date:
    """Return the date in Oslo on which the backup was written."""
    return backup.written_at.astimezone(OSLO).date()
