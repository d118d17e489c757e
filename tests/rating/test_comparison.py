"""The other formulas against published values, and the comparison against simulated clubs."""

import random
from statistics import fmean, stdev

import pytest

from app.rating.calibration import FittedExponent
from app.rating.compared_formulas import FORMULAS, formulas_to_compare, with_exponent
from app.rating.comparison import Comparison, FormulaRun, compare, in_words, square_root_in_words, student_t
from app.rating.formula import Formula
from app.rating.regulation import Regulation
from app.rating.replay import Career, Stretch
from tests.support import oracle
from tests.support.simulating import club

COMPARED = formulas_to_compare({0.5})
OURS = with_exponent(0.5)


def test_the_flat_formula_gives_the_ratings_of_zare_and_stocks():
    own = Career(1500)
    found = []
    for opponent in (1500, 1700, 1600):
        FORMULAS["fibs-flat"].under(Formula())(own, Career(opponent), 5)
        found.append(round(own.rating, 3))
    assert found == [1504.472, 1510.047, 1515.034]


@pytest.mark.parametrize(
    ("winner_before", "loser_before", "chance", "change"), [(1100, 1000, 0.5855, 3.73), (1000, 1100, 0.4145, 5.27)]
)
def test_the_danish_formula_gives_its_federations_example(winner_before, loser_before, chance, change):
    winner, loser = Career(winner_before), Career(loser_before)
    rate = FORMULAS["danish"].under(Formula())
    assert round(rate(winner, loser, 9), 4) == chance
    assert round(winner.rating - winner_before, 2) == change
    assert round(loser_before - loser.rating, 2) == change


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
    run = FormulaRun(OURS, origins)
    run.rate(results)
    standings = {player: (career.rating, career.matches) for player, career in run.careers.items()}
    assert standings == oracle.standings((winner, loser, length) for _, winner, loser, length in results)


@pytest.mark.parametrize("exponent", [0.0, 0.25, 0.5, 0.75, 1.0])
def test_the_favourites_results_find_the_exponent_between_players_of_fixed_strengths(exponent):
    simulated = club(random.Random(1996), 100, 40_000, exponent=exponent, lengths=(1, 3, 5, 9, 15, 25), spread=200)
    fit = compare(*simulated, [OURS]).fitted_exponent
    assert fit.low <= exponent <= fit.high
    assert fit.high - fit.low < 0.35


def club_that_follows_its_ratings(exponent):
    """Return the origins and results of a club whose true strengths are its ratings under this exponent."""
    dice = random.Random(1996)
    origins = [(player, dice.gauss(1500, 200)) for player in range(100)]
    ratings = dict(origins)
    played = [0] * 100
    results = []
    for _ in range(20_000):
        underdog, favourite = sorted(dice.sample(range(100), 2), key=ratings.get)
        length = dice.choice((1, 3, 5, 9, 15, 25))
        weight = length**exponent
        upset_chance = 450 / ((ratings[favourite] - ratings[underdog]) * weight + 900)
        is_upset = dice.random() < upset_chance
        if is_upset:
            results.append((0, underdog, favourite, length))
        else:
            results.append((0, favourite, underdog, length))
        for player, sign in ((underdog, 1), (favourite, -1)):
            ratings[player] += sign * (is_upset - upset_chance) * weight * (5 + 200 / (played[player] + 20))
            played[player] += 1
    return origins, results


@pytest.mark.parametrize("exponent", [0.25, 0.5, 0.75])
def test_the_log_loss_finds_the_exponent_where_the_strengths_move_as_its_ratings_do(exponent):
    origins, results = club_that_follows_its_ratings(exponent)
    everything = Stretch(Regulation(), [], slice(None))
    our_variants = [formula for formula in COMPARED if formula.name == "nbf"]
    found = compare(origins, [(everything, results, 0)], our_variants)
    assert min(found.formulas, key=lambda score: score.log_loss).exponent == exponent


@pytest.mark.parametrize(("players", "count", "keenness"), [(12, 300, 0), (40, 1400, 1.2)])
def test_the_interval_covers_the_true_difference_and_is_not_needlessly_wide(players, count, keenness):
    """The truth is the mean over all the clubs."""
    dice = random.Random(1996)
    formulas = [OURS, FORMULAS["danish"], with_exponent(1.0)]
    clubs = [compare(*club(dice, players, count, keenness=keenness), formulas).formulas for _ in range(200)]
    for index in (1, 2):
        gaps = [scores[index].difference for scores in clubs]
        estimates = [gap.estimate for gap in gaps]
        truth = fmean(estimates)
        assert fmean(gap.low <= truth <= gap.high for gap in gaps) >= 0.92
        assert fmean(gap.high - gap.estimate for gap in gaps) < 3 * stdev(estimates)


@pytest.mark.parametrize(("players", "count"), [(30, 1), (30, 199), (2, 1000)])
def test_few_matches_or_few_players_give_no_verdict(players, count):
    found = compare(*club(random.Random(1), players, count), COMPARED)
    assert {each.verdict for each in found.formulas[1:]} == {"too_few"}
    (sentence,) = in_words(found)
    assert str(sentence).startswith("There are too few")


@pytest.mark.parametrize(
    ("low", "high", "verdict", "example"),
    [
        (0.25, 0.75, "Yes", "between 1.7 and 5.2 times"),
        (0.25, 1, "There are too few", "between 1.7 and 9.0 times"),
        (0, 0.25, "No: in our matches, the length counts for less", "between 1.0 and 1.7 times"),
        (0.75, 1, "No: in our matches, the length counts for more", "between 5.2 and 9.0 times"),
    ],
)
def test_the_verdict_on_the_square_root_follows_the_fitted_interval(low, high, verdict, example):
    comparison = Comparison(5000, 50, [], [], FittedExponent(low, low, high))
    sentences = [str(sentence) for sentence in square_root_in_words(comparison)]
    assert sentences[0].startswith(verdict)
    assert example in sentences[2]
