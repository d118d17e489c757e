"""A player's login: inviting, ending it, and what merging and anonymising do with it."""

from itertools import count

from sqlalchemy import select

from app.db import tables as t
from app.db.rows import PlayerRow
from app.faults import ConflictError, Fault, ForbiddenError, NotFoundError, fault, warning
from app.names import label_key
from app.services import accounts
from app.services.accounts import User, sign_in
from app.services.accounts.register import create, is_name_taken, shut_out
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Reading, Writing
from app.services.players.register import stored

tie = t.user_players.c


def may_invite(tx: Reading, actor: Actor, player: PlayerRow) -> bool:
    """A secretary looks after the plain logins of the club's members, and never an officer's."""
    if not (actor.may(Permission.INVITE) and actor.acts_for(player.club_id)):
        return False
    login = accounts.login_of(tx, player.id)
    return login is None or login.role is Role.PLAYER or actor.may(Permission.MANAGE_USERS)


def _own_member(tx: Writing, player_id: int) -> PlayerRow:
    tx.actor.authorise(Permission.INVITE)
    if not may_invite(tx, tx.actor, player := stored(tx, player_id)):
        raise ForbiddenError(
            fault("wrong_club", "A secretary does this only for their own club's members, and not for officers.")
        )
    return player


def _free_name(tx: Reading, name: str) -> str:
    return next(each for n in count(1) if not is_name_taken(tx, each := name if n == 1 else f"{name} {n}"))


def invite(tx: Writing, player_id: int) -> sign_in.PasswordLink:
    """The first makes a user with the player's name. A later one replaces the link, and gives access again."""
    player = _own_member(tx, player_id)
    if player.anonymised or player.removed:
        raise ConflictError(fault("anonymised", "A player who is anonymised or removed cannot be invited."))
    if (login := accounts.login_of(tx, player.id)) is None:
        login = create(
            tx, accounts.NewUser(name=_free_name(tx, player.name[:90]), role=Role.PLAYER, player_id=player.id)
        )
    elif login.role is not Role.PLAYER:
        return sign_in.add_password_link(tx, login.id)
    elif login.disabled:
        tx.update(t.users, login.id, disabled=False, password_hash=None)
    return sign_in.new_link(tx, login.id, Action.INVITE)


def _end(tx: Writing, login: User) -> None:
    """An officer stays an officer, and is only no longer this player."""
    if login.role is Role.PLAYER:
        shut_out(tx, login.id)
    else:
        tx.db.execute(t.user_players.delete().where(tie.user_id == login.id))


def end_login(tx: Writing, player_id: int) -> User:
    if (login := accounts.login_of(tx, _own_member(tx, player_id).id)) is None:
        raise NotFoundError(fault("no_login", "This player has no login."))
    _end(tx, login)
    audit.note(tx, Action.END_LOGIN, "user", login.id)
    return accounts.user(tx, login.id)


def merge_logins(tx: Writing, stays: int, goes: int) -> list[Fault]:
    """Of two, the one in force is kept: an officer's first, then one with a password, and then the stayer's."""
    logins = [each for each in (accounts.login_of(tx, stays), accounts.login_of(tx, goes)) if each]
    logins.sort(key=lambda each: (each.disabled, each.role is Role.PLAYER, not each.has_password))
    tx.db.execute(t.user_players.delete().where(tie.player_id.in_([stays, goes])))
    for login, player_id in zip(logins, (stays, goes), strict=False):
        tx.db.execute(t.user_players.insert(), {"user_id": login.id, "player_id": player_id})
    if len(logins) < 2:
        return []
    _end(tx, logins[1])
    audit.note(tx, Action.END_LOGIN, "user", logins[1].id)
    both = warning(
        "two_logins",
        "Both had a login. The player is now the user {kept}, and no longer {ended}.",
        kept=logins[0].name,
        ended=logins[1].name,
    )
    return [both]


def clear_logins(tx: Writing, ids: list[int], label: str) -> None:
    """For anonymising: the logins end, plain ones lose their names, and what the player wrote goes."""
    s, d, a = t.submissions.c, t.disputes.c, t.audit.c
    for user_id in tx.db.scalars(select(tie.user_id).where(tie.player_id.in_(ids))).all():
        _end(tx, login := accounts.user(tx, user_id))
        tx.db.execute(t.sent_forms.delete().where(t.sent_forms.c.user_id == user_id))
        tx.db.execute(t.submissions.update().where(s.settled_by == user_id, s.opponent_id.in_(ids)).values(reason=None))
        if login.role is Role.PLAYER and not login.name.startswith(label):
            name = _free_name(tx, label)
            tx.update(t.users, user_id, name=name, name_key=label_key(name), password_hash=None)
            for entry in audit.changes(tx, a.subject == "user", a.subject_id == user_id):
                states = {"before": entry.before, "after": entry.after}
                tx.update(
                    t.audit, entry.id, **{k: x | {"name": name} if x and "name" in x else x for k, x in states.items()}
                )
    is_in = s.player_id.in_(ids) | s.opponent_id.in_(ids)
    tx.db.execute(t.submissions.update().where(is_in, s.state == "pending").values(state="withdrawn"))
    tx.db.execute(t.submissions.update().where(s.player_id.in_(ids), s.state != "confirmed").values(particulars={}))
    tx.db.execute(t.disputes.update().where(d.player_id.in_(ids)).values(reason="…"))
