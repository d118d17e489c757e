"""axe finds no violation on any page, in either language."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import sample
from tests.support.client import in_process
from tests.support.match_files import SHORT_MATCH
from tests.support.processes import Server
from tests.support.site import PAGES, PASSWORD

VIOLATIONS = """async () => {
  // A field named so would hide its form's method of that name, which axe calls.
  document.querySelector("[name=matches]")?.removeAttribute("name");
  return (await axe.run({ resultTypes: ["violations"] })).violations;
}"""
PHONE_BY_NIGHT = {"locale": "nb-NO", "viewport": {"width": 390, "height": 700}, "color_scheme": "dark"}


def open_the_api_docs(page):
    """Open /docs, and wait until its script has drawn every route of the schema."""
    paths = page.request.get("/openapi.json", timeout=120_000).json()["paths"]
    assert page.goto("/docs").ok
    expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())), timeout=120_000)


@pytest.mark.parametrize("look", [{"locale": "en-GB"}, PHONE_BY_NIGHT], ids=["en", "nb"])
def test_no_page_has_a_violation(site, signed_in, look):
    with in_process(site.database_url) as api:
        sample.fill(api)
    page = signed_in("admin", **look)
    found = []
    page.add_init_script(Axe().axe_script)

    def check(name):
        """Note the violations on the open page, under this name."""
        for each in page.evaluate(VIOLATIONS):
            found.append((name, each["id"], each["nodes"][0]["html"][:150]))

    def send(path, **fields):
        """Send the page's first form that has these fields, and check the page that answers."""
        page.goto(path)
        for name, value in fields.items():
            field = page.locator(f"main [name={name}]").first
            if isinstance(value, bytes):
                field.set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": value})
            else:
                field.fill(value)
        with page.expect_navigation():
            field.evaluate("field => field.form.submit()")
        check(f"sent from {path}")

    editor_id = site.api.user("editor").get("/me")["id"]
    link = site.api.post(f"/users/{editor_id}/password-link")["url"]
    admin_id = editor_id - 1  # The user who is signed in was added just before.
    (player_id,) = site.api.players("Myself", club_id=1)
    site.api.expect(200, "PATCH", f"/users/{admin_id}", json={"player_id": player_id})
    for path in (*PAGES, "/report", "/reports", link):
        assert page.goto(path).ok, path
        check(path)
    open_the_api_docs(page)
    check("/docs")
    send("/import", pasted="date,winner,loser,length\n2025-01-05,Somebody New,Veteran,7")
    send("/enter", winner="Nobody")
    send("/transcript", file=SHORT_MATCH.encode())
    send("/reconcile", as_of="2025-06-30", file=b"name,rating\nVeteran,1510")
    send(link, password=PASSWORD, repeat="another")
    assert not found, "\n".join(map(str, found))


def test_the_demos_banner_has_no_violation(open_site, new_database, tmp_path):
    with Server(new_database("sqlite"), tmp_path, demo=True) as server:
        page = open_site(server)
        page.add_init_script(Axe().axe_script)
        page.goto("/")
        assert "invented" in page.get_by_role("complementary").inner_text()
        assert page.evaluate(VIOLATIONS) == []


def test_the_way_out_of_editing_a_match_that_waits_has_the_colour_of_its_text(site, signed_in):
    page = signed_in("admin")
    page.goto("/enter")
    page.get_by_label("Winner", exact=True).fill("Nobody")
    page.get_by_label("Loser", exact=True).fill("Unknown")
    page.get_by_label("Score", exact=True).press("Enter")
    expect(page.locator("#outbox")).to_contain_text("Needs your answer.")
    page.get_by_role("button", name="Edit").click()
    way_out = page.get_by_role("button", name="Leave it as it was")
    expect(way_out).to_be_visible()
    colour = "element => getComputedStyle(element).color"
    assert way_out.evaluate(colour) == page.locator("p[data-editing]").evaluate(colour)
