"""A date, a score or a file that may well be a slip is asked about before it is stored."""

from datetime import timedelta

import pytest

from tests.support.client import YESTERDAY, asked
from tests.support.match_files import SHORT_MATCH
from tests.support.site import Visitor, fields_of, first_choice_on, text_of

KARI, BJORN = "Kari Nordmann", "Bjørn Ås"
TYPED = {"played_on": str(YESTERDAY), "winner": KARI, "loser": BJORN, "length": "7"}
NICKNAMED = SHORT_MATCH.replace(KARI, "dicequeen1234").replace(BJORN, "bear1234")


@pytest.fixture
def api(lite):
    lite.players(KARI, BJORN)
    return lite


@pytest.fixture
def secretary(api):
    return Visitor(api).as_user(api)


@pytest.mark.parametrize(
    ("slip", "asking"),
    [({"played_on": "2016-03-01"}, "Is the year right?"), ({"score": "9-3"}, "The length and the score are right")],
)
def test_the_page_asks_about_a_likely_slip_and_stores_it_when_it_is_meant(api, secretary, slip, asking):
    question = secretary.post("/enter", 409, **TYPED | slip)
    assert asking in text_of(question)
    assert api.everything("/matches") == []
    secretary.post("/enter", **fields_of(question, "/enter"), choice=first_choice_on(question))
    assert len(api.everything("/matches")) == 1


def test_a_secretary_who_types_an_old_evening_is_asked_about_its_year_only_once(api, secretary):
    old = YESTERDAY - timedelta(1000)
    api.match(KARI, BJORN, old)
    secretary.post("/enter", 303, **TYPED | {"played_on": str(old), "length": "5"})
    assert len(api.everything("/matches")) == 2


def test_a_program_is_not_asked_about_slips_of_the_finger(api):
    sent = {"played_on": "2016-03-01", "winner": KARI, "loser": BJORN, "length": 7, "winner_score": 9, "loser_score": 3}
    assert [each["code"] for each in api.post("/matches", **sent)["warnings"]] == ["unusual_score"]


def attach(api, content, status, **answers):
    return api.expect(status, "PUT", "/matches/1/transcript", params=answers, files={"file": ("match.mat", content)})


def test_a_transcript_with_other_names_and_a_far_date_gives_no_score_unasked(api):
    api.match(KARI, BJORN, "2022-03-01", length=3)
    assert asked(attach(api, NICKNAMED, 409)) == ["transcript_differs"]
    assert api.get("/matches/1")["winner_score"] is None
    assert attach(api, NICKNAMED, 200, accept="transcript_differs")["winner_score"] == 3


def test_removing_a_transcript_on_the_page_takes_back_the_score_that_it_gave(api, secretary):
    api.match(KARI, BJORN, length=3)
    attach(api, SHORT_MATCH, 200)
    address = "/matches/1/transcript/remove"
    secretary.post(address, **fields_of(secretary.get("/matches/1"), address) | {"reason": "The wrong file"})
    match = api.get("/matches/1")
    assert (match["has_transcript"], match["winner_score"]) == (False, None)
    assert {each["action"] for each in api.everything("/audit")[:2]} == {"remove_transcript", "correct"}


def test_removing_a_transcript_leaves_a_score_that_was_typed(api):
    typed = api.match(KARI, BJORN, length=3, winner_score=3, loser_score=1)
    attach(api, SHORT_MATCH, 200)
    assert api.delete("/matches/1/transcript")["winner_score"] == typed["winner_score"]


def test_the_very_same_transcript_is_one_match_whatever_date_it_is_given(api):
    api.upload("/transcripts", SHORT_MATCH)
    refused = api.upload("/transcripts", SHORT_MATCH, 409, played_on="2025-06-01", rematch=True)
    assert refused["code"] == "transcript_stored"
    assert len(api.everything("/matches")) == 1
