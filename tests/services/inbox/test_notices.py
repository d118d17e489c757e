"""A player's inbox tells of an answered dispute, and of a result of theirs that someone else has changed."""

import pytest

from tests.support.site import Visitor, text_of


def news(user):
    """Return the kind of each item in a user's inbox, with whether they had won its match."""
    return [(item["kind"], item["had_won"]) for item in user.everything("/inbox")]


def test_an_overturned_win_is_in_both_inboxes_until_each_has_read_it(club):
    club.oslo.match(1, 2)
    club.oslo.patch("/matches/1", winner=2, loser=1)
    club.oslo.patch("/matches/1", length=9)
    assert (news(club.anne), news(club.brit), news(club.cato)) == ([("changed", True)], [("changed", False)], [])
    (item,) = club.anne.everything("/inbox")
    assert (item["match"]["winner"]["name"], item["match"]["length"]) == ("Brit Moe", 9)

    club.brit.post(f"/notices/{item['id']}/read", 404)
    browser = Visitor(club).as_user(club, 4)
    assert "Inbox 1" in text_of(browser.get("/"))
    assert "A match that stood as your win has been changed." in text_of(browser.get("/inbox"))
    browser.edit("/inbox")
    assert (news(club.anne), len(news(club.brit))) == ([], 1)


def test_both_who_leaves_a_match_and_who_comes_into_it_are_told(club):
    club.oslo.match(1, 2)
    club.oslo.patch("/matches/1", loser=3)
    assert (news(club.brit), news(club.cato)) == ([("changed", False)], [("changed", None)])


CHANGES = {
    "a void": (True, lambda club: club.oslo.delete("/matches/1")),
    "an undo": (True, lambda club: club.oslo.delete("/imports/2")),
    "another day": (True, lambda club: club.oslo.patch("/matches/1", played_on="2025-03-02")),
    "a label": (False, lambda club: club.oslo.patch("/matches/1", round="1")),
    "a score that was missing": (False, lambda club: club.oslo.patch("/matches/1", winner_score=7, loser_score=1)),
    "a merge of the opponent": (False, lambda club: club.post("/players/4/merge", 200, duplicate_id=2, reason="One")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_only_a_change_to_the_result_is_told(club, change):
    is_told, make = CHANGES[change]
    club.oslo.load("date,winner,loser,length\n2025-03-01,Anne Li,Brit Moe,7\n")
    make(club)
    assert news(club.anne) == [("changed", True)] * is_told


def test_an_officer_is_not_told_of_their_own_correction(club):
    club.expect(200, "PATCH", "/users/2", json={"player_id": 4})
    club.oslo.match(4, 1)
    club.oslo.patch("/matches/1", length=9)
    assert (news(club.oslo), news(club.anne)) == ([], [("changed", False)])


def test_an_answer_waits_for_whoever_raised_the_dispute_and_follows_a_merge(club):
    club.oslo.match(1, 2)
    club.brit.post("/matches/1/disputes", reason="I won")
    club.oslo.post("/disputes/1/answer", 200, answer="The slip says otherwise")
    club.post("/players/4/merge", 200, duplicate_id=2, reason="One")
    (item,) = club.brit.everything("/inbox")
    assert (item["kind"], item["dispute"]["answer"], news(club.anne)) == ("answer", "The slip says otherwise", [])
    page = text_of(Visitor(club).as_user(club, 5).get("/inbox"))
    assert "The slip says otherwise" in page
    assert "Send the answer" not in page
    club.brit.post(f"/notices/{item['id']}/read", 200)
    assert news(club.brit) == []
