"""The role `backup` fetches backups with a token, and can do nothing else."""

import html
import re

from app.api.route import api_router
from app.services.core.actors import Actor
from tests.support.client import Api
from tests.support.every_request import ROUTES, User, lasting
from tests.support.site import Visitor, text_of


def test_every_other_route_that_takes_a_token_refuses_it(federation):
    user = User(federation)
    user.api = federation.user("backup")
    stranger = User(federation)
    stranger.api.token = "nbf_wrong"
    paths = federation.http.get("/openapi.json").json()["paths"]
    reading = [path for path in paths if "get" in paths[path] and path != "/api/v1/backups/latest"]
    takes_a_token = [path for path in reading if stranger.read(path).status_code == 401]
    assert {"/api/v1/me", "/api/v1/inbox", "/api/v1/tokens", "/api/v1/backups", "/metrics"} < set(takes_a_token)

    before = lasting(federation)
    for response in [*map(user.read, takes_a_token), *map(user.call, ROUTES)]:
        assert response.status_code == 403, response.url
        assert response.json()["detail"] == "The role backup may only fetch /api/v1/backups/latest."
    assert lasting(federation) == before


def test_a_new_route_refuses_it_without_being_told_to(lite, monkeypatch):
    router = api_router("New")

    @router.get("/new")
    def greet(actor: Actor) -> str:
        """Return the caller's name."""
        return actor.name

    monkeypatch.setattr(lite.http.app.router, "routes", [*router.routes, *lite.http.app.router.routes])
    assert lite.get("/new") == "chief"
    assert lite.user("backup").get("/new", 403)["code"] == "wrong_role"


def test_it_gets_no_password_link_and_no_player(api):
    (player,) = api.players("Anne")
    api.user("backup")
    assert api.post("/users/2/password-link", 409)["code"] == "backup_user"
    assert api.expect(422, "PATCH", "/users/2", json={"player_id": player})["code"] == "backup_user"
    assert api.post("/users", 422, name="other", role="backup", player_id=player)["code"] == "backup_user"


def test_no_user_is_changed_to_or_from_it(lite):
    lite.user("backup")
    lite.user("editor")
    for user_id, role in ((2, "admin"), (3, "backup")):
        assert lite.expect(409, "PATCH", f"/users/{user_id}", json={"role": role})["code"] == "backup_user"
    form = Visitor(lite).as_user(lite).get("/admin/users/3").text
    assert '<option value="editor" selected>' in form
    assert '<option value="backup"' not in form


def test_the_users_page_leads_to_a_token_that_works_until_the_user_is_disabled(lite):
    admin = Visitor(lite).as_user(lite)
    assert '<option value="backup">Backup machine' in admin.get("/admin/users").text
    page = admin.post("/admin/users", name="cellar", role="backup")
    assert "New password link" not in text_of(page)
    machine = Api(lite.http, html.unescape(re.search(r'class="secret once">([^<]+)', page.text)[1]))
    assert machine.download("/backups/latest").headers["content-type"] == "application/gzip"
    admin.edit("/admin/users/2", name="attic", disabled="true")
    assert lite.get("/users/2")["name"] == "attic"
    assert machine.get("/backups/latest", 401)["code"] == "invalid_token"
