"""An event's classes, each read from its matches and declarations, and the same as plain rows for other features."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar, get_args

from app.tournament.arranging import StageDraft, arrange
from app.tournament.bouts import Bout, Bye, has_named_rounds, players_of
from app.tournament.declarations import Declarations, DeclaredStage, EnteredStage, Entrant, Title, Withdrawal
from app.tournament.default_class import default_class
from app.tournament.drawing.play import Play
from app.tournament.drawing.reading import casual_ids, join_matches, play_of, read_drawn_class
from app.tournament.labels import StageKind, caseless_key, class_key, is_fighter, is_playoff, kind_of
from app.tournament.pairings import Pairing
from app.tournament.qualifying import FEEDER_KINDS, class_placings, is_feeder, still_in, tiers_of
from app.tournament.stage_forms.choosing import read_free_play
from app.tournament.stage_forms.knockout import outside_the_draw
from app.tournament.stage_forms.verdict import StageInput
from app.tournament.stages import LAST, NameOrder, Placing, Stage, build_stage, read_stage

DeclarationT = TypeVar("DeclarationT", Bout, EnteredStage, DeclaredStage, Entrant, Bye, Title, Withdrawal, Pairing)

_NO_DECLARATIONS = Declarations()
_KINDS_IN_ORDER = get_args(StageKind)


@dataclass(frozen=True, slots=True)
class EventClass:
    """One class of an event, with its stages and its places."""

    name: str | None
    stages: list[Stage]
    """In the order of play."""
    main: Stage | None
    placings: list[Placing]
    """Those of the main stage, and then those whom the feeders put out."""
    declarations: Declarations
    still_in: list[Placing] | None
    """Known only from a list of entrants, in a stage form that puts players out, and until it is finished."""
    is_default: bool = False
    """It has a name, and also holds what names no class."""
    play: Play | None = None
    """How it stands by its pairings, if it is drawn here."""

    @property
    def deciding(self) -> list[Stage]:
        """Return the stages whose places are the class's: the main stage, or where there is none, the groups."""
        if self.main:
            return [self.main]
        return [stage for stage in self.stages if stage.kind == "group"]

    @property
    def title(self) -> Title | None:
        """Return the title that the class is played for, if it has one."""
        return next(iter(self.declarations.titles), None)

    @property
    def players(self) -> set[int]:
        """Return the ids of whoever has played in it, or is entered for it."""
        entered = {entrant.player_id for entrant in self.declarations.entrants}
        return entered.union(*(stage.players for stage in self.stages))

    @property
    def entrants(self) -> int:
        """Return the number of entrants in the class.

        Those who only played a side event, casual matches, or doubles beside the singles, did not enter.
        """
        main = self.main
        if main and (main.has_teams or (main.entered and main.entered.entrants)):
            return main.entrants
        singles = [stage for stage in self.stages if not (stage.kind == "side" or stage.has_teams or stage.is_casual)]
        stages = singles or self.stages
        players = {placing.player_id for stage in stages for placing in stage.contestants}
        if not (main and main.verdict.is_finished):  # Once it is finished, those who have not played stayed away.
            players |= {entrant.player_id for entrant in self.declarations.entrants} - self.declarations.withdrawn
        return max([len(players), *(stage.entrants for stage in stages)])

    @property
    def knows_entrants(self) -> bool:
        """Return whether `entrants` is the size of the field, and not only the least that it can be."""
        return all(self.knows_entrants_of(stage) for stage in self.deciding)

    def knows_entrants_of(self, stage: Stage) -> bool:
        """Return whether a stage's field is known. Places alone do not tell it, nor do a few of its matches."""
        if stage.entered and stage.entered.entrants:
            return True
        if stage.is_entered and not stage.bouts and not (stage is self.main and self.declarations.entrants):
            return False
        lowest_place = max((placing.place or 0 for placing in stage.placings), default=0)
        return lowest_place <= self.entrants_of(stage)

    def is_for_entrants_only(self, stage_label: str | None) -> bool:
        """Return whether a match with this stage must be between two on the list. A side event or free play is open."""
        if not self.declarations.entrants:
            return False
        stage = self.stage_named(stage_label)
        if stage is None:
            return kind_of(stage_label) != "side"
        return stage.kind != "side" and stage.form != "free"

    def stage_named(self, name: str | None) -> Stage | None:
        """Return the stage with this name or label, in any case. Without a name, return the main stage."""
        if name is None:
            return self.main
        for stage in self.stages:
            if any(caseless_key(label) == caseless_key(name) for label in (stage.name, *stage.labels)):
                return stage
        return None

    def entrants_of(self, stage: Stage) -> int:
        """Return a stage's number of entrants. For the main stage it is that of the whole class."""
        return self.entrants if stage is self.main else stage.entrants

    def placings_in(self, stage: Stage) -> list[Placing]:
        """Return the placings to list under a stage.

        The main stage also gets those who have a place without reaching it, with their earlier wins and losses.
        """
        if stage is not self.main:
            return list(stage.placings)
        in_stage = {placing.player_id for placing in stage.placings}
        behind = [placing for placing in self.placings if placing.place and placing.player_id not in in_stage]
        return [*stage.placings, *behind]

    def bouts_of(self, player_id: int) -> list[Bout]:
        """Return a player's bouts in the feeders and the main stage, in the order of play."""
        stages = [stage for stage in self.stages if stage is self.main or is_feeder(stage)]
        return [bout for stage in stages for bout in stage.bouts_of(player_id)]


def read_classes(
    bouts: Iterable[Bout],
    declarations: Declarations = _NO_DECLARATIONS,
    *,
    is_over: bool = True,
    order: NameOrder = str,
) -> list[EventClass]:
    """Return an event's classes with their stages and places, from its bouts in the order played.

    No class means the event's only class: see `default_class`. Stages that are declared of no class hold for each class
    that has none of its own. `order` gives the sort key for names.
    """
    all_pairings, bouts = join_matches(declarations.pairings, list(bouts))
    default_name = default_class(bouts, declarations)
    default = class_key(default_name)
    names: dict[str, str | None] = {}
    bouts_by_class = _by_class(bouts, default)
    for key, own_bouts in bouts_by_class.items():
        names[key] = own_bouts[0].event_class

    entered = _by_class(declarations.entered, default)
    declared = _by_class(declarations.declared, "")
    entrants = _by_class(declarations.entrants, default)
    byes = _by_class(declarations.byes, default)
    titles = _by_class(declarations.titles, default)
    withdrawals = _by_class(declarations.withdrawals, default)
    pairings = _by_class(all_pairings, default)

    # A class without matches exists too, if anything is declared of it.
    stages_for_all = declared.get("", [])
    stages_for_one = {key: stages for key, stages in declared.items() if key}
    for by_class in (entered, entrants, byes, titles, stages_for_one):
        for key, own in by_class.items():
            names.setdefault(key, own[0].event_class)
    if stages_for_all and not names:
        names[""] = stages_for_all[0].event_class
    if default in names:
        names[default] = default_name

    classes = []
    for key, name in names.items():
        own_stages = declared.get(key, [])
        has_only_entered_results = key in entered and key not in bouts_by_class
        if not own_stages and not has_only_entered_results:
            own_stages = stages_for_all
        own_declarations = Declarations(
            entered=entered.get(key, []),
            declared=own_stages,
            entrants=entrants.get(key, []),
            byes=byes.get(key, []),
            titles=titles.get(key, []),
            withdrawals=withdrawals.get(key, []),
            pairings=pairings.get(key, []),
        )
        own_bouts = bouts_by_class.get(key, [])
        play = play_of(own_declarations)
        outside_ids = (
            casual_ids(own_declarations, play, own_bouts) if play else {bout.id for bout in own_bouts if bout.is_casual}
        )
        inside = [bout for bout in own_bouts if bout.id not in outside_ids]
        if play:
            event_class = _read_drawn_class(name, play, inside, own_declarations, is_over, order)
        else:
            event_class = _read_class(name, inside, own_declarations, is_over, order)
        outside = _stages_outside_the_draw([bout for bout in own_bouts if bout.id in outside_ids], is_over, order)
        classes.append(
            replace(event_class, stages=[*event_class.stages, *outside], is_default=bool(key) and key == default)
        )
    return classes


def _by_class(rows: Iterable[DeclarationT], default: str) -> dict[str, list[DeclarationT]]:
    """Group bouts, or one kind of declaration, by the key of their class. Those that name none get `default`."""
    grouped: dict[str, list[DeclarationT]] = defaultdict(list)
    for row in rows:
        grouped[class_key(row.event_class) or default].append(row)
    return grouped


def _stages_outside_the_draw(bouts: list[Bout], is_over: bool, order: NameOrder) -> list[Stage]:
    """Return one casual stage with the bouts that are outside the draw, or none if no bout is.

    One that names a round, and is not marked as casual, was meant for a pairing. It gets a doubt.
    """
    if not bouts:
        return []
    doubts = [outside_the_draw(bout) for bout in bouts if bout.round and not bout.is_casual]
    verdict = replace(read_free_play(StageInput(bouts, is_over=is_over)), doubts=doubts)
    return [build_stage(StageDraft([None], "side", bouts=bouts), "unclear", verdict, {}, order, is_casual=True)]


def _read_drawn_class(
    name: str | None, play: Play, bouts: Sequence[Bout], declarations: Declarations, is_over: bool, order: NameOrder
) -> EventClass:
    """Return one class that is drawn here, with its stages and places."""
    drawn = read_drawn_class(play, bouts, declarations, is_over, order)
    return EventClass(name, drawn.stages, drawn.main, drawn.placings, declarations, drawn.still_in, play=play)


def _read_class(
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
    """Return the main stage's context, saying whether it awaits a feeder's winner, or has none of their winners."""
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
    return context._replace(
        awaits_few=False,
        is_awaited=not context.is_over and not sure_to_go_on <= in_main,
        lacks_the_leaders=bool(winners) and winners.isdisjoint(in_main),
    )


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


class Appearance(NamedTuple):
    """One player in one stage, as a plain row for series, players' pages and the feed."""

    stage_order: int
    """The stage's index among all those of the event."""
    player_id: int
    event_class: str | None
    stage: str | None
    kind: StageKind
    entrants: int
    place: int | None
    wins: int
    losses: int
    team: str | None
    prize: str | None
    is_listed: bool
    """False for one who has matches in a stage whose places are those of teams."""
    is_present: bool
    """False for one who has only lost by walkover."""
    is_main: bool
    is_deciding: bool
    is_title: bool
    """A first place in the main stage of a class, or in its doubles."""
    is_finished: bool
    honour: str | None
    """The class's title, such as Norgesmester, for its winner."""
    symbol: str | None
    knows_entrants: bool = True
    """False where `entrants` is only the least that the field can be."""


def appearances_in(classes: Sequence[EventClass], *, only_named_rounds: bool = False) -> Iterator[Appearance]:
    """Yield a row for each player in each stage of an event's classes.

    With `only_named_rounds`, a stage gives places only if it has a named round, such as a final.
    """
    stages = [(event_class, stage) for event_class in classes for stage in event_class.stages]
    for stage_order, (event_class, stage) in enumerate(stages):
        gives_places = not only_named_rounds or has_named_rounds(stage.bouts)
        yield from _appearances_in_stage(event_class, stage, stage_order, gives_places)


def _appearances_in_stage(
    event_class: EventClass, stage: Stage, stage_order: int, gives_places: bool
) -> Iterator[Appearance]:
    """Yield a row for each player who has a match in the stage, or is listed under it."""
    entrants = event_class.entrants_of(stage)
    knows_entrants = event_class.knows_entrants_of(stage)
    is_main = stage is event_class.main
    is_deciding = stage in event_class.deciding
    gives_title = is_main or (stage.kind == "main" and stage.has_teams)
    wins = Counter(bout.winner_id for bout in stage.bouts)
    listed = {placing.player_id: placing for placing in event_class.placings_in(stage)}
    present = _players_present(stage)
    players = stage.players
    for player in players | listed.keys():
        placing = listed.get(player) or Placing(None, player, "", wins[player], losses=0)
        if player not in players:  # Their matches are in a feeder, and count in its row.
            placing = replace(placing, wins=0, losses=0)
        place = placing.place if gives_places else None
        title = event_class.title if is_main and place == 1 else None
        yield Appearance(
            stage_order=stage_order,
            player_id=player,
            event_class=event_class.name,
            stage=stage.name,
            kind=stage.kind,
            entrants=entrants,
            place=place,
            wins=placing.wins,
            losses=placing.losses,
            team=placing.team,
            prize=placing.prize,
            is_listed=player in listed,
            is_present=player in present,
            is_main=is_main,
            is_deciding=is_deciding,
            is_title=gives_title and place == 1,
            is_finished=stage.finished,
            honour=title.title if title else None,
            symbol=title.symbol if title else None,
            knows_entrants=knows_entrants,
        )


def _players_present(stage: Stage) -> set[int]:
    """Return those who turned up: whoever has won a match, has lost one that was played, or has an entered place."""
    present = {bout.winner_id for bout in stage.bouts}
    present |= {bout.loser_id for bout in stage.bouts if not bout.is_walkover}
    if stage.entered:
        present |= {entry.player_id for entry in stage.entered.places}
    return present
