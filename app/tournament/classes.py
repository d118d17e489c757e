"""An event's classes, each read from its matches and declarations, and the same as plain rows for other features."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar, get_args

from app.tournament.arranging import StageDraft, arrange
from app.tournament.bouts import Bout, Bye, has_named_rounds, players_of
from app.tournament.declarations import Declarations, DeclaredStage, EnteredStage, Entrant, Title, Withdrawal
from app.tournament.drawing.play import Play
from app.tournament.drawing.reading import join_matches, play_of, read_drawn_class
from app.tournament.labels import StageKind, caseless_key, is_playoff, kind_of
from app.tournament.pairings import Pairing
from app.tournament.qualifying import FEEDER_KINDS, class_placings, is_feeder, still_in, tiers_of
from app.tournament.stage_forms.verdict import StageInput
from app.tournament.stages import LAST, NameOrder, Placing, Stage, read_stage

DeclarationT = TypeVar("DeclarationT", EnteredStage, DeclaredStage, Entrant, Bye, Title, Withdrawal, Pairing)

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
            players |= {entrant.player_id for entrant in self.declarations.entrants}
        return max([len(players), *(stage.entrants for stage in stages)])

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

    What is declared of no class means the only class that is played, unless that has its own. Stages that are declared
    of no class also hold for each of several classes that has none. `order` gives the sort key for names.
    """
    all_pairings, bouts = join_matches(declarations.pairings, list(bouts))
    names: dict[str, str | None] = {}
    bouts_by_class: dict[str, list[Bout]] = {}
    for bout in bouts:
        key = caseless_key(bout.event_class)
        names.setdefault(key, bout.event_class)
        bouts_by_class.setdefault(key, []).append(bout)

    played_classes = list(bouts_by_class)
    entered = _by_class(declarations.entered, played_classes)
    declared = _by_class(declarations.declared, played_classes)
    entrants = _by_class(declarations.entrants, played_classes)
    byes = _by_class(declarations.byes, played_classes)
    titles = _by_class(declarations.titles, played_classes)
    withdrawals = _by_class(declarations.withdrawals, played_classes)
    pairings = _by_class(all_pairings, played_classes)

    # A class without matches exists too, if anything is declared of it.
    stages_for_all = declared.get("", [])
    stages_for_one = {key: stages for key, stages in declared.items() if key}
    for by_class in (entered, entrants, byes, titles, stages_for_one):
        for key, own in by_class.items():
            names.setdefault(key, own[0].event_class)
    if stages_for_all and not names:
        names[""] = stages_for_all[0].event_class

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
        classes.append(_read_class(name, bouts_by_class.get(key, []), own_declarations, is_over, order))
    return classes


def _by_class(declarations: Iterable[DeclarationT], played_classes: Sequence[str]) -> dict[str, list[DeclarationT]]:
    """Group one kind of declaration by its class in lower case.

    If only one class is played, and it has none of its own, it gets those that name no class.
    """
    grouped: dict[str, list[DeclarationT]] = defaultdict(list)
    for declaration in declarations:
        grouped[caseless_key(declaration.event_class)].append(declaration)
    if len(played_classes) == 1 and "" in grouped and played_classes[0] not in grouped:
        grouped[played_classes[0]] = grouped.pop("")
    return grouped


def _read_class(
    name: str | None, bouts: Sequence[Bout], declarations: Declarations, is_over: bool, order: NameOrder
) -> EventClass:
    """Return one class with its stages and places, from its own bouts and declarations."""
    if play := play_of(declarations):
        drawn = read_drawn_class(play, bouts, declarations, is_over, order)
        return EventClass(name, drawn.stages, drawn.main, drawn.placings, declarations, drawn.still_in, play=play)

    drafts, main_draft = arrange(bouts, declarations)
    entrants = {entrant.player_id: entrant.name for entrant in declarations.entrants}
    context = StageInput([], is_over=is_over, is_awaited=_awaits_entrants(entrants, bouts, is_over))
    stages = _read_stages(drafts, main_draft, None, entrants, context, order)

    # Only now can it be seen whether matches without labels fit in. If they do not, the class is read again.
    casual = next((draft for draft in drafts if _is_casual(draft, main_draft, stages)), None)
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
        remaining = still_in(main, tiers, placings)
    return EventClass(name, in_order, main, placings, declarations, remaining)


def _awaits_entrants(entrants: Mapping[int, str], bouts: Sequence[Bout], is_over: bool) -> bool:
    """Return whether entrants who have not played keep the class from ending by itself.

    After the event a few have merely stayed away. But with many, a half of the draw may be missing.
    """
    have_played = players_of(bouts)
    absent = len(entrants.keys() - have_played)
    if not absent:
        return False
    return not is_over or 2 * absent >= len(have_played)


def _read_stages(
    drafts: Sequence[StageDraft],
    main: StageDraft | None,
    casual: StageDraft | None,
    entrants: dict[int, str],
    context: StageInput,
    order: NameOrder,
) -> dict[StageDraft, Stage]:
    """Return the stage for each draft. The main one is read last, since it waits for the winners of its feeders."""
    stages = {}
    for draft in drafts:
        if draft is main:
            continue
        if draft.kind in FEEDER_KINDS:
            own_context = context._replace(is_closed=_is_closed_by_main(draft, main))
        else:
            own_context = StageInput([], is_over=context.is_over)
        stages[draft] = read_stage(draft, own_context, {}, order, is_casual=draft is casual)
    if main:
        feeders = [stage for stage in stages.values() if is_feeder(stage)]
        if any(feeder.bouts for feeder in feeders):
            context = _context_after_feeders(context, main, feeders)
        starters = {} if feeders else entrants
        stages[main] = read_stage(main, context, starters, order, is_casual=False)
    return stages


def _is_closed_by_main(feeder: StageDraft, main: StageDraft | None) -> bool:
    """Return whether a feeder must be over, because the main stage has begun.

    One whose label makes it a qualifying stage, as Fighter does, may be played beside the main stage. So it is closed
    only if the host has declared it, or the main stage is a playoff.
    """
    if main is None or not (main.bouts or main.has_places):
        return False
    return kind_of(feeder.name) != "qualifying" or feeder.is_declared or is_playoff(main.name)


def _context_after_feeders(context: StageInput, main: StageDraft, feeders: Sequence[Stage]) -> StageInput:
    """Return the main stage's context, saying whether it awaits a feeder's winner, or has none of their winners."""
    winners: set[int] = set()
    sure_to_go_on: set[int] = set()
    for feeder in feeders:
        if not feeder.finished:
            continue
        own_winners = {placing.player_id for placing in feeder.winners}
        winners |= own_winners
        if feeder.verdict.out is not None or len(own_winners) == 1:  # Not all who share the top of a table need go on.
            sure_to_go_on |= own_winners
    in_main = players_of(main.bouts)
    return context._replace(
        is_awaited=not context.is_over and not sure_to_go_on <= in_main,
        lacks_the_leaders=bool(winners) and winners.isdisjoint(in_main),
    )


def _is_casual(draft: StageDraft, main: StageDraft | None, stages: dict[StageDraft, Stage]) -> bool:
    """Return whether a draft is matches without any label, which have no part in the class's draw."""
    if not draft.may_be_casual:
        return False
    if draft is main:
        groups = [stage for stage in stages.values() if stage.kind == "group"]
        return bool(groups) and not _is_playoff_of(stages[draft], groups)
    return main is None or not _is_qualifying_for(stages[draft], main)


def _is_playoff_of(stage: Stage, groups: Sequence[Stage]) -> bool:
    """Return whether a stage without labels is the playoff of the groups.

    It is if it is declared as anything but a table, or is a knockout among their players that has all their winners.
    """
    if stage.is_declared and stage.form != "table":
        return True
    group_winners = {placing.player_id for group in groups for placing in group.winners}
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
            among_qualifying = (kind_of(stage.name) == "qualifying", _takes_losers(stage, stages), first_bout)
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
        )


def _players_present(stage: Stage) -> set[int]:
    """Return those who turned up: whoever has won a match, has lost one that was played, or has an entered place."""
    present = {bout.winner_id for bout in stage.bouts}
    present |= {bout.loser_id for bout in stage.bouts if not bout.is_walkover}
    if stage.entered:
        present |= {entry.player_id for entry in stage.entered.places}
    return present
