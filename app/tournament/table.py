"""Places in a table: more wins first, and then more wins among those who are level."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from app.tournament.bouts import Bout, PlayedRound, rounds_of
from app.tournament.labels import key_of


def table_places(bouts: Sequence[Bout]) -> dict[int, int]:
    """By player. Those who are still level share the place."""
    wins = Counter(bout.winner_id for bout in bouts)
    among_level = Counter(bout.winner_id for bout in bouts if wins[bout.winner_id] == wins[bout.loser_id])
    merits = {player: (wins[player], among_level[player]) for bout in bouts for player in bout.pair}
    places: dict[tuple[int, int], int] = {}
    for place, merit in enumerate(sorted(merits.values(), reverse=True), start=1):
        places.setdefault(merit, place)
    return {player: places[merit] for player, merit in merits.items()}


def table_rounds(bouts: Sequence[Bout]) -> list[PlayedRound]:
    """In the order of their numbers, and then in the order played."""
    rounds, found = rounds_of(bouts), defaultdict(list)
    for bout in [*sorted((b for b in bouts if b.id in rounds), key=lambda b: rounds[b.id]), *bouts]:
        found[rounds.get(bout.id) or key_of(bout.round)].append(bout)
    return [PlayedRound(played[0].round, list(dict.fromkeys(played))) for played in found.values()]


def missing_meetings(bouts: Sequence[Bout]) -> tuple[int, Iterator[tuple[int, int]]]:
    """How many pairs of a group have not met, and which."""
    met, players = {bout.pair for bout in bouts}, sorted({player for bout in bouts for player in bout.pair})
    pairs = (pair for pair in combinations(players, 2) if frozenset(pair) not in met)
    return len(players) * (len(players) - 1) // 2 - len(met), pairs
