"""Take a player out of the answers that are kept for programs' retries.

They are only copies, so nobody is asked about a doubtful text: the name goes from all but a namesake's own record.
"""

from functools import cache
from typing import Any

from app.services.core import retries
from app.services.core.archive import Writing
from app.services.players.mentions import STRUCTURE, Scrubber

_BLANK: dict[str, Any] = {
    "member_number": None,
    "other_member_numbers": [],
    "aliases": [],
    "country": None,
    "reason": "…",
}
"""What stands in the place of these fields in a record of the player's own."""
_USER_NAMES = ("name", "user", "settled_by")


def scrub(tx: Writing, scrubber: Scrubber) -> None:
    """Rewrite each kept answer that holds the player."""
    retries.rewrite_answers(tx, _Rewriter(scrubber).rewritten)


class _Rewriter:
    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._without_player = cache(scrubber.removed_from)

    def rewritten(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._without_player(value)
        if isinstance(value, list):
            return [self.rewritten(each) for each in value]
        if isinstance(value, dict):
            return self._record(value)
        return value

    def _record(self, old: dict[str, Any]) -> dict[str, Any]:
        new = {key: each if key in STRUCTURE else self.rewritten(each) for key, each in old.items()}
        player_id = old.get("player_id") or old.get("id")
        if player_id in self._scrubber.namesakes:
            return new | {key: old[key] for key in ("name", "aliases") if key in old}
        if player_id in self._scrubber.ids and new.get("name") != old.get("name"):
            new |= {key: blank for key, blank in _BLANK.items() if old.get(key)}
        if new.get("external_id") != old.get("external_id"):
            new["external_id"] = None
        # What is left of a user name may be an address, so it goes whole.
        if old.keys() & {"role", "user_id", "settled_by"}:
            new |= {key: self._scrubber.label for key in _USER_NAMES if new.get(key) != old.get(key)}
        return new
