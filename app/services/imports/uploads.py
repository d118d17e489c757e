"""Keep a file between its preview and its confirmation. It waits in the database, where every server finds it.

A *ticket* is the secret by which its owner gets it back.
"""

from datetime import timedelta

from sqlalchemy import select

from app.db import tables
from app.faults import NotFoundError, excerpt, fault
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.core.secrets import digest, issue_secret

LIFETIME = timedelta(hours=6)


def hold(tx: Writing, file_name: str, content: bytes) -> str:
    """Store a file for some hours, and return its ticket. The caller checks that the user may bring such a file."""
    return issue_secret(tx, tables.uploads, tx.actor.id, LIFETIME, file_name=excerpt(file_name, 200), content=content)


def fetch(tx: Reading, owner: Actor, ticket: str) -> tuple[str, bytes]:
    """Return the name and the content of a waiting file. Refuses one that is used, expired or another user's."""
    query = select(tables.uploads.c.file_name, tables.uploads.c.content).where(
        tables.uploads.c.digest == digest(ticket),
        tables.uploads.c.user_id == owner.id,
        tables.uploads.c.expires_at > tx.now,
    )
    row = tx.db.execute(query).first()
    if row is None:
        raise NotFoundError(fault("upload_gone", "This upload has been used already, or has expired."))
    return row.file_name, row.content


def use_up(tx: Writing, ticket: str) -> None:
    """Delete the user's waiting file. Refuses the second time, so that a double click imports once."""
    fetch(tx, tx.actor, ticket)
    tx.db.execute(tables.uploads.delete().where(tables.uploads.c.digest == digest(ticket)))
