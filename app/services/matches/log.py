"""A match's log. Everyone sees what changed, when, and for which club. Who did it, and why, is private."""

from collections.abc import Collection
from dataclasses import replace

from app.services import players
from app.services.core import audit
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.matches import rights, views

FEDERATION = "the federation"
"""Stands for the club of a user who has none."""


def was_in(before: audit.State | None, player_ids: Collection[int]) -> bool:
    """Whether one of these players was in the match before a change. One who is corrected into it was not."""
    return any((before or {}).get(side) in player_ids for side in ("winner", "loser"))


def changes(tx: Reading, reader: Actor | None, match_id: int) -> list[audit.Change]:
    """Everything that was done to a match, newest first, with the import that brought it.

    Those who may change the match, and the club that made a change, see the user and the reason. The players whom the
    match then had see the reason. For anyone but those officers, `by` is the club.
    """
    match = views.stored(tx, match_id)
    about = audit.is_about("match", match_id)
    entries = audit.changes(tx, about if match.import_id is None else about | audit.is_about("import", match.import_id))
    if reader and rights.is_own(tx, reader, match):
        return entries
    own_ids = players.ids_of(tx, reader.player_id) if reader and reader.player_id else []
    return [
        each
        if reader and reader.acts_for(each.club_id)
        else replace(each, by=each.club or FEDERATION, reason=each.reason if was_in(each.before, own_ids) else None)
        for each in entries
    ]
