"""Who may change a match."""

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import select

from app.db import tables
from app.db.rows import MatchRow
from app.services import events, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Reading, Writing
from app.services.core.versions import Versions, require_version
from app.services.matches import views


def may_change(tx: Reading, actor: Actor, match_id: int) -> bool:
    return is_own(tx, actor, views.stored(tx, match_id))


def is_own(tx: Reading, actor: Actor, match: MatchRow) -> bool:
    """Return whether `actor` acts for the club that reported the match, or for the host of its event."""
    if actor.owns(match.reporter_id, match.reporter_club_id):
        return True
    return match.event_id is not None and actor.acts_for(events.get(tx, match.event_id).club_id)


def may_restore(tx: Reading, actor: Actor, match: MatchRow) -> bool:
    """Return False if an admin has voided the match, by hand or by undoing its import, and `actor` is no admin."""
    return not match.voided or actor.may(Permission.REWRITE_HISTORY) or not was_voided_by_an_admin(tx, match)


def was_voided_by_an_admin(tx: Reading, match: MatchRow) -> bool:
    entries = tables.audit.c
    voiding = audit.is_about("match", match.id) & (entries.action == Action.VOID)
    undoing = audit.is_about("import", match.import_id or 0) & (entries.action == Action.UNDO)
    roles = (
        select(tables.users.c.role)
        .select_from(tables.audit)
        .outerjoin(tables.users)
        .order_by(entries.id.desc())
        .limit(1)
    )
    last = (tx.db.scalars(roles.where(which)).all() for which in (voiding, undoing))
    return any({None, Role.ADMIN}.intersection(role) for role in last)


def load_own_match(tx: Reading, actor: Actor, match_id: int) -> MatchRow:
    """Return the match, or refuse if `actor` may not change it."""
    actor.authorise(Permission.RECORD_MATCHES)
    match = tx.stored(MatchRow, match_id, views.unknown_match(match_id))
    if not is_own(tx, actor, match):
        actor.require_owner(match.reporter_id, match.reporter_club_id)
    return match


def load_for_change(tx: Writing, match_id: int, versions: Versions) -> MatchRow:
    """Return the match, or refuse if the user may not change it, or it is at none of the `versions`."""
    match = load_own_match(tx, tx.actor, match_id)
    require_version(match.version, versions)
    return match


FEDERATION = "the federation"
"""Stands for the club of a user who has none."""


def was_in(before: audit.State | None, player_ids: Collection[int]) -> bool:
    """Whether one of these players was in the match before a change. One who is corrected into it was not."""
    return any((before or {}).get(side) in player_ids for side in ("winner", "loser"))


def audit_entries(tx: Reading, reader: Actor | None, match_id: int) -> list[audit.Change]:
    """Everything that was done to a match, newest first, with the import that brought it.

    Those who may change the match, and the club that made a change, see the user and the reason. The players whom the
    match then had see the reason. For anyone but those officers, `by` is the club.
    """
    match = views.stored(tx, match_id)
    about = audit.is_about("match", match_id)
    entries = audit.changes(tx, about if match.import_id is None else about | audit.is_about("import", match.import_id))
    if reader and is_own(tx, reader, match):
        return entries
    own_ids = players.ids_of(tx, reader.player_id) if reader and reader.player_id else []
    return [
        each
        if reader and reader.acts_for(each.club_id)
        else replace(each, by=each.club or FEDERATION, reason=each.reason if was_in(each.before, own_ids) else None)
        for each in entries
    ]
