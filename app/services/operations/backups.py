"""The backups that someone asks for, and what an admin sees of those that the service takes."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

from app import disk
from app.db import schema
from app.faults import ConflictError, NotFoundError, fault
from app.services.core import snapshots
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading
from app.services.core.backups import Backup, Occasion, dated_in, dated_name
from app.services.inbox import waiting


def back_up(tx: Reading, out: IO[bytes]) -> None:
    """One snapshot of a database from this or an earlier release. It may run beside the service."""
    schema.is_current(tx.db)  # It refuses a newer one.
    snapshots.write(tx.db, out)


def to_file(tx: Reading, path: Path) -> None:
    """The only file that it replaces is an earlier backup of this archive."""
    if path.exists() and not snapshots.is_superseded(tx.db, path):
        raise ConflictError(
            fault(
                "another_archive",
                "{file} is not an earlier backup of this archive, or is from before a restore, so it is left as it is. "
                "Check the working folder and NBF_DATABASE_URL, or choose another name.",
                file=path,
            )
        )
    with disk.write_atomically(path, disk.PRIVATE_MODE) as out:
        back_up(tx, out)


def to_folder(tx: Reading, folder: Path, keep: int | None) -> tuple[Path, list[Path]]:
    """Write a dated file, and delete all but the newest `keep` such files of this archive. Returns both."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    to_file(tx, path := folder / dated_name("by_hand"))
    others = (each.path for each in dated_in(folder, "by_hand") if each.path != path)
    ours = [each for each in others if snapshots.last_change_if_ours(tx.db, each) is not None]
    disk.restrict_to_owner(*ours)
    superseded = [each for each in ours if snapshots.is_superseded(tx.db, each)]
    for old in (deleted := superseded[keep - 1 :] if keep else []):
        old.unlink()
    return path, deleted


@dataclass(frozen=True, slots=True)
class StoredBackup:
    file_name: str
    written_at: datetime
    age_seconds: int
    occasion: Occasion
    size: int


@dataclass(frozen=True, slots=True)
class Backups:
    """`items` are this archive's, newest first. `others` are files in the folder that the service will never delete."""

    folder: str
    items: list[StoredBackup]
    others: list[str]
    failure: waiting.BackupFailure | None


def _shown(tx: Reading, backup: Backup) -> StoredBackup:
    age = max(int((tx.now - backup.written_at).total_seconds()), 0)
    return StoredBackup(backup.path.name, backup.written_at, age, backup.occasion, backup.path.stat().st_size)


def overview(tx: Reading, reader: Actor) -> Backups:
    reader.authorise(Permission.MAINTAIN)
    folder = tx.archive.backups
    ours = list(folder.ours(tx.db))
    others = [each.path.name for each in dated_in(folder.path, "daily", "upgrade") if each not in ours]
    return Backups(str(folder.path), [_shown(tx, each) for each in ours], others, waiting.backup_failure(tx))


def open_newest(tx: Reading, reader: Actor) -> tuple[str, IO[bytes]]:
    """The file's name, and the file."""
    reader.authorise(Permission.MAINTAIN)
    if newest := next(tx.archive.backups.ours(tx.db), None):
        return newest.path.name, newest.path.open("rb")
    raise NotFoundError(fault("no_backup", "No backup has been taken yet."))
