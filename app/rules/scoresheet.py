"""Check a match game by game. The winner's column is the left one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from app.faults import Fault, fault
from app.rules.result import MAX_POINTS, Outcome
from app.rules.scoring import Kind, Score, Side, is_cube_value, is_game_value


@dataclass(frozen=True, slots=True)
class Game:
    """One line of a scoresheet: the points alone, the cube and the kind, or all three."""

    won_by: Side
    points: int | None = None
    cube: int | None = None
    kind: Kind | None = None

    @property
    def value(self) -> int:
        return self.kind.points(self.cube or 1) if self.kind else self.points or 0

    @property
    def was_doubled(self) -> bool:
        return self.kind is Kind.DROPPED or (self.cube or 1) > 1 or self.value > 3


def add_up(length: int, games: Sequence[Game], start: tuple[int, int] = (0, 0)) -> list[Score]:
    """The score before the first game, and after each one."""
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
    """Check each game, and then that the games give the stated winner, outcome and score."""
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
    scores = add_up(length, games, start)
    faults = []
    for number, (game, before) in enumerate(zip(games, scores, strict=False), start=1):
        faults += [each.at(field="games", game=number) for each in _check_game(number, game, before)]
        if before.winner is not None:
            break
    if faults:
        return faults
    return [each.at(field="games", game=len(games)) for each in _check_total(scores[-1], outcome, stated)]


def _check_game(number: int, game: Game, before: Score) -> Iterator[Fault]:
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
    """The game that wins the match may be written as just the points that were needed."""
    if game.points is None:
        return True
    if game.kind is None and game.cube is None:
        return is_game_value(game.points) or game.points == needed
    values = [kind.points(game.cube or 1) for kind in ([game.kind] if game.kind else Kind)]
    return any(game.points in (value, min(value, needed)) for value in values)


def _check_total(final: Score, outcome: Outcome, stated: tuple[int, int] | None) -> Iterator[Fault]:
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
