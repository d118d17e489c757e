"""What a player can see and do about their own reports, disputes, data and user name."""

import pytest

from tests.support.inspecting import everything_stored
from tests.support.site import Visitor, text_of


@pytest.fixture
def club(api):
    """Its secretary, and Anne's login."""
    api.post("/clubs", name="Oslo")
    api.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    api.players("Anne Berg", "Brit Dal", club_id=1)
    return api.user("secretary", 1), api.user("player", 1, player_id=1)


def test_a_rejection_waits_in_the_inbox_until_it_is_read_and_every_report_is_listed(api, club):
    secretary, anne = club
    for length in range(1, 9):
        anne.submit(1, 2, length=length, answer="rematch=true")
    secretary.post("/submissions/1/reject", 200, reason="It was a friendly")
    (item,) = anne.everything("/inbox")
    assert (item["kind"], item["submission"]["reason"]) == ("rejection", "It was a friendly")
    browser = Visitor(api).as_user(api, anne.get("/me")["id"])
    inbox = text_of(browser.get("/inbox"))
    assert "Inbox 1" in inbox
    assert "It was a friendly" in inbox
    anne.post("/submissions/2/read", 409)
    browser.post("/inbox/rejections/1")
    assert anne.everything("/inbox") == []
    listed = text_of(browser.post("/submissions/2/withdraw"))
    assert "The report is withdrawn." in listed
    assert "It was a friendly" in listed
    assert listed.count("Withdraw the report") == 6


def test_a_dispute_says_which_clubs_have_it(api, club):
    secretary, anne = club
    event = api.post("/events", name="Cup", starts_on="2025-03-01", club_id=api.post("/clubs", name="Bergen")["id"])
    secretary.match(1, 2)
    api.match(1, 2, event_id=event["id"])
    api.match(1, 2)
    assert [anne.post(f"/matches/{n}/disputes", reason="No")["clubs"] for n in (1, 2, 3)] == [["Oslo"], ["Bergen"], []]
    page = text_of(Visitor(api).as_user(api, anne.get("/me")["id"]).get("/reports"))
    assert "an answer from Oslo." in page
    assert "an answer from the federation." in page


def test_own_data_has_names_beside_the_ids_but_no_officers(club):
    secretary, anne = club
    secretary.match(1, 2)
    data = anne.get("/me/data")
    match = data["matches"][0]
    assert (match["winner_name"], match["loser_name"], match["reporter_club_name"]) == ("Anne Berg", "Brit Dal", "Oslo")
    assert [entry["after"]["loser_name"] for entry in data["audit"] if entry["subject"] == "match"] == ["Brit Dal"]
    assert "secretary1" not in str(data)


def test_a_secretary_corrects_a_members_user_name_and_anonymising_forgets_both(api, club):
    secretary, _ = club
    secretary.post("/players/2/invitation")
    rename = {"method": "PATCH", "path": "/players/2/invitation"}
    secretary.expect(409, **rename, json={"name": "CHIEF"})
    assert secretary.expect(200, **rename, json={"name": "britt.dahl"})["name"] == "britt.dahl"
    api.user("secretary", api.post("/clubs", name="Bergen")["id"]).expect(403, **rename, json={"name": "x"})
    api.post("/players/2/anonymise", 200, reason="Asked")
    assert "brit" not in str(everything_stored(api)).lower()
