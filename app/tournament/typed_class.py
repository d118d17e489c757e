"""The stages and places of a class that is not drawn here. They are worked out from its matches and their labels."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import get_args

from app.tournament.arranging import StageDraft, arrange
from app.tournament.bouts import Bout, has_named_rounds, players_of
from app.tournament.classes import EventClass
from app.tournament.declarations import Declarations
from app.tournament.labels import StageKind, is_fighter, is_playoff
from app.tournament.qualifying import FEEDER_KINDS, class_placings, is_feeder, still_in, tiers_of
from app.tournament.stage_forms.verdict import StageInput
from app.tournament.stages import LAST, NameOrder, Stage, read_stage

_KINDS_IN_ORDER = get_args(StageKind)


def read_typed_class(
    name: str | None, bouts: Sequence[Bout], declarations: Declarations, is_over: bool, order: NameOrder
) -> EventClass:
    """Return one class with its stages and places, from its own bouts and declarations."""
    drafts, main_draft = arrange(bouts, declarations)
    have_played = players_of(bouts)
    stayed_away = declarations.withdrawn - have_played
    entrants = {each.player_id: each.name for each in declarations.entrants if each.player_id not in stayed_away}
    context = _context_of_class(declarations, len(entrants.keys() - have_played), len(have_played), is_over)
    stages = _read_stages(drafts, main_draft, None, entrants, context, order)

    # Only now can it be seen whether matches without labels fit in. If they do not, the class is read again.
    casual = next((draft for draft in drafts if _is_casual(draft, main_draft, stages, context)), None)
    if casual:
        if casual is main_draft:
            main_draft = None
        stages = _read_stages(drafts, main_draft, casual, entrants, context, order)

    main = stages[main_draft] if main_draft else None
    in_order = _sort_stages(list(stages.values()), main, bouts, order)
    tiers = tiers_of([stage for stage in in_order if is_feeder(stage)])
    placings = class_placings(main, tiers, entrants, order)
    remaining = None
    if entrants:
        staying = [placing for placing in placings if placing.player_id not in declarations.withdrawn]
        remaining = still_in(main, tiers, staying)
    return EventClass(name, in_order, main, placings, declarations, remaining)


def _context_of_class(declarations: Declarations, absent: int, present: int, is_over: bool) -> StageInput:
    """Return what every stage of a class needs to know of it. `absent` entrants have neither played nor withdrawn.

    After the event a few have merely stayed away. But with many, a half of the draw may be missing.
    """
    are_few = 2 * absent < present
    return StageInput(
        [],
        is_over=is_over,
        is_awaited=bool(absent) and not (is_over and are_few),
        awaits_few=are_few,
        withdrawn=declarations.withdrawn,
        listed=frozenset(entrant.player_id for entrant in declarations.entrants),
    )


def _read_stages(
    drafts: Sequence[StageDraft],
    main: StageDraft | None,
    casual: StageDraft | None,
    entrants: dict[int, str],
    context: StageInput,
    order: NameOrder,
) -> dict[StageDraft, Stage]:
    """Return the stage for each draft. The feeders are read first, then the main stage, and then the others."""
    stages = {}
    in_main = players_of(main.bouts) if main else set()
    for draft in drafts:
        if draft is not main and draft.kind in FEEDER_KINDS:
            is_closed = _is_closed_by_main(draft, main)
            own_context = context._replace(is_closed=is_closed, withdrawn=context.withdrawn - in_main)
            stages[draft] = read_stage(draft, own_context, {}, order, is_casual=draft is casual)
    feeders = [stage for stage in stages.values() if is_feeder(stage)]
    if main:
        main_context = context
        if any(feeder.bouts for feeder in feeders):
            main_context = _context_after_feeders(context, main, feeders)
        starters = {} if feeders else entrants
        stages[main] = read_stage(main, main_context, starters, order, is_casual=False)

    sources = [stages[main]] if main and (main.bouts or main.has_places) else feeders
    for draft in drafts:
        if draft not in stages:
            is_awaited = draft.kind == "consolation" and _may_anyone_drop_in(draft, sources, context)
            own_context = StageInput([], is_over=context.is_over, is_awaited=is_awaited, withdrawn=context.withdrawn)
            stages[draft] = read_stage(draft, own_context, {}, order, is_casual=draft is casual)
    return stages


def _may_anyone_drop_in(consolation: StageDraft, sources: Sequence[Stage], context: StageInput) -> bool:
    """Return whether a consolation may get more players from the main stage, or from the feeders if that has not begun.

    It may while such a stage goes on. Until the event is over, it also waits for everyone who went out no later than
    one of its players did.
    """
    joined = players_of(consolation.bouts)
    for source in sources:
        if source.bouts and not source.finished and (source.verdict.out is not None or not context.is_over):
            return True
        if context.is_over:
            continue
        places = {placing.player_id: placing.place for placing in source.placings if placing.place}
        best = min((place for player, place in places.items() if player in joined), default=LAST)
        due = {player for player, place in places.items() if place >= best}
        if due - joined - context.withdrawn:
            return True
    return False


def _is_closed_by_main(feeder: StageDraft, main: StageDraft | None) -> bool:
    """Return whether a feeder must be over, because the main stage has begun.

    A Fighter may be played beside the main stage. So it is closed only if the host has declared it, or the main stage
    is a playoff.
    """
    if main is None or not (main.bouts or main.has_places):
        return False
    return not is_fighter(feeder.name) or feeder.is_declared or is_playoff(main.name)


def _context_after_feeders(context: StageInput, main: StageDraft, feeders: Sequence[Stage]) -> StageInput:
    """Return the main stage's context, saying whether it awaits a feeder's winner, and whether it may not decide."""
    in_main = players_of(main.bouts)
    winners: set[int] = set()
    sure_to_go_on: set[int] = set()
    for feeder in feeders:
        if not feeder.finished:
            continue
        own_winners = {placing.player_id for placing in feeder.winners} - (context.withdrawn - in_main)
        winners |= own_winners
        if feeder.verdict.out is not None or len(own_winners) == 1:  # Not all who share the top of a table need go on.
            sure_to_go_on |= own_winners
    lacks_the_leaders = bool(winners) and winners.isdisjoint(in_main)
    return context._replace(
        awaits_few=False,
        is_awaited=not context.is_over and not sure_to_go_on <= in_main,
        may_not_decide=lacks_the_leaders or _is_no_playoff_of_the_groups(main, feeders),
    )


def _is_no_playoff_of_the_groups(main: StageDraft, feeders: Sequence[Stage]) -> bool:
    """Return whether a main stage seems not to follow from the groups, and no label or round says that it does.

    It does not if it stays within one of several groups, or if it has all their players and was entered before them.
    """
    groups = [feeder for feeder in feeders if feeder.kind == "group" and feeder.bouts]
    if not (groups and main.bouts) or is_playoff(main.name) or has_named_rounds(main.bouts):
        return False
    in_main = players_of(main.bouts)
    if len(groups) > 1 and any(in_main <= group.players for group in groups):
        return True
    in_groups = [bout for group in groups for bout in group.bouts]
    came_first = max(map(_when_entered, main.bouts)) < min(map(_when_entered, in_groups))
    return came_first and players_of(in_groups) <= in_main


def _when_entered(bout: Bout) -> tuple[date, int]:
    """Return a key that sorts bouts by their day, and then as they were entered."""
    return bout.played_on, bout.id


def _is_casual(
    draft: StageDraft, main: StageDraft | None, stages: dict[StageDraft, Stage], context: StageInput
) -> bool:
    """Return whether a draft is matches without any label, which have no part in the class's draw."""
    if not draft.may_be_casual:
        return False
    if draft is main:
        groups = [stage for stage in stages.values() if stage.kind == "group"]
        return bool(groups) and not _is_playoff_of(stages[draft], groups, context.withdrawn)
    return main is None or not _is_qualifying_for(stages[draft], main)


def _is_playoff_of(stage: Stage, groups: Sequence[Stage], withdrawn: frozenset[int]) -> bool:
    """Return whether a stage without labels is the playoff of the groups.

    It is if it is declared as anything but a table, or is a knockout among their players that has all their winners.
    """
    if stage.is_declared and stage.form != "table":
        return True
    group_winners = {placing.player_id for group in groups for placing in group.winners} - withdrawn
    group_players = {player for group in groups for player in group.players}
    return stage.form == "knockout" and group_winners <= stage.players <= group_players


def _is_qualifying_for(stage: Stage, main: StageDraft) -> bool:
    """Return whether a stage without labels is the main stage's qualifying: a sound draw with all of its players."""
    is_sound = stage.verdict.is_proved or stage.is_declared
    return stage.kind == "qualifying" and is_sound and players_of(main.bouts) <= stage.players


def _sort_stages(stages: Sequence[Stage], main: Stage | None, bouts: Sequence[Bout], order: NameOrder) -> list[Stage]:
    """Return the stages in the order of play: by kind, with the main one first among its kind, and casual play last."""
    positions = {bout.id: position for position, bout in enumerate(bouts)}

    def sort_key(stage: Stage) -> tuple[object, ...]:
        """Sort by kind and then by name. Qualifying stages go by which follows which before their names."""
        among_qualifying: tuple[int, ...] = ()
        if stage.kind == "qualifying":
            first_bout = positions[stage.bouts[0].id] if stage.bouts else LAST
            among_qualifying = (is_fighter(stage.name), _takes_losers(stage, stages), first_bout)
        kind = _KINDS_IN_ORDER.index(stage.kind)
        return stage.is_casual, kind, stage is not main, among_qualifying, order(stage.name or "")

    return sorted(stages, key=sort_key)


def _takes_losers(stage: Stage, stages: Iterable[Stage]) -> bool:
    """Return whether all the stage's players were put out of another qualifying stage, which it then follows."""
    others = (other for other in stages if other is not stage and other.kind == "qualifying")
    return any(other.verdict.out and stage.players <= other.verdict.out for other in others)
