"""An event's classes and stages, with the places that follow from the matches or that an organiser has entered."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from app.faults import Phrase, phrase
from app.tournament.bouts import Bout, PlayedRound, rounds_of
from app.tournament.knockout import Knockout, has_named_rounds, plays_on_after_a_loss, read_knockout
from app.tournament.labels import StageKind, is_playoff, key_of, kind_of, says_main
from app.tournament.rounds import Phase, read_round
from app.tournament.table import missing_meetings, table_places, table_rounds

StageForm = Literal["knockout", "table"]
NameOrder = Callable[[str], Any]


class EnteredPlace(NamedTuple):
    place: int
    player_id: int
    name: str
    team: str | None = None
    prize: str | None = None


class EnteredStage(NamedTuple):
    """What an organiser has said of a stage. Without places, the derived ones stand."""

    event_class: str | None
    stage: str | None
    entrants: int | None
    places: list[EnteredPlace]


@dataclass(frozen=True, slots=True)
class Placing:
    """`place` is null for a player who is still in. Wins and losses are those of the stage, rated or not."""

    place: int | None
    player_id: int
    name: str
    wins: int
    losses: int
    team: str | None = None
    prize: str | None = None


@dataclass(frozen=True, slots=True)
class Stage:
    name: str | None
    kind: StageKind
    finished: bool
    placings: list[Placing]
    """Best first, after those who are still in."""
    bouts: list[Bout]
    knockout: Knockout | None
    entered: EnteredStage | None

    @property
    def form(self) -> StageForm:
        return "knockout" if self.knockout else "table"

    @property
    def is_entered(self) -> bool:
        return bool(self.entered and self.entered.places)

    @property
    def has_teams(self) -> bool:
        return any(each.team for each in self.placings)

    @property
    def players(self) -> set[int]:
        return {each.player_id for each in self.placings} | {each for bout in self.bouts for each in bout.pair}

    @property
    def entrants(self) -> int:
        """A pair or a team is one entrant."""
        counted = count_entrants(self.placings) if self.has_teams else len(self.players)
        return (self.entered and self.entered.entrants) or counted

    @property
    def rounds(self) -> list[PlayedRound]:
        if not self.knockout:
            return table_rounds(self.bouts)
        aside = (self.knockout.bronze, self.knockout.stray_finals)
        return [*self.knockout.rounds, *(PlayedRound(played[0].round, played) for played in aside if played)]

    @property
    def title(self) -> Phrase | str:
        return self.name or (phrase("Table") if self.bouts and not self.knockout else phrase("Main draw"))

    @property
    def winners(self) -> list[Placing]:
        return [each for each in self.placings if each.place == 1] if self.finished else []

    def is_certain(self, *, is_over: bool) -> bool:
        """Without named rounds, another match can change every place for as long as the event lasts."""
        return self.is_entered or bool(self.knockout and self.knockout.has_names) or (self.finished and is_over)

    def way_of(self, player_id: int) -> list[Bout]:
        return [bout for each in self.rounds for bout in each.bouts if player_id in bout.pair]


@dataclass(frozen=True, slots=True)
class EventClass:
    name: str | None
    stages: list[Stage]
    main: Stage | None

    @property
    def deciding(self) -> list[Stage]:
        """The main stage. Where there is none, each group's places stand."""
        return [self.main] if self.main else [stage for stage in self.stages if stage.kind == "group"]

    @property
    def placings(self) -> list[Placing]:
        return sorted((each for stage in self.deciding for each in stage.placings), key=lambda each: each.place or 0)

    @property
    def entrants(self) -> int:
        """Those who only played a side event, or doubles beside the singles, did not enter the class."""
        if self.main and (self.main.has_teams or (self.main.entered and self.main.entered.entrants)):
            return self.main.entrants
        stages = [each for each in self.stages if each.kind != "side" and not each.has_teams] or self.stages
        return max(len({player for each in stages for player in each.players}), *(each.entrants for each in stages))

    def stage_named(self, name: str | None) -> Stage | None:
        """Without a name, the main stage."""
        if name is None:
            return self.main
        return next((each for each in self.stages if key_of(each.name) == key_of(name)), None)

    def entrants_of(self, stage: Stage) -> int:
        return self.entrants if stage is self.main else stage.entrants


def count_entrants(places: Iterable[Placing | EnteredPlace]) -> int:
    return len({key_of(each.team) or each.player_id for each in places})


def read_classes(
    bouts: Iterable[Bout], entered: Iterable[EnteredStage] = (), *, is_over: bool = True, order: NameOrder = str
) -> list[EventClass]:
    """The bouts stand in the order played. A table that is no group is finished when the event `is_over`."""
    names: dict[str, str | None] = {}
    played, given = defaultdict(list), defaultdict(list)
    for bout in bouts:
        names.setdefault(key := key_of(bout.event_class), bout.event_class)
        played[key].append(bout)
    for each in entered:
        names.setdefault(key := key_of(each.event_class), each.event_class)
        given[key].append(each)
    return [_read_class(name, played[key], given[key], is_over, order) for key, name in names.items()]


def _is_round(bout: Bout) -> bool:
    """Some sheets have the semi-final and the final under the heading of the stage."""
    meant = None if bout.round or not bout.stage else read_round(bout.stage)
    return meant is not None and meant.phase is Phase.KNOCKOUT


def _by_stage(bouts: Sequence[Bout]) -> dict[str, list[Bout]]:
    if misplaced := {bout.id for bout in bouts if _is_round(bout)}:
        mains = {key_of(b.stage): b.stage for b in bouts if b.id not in misplaced and kind_of(b.stage) == "main"}
        home = next(iter(mains.values())) if len(mains) == 1 else None
        bouts = [bout._replace(stage=home, round=bout.stage) if bout.id in misplaced else bout for bout in bouts]
    found = defaultdict(list)
    for bout in bouts:
        found[key_of(bout.stage)].append(bout)
    return found


def _read_class(
    name: str | None, bouts: Sequence[Bout], entered: Sequence[EnteredStage], is_over: bool, order: NameOrder
) -> EventClass:
    played, given = _by_stage(bouts), {key_of(each.stage): each for each in entered}
    if "" in given and "" not in played and played:  # It was entered before the matches came, and means the main stage.
        mains = [stage for each in played.values() if (stage := _read_stage(each, None, is_over, order)).kind == "main"]
        if mains and (key := key_of(max(mains, key=_claim_to_be_main).name)) not in given:
            given[key] = given.pop("")
    stages = [_read_stage(played.get(key, []), given.get(key), is_over, order) for key in played | given]
    main = max((stage for stage in stages if stage.kind == "main"), key=_claim_to_be_main, default=None)
    stages.sort(key=lambda each: (get_args(StageKind).index(each.kind), each is not main, order(each.name or "")))
    return EventClass(name, stages, main)


def _claim_to_be_main(stage: Stage) -> tuple[int, ...]:
    return (
        not stage.has_teams,
        is_playoff(stage.name),
        says_main(stage.name),
        stage.is_entered or bool(stage.knockout and stage.knockout.has_names),
        stage.knockout is not None,
        len(stage.placings),
    )


def _read_stage(bouts: list[Bout], entered: EnteredStage | None, is_over: bool, order: NameOrder) -> Stage:
    name = bouts[0].stage if bouts else entered.stage if entered else None
    kind, knockout = kind_of(name), None
    if bouts and (has_named_rounds(rounds_of(bouts)) or not (kind == "group" or plays_on_after_a_loss(bouts))):
        knockout = read_knockout(bouts)
    if entered and entered.places:
        # After a merge of two players who were both placed, the better place stands.
        best = {each.player_id: each for each in sorted(entered.places, key=lambda each: -each.place)}
        places, still_in, finished = list(best.values()), set[int](), True
    else:
        names = {bout.winner_id: bout.winner for bout in bouts} | {bout.loser_id: bout.loser for bout in bouts}
        derived = knockout.places if knockout else table_places(bouts)
        places = [EnteredPlace(place, player, names[player]) for player, place in derived.items()]
        still_in = knockout.still_in if knockout else set()
        is_complete = not missing_meetings(bouts)[0] if kind == "group" else is_over
        finished = knockout.is_finished if knockout else bool(bouts) and is_complete
    places.sort(key=lambda p: (p.player_id not in still_in, p.place, order(p.team or ""), order(p.name), p.player_id))
    wins, losses = Counter(bout.winner_id for bout in bouts), Counter(bout.loser_id for bout in bouts)
    placings = [
        Placing(None if player in still_in else place, player, called, wins[player], losses[player], team, prize)
        for place, player, called, team, prize in places
    ]
    return Stage(name, kind, finished, placings, bouts, knockout, entered)
