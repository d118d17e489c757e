"""The address that takes the outbox's entries."""

import pytest

from tests.support.site import Visitor

MATCH = {"page": "/enter", "played_on": "2026-12-01", "length": 7, "winner": "Anne", "loser": "Brit"}


@pytest.fixture
def send(api):
    """Give a function that sends an entry from the admin's browser, and returns the reply."""
    api.players("Anne", "Brit")
    browser = Visitor(api).as_user(api)

    def send_entry(key, status=200, headers=(), **fields):
        sent = MATCH | {"user_id": 1, "entry_version": 1} | fields
        response = browser.http.post("/outbox", data=sent, headers={"Idempotency-Key": key, **dict(headers)})
        assert response.status_code == status, response.text
        return response.json() if status == 200 else None

    return send_entry


def test_an_entry_counts_once_and_a_retry_shows_the_match_as_it_is_now(api, send):
    assert send("one")["state"] == "saved"
    api.delete("/matches/1")
    again = send("one")
    assert (again["state"], "Voided" in again["html"]["en"], "Annullert" in again["html"]["nb"]) == (
        "saved",
        True,
        True,
    )
    assert len(api.everything("/matches")) == 1


def test_a_try_that_arrives_after_its_entry_was_discarded_or_edited_stores_nothing(api, send):
    assert send("one", discard="true", entry_version=2)["state"] == "discarded"
    send("one")
    assert send("two", length=9, entry_version=2)["state"] == "saved"
    send("two")
    assert [each["length"] for each in api.everything("/matches")] == [9]


def test_a_refusal_does_not_use_the_key_up_and_adds_no_player(api, send):
    refused = send("one", winner="Ny Spiller", winner_new="guest", score="6-5")
    assert (refused["state"], set(refused["fields"])) == ("refused", {"score"})
    assert len(api.everything("/players")) == 2
    assert send("one", entry_version=2)["state"] == "saved"


def test_an_answer_counts_only_for_the_question_that_was_shown(api, send):
    api.match(1, 2, "2026-12-01")
    assert send("one", choice="rematch=true", asked="another")["state"] == "refused"


def test_only_the_entrys_own_user_sends_it_and_only_with_the_header(api, send):
    assert send("one", user_id=2) == {"state": "signed_out"}
    send("", 403)
    send("one", 403, headers={"Sec-Fetch-Site": "cross-site"})
    preflight = {"Origin": "https://elsewhere.example", "Access-Control-Request-Method": "POST"}
    assert "access-control-allow-origin" not in api.http.options("/outbox", headers=preflight).headers
    assert api.everything("/matches") == []


@pytest.mark.parametrize(("role", "page"), [("editor", "/enter"), ("secretary", "/report")])
def test_an_entry_takes_the_permission_of_its_page(lite, role, page):
    lite.players("Anne", "Brit")
    user_id = lite.user(role).get("/me")["id"]
    sent = MATCH | {"page": page, "user_id": user_id, "entry_version": 1, "opponent": "Anne", "result": "won"}
    reply = (
        Visitor(lite).as_user(lite, user_id).http.post("/outbox", data=sent, headers={"Idempotency-Key": "a"}).json()
    )
    assert (reply["state"], "may do this" in reply["html"]["en"]) == ("refused", True)
