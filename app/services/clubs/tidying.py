"""Merge two clubs that are one, and remove a club that nothing uses."""

from app.db import tables
from app.faults import ConflictError, InvalidError, fault
from app.names import label_key
from app.services.clubs import register
from app.services.clubs.register import Club
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Merge


def uses(tx: Reading, club_id: int) -> dict[str, int]:
    return references.uses(tx, tables.clubs, register.get(tx, club_id).id)


def to_merge(tx: Reading, club_id: int, duplicate_id: int) -> tuple[Club, Club]:
    stays, goes = register.get(tx, club_id), register.get(tx, duplicate_id)
    if stays.id == goes.id:
        raise InvalidError(fault("same_club", "These are already one club.", field="duplicate_id"))
    return stays, goes


def merge(tx: Writing, club_id: int, request: Merge) -> Club:
    """The duplicate's members, users, events and reports pass to the club. Editions keep the name as it was printed."""
    tx.actor.authorise(Permission.MANAGE_CLUBS)
    stays, goes = to_merge(tx, club_id, request.duplicate_id)
    references.hand_over(tx, tables.clubs, goes.id, stays.id)
    tx.insert(tables.merged_clubs, id=goes.id, name_key=label_key(goes.name), club_id=stays.id)
    audit.note(tx, Action.MERGE, "club", stays.id, reason=request.reason, before={}, after={"duplicate": goes.name})
    return register.get(tx, stays.id)


def remove(tx: Writing, club_id: int, reason: str) -> Club:
    tx.actor.authorise(Permission.MANAGE_CLUBS)
    club = register.get(tx, club_id)
    if uses(tx, club.id):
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
