"""Invitations, and what becomes of a player's login."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import segno

from app.services import accounts
from app.services.core.actors import OPERATOR
from tests.support.client import Api, codes, in_process
from tests.support.inspecting import everything_stored
from tests.support.processes import run
from tests.support.site import PASSWORD, Visitor


def accept(api, link, status=200):
    """Follow an invitation and choose a password. Return the visitor, with the path where they landed."""
    visitor = Visitor(api)
    visitor.landing = visitor.post(link["url"], status, password=PASSWORD, repeat=PASSWORD).url.path
    return visitor


def test_an_invitation_leads_to_the_players_own_page_until_the_access_is_ended(club):
    club.bergen.post("/players/4/invitation", 403)
    old, new = (club.oslo.post("/players/4/invitation") for _ in range(2))
    accept(club, old, 404)
    dina = accept(club, new)
    assert dina.landing == Visitor(club).post("/sign-in", name="dina rud", password=PASSWORD).url.path == "/players/4"
    assert [each["name"] for each in dina.get("/me/data").json()["users"]] == ["Dina Rud"]
    club.oslo.delete("/players/4/invitation")
    assert dina.get("/report").url.path == "/sign-in"
    link = club.oslo.post("/players/4/invitation")
    Visitor(club).post("/sign-in", 401, name="dina rud", password=PASSWORD)
    assert accept(club, link).get("/report").url.path == "/report"
    namesake = club.players("Dina Rud")[0]
    club.post(f"/players/{namesake}/invitation")
    assert {each["name"]: each["player_id"] for each in club.everything("/users")}["Dina Rud 2"] == namesake


def test_the_page_shows_the_link_as_a_qr_code(club):
    page = Visitor(club).as_user(club, 2).post("/players/4/invitation").text
    link = re.search(r'class="secret once">(.*?)<', page)[1]
    assert html.unescape(re.search(r'class="code" src="(.*?)"', page)[1]) == segno.make(link).svg_data_uri(
        scale=6, light="#fff"
    )


def test_a_secretary_never_gets_into_an_officers_account(club):
    accept(club, club.oslo.post("/players/4/invitation"))
    link = club.oslo.post("/players/4/invitation")
    user = len(club.everything("/users"))
    assert not club.expect(200, "PATCH", f"/users/{user}", json={"role": "admin"})["has_password"]
    accept(club, link, 404)
    club.oslo.post("/players/4/invitation", 403)
    club.oslo.delete("/players/4/invitation", 403)


def test_a_secretary_never_gets_into_an_account_that_was_made_an_officers_while_disabled(club):
    accept(club, club.oslo.post("/players/4/invitation"))
    club.post("/players/4/invitation")
    for change in ({"disabled": True}, {"role": "admin"}, {"disabled": False}):
        club.expect(200, "PATCH", "/users/7", json=change)
    Visitor(club).post("/sign-in", 401, name="dina rud", password=PASSWORD)


@pytest.mark.parametrize(
    ("change", "change_back"),
    [
        ({"disabled": True}, {"disabled": False}),
        ({"role": "editor"}, {"role": "secretary"}),
        ({"club_id": 2}, {"club_id": 1}),
    ],
    ids=["disabled", "another role", "another club"],
)
def test_a_link_ends_for_good_with_the_access_of_the_secretary_who_made_it(club, change, change_back):
    accept(club, club.oslo.post("/players/4/invitation"))
    link = club.oslo.post("/players/4/invitation")
    for each in (change, change_back):
        club.expect(200, "PATCH", "/users/2", json=each)
        Visitor(club).get(link["url"], 404)
        Visitor(club).post(link["url"], 404, password="taken over by me", repeat="taken over by me")
    assert Visitor(club).post("/sign-in", name="dina rud", password=PASSWORD).url.path == "/players/4"
    secretary = Api(club.http, club.post("/users/2/tokens")["token"])
    assert accept(club, secretary.post("/players/4/invitation")).landing == "/players/4"


@pytest.mark.parametrize("change", [{"disabled": True}, {"role": "secretary"}], ids=["disabled", "another role"])
def test_an_admins_links_end_with_the_admins_access(club, change):
    admin = club.user("admin")
    links = [admin.post("/users/2/password-link"), admin.post("/players/4/invitation")]
    club.expect(200, "PATCH", "/users/7", json=change)
    for link in links:
        accept(club, link, 404)


def test_a_link_outlives_a_new_name_of_its_maker_and_the_maker_of_an_earlier_link(club):
    club.user("secretary", 1).post("/players/4/invitation")
    link = club.oslo.post("/players/4/invitation")
    club.expect(200, "PATCH", "/users/7", json={"disabled": True})
    club.expect(200, "PATCH", "/users/2", json={"name": "kari", "role": "secretary", "club_id": 1})
    assert accept(club, link).landing == "/players/4"


def test_a_player_has_one_login(club):
    assert club.post("/users", 422, name="Nobody", role="player")["errors"][0]["field"] == "player_id"
    assert club.expect(409, "PATCH", "/users/2", json={"player_id": 1})["code"] == "player_has_login"
    club.delete("/players/1/invitation")
    club.expect(200, "PATCH", "/users/2", json={"player_id": 1})
    assert club.oslo.submit(1, 2)["reported_by"] == 1
    added = run(club.archive.settings.database_url, "user", "add", "dina", "--role", "player", "--player", "4")
    assert added.returncode == 0


def test_a_merge_moves_the_tie_and_keeps_an_officers_login_before_a_plain_one(club):
    club.brit.submit(2, 3)
    assert club.post("/players/4/merge", 200, duplicate_id=2, reason="One person")["warnings"] == []
    assert club.brit.get("/me")["player_id"] == 4
    assert club.cato.post("/submissions/1/confirm", 200)["winner"]["id"] == 4
    officer = club.user("editor", player_id=club.players("Anne L")[0])
    assert codes(club.get("/players/1/merge", duplicate_id=5)["merged"]["warnings"]) == ["two_logins"]
    club.post("/players/1/merge", 200, duplicate_id=5, reason="One person")
    assert officer.get("/me")["player_id"] == 1
    assert club.anne.get("/me", 401)["code"] == "invalid_token"


def test_anonymising_ends_the_login_and_clears_what_the_player_wrote(club):
    club.players("Dina Rud")
    accept(club, club.post("/players/4/invitation"))
    dina = Api(club.http, club.post("/users/7/tokens")["token"])
    dina.submit(4, 1, round="Hemmelig runde")
    dina.post(f"/submissions/{club.anne.submit(1, 4, length=5)['id']}/reject", 200, reason="Hemmelig grunn")
    dina.post(f"/matches/{club.oslo.match(1, 4)['id']}/disputes", reason="Hemmelig klage")
    club.oslo.post("/disputes/1/answer", 200, answer="Dina Rud tar feil")
    data = dina.get("/me/data")
    expected_rows = {"players": 1, "matches": 1, "match_ratings": 1, "submissions": 2, "disputes": 1}
    assert {table: len(data[table]) for table in expected_rows} == expected_rows
    assert "argon2" not in str(data)
    club.post("/players/4/anonymise", 200, reason="Asked for it")
    club.patch("/players/5", name="Another")
    stored = everything_stored(club)
    assert "Hemmelig" not in stored
    assert "Dina Rud tar" not in stored
    assert "Dina" not in str(club.get("/audit", subject="user"))
    assert dina.get("/me", 401)["code"] == "invalid_token"
    assert club.get("/users/7")["name"] == "Anonym 4"
    assert club.everything("/inbox") == []
    club.post("/players/4/invitation", 409)


def test_on_postgresql_signing_in_does_not_wait_for_the_ledger(new_database):
    with in_process(new_database("postgresql"), lock_wait_seconds=3) as api, ThreadPoolExecutor() as pool:
        Visitor(api).as_user(api)
        with api.archive.writing(OPERATOR):
            session = pool.submit(accounts.sign_in, api.archive, "chief", PASSWORD, "").result()
        with api.archive.reading() as tx:
            assert accounts.session_holder(tx, session).name == "chief"
