"""Who may change a match, and who sees what in its log."""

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
    """Return whether `actor` is one of the officers of the match with this id. Refuse an unknown id."""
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
    """Return whether the match's last voiding, or the undo of its import, was by an admin or on the command line."""
    voiding = audit.is_about("match", match.id) & (tables.audit.c.action == Action.VOID)
    undoing = audit.is_about("import", match.import_id or 0) & (tables.audit.c.action == Action.UNDO)
    roles = select(tables.users.c.role).select_from(tables.audit).outerjoin(tables.users)
    for which in (voiding, undoing):
        last = tx.db.execute(roles.where(which).order_by(tables.audit.c.id.desc()).limit(1)).first()
        if last is not None and last.role in (None, Role.ADMIN):
            return True
    return False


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
    """Return whether one of these players was in the match `before` a change.

    One who is corrected into the match was not.
    """
    return any((before or {}).get(side) in player_ids for side in ("winner", "loser"))


def audit_entries(tx: Reading, reader: Actor | None, match_id: int) -> list[audit.Change]:
    """Return everything that was done to a match, newest first, with the import that brought it.

    Everyone sees what changed, when, and for which club. Those who may change the match, and the club that made a
    change, also see the user and the reason. The players whom the match then had see the reason.
    """
    match = views.stored(tx, match_id)
    about = audit.is_about("match", match_id)
    if match.import_id is not None:
        about |= audit.is_about("import", match.import_id)
    entries = audit.changes(tx, about)
    if reader and is_own(tx, reader, match):
        return entries
    own_ids = players.ids_of(tx, reader.player_id) if reader and reader.player_id else []
    return [_as_seen_by(reader, own_ids, entry) for entry in entries]


def _as_seen_by(reader: Actor | None, own_ids: Collection[int], entry: audit.Change) -> audit.Change:
    """Return an entry without what is private, for a reader who is none of the match's officers."""
    if reader and reader.acts_for(entry.club_id):
        return entry
    reason = entry.reason if was_in(entry.before, own_ids) else None
    return replace(entry, by=entry.club or FEDERATION, reason=reason)
