import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from app.rules.facts import LABELS
from app.web.words import FIELDS
from tests.support.client import codes

SHEET = [
    {"won_by": "loser", "points": 3},
    {"won_by": "winner", "cube": 2, "kind": "gammon"},
    {"won_by": "winner", "cube": 1, "kind": "dropped"},
    {"won_by": "winner", "points": 2},
]
MATCH = {"played_on": "2025-03-01", "winner": 1, "loser": 2, "length": 7}


@pytest.fixture(autouse=True)
def _two_players(api):
    api.post("/players", name="Bjørn Ås", member_number="214", aliases=["bamse"])
    api.players("Kari Nordmann")


def test_a_match_comes_back_with_every_figure(api):
    event = api.post("/events", name="NM", starts_on="2025-03-01")["id"]
    sent = MATCH | {"length": 9, "winner_score": 9, "loser_score": 3, "outcome": "played", "rated": True}
    sent |= {"played_at": "19:30", "round": "semifinale", "event_id": event, "class": "mester", "stage": "main"}
    response = api.send("POST", "/matches", json=sent)
    assert response.status_code == 201
    assert response.headers["location"] == "/api/v1/matches/1"
    same = {"rating_before": 1500, "expected": 0.5, "experience": 0, "k": 15}
    expected = sent | {
        "winner": {"id": 1, "name": "Bjørn Ås", **same, "change": 22.5, "rating_after": 1522.5},
        "loser": {"id": 2, "name": "Kari Nordmann", **same, "change": -22.5, "rating_after": 1477.5},
        "voided": False,
    }
    assert {key: api.get("/matches/1")[key] for key in expected} == expected
    assert response.json() == api.get("/matches/1") | {"warnings": [], "rerated": 0}
    assert api.get("/players/2/history") == {
        "items": [
            {"match_id": 1, "played_on": "2025-03-01", "opponent": {"id": 1, "name": "Bjørn Ås"}, "length": 9}
            | {"won": False, **same, "opponent_rating": 1500, "change": -22.5, "rating_after": 1477.5}
            | {"event_id": event, "event": "NM", "round": "semifinale", "score": [3, 9]}
        ],
        "next": None,
    }


def test_a_player_is_an_id_a_name_an_alias_or_a_member_number(api):
    for winner in (1, "ås,  BJØRN", "bamse", {"member_number": "214"}):
        assert api.match(winner, 2)["winner"]["id"] == 1
    assert api.match("1", 2, status=422)["code"] == "unknown_player"


REFUSED = [
    ({"loser": 1}, "same_player", "two different players"),
    ({"winner": "Bjorn Aas"}, "unknown_player", "closest are: Bjørn Ås"),
    ({"winner": "Ola Hansen"}, "ambiguous_player", "member number"),
    ({"winner": 99}, "unknown_player", "id 99"),
    ({"winner": 10**30}, "invalid_player", "as an id"),
    ({"winner": True}, "invalid_player", "as an id"),
    ({"winner": "Bjørn\x00Ås"}, "control_character", "NUL"),
    ({"round": "\ud800"}, "control_character", "Remove it"),
    ({"played_on": "1969-12-31"}, "date_too_early", "before 1970"),
    ({"played_on": "2025-02-30"}, "invalid_date", "2025-03-01"),
    ({"played_on": 20250301}, "invalid_date", "2025-03-01"),
    ({"played_at": "25:00"}, "invalid_time", "19:30"),
    ({"length": 0}, "invalid_length", "1 to 99"),
    ({"length": 100}, "invalid_length", "1 to 99"),
    ({"length": float("nan")}, "invalid_number", "number"),
    ({"length": 7.5}, "invalid_number", "whole number"),
    ({"length": 10**30}, "out_of_range", "at most"),
    ({"winner_score": 6, "loser_score": 5}, "impossible_score", "not over at 6-5"),
    ({"event_id": 5}, "unknown_event", "id 5"),
    ({"winer": 1}, "unknown_field", "spelling"),
    ({"games": SHEET, "winner_score": 7, "loser_score": 4}, "score_mismatch", "add up to 7-3"),
    ({"games": [{"won_by": "winner", "points": n} for n in (6, 4)]}, "crawford_double", "Game 2"),
]


def test_each_refusal_says_what_to_change_and_stores_nothing(api):
    api.players("Ola Hansen", "Ola Hansen")
    log = api.everything("/audit")
    for change, code, words in REFUSED:
        body = {"content": json.dumps(MATCH | change), "headers": {"Content-Type": "application/json"}}
        problem = api.expect(422, "POST", "/matches", **body)
        assert problem["code"] == code, (change, problem)
        assert words in problem["detail"], (change, problem)
    assert api.everything("/matches") == []
    assert api.everything("/audit") == log


def test_all_faults_come_at_once(api):
    errors = api.match("Nobody", 2, "1960-01-01", 0, status=422)["errors"]
    assert {each["field"] for each in errors} == {"winner", "played_on", "length"}


def test_today_is_the_date_in_oslo(api):
    today = datetime.now(ZoneInfo("Europe/Oslo")).date()
    assert api.match(1, 2, today)["played_on"] == str(today)
    assert api.match(1, 2, today + timedelta(2), status=422)["code"] == "future_date"


def test_a_day_is_rated_by_time_to_the_second_and_no_time_comes_first(api):
    for at in ("19:30:40", "19:30:10", "00:00", None):
        api.match(1, 2, played_at=at)
    assert [api.get(f"/matches/{n}")["winner"]["experience"] for n in (1, 2, 3, 4)] == [3, 2, 1, 0]


def test_a_doubtful_match_is_stored_with_a_warning(api):
    assert codes(api.match(1, 2, winner_score=11, loser_score=3)["warnings"]) == ["unusual_score"]


@pytest.mark.parametrize("facts", [{"outcome": "walkover"}, {"rated": False}])
def test_an_unrated_match_counts_for_nothing(api, facts):
    assert api.match(1, 2, **facts)["winner"]["change"] is None
    assert api.standings() == {}
    assert api.everything("/players/1/history") == []


def test_a_retry_counts_once(api):
    key = {"Idempotency-Key": "evening-1"}
    first, second = (api.expect(201, "POST", "/matches", json=MATCH, headers=key) for _ in range(2))
    assert first == second
    other = api.expect(422, "POST", "/matches", json=MATCH | {"length": 5}, headers=key)
    assert other["code"] == "idempotency_key_reused"
    assert api.user("secretary").expect(201, "POST", "/matches?rematch=true", json=MATCH, headers=key)["id"] == 2


def test_each_change_keeps_who_when_why_before_and_after(api):
    api.match(1, 2, "2025-03-05")
    assert api.match(2, 1)["rerated"] == 1
    assert api.patch("/matches/2", length=5, reason="It was to 5")["rerated"] == 1
    assert api.delete("/matches/2")["voided"]
    assert not api.post("/matches/2/restore", 200, reason="It was right")["voided"]
    restored, voided, corrected, recorded = api.everything("/matches/2/changes")
    assert recorded["action"] == "record"
    assert recorded["before"] is None
    assert recorded["after"]["length"] == 7
    assert corrected["by"] == "chief"
    assert corrected["reason"] == "It was to 5"
    assert corrected["before"]["length"] == 7
    assert corrected["after"]["length"] == 5
    assert voided["after"]["voided"] is True
    assert restored["after"]["voided"] is False
    assert (
        datetime.fromisoformat(recorded["at"]) <= datetime.fromisoformat(restored["at"]) <= datetime.now().astimezone()
    )


def test_a_change_needs_a_reason(api):
    api.match(1, 2)
    assert api.expect(422, "PATCH", "/matches/1", json={"length": 5})["errors"][0]["field"] == "reason"
    assert api.expect(422, "DELETE", "/matches/1")["errors"][0]["field"] == "reason"


def test_a_stale_edit_is_refused(api):
    tag = {"If-Match": api.send("POST", "/matches", json=MATCH).headers["etag"]}
    api.expect(200, "PATCH", "/matches/1", json={"length": 5, "reason": "First"}, headers=tag)
    api.expect(412, "PATCH", "/matches/1", json={"length": 9, "reason": "Second"}, headers=tag)
    assert api.get("/matches/1")["length"] == 5


def test_a_scoresheet_gives_the_score_and_is_checked_again_on_a_correction(api):
    match = api.match(1, 2, games=SHEET)
    assert match["winner_score"] == 7
    assert match["loser_score"] == 3
    assert match["games"] == SHEET
    assert api.patch("/matches/1", 422, length=5)["errors"][0]["game"] == 3
    assert api.patch("/matches/1", round="finale")["games"] == SHEET
    assert api.patch("/matches/1", games=SHEET[1:])["loser_score"] == 0


def test_a_new_winner_needs_the_score_and_the_games_again(api):
    api.match(1, 2, games=SHEET)
    assert api.patch("/matches/1", 422, winner=2, loser=1)["code"] == "winner_changed"
    cleared = dict.fromkeys(("games", "winner_score", "loser_score"))
    assert api.patch("/matches/1", winner=2, loser=1, **cleared)["winner"]["id"] == 2


def test_a_scoresheet_is_added_up_from_its_start_score(api):
    start = {"winner": 6, "loser": 5}
    match = api.match(1, 2, start_score=start, games=[{"won_by": "winner", "cube": 2, "kind": "single"}])
    assert match["winner_score"] == 8
    assert match["loser_score"] == 5
    assert match["start_score"] == start
    swapped = {"winner": 2, "loser": 1, "games": match["games"]}
    assert api.patch("/matches/1", 422, **swapped)["errors"][0]["field"] == "start_score"


def test_an_opening_balance_holds_from_the_start_of_its_day(api):
    (veteran,) = api.players("Veteran", opening={"rating": 1650, "matches": 50, "date": "2025-01-01"})
    assert api.match(veteran, 2, "2024-12-31")["winner"]["rating_before"] == 1500
    assert round(api.match(veteran, 1, "2025-01-01", 9)["winner"]["change"], 1) == 7.9  # As Norpunkt printed it.
    late = {"rating": 1500, "matches": 1, "date": "2025-02-01"}
    assert api.patch("/players/1", opening=late)["rating"] == 1500


LABEL_VALUES = {"text": "Blåsalen", "whole": 12, "flag": True}
EVERY_FIELD = {
    "played_on": "2025-03-01",
    "played_at": "19:30",
    "length": 3,
    "winner_score": 3,
    "loser_score": 1,
    "outcome": "played",
    "rated": False,
    "event_id": 1,
    "external_id": "row 1",
    **{each.name: LABEL_VALUES[each.kind] for each in LABELS},
    "games": [{"won_by": "winner", "points": 1}, {"won_by": "winner", "points": 2}],
    "start_score": {"winner": 0, "loser": 1},
}


def test_every_field_that_can_be_sent_comes_back_and_is_logged(api):
    """A correction of a field that the log lacked would be taken for no change at all."""
    sendable = api.http.get("/openapi.json").json()["components"]["schemas"]["MatchReport"]["properties"]
    assert sendable.keys() == {*EVERY_FIELD, "winner", "loser"} <= FIELDS.keys()
    api.players("Anne", "Brit")
    api.post("/events", name="NM", starts_on="2025-03-01")
    api.post("/matches", winner=1, loser=2, **EVERY_FIELD)
    for shown in (api.get("/matches/1"), api.get("/matches/1/changes")["items"][0]["after"]):
        assert {name: shown.get(name) for name in EVERY_FIELD} == EVERY_FIELD


def test_24_00_is_no_time_of_day_on_any_python(lite):
    assert lite.match(*lite.players("Anne", "Brit"), status=422, played_at="24:00")["code"] == "invalid_time"


@pytest.mark.parametrize("label", LABELS, ids=lambda each: each.name)
def test_every_label_reaches_the_api_the_search_the_export_and_the_imports(label, api, another):
    value = LABEL_VALUES[label.kind]
    assert api.match(1, 2, **{label.name: value})[label.name] == value
    assert len(api.get("/matches", q="blåsal")["items"]) == (label.kind == "text")
    for path, query in (("/exports/matches.csv", {}), ("/exports/matches.csv", {"lang": "nb"}), ("/matches", {})):
        with another("sqlite") as other:
            other.load(api.download(path, **query).content)
            assert other.get("/matches/1")[label.name] == value
