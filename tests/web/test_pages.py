"""The pages and their forms, for a visitor who runs no scripts."""

import re
from datetime import date, timedelta

import pytest

from tests.support import sample
from tests.support.client import YESTERDAY
from tests.support.site import PAGES, Visitor, text_of

EVENING = {"played_on": str(YESTERDAY), "length": "9", "winner": "Anne", "loser": "Brit", "form_id": "one"}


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


def test_every_page_that_needs_no_id_opens_in_an_empty_installation(lite):
    admin = Visitor(lite).as_user(lite)
    for path in PAGES:
        if not re.search(r"\d|latest", path):
            admin.get(path)


def test_a_page_that_is_not_found_says_what_is_missing_and_knows_its_user(lite):
    admin = Visitor(lite).as_user(lite)
    assert "There is no player with id 7" in text_of(admin.get("/players/7", 404))
    assert "Sign out chief" in text_of(admin.get("/nowhere", 404))


def test_the_list_opens_on_everyone_until_someone_qualifies(lite):
    lite.match(*lite.players("Anne", "Brit"))
    assert "Anne few matches" in text_of(Visitor(lite).get("/"))
    lite.players("Cato", opening={"rating": 1500, "matches": 15, "date": str(date.today() - timedelta(2))})
    the_list, _, _ = text_of(Visitor(lite).get("/")).partition("No rated matches in the last seven days")
    assert re.findall("Anne|Brit|Cato", the_list) == ["Cato"]
    assert "Anne few matches" in text_of(Visitor(lite).get("/?as_of=2025-03-01"))
    assert re.findall("Anne|Brit|Cato", text_of(Visitor(lite).get("/?show=all&q=bri"))) == ["Brit"]


def test_a_match_page_shows_the_arithmetic_in_local_figures(lite):
    lite.players("Anne", opening={"rating": 1650, "matches": 0, "date": "2025-01-01"})
    lite.match(1, *lite.players("Brit"), length=9)
    page = text_of(Visitor(lite, "nb-NO,en;q=0.5").get("/matches/1"))
    for line in (
        "1. mars 2025",
        "450 / (150,00 × 3,0000 + 900) = 0,3333",
        "(1 − 0,6667) × 15,000 × 3,0000 = +15,00 ≈ +15,0",
    ):
        assert line in page


@pytest.mark.parametrize(
    ("asked", "code"), [("nn", "nb"), ("de,en;q=0.2,no;q=0.8", "nb"), ("de", "en"), ("en-GB,nb", "en")]
)
def test_the_browser_chooses_the_language_until_the_switch_does(lite, asked, code):
    visitor = Visitor(lite, asked)
    other = {"nb": "en", "en": "nb"}[code]
    assert f'<html lang="{code}">' in visitor.get("/").text
    visitor.get(f"/?lang={other}")
    assert f'<html lang="{other}">' in visitor.get("/players").text


def test_the_graph_stays_light_with_5000_matches(lite):
    rows = ["date,winner,loser,length\n"]
    for days in range(5000):
        winner_and_loser = "A,B" if days % 7 < 4 else "B,A"
        rows.append(f"{date(2010, 1, 1) + timedelta(days)},{winner_and_loser},7\n")
    lite.load("".join(rows))
    (graph,) = re.findall(r"<svg role.*</svg>", Visitor(lite).get("/players/1").text, re.DOTALL)
    assert 2000 < len(graph) < 10_000


def test_a_refused_match_keeps_what_was_typed_and_has_its_fault_beside_the_field(lite):
    lite.players("Anne")
    admin = Visitor(lite, "nb").as_user(lite)
    refused = admin.post("/enter", 422, **EVENING, score="8-3").text
    assert re.search(r'id="f-enter-score-note"[^>]*>En kamp til 9 ', refused)
    assert 'value="8-3"' in refused


def test_a_double_click_stores_one_match_and_a_new_form_asks_before_a_second(lite):
    lite.players("Anne")
    admin = Visitor(lite, "nb").as_user(lite)
    admin.post("/enter", 422, **EVENING, score="8-3")  # A refusal does not use up the form.
    for _ in range(2):  # The second is a double click.
        assert "Anne +22,5 · Brit −22,5" in text_of(admin.post("/enter", **EVENING, loser_new="guest"))
    admin.post("/enter", 409, **EVENING | {"form_id": "two"})
    admin.post("/enter", **EVENING | {"form_id": "two"}, choice="rematch=true")
    assert len(lite.everything("/matches")) == 2
    assert len(lite.everything("/players")) == 2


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


def test_a_correction_keeps_cubes_and_kinds_until_the_points_change(lite):
    games = [{"won_by": "winner", "cube": 4, "kind": "gammon"}, {"won_by": "winner", "cube": 1, "kind": "single"}]
    lite.match(*lite.players("Anne", "Brit"), length=9, games=games)
    admin = Visitor(lite).as_user(lite)
    admin.post("/matches/1/correct", **EVENING, games="+8 +1", round="finale", version="1", reason="The round")
    assert lite.get("/matches/1")["games"] == games
    admin.post("/matches/1/correct", **EVENING, games="+6 +3", version="2", reason="The games")
    assert lite.get("/matches/1")["games"] == [{"won_by": "winner", "points": 6}, {"won_by": "winner", "points": 3}]


def test_a_scoresheet_shows_the_running_score_and_the_crawford_game(lite):
    games = [{"won_by": side, "points": points} for side, points in (("winner", 4), ("loser", 1), ("winner", 2))]
    lite.match(*lite.players("Anne", "Brit"), length=7, games=games, start_score={"winner": 2})
    assert "1 Anne 4 6–0 2 Brit Crawford game 1 6–1 3 Anne 2 8–1" in text_of(Visitor(lite).get("/matches/1"))


def test_a_new_member_joins_the_secretarys_club_and_a_guest_does_not(lite):
    lite.user("secretary", lite.post("/clubs", name="Oslo")["id"])
    Visitor(lite).as_user(lite, 2).post("/enter", **EVENING, winner_new="member", loser_new="guest")
    assert [(each["name"], each["club"]) for each in lite.everything("/players")] == [("Anne", "Oslo"), ("Brit", None)]


def test_suggestions_put_the_exact_name_first_and_then_those_who_play_most(lite):
    lite.players("Ola", "Ola Berg")
    lite.match(*lite.players("Ola Vik", "Kari"))
    found = Visitor(lite).get("/players/suggestions?q=ola").json()
    assert [each["value"] for each in found] == ["Ola", "Ola Vik", "Ola Berg"]


def test_a_name_like_a_known_one_is_a_question(lite):
    lite.players("Bjørn Ås")
    admin = Visitor(lite).as_user(lite)
    assert "There is already a player named Bjørn Ås" in text_of(admin.post("/players/new", 409, name="Bjoern Aas"))
    admin.post("/players/new", name="Bjoern Aas", choice="accept=similar_name")
    assert len(lite.everything("/players")) == 2


@pytest.mark.parametrize("answer", ["", "player=Brit%3Dnew", "create_players=true"])
def test_a_preview_goes_on_asking_about_a_name_that_has_been_answered(lite, answer):
    lite.players("Anne")
    admin = Visitor(lite).as_user(lite)
    preview = admin.post("/import", pasted="date,winner,loser,length\n2025-03-01,Anne,Brit,7").url.path
    assert 'value="player=Brit=new"' in admin.get(f"{preview}?{answer}").text


def test_a_correction_says_when_nothing_changed(lite):
    lite.match(*lite.players("Anne", "Brit"), YESTERDAY)
    admin = Visitor(lite).as_user(lite)
    form = {"reason": "Why", "version": "1", **EVENING | {"length": "7"}}
    assert "Nothing was changed." in text_of(admin.post("/matches/1/correct", **form))


def test_a_correction_asks_about_an_unusual_score(lite):
    lite.match(*lite.players("Anne", "Brit"), YESTERDAY)
    admin = Visitor(lite).as_user(lite)
    form = {"reason": "Why", "version": "1", **EVENING | {"length": "7"}}
    assert "11-3 is possible" in text_of(admin.post("/matches/1/correct", 409, **form, score="11-3"))
    corrected = admin.post("/matches/1/correct", **form, score="11-3", choice="accept=unusual_score")
    assert "The match is corrected." in text_of(corrected)


def test_a_secretary_is_offered_no_admins_page(lite):
    lite.user("secretary")
    secretary = Visitor(lite, "nb").as_user(lite, 2)
    assert "/admin" not in secretary.get("/").text


def test_a_previews_questions_name_no_parameter(lite):
    lite.user("secretary")
    secretary = Visitor(lite, "nb").as_user(lite, 2)
    shown = text_of(secretary.post("/import", pasted="date,winner,loser,length\n1/3/2025,A,B,7\n14.3,A,B,7"))
    assert "Dagen står først" in shown
    assert "Oppgi året." in shown
    assert "=" not in shown


def test_a_name_in_a_preview_can_be_any_player(lite):
    lite.players("Anne", "Brit", "Zoe Quist")
    admin = Visitor(lite).as_user(lite)
    preview = admin.post("/import", pasted="date,winner,loser,length\n2025-03-01,Anne,nick,7").url.path
    assert "No player is named “Zo”" in text_of(admin.post(preview, 422, **{"name-1": "nick", "pick-1": "Zo"}))
    picked = admin.post(preview, **{"name-1": "nick", "pick-1": "Zoe Quist"})
    assert 'value="player=nick=3" checked' in picked.text
    admin.edit(f"{preview}?{picked.url.query.decode()}")
    assert lite.get("/matches/1")["loser"]["id"] == 3


def test_what_is_confirmed_is_what_the_preview_showed(lite):
    lite.players("Anne", "Brit", "Cato")
    admin = Visitor(lite).as_user(lite)
    preview = admin.post("/import", pasted="date,winner,loser,length\n2025-03-01,Anne,nick,7\n").url.path
    shown = re.search(r'name="shown" value="(\d+)"', admin.get(f"{preview}?player=nick=2").text)[1]
    with_another_answer = admin.post(preview, 409, shown=shown, choice="player=nick=3")
    assert "not what the preview showed" in text_of(with_another_answer)
    lite.match(1, 2)
    after_a_new_match = admin.post(preview, 409, shown=shown, choice="player=nick=2")
    assert "not what the preview showed" in text_of(after_a_new_match)
    assert lite.everything("/imports") == []
