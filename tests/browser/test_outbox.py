"""A poor network, a refusal, another tab and Back lose no match, and enter none twice."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.site import PASSWORD, follow, wait_for_service_worker

EVENING = "/enter?played_on=2026-12-01"


@pytest.fixture
def page(site, signed_in):
    """Give an admin's page at the form for entering an evening, in an archive with three players."""
    site.api.players("Anne", "Brit", "Cato")
    page = signed_in("admin")
    page.goto(EVENING)
    wait_for_service_worker(page)
    return page


def results(site):
    """Return the winner and loser of each stored match, the oldest first."""
    return [(each["winner"]["name"], each["loser"]["name"]) for each in site.api.everything("/matches")][::-1]


def lines(page):
    """Return the outbox's lines, the newest first."""
    return page.locator("#outbox ol > li")


def count(page):
    """Return the line that says how many wait."""
    return page.locator("#outbox-count")


def cut_off(page):
    """Let pages open, but let nothing from the outbox reach the server."""
    page.context.route("**/outbox", lambda route: route.abort("internetdisconnected"))


def reconnect(page):
    """Let the outbox reach the server again."""
    page.context.unroute_all(behavior="wait")
    page.evaluate("dispatchEvent(new Event('online'))")


def lose_replies(page):
    """Let the outbox reach the server, but lose each reply."""

    def lose(route):
        route.fetch()
        route.abort("internetdisconnected")

    page.context.route("**/outbox", lose)


def set_password(page, link):
    """Follow a password link, which signs its user in."""
    page.goto(link)
    for name in ("password", "repeat"):
        page.locator(f"[name={name}]").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Your password is set")


def sign_in(page, name):
    """Fill in the sign-in form that is open."""
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def test_three_matches_outlive_their_tab_and_any_page_sends_them_in_order(site, page):
    cut_off(page)
    page.keyboard.type("Cato\nAnne\n\nAnne\nBrit\n7-3\nBrit\nCato\n\n")
    expect(lines(page)).to_contain_text(["Brit – Cato", "Anne – Brit, 7-3, to 7, 01/12/2026", "Cato – Anne"])
    expect(page.get_by_text("only on this phone")).to_be_visible()
    inbox = page.context.new_page()
    page.close()
    inbox.goto("/inbox")
    expect(count(inbox)).to_have_text("Waiting on this phone: 3.")
    expect(inbox.get_by_text("Nothing waits for you.")).to_be_hidden()
    assert results(site) == []

    reconnect(inbox)
    expect(count(inbox)).to_have_text("Saved from this phone: 3.")
    assert results(site) == [("Cato", "Anne"), ("Anne", "Brit"), ("Brit", "Cato")]
    count(inbox).get_by_role("link").click()
    expect(lines(inbox).last).to_contain_text("Saved. Cato +19.8 · Anne −19.8")
    expect(inbox.get_by_label("Date")).not_to_have_value("2026-12-01")
    inbox.reload()
    expect(lines(inbox)).to_have_count(0)


def test_a_refused_match_holds_back_the_next_until_it_is_mended(site, page):
    page.keyboard.type("Cato\nAnne\n\nAnne\nBrit\n6-5\nBrit\nCato\n\nCa")
    expect(lines(page)).to_contain_text(["Held back", "A match to 7 is not over at 6-5", "Saved. Cato"])
    expect(count(page)).to_have_text("Waiting on this phone: 2. One needs your answer.")
    lines(page).nth(1).get_by_role("button", name="Edit").click()
    expect(page.locator("[name=score]")).to_be_focused()
    page.keyboard.type("7-5\n")
    expect(lines(page).first).to_contain_text("Saved. Brit")
    assert results(site) == [("Cato", "Anne"), ("Anne", "Brit"), ("Brit", "Cato")]
    expect(page.locator("[name=winner]")).to_have_value("Ca")
    expect(page.locator("#entered tbody tr")).to_have_count(3)


def test_discarding_asks_first_and_lets_the_next_go(site, page):
    page.keyboard.type("Anne\nAnne\n\nBrit\nCato\n\n")
    expect(page.get_by_role("alert")).to_contain_text("both winner and loser")
    discard = lines(page).last.get_by_role("button", name="Discard")
    discard.click()  # Playwright says no.
    expect(lines(page)).to_have_count(2)
    page.once("dialog", lambda dialog: dialog.accept())
    discard.click()
    expect(lines(page)).to_contain_text(["Saved. Brit"])
    assert results(site) == [("Brit", "Cato")]


def test_a_match_that_hangs_is_not_shown_as_saved(site, page):
    page.keyboard.type("Anne\nBrit\n\n")
    expect(lines(page)).to_contain_text(["Saved."])
    held = []
    page.context.route("**/outbox", lambda route: held.append(route))
    with page.expect_request("**/outbox"):
        page.keyboard.type("Brit\nCato\n\n")
    expect(lines(page)).to_contain_text(["Not saved yet. Brit – Cato", "Saved. Anne"])


def test_names_that_were_only_begun_are_picked_by_the_server_also_after_a_question(site, page):
    site.api.match(1, 3, "2026-12-01", winner_score=7, loser_score=1)
    page.context.set_offline(True)
    page.keyboard.type("an\nca\n7-1\n")
    expect(lines(page)).to_contain_text(["There is no contact with the server. an – ca"])
    page.context.set_offline(False)
    page.get_by_role("button", name="It is another match").click()
    expect(lines(page)).to_contain_text(["Saved. Anne"])
    assert results(site) == 2 * [("Anne", "Cato")]


def test_a_name_that_nobody_has_can_be_added_from_the_refusal(site, page):
    page.keyboard.type("Sølvi Ny\nAnne\n\n")
    expect(page.get_by_role("alert")).to_contain_text("No player is named “Sølvi Ny”")
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Add as a new player?").first.select_option("guest")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(lines(page)).to_contain_text(["Saved. Sølvi Ny"])


def test_a_name_that_fits_two_is_mended_with_one_pick(site, page):
    site.api.players("Brita")
    page.keyboard.type("br\nAnne\n\n")
    page.get_by_role("alert").locator("..").get_by_role("button", name="Edit").click()
    page.get_by_role("option", name="Brita").click()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(lines(page)).to_contain_text(["Saved. Brita"])


@pytest.fixture
def asked(site, page):
    """Give the page when it asks whether a match that was typed is the one that is stored."""
    site.api.match(1, 2, "2026-12-01")
    page.keyboard.type("Anne\nBrit\n\n")
    expect(page.get_by_role("button", name="It is another match")).to_be_visible()
    return page


def test_a_question_outlives_a_look_at_the_stored_match_and_a_change_of_language(site, asked):
    asked.get_by_role("link", name="See the match").click()
    expect(count(asked)).to_contain_text("One needs your answer.")
    asked.go_back()
    asked.get_by_role("link", name="Norsk").click()
    asked.get_by_role("button", name="Det er en annen kamp").click()
    expect(lines(asked)).to_contain_text(["Lagret. Anne"])
    assert results(site) == 2 * [("Anne", "Brit")]


def test_an_edit_and_a_half_typed_match_outlive_a_look_at_the_stored_match(site, asked):
    asked.get_by_label("Winner", exact=True).fill("Cato")
    asked.get_by_role("link", name="See the match").click()
    asked.go_back()
    expect(asked.get_by_label("Winner", exact=True)).to_have_value("Cato")

    asked.get_by_role("button", name="Edit").click()
    asked.get_by_label("Loser", exact=True).fill("Cato")
    asked.get_by_role("link", name="See the match").dispatch_event("click")  # The field keeps the focus, as on a phone.
    expect(asked.get_by_role("link", name="Correct or void")).to_be_visible()
    asked.go_back()
    asked.get_by_role("button", name="Save", exact=True).click()
    expect(lines(asked)).to_have_text([re.compile("Saved. Anne")])
    asked.reload()
    expect(asked.get_by_label("Winner", exact=True)).to_have_value("")
    assert results(site) == [("Anne", "Brit"), ("Anne", "Cato")]


def test_reload_keeps_the_field_that_is_being_typed_and_back_brings_no_saved_match_into_the_form(site, page):
    page.keyboard.type("Anne\nBrit\n7-3")
    page.reload()
    expect(page.locator("[name=score]")).to_have_value("7-3")
    page.get_by_role("link", name="Norsk").click()
    page.get_by_role("button", name="Lagre", exact=True).click()
    expect(lines(page)).to_contain_text(["Lagret. Anne"])
    page.go_back()
    expect(page.locator("[name=winner]")).to_have_value("")


def test_one_who_has_lost_the_right_to_enter_can_discard_what_waits(site, page):
    cut_off(page)
    page.keyboard.type("Anne\nBrit\n\n")
    expect(lines(page)).to_contain_text(["no contact"])
    site.api.expect(200, "PATCH", "/users/2", json={"role": "editor"})
    reconnect(page)
    expect(count(page)).to_contain_text("One needs your answer.")
    page.goto("/players")
    count(page).get_by_role("link").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Discard").click()
    expect(count(page)).to_be_hidden()
    assert results(site) == []


def test_saying_that_it_is_the_same_match_discards_it(site, asked):
    with asked.expect_response("**/outbox"):
        asked.get_by_role("button", name="It is the same: store nothing").click()
    expect(lines(asked)).to_have_count(0)
    assert results(site) == [("Anne", "Brit")]


def test_a_question_goes_when_another_tab_has_answered_it(site, asked):
    tab = asked.context.new_page()
    tab.goto(EVENING)
    tab.get_by_role("button", name="It is another match").click()
    expect(lines(asked)).to_contain_text(["Saved. Anne"])
    assert results(site) == 2 * [("Anne", "Brit")]


def test_an_earlier_refusal_does_not_take_the_event_from_the_next_matches(site, asked):
    event = site.api.post("/events", name="Cup", starts_on="2026-12-02")["id"]
    asked.goto(f"/events/{event}")
    asked.get_by_role("main").get_by_role("link", name="Enter results").click()
    expect(asked.locator("[name=winner]")).to_be_focused()
    asked.keyboard.type("Brit\nCato\n\n")
    lines(asked).last.get_by_role("button", name="Edit").click()
    asked.locator("[name=length]").fill("5")
    asked.get_by_role("button", name="Save", exact=True).click()
    expect(asked.locator("[name=event_id]")).to_have_value(str(event))
    expect(lines(asked).first).to_contain_text("Saved. Brit")
    stored = [(each["played_on"], each["event_id"], each["length"]) for each in site.api.everything("/matches")]
    assert stored == [("2026-12-02", event, 7), ("2026-12-01", None, 5), ("2026-12-01", None, 7)]


def test_a_match_is_held_while_it_is_edited_also_through_a_change_of_language(site, page):
    cut_off(page)
    page.keyboard.type("Anne\nBrit\n7-1\n")
    page.get_by_role("button", name="Edit").click()
    page.locator("[name=score]").fill("7-5")
    reconnect(page)
    page.get_by_role("link", name="Norsk").click()
    expect(page.get_by_text("Du redigerer")).to_be_visible()
    assert results(site) == []
    page.get_by_role("button", name="Lagre", exact=True).click()
    expect(lines(page)).to_contain_text(["Lagret. Anne"])
    assert [each["loser_score"] for each in site.api.everything("/matches")] == [5]


def test_a_match_whose_reply_was_lost_is_stored_once(site, page):
    lose_replies(page)
    page.keyboard.type("Anne\nBrit\n\n")
    expect(lines(page)).to_contain_text(["no contact"])
    assert results(site) == [("Anne", "Brit")]
    reconnect(page)
    expect(lines(page)).to_contain_text(["Saved. Anne +19.8"])
    assert results(site) == [("Anne", "Brit")]


@pytest.mark.parametrize("action", ["Edit", "Discard"])
def test_a_change_to_a_match_whose_reply_was_lost_is_not_carried_out_and_the_user_is_told(site, page, action):
    lose_replies(page)
    page.on("dialog", lambda dialog: dialog.accept())
    page.keyboard.type("Anne\nBrit\n7-1\n")
    expect(lines(page)).to_contain_text(["no contact"])
    page.get_by_role("button", name=action).click()
    if action == "Edit":
        page.locator("[name=score]").fill("7-5")
        page.keyboard.press("Enter")
    reconnect(page)
    expect(page.get_by_role("alert")).to_contain_text("The server had got this before you edited or discarded it")
    page.reload()
    expect(count(page)).to_contain_text("One needs your answer.")
    page.get_by_role("button", name="I have read this").click()
    expect(count(page)).to_be_hidden()
    assert site.api.get("/matches/1")["loser_score"] == 1


def test_matches_wait_through_an_expired_sign_in(site, page):
    page.context.clear_cookies()
    page.keyboard.type("Anne\nBrit\n\nBrit\nCato\n\n")
    count(page).get_by_role("link", name="Waiting on this phone: 2. Sign in to send.").click()
    sign_in(page, "admin")
    expect(lines(page)).to_contain_text(["Saved. Brit", "Saved. Anne"])
    assert results(site) == [("Anne", "Brit"), ("Brit", "Cato")]


def test_signing_out_warns_and_the_next_user_neither_sees_nor_sends_what_waits(site, page):
    cut_off(page)
    page.keyboard.type("Anne\nBrit\n\n")
    expect(lines(page)).to_contain_text(["no contact"])
    old_tab = page.context.new_page()
    old_tab.goto(EVENING)
    warnings = []
    page.once("dialog", lambda dialog: (warnings.append(dialog.message), dialog.dismiss()))
    page.get_by_role("button", name="Sign out").click()
    expect(lines(page)).to_have_count(1)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_have_text("You are signed out.")
    assert warnings[0].startswith("Not saved yet: 1.")
    expect(count(page)).to_be_hidden()
    expect(old_tab.get_by_role("heading", level=1)).to_have_text("Sign in")

    reconnect(page)
    secretary_id = site.api.user("secretary").get("/me")["id"]
    set_password(page, site.api.post(f"/users/{secretary_id}/password-link")["url"])
    follow(page, "Enter results")
    expect(page.locator("[name=winner]")).to_be_focused()
    page.keyboard.type("Brit\nCato\n\n")
    expect(lines(page)).to_contain_text(["Saved. Brit"])
    assert results(site) == [("Brit", "Cato")]

    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("link", name="Sign in").click()
    sign_in(page, "admin")
    expect(count(page)).to_have_text("Saved from this phone: 1.")
    assert site.api.get("/matches/2/changes")["items"][0]["by"] == "admin"


def test_a_void_with_no_network_is_refused_and_never_carried_out_later(site, page):
    site.api.match(1, 2)
    page.goto("/matches/1/correct")
    page.context.set_offline(True)
    page.get_by_label("Reason").last.fill("A slip")
    page.get_by_role("button", name="Void the match").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    page.context.set_offline(False)
    page.goto("/matches/1/correct")
    page.goto(EVENING)
    page.keyboard.type("Brit\nCato\n\n")
    expect(lines(page)).to_contain_text(["Saved. Brit"])
    assert not site.api.get("/matches/1")["voided"]


def test_what_release_2_left_unsent_is_taken_over_but_for_a_void(site, page):
    site.api.match(1, 3)
    left = {
        "unsent by 2 to /enter at 1": "form_id=a&played_on=2026-12-01&length=7&winner=Anne&loser=Brit&score=",
        "unsent by 2 to /matches/1/void at 2": "form_id=b&version=1&reason=Why",
    }
    page.evaluate("left => Object.assign(localStorage, left)", left)
    page.reload()
    expect(lines(page)).to_contain_text(["Saved. Anne"])
    assert [each["voided"] for each in site.api.everything("/matches")] == [False, False]
    assert "unsent" not in page.evaluate("Object.keys(localStorage).join()")


@pytest.fixture
def reporting(site, open_site):
    """Give Anne's page at the form for reporting a match, in a club of three."""
    site.api.load("name,club\nAnne,Oslo\nBrit,Oslo\nCato,Oslo\n")
    site.api.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    page = open_site(site)
    set_password(page, site.api.post("/players/1/invitation")["url"])
    page.goto("/report")
    return page


def test_a_players_reports_wait_too(site, reporting):
    page = reporting
    cut_off(page)
    for opponent, result in (("Brit", "I lost"), ("Cato", "I won")):
        page.get_by_label(result).check()
        page.get_by_label("Opponent").fill(opponent)
        page.keyboard.press("Tab")
        page.get_by_role("button", name="Send the report").click()
    expect(lines(page)).to_contain_text(["Me – Cato", "Brit – Me"])
    page.goto("/players")
    reconnect(page)
    expect(count(page)).to_have_text("Saved from this phone: 2.")
    assert [each["winner"]["name"] for each in site.api.everything("/submissions")] == ["Anne", "Brit"]


def test_a_half_typed_report_follows_a_change_of_language_and_is_not_shown_to_the_next_user(site, reporting):
    page = reporting
    page.get_by_label("I lost").check()
    page.get_by_label("Length").fill("11")
    follow(page, "Norsk")
    follow(page, "English")
    expect(page.get_by_label("I lost")).to_be_checked()

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_have_text("You are signed out.")
    set_password(page, site.api.post("/players/2/invitation")["url"])
    with page.expect_navigation(url="**/report*"):
        page.evaluate("setTimeout(() => history.go(-3))")  # Past the password link, which is used up.
    expect(page.get_by_label("Length")).to_have_value("7")
    expect(page.get_by_label("I lost")).not_to_be_checked()


def test_an_event_that_is_removed_leaves_the_form(site, page):
    site.api.post("/events", name="Cup", starts_on="2026-12-01")
    page.goto(f"{EVENING}&event_id=1")
    site.api.delete("/events/1")
    page.evaluate("dispatchEvent(new Event('online'))")
    expect(page.locator("[name=event_id]")).to_have_value("")


def test_a_name_stays_text_in_the_outbox(site, page):
    name = "<img src=x onerror=alert(1)> 'Bob"
    site.api.players(name)
    cut_off(page)
    page.get_by_label("Winner", exact=True).fill(name)
    page.get_by_label("Loser", exact=True).fill("Anne")
    page.locator("[name=score]").press("Enter")
    expect(lines(page)).to_contain_text([name])
    reconnect(page)
    expect(lines(page)).to_contain_text([f"Saved. {name}"])
    expect(page.locator("[data-quick-players]")).to_contain_text(name)
    expect(page.locator("main img")).to_have_count(0)


def test_the_days_list_follows_a_date_that_was_chosen_with_no_network(site, page):
    site.api.match(1, 2, "2026-11-02")
    page.keyboard.type("Anne\nCato\n\n")
    expect(page.locator("#entered")).to_contain_text("1 December")
    page.context.set_offline(True)
    page.get_by_label("Date").fill("2026-11-02")
    expect(page.locator("#entered")).to_be_empty()
    page.context.set_offline(False)
    expect(page.locator("#entered")).to_contain_text("Entered for 2 November 2026")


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


LACKS = {
    "AbortSignal.timeout": ("delete AbortSignal.timeout", True),
    "a submitter": (
        "delete SubmitEvent.prototype.submitter; delete HTMLFormElement.prototype.requestSubmit;"
        "{ const Full = FormData; FormData = class extends Full { constructor(form) { super(form); } }; }",
        True,
    ),
    "a service worker": ("delete Navigator.prototype.serviceWorker; delete window.caches", True),
    "localStorage": ("delete window.localStorage; delete window.sessionStorage", False),
    "leave to store": (
        "for (const name of ['localStorage', 'sessionStorage'])"
        "Object.defineProperty(window, name, { get() { throw new DOMException('', 'SecurityError'); } })",
        False,
    ),
    "room to store": ("Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }", False),
    "fetch": ("delete window.fetch; delete window.AbortController", False),
    "scripts": (None, False),
}


@pytest.mark.parametrize("lack", LACKS)
def test_a_match_a_rematch_and_a_bye_are_saved_in_a_browser_that_lacks(site, signed_in, lack):
    script, has_outbox = LACKS[lack]
    site.api.players("Anne", "Brit")
    site.api.post("/events", name="Cup", starts_on="2026-12-01")
    page = signed_in("admin", java_script_enabled=script is not None)
    page.context.add_init_script(script or "")
    page.goto(EVENING + "&event_id=1&round=1")
    for _ in range(2):
        page.get_by_label("Winner", exact=True).fill("Anne")
        page.get_by_label("Loser", exact=True).fill("Brit")
        page.locator("[name=score]").press("Enter")
        expect(page.locator("#entered tbody tr")).to_have_count(1)
    page.get_by_role("button", name="It is another match").click()
    expect(page.locator("#entered tbody tr")).to_have_count(2)
    assert (lines(page).count() > 0) == has_outbox

    page.get_by_label("Winner", exact=True).fill("Brit")
    page.get_by_label("Round").fill("2")
    page.get_by_role("button", name="Save a bye").click()
    expect(page.get_by_text("The bye is saved.").first).to_be_visible()
