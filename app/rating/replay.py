"""The one function that moves ratings."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt

from app.rating.formula import k_factor

Result = tuple[int, int, int, int]
"""Match id, winner, loser, length."""

Rated = tuple[int, float, float, int, int, float, float]
"""Match id, then winner's and loser's rating before, experience, and rating after."""

_ROOT = [sqrt(length) for length in range(100)]
_K = [k_factor(experience) for experience in range(4096)]


@dataclass(slots=True)
class Standing:
    rating: float
    experience: int


def replay(results: Iterable[Result], standings: dict[int, Standing]) -> list[Rated]:
    """Rate the results in the order given, moving `standings` on as it goes.

    Replaying in pieces gives exactly the figures of replaying at once. The loop spells out
    `formula.stakes`, because calls would take most of its time; a test holds the two together.
    """
    rated: list[Rated] = []
    roots, ks, known = _ROOT, _K, len(_K)
    for match_id, winner_id, loser_id, length in results:
        winner, loser, root = standings[winner_id], standings[loser_id], roots[length]
        w, w_matches = winner.rating, winner.experience
        l, l_matches = loser.rating, loser.experience  # noqa: E741
        # The loser's chance is both what the winner's result exceeded and what the loser's fell short by.
        surprise = 450.0 / ((w - l) * root + 900.0) if w > l else 1.0 - 450.0 / ((l - w) * root + 900.0)
        swing = surprise * root
        winner.rating = w_after = w + swing * (ks[w_matches] if w_matches < known else k_factor(w_matches))
        loser.rating = l_after = l - swing * (ks[l_matches] if l_matches < known else k_factor(l_matches))
        winner.experience = w_matches + 1
        loser.experience = l_matches + 1
        rated.append((match_id, w, l, w_matches, l_matches, w_after, l_after))
    return rated
