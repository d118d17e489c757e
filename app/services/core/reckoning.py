"""What one change to the archive has done to the ratings so far. The ledger keeps it, and the audit log reads it."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from app.rules.result import EARLIEST_DATE

Cause = Literal["match", "correction", "import", "merge", "checkpoint", "regulation", "brought_forward"]


@dataclass(slots=True)
class Reckoning:
    cause: Cause
    match_id: int | None = None
    own: dict[int, int | None] = field(default_factory=dict)
    """The players who have had a match of their own entered or changed, each with that match if it is known."""
    before: dict[int, tuple[float, date | None]] = field(default_factory=dict)
    after: dict[int, tuple[float, date | None]] = field(default_factory=dict)
    """Each player's rating and day last played."""
    rerated_from: date | None = None

    def reaches(self, day: date) -> None:
        """The figures from this day on may change."""
        if day < date.max:
            self.rerated_from = max(min(day, self.rerated_from or day), EARLIEST_DATE)
