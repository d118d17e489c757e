"""What a player is told in the inbox: that a result of theirs was changed, or that their dispute has been answered.

A notice stays until the player has read it. `matches.notices` and `disputes` leave them.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, select

from app.db import tables
from app.faults import NotFoundError, fault
from app.services import matches
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.inbox import disputes
from app.services.inbox.disputes import Dispute

MOST_SHOWN = 100


@dataclass(frozen=True, slots=True)
class Notice:
    """Word that `match` was changed, or with a `dispute`, that the dispute has been answered.

    `had_won` says whether a changed match was the player's win before. It is null if the match did not count as theirs.
    """

    id: int
    match: matches.Match
    dispute: Dispute | None
    had_won: bool | None


def is_for(actor: Actor) -> ColumnElement[bool]:
    """Return the condition that a notice is this user's."""
    return tables.notices.c.player_id == (actor.player_id or 0)


def unread(tx: Reading, actor: Actor) -> list[Notice]:
    """Return the newest of a user's notices, newest first."""
    return _find(tx, actor)


def mark_as_read(tx: Writing, notice_id: int) -> Notice:
    """Take one of the user's own notices out of the inbox, log that, and return it."""
    tx.actor.authorise(Permission.PLAY)
    found = _find(tx, tx.actor, tables.notices.c.id == notice_id)
    if not found:
        raise NotFoundError(fault("unknown_notice", "You have no unread notice with id {id}.", id=notice_id))
    mark_all_as_read(tx, [notice_id])
    return found[0]


def mark_all_as_read(tx: Writing, notice_ids: Collection[int]) -> None:
    """Take those of these notices that are the user's out of the inbox, and log it if there were any."""
    tx.actor.authorise(Permission.PLAY)
    deleted = tx.db.execute(tables.notices.delete().where(is_for(tx.actor), tables.notices.c.id.in_(notice_ids)))
    if deleted.rowcount:
        audit.note(tx, Action.READ_NOTICES, "user", tx.actor.id)


def _find(tx: Reading, actor: Actor, *conditions: ColumnElement[bool]) -> list[Notice]:
    """Return the newest of a user's notices that meet the conditions, each with its match as that is now."""
    own = select(tables.notices).where(is_for(actor), *conditions)
    rows = tx.db.execute(own.order_by(tables.notices.c.id.desc()).limit(MOST_SHOWN)).all()
    stored = matches.stored_among(tx, {row.match_id for row in rows})
    notices = []
    for row in rows:
        dispute = disputes.get(tx, actor, row.dispute_id) if row.dispute_id else None
        notices.append(Notice(row.id, matches.view(tx, stored[row.match_id]), dispute, row.had_won))
    return notices
