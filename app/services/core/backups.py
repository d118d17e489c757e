"""The backups that the service takes by itself: each day, after a change that must last, and before a migration."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from filelock import FileLock
from sqlalchemy import Connection, func, select, tuple_

from app import __version__, disk
from app.db import schema, tables
from app.db.database import Database
from app.faults import InvalidError, RefusalError, UnavailableError, fault
from app.formats import backup_file
from app.services.core.actions import MUST_LAST, Action
from app.settings import OSLO

_BACKED_UP_TABLES = {
    *(name for name, table in tables.metadata.tables.items() if not table.info["passing"]),
    "idempotency_keys",
}
"""The last is in older schemas alone."""


class LastChange(NamedTuple):
    """An audit entry's id and time."""

    id: int
    at: datetime


def write_archive(connection: Connection, out: IO[bytes]) -> None:
    """It takes no lock, and reads an older schema as it is."""
    last = connection.execute(
        select(tables.audit.c.id, tables.audit.c.at).order_by(tables.audit.c.id.desc()).limit(1)
    ).first()
    header = {"schema": schema.revision_of(connection), "release": __version__, "written_at": datetime.now(UTC)}
    about = {"last_change": last and tuple(last), "last_ids": schema.last_ids(connection)}
    backup_file.write_lines(out, header | about, _lines(connection))


def _lines(connection: Connection) -> Iterator[dict[str, Any]]:
    for name, table in schema.stored_tables(connection).items():
        if name not in _BACKED_UP_TABLES:
            continue
        # A merged player refers to one who stays, so those come first.
        order = [table.c.merged_into.is_not(None)] if name == tables.players.name else []
        size = 10 if name in (tables.transcripts.name, tables.imports.name) else 1000
        query = select(table).order_by(*order, *table.primary_key).execution_options(yield_per=size)
        for rows in connection.execute(query).partitions():
            yield {"table": name, "columns": table.c.keys(), "rows": [tuple(row) for row in rows]}


def _last_change_in(file: IO[bytes]) -> LastChange | None:
    """Releases up to 1.1.0 did not put it in the header, so there it is read from the log."""
    lines = backup_file.read_lines(file)
    if "last_change" in (header := next(lines)):
        last = header["last_change"]
    else:
        last = None
        for line in (each for each in lines if each["table"] == tables.audit.name):
            last = [line["rows"][-1][line["columns"].index(name)] for name in LastChange._fields]
    return LastChange(int(last[0]), datetime.fromisoformat(last[1])) if last else None


def last_change_if_ours(connection: Connection, path: Path) -> int | None:
    """The id of the backup's last audit entry, which is 0 if it holds nothing. None if it is not a backup of ours."""
    try:
        with path.open("rb") as file:
            last = _last_change_in(file) if file.peek(1) else None
    except (OSError, InvalidError, LookupError, TypeError, ValueError):
        return None
    if last is None:
        return 0
    return (
        last.id if connection.scalar(select(tables.audit.c.at).where(tables.audit.c.id == last.id)) == last.at else None
    )


def is_superseded(connection: Connection, path: Path) -> bool:
    """Whether it is a backup of ours that a new one may replace.

    One from before this archive was restored is not: the restore may be a drill, and the file the real archive's.
    """
    restored = select(func.max(tables.audit.c.id)).where(
        tables.audit.c.subject == "archive", tables.audit.c.action == Action.RESTORE_BACKUP
    )
    held = last_change_if_ours(connection, path)
    return held is not None and (held == 0 or held >= (connection.scalar(restored) or 0))


log = logging.getLogger("nbf.backups")

KEPT_DAYS = 14
Occasion = Literal["by_hand", "daily", "upgrade"]
_STAMP = "%Y%m%dT%H%M%S.%fZ"
_DATED = re.compile(r"nbf-rating-(\d{8}T\d{6}\.\d{6}Z)(?:-(daily|upgrade))?\.jsonl\.gz")
_LONGEST_BACKUP_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Backup:
    path: Path
    written_at: datetime
    occasion: Occasion


def dated_name(occasion: Occasion) -> str:
    return f"nbf-rating-{datetime.now(UTC):{_STAMP}}{'' if occasion == 'by_hand' else '-' + occasion}.jsonl.gz"


def dated_in(folder: Path, *occasions: Occasion) -> list[Backup]:
    """Newest first, whichever archive they are of. A folder that cannot be read holds none."""
    found = []
    for path in folder.glob("nbf-rating-*"):
        if (parts := _DATED.fullmatch(path.name)) and (parts[2] or "by_hand") in occasions:
            with suppress(ValueError):
                written_at = datetime.strptime(parts[1], _STAMP).replace(tzinfo=UTC)
                found.append(Backup(path, written_at, parts[2] or "by_hand"))  # type: ignore[arg-type]
    return sorted(found, key=lambda each: each.written_at, reverse=True)


class BackupFolder:
    """Any number of processes may share it. It deletes only what the service itself has written of this archive."""

    def __init__(self, database: Database, chosen: Path | None) -> None:
        self._database = database
        self.path = (chosen or (database.file.path.parent if database.file else Path()) / "backups").absolute()

    def ours(self, connection: Connection) -> Iterator[Backup]:
        """Newest first."""
        found = dated_in(self.path, "daily", "upgrade")
        return (each for each in found if last_change_if_ours(connection, each.path))

    def before_migrating(self, connection: Connection) -> None:
        """The caller holds the write lock."""
        try:
            with self._turn():
                log.warning("Backed up to %s before migrating.", self._write(connection, "upgrade"))
        except OSError as error:
            raise UnavailableError(
                fault(
                    "backup_failed",
                    "The database must be backed up before it is upgraded, and that failed: {cause}. "
                    "Nothing was changed. NBF_BACKUP_FOLDER names another folder.",
                    cause=self._cause(error),
                )
            ) from None

    def back_up_if_due(self) -> None:
        """Take a backup if one is due. It never raises: a failure is logged, and noted for the admins' inbox."""
        failure = None
        try:
            if self._is_due():
                with self._turn():
                    if self._is_due():  # Another worker may have taken it meanwhile.
                        with self._database.reading() as connection:
                            log.info("Backed up to %s.", self._write(connection, "daily"))
                            self._delete_old(connection)
        except (OSError, RefusalError) as error:
            failure = self._cause(error)
        except Exception as error:
            log.exception("The backup failed.")
            failure = type(error).__name__
        with suppress(RefusalError):  # A database that is away or full says so itself.
            self._note(failure)

    def _cause(self, error: Exception) -> str:
        return f"{self.path}: {error.strerror or error}" if isinstance(error, OSError) else str(error)

    def _is_due(self) -> bool:
        """There is none from today, or restoring it would undo a change that must last."""
        a, today = tables.audit.c, datetime.now(OSLO).date()
        todays = (each for each in dated_in(self.path, "daily") if each.written_at.astimezone(OSLO).date() == today)
        with self._database.reading() as connection:
            held = max((last_change_if_ours(connection, each.path) or 0 for each in todays), default=0)
            which = [tuple_(a.subject, a.action).in_(MUST_LAST)] if held else []
            return connection.scalar(select(a.id).where(a.id > held, *which).limit(1)) is not None

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self.path.is_dir():
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            self._hand_over(self.path)
        with FileLock(lock_file := self.path / ".lock", _LONGEST_BACKUP_SECONDS, disk.PRIVATE_MODE):
            self._hand_over(lock_file)
            yield

    def _hand_over(self, path: Path) -> None:
        disk.give_to_owner_of(self._database.file.path if self._database.file else path.parent, path)

    def _write(self, connection: Connection, occasion: Occasion) -> Path:
        for left_by_a_crash in self.path.glob(f"nbf-rating-*-{occasion}.jsonl.gz.*.partial"):
            left_by_a_crash.unlink()
        with disk.write_atomically(path := self.path / dated_name(occasion), disk.PRIVATE_MODE) as out:
            write_archive(connection, out)
        self._hand_over(path)
        return path

    def _delete_old(self, connection: Connection) -> None:
        """Each day's last backup stays for the last 14 days that have one, so that a busy day costs no earlier day."""
        ours, too_old = list(self.ours(connection)), datetime.now(UTC) - timedelta(KEPT_DAYS)
        by_day = {each.written_at.astimezone(OSLO).date(): each for each in ours[::-1] if each.occasion == "daily"}
        kept = list(by_day.values())[-KEPT_DAYS:]
        for each in ours:
            if each not in kept and (each.occasion == "daily" or each.written_at < too_old):
                each.path.unlink()
        for copy in self._database.file.old_copies() if self._database.file else ():
            if copy.stat().st_mtime < too_old.timestamp():
                copy.unlink()
        disk.restrict_to_owner(*(each.path for each in dated_in(self.path, "by_hand", "daily", "upgrade")))

    def _note(self, failure: str | None) -> None:
        with self._database.reading() as connection:
            if connection.scalar(select(tables.backup_failures.c.cause)) == failure:
                return
        with self._database.writing() as connection:
            connection.execute(tables.backup_failures.delete())
            if failure:
                log.error("The backup failed: %s", failure)
                connection.execute(tables.backup_failures.insert(), {"at": datetime.now(UTC), "cause": failure})
