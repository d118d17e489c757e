"""Invented players and some years of matches, to try the service on.

Everything is drawn from one seeded generator, `dice`, so the order of the draws decides what the demo holds.

Begin with `fill` in `filling.py`.
"""

from secrets import token_urlsafe

from app.services import accounts
from app.services.core.actors import OPERATOR, Role
from app.services.core.archive import Archive
from app.services.operations.demo.filling import fill


def prepare_demo(archive: Archive) -> dict[str, str]:
    """Fill the archive with the demo if it has no users, and return a new password for each role's user, by name."""
    with archive.writing(OPERATOR) as tx:
        if not accounts.has_users(tx):
            fill(tx)
        links = {
            role.value: accounts.add_password_link(tx, accounts.user_named(tx, role).id)
            for role in Role
            if accounts.is_name_taken(tx, role)
        }
    passwords = {name: token_urlsafe(9) for name in links}
    for name, link in links.items():
        _, _, secret = link.path.rpartition("/")
        accounts.set_password(archive, secret, passwords[name])
    return passwords
