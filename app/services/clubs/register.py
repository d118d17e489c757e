"""Clubs."""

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
    name: Name = Field(examples=["Oslo Backgammonklubb"])


class ClubCorrection(Input):
    """Only the fields that are sent change."""

    name: Name | None = Field(default=None, description="Only an admin renames a club.")
    self_reporting: StrictBool | None = Field(default=None, description="Whether members may report their own matches.")


@dataclass(frozen=True, slots=True)
class Club:
    id: int
    name: str
    self_reporting: bool = False

    @property
    def version(self) -> int:
        return version_of(self.name, self.self_reporting)


def _unknown(club_id: int) -> Fault:
    return fault("unknown_club", "There is no club with id {id}.", field="club_id", id=club_id)


def list_all(tx: Reading) -> list[Club]:
    found = [
        Club(*row)
        for row in tx.db.execute(select(tables.clubs.c.id, tables.clubs.c.name, tables.clubs.c.self_reporting))
    ]
    return sorted(found, key=lambda club: norwegian_order(club.name))


def present_id(tx: Reading, club_id: int | None) -> int | None:
    """The id of a merged duplicate leads to the club that stays."""
    return club_id and (
        tx.db.scalar(select(tables.merged_clubs.c.club_id).where(tables.merged_clubs.c.id == club_id)) or club_id
    )


def get(tx: Reading, club_id: int) -> Club:
    row = tx.row(tables.clubs, present_id(tx, club_id) or 0, _unknown(club_id))
    return Club(row.id, row.name, row.self_reporting)


def check_exists(tx: Reading, club_id: int | None) -> Iterator[Fault]:
    if (
        club_id is not None
        and tx.db.scalar(select(tables.clubs.c.id).where(tables.clubs.c.id == present_id(tx, club_id))) is None
    ):
        yield _unknown(club_id)


def ids_by_name(tx: Reading) -> dict[str, int]:
    """By the key of each club's name, and of the names of the duplicates that were merged into it."""
    former = dict(
        tx.db.execute(
            select(tables.merged_clubs.c.name_key, tables.merged_clubs.c.club_id).order_by(tables.merged_clubs.c.id)
        ).all()
    )
    return former | dict(tx.db.execute(select(tables.clubs.c.name_key, tables.clubs.c.id)).all())


def id_of(tx: Reading, name: str) -> int | None:
    return ids_by_name(tx).get(label_key(name))


def add(tx: Writing, club: NewClub) -> Club:
    tx.actor.authorise(Permission.MANAGE_CLUBS)
    _refuse_taken(tx, club.name, None)
    club_id = tx.insert(tables.clubs, name=club.name, name_key=label_key(club.name))
    audit.note(tx, Action.ADD, "club", club_id, after={"name": club.name})
    return Club(club_id, club.name)


def find_or_add(tx: Writing, club: NewClub) -> int:
    return id_of(tx, club.name) or add(tx, club).id


def correct(tx: Writing, club_id: int, correction: ClubCorrection, *, versions: Versions = None) -> Club:
    tx.actor.authorise(Permission.MANAGE_CLUBS if correction.name else Permission.INVITE)
    old = get(tx, club_id)
    if not tx.actor.acts_for(old.id):
        raise ForbiddenError(fault("wrong_club", "A secretary decides this only for their own club."))
    require_version(old.version, versions)
    before = {"name": old.name, "self_reporting": old.self_reporting}
    after = before | correction.model_dump(exclude_none=True)
    _refuse_taken(tx, name := correction.name or old.name, old.id)
    tx.update(tables.clubs, old.id, **after, name_key=label_key(name))
    audit.note(tx, Action.CORRECT, "club", old.id, before=before, after=after)
    return get(tx, old.id)


def _refuse_taken(tx: Reading, name: str, own_id: int | None) -> None:
    if tx.db.scalar(select(tables.clubs.c.id).where(tables.clubs.c.name_key == label_key(name))) not in (None, own_id):
        raise ConflictError(fault("name_taken", "There is already a club named {name}.", field="name", name=name))


def count_uses(tx: Reading, club_id: int) -> dict[str, int]:
    return references.count_uses(tx, tables.clubs, get(tx, club_id).id)


def pair_to_merge(tx: Reading, club_id: int, duplicate_id: int) -> tuple[Club, Club]:
    stays, goes = get(tx, club_id), get(tx, duplicate_id)
    if stays.id == goes.id:
        raise InvalidError(fault("same_club", "These are already one club.", field="duplicate_id"))
    return stays, goes


def merge(tx: Writing, club_id: int, request: Merge) -> Club:
    """The duplicate's members, users, events and reports pass to the club. Editions keep the name as it was printed."""
    tx.actor.authorise(Permission.MANAGE_CLUBS)
    stays, goes = pair_to_merge(tx, club_id, request.duplicate_id)
    references.merge_rows(tx, tables.clubs, goes.id, stays.id)
    tx.insert(tables.merged_clubs, id=goes.id, name_key=label_key(goes.name), club_id=stays.id)
    audit.note(tx, Action.MERGE, "club", stays.id, reason=request.reason, before={}, after={"duplicate": goes.name})
    return get(tx, stays.id)


def remove(tx: Writing, club_id: int, reason: str) -> Club:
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
