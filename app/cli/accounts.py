"""user and token."""

from typing import Annotated

import typer

from app.cli.common import print_table, reading, tell, writing
from app.services.core.actors import OPERATOR, Role

users = typer.Typer(help="Add and list users.", no_args_is_help=True)
tokens = typer.Typer(help="Add, list and revoke API tokens.", no_args_is_help=True)


@users.command("add")
def add_user(
    name: str,
    role: Annotated[Role, typer.Option()],
    club: Annotated[str | None, typer.Option(help="Created if it is missing.")] = None,
    player: Annotated[int | None, typer.Option(metavar="ID", help="The player that this user is.")] = None,
) -> None:
    """Add a user."""
    from app.services import accounts, clubs
    from app.services.core.fields import parse

    with writing(create=True) as tx:
        club_id = None if club is None else clubs.find_or_add(tx, parse(clubs.NewClub, {"name": club}))
        user = accounts.add_user(
            tx, parse(accounts.NewUser, {"name": name, "role": role, "club_id": club_id, "player_id": player})
        )
    tell(f"Added {user.name}. Next, `nbf-rating user link` gives a password link, or `nbf-rating token add` a token.")


@users.command("list")
def list_users() -> None:
    """List the users."""
    from app.services import accounts

    with reading() as tx:
        found = accounts.users(tx, OPERATOR)
    rows = [[user.name, user.role, user.club or "", "disabled" if user.disabled else ""] for user in found]
    print_table(["Name", "Role", "Club", ""], rows, left={0, 1, 2, 3})


@users.command("link")
def add_link(name: str) -> None:
    """Print a one-time link with which a user sets a password."""
    from app.services import accounts

    with writing() as tx:
        link = accounts.add_password_link(tx, accounts.user_named(tx, name).id)
    print((tx.settings.public_url or "http://127.0.0.1:8000").rstrip("/") + link.path)


@tokens.command("add")
def add_token(name: str) -> None:
    """Print a new token for a user. It is shown only this once."""
    from app.services import accounts

    with writing() as tx:
        token = accounts.add_token(tx, accounts.user_named(tx, name).id)
    print(token.token)


@tokens.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    from app.services import accounts

    with reading() as tx:
        found = accounts.tokens(tx, OPERATOR)
    rows = [
        [str(k.id), k.user, *(str(at.date()) if at else "" for at in (k.created_at, k.revoked_at, k.expires_at))]
        for k in found
    ]
    print_table(["Id", "User", "Created", "Revoked", "Expires"], rows, left={1, 2, 3, 4})


@tokens.command("revoke")
def revoke_token(token_id: Annotated[int, typer.Argument(metavar="ID", min=0, max=2**31 - 1)]) -> None:
    """Revoke a token by its id in `token list`."""
    from app.services import accounts

    with writing() as tx:
        token = accounts.revoke_token(tx, token_id)
    tell(f"Revoked token {token.id} of {token.user}.")
