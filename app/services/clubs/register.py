"""Clubs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pydantic import Field
from sqlalchemy import select

from app.db import tables as t
from app.db.rows import ClubRow
from app.faults import ConflictError, Fault, fault
from app.names import label_key, norwegian_order
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Name
from app.services.core.versions import Versions, require_version, version_of


class NewClub(Input):
    name: Name = Field(examples=["Oslo Backgammonklubb"])


@dataclass(frozen=True, slots=True)
class Club:
    id: int
    name: str

    @property
    def version(self) -> int:
        return version_of(self.name)


def _unknown(club_id: int) -> Fault:
    return fault("unknown_club", "There is no club with id {id}.", field="club_id", id=club_id)


def everyone(tx: Reading) -> list[Club]:
    found = [Club(*row) for row in tx.db.execute(select(t.clubs.c.id, t.clubs.c.name))]
    return sorted(found, key=lambda club: norwegian_order(club.name))


def get(tx: Reading, club_id: int) -> Club:
    return Club(club_id, tx.stored(ClubRow, club_id, _unknown(club_id)).name)


def check_exists(tx: Reading, club_id: int | None) -> Iterator[Fault]:
    if club_id is not None and tx.db.scalar(select(t.clubs.c.id).where(t.clubs.c.id == club_id)) is None:
        yield _unknown(club_id)


def id_of(tx: Reading, name: str) -> int | None:
    found: int | None = tx.db.scalar(select(t.clubs.c.id).where(t.clubs.c.name_key == label_key(name)))
    return found


def add(tx: Writing, club: NewClub) -> Club:
    tx.actor.authorise(Permission.MANAGE_CLUBS)
    _refuse_taken(tx, club.name, None)
    club_id = tx.add(ClubRow(0, club.name, label_key(club.name)))
    audit.note(tx, Action.ADD, "club", club_id, after={"name": club.name})
    return Club(club_id, club.name)


def find_or_add(tx: Writing, club: NewClub) -> int:
    return id_of(tx, club.name) or add(tx, club).id


def rename(tx: Writing, club_id: int, club: NewClub, *, versions: Versions = None) -> Club:
    tx.actor.authorise(Permission.MANAGE_CLUBS)
    before = tx.stored(ClubRow, club_id, _unknown(club_id))
    require_version(get(tx, club_id).version, versions)
    _refuse_taken(tx, club.name, club_id)
    tx.save(before, replace(before, name=club.name, name_key=label_key(club.name)))
    audit.note(tx, Action.CORRECT, "club", club_id, before={"name": before.name}, after={"name": club.name})
    return Club(club_id, club.name)


def _refuse_taken(tx: Reading, name: str, own_id: int | None) -> None:
    if id_of(tx, name) not in (None, own_id):
        raise ConflictError(fault("name_taken", "There is already a club named {name}.", field="name", name=name))
