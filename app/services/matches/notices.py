"""Leave a notice for each player with a login whose result a change has altered. `inbox.notices` shows them."""

from sqlalchemy import select

from app.db import bulk, tables
from app.db.rows import MatchRow
from app.services.core import mail_queue
from app.services.core.archive import Writing
from app.services.matches.plans import Change


def tell_players(tx: Writing, changes: list[Change]) -> None:
    """Store a notice, and queue a mail, for the players of each changed result, as it was and as it is.

    Whoever makes the change is not told. A player has one unread notice for a match, however often it changes.
    """
    altered = [(each.old, each.new) for each in changes if each.old and _alters_result(each.old, each.new)]
    if not altered:
        return
    logins = select(tables.user_players.c.player_id, tables.user_players.c.user_id).join(tables.users)
    others = logins.where(~tables.users.c.disabled, tables.users.c.id != (tx.actor.id or 0))
    user_by_player: dict[int, int] = dict(tx.db.execute(others).all())
    unread = select(tables.notices.c.player_id, tables.notices.c.match_id).where(
        tables.notices.c.dispute_id.is_(None), tables.notices.c.match_id.in_([old.id for old, _ in altered])
    )
    have_notice = set(bulk.plain_rows(tx.db, unread))

    notices = []
    told_user_ids = set()
    for old, new in altered:
        for player_id in sorted({old.winner_id, old.loser_id, new.winner_id, new.loser_id} & user_by_player.keys()):
            told_user_ids.add(user_by_player[player_id])
            if (player_id, old.id) not in have_notice:
                notices.append({"player_id": player_id, "match_id": old.id, "had_won": _has_won(old, player_id)})
    if notices:
        tx.db.execute(tables.notices.insert(), notices)
    mail_queue.queue_notices(tx.db, tx.settings, told_user_ids, tx.now)


def _alters_result(old: MatchRow, new: MatchRow) -> bool:
    """Return whether a change is to a match's result, and not only to its labels, or to a score that was missing."""
    if old.voided and new.voided:
        return False
    has_other_score = old.loser_score is not None and new.loser_score != old.loser_score
    return has_other_score or _result_of(old) != _result_of(new)


def _result_of(match: MatchRow) -> tuple[object, ...]:
    """Return who beat whom in a match, when, to what length, and whether it counts."""
    return match.winner_id, match.loser_id, match.played_on, match.length, match.outcome, match.rated, match.voided


def _has_won(match: MatchRow, player_id: int) -> bool | None:
    """Return whether a match is the player's win, or None if it is voided or the player is not in it."""
    if match.voided or player_id not in (match.winner_id, match.loser_id):
        return None
    return player_id == match.winner_id
