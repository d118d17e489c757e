"""The ready-made ways to play a class, and the names that they give its stages.

A stage is named once, in the host's language. From then on the name is a label like any that is typed.
"""

from typing import NamedTuple, get_args

from app.faults import Phrase, phrase
from app.language import Language, LanguageCode, language
from app.services.tournaments.hosting import NewStage
from app.tournament.classes import EventClass

CONSOLATION = phrase("Consolation")
_PLAYOFF = phrase("Playoff")
_SWISS = phrase("Swiss")


def group_name(letter: str) -> Phrase:
    """Return the name of the group with this letter."""
    return phrase("Group {letter}", letter=letter)


class Preset(NamedTuple):
    """A kind of tournament that the federation plays."""

    description: Phrase
    stages_by_name: dict[Phrase | None, NewStage]

    def stages(self, named_in: Language) -> list[NewStage]:
        """Return its stages in the order of play, with their names in a language."""
        return [
            stage.model_copy(update={"stage": named_in.say(name) if name else None})
            for name, stage in self.stages_by_name.items()
        ]


_KNOCKOUT = NewStage(form="knockout")
_QUALIFYING = NewStage(kind="qualifying", form="knockout")
_TABLE = NewStage(form="table")
_GROUP = NewStage(kind="group")
STAGE_PRESETS = {
    "knockout": Preset(phrase("Cup: out after one loss"), {None: _KNOCKOUT}),
    "double_elimination": Preset(
        phrase("Double elimination: out after two losses"), {None: NewStage(form="double_elimination")}
    ),
    "single_final": Preset(
        phrase("Double elimination with a single final"), {None: NewStage(form="double_elimination", single_final=True)}
    ),
    "triple_elimination": Preset(
        phrase("Triple elimination: out after three losses"), {None: NewStage(form="triple_elimination")}
    ),
    "munkebjerg": Preset(
        phrase("Munkebjerg: main, fighter and a playoff"),
        {phrase("Main"): _QUALIFYING, phrase("Fighter"): _QUALIFYING, _PLAYOFF: _KNOCKOUT},
    ),
    "table": Preset(phrase("All against all: most wins"), {None: _TABLE}),
    "swiss": Preset(phrase("Swiss: most wins in a few rounds"), {_SWISS: _TABLE}),
    "swiss_and_cup": Preset(phrase("Swiss, then a playoff"), {_SWISS: _TABLE, _PLAYOFF: _KNOCKOUT}),
    "groups_and_cup": Preset(
        phrase("Groups, then a playoff"), {group_name("A"): _GROUP, group_name("B"): _GROUP, _PLAYOFF: _KNOCKOUT}
    ),
    "free": Preset(phrase("Club evening: no places"), {None: NewStage(form="free")}),
}


def language_of_stages(event_class: EventClass | None, default: Language) -> Language:
    """Return the language in which a class's stages have a preset's names, or `default` if they have none.

    A class keeps that language, or a host who works in the other would rename the stages that are being played.
    """
    if event_class is None:
        return default
    for each in (default, *map(language, get_args(LanguageCode))):
        if any(event_class.stage_named(each.say(name)) for name in (_SWISS, group_name("A"), _PLAYOFF, CONSOLATION)):
            return each
    return default
