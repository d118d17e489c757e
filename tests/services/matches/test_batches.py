"""Many matches in one request, and the ids that other programs give them."""

import pytest

from tests.support import oracle
from tests.support.client import asked, choices, codes

ONE = {"played_on": "2025-03-01", "winner": "Anne", "loser": "Brit", "length": 5}
SHEET = "date,winner,loser,length,external id\n"


@pytest.fixture
def api(api):
    api.players("Anne", "Brit", "Cato")
    return api


def test_a_batch_is_rated_by_date_and_answered_in_the_order_sent(api):
    api.match(3, 1, "2025-03-05", 7)
    sent = {
        "json": {"matches": [ONE | {"played_on": "2025-03-02", "loser": 3}, ONE, ONE]},
        "headers": {"Idempotency-Key": "a"},
    }
    saved = api.expect(201, "POST", "/matches/batch", **sent)
    assert ([(x["id"], x["winner"]["experience"]) for x in saved["items"]], saved["rerated"]) == (
        [(2, 2), (3, 0), (4, 1)],
        1,
    )
    assert api.expect(201, "POST", "/matches/batch", **sent) == saved
    assert api.standings("player_id") == oracle.standings([(1, 2, 5), (1, 2, 5), (1, 3, 5), (3, 1, 7)])
    assert [len(api.everything(f"/matches/{key}/changes")) for key in (2, 3, 4)] == [1, 1, 1]
    assert len(api.everything("/players/1/statement")) == 2


def test_all_faults_and_questions_come_at_once_and_nothing_is_stored(api):
    api.post("/matches", **ONE)
    rows = [ONE | {"length": "long"}, ONE | {"loser": "Nobody"}, ONE, "a text", ONE | {"length": 3}]
    refusal = api.post("/matches/batch", 422, matches=rows)
    assert [(x["row"], x["code"]) for x in refusal["errors"]] == [
        (1, "invalid_number"),
        (2, "unknown_player"),
        (4, "invalid_value"),
    ]
    assert [(x["row"], x["code"]) for x in refusal["questions"]] == [(3, "already_stored")]
    assert asked(api.post("/matches/batch", 409, matches=rows[2::2])) == ["already_stored"]
    assert len(api.everything("/matches")) == 1


def test_a_batch_that_is_sent_twice_is_asked_about_each_stored_match(api):
    api.post("/matches/batch", matches=[ONE, ONE])
    questions = api.post("/matches/batch", 409, matches=[ONE, ONE, ONE])["questions"]
    assert [(x["row"], x["message"].partition(" is")[0]) for x in questions] == [(1, "Match 2"), (2, "Match 1")]


@pytest.mark.parametrize(
    ("rows", "code"),
    [([], "batch_size"), ([ONE] * 1001, "batch_size"), ([ONE | {"external_id": "a"}] * 2, "repeated_external_id")],
    ids=["empty", "too many", "an id twice"],
)
def test_bad_input_in_a_batch_is_refused_with_its_cause(lite, rows, code):
    lite.players("Anne", "Brit")
    assert (lite.post("/matches/batch", 422, matches=rows)["code"], lite.everything("/matches")) == (code, [])


def test_an_external_id_is_sent_again_and_again(api):
    first, seen = api.post("/matches", **ONE, external_id="a"), api.everything("/changes")
    assert api.post("/matches", **ONE, external_id="a") == first
    assert api.everything("/changes") == seen
    assert api.post("/matches", **ONE, external_id="b")["id"] == 2
    edited = ONE | {"length": 9, "external_id": "a"}
    assert choices(api.post("/matches", 409, **edited)["questions"][0]) == ["on_edit=correct", "on_edit=keep"]
    assert api.post("/matches?on_edit=keep", **edited | {"length": 11})["length"] == 5
    assert asked(api.post("/matches?on_edit=correct", 409, **edited)) == ["edited_twice"]
    assert api.post("/matches?on_conflict=correct", **edited).items() >= {"id": 1, "length": 9, "version": 2}.items()
    assert api.patch("/matches/2", 409, external_id="a")["code"] == "external_id_taken"
    api.delete("/matches/1")
    assert codes(api.post("/matches", **edited)["warnings"]) == ["voided"]
    assert api.standings() == oracle.standings([("Anne", "Brit", 5)])


def test_an_id_that_named_an_anonymised_player_goes_and_its_match_is_not_stored_again(api):
    sent = ONE | {"winner": 1, "loser": 2, "external_id": "cup/Anne-Brit"}
    api.post("/matches", **sent)
    api.post("/matches", **sent | {"length": 3, "external_id": "cup/2"})
    api.post("/players/1/anonymise", 200, reason="Asked for it")
    assert [x["external_id"] for x in api.everything("/matches")] == ["cup/2", None]
    assert "cup/An" not in str(api.everything("/audit"))
    for headers in ({}, {"Idempotency-Key": "new"}):
        assert asked(api.expect(409, "POST", "/matches", json=sent, headers=headers)) == ["already_stored"]


def test_each_club_has_its_own_ids(api):
    oslo, bergen = (api.user("secretary", api.post("/clubs", name=name)["id"]) for name in ("Oslo", "Bergen"))
    oslo.post("/matches", **ONE, external_id="1")
    assert asked(bergen.post("/matches", 409, **ONE, external_id="1")) == ["already_stored"]
    assert bergen.post("/matches", **ONE | {"loser": 3}, external_id="1")["id"] != 1


def test_a_sheets_external_ids_say_which_match_a_row_is(api):
    api.post("/matches", **ONE, external_id="a")
    rows = SHEET + "2025-03-01,Anne,Brit,5,b\n2025-03-01,Anne,Brit,5,a\n"
    second = api.load(rows, on_edit="keep")
    assert [
        second["matches"],
        api.load(rows, on_edit="keep")["matches"],
        api.load(rows, on_overlap="add", on_edit="keep")["matches"],
    ] == [1, 0, 0]
    moved = SHEET + "2025-03-01,Anne,Brit,5,a\n2025-04-04,Cato,Anne,7,b\n"
    assert "edit=3=add" not in choices(api.load(moved, 409)["questions"][0])
    assert api.load(moved, on_edit="correct")["corrected"] == 1
    assert api.standings() == oracle.standings([("Anne", "Brit", 5), ("Cato", "Anne", 7)])
    assert api.load(moved + "2025-05-05,Anne,Cato,5,b", 422)["code"] == "repeated_external_id"
    assert api.load("id,date,winner,loser,length\na,2025-06-06,Anne,Cato,1")["ignored_columns"] == ["id"]


def test_an_undone_import_frees_its_ids(api):
    api.delete(f"/imports/{api.load(sheet := SHEET + '2025-03-01,Anne,Brit,5,a')['id']}")
    assert (api.load(sheet)["matches"], api.load(sheet)["matches"]) == (1, 0)
