"""How a drawn class stands, stage by stage. This is where it is said who moves from one stage to another."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from app.tournament.declarations import Declarations, EnteredStage
from app.tournament.drawing.programme import Programme, StageRules, read_programme
from app.tournament.drawing.stage_play import StagePlay
from app.tournament.labels import caseless_key
from app.tournament.pairings import Pairing
from app.tournament.places import Places
from app.tournament.stages import lay_over


class Qualifiers(NamedTuple):
    """Who goes on from one stage to the playoff."""

    stage: StagePlay
    sure: Places
    """With the place that each has in the stage."""
    tied: Places
    """Those who are level, and too many for the seats that are left."""

    @property
    def seats_left(self) -> int:
        """Return how many of those who are tied go on."""
        return self.stage.rules.advance - len(self.sure)


@dataclass(frozen=True)
class Play:
    """A class with its programme and its pairings. Each property works out one fact about them, once."""

    programme: Programme
    pairings: Sequence[Pairing]
    entrants: frozenset[int]
    withdrawn: Sequence[int]
    """In the order in which they left."""
    entered: Mapping[str, EnteredStage]
    """What the host has entered of each stage, by the key of its label."""

    @classmethod
    def of(cls, declarations: Declarations) -> Self:
        """Return the play of a class with these declarations, or refuse if its stages cannot be drawn."""
        return cls(
            programme=read_programme(declarations.declared),
            pairings=declarations.pairings,
            entrants=frozenset(entrant.player_id for entrant in declarations.entrants),
            withdrawn=list(dict.fromkeys(withdrawal.player_id for withdrawal in declarations.withdrawals)),
            entered={caseless_key(entered.stage): entered for entered in declarations.entered},
        )

    def with_pairings(self, pairings: Iterable[Pairing]) -> Self:
        """Return it with other pairings."""
        return replace(self, pairings=list(pairings))

    def with_stage(self, rules: StageRules, pairings: Iterable[Pairing]) -> Self:
        """Return it with other pairings in one stage."""
        others = [pairing for pairing in self.pairings if not rules.holds(pairing)]
        return self.with_pairings([*others, *pairings])

    def pairings_in(self, rules: StageRules | None) -> list[Pairing]:
        """Return a stage's pairings, in the order of the rounds."""
        if rules is None:
            return []
        own = self._pairings_by_stage.get(caseless_key(rules.label), [])
        return sorted(own, key=lambda pairing: (pairing.round, pairing.slot))

    @cached_property
    def _pairings_by_stage(self) -> dict[str, list[Pairing]]:
        """Return the pairings by the key of their stage's label."""
        by_stage: dict[str, list[Pairing]] = {}
        for pairing in self.pairings:
            by_stage.setdefault(caseless_key(pairing.stage), []).append(pairing)
        return by_stage

    @property
    def fits_its_programme(self) -> bool:
        """Return whether each pairing is in one of the programme's stages."""
        return self._pairings_by_stage.keys() <= {caseless_key(rules.label) for rules in self.programme.stages}

    @property
    def drawn_shape(self) -> list[tuple[object, ...]]:
        """Return all that the pairings so far depend on in the programme. It must not change while they stand."""
        shape: list[tuple[object, ...]] = []
        for stage in self.stages:
            rules = stage.rules
            is_first = rules in self.programme.first
            if not (is_first or stage.pairings):
                continue
            advance = None if rules.is_table and not self._in_playoff else (rules.advance, rules.leads_on)
            has_room = rules.method != "swiss" or stage.last_round <= stage.swiss_rounds
            method = (rules.method, rules.lives, rules.has_single_final)
            shape.append((caseless_key(rules.label), is_first, method, advance, has_room))
        return sorted(shape, key=repr)

    @property
    def last_draw(self) -> int:
        """Return the number of the class's last draw, or 0."""
        return max((pairing.draw for pairing in self.pairings), default=0)

    @cached_property
    def seated(self) -> set[int]:
        """Return everyone who has a seat in any stage."""
        return {player for pairing in self.pairings for player in pairing.players}

    @cached_property
    def have_played(self) -> set[int]:
        """Return everyone who has played a pairing."""
        return {player for pairing in self.pairings if pairing.result for player in pairing.players}

    # The stages

    @cached_property
    def stages(self) -> list[StagePlay]:
        """Return all the stages, in the order of play."""
        return [*self.feeders, *filter(None, (self.main, self.consolation))]

    def stage_of(self, pairing: Pairing) -> StagePlay:
        """Return the stage that a pairing is in."""
        return next(stage for stage in self.stages if stage.rules.holds(pairing))

    @cached_property
    def first(self) -> list[StagePlay]:
        """Return the groups, or the one stage that the entrants start in. It has a late entrant as unseated."""
        stages = [
            StagePlay(rules, self.pairings_in(rules), self._left_before_playoff) for rules in self.programme.first
        ]
        if not self.pairings:
            return [replace(stage, awaits_more=True) for stage in stages]
        if len(stages) == 1 and self._takes_late_entrants(stages):
            return [replace(stages[0], newcomers=self.entrants)]
        return stages

    @cached_property
    def late_entrants(self) -> set[int]:
        """Return the entrants who have no seat yet, if the first stages can still take any."""
        if not (self.pairings and self._takes_late_entrants(self.first)):
            return set()
        return set(self.entrants) - self.seated - set(self.withdrawn)

    def _takes_late_entrants(self, first: list[StagePlay]) -> bool:
        """Return whether the first stages are under way. In an elimination, nobody must have been put out."""
        if self._in_playoff or all(stage.is_finished for stage in first):
            return False
        return not any(stage.rules.method == "elimination" and stage.last_losses for stage in first)

    @cached_property
    def fighter(self) -> StagePlay | None:
        """Return the stage that takes the losers of the first one, in a Munkebjerg."""
        rules = self.programme.fighter
        if rules is None:
            return None
        (first,) = self.first
        losers = frozenset(first.exits)
        if self.has_playoff_begun:
            return StagePlay(
                rules, self.pairings_in(rules), self._left_before_playoff, losers, losers & self._in_playoff
            )
        return StagePlay(
            rules, self.pairings_in(rules), self._left_before_playoff, losers, losers, not first.is_finished
        )

    @cached_property
    def feeders(self) -> list[StagePlay]:
        """Return the stages that come before the main one. Groups with no playoff are among them."""
        return [stage for stage in (*self.first, self.fighter) if stage and stage.rules.kind != "main"]

    @cached_property
    def main(self) -> StagePlay | None:
        """Return the stage that gives the class its winner: the playoff, or else the first. Groups alone have none."""
        rules = self.programme.playoff
        if rules is None:
            return None if self.feeders else self.first[0]
        due = None
        if self.qualifiers:
            due = frozenset(player for each in self.qualifiers for player in (*each.sure, *each.tied))
        return StagePlay(rules, self.pairings_in(rules), self.withdrawn, due, awaits_more=not self._in_playoff)

    @cached_property
    def consolation(self) -> StagePlay | None:
        """Return the stage for those who are put out of the class. The two finalists do not drop into it."""
        rules = self.programme.consolation
        if rules is None:
            return None
        main = self.main
        losers: set[int] = set()
        awaits_more = False
        if main:
            finalists = {player for pairing in main.pairings if pairing.is_final for player in pairing.players}
            losers = main.exits.keys() - finalists
            if self._in_playoff:
                losers |= {player for stage in self.first for player in stage.players} - main.players
            is_down_to_final = len(finalists) == 2 or len(main.left | main.unseated) <= 2 or main.rules.is_table
            awaits_more = main.awaits_more or not (main.is_finished or is_down_to_final)
        due = frozenset(losers)
        if rules.takes_no_more:
            return StagePlay(rules, self.pairings_in(rules), self.withdrawn, due)
        return StagePlay(rules, self.pairings_in(rules), self.withdrawn, due, due, awaits_more)

    @property
    def is_finished(self) -> bool:
        """Return whether nothing more is to be drawn or played."""
        return all(stage.is_finished for stage in self.stages)

    @property
    def open_pairings(self) -> list[Pairing]:
        """Return the pairings that are yet to be played, stage by stage."""
        return [pairing for stage in self.stages for pairing in stage.open_pairings]

    @cached_property
    def still_in(self) -> set[int] | None:
        """Return those who can still win the class. It is None when that is over, and while it is at a table."""
        if self.main is None or self.main.is_finished:
            return None
        current = [self.main] if self.main.pairings else self.feeders
        if any(stage.rules.is_table for stage in current):
            return None
        return {player for stage in current for player in stage.contenders}

    # The playoff

    @cached_property
    def _in_playoff(self) -> set[int]:
        """Return those who have a seat in the playoff."""
        return {player for pairing in self.pairings_in(self.programme.playoff) for player in pairing.players}

    @cached_property
    def _left_before_playoff(self) -> list[int]:
        """Return those who have withdrawn without a seat in the playoff. To leave that changes no earlier stage."""
        return [player for player in self.withdrawn if player not in self._in_playoff]

    @cached_property
    def has_playoff_begun(self) -> bool:
        """Return whether a match of the playoff is played. From then on, nothing more is drawn before it."""
        return any(pairing.result for pairing in self.pairings_in(self.programme.playoff))

    @cached_property
    def qualifiers(self) -> list[Qualifiers]:
        """Return who goes on from each stage to the playoff. It is empty until all of those stages are finished."""
        if self.programme.playoff is None or not all(stage.is_finished for stage in self.feeders):
            return []
        return [self._qualifiers_from(stage) for stage in self.feeders]

    def _qualifiers_from(self, stage: StagePlay) -> Qualifiers:
        """Return who goes on from a finished stage. In a table, the next one takes the seat of one who has left."""
        if not stage.rules.is_table:
            return Qualifiers(stage, dict.fromkeys(stage.left | stage.unseated, 1), {})
        places = stage.standing
        if entered := self.entered.get(caseless_key(stage.rules.label)):
            fixed = {entry.player_id: entry.place for entry in entered.places if entry.player_id in places}
            places = lay_over(fixed, places)
        places = {player: place for player, place in places.items() if player not in stage.withdrawn}
        in_order = sorted(places.values())
        if len(in_order) <= stage.rules.advance:
            return Qualifiers(stage, places, {})
        best_left_out = in_order[stage.rules.advance]
        sure = {player: place for player, place in places.items() if place < best_left_out}
        if len(sure) == stage.rules.advance:
            return Qualifiers(stage, sure, {})
        return Qualifiers(stage, sure, {player: place for player, place in places.items() if place == best_left_out})
