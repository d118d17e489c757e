"""Writing a backup, telling whether one is this archive's, and the backups that the service takes by itself.

The service takes one each day, after a change that must last, and before a migration. The backups that someone asks
for, and restoring, are in `operations.backups`.

An archive's identity is its audit log, which only grows. A backup names the last entry that it holds, and it is *ours*
if this archive has that very entry. So a restored archive knows the backups from before it, while the backup of
another archive, or one with changes that this archive lacks, is never taken for ours.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, cast

from filelock import FileLock
from sqlalchemy import Connection, func, select, tuple_

from app import __version__, disk
from app.db import schema, tables
from app.db.database import Database
from app.faults import InvalidError, RefusalError, UnavailableError, fault
from app.formats import backup_file
from app.services.core.actions import MUST_LAST, Action
from app.settings import OSLO

log = logging.getLogger("nbf.backups")

KEPT_DAYS = 14
Occasion = Literal["by_hand", "daily", "upgrade"]

_TIME_FORMAT = "%Y%m%dT%H%M%S.%fZ"
_DATED_NAME = re.compile(r"nbf-rating-(?P<time>\d{8}T\d{6}\.\d{6}Z)(?:-(?P<occasion>daily|upgrade))?\.jsonl\.gz")
_LONGEST_BACKUP_SECONDS = 600
_BACKED_UP_TABLES = {
    *(name for name, table in tables.metadata.tables.items() if not table.info["passing"]),
    "idempotency_keys",  # Only older schemas have it.
}


@dataclass(frozen=True, slots=True)
class Backup:
    """A backup file, with what its name says."""

    path: Path
    written_at: datetime
    occasion: Occasion


class LastChange(NamedTuple):
    """The id and time of the last audit entry that a backup holds."""

    id: int
    at: datetime


class BackupFolder:
    """The folder of the service's own backups.

    Any number of processes may share it. It deletes only what the service itself has written of this archive.
    """

    def __init__(self, database: Database, chosen: Path | None) -> None:
        self._database = database
        default_parent = database.file.path.parent if database.file else Path()
        self.path = (chosen or default_parent / "backups").absolute()

    def ours(self, connection: Connection) -> Iterator[Backup]:
        """Yield the backups that the service has taken of this archive, newest first."""
        found = dated_in(self.path, "daily", "upgrade")
        return (backup for backup in found if last_change_if_ours(connection, backup.path))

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

        It never raises: a failure is logged, and noted for the admins' inbox.
        """
        failure = None
        try:
            if self._is_due():
                self._take_daily_backup()
        except (OSError, RefusalError) as error:
            failure = self._describe_failure(error)
        except Exception as error:
            log.exception("The backup failed.")
            failure = type(error).__name__
        with suppress(RefusalError):  # A database that is away or full says so itself.
            self._store_failure(failure)

    def _is_due(self) -> bool:
        """Return whether today has no backup yet, or restoring its newest would undo a change that must last.

        None is due while the audit log is empty.
        """
        today = datetime.now(OSLO).date()
        from_today = [backup for backup in dated_in(self.path, "daily") if _day_of(backup) == today]
        with self._database.reading() as connection:
            last_id = max((last_change_if_ours(connection, backup.path) or 0 for backup in from_today), default=0)
            not_backed_up = select(tables.audit.c.id).where(tables.audit.c.id > last_id)
            if last_id:
                must_last = tuple_(tables.audit.c.subject, tables.audit.c.action).in_(MUST_LAST)
                not_backed_up = not_backed_up.where(must_last)
            return connection.scalar(not_backed_up.limit(1)) is not None

    def _take_daily_backup(self) -> None:
        """Lock the folder, write a daily backup and delete the old ones, unless another worker has just done so."""
        with self._locked():
            if not self._is_due():
                return
            with self._database.reading() as connection:
                path = self._write(connection, "daily")
                log.info("Backed up to %s.", path)
                self._delete_old(connection)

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
        for left_by_a_crash in self.path.glob(f"nbf-rating-*-{occasion}.jsonl.gz.*.partial"):
            left_by_a_crash.unlink()
        path = self.path / dated_name(occasion)
        with disk.write_atomically(path, disk.PRIVATE_MODE) as out:
            write_archive(connection, out)
        self._set_owner(path)
        return path

    def _delete_old(self, connection: Connection) -> None:
        """Delete the service's old backups and old copies of the SQLite file, and make the other backups private.

        Each day's last backup stays for the last 14 days that have one, so that a busy day costs no earlier day.
        A copy, or a backup from before an upgrade, stays for 14 days.
        """
        ours = list(self.ours(connection))
        too_old = datetime.now(UTC) - timedelta(KEPT_DAYS)
        last_of_day = {_day_of(backup): backup for backup in reversed(ours) if backup.occasion == "daily"}
        kept = list(last_of_day.values())[-KEPT_DAYS:]
        for backup in ours:
            if backup not in kept and (backup.occasion == "daily" or backup.written_at < too_old):
                backup.path.unlink()
        if self._database.file:
            for copy in self._database.file.old_copies():
                if copy.stat().st_mtime < too_old.timestamp():
                    copy.unlink()
        disk.restrict_to_owner(*(backup.path for backup in dated_in(self.path, "by_hand", "daily", "upgrade")))

    def _describe_failure(self, error: Exception) -> str:
        """Return the error as text for an admin. An error from the file system is given with the folder's path."""
        if isinstance(error, OSError):
            return f"{self.path}: {error.strerror or error}"
        return str(error)

    def _store_failure(self, failure: str | None) -> None:
        """Store and log why the backup failed, or clear that if `failure` is None. It writes only if that is news."""
        with self._database.reading() as connection:
            if connection.scalar(select(tables.backup_failures.c.cause)) == failure:
                return
        with self._database.writing() as connection:
            connection.execute(tables.backup_failures.delete())
            if failure:
                log.error("The backup failed: %s", failure)
                connection.execute(tables.backup_failures.insert(), {"at": datetime.now(UTC), "cause": failure})


def dated_name(occasion: Occasion) -> str:
    """Return the file name for a backup that is written now."""
    suffix = "" if occasion == "by_hand" else f"-{occasion}"
    return f"nbf-rating-{datetime.now(UTC):{_TIME_FORMAT}}{suffix}.jsonl.gz"


def dated_in(folder: Path, *occasions: Occasion) -> list[Backup]:
    """Return the folder's dated backups from these occasions, newest first, whichever archive they are of.

    A folder that cannot be read holds none.
    """
    found = []
    for path in folder.glob("nbf-rating-*"):
        parts = _DATED_NAME.fullmatch(path.name)
        if parts is None:
            continue
        occasion = cast(Occasion, parts["occasion"] or "by_hand")
        if occasion in occasions:
            with suppress(ValueError):  # The digits are no time.
                written_at = datetime.strptime(parts["time"], _TIME_FORMAT).replace(tzinfo=UTC)
                found.append(Backup(path, written_at, occasion))
    return sorted(found, key=lambda backup: backup.written_at, reverse=True)


def _day_of(backup: Backup) -> date:
    """Return the date in Oslo on which the backup was written."""
    return backup.written_at.astimezone(OSLO).date()


def write_archive(connection: Connection, out: IO[bytes]) -> None:
    """Write the whole archive to `out` as one backup. It takes no lock, and reads an older schema as it is."""
    newest_entry = select(tables.audit.c.id, tables.audit.c.at).order_by(tables.audit.c.id.desc()).limit(1)
    last_change = connection.execute(newest_entry).first()
    header = {
        "schema": schema.revision_of(connection),
        "release": __version__,
        "written_at": datetime.now(UTC),
        "last_change": tuple(last_change) if last_change else None,
        "last_ids": schema.last_ids(connection),
    }
    backup_file.write_lines(out, header, _table_lines(connection))


def _table_lines(connection: Connection) -> Iterator[dict[str, Any]]:
    """Yield the lines of a backup after its header. Each has a batch of rows from one table."""
    for name, table in schema.stored_tables(connection).items():
        if name not in _BACKED_UP_TABLES:
            continue
        query = select(table)
        if name == tables.players.name:  # A merged player refers to one who stays, so those come first.
            query = query.order_by(table.c.merged_into.is_not(None))
        has_large_rows = name in (tables.transcripts.name, tables.imports.name)
        query = query.order_by(*table.primary_key).execution_options(yield_per=10 if has_large_rows else 1000)
        for rows in connection.execute(query).partitions():
            yield {"table": name, "columns": table.c.keys(), "rows": [tuple(row) for row in rows]}


def last_change_if_ours(connection: Connection, path: Path) -> int | None:
    """Return the id of a backup's last audit entry, or None if the file is not a backup of this archive.

    An empty file, or a backup that holds nothing, gives 0.
    """
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                return 0
            last = _read_last_change(file)
    except (OSError, InvalidError, LookupError, TypeError, ValueError):
        return None
    if last is None:
        return 0
    our_time = connection.scalar(select(tables.audit.c.at).where(tables.audit.c.id == last.id))
    return last.id if our_time == last.at else None


def _read_last_change(file: IO[bytes]) -> LastChange | None:
    """Return the last audit entry that a backup holds, or None if it has none.

    Releases up to 1.1.0 did not put it in the header, so there it is read from the log.
    """
    lines = backup_file.read_lines(file)
    header = next(lines)
    last = header.get("last_change")
    if "last_change" not in header:
        for line in lines:
            if line["table"] == tables.audit.name:
                last_row = line["rows"][-1]
                last = [last_row[line["columns"].index(name)] for name in LastChange._fields]
    if not last:
        return None
    entry_id, at, *_ = last
    return LastChange(int(entry_id), datetime.fromisoformat(at))


def is_superseded(connection: Connection, path: Path) -> bool:
    """Return whether the file is a backup of this archive that a new one may replace.

    One from before this archive was restored is not: the restore may be a drill, and the file the real archive's.
    """
    last_id = last_change_if_ours(connection, path)
    if last_id is None:
        return False
    if last_id == 0:
        return True
    last_restore = select(func.max(tables.audit.c.id)).where(
        tables.audit.c.subject == "archive", tables.audit.c.action == Action.RESTORE_BACKUP
    )
    return last_id >= (connection.scalar(last_restore) or 0)
