"""An evening that is drawn here, on the host's phone and on a player's."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support import clock
from tests.support.evenings import NAMES, SEEDED, Night
from tests.support.site import follow, wait_for_service_worker

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


def tap(page, name):
    page.get_by_role("button", name=name, exact=True).tap()


DAYS_IN_THE_OUTBOX = """Object.keys(localStorage).filter((name) => name.startsWith("nbf outbox"))
  .map((name) => JSON.parse(localStorage[name]).fields.played_on)"""


def winner_button(page, name):
    return page.locator("form[data-tap] button:enabled", has_text=name)


@pytest.fixture
def club_id(site):
    return site.api.post("/clubs", name="Oslo")["id"]


def test_an_evening_of_eleven_goes_from_an_empty_page_to_its_winner_with_no_typing_but_two_names(
    site, signed_in, club_id
):
    members, newcomers = NAMES[:9], NAMES[9:]
    site.api.players(*members, "Stays Home", club_id=club_id)
    page = signed_in("secretary", club_id, **PHONE)
    follow(page, "Events")
    tap(page, "Start tonight's event")
    for name in members:
        page.get_by_label(name, exact=True).tap()
    page.get_by_label("Others, one on each line").fill("\n".join(newcomers))
    page.get_by_label("Form", exact=True).select_option(label="Double elimination with a single final")
    tap(page, "Save")
    tap(page, "Members of Oslo")

    winner = page.locator(".podium .first")
    draw = page.get_by_role("button", name="Draw", exact=True)
    open_pairings = page.locator("form[data-tap]")
    while not winner.count():
        draw.tap()
        expect(open_pairings.first).to_be_visible()
        expect(page.get_by_role("status")).to_have_text("The draw is made.")
        for left in range(open_pairings.count(), 0, -1):
            buttons = open_pairings.first.locator("[data-label]")
            min(buttons.all(), key=lambda button: button.get_attribute("value")).tap()
            expect(open_pairings).to_have_count(left - 1)
        expect(draw.or_(winner)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    expect(winner).to_have_text("Ada")
    results = site.api.get("/events/1/results")
    placings = results["classes"][0]["placings"]
    assert ({each["name"] for each in placings}, results["findings"]) == (set(NAMES), [])
    assert len(site.api.everything("/matches", event_id=1)) == 2 * 9 + 2


def test_taps_with_no_network_wait_on_the_phone_and_the_final_appears_when_it_is_back(site, signed_in, club_id):
    night = Night(site.api, 4, SEEDED, club_id=club_id)
    night.draw()
    page = signed_in("secretary", club_id, **PHONE)
    page.goto(f"{night.path}/run")
    wait_for_service_worker(page)
    page.context.set_offline(True)
    page.get_by_label("Score at table 1").select_option("7-3")
    for name in ("Dina", "Bo"):
        winner_button(page, name).tap()
    expect(page.locator("#outbox-count")).to_have_text("Waiting on this phone: 2.")
    expect(page.locator("form[data-tap] [aria-pressed]")).to_contain_text(["Dina", "Bo"])
    expect(page.locator("form[data-tap] button:enabled")).to_have_count(0)
    assert site.api.everything("/matches") == []

    page.context.set_offline(False)
    expect(page.locator("form[data-tap] button:enabled")).to_contain_text(["Dina", "Bo"])
    stored = site.api.everything("/matches")
    assert {(each["winner"]["name"], each["loser_score"]) for each in stored} == {("Dina", 3), ("Bo", None)}

    page.get_by_text("Other rounds").tap()
    page.get_by_text("Wrong?").first.tap()
    tap(page, "It was Ada who won")
    expect(page.locator("form[data-tap] button")).to_contain_text(["Ada", "Bo"])


def test_a_tap_just_as_a_pairing_appears_is_no_result_and_a_discarded_one_frees_its_pairing(site, signed_in, club_id):
    night = Night(site.api, 2, SEEDED, club_id=club_id)
    night.draw()
    page = signed_in("secretary", club_id, **PHONE)
    page.goto(f"{night.path}/run")
    wait_for_service_worker(page)
    page.context.set_offline(True)
    box = winner_button(page, "Bo").bounding_box()
    page.evaluate("""() => {
        const form = document.querySelector("form[data-tap]");
        form.replaceWith(form);
        for (const animation of document.getAnimations()) animation.pause();
    }""")
    page.touchscreen.tap(box["x"] + 20, box["y"] + 20)
    page.evaluate("document.getAnimations().forEach(animation => animation.finish())")
    winner_button(page, "Ada").tap()
    expect(page.locator("#outbox li")).to_contain_text(["Ada – Bo"])
    page.once("dialog", lambda dialog: dialog.accept())
    tap(page, "Discard")
    expect(page.locator("form[data-tap] button:enabled")).to_have_count(2)


def test_after_a_rounds_last_result_the_keyboard_is_at_draw(site, signed_in, club_id):
    night = Night(site.api, 2, {"form": "double_elimination"}, club_id=club_id)
    night.draw()
    page = signed_in("secretary", club_id)
    page.goto(f"{night.path}/run")
    winner_button(page, "Bo").press("Enter")
    expect(page.get_by_role("button", name="Draw", exact=True)).to_be_focused()


def test_a_tap_that_another_host_has_contradicted_is_refused_and_stores_nothing(site, signed_in, club_id):
    night = Night(site.api, 4, SEEDED, club_id=club_id)
    night.draw()
    page = signed_in("secretary", club_id, **PHONE)
    page.goto(f"{night.path}/run")
    wait_for_service_worker(page)
    page.context.set_offline(True)
    winner_button(page, "Dina").tap()
    night.win("Ada")
    page.context.set_offline(False)
    expect(page.locator("#outbox .refused")).to_contain_text("This pairing has its result in match 1: Ada beat Dina")
    expect(page.locator(".pairings .won")).to_contain_text("Ada")
    assert len(site.api.everything("/matches")) == 1


def test_a_player_finds_their_table_and_stakes_and_reports_with_one_tap(site, signed_in, club_id):
    site.api.expect(200, "PATCH", f"/clubs/{club_id}", json={"self_reporting": True})
    night = Night(site.api, 4, SEEDED, club_id=club_id)
    night.draw()
    page = signed_in("editor", **PHONE)
    site.api.expect(200, "PATCH", "/users/2", json={"player_id": night.ids["Cato"]})
    page.goto(f"/players/{night.ids['Cato']}")
    expect(page.locator(".pairings")).to_contain_text("Table 2 · to 7")
    winner_button(page, "Bo").tap()
    expect(page.locator(".pairings")).to_contain_text("Reported, and not confirmed yet: Bo beat Cato")
    site.api.post("/submissions/1/confirm", 200)
    assert night.open == [("Ada", "Dina")]


def test_a_tap_on_a_page_that_has_long_had_no_network_asks_about_its_day(site, signed_in, club_id):
    night = Night(site.api, 4, SEEDED, club_id=club_id)
    night.draw()
    page = signed_in("secretary", club_id, **PHONE)
    page.context.clock.set_system_time(clock.START)
    page.goto(f"{night.path}/run")
    wait_for_service_worker(page)
    page.context.set_offline(True)
    page.context.clock.set_system_time(clock.START + timedelta(2))
    page.once("dialog", lambda dialog: dialog.dismiss())
    for name in ("Dina", "Bo"):
        winner_button(page, name).tap()
    expect(page.locator("#outbox-count")).to_have_text("Waiting on this phone: 2.")
    assert page.evaluate(DAYS_IN_THE_OUTBOX) == 2 * [str(clock.TODAY + timedelta(2))]


def test_a_page_that_stands_open_gives_its_taps_the_new_day(site, signed_in, club_id):
    night = Night(site.api, 4, SEEDED, club_id=club_id)
    night.draw()
    page = signed_in("secretary", club_id, **PHONE)
    page.goto(f"{night.path}/run")
    day = page.locator("form[data-tap] [name=played_on]").first
    day.evaluate("field => field.setAttribute('value', '2027-01-12')")  # As the page was made three days ago.
    page.evaluate("dispatchEvent(new Event('online'))")
    expect(day).to_have_value(str(clock.TODAY))
