"""Giving a match to the open pairing of its two players, and giving each open pairing a table."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count

from app.tournament.bouts import Bout
from app.tournament.drawing.play import Play
from app.tournament.pairings import Pairing


def with_results(play: Play, bouts: Mapping[Pairing, Bout]) -> Play:
    """Return the class with each match as the result of its pairing, and of no other."""
    match_ids = {bout.id for bout in bouts.values()}
    pairings = []
    for pairing in play.pairings:
        if bout := bouts.get(pairing):
            pairing = replace(pairing, match_id=bout.id, bout=bout)
        elif pairing.match_id in match_ids:
            pairing = replace(pairing, match_id=None, bout=None)
        pairings.append(pairing)
    return play.with_pairings(pairings)


def with_tables(play: Play, taken: Collection[int]) -> Play:
    """Return the class with a table for each open pairing: the lowest that is free, and not `taken` by another class.

    The rounds of a schedule follow each other, so each is a sitting of its own, and uses the same tables.
    """
    sittings = [
        (pairing, pairing.round if stage.rules.method == "schedule" else 1)
        for stage in play.stages
        for pairing in stage.pairings
    ]
    busy: dict[int, set[int]] = defaultdict(lambda: set(taken))
    for pairing, sitting in sittings:
        if pairing.is_open and pairing.table:
            busy[sitting].add(pairing.table)
    pairings = []
    for pairing, sitting in sittings:
        if pairing.is_open and pairing.table is None:
            table = next(number for number in count(1) if number not in busy[sitting])
            busy[sitting].add(table)
            pairing = replace(pairing, table=table)
        elif pairing.table and not (pairing.is_open or pairing.result):
            pairing = replace(pairing, table=None)
        pairings.append(pairing)
    return play.with_pairings(pairings)
