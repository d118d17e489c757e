"""A poor network, a refusal and Back lose no match, and enter none twice."""

import pytest
from playwright.sync_api import expect

from tests.support.site import PASSWORD, follow

EVENING = "/enter?played_on=2026-12-01"


@pytest.fixture
def page(site, signed_in):
    """Give an admin's page at the form for entering an evening, in an archive with three players."""
    site.api.players("Anne", "Brit", "Cato")
    page = signed_in("admin")
    page.goto(EVENING)
    return page


def results(site):
    """Return the winner and loser of each stored match, the oldest first."""
    return [(each["winner"]["name"], each["loser"]["name"]) for each in site.api.everything("/matches")][::-1]


def kept(page):
    """Return how many unsent matches the browser holds."""
    return page.evaluate("localStorage.length")


def test_a_match_waits_on_the_page_for_the_network(site, page):
    page.keyboard.type("Anne\nBrit\n\n")
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    page.context.set_offline(True)
    page.keyboard.type("Brit\nCato\n7-3\nCato")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    expect(page.get_by_role("status")).to_have_count(0)
    expect(page.locator("[name=loser]")).to_have_value("Cato")
    expect(page.locator("#aside")).to_contain_text("not entered: Cato")
    page.context.set_offline(False)
    expect(page.get_by_role("status")).to_contain_text("Saved. Brit")
    expect(page.locator("#aside")).to_contain_text("not entered: Cato")
    assert results(site) == [("Anne", "Brit"), ("Brit", "Cato")]


def test_names_that_were_begun_with_no_network_are_picked_when_it_is_back(site, page):
    site.api.players("Brita")
    page.context.set_offline(True)
    page.keyboard.type("An\nCat\n\n")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    page.context.set_offline(False)
    expect(page.get_by_role("status")).to_contain_text("Saved. Anne")
    page.context.set_offline(True)
    page.keyboard.type("An\nBri\n\n")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_contain_text("No player is named “Bri”")
    assert results(site) == [("Anne", "Cato")]


def test_the_days_list_follows_a_date_that_was_chosen_with_no_network(site, page):
    site.api.match(1, 2, "2026-11-02")
    page.keyboard.type("Anne\nCato\n\n")
    expect(page.locator("#entered")).to_contain_text("1 December")
    page.context.set_offline(True)
    page.get_by_label("Date").fill("2026-11-02")
    expect(page.locator("#entered")).to_be_empty()
    page.context.set_offline(False)
    expect(page.locator("#entered")).to_contain_text("Entered for 2 November 2026")


def test_a_correction_waits_for_the_network(site, page):
    site.api.match(1, 2)
    page.goto("/matches/1/correct")
    page.context.set_offline(True)
    page.get_by_label("Loser", exact=True).fill("Cato")
    page.get_by_label("Reason").first.fill("A slip")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.context.set_offline(False)
    expect(page).to_have_url(f"{site.url}/matches/1")
    assert results(site) == [("Anne", "Cato")]


def test_a_players_report_waits_also_after_leaving_the_page(site, open_site):
    club = site.api.post("/clubs", name="Oslo")["id"]
    site.api.expect(200, "PATCH", f"/clubs/{club}", json={"self_reporting": True})
    site.api.players("Anne", "Brit", club_id=club)
    page = open_site(site)
    page.goto(site.api.post("/players/1/invitation")["url"])
    for name in ("password", "repeat"):
        page.fill(f"[name={name}]", PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_be_visible()
    page.goto("/report")
    page.route("**/report", lambda route: route.abort("internetdisconnected"))
    page.get_by_label("I lost").check()
    page.get_by_label("Opponent").fill("Brit")
    page.keyboard.press("Tab")
    page.get_by_role("button", name="Send the report").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    page.goto("/players")
    page.unroute("**/report")
    page.go_back()
    expect(page.get_by_role("status")).to_contain_text("The match is reported")
    assert [each["winner"]["name"] for each in site.api.everything("/submissions")] == ["Brit"]


def test_a_match_whose_answer_was_lost_is_stored_once_also_after_leaving_the_page(site, page):
    def lose_the_answer(route):
        route.fetch(max_redirects=0)
        route.abort("internetdisconnected")

    page.route("**/enter", lose_the_answer)
    page.keyboard.type("Anne\nBrit\n\n")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    page.goto("/players")
    page.unroute("**/enter")
    page.go_back()
    expect(page.get_by_role("status")).to_contain_text("Saved. Anne")
    assert results(site) == [("Anne", "Brit")]


def leave_waiting(context, *typed):
    """Type each match in a new tab that cannot send it, and return the tabs.

    They are cut off by a route, since the browser's offline mode may let a request through as a tab goes.
    """
    tabs = [context.new_page() for _ in typed]
    for tab in tabs:
        tab.goto(EVENING)
        tab.route("**/enter", lambda route: route.abort("internetdisconnected"))
    for tab, keys in zip(tabs, typed, strict=True):
        tab.keyboard.type(keys)
        expect(tab.get_by_role("alert")).to_contain_text("Not saved yet")
    return tabs


def close_while_cut_off(tab):
    """Leave a tab's page and close it. Closing alone gives the page its network back for a moment."""
    tab.goto("about:blank")
    tab.close()


def test_matches_that_wait_in_two_tabs_outlive_them_and_keep_their_order(site, page):
    for tab in leave_waiting(page.context, "Cato\nAnne\n\n", "Anne\nBrit\n\n"):
        close_while_cut_off(tab)
    assert results(site) == []
    later = page.context.new_page()
    later.goto("/enter")
    expect(later.get_by_role("status")).to_contain_text("Saved. Anne")
    assert results(site) == [("Cato", "Anne"), ("Anne", "Brit")]
    assert {each["played_on"] for each in site.api.everything("/matches")} == {"2026-12-01"}
    assert kept(later) == 0
    expect(later.get_by_label("Date")).not_to_have_value("2026-12-01")


def test_a_waiting_match_that_is_refused_stays_until_it_is_corrected_and_the_next_follows_it(site, page):
    for tab in leave_waiting(page.context, "Anne\nBrit\n6-5\n", "Brit\nCato\n\n"):
        close_while_cut_off(tab)
    for _ in range(2):
        page.reload()
        expect(page.locator("[name=score]")).to_have_attribute("aria-invalid", "true")
    page.locator("[name=score]").fill("7-5")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Saved. Brit")
    assert results(site) == [("Anne", "Brit"), ("Brit", "Cato")]
    assert kept(page) == 0


@pytest.fixture
def asked(site, page):
    """Give the page when it asks whether a match that was typed is the one that is stored."""
    site.api.match(1, 2, "2026-12-01")
    page.keyboard.type("Anne\nBrit\n\n")
    expect(page.get_by_role("button", name="It is another match")).to_be_visible()
    return page


def test_a_match_that_is_asked_about_outlives_a_look_at_the_stored_one(site, asked):
    asked.get_by_role("heading", level=1).click()
    asked.keyboard.press("Tab")
    asked.get_by_role("link", name="See the match").click()
    expect(asked).to_have_url(f"{site.url}/matches/1")
    asked.go_back()
    asked.get_by_role("button", name="It is another match").click()
    expect(asked.get_by_role("status")).to_contain_text("Saved. Anne")
    assert results(site) == 2 * [("Anne", "Brit")]
    assert kept(asked) == 0


def test_saying_that_it_is_the_same_match_discards_it(site, asked):
    with asked.expect_navigation():
        asked.get_by_role("link", name="It is the same: store nothing").click()
    expect(asked.locator("[name=winner]")).to_be_empty()
    assert results(site) == [("Anne", "Brit")]
    assert kept(asked) == 0


def test_a_question_goes_when_another_tab_has_answered_it(site, asked):
    tab = asked.context.new_page()
    tab.goto(EVENING)
    tab.get_by_role("button", name="It is another match").click()
    expect(tab.get_by_role("status")).to_contain_text("Saved. Anne")
    expect(asked.get_by_role("button", name="It is another match")).to_have_count(0)
    assert results(site) == 2 * [("Anne", "Brit")]


def test_a_refused_match_stays_until_it_is_discarded_and_the_next_follows_it(site, page):
    for tab in leave_waiting(page.context, "Anne\nBrit\n6-5\n", "Brit\nCato\n\n"):
        close_while_cut_off(tab)
    page.reload()
    expect(page.locator("[name=score]")).to_have_attribute("aria-invalid", "true")
    follow(page, "Find a player")
    expect(page).to_have_url(f"{site.url}/players")
    page.goto(EVENING)
    expect(page.locator("[name=score]")).to_have_attribute("aria-invalid", "true")
    expect(page.locator("[name=score]")).to_have_value("6-5")
    page.get_by_role("link", name="Discard what I typed").click()
    expect(page.get_by_role("status")).to_contain_text("Saved. Brit")
    assert results(site) == [("Brit", "Cato")]
    assert kept(page) == 0


def test_a_refused_match_that_is_being_corrected_follows_a_change_of_language(site, page):
    page.keyboard.type("Anne\nBrit\n6-5\n")
    expect(page.locator("[name=score]")).to_have_attribute("aria-invalid", "true")
    page.locator("[name=score]").fill("7-5")
    page.get_by_role("link", name="Norsk").click()
    expect(page.locator("html[lang=nb] [data-discard]")).to_be_visible()
    page.get_by_role("button", name="Lagre", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Anne")
    assert [each["winner_score"] for each in site.api.everything("/matches")] == [7]
    assert kept(page) == 0


def test_a_refused_correction_can_be_discarded(site, page):
    site.api.match(1, 2)
    page.goto("/matches/1/correct")
    page.get_by_label("Loser", exact=True).fill("Anne")
    page.get_by_label("Reason").first.fill("A slip")
    page.get_by_role("button", name="Save the correction").click()
    page.get_by_role("link", name="Discard what I typed").click()
    expect(page.get_by_label("Loser", exact=True)).to_have_value("Brit")
    assert kept(page) == 0


def test_a_match_that_is_answered_with_an_error_page_stays_until_it_is_discarded(site, signed_in):
    site.api.players("Anne", "Brit")
    page = signed_in("secretary", site.api.post("/clubs", name="Oslo")["id"])
    page.goto(EVENING)
    site.api.expect(200, "PATCH", "/users/2", json={"role": "editor"})
    page.keyboard.type("Anne\nBrit\n\n")
    page.get_by_role("heading", name="That did not work").click()
    assert kept(page) == 1
    site.api.expect(200, "PATCH", "/users/2", json={"role": "secretary"})
    with page.expect_navigation():
        page.get_by_role("link", name="Discard what I typed").click()
    assert kept(page) == 0
    assert results(site) == []


def test_a_match_is_kept_through_a_wrong_password_and_stored_once_after_signing_in(site, page):
    page.context.clear_cookies()
    page.keyboard.type("Anne\nBrit\n\n")
    expect(page.get_by_role("alert")).to_contain_text("Your sign-in has expired")
    page.get_by_label("User name").fill("admin")
    page.get_by_label("Password").fill("not the password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("The name or the password is wrong")
    assert kept(page) == 1
    page.get_by_label("User name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Discard what I typed")).to_be_visible()
    assert kept(page) == 1
    assert results(site) == []
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Saved. Anne")
    assert results(site) == [("Anne", "Brit")]
    assert kept(page) == 0


def test_a_waiting_match_outlives_the_sign_in(site, page):
    (tab,) = leave_waiting(page.context, "Anne\nBrit\n\n")
    cookies = page.context.cookies()
    page.context.clear_cookies()
    tab.unroute("**/enter")
    tab.get_by_text("Your sign-in has expired").click()
    tab.close()
    page.context.add_cookies(cookies)
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("Saved. Anne")
    assert results(site) == [("Anne", "Brit")]


def test_a_waiting_match_that_another_tab_has_stored_is_not_asked_about_again(site, page):
    page.keyboard.type("Anne\nBrit\n\n")
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    (tab,) = leave_waiting(page.context, "Anne\nBrit\n\n")
    page.reload()
    page.get_by_role("button", name="It is another match").click()
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    tab.unroute("**/enter")
    expect(tab.get_by_text("Not saved yet")).to_be_hidden()
    expect(tab.get_by_role("button", name="It is another match")).to_have_count(0)
    assert results(site) == 2 * [("Anne", "Brit")]


def test_a_waiting_match_does_not_pass_to_the_next_user_of_the_tab(site, page):
    page.route("**/enter", lambda route: route.abort("internetdisconnected"))
    page.keyboard.type("Anne\nBrit\n\n")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    secretary_id = site.api.user("secretary").get("/me")["id"]
    link = site.api.post(f"/users/{secretary_id}/password-link")["url"]
    page.goto(link)
    page.unroute("**/enter")
    for name in ("password", "repeat"):
        page.fill(f"[name={name}]", PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Your password is set")
    page.get_by_role("link", name="Enter results").first.click()
    expect(page.locator("[name=winner]")).to_be_focused()
    page.keyboard.type("Brit\nCato\n\n")
    expect(page.get_by_role("status")).to_contain_text("Saved. Brit")
    assert results(site) == [("Brit", "Cato")]


def test_typing_on_after_a_refusal_leaves_the_refused_match_alone(site, page):
    page.keyboard.type("Anne\nAnne\n\n")
    expect(page.get_by_role("alert")).to_contain_text("both winner and loser")
    page.keyboard.type("Brit\nCato\n\n")
    expect(page.locator("#aside")).to_contain_text("Brit Cato")
    expect(page.locator("[name=loser]")).to_have_value("Anne")
    assert results(site) == []


def test_back_shows_the_day_that_was_chosen_and_never_the_browsers_own_page(site, page):
    site.api.match(1, 2, "2026-11-02")
    page.get_by_label("Date").fill("2026-11-02")
    page.locator("#entered").get_by_role("link", name="Anne").click()
    page.go_back()
    expect(page.get_by_label("Date")).to_have_value("2026-11-02")
    expect(page.locator("#entered")).to_contain_text("Entered for 2 November 2026")
    page.goto("/matches/1/correct")
    page.get_by_label("Loser", exact=True).fill("Anne")
    page.get_by_label("Reason").first.fill("A slip")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.get_by_role("alert")).to_be_visible()
    page.goto("/players")
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("Correct match 1")
