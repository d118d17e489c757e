"""A whole class's places: those of its main stage, and then those of the players whom its feeders put out.

A *tier* is the feeders that are played side by side, such as all the groups. Whoever reached a later tier is ahead.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from app.tournament.bouts import players_of
from app.tournament.places import Places, rank, rank_after
from app.tournament.stages import LAST, NameOrder, Placing, Stage, with_prizes

FEEDER_KINDS = ("group", "qualifying")
Tier = list[Stage]


def is_feeder(stage: Stage) -> bool:
    """Return whether the stage leads to the main one: it is a group or a qualifying stage, and not casual."""
    return stage.kind in FEEDER_KINDS and not stage.is_casual


def tiers_of(feeders: Sequence[Stage]) -> list[Tier]:
    """Group the feeders, which are in the order of play, into tiers of stages that are played side by side.

    A qualifying stage begins a new tier if it has not begun, or takes players from the tier before.
    """
    tiers: list[Tier] = []
    players_in_tier: set[int] = set()
    for stage in feeders:
        comes_later = stage.kind == "qualifying" and (not stage.bouts or not players_in_tier.isdisjoint(stage.players))
        if not tiers or comes_later:
            tiers.append([])
            players_in_tier.clear()
        tiers[-1].append(stage)
        players_in_tier |= stage.players
    return tiers


def class_placings(main: Stage | None, tiers: list[Tier], entrants: dict[int, str], order: NameOrder) -> list[Placing]:
    """Return the placings of a whole class, best first.

    They are the main stage's, followed by those who did not reach it. Without a main stage they are the groups'.
    Until the main stage is finished, the `entrants` who have not played come last.
    """
    if main is None:
        groups = [stage for tier in tiers for stage in tier if stage.kind == "group"]
        placings = [placing for group in groups for placing in group.placings]
        placings.sort(key=lambda placing: placing.place or LAST)
    else:
        placings = [*main.contestants, *_placings_behind_main(main, tiers, order)]
    if main and main.finished:
        return placings
    not_started = entrants.keys() - {placing.player_id for placing in placings}
    for player in sorted(not_started, key=lambda player: (order(entrants[player]), player)):
        placings.append(Placing(None, player, entrants[player], wins=0, losses=0))
    return placings


def _placings_behind_main(main: Stage, tiers: list[Tier], order: NameOrder) -> list[Placing]:
    """Return the placings of those who played in a feeder and not in the main stage, best first.

    They have places only once everyone in the main stage has one. Behind a main stage of teams, there are none.
    """
    if main.has_teams:
        return []
    in_main = {placing.player_id: placing.place for placing in main.contestants}
    main_places = {player: place for player, place in in_main.items() if place}
    is_main_decided = main.finished and 1 in main_places.values() and len(main_places) == len(in_main)
    progress = _progress_by_player(tiers)
    places = rank_after(main_places, {player: own.merit for player, own in progress.items()})

    wins = Counter[int]()
    losses = Counter[int]()
    names = {}
    feeders = [stage for tier in tiers for stage in tier]
    for stage in feeders:
        for placing in stage.contestants:
            if placing.player_id not in in_main:
                wins[placing.player_id] += placing.wins
                losses[placing.player_id] += placing.losses
                names[placing.player_id] = placing.name

    placings = []
    for player in sorted(names, key=lambda player: (places[player], order(names[player]), player)):
        is_certain = is_main_decided and progress[player].is_certain
        place = places[player] if is_certain else None
        placings.append(Placing(place, player, names[player], wins[player], losses[player]))
    return list(with_prizes(placings, main.entered))


class _Progress(NamedTuple):
    """How far a player got in the feeders."""

    merit: tuple[int, int]
    """A later tier sorts first, and then a better standing in it."""
    is_certain: bool


def _progress_by_player(tiers: list[Tier]) -> dict[int, _Progress]:
    """Return how far each player got in the last tier that they played in, and whether that is certain."""
    progress = {}
    for index, tier in enumerate(tiers):
        is_clear = not any(stage.is_unclear for later_tier in tiers[index:] for stage in later_tier)
        for stage in tier:
            standing = _standing_across_stages(stage)
            for placing in stage.contestants:
                merit = (-index, standing[placing.player_id])
                progress[placing.player_id] = _Progress(merit, is_certain=is_clear and bool(placing.place))
    return progress


def _standing_across_stages(stage: Stage) -> Places:
    """Return a feeder's standing in a way that compares with the other stages of its tier.

    Where players are put out, it counts the round of the last loss, whatever the size of the draw.
    """
    standing = {
        placing.player_id: placing.place or stage.verdict.standing.get(placing.player_id, LAST)
        for placing in stage.contestants
    }
    if stage.verdict.out is None:
        return standing
    without_gaps = rank({place: place for place in standing.values()})
    return {player: without_gaps[place] for player, place in standing.items()}


def still_in(main: Stage | None, tiers: list[Tier], placings: list[Placing]) -> list[Placing] | None:
    """Return the placings of those who have not been put out, or None if the class is over or that cannot be told."""
    if main is None or main.finished or main.verdict.out is None:
        return None
    if main.bouts and not all(stage.finished for tier in tiers for stage in tier):
        return None
    if any(stage.bouts and stage.verdict.out is None for tier in tiers for stage in tier):
        return None
    last_tier = tiers[-1] if tiers else []
    out_of_feeders: set[int] = set()
    for stage in last_tier:
        if stage.verdict.out is None:
            return None
        out_of_feeders |= stage.verdict.out
    out = main.verdict.out | (out_of_feeders - players_of(main.bouts))
    return [placing for placing in placings if placing.player_id not in out]
