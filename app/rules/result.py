"""Checking that a result can be true: its date, its length, its final score, and its scoresheet game by game.

On a scoresheet, the winner's column is the left one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from app.faults import Fault, fault, warning
from app.rules.scoring import Kind, Score, Side, is_cube_value, is_game_value

MAX_LENGTH = 99
MAX_POINTS = 1_000_000_000
"""The cube has no limit, but a database column has."""
EARLIEST_DATE = date(1970, 1, 1)


class Outcome(StrEnum):
    """How a match ended."""

    PLAYED = "played"
    TIME_LOSS = "time_loss"
    RETIRED = "retired"
    WALKOVER = "walkover"


def check_date(day: date, today: date, field: str = "played_on") -> Iterator[Fault]:
    """Yield an error if the day is in the future or before 1970."""
    if day > today:
        yield fault("future_date", "{day} is in the future. Check the day and the year.", field=field, day=day)
    elif day < EARLIEST_DATE:
        yield fault("date_too_early", "{day} is before 1970. Check the year.", field=field, day=day)


def check_period(first: date | None, last: date | None, field: str = "until") -> Iterator[Fault]:
    """Yield an error if the last day comes before the first."""
    if first and last and last < first:
        yield fault("invalid_period", "The last day cannot come before the first.", field=field)


def check_length(length: int) -> Iterator[Fault]:
    """Yield an error unless the match length is from 1 to 99."""
    if not 1 <= length <= MAX_LENGTH:
        yield fault(
            "invalid_length",
            "The match length must be from 1 to 99 points, not {length}.",
            field="length",
            length=length,
        )


def _may_have_cube(length: int, winner: int, loser: int) -> bool:
    """Return whether some way to this score leaves the next game with a cube.

    The best try is that the trailer won the game just before, which uses up a Crawford game.
    """
    leader, trailer = max(winner, loser), min(winner, loser)
    score = Score.start(length)
    for side, points in ((Side.LEFT, leader), (Side.RIGHT, trailer)):
        if points:
            score = score.after(side, points)
    return not score.is_crawford


def is_final_score(length: int, winner: int, loser: int) -> bool:
    """Return whether a legal match can end with this score. The winner's points may be capped at the length or not."""
    if not 0 <= loser < length <= winner:
        return False
    return any(
        is_game_value(winner - before_last_game, with_cube=_may_have_cube(length, before_last_game, loser))
        for before_last_game in reversed(range(length))
    )


def check_score(length: int, outcome: Outcome, winner: int | None, loser: int | None) -> Iterator[Fault]:
    """Yield a fault if the final score is impossible for this length and outcome, or unusual. It may be left out."""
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
        for finding in _check_played_out(length, winner, loser):
            yield finding.at(field="winner_score")
    elif max(winner, loser) >= length:
        yield fault(
            "impossible_score",
            "After a time loss or a retirement both scores are below {length}. "
            "Correct the score, or record the match as played.",
            field="winner_score",
            length=length,
        )


def _check_played_out(length: int, winner: int, loser: int) -> Iterator[Fault]:
    """Yield an error if a match that is played to the end cannot have this score, or a warning if it is unusual."""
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
    elif _suggests_longer_match(length, winner):
        yield warning(
            "unusual_score",
            "{score} is possible in a match to {length}, but suggests a longer match. Check the length.",
            length=length,
            score=score,
        )


def _suggests_longer_match(length: int, winner: int) -> bool:
    """Return whether the winner's points are so far past the length that the length may be wrong.

    Match lengths are odd as a rule, so an odd total past the length looks like one sooner than an even total.
    """
    suspicious_excess = 2 if winner % 2 else 4
    return winner - length >= suspicious_excess


@dataclass(frozen=True, slots=True)
class Game:
    """One line of a scoresheet: the points alone, the cube and the kind, or all three."""

    won_by: Side
    points: int | None = None
    cube: int | None = None
    kind: Kind | None = None

    @property
    def value(self) -> int:
        """Return the game's points: by its cube and kind if it has a kind, else as written, or 0."""
        if self.kind:
            return self.kind.points(self.cube or 1)
        return self.points or 0

    @property
    def was_doubled(self) -> bool:
        """Return whether the line shows that someone doubled in this game."""
        return self.kind is Kind.DROPPED or (self.cube or 1) > 1 or self.value > 3


def running_scores(length: int, games: Sequence[Game], start: tuple[int, int] = (0, 0)) -> list[Score]:
    """Return the score before the first game, and after each one."""
    scores = [Score.start(length, start)]
    for game in games:
        scores.append(scores[-1].after(game.won_by, game.value))
    return scores


def check_scoresheet(
    length: int,
    outcome: Outcome,
    games: Sequence[Game],
    start: tuple[int, int] = (0, 0),
    stated: tuple[int, int] | None = None,
) -> list[Fault]:
    """Return the faults in the games, or if there are none, in how they add up to the winner, outcome and score."""
    if outcome is Outcome.WALKOVER:
        return [fault("walkover_score", "A walkover has no games. Leave them out.", field="games")]
    if not all(0 <= points < length for points in start):
        return [
            fault(
                "impossible_start",
                "Both start scores must be from 0 to {most}.",
                field="start_score",
                most=length - 1,
            )
        ]
    scores = running_scores(length, games, start)
    faults = []
    for number, (game, before) in enumerate(zip(games, scores, strict=False), start=1):
        faults += [each.at(field="games", game=number) for each in _check_game(number, game, before)]
        if before.winner is not None:
            break
    if faults:
        return faults
    return [each.at(field="games", game=len(games)) for each in _check_total(scores[-1], outcome, stated)]


def _check_game(number: int, game: Game, before: Score) -> Iterator[Fault]:
    """Yield an error if this line of a scoresheet is incomplete, or cannot follow the score before it."""
    if before.winner is not None:
        yield fault(
            "game_after_end",
            "Game {number} comes after the match was over at {score}. Remove it, or check the length.",
            number=number,
            score=str(before),
        )
    elif game.points is None and game.kind is None:
        yield fault("incomplete_game", "Game {number} needs its points, or its cube and kind.", number=number)
    elif game.cube is not None and not is_cube_value(game.cube):
        yield fault(
            "wrong_cube",
            "Game {number}: the cube shows 1, 2, 4, 8 and so on, never {cube}.",
            number=number,
            cube=game.cube,
        )
    elif game.value > MAX_POINTS or not _are_points_right(game, before.needs(game.won_by)):
        yield fault(
            "wrong_points",
            "Game {number} cannot be worth {points:point|points}: a game gives 1, 2 or 3 times the cube.",
            number=number,
            points=game.value if game.points is None else game.points,
        )
    elif before.is_crawford and game.was_doubled:
        yield fault(
            "crawford_double",
            "Game {number} is played without the cube (the Crawford rule), so nobody can have doubled.",
            number=number,
        )


def _are_points_right(game: Game, needed: int) -> bool:
    """Return whether the points written for a game are possible, and agree with its cube and kind.

    The game that wins the match may be written as just the points that were needed.
    """
    if game.points is None:
        return True
    if game.kind is None and game.cube is None:
        return is_game_value(game.points) or game.points == needed
    kinds = [game.kind] if game.kind else list(Kind)
    values = [kind.points(game.cube or 1) for kind in kinds]
    return any(game.points in (value, min(value, needed)) for value in values)


def _check_total(final: Score, outcome: Outcome, stated: tuple[int, int] | None) -> Iterator[Fault]:
    """Yield an error if the games' total disagrees with the winner, the outcome or the stated score."""
    if final.winner is Side.RIGHT:
        yield fault(
            "wrong_winner",
            "The games add up to {score}, so the other player won. Swap the players, or correct the games.",
            score=str(final),
        )
    elif final.winner is None and outcome is Outcome.PLAYED:
        yield fault(
            "unfinished_scoresheet",
            "The games add up to {score}, and nobody has reached {length}. "
            "Add the missing games, or record a time loss or a retirement.",
            score=str(final),
            length=final.length,
        )
    elif final.winner is not None and outcome is not Outcome.PLAYED:
        yield fault(
            "wrong_outcome",
            "The games add up to {score}, so the match was played to the end. Record it as played.",
            score=str(final),
        )
    elif stated not in (None, final.points, final.capped):
        yield fault(
            "score_mismatch",
            "The games add up to {score}, which is not the score given. Correct one of them.",
            score=str(final),
        )
