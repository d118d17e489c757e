"""How far from the final each bout of a knockout is, and the standing that this gives.

The final has depth 0, and the semi-finals 1. A *level* counts the other way, from the first round, which is 0.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from math import ceil
from typing import NamedTuple

from app.tournament.bouts import Bout, PlayedRound, bouts_in, in_order_of_play, players_of
from app.tournament.labels import FINAL, Phase, Round
from app.tournament.places import Places


class Depths(NamedTuple):
    """The depths in one knockout, and what follows from them."""

    of_bout: dict[int, int]
    deepest_named: int
    """The depth of the earliest named round, or -1 without named rounds."""
    final: Bout | None
    lost_at: dict[int, int]
    """The depth at which each player lost. For one who has re-entered, it is that of the best run."""
    waiting: set[int]
    """The players who wait for their next match."""
    standing: Places
    rounds: list[PlayedRound]
    unopposed: int | None
    """The finalist whose opponent has withdrawn, and who thus wins without a final."""


def read_depths(
    bouts: Sequence[Bout], rounds: Mapping[int, Round], *, may_end: bool, withdrawn: frozenset[int] = frozenset()
) -> Depths:
    """Work out each bout's depth in a knockout, and from that its final, its rounds and its standing.

    Without named rounds, nobody may play on after a loss, and there is a final only if the draw `may_end`. One who has
    withdrawn loses at the depth that they have reached.
    """
    named = {bout_id: own_round.depth for bout_id, own_round in rounds.items() if own_round.phase is Phase.KNOCKOUT}
    deepest_named = max(named.values(), default=-1)
    if named:
        if FINAL not in rounds.values():
            rounds = _without_late_numbers(bouts, rounds, named)
        depths = _depths_from_names(bouts, rounds, named)
    else:
        depths = _depths_without_names(in_order_of_play(bouts, rounds), rounds, may_end, withdrawn)

    lost_at: dict[int, int] = {}
    reached: dict[int, int] = {}
    for bout in bouts:
        depth = depths[bout.id]
        _keep_lowest(lost_at, bout.loser_id, depth)
        _keep_lowest(reached, bout.winner_id, max(depth - 1, 0))
        _keep_lowest(reached, bout.loser_id, depth)

    final = next((bout for bout in reversed(bouts) if depths[bout.id] == 0), None)
    unopposed = None
    if final:
        waiting = set()
        standing = _standing(reached, set(), deepest_named)
        # Whoever else has won a semi-final did not get further than that.
        standing |= {player: 3 for player, place in standing.items() if place == 2}
        standing |= {final.winner_id: 1, final.loser_id: 2}
        deepest_known = max(depths.values())
    else:
        waiting = {player for player, depth in reached.items() if player not in lost_at or lost_at[player] > depth}
        standing = _standing(reached, waiting, deepest_named)
        deepest_known = deepest_named
        gone = waiting & withdrawn
        lost_at |= {player: reached[player] for player in gone}
        waiting -= gone
        if len(waiting) == 1 and any(reached[player] == 0 for player in gone):
            (last,) = waiting
            if reached[last] == 0 or not named:
                unopposed = last
                standing[last] = 1
    played = _played_rounds(bouts, depths, deepest_known)
    return Depths(depths, deepest_named, final, lost_at, waiting, standing, played, unopposed)


def places_from_entrant_count(rounds: Sequence[PlayedRound], entrants: int) -> Places:
    """Return the losers' places in a draw that is under way, going by its number of entrants.

    It stops at the first round that does not follow a bracket with all its byes at the start.
    """
    places: Places = {}
    remaining_bouts = bouts_in(rounds)
    if not any(bout.round for bout in remaining_bouts):
        remaining_bouts.sort(key=lambda bout: bout.id)
    players_left = entrants
    for played in rounds:
        bracket_size = 2 ** (players_left - 1).bit_length()
        going_through = bracket_size // 2
        bouts_due = players_left - going_through
        bouts = played.bouts if played.label else remaining_bouts[:bouts_due]
        is_complete = len(bouts) == bouts_due
        is_under_way_without_byes = bool(played.label) and len(bouts) < bouts_due and players_left == bracket_size
        has_anyone_twice = len(players_of(bouts)) != 2 * len(bouts)
        if not (is_complete or is_under_way_without_byes) or going_through <= 1 or has_anyone_twice:
            break
        places |= {bout.loser_id: going_through + 1 for bout in bouts}
        remaining_bouts = remaining_bouts[len(bouts) :]
        players_left = going_through
    return places


def _keep_lowest(depths: dict[int, int], player: int, depth: int) -> None:
    """Store the depth for the player, unless they already have one nearer to the final."""
    depths[player] = min(depth, depths.get(player, depth))


def _standing(reached: Mapping[int, int], waiting: set[int], deepest_named: int) -> Places:
    """Return the place that each player would have if they lost at the depth which they have reached.

    A named round gives its place outright, since not all of its matches need be known.
    """
    players_at = Counter(reached.values())
    waiting_at = Counter(reached[player] for player in waiting)
    players_further = 0
    if deepest_named >= 0:  # Those in the named rounds whose matches we lack went further too.
        known_in_named = sum(count for depth, count in players_at.items() if depth <= deepest_named)
        players_further = max(2 ** (deepest_named + 1) - known_in_named, 0)
    place_by_depth = {}
    for depth in sorted(players_at):
        if depth <= deepest_named:
            place_by_depth[depth] = 2**depth + 1
        else:
            # Of those who wait for a match, half go on from each round.
            will_go_further = sum(count * 0.5 ** (at - depth + 1) for at, count in waiting_at.items() if at >= depth)
            place_by_depth[depth] = max(1 + players_further + ceil(will_go_further), 2)
        players_further += players_at[depth]
    return {player: place_by_depth[depth] for player, depth in reached.items()}


def _without_late_numbers(
    bouts: Sequence[Bout], rounds: Mapping[int, Round], named: Container[int]
) -> dict[int, Round]:
    """Return the rounds without those of numbered bouts between two who have already won named rounds.

    Such a number says nothing of the order, as with 3 for the final that follows the semi-finals.
    """
    have_won_named: set[int] = set()
    kept = {}
    for bout in bouts:
        if bout.id in named:
            have_won_named.add(bout.winner_id)
            kept[bout.id] = rounds[bout.id]
        elif bout.id in rounds and not bout.pair <= have_won_named:
            kept[bout.id] = rounds[bout.id]
    return kept


def _depths_from_names(bouts: Sequence[Bout], rounds: Mapping[int, Round], named: Mapping[int, int]) -> dict[int, int]:
    """Return each bout's depth by bout id, given the depths of those in `named` rounds.

    Preliminary and numbered rounds come before the named ones. A bout without a round follows from its players.
    """
    deepest_named = max(named.values())
    early_rounds = sorted({each for each in rounds.values() if each.phase is not Phase.KNOCKOUT}, reverse=True)
    early_depths = {early: depth for depth, early in enumerate(early_rounds, start=deepest_named + 1)}
    depths = dict(named)
    for bout_id, own_round in rounds.items():
        if bout_id not in named:
            depths[bout_id] = early_depths[own_round]

    first_depth: dict[int, int] = {}
    last_won_at: dict[int, int | None] = {}
    with_round = [bout for bout in bouts if bout.id in rounds]
    for bout in sorted(with_round, key=lambda bout: -depths[bout.id]):
        for player in bout.pair:
            first_depth.setdefault(player, depths[bout.id])
        last_won_at[bout.winner_id] = depths[bout.id]
        last_won_at[bout.loser_id] = None

    # A bout between two winners of one round is in the round after it.
    without_round = [bout for bout in bouts if bout.id not in rounds]
    for bout in without_round:
        previous = last_won_at.get(bout.winner_id)
        if previous and previous == last_won_at.get(bout.loser_id):
            depths[bout.id] = previous - 1
            last_won_at[bout.winner_id] = previous - 1
            last_won_at[bout.loser_id] = None

    # Any other comes just before its winner's first known bout, or else before all the rounds.
    deepest = deepest_named + len(early_rounds)
    for bout in reversed(without_round):
        if bout.id not in depths:
            depths[bout.id] = first_depth.get(bout.winner_id, deepest) + 1
            first_depth |= dict.fromkeys(bout.pair, depths[bout.id])
    return depths


def _depths_without_names(
    bouts: Sequence[Bout], rounds: Mapping[int, Round], may_end: bool, withdrawn: frozenset[int]
) -> dict[int, int]:
    """Return each bout's depth by bout id, from the rounds' numbers if they are sound, and else from who beat whom.

    There is a final, at depth 0, once only one player is unbeaten and has not withdrawn.
    """
    unbeaten = {bout.winner_id for bout in bouts} - {bout.loser_id for bout in bouts}
    gone = unbeaten & withdrawn if len(unbeaten) > 1 else set()
    bouts_per_round = Counter((player, rounds.get(bout.id)) for bout in bouts for player in bout.pair)
    if len(rounds) == len(bouts) and max(bouts_per_round.values()) == 1:
        level_of_round = {each: level for level, each in enumerate(sorted(set(rounds.values())))}
        levels = {bout.id: level_of_round[rounds[bout.id]] for bout in bouts}
    else:
        levels = _levels_by_who_beat_whom(bouts, gone)
    has_final = may_end and len(unbeaten - gone) == 1 and rounds.get(bouts[-1].id) != Round(Phase.PRELIMINARY)
    level_of_final = max(levels.values())
    if not has_final:  # Leave room for the rounds that are still to come.
        level_of_final += 1 + len(unbeaten).bit_length()
    elif any(bout.winner_id in gone and levels[bout.id] == level_of_final for bout in bouts):
        level_of_final += 1  # A finalist has withdrawn, so the final is not among the bouts.
    return {bout_id: level_of_final - level for bout_id, level in levels.items()}


def _levels_by_who_beat_whom(bouts: Sequence[Bout], gone: set[int]) -> dict[int, int]:
    """Return each bout's level: the one before its winner's next bout, or else the one after its players' last.

    Each unbeaten player who is `gone` has let another skip the level that they had reached.
    """
    levels = {}
    level_reached: dict[int, int] = defaultdict(int)
    for bout in bouts:
        levels[bout.id] = max(level_reached[bout.winner_id], level_reached[bout.loser_id])
        level_reached[bout.winner_id] = levels[bout.id] + 1
    free_passes = Counter(level_reached[player] for player in gone)
    level_of_next_bout: dict[int, int] = {}
    for bout in reversed(bouts):
        if bout.winner_id in level_of_next_bout:
            level = level_of_next_bout[bout.winner_id] - 1
            if level > levels[bout.id] and free_passes[level]:
                free_passes[level] -= 1
                level -= 1
            levels[bout.id] = level
        level_of_next_bout |= dict.fromkeys(bout.pair, levels[bout.id])
    return levels


def _played_rounds(bouts: Sequence[Bout], depths: Mapping[int, int], deepest_known: int) -> list[PlayedRound]:
    """Group the bouts into a round for each depth, the earliest first. Those beyond `deepest_known` get no depth."""
    by_depth = defaultdict(list)
    for bout in bouts:
        by_depth[depths[bout.id]].append(bout)
    rounds = []
    for depth, played in sorted(by_depth.items(), reverse=True):
        label = next((bout.round for bout in played if bout.round), None)
        rounds.append(PlayedRound(label, played, depth if depth <= deepest_known else None))
    return rounds
