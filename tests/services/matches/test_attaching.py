"""A transcript of a match that is stored already."""

import pytest

from tests.support import oracle
from tests.support.client import codes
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
    page = Visitor(api).as_user(api).post("/transcript", files={"file": ("a.mat", SHORT_MATCH.encode())})
    assert '<a href="/matches/1">This file is stored already' in page.text
    assert attach(api, status=409, match_id=api.match(1, 2, length=3)["id"])["code"] == "transcript_stored"
    other_export = api.upload("/transcripts", SHORT_MATCH.replace("25/21", "bar/21"))
    assert "same_rolls" in codes(other_export["warnings"])
    api.upload("/transcripts", SHORT_MATCH, played_on="2025-03-02")
    api.delete("/matches/1")
    api.upload("/transcripts", SHORT_MATCH)


@pytest.mark.parametrize("typed", [(1, 2), (2, 1)])
def test_a_typed_match_of_that_day_pair_and_length_is_named(lite, typed):
    lite.players(KARI, BJORN)
    lite.match(*typed, length=3)
    (warning,) = lite.upload("/transcripts", SHORT_MATCH)["warnings"]
    assert warning["code"] == "rematch"
    assert warning["message"][:8] == "Match 1 "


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
        ({"loser": 3}, "winner"),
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


@pytest.mark.parametrize(("answer", "matches"), [("1", [True]), ("0", [True, False])])
def test_the_page_asks_whether_it_is_the_typed_match(lite, answer, matches):
    lite.match(*lite.players(KARI, BJORN), length=3)
    admin = Visitor(lite).as_user(lite)
    page = admin.post("/transcript", files={"file": ("a.mat", SHORT_MATCH.encode())})
    assert "Attach the file to match 1" in text_of(page)
    form = {"left": KARI, "right": BJORN, "played_on": "2025-03-01"}
    assert "This may be a stored match" in text_of(admin.post(page.url.path, 409, **form))
    admin.post(page.url.path, same_as=answer, **form)
    assert [match["has_transcript"] for match in lite.everything("/matches")] == matches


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
