"""deploy/Caddyfile in a real Caddy, with TLS on localhost, in front of the real service."""

import re
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx2
import pytest

from app.services.imports.reading import UPLOAD_BYTES
from tests.support.client import Api
from tests.support.postgres import free_port
from tests.support.processes import ROOT, wait_until

PASSWORD = "a long enough password"


def caddyfile_for(port, service_url):
    """Return the Caddyfile for localhost, with Caddy's own certificate, which no store is made to trust."""
    text = (ROOT / "deploy" / "Caddyfile").read_text()
    for shipped, here in {
        "admin off": "admin off\nskip_install_trust\nauto_https disable_redirects",
        "read_header 10s": "read_header 2s",
        "https://rating.example.org {": f"https://localhost:{port} {{\nbind 127.0.0.1\ntls internal",
        "http://127.0.0.1:8000": service_url,
    }.items():
        assert text.count(shipped) == 1, shipped
        text = text.replace(shipped, here)
    return text


@pytest.fixture
def site(new_database, serve, tmp_path):
    """The service behind Caddy, with an admin's client. A visitor may ask for one file."""
    caddy = shutil.which("caddy")
    if not caddy:
        pytest.skip("Caddy is not installed.")
    port = free_port()
    url = f"https://localhost:{port}"
    server, direct = serve(new_database("sqlite"), public_url=url, costly_limit=1)
    (tmp_path / "Caddyfile").write_text(caddyfile_for(port, server.url))
    log = tmp_path / "caddy.log"

    with ExitStack() as stack:

        def browser(address="127.0.0.1"):
            """Return a client at a loopback address. It checks no certificate, since Caddy keeps another clock."""
            transport = httpx2.HTTPTransport(verify=False, local_address=address)
            return stack.enter_context(httpx2.Client(base_url=url, transport=transport, timeout=60, trust_env=False))

        out = stack.enter_context(log.open("wb"))
        process = subprocess.Popen([caddy, "run"], cwd=tmp_path, env={"HOME": str(tmp_path)}, stdout=out, stderr=out)
        stack.callback(process.wait)
        stack.callback(process.kill)
        api = Api(browser(), direct.token)

        def answers():
            assert process.poll() is None, log.read_text()
            with suppress(httpx2.TransportError):
                return api.http.get("/healthz").is_success

        wait_until(answers, "Caddy answers", 30)
        yield SimpleNamespace(api=api, browser=browser, server=server, port=port, log=log)


def send_form(browser, path, **fields):
    """Open a form's page, send the form from there, and return the response."""
    page = browser.get(path)
    csrf = re.search(r'name="csrf" value="(\w+)"', page.text)[1]
    headers = {"Origin": str(browser.base_url).rstrip("/"), "Referer": str(page.url)}
    return browser.post(path, data={"csrf": csrf} | fields, headers=headers)


def test_a_user_sets_a_password_and_signs_in_and_no_log_has_the_link(site):
    link = site.api.post("/users/1/password-link")["url"]
    assert link.startswith(f"https://localhost:{site.port}/password/")
    assert send_form(site.browser(), link, password=PASSWORD, repeat=PASSWORD).status_code == 303

    browser = site.browser()
    assert browser.get("/admin/users").status_code == 303
    signed_in = send_form(browser, "/sign-in", name="chief", password=PASSWORD)
    assert signed_in.status_code == 303
    assert "; secure" in signed_in.headers["set-cookie"].lower()
    assert signed_in.headers["strict-transport-security"] == "max-age=31536000"
    assert browser.get("/admin/users").status_code == 200

    unused = site.api.post("/users/1/password-link")["url"]
    paths = [unused, unused.replace("/password/", "/address/"), "/static/site.css"]
    for path in paths:
        browser.get(path, headers={"Referer": unused})
    site.server.kill()
    assert [browser.get(path, headers={"Referer": unused}).status_code for path in paths] == [502] * 3
    assert site.api.send("GET", "/me").status_code == 502
    wait_until(lambda: site.log.read_text().count("http.log.error") == 4, "Caddy has logged the failures", 20)
    logs = site.log.read_text() + site.server.output
    assert "POST /password/" in logs
    secrets = [link[-20:], unused[-20:], PASSWORD, site.api.token, *browser.cookies.values()]
    assert [secret for secret in secrets if secret in logs] == []


def test_an_upload_at_the_limit_is_imported_and_a_larger_one_gets_the_services_413(site):
    sheet = b'[{"played_on": "2025-03-01", "winner": "Kari", "loser": "Ola", "length": 7}]'
    assert site.api.load(sheet.ljust(UPLOAD_BYTES))["matches"] == 1
    for size in (UPLOAD_BYTES + 1, 2 * UPLOAD_BYTES):
        assert site.api.load(sheet.ljust(size), 413)["code"] == "too_large"


def test_each_visitor_has_their_own_address_and_cannot_choose_another(site):
    path = "/api/v1/ranking?format=csv&as_of=2025-03-0"
    kari, ola = site.browser("127.0.0.2"), site.browser("127.0.0.3")
    assert kari.get(path + "1").status_code == 200
    assert kari.get(path + "2").status_code == 429
    assert kari.get(path + "3", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 429
    assert ola.get(path + "4", headers={"X-Forwarded-For": "127.0.0.2"}).status_code == 200


def test_a_client_that_never_finishes_its_headers_is_dropped(site):
    tls = ssl.create_default_context()
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    plain = socket.create_connection(("127.0.0.1", site.port), timeout=45)
    with tls.wrap_socket(plain, server_hostname="localhost") as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n")
        assert connection.recv(100) == b""
