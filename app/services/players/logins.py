"""A player's login: inviting the player, renaming and ending the login, and what a transfer and a merge do with it.

A *login* is the user that is tied to a player. It is *plain* if its role is only that of a player. Otherwise it is an
officer's, who is a player too.
"""

from pydantic import Field
from sqlalchemy import select

from app.db import tables
from app.db.rows import PlayerRow
from app.faults import ConflictError, Fault, ForbiddenError, NotFoundError, fault, warning
from app.names import name_pattern
from app.services import accounts
from app.services.accounts import User
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Label
from app.services.players import register
from app.services.players.identity import get_row

_NO_LOGIN = fault("no_login", "This player has no login.")


class LoginName(Input):
    name: Label = Field(examples=["Kari Nordmann"])


def invite(tx: Writing, player_id: int, recipient: accounts.Recipient | None = None) -> accounts.PasswordLink:
    """Return a new link with which the player sets a password. Refuse a player who is anonymised or removed.

    The first invitation makes a user with the player's name. A later one replaces the link, and enables a plain login
    that has been ended. With a `recipient`, it is mailed too. `why_not_invite` says who may.
    """
    player = _require_own_member(tx, player_id)
    if player.anonymised or player.removed:
        raise ConflictError(fault("anonymised", "A player who is anonymised or removed cannot be invited."))
    login = accounts.login_of(tx, player.id)
    if login is None:
        name = accounts.free_name(tx, player.name[:90])
        login = accounts.create_user(tx, accounts.NewUser(name=name, role=Role.PLAYER, player_id=player.id))
    elif login.role is not Role.PLAYER:
        return accounts.add_password_link(tx, login.id, recipient)
    elif login.disabled:
        tx.update(tables.users, login.id, disabled=False, password_hash=None)
    return accounts.issue_link(tx, login.id, Action.INVITE, recipient=recipient)


def rename_login(tx: Writing, player_id: int, name: str) -> User:
    """Give the player's login another user name, and return it. The password and the sessions stay.

    It is refused if the player has no login in force, or if the actor does not look after it.
    """
    login = _require_members_login(tx, player_id)
    if login.disabled:
        raise NotFoundError(_NO_LOGIN)
    return accounts.rename_user(tx, login, name)


def end_login(tx: Writing, player_id: int) -> User:
    """Disable the player's login, log that, and return the user. An officer has one login, and so loses all access.

    It is refused if the player has no login, or if the actor does not look after it.
    """
    login = _require_members_login(tx, player_id)
    if login.role is Role.PLAYER:
        accounts.disable_user(tx, login.id)
    else:
        accounts.correct_user(tx, login.id, accounts.UserCorrection(disabled=True))
    audit.note(tx, Action.END_LOGIN, "user", login.id)
    return accounts.get_user(tx, login.id)


# Who looks after a login


def why_not_invite(tx: Reading, actor: Actor, player: PlayerRow) -> Fault | None:
    """Return why the actor may not invite the player, nor rename or end the player's login. None if the actor may.

    An admin always may. A secretary looks after the plain logins that the club has made for its members, and never
    their own.
    """
    if actor.may(Permission.MANAGE_USERS):
        return None
    login = accounts.login_of(tx, player.id)
    is_own_member = actor.may(Permission.INVITE) and actor.acts_for(player.club_id)
    is_officer = login is not None and login.role is not Role.PLAYER
    if not is_own_member or is_officer:
        return fault("wrong_club", "A secretary does this only for their own club's members, and not for officers.")
    if login and login.club_id != actor.club_id:
        return fault("wrong_club", "Your club did not invite this player, so only an admin can renew or end the login.")
    if not login and _came_as_another_clubs_guest(tx, player):
        return fault("wrong_club", "Another club added this player, so only an admin can send the first invitation.")
    if login and login.disabled and not _was_ended_by_a_secretary(tx, login):
        return fault("wrong_role", "An admin has ended this login, so only an admin can renew it.")
    if bears_name(actor.name, player.name):
        return fault("own_invitation", "You cannot invite yourself. Ask an admin to tie your own user to the player.")
    return None


def bears_name(user_name: str, player_name: str) -> bool:
    """Return whether the user name contains the player's name, as hilde.aune@example.org does for Hilde Aune."""
    return bool(name_pattern([player_name]).search(user_name))


def _came_as_another_clubs_guest(tx: Reading, player: PlayerRow) -> bool:
    """Return whether another club added the player, and the present club then took the player in from no club.

    A login reads the player's disputes, and a club that has only taken the player in has nobody's word for that.
    """
    history = register.get(tx, player.id).former_clubs
    was_added_by_another_club = player.reporter_club_id not in (None, player.club_id)
    was_transferred_from_a_club = bool(history and history[-1].club_id)
    return was_added_by_another_club and not was_transferred_from_a_club


def _was_ended_by_a_secretary(tx: Reading, login: User) -> bool:
    """Return whether the last one who ended or corrected this login is a secretary, by the audit log."""
    last_role = (
        select(tables.users.c.role)
        .select_from(tables.audit)
        .outerjoin(tables.users)
        .where(audit.is_about("user", login.id), tables.audit.c.action.in_([Action.END_LOGIN, Action.CORRECT]))
        .order_by(tables.audit.c.id.desc())
        .limit(1)
    )
    return bool(tx.db.scalar(last_role) == Role.SECRETARY)


def _require_own_member(tx: Writing, player_id: int) -> PlayerRow:
    """Return the player's row, or refuse an actor who may not look after this player's login."""
    tx.actor.authorise(Permission.INVITE)
    player = get_row(tx, player_id)
    if refusal := why_not_invite(tx, tx.actor, player):
        raise ForbiddenError(refusal)
    return player


def _require_members_login(tx: Writing, player_id: int) -> User:
    """Return the player's login, or refuse if the actor may not look after it, or if there is none."""
    player = _require_own_member(tx, player_id)
    login = accounts.login_of(tx, player.id)
    if login is None:
        raise NotFoundError(_NO_LOGIN)
    return login


# What other changes do with a login


def hand_over_login(tx: Writing, player_id: int, club_id: int | None) -> None:
    """Let the player's new club look after a plain login, if the actor is an admin or of the club that did so far.

    So a club that only takes a player in does not get the login.
    """
    login = accounts.login_of(tx, player_id)
    if club_id and login and login.role is Role.PLAYER and tx.actor.acts_for(login.club_id):
        tx.update(tables.users, login.id, club_id=club_id)


def untie(tx: Writing, login: User) -> None:
    """Stop a user from acting as its player. A plain login is disabled, and an officer only loses the tie."""
    if login.role is Role.PLAYER:
        accounts.disable_user(tx, login.id)
    else:
        tx.db.execute(tables.user_players.delete().where(tables.user_players.c.user_id == login.id))


def merge_logins(tx: Writing, staying_id: int, duplicate_id: int) -> list[Fault]:
    """Tie the better of two merged players' logins to the one who stays, and end the other. Return a warning if so.

    A login in force is preferred, then an officer's, then one with a password, and then that of the one who stays.
    """
    player_ids = [staying_id, duplicate_id]
    found = [accounts.login_of(tx, player_id) for player_id in player_ids]
    logins = [login for login in found if login]
    logins.sort(key=lambda login: (login.disabled, login.role is Role.PLAYER, not login.has_password))
    tx.db.execute(tables.user_players.delete().where(tables.user_players.c.player_id.in_(player_ids)))
    for login, player_id in zip(logins, player_ids, strict=False):
        tx.db.execute(tables.user_players.insert(), {"user_id": login.id, "player_id": player_id})
    if len(logins) < 2:
        return []
    kept, ended = logins
    untie(tx, ended)
    audit.note(tx, Action.END_LOGIN, "user", ended.id)
    two_logins = warning(
        "two_logins",
        "Both had a login. The player is now the user {kept}, and no longer {ended}.",
        kept=kept.name,
        ended=ended.name,
    )
    return [two_logins]
