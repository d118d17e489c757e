"""A player reads the site without signing in."""

import re

from playwright.sync_api import expect

from tests.support.processes import COMMAND, Server
from tests.support.site import follow


def test_a_player_looks_around_the_demo(open_site, tmp_path):
    with Server(None, tmp_path, command=(*COMMAND, "demo")) as server:
        page = open_site(server, locale="nb-NO")
        page.goto("/")
        page.get_by_role("link", name="English").click()
        expect(page.get_by_text("Demo: all players and matches here are invented.")).to_be_visible()
        name = page.locator(".ranking .name a").nth(9).inner_text()
        page.get_by_label("Search").fill(name.upper())
        page.keyboard.press("Enter")
        expect(page.locator(".ranking tbody tr")).to_have_count(1)
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("img", name=f"The rating of {name} over time")).to_be_visible()
        page.locator("a.date").first.click()
        expect(page.get_by_role("main")).to_contain_text("K = 5 + 200 / (")
        page.go_back()
        page.locator(".pairs a[href*=head-to-head]").first.click()
        expect(page.locator(".versus")).to_contain_text(name)

        follow(page, "Calculator")
        page.get_by_label("Your rating").fill("1650")
        page.get_by_label("Your rated matches").fill("0")
        page.get_by_label("Length").fill("9")
        page.keyboard.press("Enter")
        expect(page.locator(".figures")).to_contain_text("+15.0")
        follow(page, "How it works")
        follow(page, "Is the formula any good?")
        expect(page.get_by_role("img", name="Expected against actual")).to_be_visible()

        page.get_by_role("link", name="Sign in").click()
        page.get_by_label("User name").fill("editor")
        page.get_by_label("Password").fill(re.search(r"editor +password: (\S+)", server.output)[1])
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="Publish")).to_be_visible()

        page.get_by_role("link", name="API for programmers").click()
        page.get_by_role("button", name="POST /api/v1/matches Record Match").click()
        expect(page.locator(".opblock.is-open")).to_contain_text("impossible_score")
    assert [path.name for path in tmp_path.glob("*.db")] == ["demo.db"]


def test_a_point_in_the_graph_shows_its_match_by_touch_and_by_keyboard(site, open_site):
    site.api.players("Anne", "Brit", "Cato <b>")
    site.api.match(1, 2, "2025-01-01", length=9)
    site.api.match(3, 1, "2025-02-01")
    site.api.match(1, 2, "2025-06-01")
    page = open_site(site, has_touch=True, viewport={"width": 390, "height": 700})
    page.goto("/players/1")
    link = page.locator(".stops a")
    expect(link).to_have_attribute("href", "/matches/3")

    page.locator(".chart > svg").tap(position={"x": 2, "y": 60})
    expect(link).to_contain_text("Won against Brit · +22.5 → 1522.5")

    page.get_by_role("slider", name="Choose a match in the graph").press("ArrowRight")
    expect(link).to_contain_text("Lost to Cato <b>")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("/matches/2$"))
    page.go_back()
    expect(link).to_contain_text("Lost to Cato <b>")

    button = page.get_by_role("button", name="Compare")
    field = page.get_by_label("Compare with…")
    offset = button.bounding_box()["y"] - field.bounding_box()["y"]
    field.fill("Br")
    expect(page.get_by_role("option", name="Brit")).to_be_visible()
    assert button.bounding_box()["y"] - page.get_by_role("combobox", name="Compare with…").bounding_box()["y"] == offset
