"""Who is acting, and what each role may do."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import TypedDict

from app.faults import ForbiddenError, fault


class Role(StrEnum):
    ADMIN = "admin"
    SECRETARY = "secretary"
    EDITOR = "editor"
    PLAYER = "player"
    BACKUP = "backup"
    """Another machine, which fetches backups. It has tokens, but no password and no player."""


class Permission(Enum):
    """Something that an actor may be allowed to do. Services ask for a permission, and never for a role."""

    USE_API = auto()
    """Send a token to a route that names no other permission."""
    USE_INBOX = auto()
    PLAY = auto()
    """Report and dispute one's own matches. It comes with being tied to a player, and with no role."""
    RECORD_MATCHES = auto()
    INVITE = auto()
    IMPORT_FILES = auto()
    EDIT_PLAYERS = auto()
    READ_DUES = auto()
    """See through which year any player is a member."""
    ADD_EVENTS = auto()
    """Add an event, and correct it or enter its places. That is all that an event abroad needs."""
    EDIT_EVENTS = auto()
    EDIT_SERIES = auto()
    CHANGE_OWN = auto()
    """Correct, void or undo what one's own club has reported."""
    CHANGE_ANY = auto()
    PUBLISH = auto()
    GIVE_TITLES = auto()
    SET_RATINGS = auto()
    """Regulations, checkpoints and opening balances, and comparing with a printed list."""
    REWRITE_HISTORY = auto()
    """Correct the dates of memberships, reopen a series, or restore what an admin has voided."""
    MERGE = auto()
    ANONYMISE = auto()
    MANAGE_CLUBS = auto()
    EDIT_FEDERATION = auto()
    MANAGE_USERS = auto()
    READ_AUDIT = auto()
    FETCH_BACKUP = auto()
    MAINTAIN = auto()
    """Take, list or restore backups, ask the doctor, rebuild the ratings, or read the metrics."""


PERMISSIONS: dict[Role, set[Permission]] = {
    Role.PLAYER: {Permission.USE_API, Permission.USE_INBOX},
    Role.SECRETARY: {
        Permission.USE_API,
        Permission.USE_INBOX,
        Permission.INVITE,
        Permission.RECORD_MATCHES,
        Permission.IMPORT_FILES,
        Permission.EDIT_PLAYERS,
        Permission.READ_DUES,
        Permission.ADD_EVENTS,
        Permission.EDIT_EVENTS,
        Permission.EDIT_SERIES,
        Permission.CHANGE_OWN,
    },
    Role.EDITOR: {Permission.USE_API, Permission.USE_INBOX, Permission.PUBLISH, Permission.ADD_EVENTS},
    Role.BACKUP: {Permission.FETCH_BACKUP},
    Role.ADMIN: set(Permission) - {Permission.PLAY},
}
"""The admin comes last, since a refusal names the first role that would do."""

_WRONG_ROLE = {
    Role.ADMIN: fault("wrong_role", "Only an admin may do this."),
    Role.SECRETARY: fault("wrong_role", "Only a club secretary or an admin may do this."),
    Role.EDITOR: fault("wrong_role", "Only an editor or an admin may do this."),
    Role.PLAYER: fault("wrong_role", "Only a user who is tied to a player may do this."),
    Role.BACKUP: fault("wrong_role", "Only an admin, or a user with the role backup, may do this."),
}
_ONLY_BACKUPS = fault("wrong_role", "The role backup may only fetch /api/v1/backups/latest.")


class _Reporter(TypedDict):
    """The columns that say who entered a row, and for which club."""

    reporter_id: int | None
    reporter_club_id: int | None


@dataclass(frozen=True, slots=True)
class Actor:
    """The user who makes a request, or the operator at the command line, who has no `id`."""

    id: int | None
    name: str
    role: Role
    club_id: int | None = None
    player_id: int | None = None

    def may(self, permission: Permission) -> bool:
        """Return whether the actor has the permission: by their role, or for `PLAY`, by being tied to a player."""
        if permission is Permission.PLAY:
            return self.player_id is not None
        return permission in PERMISSIONS[self.role]

    def authorise(self, permission: Permission) -> None:
        """Raise `ForbiddenError` unless the actor has the permission. The fault names a role that would do."""
        if self.may(permission):
            return
        if self.role is Role.BACKUP:
            raise ForbiddenError(_ONLY_BACKUPS)
        sufficient_roles = (role for role, granted in PERMISSIONS.items() if permission in granted)
        raise ForbiddenError(_WRONG_ROLE[next(sufficient_roles, Role.PLAYER)])

    def owns(self, reporter_id: int | None, reporter_club_id: int | None) -> bool:
        """Return whether the actor may change a row that this user entered for this club.

        An admin may change any. A secretary changes what their club entered, or with no club, what they did themself.
        """
        is_same_club = reporter_club_id == self.club_id
        is_own = is_same_club and (self.club_id is not None or reporter_id == self.id)
        return self.may(Permission.CHANGE_OWN if is_own else Permission.CHANGE_ANY)

    def acts_for(self, club_id: int | None) -> bool:
        """Return whether the actor is this club's secretary, or an admin. Only an admin acts for None."""
        is_own = club_id is not None and club_id == self.club_id
        return self.may(Permission.CHANGE_OWN if is_own else Permission.CHANGE_ANY)

    def require_owner(self, reporter_id: int | None, reporter_club_id: int | None) -> None:
        """Raise `ForbiddenError` unless the actor may change a row that this user entered for this club."""
        self.authorise(Permission.CHANGE_OWN)
        if not self.owns(reporter_id, reporter_club_id):
            raise ForbiddenError(
                fault("wrong_club", "Your club did not report this. Ask the club that did, or an admin.")
            )

    @property
    def as_reporter(self) -> _Reporter:
        """Return the column values that mark a new row as entered by this actor and their club."""
        return {"reporter_id": self.id, "reporter_club_id": self.club_id}


OPERATOR = Actor(None, "command line", Role.ADMIN)
"""Whoever runs commands on the server has the database anyway, and so may do everything."""
