"""A player's login: inviting, ending it, and what a transfer and a merge do with it."""

from pydantic import Field
from sqlalchemy import select

from app.db import tables
from app.db.rows import PlayerRow
from app.faults import ConflictError, Fault, ForbiddenError, NotFoundError, fault, warning
from app.names import name_pattern
from app.services import accounts
from app.services.accounts import User, create, free_name, shut_out
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Label
from app.services.players.register import get, get_row

_NO_LOGIN = fault("no_login", "This player has no login.")


class LoginName(Input):
    name: Label = Field(examples=["Kari Nordmann"])


def bears_name(user_name: str, player_name: str) -> bool:
    """As hilde.aune@example.org does for Hilde Aune."""
    return bool(name_pattern([player_name]).search(user_name))


def why_not_invite(tx: Reading, actor: Actor, player: PlayerRow) -> Fault | None:
    """A secretary looks after the members' plain logins that the club has made, and never their own."""
    if actor.may(Permission.MANAGE_USERS):
        return None
    login = accounts.login_of(tx, player.id)
    if not (actor.may(Permission.INVITE) and actor.acts_for(player.club_id)) or (
        login and login.role is not Role.PLAYER
    ):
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


def _came_as_another_clubs_guest(tx: Reading, player: PlayerRow) -> bool:
    """A login reads the player's disputes. A club that has only taken the player in has nobody's word for that."""
    transfers = get(tx, player.id).former_clubs
    return player.reporter_club_id not in (None, player.club_id) and not (transfers and transfers[-1].club_id)


def _was_ended_by_a_secretary(tx: Reading, login: User) -> bool:
    a = tables.audit.c
    roles = select(tables.users.c.role).select_from(tables.audit).outerjoin(tables.users).order_by(a.id.desc()).limit(1)
    last = roles.where(audit.is_about("user", login.id), a.action.in_([Action.END_LOGIN, Action.CORRECT]))
    return bool(tx.db.scalar(last) == Role.SECRETARY)


def _own_member(tx: Writing, player_id: int) -> PlayerRow:
    tx.actor.authorise(Permission.INVITE)
    if refusal := why_not_invite(tx, tx.actor, player := get_row(tx, player_id)):
        raise ForbiddenError(refusal)
    return player


def hand_over_login(tx: Writing, player_id: int, club_id: int | None) -> None:
    """At a transfer by the club that looks after the login, or by an admin. A club that takes a player in gets none."""
    login = accounts.login_of(tx, player_id)
    if club_id and login and login.role is Role.PLAYER and tx.actor.acts_for(login.club_id):
        tx.update(tables.users, login.id, club_id=club_id)


def invite(tx: Writing, player_id: int) -> accounts.PasswordLink:
    """The first makes a user with the player's name. A later one replaces the link, and gives access again."""
    player = _own_member(tx, player_id)
    if player.anonymised or player.removed:
        raise ConflictError(fault("anonymised", "A player who is anonymised or removed cannot be invited."))
    if (login := accounts.login_of(tx, player.id)) is None:
        login = create(
            tx, accounts.NewUser(name=free_name(tx, player.name[:90]), role=Role.PLAYER, player_id=player.id)
        )
    elif login.role is not Role.PLAYER:
        return accounts.add_password_link(tx, login.id)
    elif login.disabled:
        tx.update(tables.users, login.id, disabled=False, password_hash=None)
    return accounts.new_link(tx, login.id, Action.INVITE)


def _login_of_member(tx: Writing, player_id: int) -> User:
    if (login := accounts.login_of(tx, _own_member(tx, player_id).id)) is None:
        raise NotFoundError(_NO_LOGIN)
    return login


def rename_login(tx: Writing, player_id: int, name: str) -> User:
    """The password and the sessions stay."""
    if (login := _login_of_member(tx, player_id)).disabled:
        raise NotFoundError(_NO_LOGIN)
    return accounts.rename(tx, login, name)


def untie(tx: Writing, login: User) -> None:
    """An officer stays an officer, and is only no longer this player."""
    if login.role is Role.PLAYER:
        shut_out(tx, login.id)
    else:
        tx.db.execute(tables.user_players.delete().where(tables.user_players.c.user_id == login.id))


def end_login(tx: Writing, player_id: int) -> User:
    """An officer has one login, so the officer's access ends too."""
    if (login := _login_of_member(tx, player_id)).role is Role.PLAYER:
        shut_out(tx, login.id)
    else:
        accounts.correct_user(tx, login.id, accounts.UserCorrection(disabled=True))
    audit.note(tx, Action.END_LOGIN, "user", login.id)
    return accounts.user(tx, login.id)


def merge_logins(tx: Writing, stays: int, goes: int) -> list[Fault]:
    """Of two, the one in force is kept: an officer's first, then one with a password, and then the stayer's."""
    logins = [each for each in (accounts.login_of(tx, stays), accounts.login_of(tx, goes)) if each]
    logins.sort(key=lambda each: (each.disabled, each.role is Role.PLAYER, not each.has_password))
    tx.db.execute(tables.user_players.delete().where(tables.user_players.c.player_id.in_([stays, goes])))
    for login, player_id in zip(logins, (stays, goes), strict=False):
        tx.db.execute(tables.user_players.insert(), {"user_id": login.id, "player_id": player_id})
    if len(logins) < 2:
        return []
    untie(tx, logins[1])
    audit.note(tx, Action.END_LOGIN, "user", logins[1].id)
    both = warning(
        "two_logins",
        "Both had a login. The player is now the user {kept}, and no longer {ended}.",
        kept=logins[0].name,
        ended=logins[1].name,
    )
    return [both]
