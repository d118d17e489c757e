"""A class's programme: its declared stages, read as what is to be drawn and by which method."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from app.faults import ConflictError, fault
from app.tournament.declarations import DeclaredStage
from app.tournament.labels import StageKind, caseless_key, is_fighter, is_playoff, is_second_draw, kind_of, says_swiss
from app.tournament.pairings import Pairing
from app.tournament.stage_forms.choosing import LIVES
from app.tournament.stage_forms.verdict import StageForm

Method = Literal["bracket", "elimination", "swiss", "schedule"]
"""A bracket and a schedule are drawn once. An elimination and a Swiss are drawn anew each round.

A consolation and a fighter stage are eliminations too, since their players come little by little.
"""

USUAL_LENGTH = 7
_USUAL_ADVANCE_FROM_A_GROUP = 2
_USUAL_ADVANCE = 4

_NO_FORM = fault("no_form", "Choose how the class is played, and then it can be drawn.")
_CANNOT_BE_DRAWN = fault(
    "cannot_be_drawn",
    "These stages cannot be drawn here. A class can have one stage, or groups, or a playoff after groups, after one "
    "stage or after two knockouts. Any of those can have a consolation.",
)


@dataclass(frozen=True, slots=True)
class StageRules:
    """How one stage is drawn, with the defaults filled in."""

    label: str | None
    kind: StageKind
    form: StageForm
    method: Method
    advance: int
    """How many go on to the playoff. It is 1 in a stage that is played until it has a winner."""
    leads_on: bool
    """A playoff follows it."""
    length: int
    final_length: int
    rounds: int | None
    is_seeded: bool
    has_single_final: bool
    has_ended: bool
    """The host has said that the last round of this table is played."""
    takes_no_more: bool
    """The host has said the same of this consolation, so nobody more drops into it."""

    @property
    def lives(self) -> int:
        """Return how many losses put a player out, in a stage that puts players out."""
        return LIVES.get(self.form, 1)

    @property
    def is_table(self) -> bool:
        """Return whether it goes by wins, and puts nobody out."""
        return self.form == "table"

    def holds(self, pairing: Pairing) -> bool:
        """Return whether a pairing is in this stage."""
        return caseless_key(pairing.stage) == caseless_key(self.label)

    def length_of(self, pairing: Pairing) -> int:
        """Return the length that a pairing's match is to have."""
        return self.final_length if pairing.is_final else self.length


@dataclass(frozen=True, slots=True)
class Programme:
    """The stages of a class that are drawn. Side events are not among them."""

    first: list[StageRules]
    """The groups, or the one stage that all the entrants start in."""
    fighter: StageRules | None
    playoff: StageRules | None
    consolation: StageRules | None

    @property
    def stages(self) -> list[StageRules]:
        """Return all the stages, in the order of play."""
        return [*self.first, *filter(None, (self.fighter, self.playoff, self.consolation))]


def read_programme(declared: Sequence[DeclaredStage]) -> Programme:
    """Return the programme that a class's declared stages make, or refuse stages that cannot be drawn."""
    by_kind = _stages_by_kind(declared)
    groups, qualifying, mains = by_kind["group"], by_kind["qualifying"], by_kind["main"]
    feeders = groups + qualifying
    if not feeders and not (mains and mains[0].form):
        raise ConflictError(_NO_FORM)
    if qualifying and (groups or not mains):
        raise ConflictError(_CANNOT_BE_DRAWN)
    if len(qualifying) > 1 and [_form_of(stage, "qualifying") for stage in qualifying] != ["knockout", "knockout"]:
        raise ConflictError(_CANNOT_BE_DRAWN)

    consolation = None
    if by_kind["consolation"] and by_kind["consolation"][0].form != "table":
        consolation = _rules_of(by_kind["consolation"][0], "consolation", takes_losers=True)
    if not feeders:
        return Programme([_rules_of(mains[0], "main")], None, None, consolation)

    playoff = _rules_of(mains[0], "main") if mains else None
    if groups:
        first = [_rules_of(group, "group", leads_on=bool(playoff)) for group in groups]
        return Programme(first, None, playoff, consolation)
    fighter = None
    if len(qualifying) == 2:
        fighter = _rules_of(qualifying[1], "qualifying", leads_on=True, takes_losers=True)
    return Programme([_rules_of(qualifying[0], "qualifying", leads_on=True)], fighter, playoff, consolation)


def _stages_by_kind(declared: Sequence[DeclaredStage]) -> dict[StageKind, list[DeclaredStage]]:
    """Sort the stages by kind, without free play. Of several main stages, the playoff or else the last stays one."""
    by_kind: dict[StageKind, list[DeclaredStage]] = defaultdict(list)
    for stage in declared:
        if stage.form == "free":
            continue
        kind = stage.kind or kind_of(stage.stage)
        if stage.kind is None and is_second_draw(stage.stage) and len(declared) > 1:
            kind = "consolation"
        by_kind[kind].append(stage)
    mains = sorted(by_kind["main"], key=lambda stage: is_playoff(stage.stage))
    by_kind["main"] = mains[-1:]
    by_kind["qualifying"] = sorted([*mains[:-1], *by_kind["qualifying"]], key=lambda stage: is_fighter(stage.stage))
    return by_kind


def _form_of(stage: DeclaredStage, kind: StageKind) -> StageForm:
    """Return the stage's declared form. Without one, a group or a Swiss is a table, and any other a knockout."""
    if stage.form:
        return stage.form
    if kind == "group" or stage.rounds or says_swiss(stage.stage):
        return "table"
    return "knockout"


def _rules_of(
    stage: DeclaredStage, kind: StageKind, *, leads_on: bool = False, takes_losers: bool = False
) -> StageRules:
    """Return a stage's rules. A group that is no table is refused."""
    form = _form_of(stage, kind)
    if kind == "group" and form != "table":
        raise ConflictError(_CANNOT_BE_DRAWN)

    method: Method = "elimination"
    if form == "table":
        is_swiss = kind != "group" and (stage.rounds or says_swiss(stage.stage))
        method = "swiss" if is_swiss else "schedule"
    elif form == "knockout" and not takes_losers:
        method = "bracket"

    advance = 1
    if leads_on:
        advance = stage.advance or (_USUAL_ADVANCE_FROM_A_GROUP if kind == "group" else _USUAL_ADVANCE)
    length = stage.length or USUAL_LENGTH
    return StageRules(
        label=stage.stage,
        kind=kind,
        form=form,
        method=method,
        advance=advance,
        leads_on=leads_on,
        length=length,
        final_length=stage.final_length or length,
        rounds=stage.rounds,
        is_seeded=stage.seeded,
        has_single_final=stage.single_final and form in LIVES and not leads_on,
        has_ended=stage.finished and form == "table",
        takes_no_more=stage.finished and kind == "consolation",
    )
