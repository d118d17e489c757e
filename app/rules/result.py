"""Can a match of this length have ended this way?"""

from collections.abc import Iterator
from datetime import date
from enum import StrEnum

from app.faults import Fault, fault, warning
from app.rules.scoring import Score, Side, is_game_value

MAX_LENGTH = 99
MAX_POINTS = 1_000_000_000
"""The cube has no limit, but a database column has."""
EARLIEST_DATE = date(1970, 1, 1)


class Outcome(StrEnum):
    PLAYED = "played"
    TIME_LOSS = "time_loss"
    RETIRED = "retired"
    WALKOVER = "walkover"


def check_date(day: date, today: date, field: str = "played_on") -> Iterator[Fault]:
    if day > today:
        yield fault("future_date", "{day} is in the future. Check the day and the year.", field=field, day=day)
    elif day < EARLIEST_DATE:
        yield fault("date_too_early", "{day} is before 1970. Check the year.", field=field, day=day)


def check_period(first: date | None, last: date | None, field: str = "until") -> Iterator[Fault]:
    if first and last and last < first:
        yield fault("invalid_period", "The last day cannot come before the first.", field=field)


def check_length(length: int) -> Iterator[Fault]:
    if not 1 <= length <= MAX_LENGTH:
        yield fault(
            "invalid_length",
            "The match length must be from 1 to 99 points, not {length}.",
            field="length",
            length=length,
        )


def _may_have_cube(length: int, winner: int, loser: int) -> bool:
    """Whether some way to this score leaves the next game with a cube.

    The best try is that the trailer won the game just before, which uses up a Crawford game.
    """
    leader, trailer = max(winner, loser), min(winner, loser)
    score = Score.start(length)
    for side, points in ((Side.LEFT, leader), (Side.RIGHT, trailer)):
        if points:
            score = score.after(side, points)
    return not score.is_crawford


def is_final_score(length: int, winner: int, loser: int) -> bool:
    """Whether a legal match can end so. The winner's points may be capped at the length or not."""
    return 0 <= loser < length <= winner and any(
        is_game_value(winner - before, with_cube=_may_have_cube(length, before, loser))
        for before in reversed(range(length))
    )


def check_score(length: int, outcome: Outcome, winner: int | None, loser: int | None) -> Iterator[Fault]:
    """Check a final score on its own. A result needs no score."""
    if winner is None and loser is None:
        return
    if outcome is Outcome.WALKOVER:
        yield fault("walkover_score", "A walkover has no score. Leave the score out.", field="winner_score")
    elif winner is None or loser is None:
        missing = "winner_score" if winner is None else "loser_score"
        yield fault("half_score", "Give both players' scores, or neither.", field=missing)
    elif min(winner, loser) < 0 or max(winner, loser) > MAX_POINTS:
        yield fault("impossible_score", "A score must be a number of points, from 0 up.", field="winner_score")
    elif outcome is Outcome.PLAYED:
        yield from (each.at(field="winner_score") for each in _check_played_out(length, winner, loser))
    elif max(winner, loser) >= length:
        yield fault(
            "impossible_score",
            "After a time loss or a retirement both scores are below {length}. "
            "Correct the score, or record the match as played.",
            field="winner_score",
            length=length,
        )


def _check_played_out(length: int, winner: int, loser: int) -> Iterator[Fault]:
    score = f"{winner}-{loser}"
    if winner < length <= loser:
        yield fault(
            "impossible_score",
            "At {score} the loser has won the match. Give the winner's points first, or swap the players.",
            score=score,
        )
    elif winner < length:
        yield fault(
            "impossible_score",
            "A match to {length} is not over at {score}. "
            "Correct the score or the length, or record a time loss or a retirement.",
            length=length,
            score=score,
        )
    elif loser >= length:
        yield fault(
            "impossible_score",
            "Both players cannot reach {length} points, as in {score}. Correct the score or the length.",
            length=length,
            score=score,
        )
    elif not is_final_score(length, winner, loser):
        yield fault(
            "impossible_score",
            "No legal match to {length} ends {score}. Check the length, or write {length}-{loser}.",
            length=length,
            score=score,
            loser=loser,
        )
    # Match lengths are odd as a rule, so an odd total past the length looks like one.
    elif winner - length >= (2 if winner % 2 else 4):
        yield warning(
            "unusual_score",
            "{score} is possible in a match to {length}, but suggests a longer match. Check the length.",
            length=length,
            score=score,
        )
