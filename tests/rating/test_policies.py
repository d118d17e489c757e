from datetime import date
from types import SimpleNamespace

import pytest

from app.rating.calibration import calibrate, wilson_interval
from app.rating.regulation import IntermediateRule, ListingRule
from app.services.core.listing import sort_and_rank


def test_equal_figures_share_a_rank():
    figures = [5, 9, 8, 7, 6, 6, 5, 5, 1]
    rows = [SimpleNamespace(player_id=player, name="", figure=figure) for player, figure in enumerate(figures)]
    assert [row.rank for row in sort_and_rank(rows, lambda row: row.figure)] == [1, 2, 3, 4, 4, 6, 6, 6, 9]


@pytest.mark.parametrize(
    ("matches", "last_played", "day", "why"),
    [
        (15, date(2023, 6, 30), date(2025, 6, 30), None),
        (15, date(2023, 6, 29), date(2025, 6, 30), "inactive"),
        (14, date(2025, 6, 30), date(2025, 6, 30), "too_few_matches"),
        (15, date(2022, 2, 28), date(2024, 2, 29), None),
        (15, date(2022, 2, 27), date(2024, 2, 29), "inactive"),
    ],
)
def test_the_official_list_takes_15_matches_with_one_in_the_last_two_years(matches, last_played, day, why):
    assert ListingRule().why_unlisted(matches, last_played, day) == why


@pytest.mark.parametrize(
    ("origin", "carried", "ratings", "answer"),
    [
        (1500, 0, [], ("yes", "within_limits", None)),
        (1500, 0, [1649.94], ("yes", "within_limits", None)),
        (1500, 0, [1600, 1649.95], ("no", "rating_too_high", 1)),
        (1500, 0, [1700.0, 1600], ("yes", "within_limits", None)),
        (1500, 0, [1701, 1702, 1600], ("no", "has_been_too_high", 1)),
        (1500, 0, [1701] + [1600] * 99, ("no", "has_been_too_high", 0)),
        (1500, 0, [1701] + [1600] * 100, ("yes", "within_limits", None)),
        (1600, 40, [1600] * 99, ("unknown", "hidden_by_opening", None)),
        (1600, 40, [1600] * 100, ("yes", "within_limits", None)),
        (1750, 40, [1600] * 99, ("no", "has_been_too_high", None)),
        (1660, 40, [], ("no", "rating_too_high", None)),
    ],
)
def test_the_intermediate_class_limits_the_present_and_the_recent_rating(origin, carried, ratings, answer):
    steps = [(origin, False), *((each, True) for each in ratings)]
    verdict, ground, index = IntermediateRule().judge(steps, carried + len(ratings))
    deciding_match = index - 1 if index else None  # The first step is the origin, and no match.
    assert (verdict, ground, deciding_match) == answer


@pytest.mark.parametrize(
    ("wins", "matches", "interval"), [(5, 10, (0.2366, 0.7634)), (0, 20, (0, 0.1611)), (81, 263, (0.2553, 0.3662))]
)
def test_wilsons_interval_agrees_with_known_values(wins, matches, interval):
    assert wilson_interval(wins, matches) == pytest.approx(interval, abs=5e-5)


def test_a_match_without_a_favourite_counts_in_the_brier_score_and_in_no_group():
    """At 9 points, 75 points ahead is a chance of 3/5, and 150 ahead is 2/3."""
    result = calibrate([(0.6, 9), (0.4, 9), (2 / 3, 9), (0.5, 5)])
    assert result.brier == pytest.approx((0.4**2 + 0.6**2 + (1 / 3) ** 2 + 0.5**2) / 4)
    assert result.matches == 4
    assert result.without_favourite == 1
    assert [(group.label, group.matches, group.wins) for group in result.by_chance] == [
        ("60–65 %", 2, 1),
        ("65–70 %", 1, 1),
    ]
    assert [(group.label, group.expected_wins) for group in result.by_length] == [("9", pytest.approx(1.2 + 2 / 3))]
