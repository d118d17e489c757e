"""The rounds that a player sits out. A bye is a win in a Swiss, an absence is not, and neither is rated."""

from collections import Counter
from collections.abc import Sequence

from pydantic import ConfigDict, Field, StrictBool
from sqlalchemy import select

from app.db import tables
from app.faults import ConflictError, Fault, InvalidError, NotFoundError, fault, refuse_errors
from app.services import events
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Writing
from app.services.core.fields import Input, Label
from app.services.players import PlayerReference, Roster
from app.services.tournaments.draws import Draw, draw_of, draw_to_change
from app.tournament.bouts import Bye, round_key
from app.tournament.labels import caseless_key, class_key
from app.tournament.stages import clashing_byes


class NewBye(Input):
    """A round that a player sits out."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"round": "2", "player": "Bjørn Ås"}]})

    event_class: Label | None = Field(default=None, alias="class", description="May be left out where there is one.")
    stage: Label | None = Field(default=None, description="May be left out where the class has one.")
    round: Label
    player: PlayerReference
    absent: StrictBool = Field(default=False, description="The player was away, and gets no win.")


def add_bye(tx: Writing, event_id: int, new: NewBye, *, replaces: bool = True) -> bool:
    """Store and log a bye or an absence, and return whether that is what the player now has in the round.

    It replaces any earlier one in that round, or without `replaces`, leaves that as it is. It is refused if the player
    has a match in the round, or if the actor may not change the event.
    """
    draw = draw_to_change(tx, tx.actor, event_id)
    player = Roster.for_references(tx, [new.player]).find(new.player)
    if isinstance(player, Fault):
        raise InvalidError(player.at(field="player"))
    class_name = draw.class_meant(new.event_class)
    event_class = draw.class_named(class_name)
    if event_class and event_class.play:
        raise ConflictError(fault("class_is_drawn", "This class is drawn here, so the draw gives its byes."))
    stage = new.stage or _only_stage_label(draw, class_name)
    bye = Bye(0, player.id, player.name, new.round, stage, class_name, new.absent)
    refuse_errors(_find_clashes(draw, [bye]).values())

    earlier = [stored for stored in _stored_byes(draw) if _key(stored) == _key(bye)]
    if earlier and not replaces:
        return earlier[-1].is_absent == bye.is_absent
    is_unchanged = len(earlier) == 1 and earlier[0].is_absent == bye.is_absent
    if not is_unchanged:
        tx.db.execute(tables.byes.delete().where(tables.byes.c.id.in_([stored.id for stored in earlier])))
        _insert(tx, draw.event.id, [bye])
        audit.note(tx, Action.ADD_BYE, "event", draw.event.id, after=_audit_state(bye))
    return True


def remove_bye(tx: Writing, event_id: int, bye_id: int) -> None:
    """Delete one of an event's byes and log it. Refuse an unknown id, or an actor who may not change the event."""
    draw = draw_to_change(tx, tx.actor, event_id)
    bye = next((stored for stored in _stored_byes(draw) if stored.id == bye_id), None)
    if bye is None:
        raise NotFoundError(fault("unknown_bye", "This event has no bye with id {id}.", id=bye_id))
    tx.db.execute(tables.byes.delete().where(tables.byes.c.id == bye.id))
    audit.note(tx, Action.REMOVE_BYE, "event", draw.event.id, after=_audit_state(bye))


def add_imported_byes(tx: Writing, event_id: int, byes: Sequence[Bye]) -> tuple[int, list[Fault]]:
    """Store those of a sheet's byes that the event lacks. Return how many, and the faults of those that are left out.

    Each bye has its row in the sheet as its id. All are left out if the actor may not change the event.
    """
    if not events.may_change(tx, tx.actor, event_id):
        return 0, [fault("bye", "Only the host can enter a bye.").at(row=bye.id) for bye in byes]
    draw = draw_of(tx, event_id)
    byes = [_in_its_class(draw, bye) for bye in byes]
    clashing = _find_clashes(draw, byes)
    new = _not_yet_stored([bye for bye in byes if bye not in clashing], _stored_byes(draw))
    if new:
        _insert(tx, event_id, new)
    return len(new), [clash.at(row=bye.id) for bye, clash in clashing.items()]


def take_back_byes(tx: Writing, import_id: int, heir: int | None) -> None:
    """Delete the byes of an import that is undone, or pass them to `heir`, a later import with some of its matches."""
    is_from_import = tables.byes.c.import_id == import_id
    tx.outdate_places(tx.db.scalars(select(tables.byes.c.event_id).where(is_from_import)).all())
    if heir:
        tx.db.execute(tables.byes.update().where(is_from_import).values(import_id=heir))
    else:
        tx.db.execute(tables.byes.delete().where(is_from_import))


def _in_its_class(draw: Draw, bye: Bye) -> Bye:
    """Return the bye with the name of the event's only class, if it names none."""
    event_class = draw.class_of(bye.event_class)
    if event_class and not bye.event_class:
        return bye._replace(event_class=event_class.name)
    return bye


def _only_stage_label(draw: Draw, class_name: str | None) -> str | None:
    """Return the stage for a bye that names none: the label of the class's only stage in play, or else None.

    It is refused where several stages are in play, and each has a label.
    """
    event_class = draw.class_named(class_name)
    if event_class is None:
        return None
    labels = [
        label
        for stage in event_class.stages
        if (stage.bouts or stage.byes) and not stage.is_casual
        for label in stage.labels
    ]
    if len(labels) == 1:
        return labels[0]
    if labels and None not in labels:
        names = ", ".join(filter(None, labels[:20]))
        raise InvalidError(fault("which_stage", "Say which stage it is: {names}.", field="stage", names=names))
    return None


def _find_clashes(draw: Draw, byes: Sequence[Bye]) -> dict[Bye, Fault]:
    """Return a fault for each of the byes whose player has a match in that round."""
    faults = {}
    for event_class in draw.classes:
        bouts = [bout for stage in event_class.stages for bout in stage.bouts]
        own_byes = [bye for bye in byes if class_key(bye.event_class) == class_key(event_class.name)]
        for bye, bout in clashing_byes(bouts, own_byes).items():
            clash = fault(
                "bye_and_match",
                "{name} plays match {match_id} in the round “{round}”, and so has no bye in it.",
                name=bye.name,
                match_id=bout.id,
                round=bye.round,
            )
            faults[bye] = clash.at(field="player")
    return faults


def _not_yet_stored(byes: Sequence[Bye], stored: Sequence[Bye]) -> list[Bye]:
    """Return the byes that are not among the stored ones.

    A player has one bye in a round, however often the sheet says so. Byes without a round are counted one for one.
    """
    known = Counter(_key(bye) for bye in stored)
    new = []
    for bye in byes:
        key = _key(bye)
        if not known[key]:
            new.append(bye)
        if bye.round:
            known[key] = 1
        elif known[key]:
            known[key] -= 1
    return new


def _stored_byes(draw: Draw) -> list[Bye]:
    """Return all the event's byes, each with the name of the class that it counts in."""
    return [
        bye._replace(event_class=event_class.name)
        for event_class in draw.classes
        for bye in event_class.declarations.byes
    ]


def _key(bye: Bye) -> tuple[object, ...]:
    """Return a value that is equal for two byes of one player in one round, however the labels are spelled."""
    return class_key(bye.event_class), caseless_key(bye.stage), round_key(bye.round), bye.player_id


def _insert(tx: Writing, event_id: int, byes: Sequence[Bye]) -> None:
    """Insert byes, and delete the event's stored places. If `tx` is an import, the byes belong to it."""
    columns = ("player_id", "round", "stage", "event_class", "is_absent")
    rows = [{column: getattr(bye, column) for column in columns} for bye in byes]
    tx.db.execute(tables.byes.insert().values(event_id=event_id, import_id=tx.import_id), rows)
    tx.outdate_places([event_id])


def _audit_state(bye: Bye) -> audit.State:
    """Return a bye as the audit log keeps it."""
    return {
        "class": bye.event_class,
        "stage": bye.stage,
        "round": bye.round,
        "player_id": bye.player_id,
        "absent": bye.is_absent,
    }
