"""Players report, confirm and dispute their own matches."""

from playwright.sync_api import expect

from tests.support.site import PASSWORD

PHONE = {"viewport": {"width": 390, "height": 664}, "has_touch": True}


def test_from_an_invitation_to_a_confirmed_and_rated_match_on_two_phones(site, signed_in, open_site):
    site.api.load("name,club\nAnne Li,Oslo\nBrit Moe,Oslo\n")
    secretary = signed_in("secretary", 1, **PHONE)
    phones = []
    secretary.goto("/clubs/1")
    secretary.get_by_label("Members may report their own matches").check()
    secretary.get_by_role("button", name="Save").tap()
    expect(secretary.get_by_role("status")).to_be_visible()
    for number, name in enumerate(("Anne Li", "Brit Moe"), start=1):
        secretary.goto(f"/players/{number}")
        secretary.get_by_role("button", name="Invite").tap()
        expect(secretary.get_by_role("img", name="QR code")).to_have_js_property("complete", True)
        phone = open_site(site, **PHONE)
        phones.append(phone)
        phone.goto(secretary.locator(".secret").inner_text())
        phone.get_by_label("Password", exact=True).fill(PASSWORD)
        phone.get_by_label("Repeat the password").fill(PASSWORD)
        phone.keyboard.press("Enter")
        expect(phone.get_by_role("heading", level=1)).to_have_text(name)
    anne, brit = phones

    anne.get_by_role("main").get_by_role("link", name="Report a match").tap()
    anne.get_by_label("Opponent").fill("bri")
    anne.get_by_role("option").tap()
    anne.get_by_text("I won").tap()
    assert anne.evaluate("document.documentElement.scrollWidth") == 390
    anne.get_by_role("button", name="Send the report").tap()
    expect(anne.get_by_role("main")).to_contain_text("At stake: Anne Li +19.8 · Brit Moe −19.8")
    assert site.api.standings() == {}

    brit.reload()
    expect(brit.get_by_role("link", name="Inbox 1")).to_be_visible()
    brit.get_by_role("button", name="Confirm").tap()
    expect(brit.get_by_role("status")).to_have_text("Confirmed.")
    assert round(site.api.standings()["Anne Li"][0], 1) == 1519.8
    brit.get_by_text("Is this result wrong?").tap()
    brit.get_by_label("What is wrong").fill("It was to 5")
    brit.keyboard.press("Enter")
    expect(brit.get_by_role("status")).to_contain_text("Your dispute is sent")

    secretary.goto("/inbox")
    assert secretary.evaluate("document.documentElement.scrollWidth") == 390
    secretary.get_by_label("Or answer without changing the match").fill("The sheet says 7")
    secretary.keyboard.press("Enter")
    expect(secretary.get_by_text("Nothing waits for you.")).to_be_visible()
    brit.get_by_role("link", name="My page").tap()
    expect(brit.get_by_role("main")).to_contain_text("The sheet says 7")
