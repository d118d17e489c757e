"""Two accounts of one match give one match."""

from datetime import timedelta

import pytest

from tests.support.client import YESTERDAY, asked, choices, codes
from tests.support.site import Visitor, text_of

LOST = {"opponent": "Anne Li", "result": "lost", "played_on": YESTERDAY, "length": 7}


def scores(api):
    """Return the winner's id, the length and the loser's score of each match."""
    return [(each["winner"]["id"], each["length"], each["loser_score"]) for each in api.everything("/matches")]


def test_two_equal_reports_make_one_match_and_a_third_is_asked_about_once(club):
    club.anne.submit(1, 2)
    second = club.brit.submit(1, 2)
    assert second["twin_id"] == 1
    assert codes(second["warnings"]) == ["already_reported"]
    assert asked(club.brit.submit(1, 2, status=409)) == ["already_stored"]
    third = club.brit.submit(1, 2, answer="rematch=true")
    assert third["twin_id"] is None
    Visitor(club).as_user(club, 2).post("/inbox", submission=[1, 2, third["id"]])
    assert len(scores(club)) == 2


@pytest.mark.parametrize("other", [{"winner": 2, "loser": 1}, {"day": YESTERDAY - timedelta(1)}, {"length": 5}])
def test_reports_that_differ_ask_and_are_never_both_rated_as_one(club, other):
    club.anne.submit(1, 2)
    sent = {"winner": 1, "loser": 2} | other
    secretary = Visitor(club).as_user(club, 2)
    (question,) = club.brit.submit(**sent, status=409)["questions"]
    assert choices(question) == ["same_as=1", "rematch=true"]
    twin = club.brit.submit(**sent, answer="same_as=1")
    assert f"Report 1 says: Anne Li beat Brit Moe, to 7, {YESTERDAY}." in twin["warnings"][1]["message"]
    assert " checked" not in secretary.get("/inbox").text
    assert "Tick only one" in text_of(secretary.post("/inbox", 409, submission=["1", twin["id"]]))
    secretary.post("/inbox", submission=[twin["id"]])
    assert scores(club) == [(sent["winner"], other.get("length", 7), None)]
    assert club.oslo.everything("/inbox") == []


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_a_rematch_is_not_asked_about_again_when_it_is_confirmed(club, order):
    club.anne.submit(1, 2)
    club.brit.submit(2, 1, answer="rematch=true")
    for each in order:
        assert club.oslo.post(f"/submissions/{each}/confirm", 200)["warnings"] == []
    assert len(scores(club)) == 2


def test_a_player_reports_one_match_a_day_with_no_question(club):
    for days in (2, 1, 0):
        club.brit.post(f"/submissions/{club.anne.submit(1, 2, YESTERDAY - timedelta(days))['id']}/confirm", 200)


@pytest.mark.parametrize(("answer", "count"), [("same_as=1", 1), ("rematch=true", 2)])
def test_confirming_a_report_of_a_stored_match_asks(club, answer, count):
    club.anne.submit(1, 2)
    club.oslo.load(f"date,winner,loser,length\n{YESTERDAY},Anne Li,Brit Moe,7\n")
    secretary = Visitor(club).as_user(club, 2)
    assert " checked" not in secretary.get("/inbox").text
    assert "Open the report to say" in text_of(secretary.post("/inbox", 409, submission="1"))
    assert answer in choices(club.brit.post("/submissions/1/confirm", 409)["questions"][0])
    assert f'value="{answer}"' in secretary.post("/submissions/1/confirm", 409).text
    secretary.post("/submissions/1/confirm", choice=answer)
    assert club.get("/submissions/1")["state"] == "confirmed"
    assert len(scores(club)) == count


def test_reporting_a_stored_match_asks(club):
    club.oslo.match(1, 2, YESTERDAY)
    assert asked(club.anne.submit(1, 2, status=409, length=5)) == ["already_stored"]


def test_typing_a_match_that_was_confirmed_from_a_report_asks(club):
    report = club.anne.submit(1, 4)
    club.oslo.post(f"/submissions/{report['id']}/confirm", 200)
    refused = club.oslo.post("/matches", 409, played_on=str(YESTERDAY), winner=1, loser=4, length=5)
    assert asked(refused) == ["already_stored"]


def test_the_second_reporter_sees_the_first_version_and_agreeing_confirms_it(club):
    club.anne.submit(1, 2)
    brit = Visitor(club).as_user(club, 5)
    assert "waits already: Anne Li beat Brit Moe, to 7" in text_of(brit.post("/report", 409, **LOST, score="3-7"))
    brit.post("/report", **LOST, score="3-7", choice="same_as=1")
    assert scores(club) == [(1, 7, 3)]


@pytest.mark.parametrize(("score", "shown"), [("7-6", "7–6"), ("w.o.", "Walkover")])
def test_what_the_second_reporter_typed_never_becomes_the_first_version_unseen(club, score, shown):
    club.anne.submit(1, 2, winner_score=7, loser_score=0)
    page = text_of(Visitor(club).as_user(club, 5).post("/report", **LOST, score=score, choice="same_as=1"))
    assert shown in page
    assert "Report 1 says: Anne Li beat Brit Moe 7–0" in page
    assert scores(club) == []


def test_whoever_confirms_sees_the_rules_remarks(club):
    club.anne.submit(1, 2, winner_score=11, loser_score=3)
    assert codes(club.brit.get("/submissions/1")["warnings"]) == ["unusual_score"]
