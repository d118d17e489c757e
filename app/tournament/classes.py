"""An event's classes. Each has the places of its main stage, and then those whom the qualifying put out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from app.tournament.arranging import Part, arrange
from app.tournament.bouts import Bout, players_of
from app.tournament.forms.verdict import Play
from app.tournament.labels import StageKind, is_playoff, key_of, kind_of
from app.tournament.places import followed_by, ranked
from app.tournament.said import Said, Title
from app.tournament.stages import LAST, NameOrder, Placing, Stage, read_stage, with_prizes

_NOTHING = Said()
_FEEDING = ("group", "qualifying")


@dataclass(frozen=True, slots=True)
class EventClass:
    name: str | None
    stages: list[Stage]
    """In the order of play."""
    main: Stage | None
    placings: list[Placing]
    said: Said
    still_in: list[Placing] | None
    """Known only from a list of entrants, in a form that puts players out, and until it is finished."""

    @property
    def deciding(self) -> list[Stage]:
        """The main stage. Where there is none, each group's places stand."""
        return [self.main] if self.main else [stage for stage in self.stages if stage.kind == "group"]

    @property
    def title(self) -> Title | None:
        return next(iter(self.said.titles), None)

    @property
    def players(self) -> set[int]:
        """Whoever has played in it, or is entered for it."""
        return {each.player_id for each in self.said.entrants}.union(*(stage.players for stage in self.stages))

    @property
    def entrants(self) -> int:
        """Those who only played a side event, casual matches, or doubles beside the singles, did not enter."""
        if self.main and (self.main.has_teams or (self.main.entered and self.main.entered.entrants)):
            return self.main.entrants
        stages = [x for x in self.stages if not (x.kind == "side" or x.has_teams or x.is_casual)] or self.stages
        known = {x.player_id for x in self.said.entrants} | {x.player_id for s in stages for x in s.contestants}
        return max(len(known), *(each.entrants for each in stages), 0)

    def stage_named(self, name: str | None) -> Stage | None:
        """Without a name, the main stage."""
        if name is None:
            return self.main
        return next((x for x in self.stages if key_of(name) in map(key_of, (x.name, *x.labels))), None)

    def entrants_of(self, stage: Stage) -> int:
        return self.entrants if stage is self.main else stage.entrants

    def placings_in(self, stage: Stage) -> list[Placing]:
        """For a list by stage: the main one also has those who did not reach it, without their earlier matches."""
        own = {each.player_id for each in stage.placings}
        others = [x for x in self.placings if x.place and x.player_id not in own] if stage is self.main else []
        return [*stage.placings, *(replace(each, wins=0, losses=0) for each in others)]

    def way_of(self, player_id: int) -> list[Bout]:
        stages = (each for each in self.stages if each is self.main or _is_feeder(each))
        return [bout for each in stages for bout in each.way_of(player_id)]


def read_classes(
    bouts: Iterable[Bout], said: Said = _NOTHING, *, is_over: bool = True, order: NameOrder = str
) -> list[EventClass]:
    """The bouts stand in the order played. What is said of no class means the only one, unless it has its own."""
    names: dict[str, str | None] = {}
    played = defaultdict(list)
    for bout in bouts:
        names.setdefault(key := key_of(bout.event_class), bout.event_class)
        played[key].append(bout)
    by_class: list[dict[str, list[Any]]] = [defaultdict(list) for _ in said]
    for own, things in zip(by_class, list[Any](said), strict=True):
        for each in things:
            own[key_of(each.event_class)].append(each)
        if len(played) == 1 and "" in own and (only := next(iter(played))) not in own:
            own[only] = own.pop("")
    declared = by_class[Said._fields.index("declared")]
    for own in sorted(by_class, key=lambda each: each is declared):
        for key, things in sorted(own.items(), key=lambda each: own is declared and not each[0]):
            if key or not (names and own is declared):
                names.setdefault(key, things[0].event_class)
    found = []
    for key, name in names.items():
        its = Said(*(own.get(key, []) for own in by_class))
        its = its if its.declared or (its.entered and not played[key]) else its._replace(declared=declared[""])
        found.append(_read_class(name, played[key], its, is_over, order))
    return found


def _is_feeder(stage: Stage) -> bool:
    return stage.kind in _FEEDING and not stage.is_casual


def _read_class(name: str | None, bouts: Sequence[Bout], said: Said, is_over: bool, order: NameOrder) -> EventClass:
    parts, main_part = arrange(bouts, said)
    listed, has_feeders = {x.player_id: x.name for x in said.entrants}, any(x.kind in _FEEDING for x in parts)
    is_awaited = not is_over and not listed.keys() <= players_of(bouts)

    def read(part: Part, *, is_casual: bool = False) -> Stage:
        has_begun = main_part is not None and bool(main_part.bouts or main_part.has_places)
        follows = kind_of(part.name) != "qualifying" or (main_part and is_playoff(main_part.name)) or part.is_declared
        is_closed = part.kind in _FEEDING and has_begun and bool(follows)
        awaits = is_awaited and (part.kind in _FEEDING or (part is main_part and not has_feeders))
        play = Play([], is_over=is_over, is_closed=is_closed, is_awaited=awaits)
        return read_stage(
            part, play, listed if part is main_part and not has_feeders else {}, order, is_casual=is_casual
        )

    stages = {part: read(part) for part in parts}
    if bare := next((x for x in parts if x.may_be_casual and not _belongs(x, main_part, stages)), None):
        main_part = None if bare is main_part else main_part
        stages = {part: read(part, is_casual=part is bare) for part in parts}
    main, first_played = stages.get(main_part) if main_part else None, {x.id: n for n, x in enumerate(bouts)}

    def position(stage: Stage) -> tuple[object, ...]:
        first = first_played[stage.bouts[0].id] if stage.bouts else LAST
        within = (kind_of(stage.name) == "qualifying", first) if stage.kind == "qualifying" else ()
        return (
            stage.is_casual,
            get_args(StageKind).index(stage.kind),
            stage is not main,
            within,
            order(stage.name or ""),
        )

    in_order = sorted(stages.values(), key=position)
    tiers = _tiers([each for each in in_order if _is_feeder(each)])
    placings = _placings(main, tiers, listed, order)
    return EventClass(name, in_order, main, placings, said, _still_in(main, tiers, placings) if listed else None)


def _belongs(bare: Part, main: Part | None, stages: dict[Part, Stage]) -> bool:
    """Whether matches without any label are the qualifying of the playoff, or the playoff of the groups."""
    own, groups = stages[bare], [each for each in stages.values() if each.kind == "group"]
    if bare is not main:
        is_proved = bare.kind == "qualifying" and (own.verdict.is_proved or own.is_declared)
        return is_proved and main is not None and players_of(main.bouts) <= own.players
    winners = {each.player_id for group in groups for each in group.winners}
    return not groups or own.is_declared or (own.form == "knockout" and winners <= own.players)


def _tiers(feeders: Sequence[Stage]) -> list[list[Stage]]:
    """Stages that are played side by side are one tier. One that takes players from another comes after it."""
    tiers: list[list[Stage]] = []
    seen: set[int] = set()
    for stage in feeders:
        if not tiers or (stage.kind == "qualifying" and (not stage.bouts or not seen.isdisjoint(stage.players))):
            tiers.append([])
            seen.clear()
        tiers[-1].append(stage)
        seen |= stage.players
    return tiers


def _merits(tiers: Sequence[Sequence[Stage]]) -> Iterator[tuple[int, tuple[int, int], bool]]:
    """Each player's tier and how far they got in it, and whether that is certain. The last tier comes last."""
    for n, tier in enumerate(tiers):
        is_known = not any(stage.is_unclear for later in tiers[n:] for stage in later)
        for stage in tier:
            places = {x.player_id: x.place or stage.verdict.standing.get(x.player_id, LAST) for x in stage.contestants}
            if stage.verdict.out is not None:  # By the round of the last loss, whatever the size of the draw.
                steps = ranked({place: place for place in places.values()})
                places = {player: steps[place] for player, place in places.items()}
            for each in stage.contestants:
                yield each.player_id, (-n, places[each.player_id]), is_known and bool(each.place)


def _placings(main: Stage | None, tiers: list[list[Stage]], listed: dict[int, str], order: NameOrder) -> list[Placing]:
    earlier = [each for tier in tiers for stage in tier for each in stage.contestants]
    if main is None:
        groups = [each for tier in tiers for stage in tier if stage.kind == "group" for each in stage.placings]
        found = sorted(groups, key=lambda each: each.place or LAST)
    else:
        own, merits = {each.player_id: each for each in main.contestants}, {x[0]: x[1:] for x in _merits(tiers)}
        decided = {player: each.place for player, each in own.items() if each.place}
        is_decided = main.finished and 1 in decided.values() and len(decided) == len(own)
        places = followed_by(decided, {player: merit for player, (merit, _) in merits.items()})
        wins, losses = Counter[int](), Counter[int]()
        for each in earlier:
            wins[each.player_id] += each.wins
            losses[each.player_id] += each.losses
        names = {each.player_id: each.name for each in earlier if each.player_id not in own and not main.has_teams}
        others = [
            Placing(places[x] if is_decided and merits[x][1] else None, x, names[x], wins[x], losses[x])
            for x in sorted(names, key=lambda player: (places[player], order(names[player]), player))
        ]
        found = [*own.values(), *with_prizes(others, main.entered.prizes if main.entered else ())]
    known = {each.player_id for each in found}
    waiting = () if main and main.finished else sorted(listed.keys() - known, key=lambda x: (order(listed[x]), x))
    return [*found, *(Placing(None, player, listed[player], 0, 0) for player in waiting)]


def _still_in(main: Stage | None, tiers: list[list[Stage]], placings: list[Placing]) -> list[Placing] | None:
    if main is None or main.finished:
        return None
    outs = [main.verdict.out, *(x.verdict.out for t in tiers[-1:] for x in t)]
    if None in outs:
        return None
    out = (outs[0] or set()) | (set[int]().union(*filter(None, outs[1:])) - players_of(main.bouts))
    return [each for each in placings if each.player_id not in out]
