"""A round that is drawn anew, in a Swiss or an elimination. Its aims are these, each before the next:

1. Everyone plays, but for one where the number is odd. That one has had the fewest byes, and in a Swiss is of those one
   with the fewest wins.
2. As few pairs as possible have met before in the stage.
3. The pairs are as level as possible: the least sum of the squared differences in wins, or in an elimination in losses.
4. Chance decides the rest.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from app.tournament.drawing.chance import Chance, shuffled
from app.tournament.drawing.stage_play import StagePlay
from app.tournament.pairings import Pairing, Seat


def free_players(stage: StagePlay, number: int) -> set[int]:
    """Return those who are still in, and have nobody to play in a round. One who has its bye is among them."""
    paired = {player for pairing in stage.in_round(number) if len(pairing.players) == 2 for player in pairing.players}
    return stage.contenders - paired


def room_for_matches(stage: StagePlay, number: int) -> int:
    """Return how many more matches a round can have.

    Where each match puts a player out, they must leave as many as are to go on.
    """
    room = len(free_players(stage, number) - _waiting_for_final(stage)) // 2
    if stage.rules.method == "elimination" and stage.rules.lives == 1:
        room = min(room, len(stage.contenders) - len(stage.open_pairings) - stage.rules.advance)
    return max(room, 0)


def is_down_to_final(stage: StagePlay) -> bool:
    """Return whether an elimination has only its two finalists left."""
    has_a_final = stage.rules.method == "elimination" and not stage.rules.leads_on
    return has_a_final and len(stage.contenders) == 2 and not stage.awaits_more


def _waiting_for_final(stage: StagePlay) -> set[int]:
    """Return the last unbeaten player before a single final, who sits out until one other is left, or else nobody."""
    unbeaten = {player for player in stage.contenders if not stage.losses[player]}
    if stage.rules.has_single_final and len(unbeaten) == 1 and len(stage.contenders) > 2:
        return unbeaten
    return set()


def fill_round(stage: StagePlay, number: int, draw: int, chance: Chance) -> list[Pairing]:
    """Return the stage's pairings, with the free players of a round paired. Those who are left over get a bye.

    The round may be new, or under way. One in which nobody would play is left out.
    """
    free = free_players(stage, number)
    kept = [
        pairing
        for pairing in stage.pairings
        if pairing.round != number or (pairing.players and free.isdisjoint(pairing.players))
    ]
    before = replace(stage, pairings=kept)
    able = shuffled(free - _waiting_for_final(stage), chance)
    room = room_for_matches(stage, number)
    if len(able) > 2 * room + 1:  # More than one must sit out.
        able = sorted(able, key=lambda player: -before.byes[player])[: 2 * room]
    pairs = _best_pairs(before, able)

    is_final = is_down_to_final(stage)
    sitting_out = sorted(free - {player for pair in pairs for player in pair})
    added = [
        Pairing(
            stage=stage.rules.label, draw=draw, round=number, first=Seat(one), second=Seat(other), is_final=is_final
        )
        for one, other in pairs
    ]
    added += [Pairing(stage=stage.rules.label, draw=draw, round=number, first=Seat(player)) for player in sitting_out]
    pairings = [*kept, *added]
    if any(pairing.round == number and len(pairing.players) == 2 for pairing in pairings):
        return pairings
    return [pairing for pairing in pairings if pairing.round != number]


def _best_pairs(stage: StagePlay, players: Sequence[int]) -> list[tuple[int, int]]:
    """Return the best pairs among players who come in a random order, with those who lead the stage first."""
    if stage.rules.is_table:
        levels = {player: -stage.wins[player] for player in players}
        claims_to_play = {player: (stage.byes[player], stage.wins[player]) for player in players}
    else:
        levels = {player: stage.losses[player] for player in players}
        claims_to_play = {player: (stage.byes[player], 0) for player in players}
    least_claim = min(claims_to_play.values(), default=None)
    may_sit_out = [player for player in players if claims_to_play[player] == least_claim]
    pairs = match_players(players, levels, stage.opponents, may_sit_out)
    return sorted(pairs, key=lambda pair: levels[pair[0]] + levels[pair[1]])


def match_players(
    players: Sequence[int], levels: Mapping[int, int], opponents: Mapping[int, set[int]], may_sit_out: Collection[int]
) -> list[tuple[int, int]]:
    """Return the pairs with the fewest rematches, and of those the most level. The order of `players` breaks ties.

    If the players are odd in number, one of `may_sit_out` is left over.
    """
    if len(players) < 2:
        return []
    import rustworkx  # It brings numpy, which a process that never draws can do without.

    graph: rustworkx.PyGraph[None, int] = rustworkx.PyGraph()
    graph.extend_from_weighted_edge_list(weighted_edges(players, levels, opponents, may_sit_out))
    matched = rustworkx.max_weight_matching(graph, max_cardinality=True, weight_fn=int)
    in_order = sorted((min(pair), max(pair)) for pair in matched)
    return [(players[one], players[other]) for one, other in in_order if other < len(players)]


def weighted_edges(
    players: Sequence[int], levels: Mapping[int, int], opponents: Mapping[int, set[int]], may_sit_out: Collection[int]
) -> list[tuple[int, int, int]]:
    """Return each possible pair as two indexes in `players` and a weight. The index after the last stands for a bye."""
    # A pair's weight is `best` minus what is wrong with it. One rematch weighs more than all the differences can.
    widest_difference = max(levels.values()) - min(levels.values())
    rematch = len(players) * widest_difference**2 + 1
    best = rematch + widest_difference**2 + 1
    edges = []
    for (index, one), (other_index, other) in combinations(enumerate(players), 2):
        cost = (levels[one] - levels[other]) ** 2
        if other in opponents[one]:
            cost += rematch
        edges.append((index, other_index, best - cost))
    bye = len(players)
    if len(players) % 2:
        edges += [(players.index(player), bye, best) for player in may_sit_out]
    return edges
