"""Each route, form and command is open to just the roles that `every_request` lists, and leaves its audit entry."""

import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from app.cli import cli
from app.web.pages import ROUTES as PAGE_ROUTES
from tests.support.every_request import (
    BY_TOKEN,
    COMMANDS,
    FORMS,
    PRINTED,
    PRIVATE,
    ROLES,
    ROUTES,
    SHEET,
    User,
    lasting,
    logged,
)
from tests.support.match_files import SHORT_MATCH
from tests.support.site import PASSWORD, Visitor, text_of


def pages(method):
    """Return the paths of the pages that take this method."""
    return {route.path for route in PAGE_ROUTES if method == route.method}


def shapes(paths):
    """Return the paths with their parameters' names left out."""
    return {re.sub(r"{\w+}", "{}", path) for path in paths}


def test_every_route_form_and_command_is_listed(lite):
    paths = lite.http.get("/openapi.json").json()["paths"]
    writing = {f"{m.upper()} {path.removeprefix('/api/v1')}" for path in paths for m in paths[path] if m != "get"}
    assert shapes(writing) == shapes({*ROUTES, "POST /transcripts/check", "POST /password-resets"})
    for_anyone = {"/sign-in", "/sign-out", "/password/{link}", "/address/{link}", "/forgot-password"}
    for_anyone.add("/outbox")  # It takes what the forms of two pages hold. tests/web/test_outbox.py has its roles.
    assert shapes(pages("POST")) == shapes({*FORMS, *for_anyone})
    commands = {
        f"{name} {sub}".strip()
        for name, command in get_command(cli).commands.items()
        for sub in getattr(command, "commands", [""])
    }
    assert commands == {*COMMANDS, "serve", "demo", "restore"}


@pytest.mark.parametrize("role", [None, *ROLES])
def test_a_writing_route_serves_only_its_roles_and_logs_its_action(federation, role):
    user = User(federation, role)
    for route, (allowed, status, action, _) in ROUTES.items():
        before, response = lasting(federation), user.call(route)
        expected = (status, action) if role in allowed.split() else (403 if role else 401, None)
        assert (response.status_code, logged(federation, before)) == expected, (route, response.text)
        assert response.status_code != 403 or response.json()["code"] == "wrong_role", route


@pytest.mark.parametrize("role", [None, *ROLES])
def test_a_form_serves_only_its_roles_and_logs_its_action(federation, role):
    user = User(federation, role)
    for form, (allowed, status, action, _) in FORMS.items():
        before, response = lasting(federation), user.submit(form)
        expected = (status, action) if role in allowed.split() else (403 if role else 303, None)
        assert (response.status_code, logged(federation, before)) == expected, (form, text_of(response))
        assert response.headers.get("location", "").startswith("/sign-in") == (role is None), form
        assert response.status_code != 403 or "may do this" in response.text, form


@pytest.mark.parametrize("role", [None, *ROLES])
def test_a_private_page_opens_only_to_its_roles_and_reading_changes_nothing(federation, role):
    user, paths = User(federation, role), federation.http.get("/openapi.json").json()["paths"]
    reading = {path for path in paths if "get" in paths[path]} | pages("GET")
    assert reading >= PRIVATE.keys()
    unanswerable = {"/password/{link}": 404, "/api/v1/matches/{match_id}/transcript": 404, "/api/v1/calculator": 422}
    unanswerable |= {
        "/address/{link}": 404,
        "/api/v1/players/{player_id}/merge": 422,
        "/api/v1/editions/proof": 422,
        "/matches/{match_id}/transcript": 404,
        "/api/v1/formula/ranking": 422,
    }
    before = lasting(federation)
    for template in sorted(reading):
        response = user.read(template)
        if template.endswith("/backups/latest") and role == "admin":  # The only reading that is logged.
            assert logged(federation, before) == "fetch_backup"
            assert lasting(federation) | {"audit": before["audit"]} == before
            assert len(lasting(federation)["audit"]) == len(before["audit"]) + 1
            before = lasting(federation)
        if template not in PRIVATE or role in PRIVATE[template].split():
            expected = unanswerable.get(template, 200), False
        else:
            status = 404 if template.endswith(("{submission_id}", "{dispute_id}")) else 403
            expected = (status, False) if role else (401, False) if template.startswith(BY_TOKEN) else (200, True)
        is_sent_to_sign_in = response.url.path == "/sign-in" != template
        assert (response.status_code, is_sent_to_sign_in) == expected, template
        is_kept = response.headers["cache-control"] != "no-store"
        assert not (role and is_kept and template in PRIVATE), template
        is_open = template.startswith(("/api/", "/feed", "/calendar")) and template not in PRIVATE
        assert response.headers.get("access-control-allow-origin") == ("*" if is_open else None), template
        assert ("frame-ancestors" in response.headers["content-security-policy"]) != template.startswith("/embed/")
    assert lasting(federation) == before


def test_a_command_succeeds_and_logs_its_action(federation, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NBF_DATABASE_URL", federation.archive.settings.database_url)
    (tmp_path / "sheet.csv").write_bytes(SHEET)
    (tmp_path / "list.csv").write_bytes(PRINTED["files"]["file"][1])
    (tmp_path / "match.mat").write_text(SHORT_MATCH, "utf-8")
    federation.download("/backups/latest")  # Or the doctor would find the archive at risk.
    for command, (action, arguments) in COMMANDS.items():
        before, result = lasting(federation), CliRunner().invoke(cli, f"{command} {arguments}")
        assert result.exit_code == 0, (command, result.output)
        assert logged(federation, before) == action, (command, result.output)


def test_setting_a_password_is_logged_and_signing_in_and_out_changes_nothing_lasting(lite):
    visitor, link = Visitor(lite), lite.post("/users/1/password-link")["url"]
    for form, fields, action in (
        (link, {"password": PASSWORD, "repeat": PASSWORD}, "set_password"),
        ("/sign-out", {}, None),
        ("/sign-in", {"name": "chief", "password": PASSWORD}, None),
    ):
        before = lasting(lite)
        visitor.post(form, 303, **fields)
        assert logged(lite, before) == action


def test_a_wrong_token_is_no_user(federation):
    user = User(federation)
    user.api.token = "nbf_wrong"
    assert {user.call(route).json()["code"] for route in ROUTES} == {"invalid_token"}
