"""`If-Match`, `If-None-Match` and the other conditional headers. The expected statuses are those of RFC 9110."""

import re

import pytest

from tests.support.every_request import ROUTES, User, federation  # noqa: F401  A request that succeeds, for every write.
from tests.support.inspecting import all_rows
from tests.support.match_files import SHORT_MATCH

CHANGES = {
    "/players/1": ({"name": "Anne Li"}, {"member_number": "7"}),
    "/users/2": ({"disabled": True}, {"role": "admin"}),
    "/events/1": ({"name": "NM"}, {"ends_on": "2025-03-02"}),
    "/clubs/1": ({"name": "Oslo BK"}, {"name": "Oslo Nord"}),
}


@pytest.mark.parametrize("path", CHANGES)
def test_a_change_is_made_only_to_the_version_that_was_read(lite, path):
    lite.players("Anne")
    lite.user("editor", lite.post("/clubs", name="Oslo")["id"])
    lite.post("/events", name="Cup", starts_on="2025-03-01")
    first, second = CHANGES[path]
    read = lite.send("GET", path).headers["etag"]
    written = lite.send("PATCH", path, json=first, headers={"If-Match": read}).headers["etag"]
    assert read != written == lite.send("GET", path).headers["etag"]
    for headers, status in (({"If-Match": read}, 412), ({"If-None-Match": "*"}, 412), ({"If-Match": "*"}, 200)):
        lite.expect(status, "PATCH", path, json=second, headers=headers)


def test_a_star_matches_any_list(lite):
    assert lite.send("GET", "/ranking", headers={"If-None-Match": "*"}).status_code == 304


def test_every_write_heeds_the_etag_of_its_thing_and_of_its_own_address(federation):  # noqa: F811
    paths = federation.http.get("/openapi.json").json()["paths"]
    operations = {
        (method.upper(), without_id_names(path)): each
        for path, methods in paths.items()
        for method, each in methods.items()
    }
    user = User(federation, "admin")
    heeding = set()
    user.api.expect(200, "PATCH", f"/users/{user.api.get('/me')['id']}", json={"player_id": 1})
    for route, (_, status, _, sent) in ROUTES.items():
        method, template = route.split()
        path = user.path(template)
        stored = all_rows(federation.archive)
        thing = re.sub(r"(/\d+)/.*", r"\1", path)
        reads = [user.api.send("GET", each) for each in ({path, thing} if "{" in template else {path})]
        # A preview is not the thing at its address, and the list of backups changes with their age.
        reads = [each for each in reads if not each.url.path.endswith(("/anonymise", "/backups"))]
        tags = [each.headers["etag"] for each in reads if "etag" in each.headers]
        for refused in ({"If-Match": '"0-0"'}, *({"If-None-Match": each} for each in tags)):
            assert user.api.expect(412, method, path, headers=refused, **sent)["code"] == "stale_edit", route
        assert all_rows(federation.archive) == stored, route
        answer = user.api.send(method, path, headers={"If-Match": tags[0] if tags else "*"}, **sent)
        assert answer.status_code == status, (route, answer.text)
        heeding.add((method, without_id_names(template)))
    assert {each for each in operations if each[0] != "GET"} - heeding == {
        ("POST", "/transcripts/check"),
        ("POST", "/password-resets"),
    }
    for method, path in (each for each in heeding if "{}" in each[1]):
        assert "412" in operations[method, path]["responses"]
        assert "If-Match" in [each["name"] for each in operations[method, path]["parameters"]]


def without_id_names(path):
    """Return a route's path without the API's prefix, and with {} for each id."""
    return re.sub(r"{\w+}", "{}", path.removeprefix("/api/v1"))


def tag_of(client, path):
    """Return the ETag that a GET of the path gives."""
    return client.download(path).headers["etag"]


@pytest.mark.parametrize(
    ("things", "new"),
    [
        ("/events", {"starts_on": "2025-03-01"}),
        ("/clubs", {}),
        ("/series", {"since": "2025-01-01", "until": "2025-12-31", "rule": {"win": 1}}),
    ],
)
def test_a_thing_that_was_renamed_since_it_was_read_is_not_removed(api, things, new):
    path = f"{things}/{api.post(things, name='Spare', **new)['id']}"
    read = tag_of(api, path)
    api.expect(200, "PATCH", path, json={"name": "Needed"})
    api.expect(412, "DELETE", f"{path}?reason=Unused", headers={"If-Match": read})
    api.expect(200, "DELETE", f"{path}?reason=Unused", headers={"If-Match": tag_of(api, path)})
    api.expect(404, "DELETE", f"{path}?reason=Unused", headers={"If-Match": read})


@pytest.mark.parametrize(
    ("what", "read_at", "first", "second"),
    [
        ("placings", "results", {"placings": [{"place": 1, "player": 2}]}, {"placings": [{"place": 1, "player": 1}]}),
        ("stages", "results", {"stages": [{"form": "table"}]}, {"stages": [{"form": "knockout"}]}),
        ("title", "results", {"title": "Mester"}, {"title": "Vinner"}),
        ("entrants", "entrants", {"players": [1]}, {"players": [2]}),
    ],
)
def test_of_two_hosts_who_read_the_same_the_second_is_refused(api, what, read_at, first, second):
    api.post("/events", name="Cup", starts_on="2025-03-01")
    api.match(*api.players("Anne", "Brit"), event_id=1)
    read = {"If-Match": tag_of(api, f"/events/1/{read_at}")}
    api.expect(200, "PUT", f"/events/1/{what}", json=first, headers=read)
    api.expect(412, "PUT", f"/events/1/{what}", json=second, headers=read)
    read = {"If-Match": tag_of(api, "/events/1")}
    api.patch("/events/1", name="NM")
    api.expect(412, "PUT", f"/events/1/{what}", json=second, headers=read)


LONG_AGO, FAR_AHEAD = "Sun, 06 Nov 1994 08:49:37 GMT", "Fri, 31 Dec 2100 23:59:59 GMT"


@pytest.mark.parametrize(
    ("headers", "on_get", "on_patch"),
    [
        ([("If-Match", "TAG")], 200, 200),
        ([("If-Match", '"other", TAG')], 200, 200),
        ([("If-Match", '"other"'), ("If-Match", "TAG")], 200, 200),
        ([("If-Match", "*")], 200, 200),
        ([("If-Match", '"other"')], 412, 412),
        ([("If-Match", "W/TAG")], 412, 412),
        ([("If-Match", "")], 412, 412),
        ([("If-None-Match", "TAG")], 304, 412),
        ([("If-None-Match", "W/TAG")], 304, 412),
        ([("If-None-Match", '"other"'), ("If-None-Match", "TAG")], 304, 412),
        ([("If-None-Match", "*")], 304, 412),
        ([("If-None-Match", '"other"')], 200, 200),
        ([("If-Match", "TAG"), ("If-None-Match", "TAG")], 304, 412),
        ([("If-Match", '"other"'), ("If-None-Match", "TAG")], 412, 412),
        ([("If-Unmodified-Since", LONG_AGO)], 200, 200),
        ([("If-Modified-Since", FAR_AHEAD)], 200, 200),
        ([("If-Range", '"other"'), ("Range", "bytes=0-1")], 200, 200),
    ],
    ids=str,
)
def test_a_conditional_header_gives_the_status_that_the_rfc_prescribes(lite, headers, on_get, on_patch):
    lite.players("Anne")
    tag = tag_of(lite, "/players/1")
    sent = [("Authorization", f"Bearer {lite.token}"), *((name, value.replace("TAG", tag)) for name, value in headers)]
    assert lite.http.get("/api/v1/players/1", headers=sent).status_code == on_get
    assert lite.http.patch("/api/v1/players/1", headers=sent, json={"name": "Anne Li"}).status_code == on_patch
    assert lite.get("/players/1")["name"] == ("Anne Li" if on_patch == 200 else "Anne")


def test_a_list_that_is_served_from_memory_heeds_if_match(lite):
    tag = tag_of(lite, "/ranking")
    assert lite.send("GET", "/ranking", headers={"If-Match": tag}).status_code == 200
    assert lite.send("GET", "/ranking", headers={"If-Match": '"other"'}).status_code == 412


def test_the_wrong_club_goes_before_a_stale_tag_and_that_before_a_fault(lite):
    lite.match(*lite.players("Anne", "Brit"))
    stranger = lite.user("secretary", lite.post("/clubs", name="Oslo")["id"])
    sent = {"json": {"loser": 1, "reason": "Why"}, "headers": {"If-Match": '"0-0"'}}
    assert stranger.send("PATCH", "/matches/1", **sent).status_code == 403
    assert lite.send("PATCH", "/matches/1", **sent).status_code == 412


def test_a_star_attaches_a_transcript_only_where_there_is_none(lite):
    lite.match(*lite.players("Kari Nordmann", "Bjørn Ås"), length=3)
    sent = {"files": {"file": ("a.mat", SHORT_MATCH.encode())}, "headers": {"If-None-Match": "*"}}
    assert [lite.send("PUT", "/matches/1/transcript", **sent).status_code for _ in range(2)] == [200, 412]


def test_a_retry_gets_its_first_answer_though_that_has_outdated_its_tag(lite):
    lite.post("/series", name="Year", since="2025-01-01", until="2025-12-31", rule={"win": 1})
    headers = {"If-Match": tag_of(lite, "/series/1"), "Idempotency-Key": "one"}
    assert [lite.send("POST", "/series/1/close", headers=headers).status_code for _ in range(2)] == [200, 200]
