"""Whom a club has said that a name in its files means. Unlike an alias, the answer holds for that club alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import starmap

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
    id: int
    name: str
    """As the files write it."""
    player_id: int
    player: str
    club_id: int | None


def remembered_names(tx: Reading, reader: Actor) -> list[RememberedName]:
    """The club's own. An admin sees every club's."""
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
        .order_by(tables.remembered_names.c.id)
    )
    found = starmap(RememberedName, tx.db.execute(query.where(references.owned_by(reader, tables.remembered_names))))
    return sorted(found, key=lambda each: norwegian_order(each.name))


def in_force(tx: Reading, importer: Actor) -> dict[str, RememberedName]:
    """By the key of the name."""
    return {name_key(each.name): each for each in remembered_names(tx, importer) if each.club_id == importer.club_id}


def _has_a_newer_namesake(tx: Reading, answer: RememberedName) -> bool:
    others = [
        each.id for each in Roster.for_references(tx, [answer.name]).named(answer.name) if each.id != answer.player_id
    ]
    return bool(others) and is_older_than(tx, answer.id, others)


def is_older_than(tx: Reading, name_id: int, player_ids: list[int]) -> bool:
    """Whether one of these players has been added, or has got a new name or alias, since the answer was given."""
    p, a = tables.players.c, tables.audit.c
    import_id, at = tx.db.execute(
        select(tables.remembered_names.c.import_id, tables.imports.c.at)
        .join(tables.imports)
        .where(tables.remembered_names.c.id == name_id)
    ).one()
    entries = audit.changes(tx, a.subject == "player", a.subject_id.in_(player_ids), a.at > at)
    named = (((x.before or {}).get(key), (x.after or {}).get(key)) for x in entries for key in ("name", "aliases"))
    imported = select(p.id).where(p.id.in_(player_ids), p.import_id > import_id)
    return any(old != new for old, new in named) or tx.db.scalar(imported.limit(1)) is not None


def remember_names(tx: Writing, answers: Mapping[str, int | None]) -> None:
    """Each name's player, or None for a name that now means a player of its own. The import's entry logs it."""
    known = in_force(tx, tx.actor) if answers else {}
    # Neither a player who was not added after all, nor an anonymised one, whose name must not come back.
    p = tables.players.c
    nameable = (
        set(tx.db.scalars(select(p.id).where(p.id.in_([*filter(None, answers.values())]), ~p.anonymised)))
        if answers
        else ()
    )
    for name, player_id in {name_key(each[0]): each for each in answers.items()}.values():
        if (old := known.get(name_key(name))) and old.player_id == player_id and not _has_a_newer_namesake(tx, old):
            continue
        if old:
            tx.db.execute(tables.remembered_names.delete().where(tables.remembered_names.c.id == old.id))
        if player_id and player_id in nameable:
            tx.insert(
                tables.remembered_names, **tx.actor.as_reporter, import_id=tx.import_id, name=name, player_id=player_id
            )


def forget_name(tx: Writing, name_id: int) -> RememberedName:
    tx.actor.authorise(Permission.IMPORT_FILES)
    unknown = fault("unknown_name", "There is no remembered name with id {id}.", id=name_id)
    row = tx.row(tables.remembered_names, name_id, unknown)
    tx.actor.require_owner(row.reporter_id, row.reporter_club_id)
    forgotten = next(each for each in remembered_names(tx, tx.actor) if each.id == name_id)
    tx.db.execute(tables.remembered_names.delete().where(tables.remembered_names.c.id == name_id))
    audit.note(tx, Action.FORGET_NAME, "player", row.player_id, before={"aliases": [row.name]}, after={"aliases": []})
    return forgotten
