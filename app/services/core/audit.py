"""The audit log: who changed what, when and why, with the state before and after."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, select

from app.db import bulk, tables
from app.services.core.actions import MUST_LAST, Action
from app.services.core.actors import OPERATOR, Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id
from app.services.core.listing import Page

Subject = Literal[
    "match",
    "player",
    "club",
    "event",
    "import",
    "edition",
    "user",
    "archive",
    "backup",
    "series",
    "submission",
    "dispute",
    "regulation",
    "federation",
]
State = dict[str, Any]
"""What an entry says of its subject before or after the change. It is stored as JSON."""


@dataclass(frozen=True, slots=True)
class Change:
    """An entry in the audit log."""

    id: int
    at: datetime
    by: str
    action: str
    subject: Subject
    subject_id: int | None
    reason: str | None
    before: State | None
    after: State | None
    import_id: int | None = None
    """The import that made the change, or whose undoing did."""
    club_id: int | None = None
    club: str | None = None
    """The club that a match or an import was changed for. Null for the federation."""


class LogFilter(BaseModel):
    """Which entries of the audit log to list."""

    subject: Subject | None = None
    subject_id: Id | None = None
    user_id: Id | None = Field(default=None, description="Who acted. 0 is the command line.")
    before: Id | None = None


class Entry(NamedTuple):
    """What to log about one match, for `note_matches`."""

    action: Action
    subject_id: int
    before: State | None
    after: State | None


_INSERT_ENTRY = tables.audit.insert().inline()
_COLUMN_BY_FIELD = {
    **tables.audit.c,
    "by": func.coalesce(tables.users.c.name, OPERATOR.name),
    "club": tables.clubs.c.name,
}
_CHANGES = select(*(_COLUMN_BY_FIELD[field.name] for field in fields(Change))).select_from(
    tables.audit.outerjoin(tables.users).outerjoin(tables.clubs, tables.clubs.c.id == tables.audit.c.club_id)
)


def note(
    tx: Writing,
    action: Action,
    subject: Subject,
    subject_id: int | None,
    *,
    reason: str | None = None,
    before: State | None = None,
    after: State | None = None,
) -> None:
    """Write an audit entry. Every change must, since that is also how other workers learn that their lists are stale.

    An entry about an event deletes the event's stored places. One in `MUST_LAST` makes a backup follow the commit.
    """
    values = {"action": str(action), "subject_id": subject_id, "reason": reason, "before": before, "after": after}
    tx.db.execute(_INSERT_ENTRY, _shared_columns(tx, subject) | values)
    if subject == "event":
        tx.outdate_places([subject_id])
    if (subject, action) in MUST_LAST:
        tx.must_last.append(action)


def note_matches(tx: Writing, entries: Iterable[Entry], reason: str | None) -> None:
    """Write audit entries about any number of matches at once."""
    shared = _shared_columns(tx, "match") | {"at": bulk.as_instant(tx.db, tx.now), "reason": reason}
    rows = [
        (*shared.values(), str(entry.action), entry.subject_id, bulk.as_json(entry.before), bulk.as_json(entry.after))
        for entry in entries
    ]
    bulk.insert(tx.db, tables.audit, [*shared, *Entry._fields], rows)


def _shared_columns(tx: Writing, subject: Subject) -> dict[str, Any]:
    """Return the column values that all of a transaction's entries about this subject share, such as who and when."""
    return {
        "at": tx.now,
        "subject": subject,
        "rerated_from": tx.rating_changes[0].rerated_from if tx.rating_changes else None,
        "user_id": tx.actor.id,
        "club_id": tx.actor.club_id if subject in ("match", "import") else None,
        "import_id": tx.import_id,
    }


def is_about(subject: Subject, subject_id: int | ColumnElement[int] | None) -> ColumnElement[bool]:
    """Return the SQL condition that an audit entry is about this one thing."""
    return (tables.audit.c.subject == subject) & (tables.audit.c.subject_id == subject_id)


def changes(tx: Reading, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Change]:
    """Return the audit entries that meet the conditions, newest first. It checks no permission."""
    query = _CHANGES.where(*conditions).order_by(tables.audit.c.id.desc()).limit(limit)
    return [Change(*row) for row in tx.db.execute(query)]


def corrections_by_import(tx: Reading, subject: Subject, import_id: int, at: datetime) -> list[Change]:
    """Return the corrections that an import made to one kind of thing when it ran at `at`, newest first."""
    return changes(
        tx,
        tables.audit.c.subject == subject,
        tables.audit.c.action == Action.CORRECT,
        tables.audit.c.import_id == import_id,
        tables.audit.c.at == at,
    )


def read_log(tx: Reading, reader: Actor, chosen: LogFilter, limit: int) -> Page[Change]:
    """Return a page of the audit entries that pass the filter, newest first. Refuse a reader who may not see them."""
    reader.authorise(Permission.READ_AUDIT)
    conditions = []
    if chosen.subject is not None:
        conditions.append(tables.audit.c.subject == chosen.subject)
    if chosen.subject_id is not None:
        conditions.append(tables.audit.c.subject_id == chosen.subject_id)
    if chosen.user_id is not None:
        conditions.append(tables.audit.c.user_id == (chosen.user_id or None))  # The command line is stored as null.
    if chosen.before is not None:
        conditions.append(tables.audit.c.id < chosen.before)
    found = changes(tx, *conditions, limit=limit + 1)
    if len(found) <= limit:
        return Page(found, None)
    return Page(found[:limit], {"before": found[limit - 1].id})
