"""The commands `user` and `token`: who may sign in, and who may use the API."""

from datetime import datetime
from typing import Annotated

import typer

from app.cli.common import IdArgument, open_for_reading, open_for_writing, print_table, tell
from app.services.core.actors import OPERATOR, Role

user_commands = typer.Typer(help="Add and list users.", no_args_is_help=True)
token_commands = typer.Typer(help="Add, list and revoke API tokens.", no_args_is_help=True)


@user_commands.command("add")
def add_user(
    name: str,
    role: Annotated[Role, typer.Option()],
    club: Annotated[str | None, typer.Option(help="Created if it is missing.")] = None,
    player: Annotated[int | None, typer.Option(metavar="ID", help="The player that this user is.")] = None,
) -> None:
    """Add a user."""
    from app.services import accounts, clubs
    from app.services.core.fields import parse

    with open_for_writing(create=True) as tx:
        club_id = None
        if club is not None:
            club_id = clubs.find_or_add(tx, parse(clubs.NewClub, {"name": club}))
        new_user = parse(accounts.NewUser, {"name": name, "role": role, "club_id": club_id, "player_id": player})
        user = accounts.add_user(tx, new_user)
    if role is Role.BACKUP:
        next_step = "`nbf-rating token add` gives the token that fetches backups"
    else:
        next_step = "`nbf-rating user link` gives a password link, or `nbf-rating token add` a token"
    tell(f"Added {user.name}. Next, {next_step}.")


@user_commands.command("list")
def list_users() -> None:
    """List the users."""
    from app.services import accounts

    with open_for_reading() as tx:
        users = accounts.list_users(tx, OPERATOR)
    rows = [[user.name, user.role, user.club or "", "disabled" if user.disabled else ""] for user in users]
    print_table(["Name", "Role", "Club", ""], rows, left={0, 1, 2, 3})


@user_commands.command("link")
def add_link(name: str) -> None:
    """Print a one-time link with which a user sets a password."""
    from app.services import accounts

    with open_for_writing() as tx:
        link = accounts.add_password_link(tx, accounts.user_named(tx, name).id)
    print(tx.settings.site_url + link.path)


@token_commands.command("add")
def add_token(name: str) -> None:
    """Print a new token for a user. It is shown only this once."""
    from app.services import accounts

    with open_for_writing() as tx:
        token = accounts.add_token(tx, accounts.user_named(tx, name).id)
    print(token.token)


@token_commands.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    from app.services import accounts

    with open_for_reading() as tx:
        tokens = accounts.list_tokens(tx, OPERATOR)
    rows = [
        [str(token.id), token.user, _day_of(token.created_at), _day_of(token.revoked_at), _day_of(token.expires_at)]
        for token in tokens
    ]
    print_table(["Id", "User", "Created", "Revoked", "Expires"], rows, left={1, 2, 3, 4})


@token_commands.command("revoke")
def revoke_token(token_id: IdArgument) -> None:
    """Revoke a token by its id in `token list`."""
    from app.services import accounts

    with open_for_writing() as tx:
        token = accounts.revoke_token(tx, token_id)
    tell(f"Revoked token {token.id} of {token.user}.")


def _day_of(moment: datetime | None) -> str:
    """Return the date of a moment as text, or an empty text for None."""
    return str(moment.date()) if moment else ""
