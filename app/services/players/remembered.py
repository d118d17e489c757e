"""Remembered names: whom a club has said that a name in its files means.

Unlike an alias, such an answer holds for that club's files alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import select

from app.db import tables
from app.faults import fault
from app.names import name_key, norwegian_order
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.players.identity import Roster


@dataclass(frozen=True, slots=True)
class RememberedName:
    """A name in a club's files, and the player whom the club has said that it means."""

    id: int
    name: str
    """As the files write it."""
    player_id: int
    player: str
    club_id: int | None


def remembered_names(tx: Reading, reader: Actor) -> list[RememberedName]:
    """Return the remembered names of the reader's club, in Norwegian order. An admin gets every club's.

    A reader who may not import files is refused.
    """
    reader.authorise(Permission.IMPORT_FILES)
    query = (
        select(
            tables.remembered_names.c.id,
            tables.remembered_names.c.name,
            tables.remembered_names.c.player_id,
            tables.players.c.name,
            tables.remembered_names.c.reporter_club_id,
        )
        .join(tables.players)
        .where(references.owned_by(reader, tables.remembered_names))
        .order_by(tables.remembered_names.c.id)
    )
    answers = [RememberedName(*row) for row in tx.db.execute(query)]
    return sorted(answers, key=lambda answer: norwegian_order(answer.name))


def in_force(tx: Reading, importer: Actor) -> dict[str, RememberedName]:
    """Return the remembered names that hold for this importer's files, by the key of each name."""
    answers = remembered_names(tx, importer)
    return {name_key(answer.name): answer for answer in answers if answer.club_id == importer.club_id}


def remember_names(tx: Writing, answers: Mapping[str, int | None]) -> None:
    """Store for the actor's club which player each name means, replacing any earlier answer about that name.

    None only deletes the earlier answer: the name now means a player of its own. The import's audit entry logs it.
    """
    if not answers:
        return
    earlier_answers = in_force(tx, tx.actor)
    # Neither a player who was not added after all, nor an anonymised one, whose name must not come back.
    meant_ids = [player_id for player_id in answers.values() if player_id]
    nameable = select(tables.players.c.id).where(tables.players.c.id.in_(meant_ids), ~tables.players.c.anonymised)
    nameable_ids = set(tx.db.scalars(nameable))
    last_by_key = {name_key(name): (name, player_id) for name, player_id in answers.items()}
    for key, (name, player_id) in last_by_key.items():
        if earlier := earlier_answers.get(key):
            if earlier.player_id == player_id and not _has_a_newer_namesake(tx, earlier):
                continue
            _delete(tx, earlier.id)
        if player_id in nameable_ids:
            tx.insert(
                tables.remembered_names, **tx.actor.as_reporter, import_id=tx.import_id, name=name, player_id=player_id
            )


def forget_name(tx: Writing, name_id: int) -> RememberedName:
    """Delete a remembered name, log that, and return it. Only its own club or an admin may."""
    tx.actor.authorise(Permission.IMPORT_FILES)
    unknown = fault("unknown_name", "There is no remembered name with id {id}.", id=name_id)
    row = tx.row(tables.remembered_names, name_id, unknown)
    tx.actor.require_owner(row.reporter_id, row.reporter_club_id)
    forgotten = next(answer for answer in remembered_names(tx, tx.actor) if answer.id == name_id)
    _delete(tx, name_id)
    audit.note(tx, Action.FORGET_NAME, "player", row.player_id, before={"aliases": [row.name]}, after={"aliases": []})
    return forgotten


def is_older_than(tx: Reading, name_id: int, player_ids: list[int]) -> bool:
    """Return whether one of the players has been added, or got a new name or alias, since the name was remembered."""
    answering_import = (
        select(tables.remembered_names.c.import_id, tables.imports.c.at)
        .join(tables.imports)
        .where(tables.remembered_names.c.id == name_id)
    )
    import_id, answered_at = tx.db.execute(answering_import).one()
    later_entries = audit.changes(
        tx,
        tables.audit.c.subject == "player",
        tables.audit.c.subject_id.in_(player_ids),
        tables.audit.c.at > answered_at,
    )
    for entry in later_entries:
        before = entry.before or {}
        after = entry.after or {}
        if any(before.get(key) != after.get(key) for key in ("name", "aliases")):
            return True
    imported_later = select(tables.players.c.id).where(
        tables.players.c.id.in_(player_ids), tables.players.c.import_id > import_id
    )
    return tx.db.scalar(imported_later.limit(1)) is not None


def _has_a_newer_namesake(tx: Reading, answer: RememberedName) -> bool:
    """Return whether another player has got the remembered name since the answer was given."""
    named = Roster.for_references(tx, [answer.name]).named(answer.name)
    other_ids = [player.id for player in named if player.id != answer.player_id]
    return bool(other_ids) and is_older_than(tx, answer.id, other_ids)


def _delete(tx: Writing, name_id: int) -> None:
    """Delete a remembered name's row, without logging it."""
    tx.db.execute(tables.remembered_names.delete().where(tables.remembered_names.c.id == name_id))
