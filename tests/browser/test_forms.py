"""No form overwrites, loses or doubles anything, and no page ends in a blind alley."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from app.db import tables
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.settings import Settings
from tests.support.site import PASSWORD


@pytest.fixture
def page(site, signed_in):
    """Give an admin's page, in an archive with three members of one club."""
    club = site.api.post("/clubs", name="Oslo")["id"]
    for name, number in (("Bjørn Ås", "2"), ("Kari Nordmann", "1"), ("Kari Li", "30")):
        site.api.players(name, member_number=number, club_id=club)
    return signed_in("admin")


def end_sessions(site, page):
    """Make every sign-in expire, on the server and in the browser."""
    with closing(Archive(Settings(database_url=site.database_url))) as archive, archive.writing(OPERATOR) as tx:
        tx.db.execute(tables.sessions.delete())
    page.context.clear_cookies()


def sign_in_again(page):
    """Sign in on the page that says that the sign-in has expired, and wait for the form to come back."""
    expect(page.get_by_role("alert")).to_contain_text("what you typed is kept")
    page.get_by_label("User name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("You are signed in again")


def enter(control, value):
    """Choose a value in a list, or type it in a field."""
    if control.evaluate("e => e.tagName") == "SELECT":
        control.select_option(value)
    else:
        control.fill(value)


# The page, the API's path, what we type, what someone else changes meanwhile, and how that is marked.
EDIT_FORMS = [
    ("/matches/1/correct", "/matches/1", ("round", "finale"), {"length": 9}, "7 → 9"),
    ("/players/1/edit", "/players/1", ("name", "Bjørn Aas"), {"member_number": "77"}, "2 → 77"),
    ("/events/1", "/events/1", ("name", "Vårcup"), {"club_id": 1}, "– → Oslo"),
    ("/admin/users/3", "/users/3", ("role", "secretary"), {"disabled": True}, "no → yes"),
    ("/admin/clubs", "/clubs/1", ("name", "Oslo BK"), {"name": "Oslo Backgammon"}, "Oslo → Oslo Backgammon"),
]


def test_every_edit_form_keeps_both_users_changes_through_an_expired_sign_in_and_saves_once(site, page):
    api = site.api
    api.match(1, 2)
    api.post("/events", name="Cup", starts_on="2025-03-01")
    api.user("editor")
    form = page.locator("form:has([name=was])")
    for address, path, (field, typed), theirs, marked in EDIT_FORMS:
        page.goto(address)
        enter(form.locator(f"[name={field}]"), typed)
        for reason in form.locator("[name=reason]").all():
            reason.fill("Mine")
        their_reason = {"reason": "Theirs"} if "matches" in path else {}
        api.expect(200, "PATCH", path, json=theirs | their_reason)
        end_sessions(site, page)
        form.get_by_role("button").click()
        sign_in_again(page)
        form.get_by_role("button").click()
        expect(form.locator(".meanwhile")).to_contain_text(marked)
        expect(form.locator(f"[name={field}]")).to_have_value(typed)
        assert api.get(path) | theirs == api.get(path), address
        logged = api.get("/audit", limit=1)["items"][0]["id"]
        with page.expect_request(lambda request: request.method == "POST") as sent:
            form.get_by_role("button").click()
        expect(page.get_by_role("status")).to_have_text(re.compile("Saved|corrected"))
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        again = page.request.post(sent.value.url, data=sent.value.post_data, headers=headers)
        assert again.ok
        assert again.url.startswith(page.url)
        assert api.get(path) | theirs | {field: typed} == api.get(path), address
        assert api.get("/audit", limit=1)["items"][0]["id"] == logged + 1, address


def test_a_form_of_a_player_who_has_been_merged_away_does_not_touch_the_survivor(site, page):
    site.api.patch("/players/2", opening={"rating": 1700, "matches": 50, "date": "2025-01-01"})
    page.goto("/players/3/edit")
    site.api.post("/players/2/merge", 200, duplicate_id=3, reason="One person")
    page.get_by_label("Aliases").fill("kari30")
    for language in ("Norsk", "English"):
        page.get_by_role("link", name=language).click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("main")).to_contain_text("has been merged into this one")
    page.get_by_label("Member numbers of merged duplicates").fill("")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    player = site.api.get("/players/2")
    assert player["name"] == "Kari Nordmann"
    assert player["rating"] == 1700
    assert player["aliases"] == ["kari30"]
    site.api.players("Ny", member_number="30")


def test_a_typed_match_outlasts_the_sign_in_and_a_change_of_language(site, page):
    page.goto("/enter?played_on=2026-12-01&length=9")
    end_sessions(site, page)
    page.keyboard.type("2\nkari n\n9-3\n")
    page.get_by_role("link", name="Sign in to send").click()
    page.get_by_role("link", name="Norsk").click()
    page.get_by_label("Brukernavn").fill("admin")
    page.get_by_label("Passord").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Bjørn Ås +22,5")
    expect(page.get_by_label("Dato")).to_have_value("2026-12-01")
    assert [(match["played_on"], match["loser_score"]) for match in site.api.everything("/matches")] == [
        ("2026-12-01", 3)
    ]


def test_pasted_rows_come_back_from_their_preview_to_be_changed(page):
    page.goto("/import?lang=en")
    page.get_by_label("Or paste").fill("dato;vinner\n1.3.25;Kari")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("link", name="Change the rows").click()
    expect(page.get_by_label("Or paste")).to_have_value("dato;vinner\n1.3.25;Kari")


def test_no_key_is_lost_when_an_evening_is_typed_blind_over_a_slow_line(site, page):
    page.goto("/enter?played_on=2025-03-01")
    page.get_by_text("More about the match").click()
    page.get_by_label("Friendly").check()
    page.get_by_label("Winner", exact=True).focus()
    line = page.context.new_cdp_session(page)
    line.send("Network.enable")
    slow = {"offline": False, "latency": 300, "downloadThroughput": -1, "uploadThroughput": -1}
    line.send("Network.emulateNetworkConditions", slow)
    page.keyboard.type("bjoern\nkari l\n\nnordm\n30\n7-2\nnina ny", delay=15)
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("2\n\n", delay=15)
    for pasted, key in (("1", "Tab"), ("2", "Tab"), ("7-5", "Enter")):
        page.keyboard.insert_text(pasted)
        page.keyboard.press(key)
    expect(page.locator("#entered tbody tr")).to_have_count(4)
    found = [
        (match["winner"]["id"], match["loser"]["id"], match["loser_score"], match["rated"])
        for match in site.api.everything("/matches")
    ]
    assert found[::-1] == [(1, 3, None, False), (2, 3, 2, False), (4, 1, None, False), (2, 1, 5, False)]
    assert site.api.get("/players/4")["name"] == "nina ny"
    site.api.match(1, 2, "2025-02-02")
    page.get_by_label("Date").fill("2025-02-02")
    expect(page.locator("#entered")).to_contain_text("Entered for 2 February 2025")


def test_a_number_in_a_picker_is_a_member_number(page):
    page.goto("/head-to-head")
    page.get_by_label("Player", exact=True).press_sequentially("1")
    expect(page.get_by_role("option")).to_have_text("Kari NordmannOslo · #1")
    page.get_by_label("Opponent").fill("Kari Li (#2)")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("alert")).to_contain_text("That number belongs to Bjørn Ås (#2), not to Kari Li")


def test_a_merge_of_two_member_numbers_is_shown_before_it_is_made(site, page):
    page.goto("/admin/duplicates")
    page.get_by_label("The player who stays").fill("1")
    page.get_by_label("Duplicate").fill("30")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".cards .card a")).to_have_text(["Kari Nordmann", "Kari Li", "Kari Nordmann"])
    assert len(site.api.everything("/players")) == 3


def test_reloading_a_new_token_makes_no_other_and_leaves_a_page_that_works(site, page):
    page.goto("/admin/users/2")
    page.get_by_role("button", name="New API token").click()
    expect(page.locator(".secret")).to_be_visible()
    page.reload()
    expect(page.locator(".secret")).to_have_count(0)
    assert len(site.api.everything("/tokens")) == 2
    page.get_by_role("link", name="Norsk").click()
    expect(page.get_by_role("button", name="Ny passordlenke")).to_be_visible()


def test_going_back_to_a_confirmed_preview_leads_to_the_imports(page):
    page.goto("/import?lang=en")
    page.get_by_label("Or paste").fill("date,winner,loser,length\n2025-03-01,Kari Li,Bjørn Ås,7")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Confirm the import").click()
    expect(page.get_by_role("status")).to_have_text("The file is imported.")
    page.go_back()
    page.reload()
    expect(page.get_by_role("heading", name="Earlier imports")).to_be_visible()


def test_a_period_that_ends_before_it_begins_has_its_fault_beside_the_field(page):
    page.goto("/clubs/1?since=2025-03-02&until=2025-03-01")
    expect(page.get_by_label("Up to and including")).to_have_accessible_description(
        "The last day cannot come before the first."
    )


def test_signing_in_and_out_work_after_the_session_has_ended(site, page):
    site.api.match(1, 2)
    end_sessions(site, page)
    page.goto("/matches/1")
    page.get_by_role("link", name="Sign in").click()
    page.get_by_label("User name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    end_sessions(site, page)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_have_text("You are signed out.")
