"""The register of clubs: looking them up, adding and correcting, merging two that are one, and removing one."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field, StrictBool
from sqlalchemy import select

from app.db import tables
from app.faults import ConflictError, Fault, ForbiddenError, InvalidError, fault
from app.names import label_key, norwegian_order
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Merge, Name
from app.services.core.versions import Versions, require_version, version_of


class NewClub(Input):
    """A club to add."""

    name: Name = Field(examples=["Oslo Backgammonklubb"])


class ClubCorrection(Input):
    """Only the fields that are sent change."""

    name: Name | None = Field(default=None, description="Only an admin renames a club.")
    self_reporting: StrictBool | None = Field(default=None, description="Whether members may report their own matches.")


@dataclass(frozen=True, slots=True)
class Club:
    """A club. With `self_reporting`, its members may report their own matches."""

    id: int
    name: str
    self_reporting: bool = False

    @property
    def version(self) -> int:
        """Return the number for the club's ETag, which changes with its fields."""
        return version_of(self.name, self.self_reporting)


def _unknown_id(club_id: int) -> Fault:
    """Return the fault that says that no club has this id."""
    return fault("unknown_club", "There is no club with id {id}.", field="club_id", id=club_id)


def list_all(tx: Reading) -> list[Club]:
    """Return every club, by name in Norwegian order."""
    rows = tx.db.execute(select(tables.clubs.c.id, tables.clubs.c.name, tables.clubs.c.self_reporting))
    return sorted((Club(*row) for row in rows), key=lambda club: norwegian_order(club.name))


def present_id(tx: Reading, club_id: int | None) -> int | None:
    """Return the id of the club that this one was merged into, or else the id as it is, even if no club has it."""
    if not club_id:
        return club_id
    merged_into = tx.db.scalar(select(tables.merged_clubs.c.club_id).where(tables.merged_clubs.c.id == club_id))
    return merged_into or club_id


def get(tx: Reading, club_id: int) -> Club:
    """Return the club with this id, or the one that it was merged into. Raise `NotFoundError` if there is none."""
    row = tx.row(tables.clubs, present_id(tx, club_id) or 0, _unknown_id(club_id))
    return Club(row.id, row.name, row.self_reporting)


def check_exists(tx: Reading, club_id: int | None) -> Iterator[Fault]:
    """Yield a fault if the id leads to no club. None passes, and so does the id of a merged duplicate."""
    if club_id is None:
        return
    club = select(tables.clubs.c.id).where(tables.clubs.c.id == present_id(tx, club_id))
    if tx.db.scalar(club) is None:
        yield _unknown_id(club_id)


def ids_by_name(tx: Reading) -> dict[str, int]:
    """Return the clubs' ids by name key. The name of a merged duplicate leads to the club that stays."""
    merged = select(tables.merged_clubs.c.name_key, tables.merged_clubs.c.club_id).order_by(tables.merged_clubs.c.id)
    present = select(tables.clubs.c.name_key, tables.clubs.c.id)
    return dict(tx.db.execute(merged).all()) | dict(tx.db.execute(present).all())


def id_of(tx: Reading, name: str) -> int | None:
    """Return the id of the club with this name, or with a merged duplicate of this name. None if there is none."""
    return ids_by_name(tx).get(label_key(name))


def add(tx: Writing, club: NewClub) -> Club:
    """Add a club, log it and return it. Only an admin may, and a name that is taken is refused."""
    tx.actor.authorise(Permission.MANAGE_CLUBS)
    _refuse_taken_name(tx, club.name, None)
    club_id = tx.insert(tables.clubs, name=club.name, name_key=label_key(club.name))
    audit.note(tx, Action.ADD, "club", club_id, after={"name": club.name})
    return Club(club_id, club.name)


def find_or_add(tx: Writing, club: NewClub) -> int:
    """Return the id of the club with this name. If there is none, add it, which only an admin may."""
    if club_id := id_of(tx, club.name):
        return club_id
    return add(tx, club).id


def correct(tx: Writing, club_id: int, correction: ClubCorrection, *, versions: Versions = None) -> Club:
    """Change a club's name or its `self_reporting`, log it and return the club.

    Only an admin renames, but the club's secretary may set the other. A taken name or a stale version is refused.
    """
    tx.actor.authorise(Permission.MANAGE_CLUBS if correction.name else Permission.INVITE)
    old = get(tx, club_id)
    if not tx.actor.acts_for(old.id):
        raise ForbiddenError(fault("wrong_club", "A secretary decides this only for their own club."))
    require_version(old.version, versions)
    before = {"name": old.name, "self_reporting": old.self_reporting}
    after = before | correction.model_dump(exclude_none=True)
    name = correction.name or old.name
    _refuse_taken_name(tx, name, old.id)
    tx.update(tables.clubs, old.id, **after, name_key=label_key(name))
    audit.note(tx, Action.CORRECT, "club", old.id, before=before, after=after)
    return get(tx, old.id)


def _refuse_taken_name(tx: Reading, name: str, own_id: int | None) -> None:
    """Raise `ConflictError` if a club other than `own_id` has this name."""
    holder_id = tx.db.scalar(select(tables.clubs.c.id).where(tables.clubs.c.name_key == label_key(name)))
    if holder_id not in (None, own_id):
        raise ConflictError(fault("name_taken", "There is already a club named {name}.", field="name", name=name))


def count_uses(tx: Reading, club_id: int) -> dict[str, int]:
    """Return how many rows keep the club in use, by the name of each table that has any."""
    return references.count_uses(tx, tables.clubs, get(tx, club_id).id)


def pair_to_merge(tx: Reading, club_id: int, duplicate_id: int) -> tuple[Club, Club]:
    """Return the club that would stay and the duplicate that would go. Refuse two ids that lead to one club."""
    stays = get(tx, club_id)
    goes = get(tx, duplicate_id)
    if stays.id == goes.id:
        raise InvalidError(fault("same_club", "These are already one club.", field="duplicate_id"))
    return stays, goes


def merge(tx: Writing, club_id: int, request: Merge) -> Club:
    """Merge a duplicate into a club, log it and return the club. Only an admin may.

    The duplicate is deleted, and its members, users, events and submissions pass to the club. Its id and its name then
    lead to the club. Editions keep the name as it was printed.
    """
    tx.actor.authorise(Permission.MANAGE_CLUBS)
    stays, goes = pair_to_merge(tx, club_id, request.duplicate_id)
    references.merge_rows(tx, tables.clubs, goes.id, stays.id)
    tx.insert(tables.merged_clubs, id=goes.id, name_key=label_key(goes.name), club_id=stays.id)
    audit.note(tx, Action.MERGE, "club", stays.id, reason=request.reason, before={}, after={"duplicate": goes.name})
    return get(tx, stays.id)


def remove(tx: Writing, club_id: int, reason: str) -> Club:
    """Delete a club, log it and return it as it was. Only an admin may, and a club that is in use is refused."""
    tx.actor.authorise(Permission.MANAGE_CLUBS)
    club = get(tx, club_id)
    if count_uses(tx, club.id):
        raise ConflictError(
            fault(
                "club_in_use",
                "{name} has players, users, events, series or results, so it cannot be removed. "
                "Merge it into another club.",
                name=club.name,
            )
        )
    references.delete_unused(tx, tables.clubs, club.id)
    audit.note(tx, Action.REMOVE, "club", club.id, reason=reason, before={"name": club.name})
    return club
