"""A dispute is its two players', and an officer settles it on purpose."""

import re
from contextlib import closing
from datetime import UTC, datetime

import pytest
from sqlalchemy import text

from app.db.database import Database
from tests.support.client import in_process
from tests.support.migrating import as_released
from tests.support.site import Visitor, fields_of, text_of


def outcomes(user):
    """Return the state and the answer of each dispute that the user sees, oldest first."""
    return [(each["state"], each["answer"]) for each in reversed(user.everything("/disputes"))]


def test_only_a_player_of_the_match_disputes_it_and_only_its_officers_answer(club):
    club.oslo.match(1, 3)
    ratings = club.standings()
    assert club.cato.post("/matches/1/disputes", reason="I won")["state"] == "open"
    assert club.cato.post("/matches/1/disputes", 409, reason="Again")["code"] == "already_disputed"
    assert club.brit.post("/matches/1/disputes", 403, reason="I saw it")["code"] == "not_your_match"
    assert [len(user.everything("/inbox")) for user in (club.oslo, club.bergen, club.anne)] == [1, 0, 0]
    club.anne.post("/disputes/1/answer", 403, answer="No")
    assert club.oslo.post("/disputes/1/answer", 200, answer="See the sheet")["state"] == "answered"
    assert club.oslo.post("/disputes/1/answer", 409, answer="No")["code"] == "dispute_settled"
    assert club.standings() == ratings
    assert "Answered See the sheet" in text_of(Visitor(club).as_user(club, 6).get("/players/3"))


def test_a_player_who_is_corrected_into_the_match_does_not_get_its_dispute(club):
    club.oslo.match(1, 2)
    club.anne.post("/matches/1/disputes", reason="Brit was drunk")
    club.oslo.patch("/matches/1", loser=3)
    club.cato.get("/disputes/1", 404)
    assert "drunk" not in club.cato.download("/me/data").text
    assert "drunk" not in Visitor(club).as_user(club, 6).get("/matches/1").text
    assert club.brit.get("/disputes/1")["reason"] == "Brit was drunk"


def test_a_change_settles_only_the_disputes_that_it_names_and_their_answers_stay(club):
    club.oslo.match(1, 2)
    club.anne.post("/matches/1/disputes", reason="It was to 9")
    club.brit.post("/matches/1/disputes", reason="It was not played")
    club.oslo.patch("/matches/1", played_on="2025-03-02")
    assert outcomes(club.anne) == [("open", None)] * 2
    club.oslo.patch("/matches/1?settle=1", length=9, reason="So it was")
    club.oslo.patch("/matches/1", length=11, reason="Something else")
    assert outcomes(club.anne) == [("corrected", "So it was"), ("open", None)]
    club.oslo.expect(200, "DELETE", "/matches/1?reason=Not+played&settle=2")
    club.oslo.post("/matches/1/restore", 200, reason="It was")
    assert outcomes(club.anne) == [("corrected", "So it was"), ("voided", "Not played")]


def test_a_change_that_names_a_wrong_dispute_is_not_stored(club):
    for length in (5, 7):
        match = club.oslo.match(1, 2, length=length)
        club.anne.post(f"/matches/{match['id']}/disputes", reason="Wrong")
    assert club.oslo.patch("/matches/1?settle=2", 422, length=9)["code"] == "other_match"
    club.oslo.patch("/matches/1?settle=1", 422, length=0)
    assert club.get("/matches/1")["length"] == 5
    assert outcomes(club.anne) == [("open", None)] * 2


def test_the_correction_form_shows_the_open_disputes_and_settles_those_that_are_ticked(club):
    club.oslo.match(1, 2)
    for user, reason in ((club.anne, "It was to 9"), (club.brit, "Wrong day")):
        user.post("/matches/1/disputes", reason=reason)
    secretary = Visitor(club).as_user(club, 2)
    assert "Brit Moe: Wrong day Anne Li: It was to 9" in text_of(secretary.get("/matches/1/correct"))
    fields = {"played_on": "2025-03-02", "winner": "Anne Li", "loser": "Brit Moe", "length": 9, "version": 1}
    refused = secretary.post(
        "/matches/1/correct", 422, **fields | {"score": "1-1"}, was='{"length": "7"}', settle=[1, 2], reason="Yes"
    )
    assert refused.text.count('" checked>') == 4  # In the form that corrects, and in the one that voids.
    secretary.post("/matches/1/correct", **fields, settle=[1, 2], reason="Yes")
    assert outcomes(club.anne) == [("corrected", "Yes")] * 2


def links_to_correct(page):
    """Return the addresses on a page that lead to the form for correcting match 1."""
    return re.findall(r'href="(/matches/1/correct[^"]*)"', page.text)


@pytest.mark.parametrize("start", ["/inbox", "/matches/1"])
@pytest.mark.parametrize(("action", "state"), [("correct", "corrected"), ("void", "voided")])
def test_the_form_that_is_opened_from_a_dispute_settles_it(club, start, action, state):
    club.oslo.match(1, 2)
    club.anne.post("/matches/1/disputes", reason="It was to 9")
    secretary = Visitor(club).as_user(club, 2)
    (link,) = links_to_correct(secretary.get(start))
    fields = fields_of(secretary.get(link), f"/matches/1/{action}")
    secretary.post(f"/matches/1/{action}", **fields | {"length": "9", "reason": "So it was"})
    assert outcomes(club.anne) == [(state, "So it was")]


def test_of_two_disputes_a_link_ticks_only_its_own(club):
    club.oslo.match(1, 2)
    for user in (club.anne, club.brit):
        user.post("/matches/1/disputes", reason="Wrong")
    secretary = Visitor(club).as_user(club, 2)
    forms = [secretary.get(link) for link in links_to_correct(secretary.get("/matches/1"))]
    assert [fields_of(form, "/matches/1/void").get("settle") for form in forms] == [None, "2", "1"]


def test_the_upgrade_gives_each_dispute_its_players_and_keeps_how_it_was_settled(kind, new_database):
    """Release 1.1.0's open dispute is on match 1, of players 1 and 4. That release then corrects the match twice."""
    url = as_released(new_database, kind)
    result = '{"played_on": "2025-03-01", "winner": 1, "loser": %d, "length": %d, '
    result += '"winner_score": 7, "loser_score": 2, "outcome": "played", "rated": true}'
    with closing(Database(url)) as database, database.writing() as connection:
        connection.execute(text("UPDATE matches SET loser_id = 3 WHERE id = 1"))
        for reason, before, after in (("It was Máret", (4, 7), (3, 7)), ("Later", (3, 7), (3, 5))):
            connection.execute(
                text(
                    'INSERT INTO audit (at, user_id, action, subject, subject_id, reason, "before", "after")'
                    " VALUES (:at, 1, 'correct', 'match', 1, :reason, :before, :after)"
                ),
                {
                    "at": str(datetime.now(UTC))[:26],
                    "reason": reason,
                    "before": result % before,
                    "after": result % after,
                },
            )
    with in_process(url) as api:
        assert outcomes(api.user("player", player_id=4)) == [("corrected", "It was Máret")]
        assert outcomes(api.user("player", player_id=3)) == []
