"""Private things stay private: what a visitor, another club and another player can read."""

import io
import re

import pytest

from app.formats.jellyfish import rewrite_plays_only
from app.formats.transcripts import read_transcript, report_on
from tests.support import sample
from tests.support.client import YESTERDAY, Api, codes
from tests.support.evenings import SEEDED, Night
from tests.support.match_files import short_match_with
from tests.support.site import Visitor, text_of
from tests.support.walking import addresses, readable

MARK = "hush"
WITH_HEADERS = f'Sent by {MARK}\n; [Transcriber "{MARK}@example.org"]\n' + short_match_with("43: 13/9 13/10").replace(
    " Game 2", f"; Call {MARK} on 99 88 77 66\n Game 2"
).replace("Kari Nordmann", f"{MARK}er")


def officer(api, role, club_id=None, **more):
    made = api.post(
        "/users", name=f"{MARK}{len(api.everything('/users'))}@example.org", role=role, club_id=club_id, **more
    )
    return Api(api.http, api.post(f"/users/{made['id']}/tokens")["token"], api.archive)


@pytest.fixture
def marked(api):
    """The sample archive, and then every private text that can be written, each with the mark."""
    sample.fill(api)
    admin, secretary, why = officer(api, "admin"), officer(api, "secretary", 1), {"reason": f"{MARK}: in hospital"}
    player = officer(api, "player", player_id=3)
    api.patch("/players/3", club_id=1, **why)

    def delete(path):
        admin.expect(200, "DELETE", path, params=why)

    match = secretary.upload("/transcripts", WITH_HEADERS, left="1", played_on="2025-04-01")["id"]
    secretary.patch(f"/matches/{match}", round="1", **why)
    delete(f"/matches/{match}")
    admin.post(f"/matches/{match}/restore", 200, **why)
    secretary.match(4, 3, event_id=1, **{"class": "Mellomklassen"})
    dispute = player.post(f"/matches/{match + 1}/disputes", **why)["id"]
    secretary.post(f"/disputes/{dispute}/answer", 200, answer=MARK)
    secretary.post(f"/submissions/{player.submit(3, 1, round=MARK)['id']}/reject", 200, **why)
    secretary.post(f"/submissions/{player.submit(3, 1)['id']}/confirm", 200)
    player.submit(3, 4, round=MARK)
    sheet = {"file": (f"{MARK}.csv", f"date,winner,loser,length,{MARK}\n2025-05-01,kn,{MARK}ie,5,x".encode())}
    delete(f"/imports/{admin.expect(201, 'POST', '/imports', files=sheet, params={'player': f'{MARK}ie=3'})['id']}")
    admin.patch("/events/1", name="NM", **why)
    admin.expect(200, "PUT", "/events/1/placings", json={"class": "Lag", "placings": [{"place": 1, "player": 1}]} | why)
    admin.post("/series/1/reopen", 200, **why)
    delete("/series/2/points/2")
    delete("/editions/1")
    for things, twin in (("players", {}), ("clubs", {}), ("events", {"starts_on": "2025-03-01"})):
        admin.post(f"/{things}/1/merge", 200, duplicate_id=admin.post(f"/{things}", name="Twin", **twin)["id"], **why)
    admin.post("/players/6/anonymise", 200, **why)
    return api


def test_no_public_route_or_page_shows_a_private_text(marked, kind):
    def leaks(get, formats):
        answers = {address: get(address) for address in addresses(marked, formats=formats)}
        assert sum(each.status_code == 200 for each in answers.values()) > 150
        return {
            address
            for address, each in answers.items()
            if re.search(f"{MARK}|was outside the class", readable(each.content))
        }

    assert leaks(Visitor(marked).http.get, ("csv", "xlsx", "pdf") if kind == "sqlite" else ()) == set()
    to_an_admin = leaks(lambda path: marked.send("GET", f"http://testserver{path}"), ())
    assert {"/api/v1/matches/8/changes", "/api/v1/matches/8/transcript", "/api/v1/events/1/results"} <= to_an_admin


def test_another_clubs_secretary_and_an_editor_see_none_of_it(marked):
    for user in (marked.user("secretary", 2), marked.user("editor")):
        browser = Visitor(marked).as_user(marked, user.get("/me")["id"])
        for path in ("/matches/8", "/matches/8/transcript", "/matches/9", "/events/1", "/players/3", "/inbox"):
            assert not re.search(f"{MARK}|ligible for the", browser.get(path).text), path
        assert "not_eligible" not in codes(user.get("/events/1/results")["findings"])


@pytest.fixture
def oslo(api):
    api.load("name,club\nKari Nordmann,Oslo\nBjørn Ås,Oslo\nCato Vik,Bergen\n")
    return officer(api, "secretary", 1)


def test_a_reason_is_for_the_officers_and_for_those_who_were_in_the_match(api, oslo):
    kari, bjorn, cato = (api.user("player", player_id=n) for n in (1, 2, 3))
    oslo.match(1, 2)
    oslo.patch("/matches/1", loser=3, reason="Bjørn was in hospital")
    api.patch("/matches/1", length=9, reason="To nine")

    def log(reader):
        return [(each["by"], each["reason"]) for each in reader.everything("/matches/1/changes")][:2]

    assert log(Api(api.http)) == [("the federation", None), ("Oslo", None)]
    assert log(kari) == [("the federation", "To nine"), ("Oslo", "Bjørn was in hospital")]
    assert log(bjorn) == [("the federation", None), ("Oslo", "Bjørn was in hospital")]
    assert log(cato) == [("the federation", "To nine"), ("Oslo", None)]
    assert log(oslo) == [("chief", "To nine"), ("hush1@example.org", "Bjørn was in hospital")]
    assert "hospital" not in cato.download("/me/data").text
    api.expect(200, "PATCH", "/users/2", json={"club_id": 2})
    assert "Oslo Loser: Bjørn Ås → Cato Vik" in text_of(Visitor(api).get("/matches/1")), "It was that club's change."


def test_a_players_download_has_only_the_reasons_that_the_player_may_see(api, oslo):
    kari = api.user("player", player_id=1)
    oslo.match(1, 2)
    api.patch("/matches/1", length=9, reason="To nine")
    api.patch("/players/1", country="SE", reason=f"{MARK}: has fled the country")
    api.post("/players/1/checkpoints", date="2025-06-01", rating=1400, matches=30, reason=f"{MARK}: cheated")
    api.post("/players/1/merge", 200, duplicate_id=api.players("K. N.")[0], reason=f"{MARK}: gave a false name")
    data = kari.get("/me/data")
    assert MARK not in str(data)
    assert [each["reason"] for each in data["audit"] if each["reason"]] == ["To nine"]
    assert "SE" in [each["after"].get("country") for each in data["audit"] if each["subject"] == "player"]
    assert sum(MARK in (each["reason"] or "") for each in api.everything("/audit")) == 4


def test_a_players_download_does_not_say_which_officer_acted(api, oslo):
    oslo.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    kari = api.user("player", player_id=1)
    oslo.post(f"/submissions/{kari.submit(1, 2)['id']}/confirm", 200)
    oslo.match(1, 3)
    data, own_id = kari.get("/me/data"), kari.get("/me")["id"]
    assert [(each["user_id"], each["settled_by"]) for each in data["submissions"]] == [(own_id, None)]
    assert data["matches"][1]["reporter_id"] is None
    assert {each["user_id"] for each in data["audit"]} == {None, own_id}


def test_a_players_download_does_not_hold_the_hosts_exception(api, oslo):
    event = oslo.post("/events", name="Cup", starts_on="2025-03-01", club_id=1)["id"]
    api.patch("/players/1", opening={"rating": 1800, "matches": 200, "date": "2025-01-01"})
    oslo.match(1, 2, event_id=event, **{"class": "Mellomklassen"})
    oslo.post(f"/events/{event}/exceptions", 200, player_id=1)
    assert "exception" not in api.user("player", player_id=1).download("/me/data").text


def test_a_players_download_has_their_own_pairings_and_sign_ups_and_nobody_elses(api):
    night = Night(api, 4, SEEDED)
    ada, bo = (api.user("player", player_id=night.ids[name]) for name in ("Ada", "Bo"))
    for player in (ada, bo):
        player.expect(200, "PUT", f"{night.path}/sign-up")
    night.draw()
    data = ada.get("/me/data")
    assert [{each["first_id"], each["second_id"]} for each in data["pairings"]] == [{1, 4}]
    assert [(each["event_id"], each["player_id"]) for each in data["sign_ups"]] == [(night.id, 1)]
    assert [each["action"] for each in data["audit"]].count("sign_up") == 1


def test_a_player_is_not_told_an_officers_sign_in_name(api, oslo):
    oslo.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    kari = api.user("player", player_id=1)
    oslo.post(f"/submissions/{kari.submit(1, 2)['id']}/confirm", 200)
    assert [user.get("/submissions/1")["settled_by"] for user in (kari, oslo)] == ["Oslo", "hush1@example.org"]


def test_the_public_transcript_has_the_matchs_own_facts_and_officers_get_the_original(api, oslo):
    event = oslo.post("/events", name='The "Cup"', starts_on="2025-04-01")["id"]
    oslo.upload("/transcripts", WITH_HEADERS, left="1", played_on="2025-04-01", event_id=event)
    oslo.patch("/matches/1", loser=3)
    public = Api(api.http).download("/matches/1/transcript").text
    assert public.startswith(
        '; [Event "The "Cup""]\n; [Player 1 "Kari Nordmann"]\n; [Player 2 "Cato Vik"]\n'
        '; [EventDate "2025.04.01"]\n\n3 point'
    )
    report = api.upload("/transcripts/check", public, 200)
    assert report["players"] == ["Kari Nordmann", "Cato Vik"]
    assert report["score"] == [3, 1]
    assert report["findings"] == []
    assert oslo.download("/matches/1/transcript").text == WITH_HEADERS
    assert Visitor(api).as_user(api, 2).get("/matches/1/transcript").text == WITH_HEADERS
    assert Api(api.http, "nbf_revoked").get("/matches/1/transcript", 401)["code"] == "invalid_token"


def test_every_real_transcript_keeps_its_plays_and_its_findings(shared):
    files = [each for each in (shared / "transcripts").iterdir() if each.suffix in (".mat", ".txt")]
    assert len(files) == 40
    for file in files:
        content = file.read_bytes()
        original, public = (
            read_transcript(io.BytesIO(x)) for x in (content, rewrite_plays_only(content, ("Å", "B"), None))
        )
        assert (public.rolls, public.checked.results) == (original.rolls, original.checked.results), file.name
        assert report_on(public).score == report_on(original).score, file.name
        assert [each.code for each in public.checked.findings] == [each.code for each in original.checked.findings]


def test_a_marked_play_loses_the_names_in_its_brackets():
    marked = short_match_with(f"52: Illegal play (3;0;{MARK} (no. 4711);4711;1;-2;)")
    assert "52: Illegal play (3;0;;;1;-2;)" in rewrite_plays_only(marked.encode(), ("A", "B"), None).decode()


def test_only_the_host_learns_who_was_not_eligible_and_can_mark_an_exception(api, oslo):
    api.patch("/players/1", opening={"rating": 1800, "matches": 200, "date": "2025-01-01"})
    event, bergen = (
        oslo.post("/events", name="Cup", starts_on=str(YESTERDAY), club_id=1)["id"],
        api.user("secretary", 2),
    )
    in_class = {"day": YESTERDAY, "event_id": event, "class": "Mellomklassen"}
    oslo.expect(200, "PUT", f"/events/{event}/stages", json={"stages": [{"form": "free"}]})
    assert codes(bergen.match(1, 3, **in_class)["warnings"]) == []
    assert codes(oslo.match(1, 2, **in_class)["warnings"]) == ["not_eligible"]
    oslo.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    report = api.user("player", player_id=1).submit(1, 3, length=5, answer="rematch=true", **in_class)["id"]
    assert codes(api.user("player", player_id=3).post(f"/submissions/{report}/confirm", 200)["warnings"]) == []
    assert oslo.post(f"/events/{event}/exceptions", 422, player_id=api.players("Dina")[0])["code"] == "not_an_entrant"
    host = Visitor(api).as_user(api, 2)
    assert "Kari Nordmann exception Take the exception back" in text_of(
        host.post(f"/events/{event}/exceptions", player_id=1)
    )
    assert oslo.get(f"/events/{event}/results")["findings"] == []
    assert oslo.everything("/inbox") == []
    api.post("/players/4/merge", 200, duplicate_id=1, reason="One person")
    assert oslo.everything(f"/events/{event}/exceptions") == [{"player_id": 4, "name": "Dina", "excepted": True}]
    oslo.delete(f"/events/{event}/exceptions/4")
    assert codes(oslo.get(f"/events/{event}/results")["findings"]) == ["not_eligible"]


def test_no_cache_may_keep_an_answer_to_a_token_and_a_public_one_is_asked_for_again(lite):
    lite.match(*lite.players("Anne", "Brit"))
    for path in (
        "/audit",
        "/matches/1/changes",
        "/me",
        "/editions/proof?title=A&as_of=2025-06-30&official=false&format=csv",
    ):
        assert lite.send("GET", path).headers["cache-control"] == "no-store", path
    assert Api(lite.http).download("/matches/1/changes").headers["cache-control"] == "no-cache"


@pytest.mark.parametrize("path", ["/players/1", "/matches/2"])
def test_an_etag_follows_the_body_and_if_match_follows_the_facts(api, path):
    api.match(*api.players("Anne", "Brit"))
    api.match(1, 2, "2025-03-02")
    read = api.download(path).headers["etag"]
    api.patch("/matches/1", length=9)
    assert api.download(path).headers["etag"] != read
    change = {
        "json": {"reason": "Why"} | ({"guest": True} if "players" in path else {"round": "1"}),
        "headers": {"If-Match": read},
    }
    saved = api.send("PATCH", path, **change)
    assert saved.status_code == 200
    assert saved.headers["etag"] == api.download(path).headers["etag"]
    assert api.send("PATCH", path, **change).status_code == 412
    api.post("/players/1/anonymise", 200, reason="Asked")
    assert api.download(path).headers["etag"] != saved.headers["etag"]
