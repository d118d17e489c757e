"""Who is acting, and what each role may do."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypedDict

from app.faults import ForbiddenError, fault


class Role(StrEnum):
    ADMIN = "admin"
    SECRETARY = "secretary"
    EDITOR = "editor"


_WRONG_ROLE = {
    Role.ADMIN: fault("wrong_role", "Only an admin may do this."),
    Role.SECRETARY: fault("wrong_role", "Only a club secretary or an admin may do this."),
    Role.EDITOR: fault("wrong_role", "Only an editor or an admin may do this."),
}


class _Reporter(TypedDict):
    reporter_id: int | None
    reporter_club_id: int | None


@dataclass(frozen=True, slots=True)
class Actor:
    id: int | None
    name: str
    role: Role
    club_id: int | None = None

    def acts_as(self, role: Role) -> bool:
        """An admin acts in every role."""
        return self.role in (role, Role.ADMIN)

    def require(self, role: Role) -> None:
        if not self.acts_as(role):
            raise ForbiddenError(_WRONG_ROLE[role])

    def owns(self, reporter_id: int | None, reporter_club_id: int | None) -> bool:
        """A secretary changes what their club reported, or with no club, what they reported themself."""
        if self.role is not Role.SECRETARY:
            return self.role is Role.ADMIN
        return reporter_club_id == self.club_id and (self.club_id is not None or reporter_id == self.id)

    def require_owner(self, reporter_id: int | None, reporter_club_id: int | None) -> None:
        self.require(Role.SECRETARY)
        if not self.owns(reporter_id, reporter_club_id):
            raise ForbiddenError(
                fault("wrong_club", "Your club did not report this. Ask the club that did, or an admin.")
            )

    @property
    def as_reporter(self) -> _Reporter:
        return {"reporter_id": self.id, "reporter_club_id": self.club_id}


OPERATOR = Actor(None, "command line", Role.ADMIN)
"""Whoever runs commands on the server has the database anyway, and so may do everything."""
