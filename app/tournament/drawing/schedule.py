"""All against all, in one stage or in groups. The whole schedule is drawn at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from app.tournament.drawing.programme import StageRules
from app.tournament.pairings import Pairing, Seat


def deal_into_groups(seeds: Sequence[int], group_count: int) -> list[list[int]]:
    """Return the players of each group. They are dealt back and forth, so that the groups are of like strength."""
    groups: list[list[int]] = [[] for _ in range(group_count)]
    there_and_back = [*groups, *reversed(groups)]
    for index, player in enumerate(seeds):
        there_and_back[index % len(there_and_back)].append(player)
    return groups


def meetings_in_a_ring(ids: Sequence[int | None]) -> Iterator[tuple[int, int, int, int]]:
    """Yield the round, the position in the ring and the two ids for every two of them, in as few rounds as can be.

    They stand in a ring, and meet the one across. One stays put, and the others move a step for each round. Whoever
    stands across from None sits the round out.
    """
    ring = list(ids)
    if len(ring) % 2:
        ring.append(None)
    for number in range(1, len(ring)):
        for position in range(len(ring) // 2):
            one, other = ring[position], ring[-1 - position]
            if one is not None and other is not None:
                yield number, position, one, other
        ring.insert(1, ring.pop())


def draw_schedule(rules: StageRules, players: Sequence[int], draw: int) -> list[Pairing]:
    """Return a pairing for every two of the players, in as few rounds as can be. A lone player gets a bye."""
    if len(players) == 1:
        return [Pairing(stage=rules.label, draw=draw, round=1, first=Seat(players[0]))]
    return [
        Pairing(stage=rules.label, draw=draw, round=number, first=Seat(one), second=Seat(other))
        for number, _, one, other in meetings_in_a_ring(players)
    ]


def add_missing_pairings(
    rules: StageRules, pairings: Sequence[Pairing], players: Sequence[int], draw: int
) -> list[Pairing]:
    """Return a schedule in which all the players meet. A new pairing is in the first round that both are free in."""
    if not pairings:
        return draw_schedule(rules, players, draw)
    schedule = [pairing for pairing in pairings if len(pairing.players) == 2 or len(players) == 1]
    pairs = {frozenset(pairing.players) for pairing in schedule}
    busy_rounds: dict[int, set[int]] = defaultdict(set)
    for pairing in schedule:
        for player in pairing.players:
            busy_rounds[player].add(pairing.round)
    for index, one in enumerate(players):
        for other in players[:index]:
            if frozenset((one, other)) in pairs:
                continue
            number = next(each for each in count(1) if each not in busy_rounds[one] | busy_rounds[other])
            busy_rounds[one].add(number)
            busy_rounds[other].add(number)
            schedule.append(Pairing(stage=rules.label, draw=draw, round=number, first=Seat(other), second=Seat(one)))
    return schedule
