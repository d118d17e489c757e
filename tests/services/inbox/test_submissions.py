"""From a player's report to a rated match."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from app.db import tables
from app.services.core.actors import OPERATOR
from tests.support import oracle
from tests.support.client import YESTERDAY, Api, asked, in_process
from tests.support.site import Visitor, text_of


def waiting(user):
    """Return the kind and the id of each item in a user's inbox."""
    return [(each["kind"], each["id"]) for each in user.everything("/inbox")]


def test_a_submission_counts_for_nothing_until_the_opponent_confirms_it(club):
    revision = club.archive.revision()
    sent = club.anne.submit("Cato Vik", 1, length=9, winner_score=9, loser_score=3)
    assert sent["state"] == "pending"
    assert sent["match_id"] is None
    assert sent["loser"]["change"] == pytest.approx(-22.5)
    assert club.everything("/matches") == []
    assert club.standings() == {}
    assert club.archive.revision() == revision
    assert [waiting(each) for each in (club.anne, club.brit, club.bergen)] == [[], [], []]
    assert [waiting(each) for each in (club.cato, club.oslo, club)] == [[("submission", 1)]] * 3
    assert club.anne.post("/submissions/1/confirm", 403)["code"] == "own_submission"
    confirmed = club.cato.post("/submissions/1/confirm", 200)
    confirmed_again = club.oslo.post("/submissions/1/confirm", 200)
    assert confirmed["match_id"] == confirmed_again["match_id"]
    assert club.standings() == oracle.standings([("Cato Vik", "Anne Li", 9)])
    names = [each.get("/me")["name"] for each in (club.cato, club.anne)]
    assert [(each["action"], each["by"]) for each in club.everything("/matches/1/changes")] == [
        ("confirm", names[0]),
        ("record", names[1]),
    ]
    club.anne.delete("/matches/1", 403)
    club.bergen.delete("/matches/1", 403)
    assert club.oslo.patch("/matches/1", loser_score=4)["loser_score"] == 4


def test_to_everyone_else_a_submission_and_a_dispute_do_not_exist(club):
    club.anne.submit(1, 2)
    club.anne.post(f"/matches/{club.oslo.match(1, 2)['id']}/disputes", reason="Secret")
    for other in (club.cato, club.bergen, club.user("editor", 1, player_id=4)):
        assert [other.get(path, 404)["code"] for path in ("/submissions/1", "/disputes/1")] == [
            "unknown_submission",
            "unknown_dispute",
        ]
        other.post("/submissions/1/confirm", 404)
        other.post("/submissions/1/reject", 404, reason="No")
        assert other.everything("/submissions") == other.everything("/disputes") == waiting(other) == []
        browser = Visitor(club).as_user(club, other.get("/me")["id"])
        browser.get("/submissions/1", 404)
        assert ["Secret" in browser.get(page).text for page in ("/matches/1", "/players/1")] == [False, False]
    club.cato.delete("/submissions/1", 404)
    assert "Secret" not in Visitor(club).get("/matches/1").text + str(club.get("/matches/1/changes"))
    assert club.brit.get("/disputes/1")["reason"] == "Secret"
    assert "Secret" not in str(club.cato.get("/me/data"))


def test_an_officer_who_plays_does_not_confirm_their_own(club):
    officer = club.user("admin", 1, player_id=4)
    officer.submit(4, 1)
    assert officer.post("/submissions/1/confirm", 403)["code"] == "own_submission"
    assert waiting(officer) == []
    assert club.oslo.post("/submissions/1/confirm", 200)["state"] == "confirmed"


def test_a_report_is_refused_unless_it_is_ones_own_recent_and_valid_match_and_the_club_takes_reports(club):
    for user, sent, status, code in (
        (club.cato, {"winner": 3, "loser": 1}, 403, "self_reporting_off"),
        (club.anne, {"winner": 2, "loser": 3}, 403, "not_your_match"),
        (club.anne, {"winner": 1, "loser": 1}, 422, "same_player"),
        (club.anne, {"winner": 1, "loser": 2, "day": YESTERDAY - timedelta(31)}, 422, "too_old"),
        (club.anne, {"winner": 1, "loser": 2, "winner_score": 6, "loser_score": 5}, 422, None),
    ):
        assert code in (None, user.submit(**sent, status=status)["code"])
    club.bergen.expect(403, "PATCH", "/clubs/1", json={"self_reporting": False})
    assert club.everything("/submissions") == []


def test_a_player_has_at_most_twenty_reports_waiting(club):
    for _ in range(20):
        club.anne.submit(1, 2, YESTERDAY - timedelta(28), answer="rematch=true")
    assert club.anne.submit(1, 2, status=409)["code"] == "too_many_pending"
    club.anne.delete("/submissions/1")
    club.anne.submit(1, 2)


def test_a_submission_is_withdrawn_rejected_or_left_to_expire(club):
    for _ in range(3):
        club.anne.submit(1, 2, answer="rematch=true")
    club.brit.delete("/submissions/1", 403)
    club.anne.delete("/submissions/1")
    club.brit.post("/submissions/2/reject", 200, reason="I won")
    with club.archive.writing(OPERATOR) as tx:
        lifetime = tx.db.scalar(tables.submissions.select().with_only_columns(tables.submissions.c.expires_at)) - tx.now
        tx.db.execute(tables.submissions.update().values(expires_at=tx.now))
    assert timedelta(29) < lifetime <= timedelta(30)
    found = [(each["state"], each["reason"]) for each in club.anne.everything("/submissions")]
    assert found == [("expired", None), ("rejected", "I won"), ("withdrawn", None)]
    refusals = [club.brit.post(f"/submissions/{number}/confirm", 409)["code"] for number in (1, 2, 3)]
    assert refusals == ["not_pending", "not_pending", "expired"]
    assert waiting(club.brit) == []
    assert club.everything("/matches") == []


def test_a_submission_is_checked_again_when_it_is_confirmed(club):
    club.anne.submit(1, 4, YESTERDAY - timedelta(3))
    club.patch("/players/4", opening={"rating": 1600, "matches": 9, "date": str(YESTERDAY)})
    club.anne.submit(1, 2)
    assert asked(club.oslo.post("/submissions/1/confirm", 409)) == ["behind_checkpoint"]
    secretary = Visitor(club).as_user(club, 2)
    assert "Dina Rud has a checkpoint" in text_of(secretary.post("/inbox", 409, submission=["2", "1"]))
    assert club.everything("/matches") == []
    assert len(waiting(club.oslo)) == 2


def test_a_retry_counts_once(club):
    sent = {"played_on": str(YESTERDAY), "winner": 1, "loser": 2, "length": 7}
    tries = [
        club.anne.send("POST", "/submissions", json=sent | {"length": n}, headers={"Idempotency-Key": "k"})
        for n in (7, 7, 9)
    ]
    assert [each.status_code for each in tries] == [201, 201, 422]
    assert len(club.everything("/submissions")) == 1


def test_two_confirmations_at_once_in_two_workers_make_one_match(club, url):
    with in_process(url) as other, ThreadPoolExecutor() as pool:
        for _ in range(5):
            path = f"/submissions/{club.anne.submit(1, 2, answer='rematch=true')['id']}/confirm"
            tries = [pool.submit(each.post, path, 200) for each in (club.brit, Api(other.http, club.oslo.token))]
            assert len({each.result()["match_id"] for each in tries}) == 1
    assert len(club.everything("/matches")) == 5


def test_a_report_that_is_withdrawn_and_sent_again_finds_its_twin(club):
    club.anne.submit(1, 2)
    club.brit.submit(1, 2)
    club.anne.delete("/submissions/1")
    assert club.anne.submit(1, 2)["twin_id"] == 2
    Visitor(club).as_user(club, 2).post("/inbox", submission=["2", "3"])
    assert len(club.everything("/matches")) == 1


def test_an_import_says_nothing_of_another_clubs_reports(club):
    club.anne.submit(1, 3)
    assert club.bergen.load(f"date,winner,loser,length\n{YESTERDAY},Anne Li,Cato Vik,7\n")["warnings"] == []


def test_only_a_waiting_report_keeps_its_event(club):
    receipt = club.oslo.load(f"date,winner,loser,length,event\n{YESTERDAY},Dina Rud,Cato Vik,5,Cup\n")
    typed = club.oslo.post("/events", name="Evening", starts_on=str(YESTERDAY), club_id=1)["id"]
    for event in (1, typed):
        club.anne.submit(1, 2, event_id=event)
    club.oslo.delete(f"/events/{typed}", 409)
    club.anne.delete("/submissions/1")
    club.brit.post("/submissions/2/reject", 200, reason="No")
    club.oslo.delete(f"/events/{typed}")
    club.oslo.delete(f"/imports/{receipt['id']}")
    assert club.everything("/events") == []
    assert [each["event"] for each in club.everything("/submissions")] == [None] * 2
