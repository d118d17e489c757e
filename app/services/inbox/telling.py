"""Queue a mail for the users in whose inbox something has just arrived."""

from collections.abc import Callable

from sqlalchemy import ColumnElement, Select

from app.db import tables
from app.services import accounts
from app.services.core import mail_queue
from app.services.core.actors import Actor, Role
from app.services.core.archive import Writing


def tell_player(tx: Writing, player_id: int) -> None:
    """Have a player mailed what waits for them, if they have a login and want that."""
    login = accounts.login_of(tx, player_id)
    if login:
        mail_queue.queue_notices(tx.db, tx.settings, [login.id], tx.now)


def tell_officers(tx: Writing, in_inbox_of: Callable[[Actor], Select[int]]) -> None:
    """Have each officer mailed for whom the query `in_inbox_of(officer)` finds a row, if they want that."""
    if not tx.settings.sends_mail:
        return
    is_officer: ColumnElement[bool] = tables.users.c.role != Role.PLAYER.value
    officers = accounts.find_actors(tx, is_officer, tables.users.c.id.in_(mail_queue.reachable_users()))
    user_ids = [officer.id or 0 for officer in officers if tx.db.scalar(in_inbox_of(officer))]
    mail_queue.queue_notices(tx.db, tx.settings, user_ids, tx.now)
