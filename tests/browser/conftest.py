"""Chromium against a live server. Any console error or request to another host fails the test."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.client import admin_token, over_http
from tests.support.loaded_pages import wait_for_scripts
from tests.support.processes import Server
from tests.support.site import PASSWORD

expect.set_options(timeout=20_000)
_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
"""The first is the same engine without the windows, and takes half the time."""
_EXPECTED_ERROR = re.compile(r"status of (401|403|409|412|422)|net::ERR_")
"""Chromium also logs the status of a form that comes back refused, and a network or server that a test has cut."""


@pytest.fixture(scope="package")
def browser():
    """Start Chromium, or skip the test if it is not installed."""
    program = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if program is None:
        pytest.skip("No browser: chromium is not on the PATH.")
    with sync_playwright() as playwright, pytest.MonkeyPatch.context() as monkeypatch:
        wait_for_scripts(playwright, monkeypatch)
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture
def open_site(browser):
    """Give a function that opens a page for a server, in a browser context of its own. Fail on any problem in it."""
    contexts = []
    problems = []

    def open_page(server, **options):
        def on_console(message):
            if message.type == "error" and not _EXPECTED_ERROR.search(message.text):
                problems.append(message.text)

        def on_request(request):
            if not request.url.startswith(server.url + "/"):
                problems.append(request.url)

        context = browser.new_context(base_url=server.url, **{"locale": "en-GB"} | options)
        contexts.append(context)
        context.on("console", on_console)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", on_request)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def site(browser, new_database, tmp_path):
    """Start a live server. Its `api` is an admin's client, for setting the scene and for checking."""
    url = new_database("sqlite")
    token = admin_token(url)
    with Server(url, tmp_path) as server:
        server.api = over_http(server, token)
        server.database_url = url
        yield server


@pytest.fixture
def signed_in(site, open_site):
    """Give a function that returns the page of a new user, who has followed their password link."""

    def sign_in(role, club_id=None, **options):
        user = site.api.post("/users", name=role, role=role, club_id=club_id)
        page = open_site(site, **options)
        page.goto(site.api.post(f"/users/{user['id']}/password-link")["url"])
        for name in ("password", "repeat"):
            page.locator(f"[name={name}]").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_be_visible()
        return page

    return sign_in
