"""The pages and the frames fit a narrow screen."""

import html
import re
from datetime import date, timedelta

from playwright.sync_api import expect

from tests.support import sample
from tests.support.client import in_process
from tests.support.site import PAGES

PHONE = {"locale": "nb-NO", "viewport": {"width": 390, "height": 664}}
BROKEN_WORDS = """() => [...document.querySelectorAll("td a, td.name, h1, .versus a")].flatMap((cell) =>
  [...cell.childNodes].filter((node) => node.data).flatMap((node) =>
  [...node.data.matchAll(/\\p{L}+/gu)].filter((word) => {
    const range = new Range();
    range.setStart(node, word.index);
    range.setEnd(node, word.index + word[0].length);
    return new Set([...range.getClientRects()].map((box) => box.top)).size > 1;
  }).map((word) => word[0])))"""


def open_its_frame(page):
    """Open the frame that a page offers to other sites, in a narrow window of the frame's height. Return that."""
    address, height = re.search(r'src="(.*?)".*height="(\d+)"', page.locator("code.secret").text_content()).groups()
    page.set_viewport_size({"width": 300, "height": int(height)})
    page.goto(html.unescape(address))
    return int(height)


def test_an_edition_with_corrections_fits_the_smallest_phone(site, signed_in):
    site.api.match(*site.api.players("Máret Toppdykker", "Åse Nøtteskrike"), "2025-03-01", 25)
    site.api.post("/editions", title="One", as_of="2025-03-31", official=False)
    site.api.patch("/matches/1", winner=2, loser=1)
    site.api.match(*site.api.players("Anne", "Brit"), "2025-04-01")
    site.api.post("/editions", title="Two", as_of="2025-04-30", official=False)
    page = signed_in("admin", viewport={"width": 320, "height": 700})
    page.goto("/editions/2")
    expect(page.get_by_text("+75.0 corrected")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_no_page_is_wider_than_a_phone_and_only_an_endless_word_is_broken(site, signed_in):
    with in_process(site.database_url) as api:
        sample.fill(api)
        api.patch("/players/1", name="Kari " + "Nordmann" * 12)
        api.patch("/players/2", name="Bjørnar Christoffersen")
    page = signed_in("admin", **PHONE | {"viewport": {"width": 360, "height": 700}})
    found = {}
    for path in PAGES:
        assert page.goto(path).ok, path
        broken = {word for word in page.evaluate(BROKEN_WORDS) if len(word) < 20}
        page.set_viewport_size({"width": 320, "height": 700})
        found[path] = page.evaluate("document.documentElement.scrollWidth"), broken
        page.set_viewport_size({"width": 360, "height": 700})
    assert [(path, own) for path, own in found.items() if own != (320, set())] == []


def test_the_first_screen_has_eight_players_and_the_filters_unfold(site, open_site):
    rows = "".join(
        f"Spiller {letter}sen,Oslo Backgammonklubb,1500,20,{date.today() - timedelta(2)}\n" for letter in "ABCDEFGHIJ"
    )
    site.api.load("name,club,rating,matches,date\n" + rows, accept="similar_name")
    page = open_site(site, **PHONE)
    page.goto("/")
    expect(page.locator(".ranking tbody tr").nth(7)).to_be_in_viewport(ratio=1)
    page.get_by_text("Filter", exact=True).click()
    expect(page.get_by_label("Klubb")).to_be_visible()


def test_a_question_and_then_what_was_saved_are_on_screen(site, signed_in):
    site.api.players("Anne", "Brit")
    page = signed_in("secretary", **PHONE)
    page.goto("/enter?played_on=2026-12-01")
    page.keyboard.type("Anne\nBrit\n11-3\n")
    bar = page.locator("#outbox-count")
    expect(bar).to_contain_text("Én trenger svar fra deg.")
    expect(bar).to_be_in_viewport(ratio=1)
    bar.click()
    expect(page.get_by_text("lengre kamp")).to_be_in_viewport(ratio=1)
    page.locator("[data-choice]").click()
    expect(bar).to_contain_text("Lagret. Anne +19,8")
    expect(bar).to_be_in_viewport(ratio=1)


def test_a_frame_shows_ten_rows_in_light_colours_and_links_in_its_language(site, open_site):
    names = (f"{letter * 3}christoffer {letter * 5}sen-Bjørnebye" for letter in "ABCDEFGHIJK")
    rows = "".join(f"{name},Oslo og Akershus Backgammonklubb av 1990,1500,2,2025-01-01\n" for name in names)
    site.api.load("name,club,rating,matches,date\n" + rows, accept="similar_name")
    page = open_site(site, **PHONE | {"color_scheme": "dark"})
    page.goto("/clubs/1")
    open_its_frame(page)
    expect(page.locator("tbody tr").nth(9)).to_be_in_viewport(ratio=1)
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert all(each.get_attribute("href").endswith("lang=nb") for each in page.get_by_role("link").all())


def test_an_events_frame_has_room_for_all_its_classes(site, open_site):
    site.api.players(*(f"{event_class}{seat}" for event_class in "ABCDEF" for seat in "wxyz"))
    rounds = ("w", "x", "SF"), ("y", "z", "SF"), ("w", "y", "F")
    rows = "".join(
        f"2025-03-01,{event_class}{winner},{event_class}{loser},5,Cup,{event_class},{round_name}\n"
        for event_class in "ABCDEF"
        for winner, loser, round_name in rounds
    )
    site.api.load("date,winner,loser,length,event,class,round\n" + rows)
    page = open_site(site, **PHONE)
    page.goto("/events/1")
    height = open_its_frame(page)
    expect(page.locator("td.name")).to_have_count(18)
    assert 0 <= height - page.locator("main").bounding_box()["height"] < 150


def test_head_to_head_breaks_no_name_and_its_suggestions_leave_the_button_free(site, open_site):
    site.api.match(*site.api.players("Bjørnar Christoffersen", "Gunnhild Abrahamsen"))
    page = open_site(site, **PHONE | {"viewport": {"width": 320, "height": 700}})
    page.goto("/head-to-head")
    page.locator("[name=player]").fill("Bjørnar Christoffersen")
    page.locator("[name=opponent]").fill("Gunnhild Abrahamsen")
    suggestion = page.get_by_role("option", name="Gunnhild Abrahamsen")
    expect(suggestion).to_be_visible()
    button = page.locator("main form button")
    box = suggestion.bounding_box()
    assert box["y"] + box["height"] <= button.bounding_box()["y"]
    button.click()
    expect(page.locator(".versus")).to_contain_text("1–0")
    assert page.evaluate(BROKEN_WORDS) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 320
