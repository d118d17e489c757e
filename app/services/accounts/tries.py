"""Limit how often a password may be guessed, or a reset be asked for. The counts are stored, so all workers agree."""

from datetime import timedelta

from sqlalchemy import func, select

from app.db import tables
from app.faults import TooManyTriesError, fault
from app.services.core.archive import Writing
from app.services.core.secrets import digest

TRY_LIFETIME = timedelta(minutes=15)
"""How long a try counts towards the three limits below. An address here is the client's, on the network."""
TRIES_PER_NAME_AND_ADDRESS = 5
TRIES_PER_NAME = 25
TRIES_PER_ADDRESS = 30


def count_try(tx: Writing, name: str, address: str) -> None:
    """Store a try, or raise `TooManyTriesError` if the name or the client's address has had too many of late."""
    tx.db.execute(tables.sign_in_attempts.delete().where(tables.sign_in_attempts.c.at <= tx.now - TRY_LIFETIME))
    same_name = tables.sign_in_attempts.c.name_digest == digest(name)
    same_address = tables.sign_in_attempts.c.address_digest == digest(address)
    for condition, limit in (
        (same_name & same_address, TRIES_PER_NAME_AND_ADDRESS),
        (same_name, TRIES_PER_NAME),
        (same_address, TRIES_PER_ADDRESS),
    ):
        tries = tx.db.execute(select(func.count()).where(condition)).scalar_one()
        if tries >= limit:
            raise TooManyTriesError(fault("too_many_tries", "Too many tries. Wait 15 minutes, then try again."))
    tx.insert(tables.sign_in_attempts, name_digest=digest(name), address_digest=digest(address), at=tx.now)


def clear_tries(tx: Writing, name: str) -> None:
    """Forget the tries under a name, since one of them was right."""
    tx.db.execute(tables.sign_in_attempts.delete().where(tables.sign_in_attempts.c.name_digest == digest(name)))
