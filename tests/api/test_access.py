import pytest

from tests.support.client import Api
from tests.support.inspecting import everything_stored
from tests.support.match_files import SHORT_MATCH

SECRETARY, EDITOR, ADMIN = {"secretary", "admin"}, {"editor", "admin"}, {"admin"}
WHY, WHY_IN_QUERY = {"json": {"reason": "Why"}}, {"params": {"reason": "Why"}}
RESULTS = {"files": {"file": ("a.csv", "date,winner,loser,length\n2025-04-01,Kari Nordmann,Bjørn Ås,5".encode())}}
TRANSCRIPT = {"files": {"file": ("a.mat", SHORT_MATCH.encode())}}

# In an order in which each succeeds. Every id in a path is 1, and a secretary of the same club made that thing.
ROUTES = {
    "POST /clubs": (ADMIN, {"json": {"name": "Tromsø"}}),
    "PATCH /clubs/{club_id}": (ADMIN, {"json": {"name": "Oslo BK"}}),
    "POST /players": (SECRETARY, {"json": {"name": "A guest"}}),
    "PATCH /players/{player_id}": (SECRETARY, {"json": {"member_number": "1"}}),
    "POST /events": (SECRETARY, {"json": {"name": "Cup", "starts_on": "2025-03-01"}}),
    "PATCH /events/{event_id}": (SECRETARY, {"json": {"name": "NM 2025"}}),
    "POST /matches": (SECRETARY, {"json": {"played_on": "2025-03-01", "winner": 1, "loser": 2, "length": 7}}),
    "PATCH /matches/{match_id}": (SECRETARY, {"json": {"length": 5, "reason": "Why"}}),
    "DELETE /matches/{match_id}": (SECRETARY, WHY_IN_QUERY),
    "POST /matches/{match_id}/restore": (SECRETARY, WHY),
    "POST /imports": (SECRETARY, RESULTS | {"params": {"on_overlap": "add"}}),
    "DELETE /imports/{import_id}": (SECRETARY, WHY_IN_QUERY),
    "POST /transcripts": (SECRETARY, TRANSCRIPT),
    "POST /editions": (EDITOR, {"json": {"title": "Two", "as_of": "2025-06-30", "official": False}}),
    "DELETE /editions/{edition_id}": (EDITOR, WHY_IN_QUERY),
    "POST /players/{player_id}/merge": (ADMIN, {"json": {"duplicate_id": 3, "reason": "Why"}}),
    "POST /players/{player_id}/anonymise": (ADMIN, WHY),
    "POST /users": (ADMIN, {"json": {"name": "new", "role": "admin"}}),
    "PATCH /users/{user_id}": (ADMIN, {"json": {"club_id": 1}}),
    "POST /users/{user_id}/password-link": (ADMIN, {}),
    "POST /users/{user_id}/tokens": (ADMIN, {}),
    "DELETE /tokens/{token_id}": (ADMIN, {}),
}
OWNED = [route for route, (roles, _) in ROUTES.items() if roles is SECRETARY and "{" in route]


def call(client, route):
    method, path = route.split()
    path = "/".join("1" if part.startswith("{") else part for part in path.split("/"))
    return client.send(method, path, **ROUTES[route][1]).status_code


@pytest.fixture
def federation(lite):
    secretary = lite.user("secretary", lite.post("/clubs", name="Oslo")["id"])
    secretary.match(*secretary.players("Kari Nordmann", "Bjørn Ås", "Kari Nordman")[:2])
    secretary.post("/events", name="NM", starts_on="2025-03-01")
    secretary.expect(201, "POST", "/imports", **RESULTS)
    lite.post("/editions", title="One", as_of="2025-03-01", official=False)
    return lite


def test_the_walk_covers_every_writing_route(lite):
    paths = lite.http.get("/openapi.json").json()["paths"]
    writing = {f"{m.upper()} {path.removeprefix('/api/v1')}" for path in paths for m in paths[path] if m != "get"}
    assert writing == {*ROUTES, "POST /transcripts/check"}


@pytest.mark.parametrize("role", ["nobody", "wrong token", "secretary", "editor", "admin"])
def test_every_writing_route_for_every_role(federation, role):
    strangers = {"nobody": Api(federation.http), "wrong token": Api(federation.http, "nbf_wrong")}
    client = strangers.get(role) or federation.user(role, 1)
    for route, (allowed, _) in ROUTES.items():
        before, status = everything_stored(federation), call(client, route)
        assert status in ((200, 201) if role in allowed else (401,) if role in strangers else (403,)), route
        assert (everything_stored(federation) != before) == (role in allowed), route


def test_a_secretary_changes_only_what_their_own_club_reported(federation):
    for club_id in (federation.post("/clubs", name="Bergen")["id"], None):
        other = federation.user("secretary", club_id)
        assert {route: call(other, route) for route in OWNED} == dict.fromkeys(OWNED, 403)
        own = other.match(1, 2)["id"]
        assert other.delete(f"/matches/{own}")["voided"]
    assert federation.user("secretary").delete(f"/matches/{own}", 403)["code"] == "wrong_club"


def test_only_an_admin_sets_an_opening_balance(federation):
    secretary, opening = federation.user("secretary", 1), {"rating": 1900, "matches": 10, "date": "2025-01-01"}
    assert secretary.post("/players", 403, name="Strong", opening=opening)["code"] == "wrong_role"
    secretary.patch("/players/1", 403, opening=opening)
    secretary.load("name,rating,matches,date\nStrong,1900,10,2025-01-01\n", 403)


def test_ratings_are_public_and_accounts_are_not(federation):
    public, editor = Api(federation.http), federation.user("editor")
    for path in ("/ranking", "/players/1/history", "/matches/1/changes", "/editions/1/ranking", "/clubs", "/events"):
        assert public.get(path)["items"]
    for path in ("/users", "/audit", "/imports", "/duplicates"):
        assert (public.get(path, 401)["code"], editor.get(path, 403)["code"]) == ("missing_token", "wrong_role")


def test_tokens_are_hashed_listed_and_revoked(api):
    editor = api.user("editor")
    assert editor.token not in everything_stored(api) + str(api.everything("/tokens"))
    (own,) = editor.everything("/tokens")
    assert editor.delete(f"/tokens/{own['id']}")["revoked_at"]
    assert editor.get("/me", 401)["code"] == "invalid_token"


def test_disabling_a_user_revokes_their_tokens_and_one_admin_stays(api):
    editor = api.user("editor")
    for disabled in (True, False):
        api.expect(200, "PATCH", "/users/2", json={"disabled": disabled})
        editor.get("/me", 401)
    assert api.expect(409, "PATCH", "/users/1", json={"role": "editor"})["code"] == "last_admin"
