"""How far from the final each bout of a knockout is, and the places that this gives."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from math import ceil
from typing import NamedTuple

from app.tournament.bouts import Bout, PlayedRound, in_order_of_play
from app.tournament.labels import FINAL, Phase, Round
from app.tournament.places import Places


class Depths(NamedTuple):
    of_bout: dict[int, int]
    deepest_named: int
    """-1 without named rounds."""
    final: Bout | None
    lost_at: dict[int, int]
    """By player, in the best run."""
    waiting: set[int]
    standing: Places
    rounds: list[PlayedRound]


def read_depths(bouts: Sequence[Bout], rounds: Mapping[int, Round], *, may_end: bool) -> Depths:
    """Without named rounds, nobody may play on after a loss, and there is a final only if the draw `may_end`."""
    named = {bout_id: each.depth for bout_id, each in rounds.items() if each.phase is Phase.KNOCKOUT}
    if (deepest_named := max(named.values(), default=-1)) >= 0:
        rounds = rounds if FINAL in rounds.values() else _without_late_numbers(bouts, rounds, named)
        depths = _beside_names(bouts, rounds, named, deepest_named)
    else:
        depths = _without_names(in_order_of_play(bouts, rounds), rounds, may_end)
    lost_at, reached = dict[int, int](), dict[int, int]()
    for bout in bouts:
        depth = depths[bout.id]
        lost_at[bout.loser_id] = min(depth, lost_at.get(bout.loser_id, depth))
        for player, own in ((bout.winner_id, max(depth - 1, 0)), (bout.loser_id, depth)):
            reached[player] = min(own, reached.get(player, own))
    final = next((bout for bout in reversed(bouts) if depths[bout.id] == 0), None)
    waiting = set() if final else {player for player, own in reached.items() if lost_at.get(player, own + 1) > own}
    standing = _places(reached, waiting, deepest_named)
    if final:  # Whoever else has won a semi-final did not get further than that.
        standing |= {player: 3 for player, place in standing.items() if place == 2}
        standing |= {final.winner_id: 1, final.loser_id: 2}
    played = _played_rounds(bouts, depths, max(depths.values()) if final else deepest_named)
    return Depths(depths, deepest_named, final, lost_at, waiting, standing, played)


def by_entrants(rounds: Sequence[PlayedRound], count: int) -> Places:
    """The losers' places in a draw that is under way, as far as it follows a bracket with all its byes at the start."""
    places, left = Places(), [bout for each in rounds for bout in each.bouts]
    if not any(bout.round for bout in left):
        left.sort(key=lambda bout: bout.id)
    for each in rounds:
        through = 1 << (count - 1).bit_length() >> 1
        played = each.bouts if each.label else left[: count - through]
        is_whole = len(played) == count - through or (each.label and len(played) < through == count / 2)
        if not (is_whole and through > 1 and len({x for bout in played for x in bout.pair}) == 2 * len(played)):
            break
        places |= {bout.loser_id: through + 1 for bout in played}
        left, count = left[len(played) :], through
    return places


def _places(reached: Mapping[int, int], waiting: set[int], deepest_named: int) -> dict[int, int]:
    """A named round gives its place outright, since not all of its matches need be known."""
    at, waiting_at = Counter(reached.values()), Counter(reached[player] for player in waiting)
    unknown = max(2 ** (deepest_named + 1) - sum(n for depth, n in at.items() if depth <= deepest_named), 0)
    further, by_depth = unknown if deepest_named >= 0 else 0, {}
    for depth in sorted(at):
        # Of those who wait for a match, half go on from each round.
        to_come = sum(n * 0.5 ** (own - depth + 1) for own, n in waiting_at.items() if own >= depth)
        by_depth[depth] = 2**depth + 1 if depth <= deepest_named else max(1 + further + ceil(to_come), 2)
        further += at[depth]
    return {player: by_depth[depth] for player, depth in reached.items()}


def _without_late_numbers(
    bouts: Sequence[Bout], rounds: Mapping[int, Round], named: Container[int]
) -> dict[int, Round]:
    """A number says nothing of a bout between two who have won named rounds before it, as with 3 for the final."""
    through, kept = set(), {}
    for bout in (each for each in bouts if each.id in rounds):
        if bout.id in named:
            through.add(bout.winner_id)
        if bout.id in named or not bout.pair <= through:
            kept[bout.id] = rounds[bout.id]
    return kept


def _beside_names(
    bouts: Sequence[Bout], rounds: Mapping[int, Round], named: Mapping[int, int], deepest: int
) -> dict[int, int]:
    """Preliminary and numbered rounds come before the named ones. A bout without a round follows from its players."""
    early = sorted({each for each in rounds.values() if each.phase is not Phase.KNOCKOUT}, reverse=True)
    early_depths = {each: deepest + 1 + n for n, each in enumerate(early)}
    depths = {b.id: named.get(b.id, early_depths.get(rounds[b.id], 0)) for b in bouts if b.id in rounds}
    first_depth: dict[int, int] = {}
    won_last: dict[int, int | None] = {}
    for bout in sorted((each for each in bouts if each.id in depths), key=lambda each: -depths[each.id]):
        for player in bout.pair:
            first_depth.setdefault(player, depths[bout.id])
        won_last[bout.winner_id], won_last[bout.loser_id] = depths[bout.id], None
    for bout in (each for each in bouts if each.id not in depths):
        if (before := won_last.get(bout.winner_id)) and before == won_last.get(bout.loser_id):
            won_last[bout.winner_id] = depths[bout.id] = before - 1
            won_last[bout.loser_id] = None
    for bout in (each for each in reversed(bouts) if each.id not in depths):
        depths[bout.id] = first_depth.get(bout.winner_id, deepest + len(early)) + 1
        first_depth |= dict.fromkeys(bout.pair, depths[bout.id])
    return depths


def _without_names(bouts: Sequence[Bout], rounds: Mapping[int, Round], may_end: bool) -> dict[int, int]:
    """There is a final, at depth 0, once only one player is unbeaten."""
    appearances = Counter((player, rounds.get(bout.id)) for bout in bouts for player in bout.pair)
    if len(rounds) == len(bouts) and max(appearances.values()) == 1:
        steps = {each: n for n, each in enumerate(sorted(set(rounds.values())))}
        levels = {bout.id: steps[rounds[bout.id]] for bout in bouts}
    else:
        levels = _by_who_beat_whom(bouts)
    unbeaten = {bout.winner_id for bout in bouts} - {bout.loser_id for bout in bouts}
    has_final = may_end and len(unbeaten) == 1 and rounds.get(bouts[-1].id) != Round(Phase.PRELIMINARY)
    top = max(levels.values()) + (0 if has_final else 1 + len(unbeaten).bit_length())
    return {bout_id: top - level for bout_id, level in levels.items()}


def _by_who_beat_whom(bouts: Sequence[Bout]) -> dict[int, int]:
    """Each bout's round, from 0: the one before its winner's next, or else the one after its players' last."""
    way: dict[int, int] = defaultdict(int)
    levels = {}
    for bout in bouts:
        levels[bout.id] = max(way[bout.winner_id], way[bout.loser_id])
        way[bout.winner_id] = levels[bout.id] + 1
    following: dict[int, int] = {}
    for bout in reversed(bouts):
        levels[bout.id] = following.get(bout.winner_id, levels[bout.id] + 1) - 1
        following |= dict.fromkeys(bout.pair, levels[bout.id])
    return levels


def _played_rounds(bouts: Sequence[Bout], depths: Mapping[int, int], known_to: int) -> list[PlayedRound]:
    by_depth = defaultdict(list)
    for bout in bouts:
        by_depth[depths[bout.id]].append(bout)
    return [
        PlayedRound(next((b.round for b in played if b.round), None), played, depth if depth <= known_to else None)
        for depth, played in sorted(by_depth.items(), reverse=True)
    ]
