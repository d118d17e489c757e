"""A file between its preview and its confirmation. It waits in the database, where every server finds it."""

from datetime import timedelta

from sqlalchemy import select

from app.db import tables
from app.faults import NotFoundError, excerpt, fault
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.core.secrets import digest, issue_secret

LIFETIME = timedelta(hours=6)


def hold(tx: Writing, file_name: str, content: bytes) -> str:
    """For one who has been found to have the right to bring such a file."""
    return issue_secret(tx, tables.uploads, tx.actor.id, LIFETIME, file_name=excerpt(file_name, 200), content=content)


def fetch(tx: Reading, owner: Actor, ticket: str) -> tuple[str, bytes]:
    u = tables.uploads.c
    query = select(u.file_name, u.content).where(u.digest == digest(ticket), u.user_id == owner.id)
    if row := tx.db.execute(query.where(u.expires_at > tx.now)).first():
        return row.file_name, row.content
    raise NotFoundError(fault("upload_gone", "This upload has been used already, or has expired."))


def use_up(tx: Writing, ticket: str) -> None:
    """Raises the second time, so that a double click imports once."""
    fetch(tx, tx.actor, ticket)
    tx.db.execute(tables.uploads.delete().where(tables.uploads.c.digest == digest(ticket)))
