"""Users and their tokens, and passwords and sessions for the pages.

What a role may do is left to `core.actors`, and cookies and headers to the pages and the API.

Terms: a *user* is someone who signs in, and may be *tied* to a player. An *officer* is a user with any role but
player. A *token* lets a program act as a user, a *session* does so for a browser, and a *password link* lets a user
choose a password once. A link works only while whoever made it keeps their access, their role and their club.

Begin with `register.py` for users and tokens. Passwords, links and sessions are in `signing_in.py`.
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
    create_user,
    disable_user,
    free_name,
    get_user,
    has_users,
    is_name_taken,
    list_tokens,
    list_users,
    login_of,
    rename_user,
    revoke_token,
    user_named,
)
from app.services.accounts.signing_in import (
    BROWSER_LIFETIME,
    SHORTEST_PASSWORD,
    TRY_LIFETIME,
    PasswordLink,
    add_first_admin,
    add_password_link,
    issue_link,
    link_holder,
    refuse_own_invitation,
    session_holder,
    set_password,
    sign_in,
    sign_out,
    sign_out_everywhere,
)
