"""A request that is sent again with the same `Idempotency-Key` counts once, and gets its first answer."""

import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from threading import Barrier
from typing import NamedTuple

import pytest

from app.db import tables
from app.services.core import retries
from app.services.core.actors import OPERATOR
from app.services.imports import reading
from tests.support.client import YESTERDAY, Api, asked
from tests.support.inspecting import all_rows, everything_stored
from tests.support.match_files import SHORT_MATCH

KEY = {"Idempotency-Key": "one"}
MATCH = {"played_on": "2025-03-02", "winner": 1, "loser": 2, "length": 5}
REPORT = MATCH | {"played_on": str(YESTERDAY)}
SHEET = "date,winner,loser,length\n2025-04-01,Kari Nordmann,Bjørn Ås,5\n"
SERIES = {"name": "Year", "since": "2025-01-01", "until": "2025-12-31", "rule": {"win": 1}}
DATED = {"date": "2025-03-01", "reason": "Why"}


def upload(content, **query):
    """Return the options for a request that uploads this text."""
    return {"files": {"file": ("upload", content.encode())}, "params": query}


def bodies(body, **other):
    """Return two requests: one with this JSON, and one with some fields changed."""
    return {"json": body}, {"json": body | other}


def sheets(content, **query):
    """Return two uploads that differ by an empty line."""
    return upload(content, **query), upload(content + "\n", **query)


CREATING = {
    "/clubs": bodies({"name": "Bergen"}, name="Bodø"),
    "/players": bodies({"name": "Cato"}, name="Dina"),
    "/events": bodies({"name": "Cup", "starts_on": "2025-03-01"}, name="NM"),
    "/events/{event_id}/copy": bodies({"starts_on": "2025-03-08"}, starts_on="2025-03-15"),
    "/events/{event_id}/draw": ({}, None),
    "/events/{event_id}/schedule": bodies({"home_and_away": True}, home_and_away=False),
    "/series": bodies(SERIES, name="Spring"),
    "/series/{series_id}/points": bodies({"player": 1, "points": 1, "date": "2025-02-01", "reason": "Host"}, points=2),
    "/series/{series_id}/points/sheet": sheets("name,points\nKari Nordmann,2", **DATED),
    "/matches": bodies(MATCH, length=3),
    "/matches/batch": bodies({"matches": [MATCH]}, matches=[MATCH, MATCH]),
    "/matches/{match_id}/disputes": bodies({"reason": "Wrong"}, reason="Very wrong"),
    "/submissions": bodies(REPORT, length=3),
    "/imports": sheets(SHEET),
    "/transcripts": sheets(SHORT_MATCH, played_on="2025-05-01"),
    "/editions": bodies({"title": "One", "as_of": "2025-06-30", "official": False}, title="Two"),
    "/regulations": bodies({"since": "2025-01-01", "scale": 800, "reason": "Why"}, scale=900),
    "/reconciliations": sheets("name,rating\nKari Nordmann,1510", as_of="2025-03-01", adopt=True, reason="Why"),
    "/players/{player_id}/checkpoints": bodies(DATED | {"date": "2025-04-01", "rating": 1600, "matches": 5}, matches=6),
    "/players/{player_id}/invitation": ({}, None),
    "/backups": ({}, None),
    "/users": bodies({"name": "new", "role": "editor"}, name="newer"),
    "/users/{user_id}/password-link": ({}, None),
    "/users/{user_id}/tokens": ({}, None),
}
"""For each POST that creates: a request, and one with other content."""


def fill(api):
    """Add a club, two players, a match, a series, a cup and a league. The admin is player 1, for every route."""
    api.post("/clubs", name="Oslo")
    api.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    api.players("Kari Nordmann", "Bjørn Ås", club_id=1)
    api.expect(200, "PATCH", "/users/1", json={"player_id": 1})
    api.match(1, 2, "2025-02-01")
    api.post("/series", **SERIES)
    api.post("/events", name="Spring cup", starts_on="2025-01-10")
    api.expect(200, "PUT", "/events/1/stages", json={"stages": [{"form": "knockout"}]})
    api.expect(200, "PUT", "/events/1/entrants", json={"players": [1, 2]})
    api.post("/events", name="League", starts_on="2025-01-10")
    teams = [{"name": "Nord", "players": [1]}, {"name": "Sør", "players": [2]}]
    api.expect(200, "PUT", "/events/2/teams", json={"teams": teams})
    return api


@pytest.fixture
def club(api):
    return fill(api)


@pytest.fixture
def lite_club(lite):
    return fill(lite)


def address(template):
    """Return the path with 1 for each id. Only a schedule is for event 2, the league."""
    template = template.replace("{event_id}/schedule", "2/schedule")
    return "/".join("1" if part.startswith("{") else part for part in template.split("/"))


class Answer(NamedTuple):
    """All of an answer that a retry must get again."""

    status: int
    body: bytes
    location: str | None
    etag: str | None


def post(client, path, **sent):
    """Send a POST with the key, and return its answer."""
    answer = client.send("POST", path, headers=KEY, **sent)
    return Answer(answer.status_code, answer.content, answer.headers.get("location"), answer.headers.get("etag"))


def test_every_post_that_needs_a_token_takes_a_key_and_each_that_creates_is_tested(lite):
    paths = lite.http.get("/openapi.json").json()["paths"]
    posts = {path.removeprefix("/api/v1"): methods["post"] for path, methods in paths.items() if "post" in methods}
    assert {path for path, each in posts.items() if "201" in each["responses"]} == CREATING.keys()
    keyed = {path for path in posts for each in posts[path].get("parameters", ()) if each["name"] == "Idempotency-Key"}
    assert posts.keys() - keyed == {"/transcripts/check", "/password-resets"}


@pytest.mark.parametrize("template", CREATING)
def test_a_retry_gets_the_first_answer_and_stores_nothing(club, template):
    path = address(template)
    sent, other = CREATING[template]
    first = post(club, path, **sent)
    assert first.status == 201, first
    club.patch("/players/1", name="Kari Hansen")
    club.patch("/matches/1", length=9)
    stored = all_rows(club.archive)
    assert post(club, path, **sent) == first
    if other:
        assert club.expect(422, "POST", path, headers=KEY, **other)["code"] == "idempotency_key_reused"
    assert all_rows(club.archive) == stored


def test_a_retry_gets_the_match_as_it_was_before_its_correction(club):
    first = post(club, "/matches", json=MATCH)
    assert first.location == "/api/v1/matches/2"
    assert first.etag == club.send("GET", "/matches/2").headers["etag"]
    club.patch("/matches/2", winner=2, loser=1)
    assert post(club, "/matches", json=MATCH) == first
    assert club.get("/matches/2")["winner"]["id"] == 2


def test_a_post_that_answers_200_counts_once_too(lite_club):
    closed = post(lite_club, "/series/1/close")
    lite_club.post("/series/1/reopen", 200, reason="Too early")
    reopened = lite_club.get("/series/1")
    assert closed.status == 200
    assert post(lite_club, "/series/1/close") == closed
    assert lite_club.get("/series/1") == reopened


def test_the_order_of_fields_and_a_default_spelled_out_are_the_same_content(lite_club):
    first = post(lite_club, "/matches", json=MATCH)
    assert post(lite_club, "/matches", json=dict(reversed(MATCH.items())) | {"rated": True}) == first


def test_another_id_in_the_address_and_another_option_for_a_file_are_other_content(lite_club):
    assert [post(lite_club, "/imports", **upload(SHEET, event=each)).status for each in ("NM", "Cup")] == [201, 422]
    checkpoint = CREATING["/players/{player_id}/checkpoints"][0]
    assert [post(lite_club, f"/players/{each}/checkpoints", **checkpoint).status for each in (1, 2)] == [201, 422]


def test_a_key_belongs_to_one_user_on_one_route(lite_club):
    post(lite_club, "/players", json={"name": "Cato"})
    assert post(lite_club.user("secretary", 1), "/players", json={"name": "Cato"}).location == "/api/v1/players/4"
    assert post(lite_club, "/clubs", json={"name": "Cato"}).location == "/api/v1/clubs/2"


def test_a_question_uses_up_no_key_and_a_later_retry_need_not_answer_it(club):
    club.user("secretary", 1).post("/matches", **MATCH)
    assert asked(club.expect(409, "POST", "/matches", json=MATCH, headers=KEY)) == ["already_stored"]
    answered = post(club, "/matches?rematch=true", json=MATCH)
    assert answered.status == 201
    assert post(club, "/matches", json=MATCH) == answered
    assert len(club.everything("/matches")) == 3


@pytest.mark.parametrize("path", ["/imports", "/regulations", "/reconciliations", "/series/1/points/sheet"])
def test_a_dry_run_neither_keeps_a_key_nor_reads_one(lite_club, path):
    sent = next(each[0] for template, each in CREATING.items() if address(template) == path)
    dry = sent | {"params": sent.get("params", {}) | {"dry_run": True}}
    assert post(lite_club, path, **dry).status == 200
    assert all_rows(lite_club.archive)["retries"] == []
    assert post(lite_club, path, **sent).status == 201
    assert post(lite_club, path, **dry).status == lite_club.send("POST", path, **dry).status_code


def test_a_write_is_not_stored_without_its_answer(club, monkeypatch):
    def fail(*_):
        raise RuntimeError("The answer cannot be kept")

    monkeypatch.setattr(retries, "keep_answer", fail)
    stored = all_rows(club.archive)
    assert post(club, "/imports", **upload(SHEET)).status == 500
    assert all_rows(club.archive) == stored


def test_two_tries_that_are_under_way_at_once_count_once(club, monkeypatch):
    both_have_begun = Barrier(2, timeout=30)
    read_file = reading.read_file

    def read_together(*given):
        both_have_begun.wait()
        return read_file(*given)

    monkeypatch.setattr(reading, "read_file", read_together)
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda _: post(club, "/imports", **upload(SHEET, on_overlap="add")), range(2))
    assert one == other
    assert len(club.everything("/imports")) == 1


@pytest.mark.parametrize(
    ("path", "field"),
    [("/users/1/tokens", "token"), ("/users/1/password-link", "url"), ("/players/2/invitation", "url")],
)
def test_a_secret_is_not_stored_in_the_clear_and_goes_only_to_the_token_that_asked(lite_club, path, field):
    first = post(lite_club, path)
    secret = json.loads(first.body)[field].rpartition("/")[2]
    stored = everything_stored(lite_club)
    assert secret not in stored
    assert secret.encode().hex() not in stored
    with_a_new_token = Api(lite_club.http, lite_club.post("/users/1/tokens")["token"])
    assert with_a_new_token.expect(409, "POST", path, headers=KEY)["code"] == "secret_withheld"
    assert post(lite_club, path) == first


def test_anonymising_takes_the_player_out_of_every_first_answer(club):
    club.patch("/players/1", aliases=["Nordlys"], member_number="90417")
    sent = {address(template): each[0] for template, each in CREATING.items()}
    sent["/users"] = {"json": {"name": "kari.nordmann@example.org", "role": "editor"}}
    sent["/matches"] = {"json": MATCH | {"external_id": "Kari Nordmann/1"}}
    sent["/matches/batch"] = {"json": {"matches": [MATCH | {"played_on": "2025-03-20"}]}}
    sent["/matches/1/disputes"] = {"json": {"reason": "I was in hospital"}}
    first = {path: post(club, path, **each) for path, each in sent.items()}
    assert {path: each.status for path, each in first.items()} == dict.fromkeys(sent, 201)
    club.post("/players/1/anonymise", 200, reason="Asked for it")
    stored = everything_stored(club).lower()
    assert [each for each in ("nordmann", "nordlys", "90417", "example.org", "hospital") if each in stored] == []
    del sent["/submissions"], sent["/matches/1/disputes"]  # The admin is no longer a player.
    again = {path: post(club, path, **each) for path, each in sent.items()}
    for path, answer in again.items():
        assert (answer.status, answer.location) == (201, first[path].location), path
    match = json.loads(again["/matches"].body)
    assert (match["winner"]["name"], match["loser"]["name"], match["external_id"]) == ("Anonym 1", "Bjørn Ås", None)
    assert again["/users/1/tokens"] == first["/users/1/tokens"]


def test_anonymising_tells_namesakes_apart_in_first_answers(api):
    def add(number):
        sent = {"name": "Ola Hansen", "member_number": number, "country": "SE"}
        player = api.expect(201, "POST", "/players", json=sent, headers={"Idempotency-Key": number})
        return player["name"], player["member_number"], player["country"]

    assert [add("7"), add("8")] == [("Ola Hansen", "7", "SE"), ("Ola Hansen", "8", "SE")]
    assert api.get("/players/1/anonymise")["texts"] == []
    api.post("/players/1/anonymise", 200, reason="Asked for it")
    assert [add("7"), add("8")] == [("Anonym 1", None, None), ("Ola Hansen", "8", "SE")]


def hashed(text):
    return sha256(text.encode()).hexdigest()


OLD_KEYS = {
    "/matches": ("match", MATCH, {"match_id": 2, "rerated": 0}),
    "/transcripts": ("match", {}, {"match_id": 2, "rerated": 0}),
    "/matches/batch": ("batch", {"matches": [MATCH]}, {"ids": [2], "rerated": 0}),
    "/submissions": ("submission", REPORT, {"id": 1}),
    "/imports": ("import", {"file": hashed(SHEET)}, {"id": 1}),
}
"""The kind, the content and the answer, as release 2.0.0 stored them."""


@pytest.mark.parametrize("path", OLD_KEYS)
def test_a_key_that_release_2_stored_counts_once(club, path):
    kind, content, facts = OLD_KEYS[path]
    sent, other = CREATING[path]
    made = club.send("POST", path, **sent)
    row = {"kind": kind, "digest": hashed("1:one"), "fingerprint": hashed(json.dumps(content, sort_keys=True))}
    with club.archive.writing(OPERATOR) as tx:
        tx.db.execute(tables.retries.insert(), row | {"answer": facts | {"warnings": []}})
    stored = all_rows(club.archive)
    status, body, location, _ = post(club, path, **sent)
    assert (status, json.loads(body), location) == (201, made.json(), made.headers.get("location"))
    assert club.expect(422, "POST", path, headers=KEY, **other)["code"] == "idempotency_key_reused"
    assert all_rows(club.archive) == stored
