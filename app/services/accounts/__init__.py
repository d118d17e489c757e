"""Users and their tokens, and passwords and sessions for the pages (`sign_in`).

What a role may do is left to `core.actors`, and cookies and headers to the pages and the API.

Terms: a *user* is someone who signs in, and may be *tied* to a player. An *officer* is a user with any role but
player. A *token* lets a program act as a user, a *session* does so for a browser, and a *password link* lets a user
choose a password once. A link works only while whoever made it keeps their access, their role and their club.
"""

from app.services.accounts.api_tokens import NewToken, Token, add_token, revoke_token, tokens
from app.services.accounts.register import (
    NewUser,
    User,
    UserCorrection,
    add_user,
    authenticate,
    correct_user,
    create,
    free_name,
    has_users,
    is_name_taken,
    login_of,
    rename,
    shut_out,
    user,
    user_named,
    users,
)
from app.services.accounts.signing_in import (
    BROWSER_LIFETIME,
    SHORTEST_PASSWORD,
    PasswordLink,
    add_first_admin,
    add_password_link,
    link_holder,
    new_link,
    refuse_own_invitation,
    session_holder,
    set_password,
    sign_in,
    sign_out,
    sign_out_everywhere,
)
