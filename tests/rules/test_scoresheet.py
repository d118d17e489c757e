import pytest

from app.rules.result import Game, Outcome, check_scoresheet
from app.rules.scoring import Kind, Side


def game(text):
    """Return one game. `2` and `-2` are points for and against the winner, `-2:gammon` a cube and kind."""
    number, _, kind = text.partition(":")
    side = Side.RIGHT if number.startswith("-") else Side.LEFT
    if kind:
        return Game(side, cube=abs(int(number)), kind=Kind(kind))
    return Game(side, points=abs(int(number)))


@pytest.mark.parametrize(
    ("length", "games", "facts", "expected"),
    [
        (7, "-3 2:gammon 1:dropped 2", {"stated": (7, 3)}, []),
        (5, "2 -4 2 2", {"stated": (6, 4)}, []),
        (5, "2 -4 2 2", {"stated": (5, 4)}, []),
        (5, "2 -4 2 2", {"stated": (5, 3)}, [("score_mismatch", 4)]),
        (7, "2 5", {}, []),
        (9, "5 4", {}, [("wrong_points", 1)]),
        (7, "0 8", {}, [("wrong_points", 1)]),
        (7, "3:single 4", {}, [("wrong_cube", 1)]),
        (7, "6 4", {}, [("crawford_double", 2)]),
        (7, "6 2:single", {}, [("crawford_double", 2)]),
        (7, "6 -1:dropped 1", {}, [("crawford_double", 2)]),
        (7, "6 -1:backgammon 2:single", {}, []),
        (3, "2 -2 2:single", {}, []),
        (1, "2:single", {}, [("crawford_double", 1)]),
        (7, "2:single", {"start": (6, 5)}, []),
        (7, "1 2:single", {"start": (5, 0)}, [("crawford_double", 2)]),
        (7, "1", {"start": (7, 0)}, [("impossible_start", None)]),
        (3, "4 1 1", {}, [("game_after_end", 2)]),
        (3, "1 -4", {}, [("wrong_winner", 2)]),
        (7, "1 -4", {}, [("unfinished_scoresheet", 2)]),
        (7, "1 -4", {"outcome": Outcome.TIME_LOSS, "stated": (1, 4)}, []),
        (3, "4", {"outcome": Outcome.RETIRED}, [("wrong_outcome", 1)]),
        (3, "4", {"outcome": Outcome.WALKOVER}, [("walkover_score", None)]),
    ],
)
def test_a_scoresheet_must_be_a_legal_way_to_the_result(length, games, facts, expected):
    arguments = {"outcome": Outcome.PLAYED} | facts
    found = check_scoresheet(length, games=[game(text) for text in games.split()], **arguments)
    assert [(each.code, each.game) for each in found] == expected


def test_points_must_fit_the_cube_and_the_kind():
    found = check_scoresheet(7, Outcome.PLAYED, [Game(Side.LEFT, 2, 2, Kind.GAMMON), Game(Side.LEFT)])
    assert [(each.code, each.game) for each in found] == [("wrong_points", 1), ("incomplete_game", 2)]
