"""Who changed what, when and why, with the state before and after."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, select

from app.db import tables as t
from app.db.prepared import Prepared, insert_into
from app.services.core.actors import OPERATOR, Actor, Role
from app.services.core.archive import Reading, Writing
from app.services.core.paging import Page

Subject = Literal["match", "player", "club", "event", "import", "edition", "user", "archive"]
State = dict[str, Any]

_INSERT = Prepared(insert_into(t.audit))
_ENTRIES = select(t.audit, t.users.c.name).outerjoin(t.users)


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


def note(
    tx: Writing,
    action: str,
    subject: Subject,
    subject_id: int | None,
    *,
    reason: str | None = None,
    before: State | None = None,
    after: State | None = None,
) -> None:
    """Every change must call this. It is also how other workers learn that their lists are stale."""
    who = {"at": tx.now, "user_id": tx.actor.id, "action": action, "reason": reason}
    _INSERT.rows(tx.db, who | {"subject": subject, "subject_id": subject_id, "before": before, "after": after})


def is_about(subject: Subject, subject_id: int | None) -> ColumnElement[bool]:
    return (t.audit.c.subject == subject) & (t.audit.c.subject_id == subject_id)


def changes(tx: Reading, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Change]:
    """Newest first."""
    rows = tx.db.execute(_ENTRIES.where(*conditions).order_by(t.audit.c.id.desc()).limit(limit))
    return [
        Change(
            r.id,
            r.at,
            r.name or OPERATOR.name,
            r.action,
            r.subject,
            r.subject_id,
            r.reason,
            r.before,
            r.after,
        )
        for r in rows
    ]


def log(
    tx: Reading,
    reader: Actor,
    *,
    subject: Subject | None = None,
    subject_id: int | None = None,
    before: int | None = None,
    limit: int = 100,
) -> Page[Change]:
    reader.require(Role.ADMIN)
    wanted = {t.audit.c.subject: subject, t.audit.c.subject_id: subject_id}
    conditions = [column == value for column, value in wanted.items() if value is not None]
    if before is not None:
        conditions.append(t.audit.c.id < before)
    found = changes(tx, *conditions, limit=limit + 1)
    return Page(found[:limit], {"before": found[limit - 1].id} if len(found) > limit else None)
