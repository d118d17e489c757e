"""A player mends a report, gives way, or is overruled. The match counts once, and each is told what was stored."""

from tests.support import oracle
from tests.support.client import asked, choices, codes
from tests.support.site import Visitor, fields_of, text_of

ANNE, BRIT = "Anne Li", "Brit Moe"


def score(loser_score):
    """Return the fields of a score in a match to 7."""
    return {"winner_score": 7, "loser_score": loser_score}


def edit(user, report, status=200, headers=None, **changes):
    """Send a user's changes to a report."""
    return user.expect(status, "PATCH", f"/submissions/{report['id']}", json=changes, headers=headers)


def waiting(api):
    """Return the reporter and the loser's score of each report that waits."""
    reports = api.everything("/submissions")
    return [(each["reported_by"], each["loser_score"]) for each in reports if each["state"] == "pending"]


def test_a_second_report_of_the_same_opponent_and_day_can_mend_the_first(club):
    first = club.anne.submit(ANNE, BRIT, **score(2))
    [question] = club.anne.submit(ANNE, BRIT, status=409, **score(3))["questions"]
    assert choices(question) == [f"same_as={first['id']}", "rematch=true"]
    mended = club.anne.submit(ANNE, BRIT, answer=choices(question)[0], **score(3))
    assert (mended["id"], waiting(club)) == (first["id"], [(1, 3)])


def test_a_player_who_gives_way_and_sends_the_opponents_version_makes_one_match(club):
    own = club.anne.submit(ANNE, BRIT, **score(2))
    theirs = club.brit.submit(BRIT, ANNE, answer=f"same_as={own['id']}", **score(5))
    assert set(asked(club.anne.submit(BRIT, ANNE, status=409, **score(5)))) == {"already_stored"}
    club.anne.submit(BRIT, ANNE, answer=f"same_as={own['id']}", **score(5))
    club.oslo.post(f"/submissions/{theirs['id']}/confirm", 200)
    assert waiting(club) == []
    assert club.standings() == oracle.standings([(BRIT, ANNE, 7)])


def test_only_the_reporter_edits_a_report_and_only_while_it_waits(club):
    report = club.anne.submit(ANNE, BRIT, **score(2))
    assert edit(club.brit, report, 403, length=9)["code"] == "not_your_submission"
    assert edit(club.anne, report, 422, loser_score=7)["errors"]
    assert edit(club.anne, report, loser_score=3)["loser_score"] == 3
    match_id = club.brit.post(f"/submissions/{report['id']}/confirm", 200)["match_id"]
    assert edit(club.anne, report, 409, loser_score=4)["code"] == "not_pending"
    assert club.get(f"/matches/{match_id}")["loser_score"] == 3


def test_nobody_confirms_a_report_that_was_edited_after_they_read_it(club):
    report = club.anne.submit(ANNE, BRIT)
    address = f"/submissions/{report['id']}"
    seen = {"If-Match": club.brit.send("GET", address).headers["ETag"]}
    edit(club.anne, report, length=25)
    assert club.brit.expect(412, "POST", f"{address}/confirm", headers=seen)["code"] == "stale_edit"
    assert club.standings() == {}


def test_a_page_that_was_opened_before_an_edit_confirms_nothing(club):
    report = club.anne.submit(ANNE, BRIT)
    officer = Visitor(club).as_user(club)
    address = f"/submissions/{report['id']}/confirm"
    shown = fields_of(officer.get(f"/submissions/{report['id']}"), address)
    edit(club.anne, report, length=25)
    officer.post(address, 412, **shown)
    assert club.standings() == {}


def overrule_anne(club):
    """Let both report a win, and confirm Brit's. Return Anne's report and Brit's, as each now sees it."""
    own = club.anne.submit(ANNE, BRIT, **score(2))
    theirs = club.brit.submit(BRIT, ANNE, answer=f"same_as={own['id']}", **score(5))
    club.oslo.post(f"/submissions/{theirs['id']}/confirm", 200)
    return club.anne.get(f"/submissions/{own['id']}"), club.brit.get(f"/submissions/{theirs['id']}")


def test_a_player_whose_version_was_overruled_is_told_so_and_sees_what_was_stored(club):
    own, theirs = overrule_anne(club)
    assert (own["overruled"], own["match"]["winner"]["name"], theirs["overruled"]) == (True, BRIT, False)
    assert [each["kind"] for each in club.anne.everything("/inbox")] == ["overruled"]
    assert club.brit.everything("/inbox") == []
    anne = Visitor(club).as_user(club, club.anne.get("/me")["id"])
    assert f"{BRIT} beat {ANNE}" in text_of(anne.get(f"/submissions/{own['id']}"))
    club.anne.post(f"/submissions/{own['id']}/read", 200)
    assert club.anne.everything("/inbox") == []


def test_an_overruled_version_that_is_sent_again_is_asked_about(club):
    own, _ = overrule_anne(club)
    [question] = club.anne.submit(ANNE, BRIT, status=409, **score(2))["questions"]
    assert (question["code"], question["match_id"]) == ("already_stored", own["match_id"])


def test_a_second_report_that_is_said_to_be_another_match_is_rated_too(club):
    first = club.anne.submit(ANNE, BRIT, **score(2))
    second = club.anne.submit(ANNE, BRIT, answer="rematch=true", **score(3))
    for report in (first, second):
        assert "already_stored" not in codes(club.brit.post(f"/submissions/{report['id']}/confirm", 200)["warnings"])
    assert club.standings() == oracle.standings([(ANNE, BRIT, 7)] * 2)


def test_merging_two_players_withdraws_a_report_between_them(club):
    report = club.anne.submit(ANNE, "Dina Rud")
    club.post("/players/1/merge", 200, duplicate_id=4, reason="One person")
    assert club.get(f"/submissions/{report['id']}")["state"] == "withdrawn"
    assert club.everything("/inbox") == []
