"""The other formulas against published values, and the comparison against simulated clubs."""

import random
from statistics import fmean, stdev

import pytest

from app.rating.calibration import FittedExponent
from app.rating.compared_formulas import FORMULAS, Career, formulas_to_compare, with_exponent
from app.rating.comparison import Comparison, FormulaRun, compare, in_words, square_root_in_words, student_t
from app.rating.formula import Formula
from app.rating.regulation import Regulation
from app.rating.replay import Stretch
from tests.support import oracle
from tests.support.simulating import club

COMPARED, OURS = formulas_to_compare({0.5}), with_exponent(0.5)


def test_the_flat_formula_gives_the_ratings_of_zare_and_stocks():
    own, found = Career(1500), []
    for opponent in (1500, 1700, 1600):
        FORMULAS["fibs-flat"].under(Formula())(own, Career(opponent), 5)
        found.append(round(own.rating, 3))
    assert found == [1504.472, 1510.047, 1515.034]


def test_the_danish_formula_gives_its_federations_example():
    for winner, loser, chance, change in ((1100, 1000, 0.5855, 3.73), (1000, 1100, 0.4145, 5.27)):
        one, other = Career(winner), Career(loser)
        assert round(FORMULAS["danish"].under(Formula())(one, other, 9), 4) == chance
        assert round(one.rating - winner, 2) == change
        assert round(loser - other.rating, 2) == change


def test_the_ramp_counts_the_match_at_hand_and_ends_at_400_points():
    run = FormulaRun(FORMULAS["fibs"], [(1, 1500), (2, 1500)])
    run.careers[2].set_to(1500, 80)
    run.rate([(0, 1, 2, 4)])
    assert run.careers[1].rating == pytest.approx(1500 + 4 * 4.96)
    assert run.careers[2].rating == 1496


@pytest.mark.parametrize(("freedom", "printed"), [(3, 3.182), (5, 2.571), (10, 2.228), (120, 1.980)])
def test_students_t_agrees_with_the_tables(freedom, printed):
    assert student_t(freedom) == pytest.approx(printed, rel=0.01)


def test_ours_with_its_own_exponent_is_the_official_formula():
    origins, [(_, results, _)] = club(random.Random(1), 8, 200)
    (run := FormulaRun(OURS, origins)).rate(results)
    assert {n: (x.rating, x.matches) for n, x in run.careers.items()} == oracle.standings(x[1:] for x in results)


@pytest.mark.parametrize("exponent", [0.0, 0.25, 0.5, 0.75, 1.0])
def test_the_favourites_results_find_the_exponent_between_players_of_fixed_strengths(exponent):
    simulated = club(random.Random(1996), 100, 40_000, exponent=exponent, lengths=(1, 3, 5, 9, 15, 25), spread=200)
    fit = compare(*simulated, [OURS]).fitted_exponent
    assert fit.low <= exponent <= fit.high
    assert fit.high - fit.low < 0.35


@pytest.mark.parametrize("exponent", [0.25, 0.5, 0.75])
def test_the_log_loss_finds_the_exponent_where_the_strengths_move_as_its_ratings_do(exponent):
    dice, results = random.Random(1996), []
    origins = [(n, dice.gauss(1500, 200)) for n in range(100)]
    ratings, played = [rating for _, rating in origins], [0] * 100
    for _ in range(20_000):
        one, other = sorted(dice.sample(range(100), 2), key=ratings.__getitem__)
        weight = (length := dice.choice((1, 3, 5, 9, 15, 25))) ** exponent
        is_upset = dice.random() < (chance := 450 / ((ratings[other] - ratings[one]) * weight + 900))
        results.append((0, one, other, length) if is_upset else (0, other, one, length))
        for player, sign in ((one, 1), (other, -1)):
            ratings[player] += sign * (is_upset - chance) * weight * (5 + 200 / (played[player] + 20))
            played[player] += 1
    found = compare(
        origins,
        [(Stretch(Regulation(), [], slice(None)), results, 0)],
        [each for each in COMPARED if each.name == "nbf"],
    )
    assert min(found.formulas, key=lambda each: each.log_loss).exponent == exponent


@pytest.mark.parametrize(("players", "count", "keenness"), [(12, 300, 0), (40, 1400, 1.2)])
def test_the_interval_covers_the_true_difference_and_is_not_needlessly_wide(players, count, keenness):
    """The truth is the mean over all the clubs."""
    dice, formulas = random.Random(1996), [OURS, FORMULAS["danish"], with_exponent(1.0)]
    clubs = [compare(*club(dice, players, count, keenness=keenness), formulas).formulas for _ in range(200)]
    for gaps in ([scores[n].difference for scores in clubs] for n in (1, 2)):
        estimates = [gap.estimate for gap in gaps]
        truth = fmean(estimates)
        assert fmean(gap.low <= truth <= gap.high for gap in gaps) >= 0.92
        assert fmean(gap.high - gap.estimate for gap in gaps) < 3 * stdev(estimates)


@pytest.mark.parametrize(("players", "count"), [(30, 1), (30, 199), (2, 1000)])
def test_few_matches_or_few_players_give_no_verdict(players, count):
    found = compare(*club(random.Random(1), players, count), COMPARED)
    assert {each.verdict for each in found.formulas[1:]} == {"too_few"}
    assert [str(each)[:17] for each in in_words(found)] == ["There are too few"]


@pytest.mark.parametrize(
    ("low", "high", "verdict", "example"),
    [
        (0.25, 0.75, "Yes", "between 1.7 and 5.2 times"),
        (0.25, 1, "There are too few", "between 1.7 and 9.0 times"),
        (0, 0.25, "No: in our matches, the length counts for less", "between 1.0 and 1.7 times"),
        (0.75, 1, "No: in our matches, the length counts for more", "between 5.2 and 9.0 times"),
    ],
)
def test_the_verdict_on_the_square_root(low, high, verdict, example):
    said = list(map(str, square_root_in_words(Comparison(5000, 50, [], [], FittedExponent(low, low, high)))))
    assert said[0].startswith(verdict)
    assert example in said[2]
