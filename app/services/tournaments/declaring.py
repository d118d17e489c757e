"""The host says how a class is played."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import ConfigDict, Field, StrictBool

from app.db import tables
from app.faults import Phrase, fault, phrase, refuse_errors
from app.services import events
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Writing
from app.services.core.fields import Input, Label, one_of
from app.services.tournaments.draws import Draw, draw_of
from app.services.tournaments.said import replace_rows
from app.tournament.forms.verdict import Form
from app.tournament.labels import StageKind, key_of
from app.tournament.said import DeclaredStage

MOST_STAGES = 200


class NewStage(Input):
    stage: Label | None = Field(default=None, description="Null is the matches without one, or else the main stage.")
    kind: Annotated[StageKind, one_of(StageKind)] | None = Field(default=None, description="By default, by the label.")
    form: Annotated[Form, one_of(Form)] | None = Field(default=None, description="By default, by the matches.")
    finished: StrictBool = Field(default=False, description="The last round is played, though the event is not over.")


class NewStages(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"stages": [{"form": "double_elimination"}]}]})

    event_class: Label | None = Field(
        default=None, alias="class", description="Left out, it is each class that has none of its own."
    )
    stages: list[NewStage] = Field(max_length=MOST_STAGES, description="These replace all that the class had.")


_PLAYOFF = NewStage(stage="Sluttspill", form="knockout")
READY_FORMS: dict[str, tuple[Phrase, list[NewStage]]] = {
    "knockout": (phrase("Cup: out after one loss"), [NewStage(form="knockout")]),
    "double_elimination": (phrase("Double elimination: out after two losses"), [NewStage(form="double_elimination")]),
    "triple_elimination": (phrase("Triple elimination: out after three losses"), [NewStage(form="triple_elimination")]),
    "munkebjerg": (
        phrase("Munkebjerg: main, fighter and a playoff"),
        [*(NewStage(stage=name, kind="qualifying", form="knockout") for name in ("Main", "Fighter")), _PLAYOFF],
    ),
    "table": (phrase("Swiss or all against all: most wins"), [NewStage(form="table")]),
    "swiss_and_cup": (phrase("Swiss, then a playoff"), [NewStage(stage="Monrad", form="table"), _PLAYOFF]),
    "groups_and_cup": (
        phrase("Groups, then a playoff"),
        [*(NewStage(stage=f"Gruppe {letter}", kind="group") for letter in "AB"), _PLAYOFF],
    ),
    "free": (phrase("Club evening: no places"), [NewStage(form="free")]),
}
"""The forms that the federation plays."""


def declared_for(draw: Draw, event_class: str | None) -> Sequence[DeclaredStage]:
    own = draw.class_named(event_class) or (draw.classes[0] if event_class is None and draw.classes else None)
    found = own.said.declared if own else ()
    return found if event_class or len(draw.classes) == 1 else [each for each in found if each.event_class is None]


def declare(tx: Writing, event_id: int, new: NewStages) -> None:
    draw = draw_of(tx, events.own_event(tx, tx.actor, event_id).id)
    name = draw.class_meant(new.event_class) if new.event_class or len(draw.classes) == 1 else None
    own = draw.class_named(name)
    joined = {key_of(x.name): x.labels[0] for x in (own.stages if own else ()) if x.labels[1:] and all(x.labels)}
    stages = [each.model_dump() | {"stage": joined.get(key_of(each.stage), each.stage)} for each in new.stages]
    keys = [key_of(each["stage"]) for each in stages]
    refuse_errors(
        fault("stage_twice", "The stage “{name}” is listed twice.", field="stage", name=each["stage"] or "").at(
            row=n + 1
        )
        for n, each in enumerate(stages)
        if keys[n] in keys[:n]
    )
    before = [
        {"stage": x.stage, "kind": x.kind, "form": x.form, "finished": x.finished} for x in declared_for(draw, name)
    ]
    if (stages := [each for each in stages if any(each.values())]) != before:
        replace_rows(tx, tables.declared_stages, draw.event.id, draw.spellings(name), stages)
        after = {"class": name, "stages": stages}
        audit.note(tx, Action.DECLARE_STAGES, "event", draw.event.id, before={"stages": before}, after=after)
