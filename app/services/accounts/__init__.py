"""Users with their tokens and mail addresses, and passwords and sessions for the pages.

What a role may do is left to `core.actors`, and cookies and headers to the pages and the API.

Terms: a *user* is someone who signs in, and may be *tied* to a player. An *officer* is a user with any role but
player. A *token* lets a program act as a user, a *session* does so for a browser, and a *password link* lets a user
choose a password once. A link works only while whoever made it keeps their access, their role and their club.

Begin with `register.py` for users and tokens. `password_links.py` and `signing_in.py` lead to a
session, which `sessions.py` keeps. `addresses.py` has where a user gets mail, and `tries.py` limits guessing.
"""

from app.services.accounts.addresses import (
    RESET_HOURS,
    AddressChange,
    MailPreferences,
    NoticeChoice,
    address_to_confirm,
    ask_for_reset,
    choose_notices,
    confirm_address,
    issue_address_link,
    issue_reset_link,
    mail_preferences_of,
    set_address,
)
from app.services.accounts.password_links import (
    PasswordLink,
    Recipient,
    add_first_admin,
    add_password_link,
    has_maker_lost_access,
    issue_link,
    link_for_mail,
    link_holder,
    refuse_own_invitation,
)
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
    find_actors,
    forget_address,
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
from app.services.accounts.sessions import (
    DAYS_OF_DISUSE,
    Session,
    SignIn,
    end_other_sign_ins,
    end_sign_in,
    find_session,
    list_sign_ins,
    note_use,
    session_holder,
    sign_out,
    sign_out_everywhere,
)
from app.services.accounts.signing_in import (
    BROWSER_LIFETIME,
    SHORTEST_PASSWORD,
    Browser,
    require_own_password,
    set_password,
    sign_in,
)
from app.services.accounts.tries import TRY_LIFETIME
