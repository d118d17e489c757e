import random

import pytest

from app.rating.formula import Formula, round_as_printed
from app.rating.replay import Career, replay
from tests.support import oracle
from tests.support.norpunkt import CHANCES, GAINS

FORMULA = Formula()


@pytest.mark.parametrize(("length", "experience", "difference", "gain"), GAINS)
def test_the_gains_are_those_that_norpunkt_printed(length, experience, difference, gain):
    assert round_as_printed(FORMULA.stakes(1500 + difference, 1500, length, experience).if_won) == gain


@pytest.mark.parametrize(("length", "difference", "percent"), CHANCES)
def test_the_chances_are_those_that_norpunkt_printed(length, difference, percent):
    assert round_as_printed(100 * FORMULA.win_chance(1500 + difference, 1500, length)) == percent
    assert round_as_printed(100 * FORMULA.win_chance(1500, 1500 + difference, length)) == pytest.approx(100 - percent)


def test_k_falls_from_15_towards_5():
    assert [FORMULA.k_factor(experience) for experience in (0, 20, 180, 1980)] == [15, 10, 6, 5.1]


@pytest.mark.parametrize(
    ("figure", "text"), [(11.25, "11.3"), (1500.05, "1500.1"), (1500.0499, "1500.0"), (-11.25, "-11.3"), (-0.01, "0.0")]
)
def test_printing_rounds_half_up(figure, text):
    assert str(round_as_printed(figure)) == text


def _season(count):
    """Return so many random results between six players, the same ones each time."""
    dice = random.Random(1996)
    return [(number, *dice.sample(range(6), 2), dice.randint(1, 99)) for number in range(count)]


def test_the_replay_equals_decimal_arithmetic_for_newcomers_and_veterans():
    openings = {0: (1800, 4000), 1: (1200, 9000)} | dict.fromkeys(range(2, 6), (1500, 0))
    standings = {player: Career(*opening) for player, opening in openings.items()}
    replay(_season(1000), standings, FORMULA)
    expected = oracle.standings([result[1:] for result in _season(1000)], openings)
    assert {player: (each.rating, each.matches) for player, each in standings.items()} == expected


def test_the_replay_moves_each_player_by_the_stakes():
    results = _season(200)
    careers = {player: Career(1500, player * 30) for player in range(6)}
    for (*_, length), rated in zip(results, replay(results, careers, FORMULA), strict=True):
        _, winner_before, loser_before, winner_matches, loser_matches, winner_after, loser_after = rated
        winner_stakes = FORMULA.stakes(winner_before, loser_before, length, winner_matches)
        loser_stakes = FORMULA.stakes(loser_before, winner_before, length, loser_matches)
        assert winner_after - winner_before == pytest.approx(winner_stakes.if_won)
        assert loser_after - loser_before == pytest.approx(loser_stakes.if_lost)


def test_replaying_in_pieces_gives_the_same_bits():
    results = _season(300)
    at_once = replay(results, {player: Career(1500, 0) for player in range(6)}, FORMULA)
    careers = {player: Career(1500, 0) for player in range(6)}
    in_pieces = replay(results[:77], careers, FORMULA) + replay(results[77:], careers, FORMULA)
    assert in_pieces == at_once


def test_the_replay_and_the_calculator_follow_one_formulas_constants():
    formula = Formula(scale=1000, exponent=1, k_floor=2, k_boost=80, k_offset=10)
    careers = {1: Career(1500), 2: Career(1750, 30)}
    replay([(1, 1, 2, 4)], careers, formula)
    # The chance is 500 / (250 · 4 + 1000) = 0.25, and K is 2 + 80 / 10 = 10 and 2 + 80 / 40 = 4.
    assert careers[1].rating == 1530
    assert careers[2].rating == 1738
    assert formula.stakes(1500, 1750, 4, 0).if_won == 30
