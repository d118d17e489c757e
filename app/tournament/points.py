"""Season points: what a series' rule gives each player in one event."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from math import sqrt
from typing import NamedTuple

from app.faults import Phrase, phrase
from app.tournament.appearances import Appearance
from app.tournament.stages import LAST

_LAST_PLACE_PAID = ((65, 9), (33, 5), (17, 3), (8, 2), (4, 1))
"""From how many entrants master points are given down to which place."""


def master_points(entrants: int, place: int) -> float:
    """Return the master points for a place: √(2 · entrants) / place, or 0 if the place is too low for the field.

    This is NBgF's rule of October 2021. It has 64 entrants in two rows, and we take the first.
    """
    last_paid = next((last for least, last in _LAST_PLACE_PAID if entrants >= least), 0)
    if place > last_paid:
        return 0.0
    return sqrt(2 * entrants) / place


def places_text(points: Mapping[int, float]) -> str:
    """Return the points for each place as text, with equal neighbours joined, such as `1: 6, 2: 4, 3-4: 2`."""
    runs: list[list[int]] = []
    for place in sorted(points):
        if points.get(place - 1) == points[place]:
            runs[-1].append(place)
        else:
            runs.append([place])
    parts = []
    for run in runs:
        first, last = run[0], run[-1]
        places = f"{first}-{last}" if last > first else str(first)
        parts.append(f"{places}: {points[first]:.10g}")
    return ", ".join(parts)


@dataclass(frozen=True, slots=True)
class PointsRule:
    """What a series gives points for."""

    attendance: float = 0
    win: float = 0
    places: Mapping[int, float] = field(default_factory=dict)
    by_entrants: Mapping[int, Mapping[int, float]] = field(default_factory=dict)
    """Stands in for `places`: the points by place, for a field of at least so many entrants."""
    consolation_places: Mapping[int, float] = field(default_factory=dict)
    master_points: bool = False
    best: int | None = None
    """How many of a player's best events count, or None for all."""
    qualify: int | None = None
    """The last rank that goes to a final, or None if there is no final."""

    @property
    def pays_for_places(self) -> bool:
        """Return whether any place gives points, master points included."""
        scales = (self.places, self.consolation_places, *self.by_entrants.values())
        return self.master_points or any(any(scale.values()) for scale in scales)

    @property
    def least_field(self) -> int:
        """Return the fewest entrants that the points by the size of the field need, or 0 if there are no such."""
        sizes = list(self.by_entrants)
        if self.master_points:
            sizes.append(min(least for least, _ in _LAST_PLACE_PAID))
        return min(sizes, default=0)

    def points_in_field(self, entrants: int, place: int) -> float:
        """Return what `by_entrants` gives for a place, by the row with the largest number that the field reaches."""
        reached = [least for least in self.by_entrants if least <= entrants]
        if not reached:
            return 0
        return self.by_entrants[max(reached)].get(place, 0)

    def depends_on_larger_field(self, entrants: int, place: int) -> bool:
        """Return whether `by_entrants` would give other points for a place if the field were larger."""
        points = self.points_in_field(entrants, place)
        return any(scale.get(place, 0) != points for least, scale in self.by_entrants.items() if least > entrants)

    @property
    def gives_points(self) -> bool:
        """Return whether the rule gives points for anything at all."""
        return bool(self.attendance or self.win) or self.pays_for_places

    def in_words(self) -> list[Phrase]:
        """Return a sentence for each part of the rule that is in use."""
        sentences = []
        if self.attendance:
            sentences.append(phrase("{points:point|points} for taking part.", points=self.attendance))
        if self.win:
            sentences.append(phrase("{points:point|points} for each win.", points=self.win))
        if self.places:
            sentences.append(phrase("By place: {scale}.", scale=places_text(self.places)))
        for least, places in sorted(self.by_entrants.items()):
            scale = places_text(places)
            sentences.append(phrase("By place, from {count:entrant|entrants}: {scale}.", count=least, scale=scale))
        if self.consolation_places:
            scale = places_text(self.consolation_places)
            sentences.append(phrase("In the consolation, if that gives more: {scale}.", scale=scale))
        if self.master_points:
            sentences.append(phrase("Master points: √(2 · entrants) / place, but not to guests."))
        if self.best:
            sentences.append(phrase("Only the {best:best event counts|# best events count}.", best=self.best))
        if self.qualify:
            sentences.append(phrase("Everyone down to rank {rank} goes to the final.", rank=self.qualify))
        return sentences


class EarnedPoints(NamedTuple):
    """One player's points in one event, by the parts of the rule, and what they are for."""

    attendance: float
    wins: float
    place: float
    master_points: float
    matches_won: int
    placed: int | None
    """The place that the points in `place` are for."""
    in_consolation: bool
    entrants: int | None
    """The size of the field, where the points depend on it."""
    is_provisional: bool
    """The field is only known to be at least that large, and a larger one would give other points."""

    @property
    def total(self) -> float:
        """Return the sum of the parts."""
        return sum((self.attendance, self.wins, self.place, self.master_points))


class _Award(NamedTuple):
    """The points for one place."""

    points: float = 0.0
    is_main: bool = False
    place: int | None = None
    entrants: int | None = None

    @property
    def worth(self) -> tuple[float, bool, int]:
        """Return a key that is highest for the award to prefer: by points, then a main stage, then the better place."""
        return self.points, self.is_main, -(self.place or LAST)


_NO_AWARD = _Award()


def points_earned(
    appearances: Iterable[Appearance], rule: PointsRule, guests: Container[int] = (), *, is_over: bool
) -> dict[int, EarnedPoints]:
    """Return the points in one event by player id, for everyone who was present or has points for a place.

    Of places in several classes the one with most points counts, and one who is still in has none. Points by the
    size of the field wait until the stage is finished or the event is over, since more may enter until then.
    One who was only drawn, and has no match, earns nothing.
    """
    wins = Counter[int]()
    present: set[int] = set()
    took_part: set[int] = set()
    provisional: set[int] = set()
    place_awards: dict[int, _Award] = {}
    master_awards: dict[int, _Award] = {}
    for appearance in appearances:
        player = appearance.player_id
        place = appearance.place
        wins[player] += appearance.wins
        if appearance.is_present:
            present.add(player)
        if appearance.is_present or appearance.losses or appearance.team:
            took_part.add(player)
        if not place:
            continue
        entrants = appearance.entrants
        is_final = appearance.is_finished or is_over
        may_be_larger = not appearance.knows_entrants
        if appearance.is_deciding and not rule.by_entrants:
            _keep_best(place_awards, player, _Award(rule.places.get(place, 0), is_main=True, place=place))
        elif appearance.is_deciding and is_final:
            points = rule.points_in_field(entrants, place)
            _keep_best(place_awards, player, _Award(points, is_main=True, place=place, entrants=entrants))
            if may_be_larger and rule.depends_on_larger_field(entrants, place):
                provisional.add(player)
        elif appearance.kind == "consolation":
            _keep_best(place_awards, player, _Award(rule.consolation_places.get(place, 0), is_main=False, place=place))
        if rule.master_points and appearance.is_main and is_final and player not in guests:
            points = master_points(entrants, place)
            _keep_best(master_awards, player, _Award(points, is_main=True, place=place, entrants=entrants))
            if may_be_larger and place <= max(last for _, last in _LAST_PLACE_PAID):
                provisional.add(player)

    awarded = {player for player, award in (*place_awards.items(), *master_awards.items()) if award.points}
    earned = {}
    for player in present | (awarded & took_part):
        for_place = place_awards.get(player, _NO_AWARD)
        master = master_awards.get(player, _NO_AWARD)
        times_attended = 1 if player in present else 0
        earned[player] = EarnedPoints(
            attendance=rule.attendance * times_attended,
            wins=rule.win * wins[player],
            place=for_place.points,
            master_points=master.points,
            matches_won=wins[player],
            placed=for_place.place,
            in_consolation=bool(for_place.place) and not for_place.is_main,
            entrants=master.entrants or for_place.entrants,
            is_provisional=player in provisional,
        )
    return earned


def _keep_best(awards: dict[int, _Award], player: int, award: _Award) -> None:
    """Store the award for the player, unless they have one that is worth as much."""
    if player not in awards or award.worth > awards[player].worth:
        awards[player] = award
