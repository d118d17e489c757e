"""The backups that someone asks for, and what an admin sees of those that the service takes."""

import json
from base64 import b64decode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import IO, Any

from sqlalchemy import JSON, Column, Connection, Date, LargeBinary, Table, func, inspect, select, sql, true

from app import disk
from app.db import bulk, schema, tables
from app.db.columns import Instant
from app.db.schema import broken_reference, changing_schema
from app.faults import ConflictError, InvalidError, NotFoundError, fault
from app.formats import backup_file
from app.services.core import audit, backups, first_regulation
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.backups import Backup, Occasion, dated_in, dated_name
from app.services.inbox import waiting
from app.services.operations import verification


def back_up(tx: Reading, out: IO[bytes]) -> None:
    """One snapshot of a database from this or an earlier release. It may run beside the service."""
    schema.is_current(tx.db)  # It refuses a newer one.
    backups.write_archive(tx.db, out)


def back_up_to_file(tx: Reading, path: Path) -> None:
    """The only file that it replaces is an earlier backup of this archive."""
    if path.exists() and not backups.is_superseded(tx.db, path):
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
    """Write a dated file, and delete all but the newest `keep` such files of this archive. Returns both."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    back_up_to_file(tx, path := folder / dated_name("by_hand"))
    others = (each.path for each in dated_in(folder, "by_hand") if each.path != path)
    ours = [each for each in others if backups.last_change_if_ours(tx.db, each) is not None]
    disk.restrict_to_owner(*ours)
    superseded = [each for each in ours if backups.is_superseded(tx.db, each)]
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


def restore(tx: Writing, file: IO[bytes]) -> verification.Verification:
    """The database need not be migrated, but it must hold no rows."""
    tx.actor.authorise(Permission.MAINTAIN)
    backup_file.check(file)  # All of it, before anything is touched.
    file.seek(0)
    lines = backup_file.read_lines(file)
    header = next(lines)
    if header.get("version") != backup_file.VERSION or header.get("schema") not in schema.known_revisions():
        raise InvalidError(fault("newer_backup", "This backup comes from a newer release. Upgrade nbf-rating first."))
    _require_empty(tx.db)  # Before the transaction begins anew, which would drop whatever the caller has written.
    with changing_schema(tx.db):
        _require_empty(tx.db)
        if schema.revision_of(tx.db) != header["schema"]:
            for each in reversed(schema.stored_tables(tx.db).values()):
                each.drop(tx.db)
            tx.db.exec_driver_sql("DROP TABLE IF EXISTS alembic_version")
            schema.upgrade(tx.db, header["schema"])
        try:
            load_all(tx.db, lines, header.get("last_ids", {}))
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError, *bulk.BAD_ROW_ERRORS):
            raise backup_file.damaged_error() from None
        schema.upgrade(tx.db)
        first_regulation.add_if_missing(tx.db, tx.settings)
    if (checked := verification.verify(tx)).differences:
        wrong = fault("wrong_rating", "The backup's ratings differ from a replay. Nothing was restored.")
        raise InvalidError(wrong, *checked.differences)
    audit.note(tx, Action.RESTORE_BACKUP, "archive", None, after={"written_at": header.get("written_at")})
    return checked


def load_all(connection: Connection, lines: Iterator[dict[str, Any]], last_ids: dict[str, int]) -> None:
    stored = schema.stored_tables(connection)
    if tables.regulations.name in stored:
        connection.execute(tables.regulations.delete())
    for line in lines:
        _load(connection, stored[line["table"]], line["columns"], line["rows"])
    if broken_reference(connection):
        raise backup_file.damaged_error()
    highest = {
        name: connection.scalar(select(func.max(each.c.id))) or 0 for name, each in stored.items() if "id" in each.c
    }
    schema.continue_ids_after(connection, highest)
    if "players" not in last_ids:
        last_ids = last_ids | {"players": _last_player_id(connection, stored, highest["players"])}
    schema.continue_ids_after(connection, last_ids)
    bulk.refresh_statistics(connection, *stored.values())


def _last_player_id(connection: Connection, stored: dict[str, Table], highest: int) -> int:
    """An estimate for a backup that does not say, such as one from release 1.0.0."""
    a, i = stored["audit"].c, stored["imports"].c
    undone = connection.scalars(select(i.receipt).where(i.undone))
    deleted = sum(len(receipt["new_players"]) for receipt in undone if receipt["kind"] == "players")
    logged: int = connection.scalar(select(func.max(a.subject_id)).where(a.subject == "player")) or 0
    return max(highest, logged) + deleted


def _require_empty(connection: Connection) -> None:
    """Raises if a table holds anything, or if the tables are not ours. Even a new archive has a regulation."""
    is_ours = schema.revision_of(connection) is not None
    schema.is_current(connection)
    for name in inspect(connection).get_table_names():
        has_rows = select(true()).select_from(sql.table(name)).limit(1)
        if name not in ("alembic_version", *[tables.regulations.name] * is_ours) and (
            not is_ours or connection.scalar(has_rows)
        ):
            raise ConflictError(
                fault(
                    "database_in_use",
                    "The database is in use: it has {table}. Restore into a new, empty database.",
                    table=name,
                )
            )


def _reader(column: Column[Any]) -> Callable[[Any], Any] | None:
    readers = ((Instant, datetime.fromisoformat), (Date, date.fromisoformat), (LargeBinary, b64decode))
    return next((read for kind, read in readers if isinstance(column.type, kind)), None)


def _load(connection: Connection, table: Table, names: list[str], rows: list[list[Any]]) -> None:
    if not any(isinstance(table.c[name].type, Instant | LargeBinary) for name in names):
        for place in (n for n, name in enumerate(names) if isinstance(table.c[name].type, JSON)):
            for row in (each for each in rows if each[place] is not None):
                row[place] = json.dumps(row[place], ensure_ascii=False)
        for place in (n for n, name in enumerate(names) if isinstance(table.c[name].type, Date)):
            for day in {row[place] for row in rows} - {None}:
                date.fromisoformat(day)  # SQLite would take any text.
        bulk.insert(connection, table, [f'"{table.c[name].name}"' for name in names], list(map(tuple, rows)))
        return
    for place, name in enumerate(names):
        if read := _reader(table.c[name]):
            for row in rows:
                row[place] = None if row[place] is None else read(row[place])
    connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])
