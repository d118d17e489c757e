"""A transcript of a match that is stored already."""

import pytest

from tests.support import oracle
from tests.support.client import asked, choices, codes
from tests.support.match_files import SHORT_MATCH
from tests.support.site import Visitor, text_of

KARI, BJORN = "Kari Nordmann", "Bjørn Ås"


def attach(api, content=SHORT_MATCH, status=200, match_id=1, **query):
    files = {"file": ("a.mat", content.encode())}
    return api.expect(status, "PUT", f"/matches/{match_id}/transcript", files=files, params=query)


def test_the_same_file_is_refused_with_a_link_however_it_was_saved(api):
    api.players(KARI, BJORN)
    api.upload("/transcripts", SHORT_MATCH)
    for content in (SHORT_MATCH, SHORT_MATCH.replace("\n", "\r\n").encode("cp1252")):
        problem = api.upload("/transcripts", content, 409)
        assert problem["code"] == "transcript_stored"
        assert problem["detail"][-10:] == "/matches/1"
    admin = Visitor(api).as_user(api)
    page = admin.post("/transcript", files={"file": ("a.mat", SHORT_MATCH.encode())})
    assert '<a href="/matches/1" target="_blank">See the match' in admin.edit(page.url.path, 409).text
    assert attach(api, status=409, match_id=api.match(1, 2, length=3)["id"])["code"] == "transcript_stored"
    assert api.upload("/transcripts", SHORT_MATCH, 409, played_on="2025-03-09")["code"] == "transcript_stored"
    api.delete("/matches/1")
    api.upload("/transcripts", SHORT_MATCH, rematch=True)


def test_another_programs_file_with_the_same_rolls_asks(lite):
    lite.players(KARI, BJORN)
    lite.upload("/transcripts", SHORT_MATCH)
    assert asked(lite.upload("/transcripts", SHORT_MATCH.replace("25/21", "bar/21"), 409)) == ["already_stored"]


@pytest.mark.parametrize(
    "typed",
    [
        {},
        {"winner": 2, "loser": 1},
        {"day": "2025-02-28"},
        {"length": 7},
        {"day": "2025-02-28", "length": 7, "winner_score": 7, "loser_score": 1},
    ],
)
def test_a_file_that_may_be_a_typed_match_asks_and_can_correct_it(api, typed):
    api.players(KARI, BJORN)
    api.match(**{"winner": 1, "loser": 2, "length": 3, "round": "2"} | typed)
    (question,) = api.upload("/transcripts", SHORT_MATCH, 409)["questions"]
    assert choices(question) == ["same_as=1", "rematch=true"]
    api.upload("/transcripts", SHORT_MATCH, same_as=1, stage="Cup")
    (match,) = api.everything("/matches")
    assert [match[name] for name in ("played_on", "loser_score", "round", "stage", "has_transcript")] == [
        typed.get("day", "2025-03-01"),
        1,
        "2",
        "Cup",
        True,
    ]
    assert api.standings() == oracle.standings([(KARI, BJORN, 3)])


def test_a_match_that_is_typed_after_its_transcript_asks_too(lite):
    lite.players(KARI, BJORN)
    lite.upload("/transcripts", SHORT_MATCH)
    typed = {"played_on": "2025-02-28", "winner": 1, "loser": 2, "length": 7}
    assert asked(lite.post("/matches", 409, **typed)) == ["already_stored"]
    lite.post("/matches", **typed, winner_score=7, loser_score=5)


@pytest.mark.parametrize("correction", [{"length": 5}, {"winner": 2, "loser": 1}, {"loser_score": 2}])
@pytest.mark.parametrize(("answer", "is_kept"), [("transcript=remove", False), ("accept=transcript_differs", True)])
def test_a_correction_that_contradicts_the_file_asks_whether_to_remove_it(lite, correction, answer, is_kept):
    lite.players(KARI, BJORN)
    lite.upload("/transcripts", SHORT_MATCH)
    sent = {"games": None, "winner_score": correction.get("length", 3), "loser_score": 1} | correction
    assert answer in choices(lite.patch("/matches/1", 409, **sent)["questions"][0])
    assert lite.patch(f"/matches/1?{answer}", **sent)["has_transcript"] is is_kept


def test_a_correction_that_the_file_allows_asks_nothing(lite):
    lite.players(KARI, BJORN, "Cato")
    lite.upload("/transcripts", SHORT_MATCH)
    assert lite.patch("/matches/1", loser=3, round="2", played_on="2025-03-02")["has_transcript"]


def test_a_matchs_own_page_attaches_a_file_and_asks_where_it_differs(lite):
    lite.match(*lite.players(KARI, BJORN), length=7, round="Finale")
    admin = Visitor(lite).as_user(lite)
    page = admin.post("/matches/1/transcript", files={"file": ("a.mat", SHORT_MATCH.encode())})
    address = f"{page.url.path}?match_id=1"
    assert "The file is right: correct the match" in text_of(admin.edit(address, 422))
    admin.edit(address, choice="result=file")
    assert [lite.get("/matches/1")[name] for name in ("length", "round", "has_transcript")] == [3, "Finale", True]


def test_a_file_that_agrees_is_attached_and_fills_in_the_score(api):
    api.match(*api.players(KARI, BJORN), length=3)
    match = attach(api)
    assert match["has_transcript"] is True
    assert match["loser_score"] == 1
    assert len(match["games"]) == 3
    assert match["version"] == 2
    assert attach(api)["version"] == 2
    assert api.download("/matches/1/transcript").text == SHORT_MATCH
    assert api.standings() == oracle.standings([(KARI, BJORN, 3)])
    nicknames = SHORT_MATCH.replace(KARI, "nordic_star  ").replace(BJORN, "bamse   ").replace("03.01", "03.02")
    assert codes(attach(api, nicknames + ";" * 300_000)["warnings"]) == ["other_date"]
    api.post("/players/1/anonymise", 200, reason="Asked")
    report = api.upload("/transcripts/check", api.download("/matches/1/transcript").content, 200)
    assert report["players"] == ["Anonym 1", BJORN]


@pytest.mark.parametrize(
    ("facts", "field"),
    [
        ({"winner": 2, "loser": 1}, "winner"),
        ({"loser": 3}, "file"),
        ({"length": 5}, "length"),
        ({"winner_score": 3, "loser_score": 2}, "score"),
        ({"outcome": "retired"}, "outcome"),
    ],
)
def test_a_file_that_disagrees_is_refused(lite, facts, field):
    lite.players(KARI, BJORN, "Cato")
    lite.match(**{"winner": 1, "loser": 2, "length": 3} | facts)
    assert [(each["code"], each["field"]) for each in attach(lite, status=422)["errors"]] == [
        ("transcript_differs", field)
    ]
    assert not lite.get("/matches/1")["has_transcript"]


@pytest.mark.parametrize(("answer", "matches"), [("same_as=1", [True]), ("rematch=true", [True, False])])
def test_the_page_asks_whether_it_is_the_typed_match_and_keeps_what_was_filled_in(lite, answer, matches):
    lite.match(*lite.players(KARI, BJORN), length=3)
    admin = Visitor(lite).as_user(lite)
    address = admin.post("/transcript", files={"file": ("a.mat", SHORT_MATCH.encode())}).url.path
    assert f'name="choice" value="{answer}"' in admin.edit(address, 409, round="3").text
    admin.edit(address, round="3", choice=answer)
    assert [match["has_transcript"] for match in lite.everything("/matches")] == matches
    assert lite.everything("/matches")[0]["round"] == "3"


@pytest.mark.parametrize(
    ("name", "content", "program"),
    [
        ("m", b"(;FF[4]GM[6]CA[UTF-8]", "GNU Backgammon (.sgf)"),
        ("m", b"RGMH\x01\x00" + b"\xff" * 2000, "eXtreme Gammon (.xg)"),
        ("m", b'{"format":"BGF","version":"1.0"}\n\x1f\x8b', "BGBlitz (.bgf)"),
        ("M.XG", b"\x00\x01\x02", "eXtreme Gammon (.xg)"),
    ],
)
def test_another_programs_format_is_named_with_the_way_to_export(lite, name, content, program):
    (finding,) = lite.expect(200, "POST", "/transcripts/check", files={"file": (name, content)})["findings"]
    assert finding["code"] == "unreadable"
    assert program in finding["message"]
    assert ".mat" in finding["message"]


def test_a_file_that_another_days_match_has_is_refused(lite):
    lite.match(*lite.players(KARI, BJORN), day="2025-03-20", length=3)
    lite.upload("/transcripts", SHORT_MATCH)
    assert attach(lite, status=409)["code"] == "transcript_stored"
