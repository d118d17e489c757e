"""The editor publishes the list."""

import pypdf
from playwright.sync_api import expect

from tests.support.site import follow


def test_an_editor_proofs_publishes_downloads_and_withdraws_an_edition_in_norwegian(site, signed_in):
    site.api.load("date,winner,loser,length\n" + "2025-03-01,Anne,Brit,7\n" * 15)
    page = signed_in("editor", locale="nb-NO")
    page.get_by_role("link", name="Publiser").click()
    page.get_by_label("Tittel").fill("Norpunkt 2/2025")
    page.locator("input[type=date]").fill("2025-06-30")
    page.keyboard.press("Enter")
    expect(page.locator("table.ranking")).to_contain_text("01.03.2025")
    assert site.api.everything("/editions") == []
    site.api.match("Brit", "Anne", "2025-06-01")
    page.get_by_role("button", name="Publiser").click()
    expect(page.get_by_role("alert")).to_contain_text("etter 15 kamper, og har nå")
    assert site.api.everything("/editions") == []
    page.get_by_role("button", name="Publiser").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Norpunkt 2/2025")
    with page.expect_download() as download:
        follow(page, "PDF")
    assert download.value.suggested_filename == "ratingliste-norpunkt-2-2025-2025-06-30.pdf"
    assert "30. juni 2025" in pypdf.PdfReader(download.value.path()).pages[0].extract_text()
    page.locator("[name=reason]").fill("Feil dato")
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).not_to_contain_text("Norpunkt 2/2025")
    assert site.api.get("/editions/1")["withdrawn"]
