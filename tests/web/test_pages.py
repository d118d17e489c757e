"""The pages without scripts."""

import re
from datetime import date, timedelta

import pytest

from tests.support import sample
from tests.support.site import PAGES, Visitor, text_of

EVENING = {"played_on": "2025-03-01", "length": "9", "winner": "Anne", "loser": "Brit", "form_id": "one"}


def test_every_page_opens_and_a_name_stays_text(api):
    sample.fill(api)
    name = '<script>alert("x")</script>'
    for path in ("/players/1", "/events/1"):
        api.patch(path, name=name, reason=name)
    api.expect(200, "PATCH", "/clubs/1", json={"name": name})
    admin = Visitor(api).as_user(api)
    shown = {path: admin.get(path).text for path in PAGES}
    assert [path for path, page in shown.items() if "<script>alert" in page or 'alert("x' in page] == []
    assert re.search(r"<svg[^>]*&lt;script&gt;", shown["/players/1"])


def test_an_empty_installation_says_what_to_do(lite):
    assert "nbf-rating user link admin" in text_of(Visitor(lite).get("/"))
    admin = Visitor(lite).as_user(lite)
    for path in (each for each in PAGES if not re.search(r"\d", each)):
        admin.get(path)
    assert "There is no player with id 7" in text_of(admin.get("/players/7", 404))
    assert "Sign out chief" in text_of(admin.get("/nowhere", 404))


def test_the_list_opens_on_everyone_until_someone_qualifies(lite):
    lite.match(*lite.players("Anne", "Brit"))
    assert "Anne few matches" in text_of(Visitor(lite).get("/"))
    lite.players("Cato", opening={"rating": 1500, "matches": 15, "date": str(date.today() - timedelta(2))})
    assert re.findall("Anne|Brit|Cato", text_of(Visitor(lite).get("/"))) == ["Cato"]
    assert re.findall("Anne|Brit|Cato", text_of(Visitor(lite).get("/?show=all&q=bri"))) == ["Brit"]


def test_a_match_page_shows_the_arithmetic_in_local_figures(lite):
    lite.players("Anne", opening={"rating": 1650, "matches": 0, "date": "2025-01-01"})
    lite.match(1, *lite.players("Brit"), length=9)
    page = text_of(Visitor(lite, "nb-NO,en;q=0.5").get("/matches/1"))
    for line in ("1. mars 2025", "450 / (150,00 × 3,0000 + 900) = 0,3333", "(1 − 0,6667) × 15,000 × 3,0000 = +15,00"):
        assert line in page


@pytest.mark.parametrize(
    ("asked", "code"), [("nn", "nb"), ("de,en;q=0.2,no;q=0.8", "nb"), ("de", "en"), ("en-GB,nb", "en")]
)
def test_the_browser_chooses_the_language_until_the_switch_does(lite, asked, code):
    visitor, other = Visitor(lite, asked), {"nb": "en", "en": "nb"}[code]
    assert f'<html lang="{code}">' in visitor.get("/").text
    visitor.get(f"/?lang={other}")
    assert f'<html lang="{other}">' in visitor.get("/players").text


def test_the_graph_stays_light_with_5000_matches(lite):
    rows = (f"{date(2010, 1, 1) + timedelta(n)},{'A,B' if n % 7 < 4 else 'B,A'},7\n" for n in range(5000))
    lite.load("date,winner,loser,length\n" + "".join(rows))
    (graph,) = re.findall(r"<svg role.*</svg>", Visitor(lite).get("/players/1").text, re.DOTALL)
    assert 2000 < len(graph) < 10_000


def test_an_evening_without_scripts(lite):
    lite.players("Anne")
    admin = Visitor(lite, "nb").as_user(lite)
    refused = admin.post("/enter", 422, **EVENING, score="8-3").text
    assert re.search(r'id="f-enter-score-note"[^>]*>En kamp til 9 ', refused)
    assert 'value="8-3"' in refused
    for _ in range(2):  # The second is a double click.
        assert "Anne +22,5 · Brit −22,5" in text_of(admin.post("/enter", **EVENING, loser_new="guest"))
    admin.post("/enter", **EVENING | {"form_id": "two"})
    assert (len(lite.everything("/matches")), len(lite.everything("/players"))) == (2, 2)


def test_a_correction_from_a_stale_page_is_refused(lite):
    lite.match(*lite.players("Anne", "Brit"))
    lite.patch("/matches/1", length=5)
    Visitor(lite).as_user(lite).post("/matches/1/correct", 412, **EVENING, version="1", reason="Late")
    assert lite.get("/matches/1")["length"] == 5


def test_a_bare_number_in_the_form_is_a_member_number(lite):
    lite.load("name,member number\nAnne,2\nBrit,1\n")
    Visitor(lite).as_user(lite).post("/enter", **EVENING | {"winner": "1", "loser": "2"})
    assert lite.get("/matches/1")["winner"]["name"] == "Brit"


def test_a_start_score_follows_its_player_when_the_winner_is_corrected(lite):
    games = [{"won_by": "winner", "points": 9}]
    lite.match(*lite.players("Brit", "Anne"), length=9, games=games, start_score={"loser": 3})
    Visitor(lite).as_user(lite).post("/matches/1/correct", **EVENING, games="6", version="1", reason="Swapped")
    assert lite.get("/matches/1")["start_score"] == {"winner": 3, "loser": 0}
