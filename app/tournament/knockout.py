"""Places in a knockout: 1 plus the number who went further."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from app.tournament.bouts import Bout, PlayedRound, rounds_of
from app.tournament.rounds import BRONZE, FINAL, Phase, Round


@dataclass(frozen=True, slots=True)
class Knockout:
    places: dict[int, int]
    """By player. One who is still in has the place that losing the next match would give."""
    still_in: set[int]
    rounds: list[PlayedRound]
    """From the first to the final. They hold neither of the next two."""
    bronze: list[Bout]
    stray_finals: list[Bout]
    """Finals between others than the first final's two. They decide nothing."""
    has_names: bool
    is_finished: bool


def has_named_rounds(rounds: Mapping[int, Round]) -> bool:
    return any(each.phase is Phase.KNOCKOUT for each in rounds.values())


def _in_order_of_play(bouts: Sequence[Bout], rounds: Mapping[int, Round]) -> Sequence[Bout]:
    return sorted(bouts, key=lambda bout: rounds[bout.id]) if len(rounds) == len(bouts) else bouts


def plays_on_after_a_loss(bouts: Sequence[Bout]) -> bool:
    out: set[int] = set()
    for bout in _in_order_of_play(bouts, rounds_of(bouts)):
        if bout.winner_id in out or bout.loser_id in out:
            return True
        out.add(bout.loser_id)
    return False


def read_knockout(bouts: Sequence[Bout]) -> Knockout:
    """The bouts stand in the order played. Without named rounds, nobody may play on after a loss."""
    rounds = rounds_of(bouts)
    finals = [bout for bout in bouts if rounds.get(bout.id) == FINAL]
    strays = [bout for bout in finals if bout.pair != finals[0].pair]
    bronze = [bout for bout in bouts if rounds.get(bout.id) == BRONZE]
    aside = {bout.id for bout in (*strays, *bronze)}
    drawn = [bout for bout in bouts if bout.id not in aside]
    rounds = {bout.id: rounds[bout.id] for bout in drawn if bout.id in rounds}
    named = {bout_id: each.depth for bout_id, each in rounds.items() if each.phase is Phase.KNOCKOUT}
    if has_names := bool(named or not drawn or plays_on_after_a_loss(drawn)):
        rounds = rounds if finals else _without_late_numbers(drawn, rounds, named)
        deepest_named = max(named.values(), default=0)
        depths = _beside_names(drawn, rounds, named, deepest_named)
    else:
        deepest_named, depths = -1, _without_names(_in_order_of_play(drawn, rounds), rounds)

    lost_at, reached = dict[int, int](), dict[int, int]()
    for bout in drawn:
        depth = depths[bout.id]
        lost_at[bout.loser_id] = min(depth, lost_at.get(bout.loser_id, depth))
        for player, own in ((bout.winner_id, max(depth - 1, 0)), (bout.loser_id, depth)):
            reached[player] = min(own, reached.get(player, own))
    for player in (each for bout in bronze for each in bout.pair):
        reached[player], lost_at[player] = min(1, reached.get(player, 1)), min(1, lost_at.get(player, 1))
    last = max(reached.values(), default=0) + 1
    for player in {each for bout in strays for each in bout.pair} - reached.keys():
        reached[player] = lost_at[player] = last

    final = next((bout for bout in reversed(drawn) if depths[bout.id] == 0), None)
    waiting = set() if final else {player for player, own in reached.items() if lost_at.get(player, last + 1) > own}
    places = _places(reached, waiting, deepest_named)
    if final:  # Whoever else has won a semi-final did not get further than that.
        places |= {player: 3 for player, place in places.items() if place == 2}
        places |= {final.winner_id: 1, final.loser_id: 2}
    if bronze and places[bronze[-1].winner_id] == places[bronze[-1].loser_id] == 3:
        places[bronze[-1].loser_id] = 4
    played = _played_rounds(drawn, depths, deepest_named if final is None else last + len(drawn))
    return Knockout(places, waiting, played, bronze, strays, has_names, final is not None)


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


def _without_names(bouts: Sequence[Bout], rounds: Mapping[int, Round]) -> dict[int, int]:
    """There is a final, at depth 0, once only one player is unbeaten."""
    appearances = Counter((player, rounds.get(bout.id)) for bout in bouts for player in bout.pair)
    if len(rounds) == len(bouts) and max(appearances.values()) == 1:
        steps = {each: n for n, each in enumerate(sorted(set(rounds.values())))}
        levels = {bout.id: steps[rounds[bout.id]] for bout in bouts}
    else:
        levels = _by_who_beat_whom(bouts)
    unbeaten = {bout.winner_id for bout in bouts} - {bout.loser_id for bout in bouts}
    has_final = len(unbeaten) == 1 and rounds.get(bouts[-1].id) != Round(Phase.PRELIMINARY)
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
