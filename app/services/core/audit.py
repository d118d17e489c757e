"""Who changed what, when and why, with the state before and after."""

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
    "series",
    "submission",
    "dispute",
    "regulation",
]
State = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Change:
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


_NOTE = tables.audit.insert().inline()
_SHOWN = {**tables.audit.c, "by": func.coalesce(tables.users.c.name, OPERATOR.name), "club": tables.clubs.c.name}
_ENTRIES = select(*(_SHOWN[each.name] for each in fields(Change))).select_from(
    tables.audit.outerjoin(tables.users).outerjoin(tables.clubs, tables.clubs.c.id == tables.audit.c.club_id)
)


class LogFilter(BaseModel):
    subject: Subject | None = None
    subject_id: Id | None = None
    user_id: Id | None = Field(default=None, description="Who acted. 0 is the command line.")
    before: Id | None = None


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
    """Every change must call this. It is also how other workers learn that their lists are stale."""
    shared = _shared(tx, subject) | {"action": str(action)}
    tx.db.execute(_NOTE, shared | {"subject_id": subject_id, "reason": reason, "before": before, "after": after})
    if subject == "event":
        tx.outdate_places([subject_id])
    if (subject, action) in MUST_LAST:
        tx.must_last.append(action)


class Entry(NamedTuple):
    action: Action
    subject_id: int
    before: State | None
    after: State | None


def note_matches(tx: Writing, entries: Iterable[Entry], reason: str | None) -> None:
    """Write entries about any number of matches at once."""
    shared = _shared(tx, "match") | {"at": bulk.as_instant(tx.db, tx.now), "reason": reason}
    rows = [
        (*shared.values(), str(each.action), each.subject_id, bulk.as_json(each.before), bulk.as_json(each.after))
        for each in entries
    ]
    bulk.insert(tx.db, tables.audit, [*shared, *Entry._fields], rows)


def _shared(tx: Writing, subject: Subject) -> State:
    club_id = tx.actor.club_id if subject in ("match", "import") else None
    who = {"user_id": tx.actor.id, "club_id": club_id, "import_id": tx.import_id}
    rerated_from = next((each.rerated_from for each in tx.rating_changes), None)
    return {"at": tx.now, "subject": subject, "rerated_from": rerated_from, **who}


def is_about(subject: Subject, subject_id: int | ColumnElement[int] | None) -> ColumnElement[bool]:
    return (tables.audit.c.subject == subject) & (tables.audit.c.subject_id == subject_id)


def changes(tx: Reading, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Change]:
    """Newest first."""
    rows = tx.db.execute(_ENTRIES.where(*conditions).order_by(tables.audit.c.id.desc()).limit(limit))
    return [Change(*row) for row in rows]


def read_log(tx: Reading, reader: Actor, chosen: LogFilter, limit: int) -> Page[Change]:
    reader.authorise(Permission.READ_AUDIT)
    a = tables.audit.c
    conditions = [] if chosen.subject is None else [a.subject == chosen.subject]
    conditions += [] if chosen.subject_id is None else [a.subject_id == chosen.subject_id]
    conditions += [] if chosen.user_id is None else [a.user_id == (chosen.user_id or None)]
    conditions += [] if chosen.before is None else [a.id < chosen.before]
    found = changes(tx, *conditions, limit=limit + 1)
    return Page(found[:limit], {"before": found[limit - 1].id} if len(found) > limit else None)
