"""An admin passes the job on, by the page that shows how each step stands."""

import re
from datetime import UTC, datetime, timedelta

import time_machine

from tests.support.mail_server import MailServer
from tests.support.site import PASSWORD, Visitor, text_of

PAGE = "/admin/hand-over"


def step(page, number):
    """Return the text of one step on the page."""
    return re.search(rf" {number}\. [A-Z].*?(?= {number + 1}\. [A-Z]|$)", text_of(page))[0]


def link_on(page):
    """Return the path of the password link that a page shows."""
    return re.search(r"/password/[\w-]+", page.text)[0]


def test_an_admin_adds_a_successor_and_can_leave_only_when_they_have_a_password(api):
    leaver, successor = Visitor(api).as_user(api), Visitor(api)
    assert "You are the only admin." in step(leaver.get(PAGE), 1)
    added = leaver.post(f"{PAGE}/admins", name="nina", role="player")
    assert "nina Has not set a password yet. The link works until 18 Jan 2027" in step(added, 1)
    assert "end with this access: nina" in step(added, 2)
    assert "End my access" not in step(added, 7)
    assert "nobody could take over" in text_of(leaver.post(f"{PAGE}/users/1/end", 409))

    successor.post(link_on(added), password=PASSWORD, repeat=PASSWORD)
    ready = leaver.get(PAGE)
    assert "nina Has set a password, and can take over." in step(ready, 1)
    assert "with 1 token and 0 unused links" in step(ready, 7)
    assert "the job is handed over" in text_of(leaver.post(f"{PAGE}/users/1/end"))
    assert leaver.get(PAGE).url.path == "/sign-in"
    api.get("/me", 401)
    assert "You are the only admin." in step(successor.get(PAGE), 1)


def test_an_admin_that_is_only_a_program_takes_over_nothing(lite):
    lite.user("admin")
    leaver = Visitor(lite).as_user(lite)
    assert "nobody can take over admin1 Has no password, and no link that works." in step(leaver.get(PAGE), 1)
    leaver.post(f"{PAGE}/users/1/end", 409)
    assert not lite.get("/me")["disabled"]


def test_a_taken_name_is_refused_on_the_page_itself(lite):
    refused = Visitor(lite).as_user(lite).post(f"{PAGE}/admins", 409, name="Chief")
    assert "There is already a user named Chief." in step(refused, 1)


def test_a_link_that_has_expired_or_lost_its_maker_is_not_said_to_work(api):
    maker = api.user("admin")
    nina = maker.post("/users", name="nina", role="admin")["id"]
    maker.post(f"/users/{nina}/password-link")
    leaver = Visitor(api).as_user(api)
    assert "end with this access: nina" in step(leaver.get(PAGE), 3)
    api.expect(200, "PATCH", "/users/2", json={"role": "editor"})
    assert "nina Has no password, and no link that works." in step(leaver.get(PAGE), 1)
    assert "The link works until" in step(leaver.post(f"{PAGE}/users/{nina}/link"), 1)
    with time_machine.travel(datetime.now(UTC) + timedelta(days=4)):
        later = Visitor(api).as_user(api).get(PAGE)
    assert "nina Has no password, and no link that works." in step(later, 1)


def test_the_page_lists_what_has_access_and_ends_it(api):
    api.players("Kari", "Ola")
    secretary = api.user("secretary", api.post("/clubs", name="Oslo")["id"])
    player = api.user("player", player_id=1)
    api.post("/players/2/invitation")
    leaver = Visitor(api).as_user(api)
    page = leaver.get(PAGE)
    assert re.findall(r"Token (\d), made", step(page, 2)) == ["1"]
    assert "end with this access: Ola" in step(page, 2)
    assert re.findall(r"(\w+) · (?:Player|Secretary).*?Token (\d), made", step(page, 3)) == [
        ("player2", "3"),
        ("secretary1", "2"),
    ]
    assert "look after: 2." in step(page, 3)

    leaver.post(f"{PAGE}/tokens/3/revoke")
    player.get("/me", 401)
    page = leaver.post(f"{PAGE}/users/2/end")
    secretary.get("/me", 401)
    assert page.url.path == PAGE
    assert not re.search("player2|secretary1", step(page, 3))


def test_the_page_gives_the_contact_and_what_lies_outside(another):
    settings = {"public_url": "https://rating.example.org", "mail_from": "rating@example.org"}
    with MailServer() as mail_server, another("sqlite", smtp_url=mail_server.url, **settings) as api:
        leaver = Visitor(api, base_url="https://rating.example.org")
        link = api.post("/users/1/password-link")["url"]
        leaver.post(link, password=PASSWORD, repeat=PASSWORD)
        assert "none is given" in step(leaver.get(PAGE), 5)
        api.expect(200, "PATCH", "/federation", json={"contact": "Styret"})
        page = leaver.get(PAGE)
    assert "The public contact Styret" in step(page, 5)
    assert re.search("https://rating.example.org .* rating@example.org .* nbf-rating.env", step(page, 6))
