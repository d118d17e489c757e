"""Each figure that docs/importing.md gives, tried on both sides of it."""

from datetime import date, timedelta

import pytest

HEAD = "date,winner,loser,length,event\n"


def test_a_two_digit_year_is_19xx_from_70(lite):
    lite.load(HEAD + "01.03.70,Anne,Brit,7,\n")
    assert lite.get("/matches/1")["played_on"] == "1970-03-01"
    assert "2069" in lite.load(HEAD + "01.03.69,Anne,Brit,7,\n", 422)["detail"]


@pytest.mark.parametrize(("days", "events"), [(180, 1), (181, 2)])
def test_an_event_is_found_by_name_within_180_days(lite, days, events):
    for day in (date(2025, 1, 1), date(2025, 1, 1) + timedelta(days)):
        lite.load(f"{HEAD}{day},Anne,Brit,7,Cup\n", accept="same_evening", events="one")
    assert len(lite.get("/events")["items"]) == events


@pytest.mark.parametrize(
    ("late", "early", "status"), [("12:00", "05:59", 409), ("11:59", "05:59", 201), ("12:00", "06:00", 201)]
)
def test_a_small_hour_is_before_six_and_follows_noon(lite, late, early, status):
    lite.load(f"time,winner,loser\n{late},Anne,Brit\n{early},Brit,Anne\n", status, date="2025-03-01", length=7)


@pytest.mark.parametrize(
    ("scores", "status"), [(("", "", ""), 409), (("", ""), 201), (("7-3", ""), 409), (("7-3",), 201)]
)
def test_another_clubs_evening_is_known_again_by_three_results_or_by_two_with_a_score(lite, scores, status):
    sheet = "winner,loser,score\n" + "".join(
        f"Anne,{loser},{score}\n" for loser, score in zip(("Brit", "Cato", "Dina"), scores, strict=False)
    )
    lite.user("secretary", lite.post("/clubs", name="Oslo")["id"]).load(sheet, date="2025-03-01", length=7)
    lite.load(sheet, status, date="2025-03-08", length=7)
