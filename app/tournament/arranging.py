"""Sorting a class's matches into stages, and giving each stage its kind. The class's main stages become one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from app.tournament.bouts import Bout, Bye, has_named_rounds, has_only_named_rounds, players_of
from app.tournament.declarations import Declarations, DeclaredStage, EnteredStage
from app.tournament.labels import (
    Phase,
    StageKind,
    caseless_key,
    is_afterplay,
    is_only_bronze,
    is_playoff,
    is_second_draw,
    is_silver,
    kind_of,
    read_round,
    says_main,
    says_swiss,
    split_side,
)
from app.tournament.stage_forms.table import read_table
from app.tournament.stage_forms.verdict import StageForm, StageInput
from app.tournament.stray_playoff import Feeder, LabelledClass, stray_playoff_ids


@dataclass(slots=True, eq=False)
class StageDraft:
    """A stage's bouts and what the host has declared of it, before its stage form and places are worked out."""

    labels: list[str | None]
    kind: StageKind
    is_kind_declared: bool = False
    form: StageForm | None = None
    """The stage form, if the host has declared one."""
    bouts: list[Bout] = field(default_factory=list)
    byes: list[Bye] = field(default_factory=list)
    entered: EnteredStage | None = None
    is_declared: bool = False
    has_ended: bool = False
    """The host has declared that its last round is played."""
    rounds: int | None = None
    single_final: bool = False

    @property
    def name(self) -> str | None:
        """Return the stage's labels joined by a plus, or None if it has none."""
        return " + ".join(filter(None, self.labels)) or None

    @property
    def has_places(self) -> bool:
        """Return whether the host has entered places for it."""
        return bool(self.entered and self.entered.places)

    @property
    def has_teams(self) -> bool:
        """Return whether its entered places are those of pairs or teams."""
        return bool(self.entered and any(entry.team for entry in self.entered.places))

    @property
    def may_be_casual(self) -> bool:
        """Return whether it has matches, and no label, round, declared kind or entered place says what they were."""
        is_unlabelled = self.labels == [None] and not any(bout.round for bout in self.bouts)
        return is_unlabelled and bool(self.bouts) and not (self.is_kind_declared or self.has_places)


def arrange(bouts: Sequence[Bout], declarations: Declarations) -> tuple[list[StageDraft], StageDraft | None]:
    """Sort a class's bouts and declarations into stages, and return them all, and the main one if there is one.

    What is declared of no stage means the main one, unless there are matches without a stage.
    """
    by_label = _drafts_by_label(bouts, declarations)
    drafts = list(by_label.values())
    _set_afterplay_aside(drafts)
    _read_letters_as_cups(drafts)
    _demote_second_draws(drafts)
    _demote_to_qualifying(drafts)
    _gather_playoff(drafts, bouts, declarations)

    mains = sorted((draft for draft in drafts if draft.kind == "main"), key=_claim_to_be_main, reverse=True)
    if not mains:
        return drafts, None
    unlabelled = by_label.get("")
    joined = _drafts_to_join(mains, unlabelled)
    if unlabelled in mains and unlabelled not in joined and unlabelled.may_be_casual and unlabelled.form != "free":
        # A stage form that is declared of no stage is meant for the draw, and not for the casual matches beside it.
        strongest = mains[0]
        strongest.form = strongest.form or unlabelled.form
        strongest.rounds = strongest.rounds or unlabelled.rounds
        strongest.single_final |= unlabelled.single_final
        strongest.has_ended |= unlabelled.has_ended
        unlabelled.form = None
    main = _join_as_main([draft for draft in drafts if draft in joined], bouts)
    others = [draft for draft in drafts if draft not in joined]
    return [*others, main], main


def _drafts_by_label(bouts: Sequence[Bout], declarations: Declarations) -> dict[str, StageDraft]:
    """Return a draft for each stage that a bout or a declaration names, by its label in lower case."""
    drafts: dict[str, StageDraft] = {}

    def draft_for(label: str | None) -> StageDraft:
        """Return the draft with this label, and begin one if there is none."""
        key = caseless_key(label)
        if key not in drafts:
            drafts[key] = StageDraft([label], kind_of(label))
        return drafts[key]

    for bout in _move_second_draws_to_stage(_move_named_rounds_to_round(bouts)):
        draft_for(bout.stage).bouts.append(bout)
    for bye in declarations.byes:
        draft_for(bye.stage).byes.append(bye)
    for declared in declarations.declared:
        draft = draft_for(declared.stage)
        draft.kind = declared.kind or draft.kind
        draft.is_kind_declared = bool(declared.kind)
        draft.form = _form_declared(declared)
        draft.rounds = declared.rounds
        draft.single_final = declared.single_final
        draft.is_declared = True
        draft.has_ended = declared.finished
    for entered in declarations.entered:
        draft_for(entered.stage).entered = entered
    if not bouts and any(draft.kind == "main" and draft.has_places for draft in drafts.values()):
        # Only the places are known, so the other stages that are declared will never get any matches.
        return {key: draft for key, draft in drafts.items() if draft.entered or draft.byes or not key}
    return drafts


def _form_declared(declared: DeclaredStage) -> StageForm | None:
    """Return the stage form that the host has named, or else the one that its other settings imply."""
    if declared.form:
        return declared.form
    if declared.rounds:
        return "table"
    if declared.single_final:
        return "double_elimination"
    return None


def _move_named_rounds_to_round(bouts: Sequence[Bout]) -> Sequence[Bout]:
    """Return the bouts, with any stage label that names a round made their round.

    Some sheets have the semi-final under the heading of the stage. Such a bout goes to the playoff, or to the only
    main stage, or else has no stage.
    """
    pairs_by_stage = defaultdict(set)
    for bout in bouts:
        pairs_by_stage[bout.stage].add(bout.pair)
    mislabelled = {bout.id for bout in bouts if _has_round_as_stage(bout, len(pairs_by_stage[bout.stage]))}
    if any(map(is_silver, pairs_by_stage)):
        mislabelled -= {bout.id for bout in bouts if is_only_bronze(bout.stage)}
    if not mislabelled:
        return bouts
    main_labels = {
        caseless_key(bout.stage): bout.stage
        for bout in bouts
        if bout.id not in mislabelled and kind_of(bout.stage) == "main"
    }
    stage = next((label for label in main_labels.values() if is_playoff(label) or len(main_labels) == 1), None)
    return [bout._replace(stage=stage, round=bout.stage) if bout.id in mislabelled else bout for bout in bouts]


def _has_round_as_stage(bout: Bout, pairs_in_stage: int) -> bool:
    """Return whether the bout's stage label is really a named round.

    If the bout has a round too, it is so only where one pair alone has the label, and it is no letter or playoff.
    """
    if not bout.stage:
        return False
    if bout.round and (pairs_in_stage > 1 or len(bout.stage) == 1 or is_playoff(bout.stage)):
        return False
    as_round = read_round(bout.stage)
    return as_round is not None and as_round.phase is Phase.KNOCKOUT


def _move_second_draws_to_stage(bouts: Sequence[Bout]) -> list[Bout]:
    """Return the bouts, with any round label that names a second draw, such as B-finale, made their stage too."""
    round_labels = {bout.round for bout in bouts}
    second_draws = {label for label in round_labels if is_second_draw(label)}
    moved = []
    for bout in bouts:
        if bout.round in second_draws and not is_second_draw(bout.stage):
            bout = bout._replace(stage=bout.round)
        moved.append(bout)
    return moved


def _main_draws(drafts: Sequence[StageDraft]) -> list[StageDraft]:
    """Return the drafts that are main stages so far, without those for teams and free play."""
    return [draft for draft in drafts if draft.kind == "main" and not draft.has_teams and draft.form != "free"]


def _set_afterplay_aside(drafts: Sequence[StageDraft]) -> None:
    """Make a stage of tie-breaks or placement matches a side event, unless its rounds say which places they are for."""
    for draft in _main_draws(drafts):
        if is_afterplay(draft.name) and not (draft.is_kind_declared or has_named_rounds(draft.bouts)):
            draft.kind = "side"


def _read_letters_as_cups(drafts: Sequence[StageDraft]) -> None:
    """Make the stage A the main one and the other letters consolations, where they are cups and not groups.

    They are so if they have nothing but named rounds, and the class has no main draw but a table that leads to them.
    """
    lettered = [
        draft for draft in drafts if len(draft.name or "") == 1 and draft.kind == "group" and not draft.is_kind_declared
    ]
    if not lettered or not all(draft.bouts and has_only_named_rounds(draft.bouts) for draft in lettered):
        return
    in_the_cups = {player for draft in lettered for player in players_of(draft.bouts)}
    if not all(_is_table_before(draft, in_the_cups) for draft in _main_draws(drafts)):
        return
    for draft in lettered:
        draft.kind = "main" if caseless_key(draft.name) == "a" else "consolation"


def _is_table_before(draft: StageDraft, later_players: set[int]) -> bool:
    """Return whether a stage has all the players of some others, and is a table by its label or by its matches."""
    if not draft.bouts or has_named_rounds(draft.bouts) or not later_players <= players_of(draft.bouts):
        return False
    return _is_table(draft) or read_table(StageInput(draft.bouts, is_over=True)).is_proved


def _demote_second_draws(drafts: Sequence[StageDraft]) -> None:
    """Make a second draw, such as a B-cup, a consolation where the class has groups or another main draw."""
    mains = _main_draws(drafts)
    has_groups = any(draft.kind == "group" for draft in drafts)
    second_draws = [draft for draft in mains if is_second_draw(draft.name) or is_only_bronze(draft.name)]
    if has_groups or len(second_draws) < len(mains):
        for draft in second_draws:
            if not draft.is_kind_declared:
                draft.kind = "consolation"


def _demote_to_qualifying(drafts: Sequence[StageDraft]) -> None:
    """Make a main stage a qualifying one where a playoff follows it, or where it is a table that a cup follows."""
    mains = [draft for draft in _main_draws(drafts) if draft.bouts or draft.name]
    has_playoff = any(is_playoff(draft.name) for draft in mains)
    has_cup = any(not (_is_table(draft) or draft.may_be_casual) for draft in mains)
    for draft in mains:
        if draft.is_kind_declared or is_playoff(draft.name):
            continue
        bracket_side, _ = split_side(draft.name)
        leads_to_playoff = has_playoff and bracket_side is None and (draft.bouts or draft.is_declared)
        leads_to_cup = has_cup and _is_table(draft) and draft.bouts
        if leads_to_playoff or leads_to_cup:
            draft.kind = "qualifying"


def _gather_playoff(drafts: list[StageDraft], bouts: Sequence[Bout], declarations: Declarations) -> None:
    """Move the playoff's bouts to the main stage, where they have no stage or that of a feeder. Add it if need be."""
    played = [draft for draft in drafts if draft.kind in ("group", "qualifying") and draft.bouts]
    if not played:
        return
    unlabelled = next((draft for draft in played if not (draft.name or draft.is_declared or draft.entered)), None)
    main = max(_main_draws(drafts), key=_claim_to_be_main, default=None)
    labelled = LabelledClass(
        feeders=[
            Feeder(draft.bouts, is_group=draft.kind == "group", is_table=draft.kind == "group" or _is_table(draft))
            for draft in played
            if draft is not unlabelled
        ],
        unlabelled=unlabelled.bouts if unlabelled else [],
        playoff=main.bouts if main else [],
        expects_playoff=main is not None,
        positions={bout.id: position for position, bout in enumerate(bouts)},
        withdrawn=declarations.withdrawn,
    )
    stray_ids = stray_playoff_ids(labelled)
    if not stray_ids:
        return
    if main is None:
        main = StageDraft([None], "main")
        drafts.append(main)
    for draft in played:
        main.bouts += [bout._replace(stage=main.name) for bout in draft.bouts if bout.id in stray_ids]
        draft.bouts = [bout for bout in draft.bouts if bout.id not in stray_ids]
    if unlabelled and not (unlabelled.bouts or unlabelled.byes):
        drafts.remove(unlabelled)


def _is_table(draft: StageDraft) -> bool:
    """Return whether the stage is declared to be a table, or its label says that it is a Swiss."""
    return draft.form == "table" or says_swiss(draft.name)


def _claim_to_be_main(draft: StageDraft) -> tuple[int, ...]:
    """Return a sort key that is highest for the stage which is most surely the class's main one."""
    is_draw = not (draft.has_teams or draft.form == "free" or draft.may_be_casual)
    return is_draw, is_playoff(draft.name), says_main(draft.name), draft.has_places, len(draft.bouts)


def _drafts_to_join(mains: Sequence[StageDraft], unlabelled: StageDraft | None) -> list[StageDraft]:
    """Return the first of the main stages, with those of the others that are parts of the same draw."""
    strongest, *others = mains
    joined = [strongest]
    for draft in others:
        if strongest.has_teams or draft.has_teams:
            continue
        stands_alone = draft.may_be_casual or draft.has_places or "free" in (draft.form, strongest.form)
        is_part_of_draw = bool(draft.bouts) and not stands_alone
        is_yet_to_be_played = draft.is_declared and not (draft.bouts or draft.has_places)
        has_rival_places = draft.has_places and any(each.has_places for each in joined)
        only_describes_main = draft is unlabelled and not draft.bouts and not has_rival_places
        if is_part_of_draw or is_yet_to_be_played or only_describes_main:
            joined.append(draft)
    return joined


def _join_as_main(drafts: Sequence[StageDraft], bouts: Sequence[Bout]) -> StageDraft:
    """Return one main stage made of the drafts, with its bouts in the order that they have in `bouts`."""
    positions = {bout.id: position for position, bout in enumerate(bouts)}
    joined_bouts = [bout for draft in drafts for bout in draft.bouts]
    entered = [draft.entered for draft in drafts if draft.entered]
    return StageDraft(
        labels=[draft.labels[0] for draft in drafts if draft.bouts or draft.name] or [None],
        kind="main",
        is_kind_declared=any(draft.is_kind_declared for draft in drafts),
        form=next((draft.form for draft in drafts if draft.form), None),
        bouts=sorted(joined_bouts, key=lambda bout: positions[bout.id]),
        byes=[bye for draft in drafts for bye in draft.byes],
        entered=max(entered, key=lambda stage: bool(stage.places), default=None),
        is_declared=any(draft.is_declared for draft in drafts),
        has_ended=any(draft.has_ended for draft in drafts),
        rounds=next((draft.rounds for draft in drafts if draft.rounds), None),
        single_final=any(draft.single_final for draft in drafts),
    )
