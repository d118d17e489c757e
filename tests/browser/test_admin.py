"""An admin sets up a new installation and looks after it."""

import re

from playwright.sync_api import expect

from tests.support.client import over_http
from tests.support.processes import Server
from tests.support.site import PASSWORD, follow


def test_an_admin_gets_from_the_first_start_to_the_audit_log_by_the_pages(open_site, tmp_path):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def go(name):
        follow(page, name)

    with Server(None, tmp_path) as server:
        page = open_site(server)
        api = over_http(server, re.search(r"nbf_\S{40,}", server.output)[0])
        page.goto(re.search(r"http\S+/password/\S+", server.output)[0])
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Repeat the password").fill(PASSWORD)
        press("Save")
        go("Add the clubs")
        page.get_by_label("New club").fill("Oslo")
        press("Add the club")

        go("Users")
        page.get_by_label("User name").fill("kari")
        page.get_by_label("Club").select_option(label="Oslo")
        press("Add the user")
        expect(page.locator(".secret")).to_contain_text(f"{server.url}/password/")
        press("New API token")
        expect(page.locator(".secret")).to_contain_text("nbf_")
        kari = over_http(server, page.locator(".secret").inner_text())
        assert kari.get("/me")["club"] == "Oslo"
        kari.match(*kari.players("Bjørn Ås", "Ola Li"))
        kari.match(*kari.players("Bjoern Aas"), 2)
        page.get_by_text("Revoke", exact=True).click()
        kari.get("/me")
        press("Yes, revoke it")
        expect(page.get_by_role("status")).to_have_text("The token is revoked.")
        kari.get("/me", 401)

        go("Find a player")
        go("Ola Li")
        go("Edit")
        for label, value in (("Rating", "1650.5"), ("Matches", "40"), ("Date", "2025-01-01")):
            page.get_by_label(label, exact=True).fill(value)
        press("Save")
        expect(page.get_by_role("main")).to_contain_text("1650.5 after 40 matches")

        go("Duplicates")
        go("Keep this one")
        page.get_by_label("Reason").fill("One person")
        press("Merge")
        press("They are different matches")
        expect(page.get_by_role("main")).to_contain_text("No likely duplicates")
        assert api.get("/players/3")["name"] == "Bjørn Ås"
        assert api.get("/players/3")["matches"] == 2

        page.goto("/players/2/edit")
        go("Anonymise …")
        page.get_by_label("Reason").fill("Asked for it")
        page.get_by_label("I know that this cannot be undone").check()
        press("Anonymise")
        expect(page.get_by_role("heading", level=1)).to_have_text("Anonym 2")
        go("Audit log")
        expect(page.get_by_role("main")).to_contain_text("One person")
        expect(page.get_by_role("main")).not_to_contain_text("Ola Li")

        press("Sign out admin")
        page.goto("/admin/audit")
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        press("Sign in")
        expect(page.get_by_role("heading", level=1)).to_have_text("Audit log")


def test_what_takes_an_access_asks_first_also_without_scripts(site, signed_in):
    site.api.players("Kari")
    kari = site.api.user("player", player_id=1)
    kari_id = kari.get("/me")["id"]
    page = signed_in("admin", java_script_enabled=False)
    for path, label in (
        (f"/admin/users/{kari_id}", "Sign out everywhere"),
        (f"/admin/users/{kari_id}", "Revoke"),
        ("/players/1", "End the access"),
    ):
        page.goto(path)
        entries = len(site.api.everything("/audit"))
        answer = page.get_by_role("button", name="Yes, ")
        expect(answer).to_have_count(0)
        page.get_by_text(label, exact=True).click()
        expect(answer).to_be_visible()
        assert len(site.api.everything("/audit")) == entries
        answer.click()
        expect(page.get_by_role("status")).to_be_visible()
        assert len(site.api.everything("/audit")) == entries + 1
    assert site.api.get(f"/users/{kari_id}")["disabled"]


def test_enter_in_the_adopting_form_adopts_the_list(site, signed_in):
    site.api.match(*site.api.players("Anne", "Brit"))
    page = signed_in("admin")
    page.goto("/reconcile")
    page.locator("[name=as_of]").fill("2025-12-31")
    page.locator("[name=file]").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": b"name,rating\nAnne,1600"}
    )
    page.locator("[name=as_of]").press("Enter")
    page.locator("[name=source]").fill("Norpunkt 4/2025")
    page.locator("[name=reason]").fill("Moving in")
    page.locator("[name=reason]").press("Enter")
    page.wait_for_url("**/import/*")
    assert site.api.standings()["Anne"] == (1600, 1)


def test_back_and_the_other_language_keep_a_printed_lists_date_and_what_is_typed_for_adopting(site, signed_in):
    site.api.match(*site.api.players("Anne", "Brit"))
    page = signed_in("admin")
    page.goto("/reconcile")
    page.get_by_label("The list's date").fill("2025-12-30")
    page.get_by_label("Or paste the rows").fill("name,rating\nAnne,1600")
    page.get_by_role("button", name="Compare").click()
    page.get_by_label("Source").fill("Norpunkt 4/2025")
    page.get_by_label("Reason").fill("Moving in")
    page.get_by_label("The list's date").fill("2025-12-31")
    page.get_by_role("button", name="Update the preview").click()
    page.wait_for_url("**/reconcile/*?*as_of=2025-12-31*")
    assert "Moving" not in page.url

    follow(page, "Anne")
    page.go_back()
    expect(page.get_by_label("The list's date")).to_have_value("2025-12-31")
    expect(page.get_by_label("Source")).to_have_value("Norpunkt 4/2025")
    expect(page.get_by_label("Reason")).to_have_value("Moving in")

    with page.expect_navigation():
        page.get_by_role("button", name="Update the preview").click()
    follow(page, "Norsk")
    expect(page.locator("[name=source]")).to_have_value("Norpunkt 4/2025")
    page.locator("[name=reason]").press("Enter")
    page.wait_for_url("**/import/*")
    (checkpoint,) = site.api.everything("/players/1/checkpoints")
    assert (checkpoint["date"], checkpoint["rating"]) == ("2025-12-31", 1600)
