"""A 95 % interval for a mean over matches, where those that share a player are not independent."""

from collections import Counter
from collections.abc import Mapping
from math import sqrt

_Z = 1.959964


def student_t(freedom: float) -> float:
    """The 97.5 % point, by Fisher's expansion. It is within 1 % from three degrees of freedom."""
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    )
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, start=1))


def effective_players(played: Counter[int]) -> float:
    """How many equally keen players the field is worth. A few who play most of the matches make it small."""
    return played.total() ** 2 / sum(count**2 for count in played.values())


def margin(total: float, squares: float, by_player: Mapping[int, float], played: Counter[int]) -> float:
    """Half the width of a mean's interval, from the figures' sum, their squares' sum, and each player's sum and count.

    Any two matches with a player in common may be correlated, so the variance is that of the players' sums, less
    the squares that those count twice. It is never taken to be below that of independent matches.
    """
    count, players = played.total() // 2, effective_players(played)
    mean = total / count
    independent = max(squares - count * mean**2, 0.0)
    clustered = sum((by_player[player] - matches * mean) ** 2 for player, matches in played.items()) - independent
    correction = players / max(players - 2, 1)  # Taking the mean from the same few players shrinks their sums.
    return student_t(max(players - 1, 1)) * sqrt(max(independent, clustered * correction)) / count
