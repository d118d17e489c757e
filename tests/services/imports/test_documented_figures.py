"""Each figure that docs/importing.md gives, tried on both sides of it."""

from datetime import date, timedelta

import pytest

HEAD = "date,winner,loser,length,event\n"


def test_a_two_digit_year_is_19xx_from_70(lite):
    lite.load(HEAD + "01.03.70,Anne,Brit,7,\n")
    assert lite.get("/matches/1")["played_on"] == "1970-03-01"
    assert "2069" in lite.load(HEAD + "01.03.69,Anne,Brit,7,\n", 422)["detail"]


@pytest.mark.parametrize(("kept", "missing"), [(10, 10), (9, 0)])
def test_a_new_version_has_at_least_half_of_the_earlier_rows(lite, kept, missing):
    rows = [f"2025-03-01,Anne,Brit,{length},\n" for length in range(1, 21)]
    lite.load(HEAD + "".join(rows))
    assert len(lite.load(HEAD + "".join(rows[:kept]), on_overlap="skip")["missing_matches"]) == missing


@pytest.mark.parametrize(("kept", "missing"), [(16, 4), (15, 0)])
def test_a_match_outside_the_period_is_missing_if_four_fifths_remain(lite, kept, missing):
    rows = [f"2025-03-{day:02},Anne,Brit,7,\n" for day in range(1, 21)]
    lite.load(HEAD + "".join(rows))
    assert len(lite.load(HEAD + "".join(rows[:kept]), on_overlap="skip")["missing_matches"]) == missing


@pytest.mark.parametrize(("days", "events"), [(180, 1), (181, 2)])
def test_an_event_is_found_by_name_within_180_days(lite, days, events):
    for day in (date(2025, 1, 1), date(2025, 1, 1) + timedelta(days)):
        lite.load(f"{HEAD}{day},Anne,Brit,7,Cup\n")
    assert len(lite.get("/events")["items"]) == events
