"""Password links, sessions, CSRF tokens, and the limits on wrong tries."""

import re
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from app.db import tables
from app.faults import TooManyTriesError, UnauthenticatedError
from app.main import prepare
from app.services import accounts
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.settings import Settings
from app.web.pages import ROUTES
from tests.support import sample
from tests.support.client import Api, in_process
from tests.support.inspecting import everything_stored
from tests.support.site import PASSWORD, Visitor, text_of

FORMS = sorted({route.path for route in ROUTES if "POST" in route.methods})


def is_signed_in(visitor):
    return "Sign out" in text_of(visitor.get("/"))


def expire(api, table):
    """Make every row of a table of sessions or links expire a second ago."""
    with api.archive.writing(OPERATOR) as tx:
        tx.db.execute(table.update().values(expires_at=tx.now - timedelta(seconds=1)))


def test_a_link_sets_the_password_once_and_only_hashes_are_stored(api):
    visitor = Visitor(api)
    link = api.post("/users/1/password-link")["url"]
    visitor.post("/sign-in", 401, name="chief", password="")
    assert "at least 10" in text_of(visitor.post(link, 422, password="short", repeat="short"))
    visitor.post(link, password=PASSWORD, repeat=PASSWORD)
    visitor.post(link, 404, password=PASSWORD * 2, repeat=PASSWORD * 2)
    stored = everything_stored(api)
    assert "$argon2id$" in stored
    assert [secret for secret in (PASSWORD, link[-30:], visitor.http.cookies["nbf_session"]) if secret in stored] == []


def test_a_link_that_has_expired_does_not_open(api):
    visitor = Visitor(api).as_user(api)
    link = api.post("/users/1/password-link")["url"]
    expire(api, tables.password_links)
    visitor.get(link, 404)


def test_a_new_link_replaces_the_one_before(lite):
    old = lite.post("/users/1/password-link")["url"]
    new = lite.post("/users/1/password-link")["url"]
    Visitor(lite).get(old, 404)
    Visitor(lite).get(new)


@pytest.mark.parametrize("ending", ["sign out", "expiry", "signed out by an admin", "disabled", "new password"])
def test_a_session_ends_on_the_server(lite, ending):
    lite.user("editor")
    editor = Visitor(lite).as_user(lite, 2)
    session = editor.http.cookies["nbf_session"]
    assert is_signed_in(editor)
    ways_to_end = {
        "sign out": lambda: editor.post("/sign-out"),
        "expiry": lambda: expire(lite, tables.sessions),
        "signed out by an admin": lambda: Visitor(lite).as_user(lite).post("/admin/users/2/sign-out"),
        "disabled": lambda: lite.expect(200, "PATCH", "/users/2", json={"disabled": True}),
        "new password": lambda: Visitor(lite).as_user(lite, 2),
    }
    ways_to_end[ending]()
    editor.http.cookies.set("nbf_session", session)
    assert not is_signed_in(editor)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_sign_in_sets_a_guarded_cookie_under_a_strict_content_policy(lite, scheme):
    Visitor(lite).as_user(lite)
    response = Visitor(lite, base_url=f"{scheme}://testserver").post("/sign-in", 303, name="CHIEF", password=PASSWORD)
    flags = set(response.headers["set-cookie"].split("; "))
    assert {"HttpOnly", "SameSite=lax"} <= flags
    assert ("Secure" in flags) == (scheme == "https")
    policy = response.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


def test_signing_in_leads_only_to_this_site(lite):
    Visitor(lite).as_user(lite)
    assert Visitor(lite).get("/enter?length=5").url.params["next"] == "/enter?length=5"
    for target, location in (
        ("/enter", "/enter"),
        ("//example.org", "/"),
        ("https://example.org", "/"),
        ("/\\example.org", "/"),
        ("/\t/example.org", "/"),
    ):
        response = Visitor(lite).post("/sign-in", 303, name="chief", password=PASSWORD, next=target)
        assert response.headers["location"] == location


def test_tries_are_limited_across_workers(api, url):
    Visitor(api).as_user(api)
    with in_process(url) as other:
        for worker in (api, other, api, other, api):
            Visitor(worker).post("/sign-in", 401, name="chief", password="a wrong guess")
        assert Visitor(other).post("/sign-in", 429, name="chief", password=PASSWORD).headers["retry-after"] == "900"


def test_an_address_gets_30_tries_whatever_the_names(lite):
    visitor = Visitor(lite)
    for number in range(30):
        visitor.post("/sign-in", 401, name=f"user{number}", password="a wrong guess")
    visitor.post("/sign-in", 429, name="chief", password="a wrong guess")


def test_every_form_needs_its_csrf_token(lite):
    sample.fill(lite)
    admin = Visitor(lite).as_user(lite)
    stranger = Visitor(lite)
    before = everything_stored(lite)
    assert len(FORMS) > 25
    for path in (re.sub(r"{\w+}", "1", form) for form in FORMS):
        for token in ("", stranger.csrf()):
            answer = admin.http.post(path, data={"csrf": token, "reason": "Why", "name": "New", "version": 1})
            # The page of a missing upload, or of another player's report, cannot be shown again.
            is_gone = re.search(
                "^/(import/preview|transcript/|reconcile/|password|address|outbox|submissions/1/edit)|/sheet/", path
            )
            assert is_gone or (answer.status_code, "The form has expired" in text_of(answer)) == (403, True), path
    assert everything_stored(lite) == before


def test_a_form_from_another_site_is_refused_even_with_the_right_token(lite):
    admin = Visitor(lite).as_user(lite)
    foreign = admin.http.post(
        "/admin/clubs", data={"csrf": admin.csrf(), "name": "X"}, headers={"Sec-Fetch-Site": "cross-site"}
    )
    assert foreign.status_code == 403


def test_wrong_tries_from_elsewhere_do_not_lock_out_a_browser_that_has_signed_in(api):
    own = Visitor(api).as_user(api)
    own.post("/sign-out")
    for number in range(30):  # All from the address that the admin has too, as behind a proxy.
        Visitor(api).post("/sign-in", 401, name="chief" if number < 5 else f"user{number}", password="a wrong guess")
    Visitor(api).post("/sign-in", 429, name="chief", password=PASSWORD)
    own.post("/sign-in", 303, name="chief", password=PASSWORD)
    Visitor(api).post("/sign-in", 429, name="chief", password=PASSWORD)


def test_a_known_browser_has_five_tries_of_its_own_and_for_its_own_user_only(lite):
    lite.user("editor")
    editor = Visitor(lite).as_user(lite, 2)
    Visitor(lite).as_user(lite)
    for _ in range(5):
        Visitor(lite).post("/sign-in", 401, name="chief", password="a wrong guess")
        editor.post("/sign-in", 401, name="editor1", password="a wrong guess")
    for name in ("chief", "editor1"):
        editor.post("/sign-in", 429, name=name, password=PASSWORD)


def test_a_name_has_5_tries_from_an_address_and_25_in_all(lite):
    Visitor(lite).as_user(lite)

    def guess(addresses):
        """Try five wrong passwords from each address, where an address is one letter."""
        for address in [*addresses] * 5:
            with pytest.raises(UnauthenticatedError):
                accounts.sign_in(lite.archive, "chief", "a wrong guess", address)

    guess("a")
    assert accounts.sign_in(lite.archive, "chief", PASSWORD, "b")
    guess("abcde")
    with pytest.raises(TooManyTriesError):
        accounts.sign_in(lite.archive, "chief", PASSWORD, "f")


@pytest.mark.parametrize("header", [{"X-Forwarded-Proto": "https"}, {"Forwarded": 'for=192.0.2.1;proto="https"'}])
def test_cookies_are_secure_and_links_https_behind_a_proxy_on_any_address(lite, header):
    assert "Secure" in lite.http.get("/sign-in", headers=header).headers["set-cookie"]
    assert lite.expect(201, "POST", "/users/1/password-link", headers=header)["url"].startswith("https://")


def test_the_first_admins_token_expires_with_the_link(url, capsys):
    with closing(Archive(Settings(database_url=url, public_url="http://here"))) as archive:
        prepare(archive)
    printed = capsys.readouterr().out
    assert "stop working in three days" in printed
    with in_process(url) as api:
        first = Api(api.http, re.search(r"nbf_\S{40,}", printed)[0])
        token, _ = first.everything("/tokens")
        lifetime = datetime.fromisoformat(token["expires_at"]) - datetime.fromisoformat(token["created_at"])
        assert lifetime == timedelta(3)
        with api.archive.writing(OPERATOR) as tx:
            tx.update(tables.tokens, token["id"], expires_at=tx.now)
        assert first.get("/me", 401)["code"] == "invalid_token"
