"""A secretary enters, corrects and imports results."""

import pytest
from playwright.sync_api import expect

from tests.support.match_files import SHORT_MATCH
from tests.support.workbooks import xlsx


@pytest.fixture
def page(site, signed_in):
    """Give the page of Oslo's secretary, in an archive with two players."""
    site.api.players("Bjørn Ås", "Kari Nordmann")
    return signed_in("secretary", site.api.post("/clubs", name="Oslo")["id"])


def type_name(page, text, *keys):
    """Type in a name field, wait for its suggestions, press the `keys`, and pick one with Enter."""
    page.keyboard.type(text)
    expect(page.locator("[role=listbox]:visible")).to_be_visible()
    for key in (*keys, "Enter"):
        page.keyboard.press(key)
    expect(page.locator("[role=listbox]:visible")).to_have_count(0)


def test_an_evening_is_entered_from_the_keyboard_and_a_match_corrected_and_voided(site, page):
    event = site.api.post("/events", name="Klubbkveld", starts_on="2025-03-01")["id"]
    page.get_by_role("navigation").get_by_text("Enter results").click()
    page.get_by_label("Date").fill("2025-03-01")
    page.get_by_label("Event").select_option(str(event))
    page.get_by_label("Length").fill("9")
    page.get_by_label("Winner", exact=True).focus()
    type_name(page, "bjoern")
    type_name(page, "kari")
    page.keyboard.type("8-3\n")
    score = page.get_by_label("Score", exact=True)
    expect(page.get_by_role("alert")).to_contain_text("Score: A match to 9 is not over at 8-3")
    page.get_by_role("button", name="Edit").press("Enter")
    expect(score).to_be_focused()
    expect(score).to_have_value("8-3")
    page.keyboard.type("9-3\n")
    expect(page.get_by_role("status")).to_contain_text("Bjørn Ås +22.5 · Kari Nordmann −22.5")

    expect(page.get_by_label("Winner", exact=True)).to_be_focused()
    type_name(page, "Sølvi Ny", "ArrowDown")
    type_name(page, "ås")
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_role("status").first).to_contain_text("Sølvi Ny +")
    page.reload()
    found = [
        (match["winner"]["name"], match["played_on"], match["length"], match["event_id"])
        for match in site.api.everything("/matches")
    ]
    assert found == [("Sølvi Ny", "2025-03-01", 9, event), ("Bjørn Ås", "2025-03-01", 9, event)]
    assert site.api.get("/players/3")["club"] == "Oslo"

    page.locator("#entered a.date").first.click()
    page.get_by_text("Correct or void").click()
    page.get_by_label("Length").fill("5")
    page.get_by_label("Reason").first.fill("It was to 5")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.locator(".changes")).to_contain_text("Length: 9 → 5")
    page.get_by_text("Correct or void").click()
    page.get_by_label("Reason").last.fill("Never played")
    page.get_by_role("button", name="Void the match").click()
    expect(page.locator(".changes")).to_contain_text("Never played")
    assert site.api.standings() == {"Bjørn Ås": (1522.5, 1), "Kari Nordmann": (1477.5, 1)}


def test_pasted_rows_are_stored_only_when_confirmed_and_can_be_undone(site, page):
    page.goto("/import")
    page.get_by_label("Or paste").fill("dato\tvinner\ttaper\tML\n1.3.25\tBjorn Aas\tTor Ny\t9")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("group", name="Bjorn Aas").get_by_label("Bjørn Ås (id 1)").check()
    page.get_by_role("group", name="Tor Ny").get_by_label("A new player").check()
    page.get_by_role("button", name="Update the preview").click()
    page.get_by_label("Members of Oslo").check()
    page.get_by_role("button", name="Update the preview").click()
    expect(page.get_by_role("row", name="Bjørn Ås 1500.0")).to_contain_text("+22.5")
    assert site.api.standings() == {}
    page.get_by_role("button", name="Confirm the import").click()
    expect(page.get_by_role("status")).to_have_text("The file is imported.")
    assert site.api.standings() == {"Bjørn Ås": (1522.5, 1), "Tor Ny": (1477.5, 1)}
    page.get_by_role("link", name="Undo the import").click()
    expect(page.get_by_role("main")).to_contain_text("Players removed: Tor Ny")
    page.get_by_label("Reason").fill("The wrong evening")
    page.get_by_role("button", name="Undo the import").click()
    expect(page.get_by_role("status")).to_have_text("The import is undone.")
    assert site.api.standings() == {}


def test_an_edited_sheet_corrects_and_voids_the_matches_that_are_ticked(site, page):
    sheet = "date,winner,loser,length,score\n2025-03-01,Bjørn Ås,Kari Nordmann,5,5-0\n"
    sheet += "{}2025-03-15,Bjørn Ås,Kari Nordmann,3,"
    edited = "2025-03-08,Kari Nordmann,Bjørn Ås,7,7-3\n"
    removed = "2025-03-09,Kari Nordmann,Bjørn Ås,9,\n"
    site.api.user("secretary", 1).load(sheet.format(edited + removed))
    page.goto("/import")
    page.get_by_label("Or paste").fill(sheet.format(edited.replace("7-3", "7-4")))
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Correct the stored match", exact=True).check()
    page.get_by_label("Void match 3").check()
    page.get_by_role("button", name="Update the preview").click()
    page.get_by_role("button", name="Confirm the import").click()
    expect(page.get_by_role("status")).to_have_text("The file is imported.")
    found = [(match["loser_score"], match["voided"]) for match in site.api.everything("/matches")]
    assert found == [(None, False), (None, True), (4, False), (0, False)]


def test_a_workbook_and_a_transcript_can_be_uploaded(site, page):
    def upload(path, content, button):
        page.goto(path)
        page.get_by_label("File").set_input_files({"name": "file", "mimeType": "text/plain", "buffer": content})
        page.get_by_role("button", name=button).click()

    upload("/import", xlsx([["Vinner", "Taper", "ML"], ["Bjørn Ås", "Kari Nordmann", 7]]), "Preview")
    page.get_by_label("Date, where missing").fill("2025-02-01")
    page.get_by_role("button", name="Update the preview").click()
    page.get_by_role("button", name="Confirm the import").click()
    expect(page.get_by_role("status")).to_have_text("The file is imported.")

    with_nickname_and_wrong_roll = SHORT_MATCH.replace("Kari Nordmann", "nordic_star  ").replace("31: ", "21: ")
    upload("/transcript", with_nickname_and_wrong_roll.encode(), "Check")
    expect(page.get_by_role("main")).to_contain_text("Game 1, line 9: 8/5 6/5 uses 4 pips")
    page.get_by_label("Who is “nordic_star”?").fill("")
    type_name(page, "kari")
    page.get_by_role("button", name="Record the match").click()
    expect(page.get_by_role("status")).to_contain_text("Kari Nordmann +")
    assert [(match["played_on"], match["has_transcript"]) for match in site.api.everything("/matches")] == [
        ("2025-03-01", True),
        ("2025-02-01", False),
    ]


def test_a_rematch_takes_one_tap_and_enter_never_answers_or_takes_the_wrong_player(site, page):
    site.api.match(*site.api.players("Kasper Lie", "Jan Bergersen"))
    page.goto("/enter?played_on=2026-12-01")
    for _ in range(2):
        expect(page.get_by_label("Winner", exact=True)).to_be_focused()
        page.keyboard.type("Ås\nkari\n\n")
        expect(page.get_by_role("status")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("Match 2 is stored already: Bjørn Ås beat Kari Nordmann")
    page.get_by_label("Score", exact=True).press("Enter")
    page.get_by_role("button", name="It is another match").click()
    expect(page.get_by_role("status")).to_have_count(2)
    page.get_by_label("Winner", exact=True).focus()
    page.keyboard.type("Jan Berg\nkari\n\n")
    expect(page.get_by_role("alert")).to_contain_text("No player is named “Jan Berg”")
    assert [each["winner"]["name"] for each in site.api.everything("/matches")] == [
        "Bjørn Ås",
        "Bjørn Ås",
        "Kasper Lie",
    ]


def test_back_in_a_preview_shows_what_confirming_stores_and_a_searched_player_stays_with_the_name(site, page):
    page.goto("/import")
    page.get_by_label("Or paste").fill("dato;vinner;taper;ML\n1.3.25;bamse;nordlys;9")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("group", name="nordlys").get_by_label("Or search").fill("Kari Nordmann")
    page.get_by_role("group", name="bamse").get_by_label("A new player").check()
    page.get_by_role("button", name="Update the preview").click()
    expect(page.get_by_role("group", name="nordlys").get_by_label("Kari Nordmann (id 2)")).to_be_checked()
    page.get_by_label("No club").check()
    page.get_by_role("button", name="Update the preview").click()
    expect(page.get_by_role("button", name="Confirm the import")).to_be_visible()
    page.get_by_role("group", name="bamse").get_by_label("Or search").fill("Bjørn Ås")
    page.get_by_role("button", name="Update the preview").click()
    expect(page.get_by_role("row", name="Bjørn Ås 1500.0")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("group", name="bamse").get_by_label("Or search")).to_have_value("")
    page.get_by_role("button", name="Confirm the import").click()
    expect(page.get_by_role("status")).to_have_text("The file is imported.")
    assert list(site.api.standings()) == ["bamse", "Kari Nordmann"]
