"""What a player reads."""

import re
from itertools import pairwise

from tests.support.site import Visitor, text_of

OPENING = {"rating": 1710, "matches": 200, "date": "2025-01-01"}


def test_a_player_with_only_an_opening_balance(lite):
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
    xy = [tuple(map(float, point.split(","))) for point in points.split()]
    assert [b[1] - a[1] for a, b in pairwise(xy) if b[0] - a[0] > 1] == [0]


def test_the_front_page_finds_a_player_without_matches_and_downloads_what_it_shows(lite):
    lite.match(*lite.players("Anne Li", "Brit", "Anne Ny")[:2])
    page = Visitor(lite).get("/?q=anne&as_of=2999-01-01")
    assert re.search("so this is today's list.* Anne Li .* Not on this list Anne Ny", text_of(page))
    link = re.search(r'href="([^"]*format=csv[^"]*)"', page.text)[1].replace("&amp;", "&")
    assert "2999" not in link
    assert re.findall("Anne Li|Brit", lite.http.get(link).text) == ["Anne Li"]


def test_the_match_list_is_searched_says_how_and_downloads_that(api):
    api.load("date,winner,loser,length,score,event,class,round\n2025-03-01,Anne,Brit,13,13-12,Vårcup,Åpen,Finale\n")
    api.load("date,winner,loser,length,round\n2025-03-02,Brit,Cato,7,2\n")
    found = {q: [m["id"] for m in api.everything("/matches", q=q)] for q in ("cato", "VÅRCUP", "åpen", "finale", "%")}
    assert found == {"cato": [2], "VÅRCUP": [1], "åpen": [1], "finale": [1], "%": []}
    assert "cannot come before" in Visitor(api).get("/matches?since=2025-03-02&until=2025-03-01").text
    page = Visitor(api, "nb").get("/matches?player_id=2&until=2025-03-01")
    shown = text_of(page)
    assert "Kamper: Brit · Til og med 1. mars 2025" in shown
    assert "13–12 (til 13) Vårcup · Åpen · Finale" in shown
    link = re.search(r'href="([^"]*matches.csv\?player[^"]*)"', page.text)[1].replace("&amp;", "&")
    assert re.findall("Anne|Cato", api.http.get(link).text) == ["Anne"]


def test_the_calculator_shows_what_it_computes_with(lite):
    page = Visitor(lite, "nb").get("/calculator?rating=1650,5&opponent_rating=&length=&experience=").text
    assert re.findall(r'<input id="fquery[^>]*value="([^"]*)"', page) == ["1650,5", "1500", "0", "7"]


def test_a_change_is_rounded_once(lite):
    """From the article's formula: 0.5 × (5 + 200 / 173) × √7 is 8.1437, and with 152 matches 8.1526."""
    for name, matches in (("Anne", 153), ("Brit", 152)):
        lite.players(name, opening={"rating": 1500, "matches": matches, "date": "2025-01-01"})
    lite.match(1, 2)
    for path in ("/matches/1", "/matches"):
        figures = set(re.findall(r"[+−]8,\d+", text_of(Visitor(lite, "nb").get(path))))
        assert figures - {"+8,14", "−8,15", "+8,144", "−8,153"} == {"+8,1", "−8,2"}


def test_the_audit_log_names_things_and_is_filtered_by_who_acted(lite):
    secretary = lite.user("secretary")
    secretary.match(*secretary.players("Anne", "Brit", "Anne Li")[:2])
    lite.post("/players/1/merge", 200, duplicate_id=3, reason="One person")
    admin = Visitor(lite).as_user(lite)
    assert re.search("Merged · Player: Anne · .* Duplicate: Anne Li", text_of(admin.get("/admin/audit?user_id=1")))
    shown = text_of(admin.get("/admin/audit?user_id=2"))
    assert "Match: Anne – Brit" in shown
    assert "Merged" not in shown


def test_periods_and_years_in_norwegian(lite):
    lite.match(*lite.players("Anne", "Brit"))
    for last, words in (("2025-11-15", "14.–15. november 2025"), ("2025-12-01", "14. november – 1. desember 2025")):
        event = lite.post("/events", name="NM", starts_on="2025-11-14", ends_on=last)
        assert words in text_of(Visitor(lite, "nb").get(f"/events/{event['id']}"))
    assert "i løpet av de siste to årene" in text_of(Visitor(lite, "nb").get("/"))
