"""An event's classes. Each has the places of its main stage, and then those whom the qualifying put out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

from app.tournament.arranging import StageDraft, arrange
from app.tournament.bouts import Bout, players_of
from app.tournament.declarations import Declarations, Title
from app.tournament.labels import StageKind, caseless_key, is_playoff, kind_of
from app.tournament.qualifying import FEEDING, class_placings, is_feeder, still_in, tiers_of
from app.tournament.stage_forms.knockout import has_named_rounds
from app.tournament.stage_forms.verdict import StageInput
from app.tournament.stages import LAST, NameOrder, Placing, Stage, read_stage

_NOTHING = Declarations()


@dataclass(frozen=True, slots=True)
class EventClass:
    name: str | None
    stages: list[Stage]
    """In the order of play."""
    main: Stage | None
    placings: list[Placing]
    declarations: Declarations
    still_in: list[Placing] | None
    """Known only from a list of entrants, in a form that puts players out, and until it is finished."""

    @property
    def deciding(self) -> list[Stage]:
        """The main stage. Where there is none, each group's places stand."""
        return [self.main] if self.main else [stage for stage in self.stages if stage.kind == "group"]

    @property
    def title(self) -> Title | None:
        return next(iter(self.declarations.titles), None)

    @property
    def players(self) -> set[int]:
        """Whoever has played in it, or is entered for it."""
        return {each.player_id for each in self.declarations.entrants}.union(*(stage.players for stage in self.stages))

    @property
    def entrants(self) -> int:
        """Those who only played a side event, casual matches, or doubles beside the singles, did not enter."""
        if self.main and (self.main.has_teams or (self.main.entered and self.main.entered.entrants)):
            return self.main.entrants
        stages = [x for x in self.stages if not (x.kind == "side" or x.has_teams or x.is_casual)] or self.stages
        listed = (
            () if self.main and self.main.verdict.is_finished else self.declarations.entrants
        )  # The rest stayed away.
        known = {x.player_id for x in listed} | {x.player_id for s in stages for x in s.contestants}
        return max(len(known), *(each.entrants for each in stages), 0)

    def stage_named(self, name: str | None) -> Stage | None:
        """Without a name, the main stage."""
        if name is None:
            return self.main
        return next((x for x in self.stages if caseless_key(name) in map(caseless_key, (x.name, *x.labels))), None)

    def entrants_of(self, stage: Stage) -> int:
        return self.entrants if stage is self.main else stage.entrants

    def placings_in(self, stage: Stage) -> list[Placing]:
        """For a list by stage: the main one also has those who did not reach it, with their earlier matches."""
        own = {each.player_id for each in stage.placings}
        others = [x for x in self.placings if x.place and x.player_id not in own] if stage is self.main else []
        return [*stage.placings, *others]

    def bouts_of(self, player_id: int) -> list[Bout]:
        stages = (each for each in self.stages if each is self.main or is_feeder(each))
        return [bout for each in stages for bout in each.bouts_of(player_id)]


def read_classes(
    bouts: Iterable[Bout], said: Declarations = _NOTHING, *, is_over: bool = True, order: NameOrder = str
) -> list[EventClass]:
    """The bouts stand in the order played. What is said of no class means the only one, unless it has its own."""
    names: dict[str, str | None] = {}
    played = defaultdict(list)
    for bout in bouts:
        names.setdefault(key := caseless_key(bout.event_class), bout.event_class)
        played[key].append(bout)
    by_class: list[dict[str, list[Any]]] = [defaultdict(list) for _ in said]
    for own, things in zip(by_class, list[Any](said), strict=True):
        for each in things:
            own[caseless_key(each.event_class)].append(each)
        if len(played) == 1 and "" in own and (only := next(iter(played))) not in own:
            own[only] = own.pop("")
    declared = by_class[Declarations._fields.index("declared")]
    for own in sorted(by_class, key=lambda each: each is declared):
        for key, things in sorted(own.items(), key=lambda each: own is declared and not each[0]):
            if key or not (names and own is declared):
                names.setdefault(key, things[0].event_class)
    found = []
    for key, name in names.items():
        its = Declarations(*(own.get(key, []) for own in by_class))
        its = its if its.declared or (its.entered and not played[key]) else its._replace(declared=declared[""])
        found.append(_read_class(name, played[key], its, is_over, order))
    return found


def _read_class(
    name: str | None, bouts: Sequence[Bout], said: Declarations, is_over: bool, order: NameOrder
) -> EventClass:
    parts, main_part = arrange(bouts, said)
    listed, played = {x.player_id: x.name for x in said.entrants}, players_of(bouts)
    absent = len(listed.keys() - played)
    # Afterwards a few have stayed away, but with so many, a half of the draw may be missing.
    play = StageInput([], is_over=is_over, is_awaited=absent > 0 and (not is_over or 2 * absent >= len(played)))
    stages = _read_stages(parts, main_part, None, listed, play, order)
    if bare := next((x for x in parts if x.may_be_casual and not _belongs(x, main_part, stages)), None):
        stages = _read_stages(parts, main_part := None if bare is main_part else main_part, bare, listed, play, order)
    main, first_played = stages.get(main_part) if main_part else None, {x.id: n for n, x in enumerate(bouts)}

    def position(stage: Stage) -> tuple[object, ...]:
        first = first_played[stage.bouts[0].id] if stage.bouts else LAST
        within = (
            (kind_of(stage.name) == "qualifying", _takes_losers(stage, stages.values()), first)
            if stage.kind == "qualifying"
            else ()
        )
        kind = get_args(StageKind).index(stage.kind)
        return stage.is_casual, kind, stage is not main, within, order(stage.name or "")

    in_order = sorted(stages.values(), key=position)
    tiers = tiers_of([each for each in in_order if is_feeder(each)])
    placings = class_placings(main, tiers, listed, order)
    return EventClass(name, in_order, main, placings, said, still_in(main, tiers, placings) if listed else None)


def _takes_losers(stage: Stage, stages: Iterable[Stage]) -> bool:
    """Whether all its players were put out of another qualifying stage, which it then follows."""
    outs = (each.verdict.out for each in stages if each is not stage and each.kind == "qualifying")
    return any(out and stage.players <= out for out in outs)


def _read_stages(
    parts: Sequence[StageDraft],
    main: StageDraft | None,
    casual: StageDraft | None,
    listed: dict[int, str],
    play: StageInput,
    order: NameOrder,
) -> dict[StageDraft, Stage]:
    """The main stage comes last, since it waits for the winners of those that lead to it."""
    found, has_begun = {}, main is not None and bool(main.bouts or main.has_places)
    for part in (each for each in parts if each is not main):
        leads_on = kind_of(part.name) != "qualifying" or part.is_declared or bool(main and is_playoff(main.name))
        own = (
            play._replace(is_closed=has_begun and leads_on)
            if part.kind in FEEDING
            else StageInput([], is_over=play.is_over)
        )
        found[part] = read_stage(part, own, {}, order, is_casual=part is casual)
    if main and any(is_feeder(each) and each.bouts for each in found.values()):
        through = [each for each in found.values() if is_feeder(each) and each.finished]
        leaders, there = {x.player_id for each in through for x in each.winners}, players_of(main.bouts)
        due = {x.player_id for s in through for x in s.winners if s.verdict.out is not None or len(s.winners) == 1}
        is_awaited = not play.is_over and not due <= there
        play = play._replace(is_awaited=is_awaited, lacks_the_leaders=bool(leaders) and leaders.isdisjoint(there))
    if main:
        has_feeders = any(map(is_feeder, found.values()))
        found[main] = read_stage(main, play, {} if has_feeders else listed, order, is_casual=False)
    return found


def _belongs(bare: StageDraft, main: StageDraft | None, stages: dict[StageDraft, Stage]) -> bool:
    """Whether matches without any label are the qualifying of the playoff, or the playoff of the groups."""
    own, groups = stages[bare], [each for each in stages.values() if each.kind == "group"]
    if bare is not main:
        is_proved = bare.kind == "qualifying" and (own.verdict.is_proved or own.is_declared)
        return is_proved and main is not None and players_of(main.bouts) <= own.players
    winners = {each.player_id for group in groups for each in group.winners}
    is_theirs = winners <= own.players <= {player for group in groups for player in group.players}
    return not groups or (own.is_declared and own.form != "table") or (own.form == "knockout" and is_theirs)


class Appearance(NamedTuple):
    stage_order: int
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
    for order, (each, stage) in enumerate((one, its) for one in classes for its in one.stages):
        about = each.name, stage.name, stage.kind, each.entrants_of(stage)
        is_main, is_deciding = stage is each.main, stage in each.deciding
        gives_title = is_main or (stage.kind == "main" and stage.has_teams)
        gives_places = not only_named_rounds or has_named_rounds(stage.bouts)
        wins, listed = Counter(x.winner_id for x in stage.bouts), {x.player_id: x for x in each.placings_in(stage)}
        present = {
            *wins,
            *(x.loser_id for x in stage.bouts if not x.is_walkover),
            *(x.player_id for x in (stage.entered.places if stage.entered else ())),
        }
        players = stage.players
        for player in players | listed.keys():
            own = listed.get(player) or Placing(None, player, "", wins[player], 0)
            own = own if player in players else replace(own, wins=0, losses=0)
            place = own.place if gives_places else None
            yield Appearance(
                *(order, player, *about, place, own.wins, own.losses, own.team, own.prize),
                *(
                    player in listed,
                    player in present,
                    is_main,
                    is_deciding,
                    gives_title and place == 1,
                    stage.finished,
                ),
                *(each.title[1:] if each.title and is_main and place == 1 else (None, None)),
            )
