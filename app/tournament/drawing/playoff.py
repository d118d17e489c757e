"""Seeding a playoff. Group winners meet runners-up of other groups, a table's best its last, and main meets fighter."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from app.tournament.drawing.bracket import first_round
from app.tournament.drawing.chance import Chance, shuffled
from app.tournament.drawing.play import Qualifiers

_TRIES = 200


class _Qualifier(NamedTuple):
    """One who goes on."""

    player_id: int
    feeder: int
    """The index of the stage that they come from."""
    tier: int
    """All of a lower tier are seeded ahead."""


def seed_playoff(all_qualifiers: Sequence[Qualifiers], goes_on: Collection[int], chance: Chance) -> list[int]:
    """Return those who go on, with the best seed first.

    Of those who are tied, the ones in `goes_on` are taken first, and then others by lot. Within a tier the order is by
    lot too. Of many tries, the one is taken in which a group's players meet latest, and then the one with the fewest
    rematches and second byes in the first round.
    """
    qualifiers = []
    for feeder, own in enumerate(all_qualifiers):
        tied = sorted(shuffled(own.tied, chance), key=lambda player: player not in goes_on)
        in_order = sorted(shuffled(own.sure, chance), key=own.sure.__getitem__) + tied[: own.seats_left]
        for position, player in enumerate(in_order):
            qualifiers.append(_Qualifier(player, feeder, position if own.stage.rules.is_table else feeder))

    def seeds_by_lot() -> list[int]:
        """Return one order in which the tiers follow each other."""
        chance.shuffle(qualifiers)
        return [each.player_id for each in sorted(qualifiers, key=lambda each: each.tier)]

    feeders = {each.player_id: each.feeder for each in qualifiers}
    stages = [own.stage for own in all_qualifiers]
    has_groups = stages[0].rules.kind == "group"
    # A bye is a pair with nobody.
    had_already = {frozenset(pairing.players) for stage in stages for pairing in stage.pairings}

    def drawbacks(seeds: list[int]) -> tuple[list[int], int]:
        """Return what speaks against an order, the worst first."""
        repeats = sum(frozenset(filter(None, pair)) in had_already for pair in first_round(seeds, advance=1))
        return _possible_reunions(seeds, feeders) if has_groups else [], repeats

    return min((seeds_by_lot() for _ in range(_TRIES)), key=drawbacks)


def _possible_reunions(seeds: Sequence[int], feeders: dict[int, int]) -> list[int]:
    """Return for each round how many pairs from one group could have met by its end."""
    parts = [[player for player in pair if player is not None] for pair in first_round(seeds, advance=1)]
    reunions = []
    while len(parts) > 1:
        sizes = [size for part in parts for size in Counter(feeders[player] for player in part).values()]
        reunions.append(sum(size * (size - 1) // 2 for size in sizes))
        parts = [upper + lower for upper, lower in zip(parts[::2], parts[1::2], strict=True)]
    return reunions
