"""The backups that the command writes or an admin asks for, what an admin sees of the service's own, and restoring one.

A backup names its schema. Restoring builds that schema in an empty database of either kind, loads the rows and then
migrates. So every release opens every earlier backup through the same migrations as a live database.
"""

import json
from base64 import b64decode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import IO, Any

from sqlalchemy import JSON, Column, Connection, Date, LargeBinary, Table, func, select

from app import disk
from app.db import bulk, schema, tables
from app.db.columns import Instant
from app.db.schema import broken_reference, changing_schema
from app.faults import ConflictError, InvalidError, UnavailableError, fault
from app.formats import backup_file
from app.services.core import audit, first_regulation
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Archive, Reading, Writing
from app.services.core.backup_files import Backup, Occasion, dated_in, dated_name, is_superseded, ours_in, write_archive
from app.services.core.backups import OWN_OCCASIONS
from app.services.inbox import waiting
from app.services.operations import fetching, verification
from app.services.operations.database_in_use import require_empty

_SIGNS_OF_DAMAGE: tuple[type[Exception], ...] = (LookupError, TypeError, ValueError, AttributeError, OverflowError)


@dataclass(frozen=True, slots=True)
class StoredBackup:
    """A backup that the service has taken. `size` is in bytes."""

    file_name: str
    written_at: datetime
    age_seconds: int
    occasion: Occasion
    size: int


@dataclass(frozen=True, slots=True)
class Backups:
    """What the backup folder holds.

    `items` are this archive's, newest first. `others` are files in the folder that the service will never delete.
    `last_fetch` is when a backup last left the machine.
    """

    folder: str
    items: list[StoredBackup]
    others: list[str]
    failure: waiting.BackupFailure | None
    overdue: bool
    last_fetch: fetching.Fetch | None


def back_up(tx: Reading, out: IO[bytes]) -> None:
    """Write the whole archive to `out`. It may run beside the service, and refuses a database of a newer release."""
    schema.is_current(tx.db)  # It refuses a newer one.
    write_archive(tx.db, out)


def back_up_to_file(tx: Reading, path: Path) -> None:
    """Write a backup to a private file. Refuse to replace any file but an earlier backup of this archive."""
    if path.exists() and not is_superseded(tx.db, path):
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


def back_up_to_folder(tx: Reading, folder: Path, keep: int | None) -> tuple[Path, list[Path]]:
    """Write a dated backup into a folder, and return its path and the paths of the old backups that were deleted.

    With `keep`, only that many of this archive's newest dated backups by hand stay, and any from before a restore.
    """
    folder.mkdir(0o700, parents=True, exist_ok=True)
    new_path = folder / dated_name("by_hand")
    back_up_to_file(tx, new_path)
    ours = [backup.path for backup in ours_in(tx.db, folder, "by_hand") if backup.path != new_path]
    disk.restrict_to_owner(*ours)
    if not keep:
        return new_path, []
    superseded = [path for path in ours if is_superseded(tx.db, path)]
    deleted = superseded[keep - 1 :]  # The new backup is one of those kept.
    for path in deleted:
        path.unlink()
    return new_path, deleted


def back_up_now(archive: Archive, actor: Actor) -> StoredBackup:
    """Take a backup into the service's own folder, and return it. Only an admin may.

    No write waits for it, so call it outside a transaction, and then `note_backup`.
    """
    actor.authorise(Permission.MAINTAIN)
    backup = archive.backups.back_up_now()
    return _describe(backup, backup.written_at)


def note_backup(tx: Writing, backup: StoredBackup) -> None:
    """Log that the actor has had this backup taken."""
    audit.note(tx, Action.BACK_UP, "backup", None, after={"file_name": backup.file_name})


def overview(tx: Reading, reader: Actor) -> Backups:
    """Return the backups in the service's own folder, and how they are doing. Only an admin may ask."""
    reader.authorise(Permission.MAINTAIN)
    folder = tx.archive.backups
    files = dated_in(folder.path, *OWN_OCCASIONS)
    ours = folder.ours(tx.db)
    our_paths = {backup.path for backup in ours}
    health = folder.health(tx.db)
    return Backups(
        folder=str(folder.path),
        items=[_describe(backup, tx.now) for backup in ours],
        others=[file.path.name for file in files if file.path not in our_paths],
        failure=waiting.BackupFailure(*health.failure) if health.failure else None,
        overdue=health.is_overdue,
        last_fetch=fetching.last_fetch(tx),
    )


def _describe(backup: Backup, now: datetime) -> StoredBackup:
    """Return a backup as an admin sees it, with its age."""
    age = max(int((now - backup.written_at).total_seconds()), 0)
    return StoredBackup(backup.path.name, backup.written_at, age, backup.occasion, backup.size)


def check_health(tx: Reading) -> None:
    """Raise `UnavailableError` while the service's own backups fail or are overdue. Anyone may see what it says."""
    health = tx.archive.backups.health(tx.db)
    if health.failure:
        raise UnavailableError(fault("backup_failing", "The backups fail. An admin can see why under Backups."))
    if health.is_overdue:
        raise UnavailableError(fault("backup_overdue", "A backup is overdue. An admin can see more under Backups."))


def restore(tx: Writing, file: IO[bytes]) -> verification.Verification:
    """Load a backup into an empty database, migrate it, verify it, log it, and return the verification.

    Only an admin may. The database need not be migrated, but it must hold no rows. A backup is refused if it is
    damaged, comes from a newer release, or has ratings that differ from a replay.
    """
    tx.actor.authorise(Permission.MAINTAIN)
    backup_file.check(file)  # All of it, before anything is touched.
    file.seek(0)
    lines = backup_file.read_lines(file)
    header = next(lines)
    if header.get("version") != backup_file.VERSION or header.get("schema") not in schema.known_revisions():
        raise InvalidError(fault("newer_backup", "This backup comes from a newer release. Upgrade nbf-rating first."))
    require_empty(tx)  # Before the transaction begins anew, which would drop whatever the caller has written.
    with changing_schema(tx.db):
        require_empty(tx)
        _build_schema(tx.db, header["schema"])
        damage = _SIGNS_OF_DAMAGE + bulk.bad_row_errors(tx.db)
        try:
            load_all(tx.db, lines, header.get("last_ids", {}))
        except damage:
            raise backup_file.damaged_error() from None
        schema.upgrade(tx.db)
        first_regulation.add_if_missing(tx.db, tx.settings)
    checked = verification.verify(tx)
    if checked.differences:
        wrong = fault("wrong_rating", "The backup's ratings differ from a replay. Nothing was restored.")
        raise InvalidError(wrong, *checked.differences)
    audit.note(tx, Action.RESTORE_BACKUP, "archive", None, after={"written_at": header.get("written_at")})
    return checked


def _build_schema(connection: Connection, revision: str) -> None:
    """Give an empty database the schema of this revision. If it has another, its tables are dropped first."""
    if schema.revision_of(connection) == revision:
        return
    for table in reversed(schema.stored_tables(connection).values()):
        table.drop(connection)
    connection.exec_driver_sql("DROP TABLE IF EXISTS alembic_version")
    schema.upgrade(connection, revision)


def load_all(connection: Connection, lines: Iterator[dict[str, Any]], last_ids: dict[str, int]) -> None:
    """Insert a backup's rows into the empty tables, and let new ids continue after those that the archive had used.

    A reference to a row that is missing is refused as damage.
    """
    stored = schema.stored_tables(connection)
    if tables.regulations.name in stored:
        connection.execute(tables.regulations.delete())
    for line in lines:
        _load_rows(connection, stored[line["table"]], line["columns"], line["rows"])
    if broken_reference(connection):
        raise backup_file.damaged_error()
    highest = {
        name: connection.scalar(select(func.max(table.c.id))) or 0 for name, table in stored.items() if "id" in table.c
    }
    schema.continue_ids_after(connection, highest)
    if "players" not in last_ids:
        last_ids = last_ids | {"players": _estimate_last_player_id(connection, stored, highest["players"])}
    schema.continue_ids_after(connection, last_ids)
    bulk.refresh_statistics(connection, *stored.values())


def _estimate_last_player_id(connection: Connection, stored: dict[str, Table], highest: int) -> int:
    """Return an estimate of the last id given to a player, for a backup that does not say, as in release 1.0.0.

    It is the highest id that is stored or logged, plus the number of players that undone imports have deleted.
    """
    imports = stored["imports"]
    audit_log = stored["audit"]
    undone = connection.scalars(select(imports.c.receipt).where(imports.c.undone))
    deleted = sum(len(receipt["new_players"]) for receipt in undone if receipt["kind"] == "players")
    highest_logged = select(func.max(audit_log.c.subject_id)).where(audit_log.c.subject == "player")
    logged: int = connection.scalar(highest_logged) or 0
    return max(highest, logged) + deleted


def _load_rows(connection: Connection, table: Table, names: list[str], rows: list[list[Any]]) -> None:
    """Insert one batch of a backup's rows, whose columns are `names`. It goes in bulk where the types allow that."""
    if any(isinstance(table.c[name].type, Instant | LargeBinary) for name in names):
        _load_through_sqlalchemy(connection, table, names, rows)
    else:
        _load_in_bulk(connection, table, names, rows)


def _load_in_bulk(connection: Connection, table: Table, names: list[str], rows: list[list[Any]]) -> None:
    """Insert rows straight through the driver, once their JSON values are turned into text and their dates checked."""
    for index, name in enumerate(names):
        column_type = table.c[name].type
        if isinstance(column_type, JSON):
            for row in rows:
                if row[index] is not None:
                    row[index] = json.dumps(row[index], ensure_ascii=False)
        elif isinstance(column_type, Date):
            for day in {row[index] for row in rows} - {None}:
                date.fromisoformat(day)  # SQLite would take any text.
    quoted_names = [f'"{table.c[name].name}"' for name in names]
    bulk.insert(connection, table, quoted_names, list(map(tuple, rows)))


def _load_through_sqlalchemy(connection: Connection, table: Table, names: list[str], rows: list[list[Any]]) -> None:
    """Insert rows through SQLAlchemy, once their times, dates and bytes are read from text."""
    for index, name in enumerate(names):
        if decode := _decoder_for(table.c[name]):
            for row in rows:
                if row[index] is not None:
                    row[index] = decode(row[index])
    connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])


def _decoder_for(column: Column[Any]) -> Callable[[Any], Any] | None:
    """Return the function that reads the column's values from a backup's text, or None if they need no reading."""
    if isinstance(column.type, Instant):
        return datetime.fromisoformat
    if isinstance(column.type, Date):
        return date.fromisoformat
    if isinstance(column.type, LargeBinary):
        return b64decode
    return None
