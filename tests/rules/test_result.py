import pytest

from app.rules.result import Outcome, check_score, is_final_score

HIGHEST = 200


def endings(length):
    """Return every final score, by searching all sequences of games. It shares nothing with the rules."""
    with_cube = {2**doubles * factor for doubles in range(9) for factor in (1, 2, 3)}
    found = set()
    seen = set()
    waiting = [(0, 0, "crawford" if length == 1 else "before")]
    while waiting:
        state = waiting.pop()
        if state in seen:
            continue
        seen.add(state)
        one, other, phase = state
        game_values = (1, 2, 3) if phase == "crawford" else with_cube
        for points in game_values:
            for gainer, rest in ((one + points, other), (other + points, one)):
                if gainer >= length:
                    found |= {(gainer, rest), (length, rest)}
                elif phase == "before":
                    waiting.append((gainer, rest, "crawford" if gainer == length - 1 else "before"))
                else:
                    waiting.append((gainer, rest, "after"))
    return {(winner, loser) for winner, loser in found if winner <= HIGHEST}


@pytest.mark.parametrize("length", [*range(1, 18), 21, 25])
def test_final_scores_equal_a_brute_force_search(length):
    scores = [(winner, loser) for winner in range(HIGHEST + 1) for loser in range(length + 2)]
    assert {score for score in scores if is_final_score(length, *score)} == endings(length)


@pytest.mark.parametrize(
    ("length", "outcome", "winner", "loser", "expected"),
    [
        (7, "played", 7, 3, []),
        (7, "played", 8, 6, []),
        (7, "played", None, None, []),
        (7, "played", 11, 3, ["unusual_score"]),
        (7, "played", 22, 1, ["unusual_score"]),
        (7, "played", 22, 0, ["impossible_score"]),
        (7, "played", 6, 5, ["impossible_score"]),
        (7, "played", 7, 7, ["impossible_score"]),
        (7, "played", 3, 7, ["impossible_score"]),
        (7, "played", 23, 3, ["impossible_score"]),
        (7, "played", 77, 3, ["impossible_score"]),
        (7, "played", 7, -1, ["impossible_score"]),
        (7, "played", 7, None, ["half_score"]),
        (2, "played", 6, 1, ["impossible_score"]),
        (1, "played", 2, 0, []),
        (1, "played", 4, 0, ["impossible_score"]),
        (7, "time_loss", 2, 5, []),
        (7, "retired", 7, 5, ["impossible_score"]),
        (7, "retired", 5, 7, ["impossible_score"]),
        (7, "walkover", 7, 0, ["walkover_score"]),
    ],
)
def test_a_score_must_be_possible_for_the_length_and_the_outcome(length, outcome, winner, loser, expected):
    assert [each.code for each in check_score(length, Outcome(outcome), winner, loser)] == expected
