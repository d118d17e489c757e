"""The tables in which the service keeps track of its own work: the audit log, retries and failed backups."""

from datetime import date, datetime

from sqlalchemy import Column, Index, Named

from app.db.columns import (
    Columns,
    Holds,
    Instant,
    Json,
    Numbered,
    define_table,
    json,
    reference,
    text,
)


class _Audit(Numbered):
    """An entry of the audit log: who changed what, when and why."""

    at: Named[datetime] = Column(Instant)
    user_id: Named[int | None] = reference("users")
    action: Named[str] = text(Holds.NO_NAME)
    subject: Named[str] = text(Holds.NO_NAME)
    subject_id: Named[int | None]
    reason: Named[str | None] = text(Holds.LOG)
    before: Named[Json | None] = json(Holds.LOG)
    after: Named[Json | None] = json(Holds.LOG)
    import_id: Named[int | None] = reference("imports")
    club_id: Named[int | None] = reference("clubs")
    """The club that a match or an import was changed for. The public sees this, and not the user."""
    rerated_from: Named[date | None]


audit = define_table("audit", _Audit, Index("ix_audit_subject", "subject", "subject_id"))


class _Retries(Columns):
    """The first answer to a request, which is given again if the same request is sent again."""

    kind: Named[str] = text(Holds.NO_NAME, primary_key=True)
    digest: Named[str] = text(Holds.NO_NAME, primary_key=True)
    fingerprint: Named[str | None] = text(Holds.NO_NAME)
    answer: Named[Json] = json(Holds.LOG)
    expires_at: Named[datetime | None] = Column(Instant, index=True)


retries = define_table("retries", _Retries)


class _BackupFailures(Columns):
    """The one row says since when the service's own backups have failed, and why."""

    at: Named[datetime] = Column(Instant, primary_key=True)
    cause: Named[str] = text(Holds.NO_NAME)


backup_failures = define_table("backup_failures", _BackupFailures, passing=True)
