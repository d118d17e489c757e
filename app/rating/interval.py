"""A 95 % interval for a mean over matches, where those that share a player are not independent."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import sqrt
from operator import mul

from app.rating.replay import Result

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


class SumByPlayer:
    """A figure of each match, summed. Its memory follows the players, and not the matches."""

    def __init__(self) -> None:
        self.total = self._squares = 0.0
        self._by_player: dict[int, float] = defaultdict(float)

    def add(self, results: Sequence[Result], figures: Sequence[float]) -> None:
        self.total += sum(figures)
        self._squares += sum(map(mul, figures, figures))
        by_player = self._by_player
        for (_, winner, loser, _), figure in zip(results, figures, strict=True):
            by_player[winner] += figure
            by_player[loser] += figure

    def margin(self, played: Counter[int]) -> float:
        """Half the width of the mean's interval, given each player's number of matches.

        Any two matches with a player in common may be correlated, so the variance is that of the players' sums, less
        the squares that those count twice. It is never taken to be below that of independent matches.
        """
        count, players = played.total() // 2, effective_players(played)
        mean = self.total / count
        independent = max(self._squares - count * mean**2, 0.0)
        clustered = sum((total - played[player] * mean) ** 2 for player, total in self._by_player.items()) - independent
        # Taking the mean from the same few players shrinks their sums.
        correction = players / max(players - 2, 1)
        return student_t(max(players - 1, 1)) * sqrt(max(independent, clustered * correction)) / count
