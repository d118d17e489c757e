"""The entry page opens with no network, and a match takes a few taps."""

import re
import sys
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from app.web import static_files
from tests.support import clock
from tests.support.processes import Server
from tests.support.site import follow

PHONE = {"viewport": {"width": 390, "height": 664}, "has_touch": True, "is_mobile": True}
KEPT = """async () => {
  const cache = await caches.open("offline");
  const read = async (request) => [request.url, await (await cache.match(request)).text()];
  return Object.fromEntries(await Promise.all((await cache.keys()).map(read)));
}"""


@pytest.fixture
def page(site, signed_in):
    """Give the phone of Oslo's secretary, on the tests' clock. Today's event has three entrants."""
    site.api.load("name,club\nBjørn Ås,Oslo\nGeir Moe,Oslo\nKari Li,Oslo\nOla Vik,Bergen\nPer Rud,Bergen\n")
    site.api.post("/events", name="Klubbkveld", starts_on=str(clock.TODAY), club_id=1)
    site.api.expect(200, "PUT", "/events/1/entrants", json={"players": [1, 2, 3]})
    page = signed_in("secretary", 1, **PHONE)
    page.context.clock.set_system_time(clock.START)
    wait_until_kept(page)
    return page


def wait_until_kept(page):
    """Wait until the phone has the pages, and a service worker that serves them."""
    page.wait_for_function("() => localStorage.getItem('nbf offline pages') && navigator.serviceWorker.controller")


def tap(page, *names):
    """Tap the buttons with these names."""
    for name in names:
        page.get_by_role("button", name=name, exact=True).tap()


def test_a_match_takes_three_taps_and_four_with_its_score(site, page):
    site.api.user("secretary", 2).match(4, 5, clock.TODAY)
    page.goto("/enter?event_id=1")
    expect(page.locator("[data-quick-players] button")).to_have_text(["Bjørn Ås", "Geir Moe", "Kari Li"])
    tap(page, "Kari Li", "Bjørn Ås", "Save")
    tap(page, "Kari Li", "Kari Li", "Geir Moe", "Kari Li", "7-4", "Save")  # A second tap takes the first back.
    expect(page.get_by_role("status")).to_have_count(2)
    stored = [
        (each["winner"]["id"], each["loser"]["id"], each["loser_score"]) for each in site.api.everything("/matches")
    ]
    assert stored[:2] == [(2, 3, 4), (3, 1, None)]

    page.goto("/enter")
    expect(page.get_by_label("Event"), "The evening goes on.").to_have_value("1")
    page.get_by_label("Length").fill("3")
    expect(page.locator("[data-quick-scores] button")).to_have_text(["3-0", "3-1", "3-2"])


def test_with_the_server_gone_the_entry_page_opens_with_names_and_a_new_release_keeps_the_outbox(site, page, tmp_path):
    site.kill()
    page.context.clock.set_system_time(clock.START + timedelta(days=2))
    page.goto("/")
    expect(page.get_by_role("heading", level=1)).to_have_text("No network")
    page.get_by_role("link", name="Enter results").tap()
    expect(page.get_by_label("Date")).to_have_value(str(clock.TODAY + timedelta(2)))

    page.goto(f"/enter?event_id=1&played_on={clock.TODAY}")
    tap(page, "Kari Li")
    page.get_by_label("Loser", exact=True).fill("ol")
    page.get_by_role("option", name="Ola Vik").tap()
    tap(page, "Save")
    page.reload()
    expect(page.locator("#outbox")).to_contain_text("Kari Li – Ola Vik, to 7, 15/01/2027, Klubbkveld")

    old_style = static_files.address_of("site.css")
    assert site.url + old_style in page.evaluate(KEPT)
    release = "from app.web import static_files as files; files._DIGEST = 'next'; from app import cli; cli.main()"
    command = sys.executable, "-c", release, "serve", "--port", site.port
    with Server(site.database_url, tmp_path, command=command, port=site.port):
        page.goto("/enter")
        tap(page, "A late entrant: add to the list")
        page.wait_for_function("() => !/Waiting/.test(document.querySelector('#outbox-count').innerText)")
        assert [(each["winner"]["id"], each["event_id"]) for each in site.api.everything("/matches")] == [(3, 1)]
        page.wait_for_function("() => localStorage.getItem('nbf offline pages').includes('/static/next/')")
        assert not any(old_style in address + text for address, text in page.evaluate(KEPT).items())


def test_nothing_private_and_no_rating_is_kept_and_signing_out_drops_it_all(site, page):
    site.api.match(1, 2, clock.TODAY)
    page.evaluate("localStorage.removeItem('nbf offline pages')")
    page.goto("/enter")
    wait_until_kept(page)
    kept = {address: text for address, text in page.evaluate(KEPT).items() if "/static/" not in address}
    paths = {address.removeprefix(site.url) for address in kept}
    assert paths == {"/offline?lang=en", "/offline/not-saved?lang=en", "/offline/enter?lang=en", "/players/names"}
    token = page.locator("[name=csrf]").first.get_attribute("value")
    assert not re.search(rf"data-user|Sign out secretary|{token}|1519|1480|19\.8", "".join(kept.values()))

    tap(page, "Sign out secretary")
    expect(page.get_by_role("status")).to_have_text("You are signed out.")
    page.wait_for_function("() => !localStorage.getItem('nbf user')")
    assert page.evaluate(KEPT) == {}


def test_the_site_can_be_put_on_the_home_screen_and_asks_to_keep_its_storage(site, page):
    page.add_init_script("navigator.storage.persist = async () => { window.hasAsked = true; }")
    page.goto("/enter?event_id=1")
    tap(page, "Kari Li", "Bjørn Ås", "Save")
    assert page.evaluate("window.hasAsked")
    found = page.context.new_cdp_session(page).send("Page.getAppManifest")
    assert found["errors"] == []
    assert found["manifest"]["startUrl"] == f"{site.url}/enter"
    assert [page.request.get(icon["url"]).body()[:4] for icon in found["manifest"]["icons"]] == [b"\x89PNG"] * 2


def test_a_button_stays_where_it_is_and_has_a_players_present_name(site, page):
    page.goto("/enter?event_id=1")
    buttons = page.locator("[data-quick-players] button")
    site.api.players("Ada Berg", member_number="150")
    page.get_by_label("Winner", exact=True).fill("Ola Vik")
    page.get_by_label("Loser", exact=True).fill("150")
    page.get_by_label("Score", exact=True).press("Enter")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Ola Vik is not on.*Ada Berg is not on", re.DOTALL))
    tap(page, "The match is outside the draw")
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    expect(buttons).to_have_text(["Bjørn Ås", "Geir Moe", "Kari Li", "Ola Vik", "Ada Berg"])
    site.api.post("/players/4/anonymise", 200, reason="Asked")
    page.reload()
    expect(buttons).to_have_text(["Ada Berg", "Anonym 4", "Bjørn Ås", "Geir Moe", "Kari Li"])


def test_signing_out_with_the_server_gone_leaves_the_offline_page(site, page):
    site.kill()
    tap(page, "Sign out secretary")
    expect(page.get_by_role("heading", level=1)).to_have_text("No answer from the server")
    page.goto("/enter")
    expect(page.get_by_label("Winner", exact=True)).to_be_visible()


def test_a_void_that_gets_no_answer_says_so_and_is_not_sent_again(site, page):
    page.goto("/enter?event_id=1")
    tap(page, "Kari Li", "Bjørn Ås", "Save")
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    page.goto("/matches/1/correct")
    page.get_by_label("Reason").last.fill("A slip")
    site.kill()
    tap(page, "Void the match")
    expect(page.get_by_role("alert")).to_contain_text("Nothing is known to be saved")
    with page.expect_request("**/*") as reloading:
        page.reload()
    assert (reloading.value.method, reloading.value.url) == ("GET", f"{site.url}/offline/not-saved")
    expect(page.get_by_role("alert")).to_contain_text("nothing will be carried out later")


@pytest.mark.parametrize("first", ["nothing", "reload", "change language twice"])
def test_a_tab_from_last_week_asks_before_it_saves_a_match_on_that_day(site, page, first):
    last_week = clock.START - timedelta(7)
    page.context.clock.set_system_time(last_week)
    page.goto("/enter")
    page.get_by_label("Date").fill(str(last_week.date()))
    page.get_by_label("Event").select_option("1")
    page.context.clock.set_system_time(clock.START)
    if first == "reload":
        page.reload()
    elif first == "change language twice":
        follow(page, "Norsk")
        follow(page, "English")
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    tap(page, "Kari Li", "Bjørn Ås", "Save")
    expect(page.get_by_role("alert")).to_contain_text("The date is now today's.")
    tap(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    page.reload()
    expect(page.get_by_label("Date")).to_have_value(str(clock.TODAY))
    assert ["08/01/2027" in each for each in questions] == [True]
    (stored,) = site.api.everything("/matches")
    assert (stored["played_on"], stored["event_id"], stored["winner"]["name"]) == (str(clock.TODAY), None, "Kari Li")


def test_an_evening_that_is_finished_the_next_day_asks_once_and_keeps_its_date(site, page):
    page.goto("/enter?event_id=1")
    page.context.clock.set_system_time(clock.START + timedelta(1))
    page.once("dialog", lambda dialog: dialog.accept())
    tap(page, "Kari Li", "Bjørn Ås", "Save", "Geir Moe", "Kari Li", "Save")
    expect(page.get_by_role("status")).to_have_count(2)
    assert {(each["played_on"], each["event_id"]) for each in site.api.everything("/matches")} == {
        (str(clock.TODAY), 1)
    }


def test_an_evening_whose_event_has_been_merged_goes_on_in_the_one_that_stayed(site, page):
    page.goto("/enter?event_id=1")
    tap(page, "Kari Li", "Bjørn Ås", "Save")
    expect(page.get_by_role("status")).to_contain_text("Saved.")
    site.api.post("/events", name="Vintercup", starts_on=str(clock.TODAY), club_id=1)
    site.api.post("/events/2/merge", 200, duplicate_id=1, reason="One event")
    page.goto("/enter")
    expect(page.locator("[name=event_id] :checked")).to_contain_text("Vintercup")
