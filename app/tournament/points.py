"""Season points: what a rule gives each player in one event."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from math import sqrt
from typing import NamedTuple

from app.faults import Phrase, phrase
from app.tournament.classes import Appearance

_PAID = ((65, 9), (33, 5), (17, 3), (8, 2), (4, 1))
"""From how many entrants, and to which place."""


def master_points(entrants: int, place: int) -> float:
    """NBgF, October 2021: √(2 · entrants) / place. The rule has 64 entrants in two rows, and we take the first."""
    last_paid = next((last for least, last in _PAID if entrants >= least), 0)
    return sqrt(2 * entrants) / place if place <= last_paid else 0.0


def places_text(points: Mapping[int, float]) -> str:
    """Such as `1: 6, 2: 4, 3-4: 2`."""
    runs = groupby(enumerate(sorted(points)), lambda each: (each[1] - each[0], points[each[1]]))
    spans = ([place for _, place in run] for _, run in runs)
    return ", ".join(f"{s[0]}{f'-{s[-1]}' if s[1:] else ''}: {points[s[0]]:.10g}" for s in spans)


@dataclass(frozen=True, slots=True)
class PointsRule:
    attendance: float = 0
    win: float = 0
    places: Mapping[int, float] = field(default_factory=dict)
    consolation_places: Mapping[int, float] = field(default_factory=dict)
    master_points: bool = False
    best: int | None = None

    @property
    def pays_for_places(self) -> bool:
        return any((self.master_points, *self.places.values(), *self.consolation_places.values()))

    @property
    def gives_points(self) -> bool:
        return bool(self.attendance or self.win) or self.pays_for_places

    def in_words(self) -> list[Phrase]:
        sentences = (
            (self.attendance, phrase("{points:point|points} for taking part.", points=self.attendance)),
            (self.win, phrase("{points:point|points} for each win.", points=self.win)),
            (self.places, phrase("By place: {scale}.", scale=places_text(self.places))),
            (
                self.consolation_places,
                phrase("In the consolation, if that gives more: {scale}.", scale=places_text(self.consolation_places)),
            ),
            (self.master_points, phrase("Master points: √(2 · entrants) / place, but not to guests.")),
            (self.best, phrase("Only the {best:best event counts|# best events count}.", best=self.best)),
        )
        return [sentence for applies, sentence in sentences if applies]


class EarnedPoints(NamedTuple):
    """One player's points in one event, by the parts of the rule, and what they are for."""

    attendance: float
    wins: float
    place: float
    master_points: float
    matches_won: int
    placed: int | None
    in_consolation: bool
    entrants: int | None


class _Award(NamedTuple):
    points: float = 0.0
    is_main: bool = False
    place: int | None = None
    entrants: int | None = None

    @property
    def merit(self) -> tuple[float, bool, int]:
        return self.points, self.is_main, -(self.place or 10**9)


def points_earned(
    appearances: Iterable[Appearance], rule: PointsRule, guests: Container[int] = (), *, is_over: bool
) -> dict[int, EarnedPoints]:
    """By player. Of places in several classes the highest counts, and one who is still in has none."""
    wins, present = Counter[int](), set[int]()
    by_place: dict[int, _Award] = {}
    by_master: dict[int, _Award] = {}

    def offer(awards: dict[int, _Award], player: int, award: _Award) -> None:
        if player not in awards or award.merit > awards[player].merit:
            awards[player] = award

    for each in appearances:
        wins[player := each.player_id] += each.wins
        if each.is_present:
            present.add(player)
        if not (place := each.place):
            continue
        if each.is_deciding:
            offer(by_place, player, _Award(rule.places.get(place, 0), True, place))
        elif each.kind == "consolation":
            offer(by_place, player, _Award(rule.consolation_places.get(place, 0), False, place))
        if rule.master_points and each.is_main and (each.is_finished or is_over) and player not in guests:
            offer(by_master, player, _Award(master_points(each.entrants, place), True, place, each.entrants))
    found, nothing = {}, _Award()
    for player in present | {player for player, award in (*by_place.items(), *by_master.items()) if award.points}:
        placed, master = by_place.get(player, nothing), by_master.get(player, nothing)
        points = rule.attendance * (player in present), rule.win * wins[player], placed.points, master.points
        found[player] = EarnedPoints(
            *points, wins[player], placed.place, bool(placed.place) and not placed.is_main, master.entrants
        )
    return found
