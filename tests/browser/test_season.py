"""A season is set up, and its table printed."""

import io
from datetime import date, timedelta

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.support.site import follow


def test_a_secretary_sets_up_a_season_and_prints_its_table(site, signed_in):
    site.api.load("name,club\nAnne,Oslo\nBrit,Oslo\nCato,Oslo\n")
    site.api.load("date,winner,loser,length\n2025-03-01,Anne,Brit,7\n2025-03-08,Cato,Brit,7\n")
    page = signed_in("secretary", 1)
    follow(page, "Seasons")
    page.get_by_role("link", name="Set up a series").click()
    for label, text in (("Name", "Vårserien"), ("First day", "2025-01-01"), ("Last day", "2025-06-30")):
        page.get_by_label(label).fill(text)
    page.get_by_label("Use a ready rule").select_option(label="The Oslo league of 2013")
    page.get_by_role("button", name="Show the table").click()
    expect(page.get_by_label("By place", exact=True)).to_have_value("1: 6, 2: 4, 3-4: 2")
    expect(page.get_by_text("Nobody has points yet.")).to_be_visible()
    page.get_by_label("For each win").fill("2,5")
    page.keyboard.press("Enter")
    expect(page.locator(".grid tbody th")).to_have_text(["Anne", "Cato"])
    assert site.api.everything("/series") == []
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Player", exact=True).focus()
    page.keyboard.type("bri\n1")
    page.get_by_label("Reason").first.fill("Baked a cake")
    page.get_by_role("button", name="Add the points").click()
    expect(page.locator(".grid tbody th")).to_have_text(["Anne", "Cato", "Brit"])
    with page.expect_download() as download:
        follow(page, "PDF")
    assert "1 Anne 2.5 1\nCato 2.5 1\n3 Brit 1 2" in PdfReader(download.value.path()).pages[0].extract_text()
    printed = PdfReader(io.BytesIO(page.pdf())).pages[0].extract_text()
    assert "Vårserien" in printed
    assert "Cato" in printed
    assert "Close the series" not in printed


def test_a_printed_season_has_every_evening(site, open_site):
    days = [date(2025, 1, 6) + timedelta(weeks=week) for week in range(40)]
    site.api.load("name,club\nAnne,Oslo\nBrit,Oslo")
    site.api.load("date,winner,loser,length\n" + "".join(f"{day},Anne,Brit,7\n" for day in days))
    site.api.post("/series", name="Mondays", club_id=1, since="2025-01-01", until="2025-12-31", rule={"win": 1})
    page = open_site(site)
    page.goto("/series/1")
    printed = " ".join(each.extract_text() for each in PdfReader(io.BytesIO(page.pdf())).pages).split()
    assert [day for day in days if f"{day.day}.{day.month}." not in printed] == []


def test_an_admin_sets_up_a_norgescup_by_keyboard_on_a_phone(site, signed_in):
    site.api.players("Anne", "Brit", "Cato")
    placings = [{"place": place, "player": place} for place in (1, 2, 3)]
    for name, entered in (("Vår", {"class": "Mester", "entrants": 16}), ("Høst", {"class": "Masters"})):
        event = site.api.post("/events", name=name, starts_on="2027-01-02")
        site.api.expect(200, "PUT", f"/events/{event['id']}/placings", json=entered | {"placings": placings})
    page = signed_in("admin", viewport={"width": 360, "height": 740})
    page.goto("/series/new")
    for label, text in (("Name", "Cup"), ("Only this class", "Mester"), ("For taking part", ""), ("For each win", "")):
        page.get_by_label(label).fill(text)
    page.get_by_label("By place in the consolation").focus()
    for text in ("\n", "4", "1: 5, 2: 3", "16", "1: 10, 2: 6, 3: 4", "", "", "", "2\n"):
        page.keyboard.press("Tab")
        page.keyboard.type(text)
    expect(page.locator(".grid tbody th")).to_have_text(["Anne", "Brit", "Cato"])
    expect(page.get_by_label("Least entrants")).to_have_count(5)
    assert Axe().run(page).violations_count == 0
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("img", name="To the final")).to_have_count(2)
    expect(page.locator("#left-out li")).to_have_text(["Høst 2 Jan 2027 · Masters"])
    assert Axe().run(page).violations_count == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
