"""Write the whole archive as one backup, and tell whether a backup is this archive's.

An archive's identity is its audit log, which only grows. A backup names the last entry that it holds, and it is *ours*
if this archive has that very entry. So a restored archive knows the backups from before it, while the backup of
another archive, or one with changes that this archive lacks, is never taken for ours.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, NamedTuple

from sqlalchemy import Connection, func, select

from app import __version__
from app.db import schema, tables
from app.faults import InvalidError
from app.formats import backup_file
from app.services.core.actions import Action

_KEPT = {*(name for name, table in tables.metadata.tables.items() if not table.info["passing"]), "idempotency_keys"}
"""The last is in older schemas alone."""


class LastChange(NamedTuple):
    """An audit entry's id and time."""

    id: int
    at: datetime


def write(connection: Connection, out: IO[bytes]) -> None:
    """It takes no lock, and reads an older schema as it is."""
    last = connection.execute(
        select(tables.audit.c.id, tables.audit.c.at).order_by(tables.audit.c.id.desc()).limit(1)
    ).first()
    header = {"schema": schema.revision_of(connection), "release": __version__, "written_at": datetime.now(UTC)}
    about = {"last_change": last and tuple(last), "last_ids": schema.last_ids(connection)}
    backup_file.write_lines(out, header | about, _lines(connection))


def _lines(connection: Connection) -> Iterator[dict[str, Any]]:
    for name, table in schema.stored_tables(connection).items():
        if name not in _KEPT:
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
