"""What a player reads."""

import re
from itertools import pairwise

from app.web.charts import Point
from tests.support.site import Visitor, text_of

OPENING = {"rating": 1710, "matches": 200, "date": "2025-01-01"}


def link_on(page, pattern):
    """Return the address of the page's first link that contains the pattern."""
    return re.search(rf'href="([^"]*{pattern}[^"]*)"', page.text)[1].replace("&amp;", "&")


def test_a_player_with_only_an_opening_balance_is_shown_with_it_and_no_empty_record(lite):
    lite.players("Veteran", opening=OPENING)
    shown = text_of(Visitor(lite).get("/players/1"))
    assert "Checkpoint Opening balance Set to" in shown
    assert [text for text in ("No rated matches yet", "0–0") if text in shown] == []


def test_the_peak_of_a_player_who_has_only_lost_is_the_start_rating(lite):
    lite.match(*lite.players("Anne", "Brit"))
    assert lite.get("/players/2/profile")["peak"] == {"rating": 1500, "date": "2025-03-01", "match_id": None}
    assert "Peak 1500.0 Start rating" in text_of(Visitor(lite).get("/players/2"))


def test_last_played_follows_the_date_of_the_opening_balance_in_the_form(lite):
    lite.players("Veteran", opening=OPENING)
    Visitor(lite).as_user(lite).edit("/players/1/edit", **{"opening.date": "2025-06-01"})
    assert lite.get("/players/1")["last_played"] == "2025-06-01"


def test_the_graph_is_level_across_a_break(lite):
    lite.match(*lite.players("Anne", "Brit"), "2015-03-01")
    lite.match(1, 2, "2025-03-01")
    points = re.search(r'points="([^"]*)"', Visitor(lite).get("/players/1").text)[1]
    line = [Point(*map(float, point.split(","))) for point in points.split()]
    rises_across_breaks = [end.y - start.y for start, end in pairwise(line) if end.x - start.x > 1]
    assert rises_across_breaks == [0]


def test_the_front_page_finds_a_player_without_matches_and_downloads_what_it_shows(lite):
    anne, brit, _ = lite.players("Anne Li", "Brit", "Anne Ny")
    lite.match(anne, brit)
    page = Visitor(lite).get("/?q=anne&as_of=2999-01-01")
    assert re.search("so this is today's list.* Anne Li .* Not on this list Anne Ny", text_of(page))
    link = link_on(page, "format=csv")
    assert "2999" not in link
    assert re.findall("Anne Li|Brit", lite.http.get(link).text) == ["Anne Li"]


def load_two_matches(api):
    """Load Anne's win over Brit in a cup's final, and Brit's win over Cato the day after."""
    api.load("date,winner,loser,length,score,event,class,round\n2025-03-01,Anne,Brit,13,13-12,Vårcup,Åpen,Finale\n")
    api.load("date,winner,loser,length,round\n2025-03-02,Brit,Cato,7,2\n")


def test_a_search_of_matches_looks_at_players_events_classes_and_rounds(api):
    load_two_matches(api)
    for search, match_ids in {"cato": [2], "VÅRCUP": [1], "åpen": [1], "finale": [1], "%": []}.items():
        assert [match["id"] for match in api.everything("/matches", q=search)] == match_ids, search


def test_the_match_list_says_when_its_period_ends_before_it_begins(api):
    assert "cannot come before" in Visitor(api).get("/matches?since=2025-03-02&until=2025-03-01").text


def test_the_match_list_says_how_it_is_filtered_and_downloads_just_that(api):
    load_two_matches(api)
    page = Visitor(api, "nb").get("/matches?player_id=2&until=2025-03-01")
    shown = text_of(page)
    assert "Kamper: Brit · Til og med 1. mars 2025" in shown
    assert "13–12 (til 13) Vårcup · Åpen · Finale" in shown
    download = api.http.get(link_on(page, r"matches.csv\?player"))
    assert re.findall("Anne|Cato", download.text) == ["Anne"]


def test_the_calculator_shows_what_it_computes_with(lite):
    page = Visitor(lite, "nb").get("/calculator?rating=1650,5&opponent_rating=&length=&experience=0").text
    assert re.findall(r'<input id="fquery[^>]*value="([^"]*)"', page) == ["1650,5", "1500", "0", "7"]


def test_the_calculator_assumes_no_number_of_matches_but_knows_a_players_own(lite):
    """From the article's formula: 0.5 × (5 + 200 / 200) × √7 is 7.9."""
    visitor = Visitor(lite)
    assert "If won" not in text_of(visitor.get("/calculator?rating=1500&experience="))
    assert "If won +7.9" in text_of(visitor.get("/calculator?experience=180"))
    (own_id,) = lite.players("Anne", opening={"rating": 1500, "matches": 180, "date": "2025-01-01"})
    lite.expect(200, "PATCH", "/users/1", json={"player_id": own_id})
    assert "If won +7.9" in text_of(visitor.as_user(lite).get("/calculator"))


def test_a_rating_change_is_rounded_only_once(lite):
    """From the article's formula: 0.5 × (5 + 200 / 173) × √7 is 8.1437, and with 152 matches 8.1526."""
    for name, matches in (("Anne", 153), ("Brit", 152)):
        lite.players(name, opening={"rating": 1500, "matches": matches, "date": "2025-01-01"})
    lite.match(1, 2)
    for path in ("/matches/1", "/matches"):
        figures = set(re.findall(r"[+−]8,\d+", text_of(Visitor(lite, "nb").get(path))))
        assert figures - {"+8,14", "−8,15", "+8,144", "−8,153"} == {"+8,1", "−8,2"}


def test_the_audit_log_names_things_and_is_filtered_by_who_acted(lite):
    secretary = lite.user("secretary")
    anne, brit, _ = secretary.players("Anne", "Brit", "Anne Li")
    secretary.match(anne, brit)
    lite.post("/players/1/merge", 200, duplicate_id=3, reason="One person")
    admin = Visitor(lite).as_user(lite)
    assert re.search("Merged · Player: Anne · .* Duplicate: Anne Li", text_of(admin.get("/admin/audit?user_id=1")))
    shown = text_of(admin.get("/admin/audit?user_id=2"))
    assert "Match: Anne – Brit" in shown
    assert "Merged" not in shown


def test_an_events_days_are_written_as_a_period_in_norwegian(lite):
    lite.match(*lite.players("Anne", "Brit"))
    for last, words in (("2025-11-15", "14.–15. november 2025"), ("2025-12-01", "14. november – 1. desember 2025")):
        event = lite.post("/events", name="NM", starts_on="2025-11-14", ends_on=last)
        assert words in text_of(Visitor(lite, "nb").get(f"/events/{event['id']}"))


def test_a_count_of_years_is_written_in_words_in_norwegian(lite):
    lite.match(*lite.players("Anne", "Brit"))
    assert "i løpet av de siste to årene" in text_of(Visitor(lite, "nb").get("/"))
