"""One class of an event, as it has been read: its stages, its places and its entrants."""

from dataclasses import dataclass

from app.tournament.bouts import Bout
from app.tournament.declarations import Declarations, Title
from app.tournament.drawing.play import Play
from app.tournament.labels import caseless_key, kind_of
from app.tournament.league.standings import League
from app.tournament.qualifying import is_feeder
from app.tournament.stages import Placing, Stage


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
    league: League | None = None
    """Its table and fixtures, if the event has teams."""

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
        if self.league or not self.declarations.entrants:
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
