"""The randomness that a draw is given."""

from collections.abc import Iterable
from typing import Any, Protocol


class Chance(Protocol):
    """Anything that shuffles, such as a `random.Random`."""

    def shuffle(self, items: list[Any], /) -> None:
        """Put the items in a random order."""


def shuffled(player_ids: Iterable[int], chance: Chance) -> list[int]:
    """Return the ids in a random order, which depends on `chance` alone and not on the order that they come in."""
    order = sorted(player_ids)
    chance.shuffle(order)
    return order
