"""The usual ways to play an evening, as a few choices that give a class its stages."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Annotated

from pydantic import AfterValidator, Field

from app.faults import BadValueError, fault
from app.language import Language
from app.services.core.fields import Input, Length, Whole
from app.services.tournaments import CONSOLATION, STAGE_PRESETS, NewStage, StageCount, group_name
from app.tournament.declarations import DeclaredStage
from app.tournament.labels import says_swiss

DRAWN_WAYS = {key: preset.description for key, preset in STAGE_PRESETS.items() if key != "free"}
"""The presets that can be drawn, each with its description."""

_USUAL_GROUPS = 2


def _known_way(key: str) -> str:
    """Return the key, or refuse it unless it is that of a way which can be drawn."""
    if key not in DRAWN_WAYS:
        raise BadValueError(fault("no_form", "Choose how the class is played, and then it can be drawn."))
    return key


class Way(Input):
    """A preset with its settings. A setting that the preset has no use for is passed over."""

    way: Annotated[str, AfterValidator(_known_way)]
    length: Length | None = None
    final_length: Length | None = None
    rounds: StageCount | None = None
    groups: Annotated[Whole, Field(ge=1, le=len(ascii_uppercase))] | None = None
    advance: StageCount | None = None
    seeded: bool = False
    consolation: bool = False

    def stages(self, named_in: Language) -> list[NewStage]:
        """Return the stages that these choices make, with their names in a language."""
        *feeders, main = STAGE_PRESETS[self.way].stages(named_in)
        if feeders and feeders[0].kind == "group":
            letters = ascii_uppercase[: self.groups or _USUAL_GROUPS]
            feeders = [NewStage(stage=named_in.say(group_name(letter)), kind="group") for letter in letters]
        stages = [feeder.model_copy(update={"advance": self.advance}) for feeder in feeders]
        stages.append(main.model_copy(update={"final_length": self.final_length}))
        if self.consolation and main.form != "table":
            stages.append(NewStage(stage=named_in.say(CONSOLATION), form="knockout"))
        for index, stage in enumerate(stages):
            is_first = index == 0 or stage.kind == "group"
            rounds = self.rounds if says_swiss(stage.stage) else None
            settings = {"length": self.length, "rounds": rounds, "seeded": self.seeded and is_first}
            stages[index] = stage.model_copy(update=settings)
        return stages


def way_of(declared: Sequence[DeclaredStage], named_in: Language) -> Way | None:
    """Return the choices that make just these stages, or None if they are of the host's own making."""
    if not declared:
        return None
    group_count = sum(stage.kind == "group" for stage in declared)
    settings = {
        "length": declared[0].length,
        "final_length": next((stage.final_length for stage in declared if stage.final_length), None),
        "rounds": declared[0].rounds,
        "groups": min(group_count, len(ascii_uppercase)) or None,
        "advance": declared[0].advance,
        "seeded": declared[0].seeded,
        "consolation": declared[-1].stage == named_in.say(CONSOLATION),
    }
    wanted = [{name: getattr(stage, name) for name in NewStage.model_fields} for stage in declared]
    for key in DRAWN_WAYS:
        way = Way.model_validate(settings | {"way": key})
        if [stage.model_dump() for stage in way.stages(named_in)] == wanted:
            return way
    return None
