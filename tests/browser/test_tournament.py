"""A tournament, from entering its matches to its draw and the big screen."""

import re
from random import Random

from playwright.sync_api import expect

from tests.support import draws

PHONE = {"viewport": {"width": 390, "height": 664}}


def test_an_organiser_runs_a_cup_and_gives_a_prize(site, signed_in):
    club = site.api.post("/clubs", name="Oslo")["id"]
    site.api.players("Anne", "Brit", "Cato", "Dina")
    site.api.post("/events", name="Cup", starts_on="2025-03-01", club_id=club)
    site.api.match("Anne", "Cato", event_id=1, round="Semifinale", stage="Sluttspill", **{"class": "Mester"})
    page = signed_in("secretary", club)
    page.goto("/enter?played_on=2025-03-01")
    page.get_by_label("Event").select_option("1")
    expect(page.locator("#known-stage option")).to_have_attribute("value", "Sluttspill")
    for label, text in (("Class", "Mester"), ("Stage", "Sluttspill"), ("Round", "Semifinale"), ("Winner", "")):
        page.get_by_label(label, exact=True).fill(text)
    page.keyboard.type("Brit\nDina\n\n")
    expect(page.get_by_role("status")).to_contain_text("Brit")
    expect(page.get_by_label("Stage")).to_have_value("Sluttspill")
    page.get_by_label("Round").fill("Finale")
    page.get_by_label("Winner", exact=True).focus()
    page.keyboard.type("Brit\nAnne\n7-5\n")
    expect(page.locator("#entered tbody tr")).to_have_count(2)
    page.goto("/events/1")
    expect(page.locator(".podium li")).to_have_text(["Brit", "Anne", "Cato, Dina"])
    page.get_by_role("link", name="Change the places").click()
    page.get_by_role("group", name="Row 1", exact=True).get_by_label("Prize").fill("Pokal")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="Brit").first).to_contain_text("Pokal")


def test_the_big_screen_follows_the_results_and_outlasts_the_network(site, open_site):
    site.api.players("Anne", "Brit", "Cato")
    site.api.post("/events", name="Cup", starts_on="2025-03-01")
    site.api.match("Brit", "Cato", event_id=1, round="Semifinale")
    page = open_site(site)
    page.clock.install()
    page.goto("/events/1/screen")
    expect(page.locator(".winners")).to_contain_text("No winner yet")
    site.api.match("Anne", "Brit", event_id=1, round="Finale")
    page.route("**/screen?*", lambda route: route.fulfill(status=200, body="A hotel's sign-in page"), times=1)
    with page.expect_response("**/screen?*"):
        page.clock.run_for(15_000)
    for _ in range(20):
        expect(page.locator(".winners")).to_contain_text("Brit beat Cato")
        page.clock.run_for(15_000)
    expect(page.locator(".podium li")).to_have_text(["Anne", "Brit", "Cato"])


def test_a_draw_of_256_scrolls_on_a_phone_and_prints_whole_without_a_script(site, open_site):
    matches, _ = draws.knockout(Random(1), list(range(256)))
    rows = "".join(
        f"2025-03-01,Spiller {match.winner}x,Spiller {match.loser}x,7,7-3,NM,{match.name}\n" for match in matches
    )
    site.api.load("date,winner,loser,length,score,event,round\n" + rows)
    page = open_site(site, java_script_enabled=False, **PHONE)
    page.goto("/events/1")
    first = page.get_by_role("group", name="Main draw, part 1 of 17")
    expect(page.locator(".tie")).to_have_count(255)
    expect(first.get_by_role("link").last).to_have_accessible_name(
        re.compile(r"Spiller \d+x \d (beat|lost to) Spiller")
    )
    first.get_by_role("heading", name="Final", exact=True).scroll_into_view_if_needed()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert first.evaluate("e => e.scrollLeft > 0") is True
    page.set_viewport_size({"width": 680, "height": 1000})
    page.emulate_media(media="print")
    right_edges = page.evaluate("[...document.querySelectorAll('.tie')].map(e => e.getBoundingClientRect().right)")
    assert max(right_edges) <= 680
