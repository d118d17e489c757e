"""Recognise an anonymised player's name when a file brings it back, without keeping the name.

What is kept is a digest under a random key of the archive's own. It is tied to no player and to no date.
"""

import hmac
from collections.abc import Collection

from sqlalchemy import select

from app.db import tables
from app.faults import Fault, fault
from app.names import fold
from app.services.core.archive import Reading, Writing
from app.services.core.secrets import new_secret


class AnonymisedNames:
    """The digests of the anonymised players' names, each alone and with each of the player's member numbers."""

    def __init__(self, tx: Reading) -> None:
        rows = tx.db.execute(select(tables.forgotten_names)).all()
        self._digests = {row.digest for row in rows}
        self._key = rows[0].key if rows else new_secret()

    def has(self, name: str, number: str | None = None) -> bool:
        """Return whether an anonymised player had this name. With a number, whether one player had both."""
        return bool(self._digests) and self._digest(name, number) in self._digests

    def add(self, tx: Writing, names: Collection[str], numbers: Collection[str]) -> None:
        """Store the digests of one player's names, each alone and with each of the numbers.

        All rows are written again in sorted order, so that not even their order tells which came when.
        """
        self._digests |= {self._digest(name, number) for name in names for number in (None, *numbers)}
        tx.db.execute(tables.forgotten_names.delete())
        if self._digests:
            rows = [{"digest": digest, "key": self._key} for digest in sorted(self._digests)]
            tx.db.execute(tables.forgotten_names.insert(), rows)

    def _digest(self, name: str, number: str | None) -> str:
        """Return the keyed digest of a folded name, with the number if there is one. Leading zeros are ignored."""
        text = fold(name)
        if number is not None:
            text += "\n" + number.lstrip("0")
        return hmac.new(self._key.encode(), text.encode(), "sha256").hexdigest()


def anonymised_name() -> Fault:
    """Return the fault for a row with an anonymised name. It does not repeat the name, since a receipt may keep it."""
    return fault("anonymised", "This row has the name of a player who has been anonymised. Is it someone else?")
