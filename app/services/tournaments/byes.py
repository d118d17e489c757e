"""The rounds that a player sits out. A bye is a win in a Swiss, an absence is not, and neither is rated."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import ConfigDict, Field, StrictBool
from sqlalchemy import select

from app.db import tables
from app.faults import Fault, InvalidError, NotFoundError, fault, refuse_errors
from app.services import events
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Writing
from app.services.core.fields import Input, Label
from app.services.players import PlayerReference, Roster
from app.services.tournaments.draws import Draw, draw_of
from app.tournament.bouts import Bye, round_key
from app.tournament.labels import key_of
from app.tournament.stages import clashes


class NewBye(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"round": "2", "player": "Bjørn Ås"}]})

    event_class: Label | None = Field(default=None, alias="class", description="May be left out where there is one.")
    stage: Label | None = Field(default=None, description="May be left out where the class has one.")
    round: Label
    player: PlayerReference
    absent: StrictBool = Field(default=False, description="The player was away, and gets no win.")


def _key(bye: Bye) -> tuple[object, ...]:
    return key_of(bye.event_class), key_of(bye.stage), round_key(bye.round), bye.player_id


def _stored(draw: Draw) -> list[Bye]:
    return [bye._replace(event_class=each.name) for each in draw.classes for bye in each.said.byes]


def _state(bye: Bye) -> audit.State:
    about = {"class": bye.event_class, "stage": bye.stage, "round": bye.round}
    return about | {"player_id": bye.player_id, "absent": bye.is_absent}


def _check(draw: Draw, byes: Sequence[Bye]) -> Iterator[tuple[Bye, Fault]]:
    for own in draw.classes:
        bouts = [bout for stage in own.stages for bout in stage.bouts]
        for bye, bout in clashes(bouts, (x for x in byes if key_of(x.event_class) == key_of(own.name))).items():
            both = fault(
                "bye_and_match",
                "{name} plays match {match_id} in the round “{round}”, and so has no bye in it.",
                name=bye.name,
                match_id=bout.id,
                round=bye.round,
            )
            yield bye, both.at(field="player")


def _insert(tx: Writing, event_id: int, byes: Sequence[Bye]) -> None:
    names = ("player_id", "round", "stage", "event_class", "is_absent")
    rows = [{name: getattr(bye, name) for name in names} for bye in byes]
    tx.db.execute(tables.byes.insert().values(event_id=event_id, import_id=tx.import_id), rows)
    tx.outdate_places([event_id])


def add_bye(tx: Writing, event_id: int, new: NewBye, *, replaces: bool = True) -> bool:
    """It `replaces` what the player had in that round, or else gives way to it. Returns whether it stands."""
    draw = draw_of(tx, events.own_event(tx, tx.actor, event_id).id)
    if isinstance(player := Roster.for_references(tx, [new.player]).find(new.player), Fault):
        raise InvalidError(player.at(field="player"))
    own, stage = draw.class_named(name := draw.class_meant(new.event_class)), new.stage
    labels = [x for each in (own.stages if own else ()) if each.bouts or each.byes for x in each.labels]
    if stage is None and len(labels) > 1 and None not in labels:
        names = ", ".join(filter(None, labels[:20]))
        raise InvalidError(fault("which_stage", "Say which stage it is: {names}.", field="stage", names=names))
    stage = stage or (labels[0] if len(labels) == 1 else None)
    bye = Bye(0, player.id, player.name, new.round, stage, name, new.absent)
    refuse_errors(found for _, found in _check(draw, [bye]))
    earlier = [each for each in _stored(draw) if _key(each) == _key(bye)]
    if earlier and not replaces:
        return earlier[-1].is_absent == bye.is_absent
    if [each.is_absent for each in earlier] != [bye.is_absent]:
        tx.db.execute(tables.byes.delete().where(tables.byes.c.id.in_([each.id for each in earlier])))
        _insert(tx, draw.event.id, [bye])
        audit.note(tx, Action.ADD_BYE, "event", draw.event.id, after=_state(bye))
    return True


def remove_bye(tx: Writing, event_id: int, bye_id: int) -> None:
    draw = draw_of(tx, events.own_event(tx, tx.actor, event_id).id)
    if not (bye := next((each for each in _stored(draw) if each.id == bye_id), None)):
        raise NotFoundError(fault("unknown_bye", "This event has no bye with id {id}.", id=bye_id))
    tx.db.execute(tables.byes.delete().where(tables.byes.c.id == bye.id))
    audit.note(tx, Action.REMOVE_BYE, "event", draw.event.id, after=_state(bye))


def add_imported_byes(tx: Writing, event_id: int, byes: Sequence[Bye]) -> tuple[int, list[Fault]]:
    """Each has its row as its id. Returns how many were new, and the faults of those that are left out."""
    if not events.may_change(tx, tx.actor, event_id):
        return 0, [fault("bye", "Only the host can enter a bye.").at(row=each.id) for each in byes]
    draw, new = draw_of(tx, event_id), []
    wrong, stored = dict(_check(draw, byes)), Counter(map(_key, _stored(draw)))
    for bye in (each for each in byes if each not in wrong):
        if not stored[key := _key(bye)]:
            new.append(bye)
        stored[key] = 1 if bye.round else max(stored[key] - 1, 0)
    if new:
        _insert(tx, event_id, new)
    return len(new), [found.at(row=bye.id) for bye, found in wrong.items()]


def take_back_byes(tx: Writing, import_id: int, heir: int | None) -> None:
    """They pass to a later import that holds some of the same matches."""
    own = tables.byes.c.import_id == import_id
    tx.outdate_places(tx.db.scalars(select(tables.byes.c.event_id).where(own)).all())
    tx.db.execute(tables.byes.update().where(own).values(import_id=heir) if heir else tables.byes.delete().where(own))
