"""The actions that an entry in the audit log can record."""

from enum import StrEnum
from typing import Self

from app.faults import Phrase, phrase


class Action(StrEnum):
    """An action: the code that is stored, and the words that a page shows. None can be added without its words."""

    wording: Phrase

    def __new__(cls, code: str, wording: Phrase) -> Self:
        action = str.__new__(cls, code)
        action._value_ = code
        action.wording = wording
        return action

    RECORD = "record", phrase("Recorded")
    ADD = "add", phrase("Added")
    CORRECT = "correct", phrase("Corrected")
    VOID = "void", phrase("Voided")
    RESTORE = "restore", phrase("Restored")
    IMPORT = "import", phrase("Imported")
    UNDO = "undo", phrase("Import undone")
    MERGE = "merge", phrase("Merged")
    TELL_APART = "tell_apart", phrase("Marked as two people")
    SET_MEMBER_THROUGH = "set_member_through", phrase("Membership changed")
    LIST_AS_MEMBER = "list_as_member", phrase("On a member list")
    ANONYMISE = "anonymise", phrase("Anonymised")
    REMOVE = "remove", phrase("Removed")
    ADD_CHECKPOINT = "add_checkpoint", phrase("Checkpoint entered")
    REMOVE_CHECKPOINT = "remove_checkpoint", phrase("Checkpoint taken back")
    FORGET_NAME = "forget_name", phrase("Remembered name removed")
    ATTACH_TRANSCRIPT = "attach_transcript", phrase("Transcript attached")
    SAME_MATCH = "same_match", phrase("Came another way too")
    REMOVE_TRANSCRIPT = "remove_transcript", phrase("Transcript removed")
    ENTER_PLACES = "enter_places", phrase("Places entered")
    DECLARE_STAGES = "declare_stages", phrase("Form chosen")
    LIST_ENTRANTS = "list_entrants", phrase("Entrants listed")
    WITHDRAW_ENTRANT = "withdraw_entrant", phrase("Withdrawal entered")
    REINSTATE_ENTRANT = "reinstate_entrant", phrase("Withdrawal taken back")
    ADD_BYE = "add_bye", phrase("Bye or absence entered")
    REMOVE_BYE = "remove_bye", phrase("Bye or absence removed")
    DRAW = "draw", phrase("Drawn")
    TAKE_BACK_DRAW = "take_back_draw", phrase("Draw taken back")
    SWAP = "swap", phrase("Players swapped")
    SET_TEAMS = "set_teams", phrase("Teams entered")
    DRAW_SCHEDULE = "draw_schedule", phrase("Schedule drawn")
    TAKE_BACK_SCHEDULE = "take_back_schedule", phrase("Schedule taken back")
    SIGN_UP = "sign_up", phrase("Signed up")
    CANCEL_SIGN_UP = "cancel_sign_up", phrase("Sign-up cancelled")
    SET_TITLE = "set_title", phrase("Title set")
    ADD_POINTS = "add_points", phrase("Points entered")
    TAKE_BACK_POINTS = "take_back_points", phrase("Points taken back")
    CLOSE = "close", phrase("Closed")
    REOPEN = "reopen", phrase("Reopened")
    SUBMIT = "submit", phrase("Reported")
    CONFIRM = "confirm", phrase("Confirmed")
    REJECT = "reject", phrase("Rejected")
    OVERRULE = "overrule", phrase("Another version confirmed")
    READ_REJECTION = "read_rejection", phrase("Marked as read")
    DISPUTE = "dispute", phrase("Disputed")
    ANSWER = "answer", phrase("Answered")
    ACCEPT_FINDINGS = "accept_findings", phrase("Findings accepted")
    GRANT_EXCEPTION = "grant_exception", phrase("Exception marked")
    REMOVE_EXCEPTION = "remove_exception", phrase("Exception removed")
    INVITE = "invite", phrase("Invited")
    END_LOGIN = "end_login", phrase("Access ended")
    PUBLISH = "publish", phrase("Published")
    WITHDRAW = "withdraw", phrase("Withdrawn")
    ADD_TOKEN = "add_token", phrase("Token created")
    REVOKE_TOKEN = "revoke_token", phrase("Token revoked")
    ADD_PASSWORD_LINK = "add_password_link", phrase("Password link created")
    SET_PASSWORD = "set_password", phrase("Password set")
    REPLACE_PASSWORD = "replace_password", phrase("Password replaced")
    END_SESSIONS = "end_sessions", phrase("Signed out everywhere")
    END_SIGN_IN = "end_sign_in", phrase("A sign-in ended")
    GIVE_ADDRESS = "give_address", phrase("Mail address given")
    CONFIRM_ADDRESS = "confirm_address", phrase("Mail address confirmed")
    REMOVE_ADDRESS = "remove_address", phrase("Mail address removed")
    CHOOSE_NOTICES = "choose_notices", phrase("Notices by mail chosen")
    MAIL_RESET = "mail_reset", phrase("Password link mailed on request")
    READ_NOTICES = "read_notices", phrase("Notices read")
    REPAIR = "repair", phrase("Ratings rebuilt")
    RESTORE_BACKUP = "restore_backup", phrase("Backup restored")
    BACK_UP = "back_up", phrase("Backup taken")
    FETCH_BACKUP = "fetch_backup", phrase("Backup fetched")
    BREAK_OFF_FETCH = "break_off_fetch", phrase("Download broken off")
    NEW_DAY = "new_day", phrase("A new day began")


MUST_LAST = [
    ("player", Action.ANONYMISE),
    ("user", Action.CORRECT),
    ("user", Action.END_LOGIN),
    ("user", Action.REVOKE_TOKEN),
    ("user", Action.REPLACE_PASSWORD),
    ("user", Action.REMOVE_ADDRESS),
]
"""Subjects and actions that take a name or an access away. A backup follows at once, so no restore undoes them."""
