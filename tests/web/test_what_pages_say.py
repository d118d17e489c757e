"""What the pages say is true of what they show, and they offer only what their user may do."""

import html
import io
import random
import re
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from zipfile import ZipFile

import pytest
from pypdf import PdfReader

from tests.support import sample
from tests.support.client import YESTERDAY
from tests.support.clock import TODAY
from tests.support.site import PAGES, Visitor, fields_of, text_of


def links(response):
    """Return the addresses on this site that a page links to, without their fragments."""
    addresses = re.findall(r'<a [^>]*href="(/[^"]*)"', response.text)
    return {html.unescape(address).partition("#")[0] for address in addresses}


def signed_in_as(api, role, club_name):
    """Return a visitor who is signed in as a new user of a new club."""
    club_id = api.post("/clubs", name=club_name)["id"]
    user_id = api.user(role, club_id).get("/me")["id"]
    return Visitor(api).as_user(api, user_id)


def test_every_line_of_a_sum_works_out_from_the_figures_shown(lite):
    dice = random.Random(1)
    rows = "date,winner,loser,length\n"
    for days in range(60):
        winner, loser = dice.sample(["Anne", "Brit", "Cato"], 2)
        rows += f"{date(2025, 1, 1) + timedelta(days)},{winner},{loser},{dice.randint(1, 25)}\n"
    lite.load(rows)
    visitor = Visitor(lite)
    figure = r"([+-]?\d+(?:\.\d+)?)"
    # Each # is a figure on the page, and the function works out the last one from the others.
    sums = {
        "D = # - # = #": lambda a, b: a - b,
        r"# / \(# × # \+ #\) = #": lambda a, b, c, d: a / (b * c + d),
        " 1 - # = #": lambda a: 1 - a,
        r"K = # \+ # / \(# \+ #\) = #": lambda a, b, c, d: a + b / (c + d),
        r"\(# - #\) × # × # = #": lambda a, b, c, d: (a - b) * c * d,
        r"rating # \+ # = #": lambda a, b: a + b,
        r"rating # - # = #": lambda a, b: a - b,
        "= # ≈ #": lambda a: a,
    }
    for match_id in range(1, 61):
        page = text_of(visitor.get(f"/matches/{match_id}")).replace("−", "-")
        for pattern, work in sums.items():
            found = re.findall(pattern.replace("#", figure), page)
            assert found, pattern
            for figures in found:
                *given, shown = map(Decimal, figures)
                assert work(*given).quantize(shown, ROUND_HALF_UP) == shown, (match_id, pattern)


def test_the_square_root_gets_its_verdict_first_and_the_scores_have_their_own_page(lite):
    lite.match(*lite.players("Anne", "Brit"))
    page = text_of(Visitor(lite).get("/how-it-works"))
    assert "Is the square root right? There are too few matches to tell" in page
    assert "3 times as much in a match to 9" in page
    assert "Brier" not in page


def test_a_search_of_a_past_list_gives_that_days_figures_and_the_reason(lite):
    oslo, bergen = (lite.post("/clubs", name=name)["id"] for name in ("Oslo", "Bergen"))
    anne, brit, cato = lite.players("Anne", "Brit", "Cato", club_id=oslo)
    lite.match(anne, brit, "2020-03-01", 9)
    lite.match(anne, cato, "2025-03-01")
    lite.patch("/players/1", club_id=bergen, club_since="2024-01-01")
    lite.patch("/players/2", unlisted_since="2020-06-01")
    for query, reason in {
        "show=official&q=anne": "1 of the 15 rated matches that it takes Oslo · 1522.5 · 1 rated match",
        "show=all&q=anne&club_id=2": "Not a member of Bergen on that day",
        "show=all&q=brit": "Brit Not on the lists",
        "show=all&q=cato": "Cato No rated match by 1 January 2021",
    }.items():
        assert reason in text_of(Visitor(lite).get(f"/?as_of=2021-01-01&{query}"))


def test_namesakes_are_told_apart_on_the_pages(lite):
    club = lite.post("/clubs", name="Oslo")["id"]
    lite.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    lite.load("name,member_number,club\nOla Hansen,7,Oslo\nOla Hansen,8,Oslo")
    event = lite.post("/events", name="Cup", starts_on="2025-03-01", ends_on="2025-03-01")["id"]
    lite.match(1, 2, event_id=event, round="Finale")
    lite.user("player", club, player_id=1).submit(1, 2)
    admin = Visitor(lite).as_user(lite)
    for path in ("/matches/1", "/inbox", "/submissions/1"):
        assert "Ola Hansen (#7) beat Ola Hansen (#8)" in text_of(admin.get(path))
    for path in ("/events/1", "/events/1/screen"):
        assert set(re.findall(r"Ola Hansen.{5}", text_of(admin.get(path)))) == {"Ola Hansen (#7)", "Ola Hansen (#8)"}
    assert "Ola Hansen (#7) – Ola Hansen (#8)" in text_of(admin.get("/admin/audit?subject=match"))
    compared = text_of(admin.get("/head-to-head?player_id=1&opponent_id=2"))
    assert "Ola Hansen (#7) 1–0 Ola Hansen (#8) The score counts rated matches only" in compared


def test_namesakes_are_told_apart_in_an_events_files_for_print(lite):
    lite.load("name,member_number\nOla Hansen,7\nOla Hansen,8")
    lite.match(2, 1, "2025-02-01")
    event = lite.post("/events", name="Cup", starts_on="2025-03-01")["id"]
    lite.match(1, 2, "2025-03-01", event_id=event, round="Finale")
    lite.post("/editions", title="One", as_of="2025-06-30", official=False)
    pack = ZipFile(io.BytesIO(lite.download("/editions/1/pack").content))
    texts = [pack.read("events/2025-03-01-cup.txt").decode()]
    for path in ("/events/1/results", "/events/1/report"):
        assert "#" not in lite.download(path, format="csv").text
        texts.append(lite.download(path, format="txt").text)
        texts.append(PdfReader(io.BytesIO(lite.download(path, format="pdf").content)).pages[0].extract_text())
    for text in texts:
        assert set(re.findall(r"Ola Hansen.{0,5}", text)) == {"Ola Hansen (#7)", "Ola Hansen (#8)"}
    assert "Ola Hansen (#7) beat Ola Hansen (#8)" in " ".join(texts[-1].split())


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("#155", [2, 1]),
        ("(#155)", [2, 1]),
        ("Brikkeås Kubebø", [1]),
        ("kubebø vårcup", [1]),
        ("Øyvind Kubebø", [1]),
        ("Runde 3", [1]),
        ("round 13 brikkeås", [2]),
        ("Runde 4", [3]),
        ("Brikkeås finale", []),
        ("? !", []),
    ],
)
def test_each_word_of_a_search_may_fit_a_player_an_event_or_a_round(api, search, found):
    api.players("Øyvind Brikkeås", member_number="155")
    api.players("Liv Kubebø", "Per Dal")
    api.match(1, 2, round="3", event_id=api.post("/events", name="Vårcup", starts_on="2025-03-01")["id"])
    api.match(1, 3, round="13")
    api.match(2, 3, round="Runde 4")
    assert [each["id"] for each in api.everything("/matches", q=search)] == found


@pytest.mark.parametrize("role", [None, "secretary", "editor", "admin"])
def test_no_page_links_to_what_its_user_may_not_open(lite, role):
    sample.fill(lite)
    withdrawn = lite.post("/editions", title="Gone", as_of="2025-06-30", official=False)
    lite.delete(f"/editions/{withdrawn['id']}")
    visitor = signed_in_as(lite, role, "Another") if role else Visitor(lite)
    offered = set()
    for path in (*PAGES, "/admin/audit?subject=edition", "/admin/audit?subject=dispute"):
        page = visitor.http.get(path, follow_redirects=False)
        if page.status_code == 200 and not path.startswith("/offline"):  # There, a script shows what the user may open.
            offered |= {each for each in links(page) if not each.startswith("/api/") and "lang=" not in each}
    answers = {path: visitor.http.get(path) for path in offered - {"/sign-in"}}
    assert [path for path, page in answers.items() if page.status_code != 200 or page.url.path == "/sign-in"] == []


def test_another_clubs_forms_do_not_open(lite):
    sample.fill(lite)
    visitor = signed_in_as(lite, "secretary", "Other")
    for path in ("/players/1/edit", "/matches/1/correct", "/events/1/stages", "/events/1/places", "/series/2/edit"):
        visitor.get(path, 403)


def test_a_refusal_links_to_the_match_that_it_names(lite):
    lite.match(*lite.players("Anne", "Brit"))
    page = Visitor(lite).as_user(lite).http.get("/admin/duplicates?player_id=1&duplicate_id=2")
    assert "played each other in match 1" in text_of(page)
    assert "/matches/1" in links(page)


def test_a_clubs_empty_table_has_no_download(lite):
    lite.post("/clubs", name="Oslo")
    assert "format=" not in Visitor(lite).get("/clubs/1").text


def test_a_clubs_page_leads_with_its_list(lite):
    lite.post("/clubs", name="Oslo")
    lite.match(*lite.players("Anne", "Brit", club_id=1), length=9)
    assert re.search("Anne.*1522.5.*/embed/ranking.*Club table", text_of(Visitor(lite).get("/clubs/1")))


def test_a_clubs_table_opens_with_the_last_year_and_links_to_all_years(lite):
    lite.post("/clubs", name="Oslo")
    anne, brit, cato, dina = lite.players("Anne", "Brit", "Cato", "Dina", club_id=1)
    lite.match(anne, brit, TODAY - timedelta(365))
    lite.match(cato, dina, TODAY - timedelta(364))

    def in_the_table(page):
        return re.findall("Anne|Cato", text_of(page).partition("Club table")[2])

    page = Visitor(lite).get("/clubs/1")
    assert in_the_table(page) == ["Cato"]
    assert f"/api/v1/clubs/1/table?since={TODAY - timedelta(364)}" in page.text
    all_years = re.search('href="([^"#]+)#table">All years', page.text)[1]
    assert in_the_table(Visitor(lite).get(all_years)) == ["Anne", "Cato"]


def test_a_form_keeps_an_event_that_is_older_than_those_it_offers(lite):
    rows = "".join(f"{date(2024, 1, 1) + timedelta(day)},Anne,Brit,7,Evening {day}\n" for day in range(302))
    lite.load(f"date,winner,loser,length,event\n{rows}")
    oldest = str(lite.get("/matches/1")["event_id"])
    admin = Visitor(lite).as_user(lite)
    assert "Evening 0 " not in admin.get("/enter").text
    assert fields_of(admin.get("/matches/1/correct"), "/matches/1/correct")["event_id"] == oldest
    assert fields_of(admin.get(f"/enter?event_id={oldest}&played_on=wrong"), "/enter")["event_id"] == oldest


def test_the_audit_log_names_what_each_entry_is_about(lite):
    oslo, bergen = (lite.post("/clubs", name=name)["id"] for name in ("Oslo", "Bergen"))
    lite.match(*lite.players("Anne", "Brit", club_id=oslo))
    lite.user("player", player_id=1).post("/matches/1/disputes", reason="Why")
    lite.patch("/players/2", club_id=bergen, club_since="2026-05-01")
    lite.delete("/tokens/2")
    log = text_of(Visitor(lite).as_user(lite).get("/admin/audit"))
    assert "Dispute: Anne: Anne – Brit" in log
    assert "Former clubs: Oslo before 1 May 2026" in log
    assert re.search("Token revoked · User: player1 .{,40} Token: 2", log)


def test_restoring_saves_what_was_changed_in_the_form(lite):
    lite.match(*lite.players("Anne", "Brit"))
    lite.delete("/matches/1")
    done = Visitor(lite).as_user(lite).edit("/matches/1/correct", played_on="2025-03-02", reason="It was played")
    assert "The match is restored." in text_of(done)
    match = lite.get("/matches/1")
    assert match["played_on"] == "2025-03-02"
    assert not match["voided"]


def test_a_day_of_transfer_without_a_new_club_is_refused(lite):
    lite.players("Anne", club_id=lite.post("/clubs", name="Oslo")["id"])
    admin = Visitor(lite).as_user(lite)
    assert "The club is the same" in text_of(admin.edit("/players/1/edit", 422, club_since="2025-01-01", name="Ann"))
    assert lite.get("/players/1")["name"] == "Anne"


def test_a_password_form_is_shown_again_when_someone_has_signed_in_meanwhile(lite):
    editor_id = lite.user("editor").get("/me")["id"]
    link = lite.post(f"/users/{editor_id}/password-link")["url"].removeprefix("http://testserver")
    visitor = Visitor(lite)
    typed = fields_of(visitor.get(link), link) | dict.fromkeys(("password", "repeat"), "a password of my own")
    again = visitor.as_user(lite).post(link, 403, **typed)
    assert "nothing was saved" in text_of(again)
    typed["csrf"] = fields_of(again, link)["csrf"]
    assert "Sign out editor1" in text_of(visitor.post(link, **typed))


def test_a_secret_that_is_shown_once_has_no_link_to_the_other_language(lite):
    lite.players("Anne")
    admin = Visitor(lite).as_user(lite)
    assert "hreflang" in admin.get("/players/1").text
    for path in ("/players/1/invitation", "/admin/users/1/token"):
        assert "hreflang" not in admin.post(path).text


def test_a_new_namesake_can_play_the_stored_one(lite):
    lite.players("Ola Hansen")
    admin = Visitor(lite).as_user(lite)
    sides = {"winner": "Ola Hansen", "loser": "Ola Hansen"}
    admin.post("/enter", played_on=str(YESTERDAY), length="7", winner_new="another guest", **sides)
    assert [lite.get("/matches/1")[side]["id"] for side in sides] == [2, 1]
    assert {each["hint"] for each in admin.get("/players/suggestions?q=ola").json()} == {"id 1", "id 2"}
