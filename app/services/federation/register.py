"""What an admin has written about the federation."""

from dataclasses import dataclass

from sqlalchemy import select

from app.db import tables
from app.services.core.archive import Reading

_STANDARD_NAME = "NBF rating"


@dataclass(frozen=True, slots=True)
class Federation:
    """The federation's name, and whom to contact."""

    name: str
    contact: str | None


def get(tx: Reading) -> Federation:
    """Return what an admin has written about the federation, with the standard name if none is set."""
    row = tx.db.execute(select(tables.federation)).first()
    if row is None:
        return Federation(_STANDARD_NAME, None)
    return Federation(row.name or _STANDARD_NAME, row.contact)
