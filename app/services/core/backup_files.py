"""Writing a backup, naming it, and telling whether one is this archive's.

An archive's identity is its audit log, which only grows. A backup names the last entry that it holds, and it is *ours*
if this archive has that very entry. So a restored archive knows the backups from before it, while the backup of
another archive, or one with changes that this archive lacks, is never taken for ours.

That entry also orders the backups. The *newest* is the one that holds the most, whatever the clock showed.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, cast

from sqlalchemy import Connection, func, select

from app import __version__
from app.db import schema, tables
from app.faults import InvalidError
from app.formats import backup_file
from app.services.core.actions import Action

Occasion = Literal["by_hand", "daily", "requested", "upgrade"]
"""Why a backup was written: by the command, by the service's own rules, for Back up now, or before a migration."""
_TIME_FORMAT = "%Y%m%dT%H%M%S.%fZ"
_DATED_NAME = re.compile(
    r"nbf-rating-(?P<time>\d{8}T\d{6}\.\d{6}Z)(?:-(?P<occasion>daily|requested|upgrade))?\.jsonl\.gz"
)
_BACKED_UP_TABLES = {
    *(name for name, table in tables.metadata.tables.items() if not table.info["passing"]),
    "idempotency_keys",  # Only older schemas have it.
}


@dataclass(frozen=True)
class DatedFile:
    """A file that is named as a backup, with what its name says."""

    path: Path
    written_at: datetime
    occasion: Occasion


@dataclass(frozen=True)
class Backup(DatedFile):
    """A backup of this archive, with the id of the last audit entry that it holds, and its size in bytes."""

    last_change: int
    size: int


class LastChange(NamedTuple):
    """The id and time of the last audit entry that a backup holds."""

    id: int
    at: datetime


def dated_name(occasion: Occasion) -> str:
    """Return the file name for a backup that is written now."""
    suffix = "" if occasion == "by_hand" else f"-{occasion}"
    return f"nbf-rating-{datetime.now(UTC):{_TIME_FORMAT}}{suffix}.jsonl.gz"


def dated_in(folder: Path, *occasions: Occasion) -> list[DatedFile]:
    """Return the folder's dated backups from these occasions, latest date first, whichever archive they are of.

    A folder that cannot be read holds none.
    """
    try:
        paths = list(folder.iterdir())
    except OSError:
        return []
    found = []
    for path in paths:
        parts = _DATED_NAME.fullmatch(path.name)
        if parts is None:
            continue
        occasion = cast(Occasion, parts["occasion"] or "by_hand")
        if occasion in occasions:
            with suppress(ValueError):  # The digits are no time.
                written_at = datetime.strptime(parts["time"], _TIME_FORMAT).replace(tzinfo=UTC)
                found.append(DatedFile(path, written_at, occasion))
    return sorted(found, key=lambda file: file.written_at, reverse=True)


def ours_in(connection: Connection, folder: Path, *occasions: Occasion) -> list[Backup]:
    """Return the folder's dated backups of this archive from these occasions, newest first.

    Of those that hold the same, the latest date goes first, but a date in the future goes last.
    """
    found = []
    for file in dated_in(folder, *occasions):
        last_change = last_change_if_ours(connection, file.path)
        if last_change is not None:
            with suppress(FileNotFoundError):  # Another process has just replaced it.
                found.append(Backup(**vars(file), last_change=last_change, size=file.path.stat().st_size))
    now = datetime.now(UTC)
    return sorted(found, key=lambda each: (each.last_change, each.written_at <= now, each.written_at), reverse=True)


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
