"""Users and their tokens (`register`), and passwords and sessions for the pages (`sign_in`).

What a role may do is left to `core.actors`, and cookies and headers to the pages and the API.

Terms: a *user* is someone who may change things, and need not be a player. A *token* lets a program act as a
user, a *session* does so for a browser, and a *password link* lets a user choose a password once.
"""

from app.services.accounts.register import (
    NewToken,
    NewUser,
    Token,
    User,
    UserCorrection,
    add_token,
    add_user,
    authenticate,
    correct_user,
    has_users,
    revoke_token,
    tokens,
    user,
    user_named,
    users,
)

__all__ = [
    "NewToken",
    "NewUser",
    "Token",
    "User",
    "UserCorrection",
    "add_token",
    "add_user",
    "authenticate",
    "correct_user",
    "has_users",
    "revoke_token",
    "tokens",
    "user",
    "user_named",
    "users",
]
