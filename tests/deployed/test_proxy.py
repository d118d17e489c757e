"""The recipe in docs/operations.md against a real nginx, and what the server makes of a request's headers."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import suppress

import httpx2
import pytest

from tests.support.client import Api
from tests.support.postgres import free_port
from tests.support.processes import COMMAND, ROOT, wait_until


@pytest.fixture
def behind_nginx(new_database, serve, tmp_path):
    """An admin's client, through an nginx that is set up by the recipe. A visitor may ask for one file."""
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not nginx:
        pytest.skip("nginx is not installed.")
    server, direct = serve(new_database("sqlite"), costly_limit=1)
    port = free_port()
    recipe = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "operations.md").read_text("utf-8"), re.S)[1]
    folders = "".join(f"{name}_temp_path {name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {folders}"
        f"server {{ listen 127.0.0.1:{port}; {recipe.replace('http://127.0.0.1:8000', server.url)} }} }}"
    )
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "nginx.log"]) as process:
        api = Api(httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False), direct.token)

        def answers():
            with suppress(httpx2.TransportError):
                return api.http.get("/healthz").is_success

        api.server = server
        try:
            wait_until(answers, "nginx answers", 20)
            yield api
        finally:
            process.terminate()


def test_a_large_upload_gets_the_services_own_413(behind_nginx):
    for path, size in (("/imports", 21 << 20), ("/imports", 40 << 20), ("/transcripts/check", 15 << 20)):
        assert behind_nginx.upload(path, b"x" * size, 413)["code"] == "too_large"


def test_links_and_redirects_lead_through_the_proxy_even_when_they_are_long(behind_nginx):
    api = behind_nginx
    address = str(api.http.base_url).rstrip("/")
    api.players("A", "B")
    assert api.get("/players", limit=1)["next"].startswith(f"{address}/api/v1/players?")
    assert api.http.get("/players/?q=a").headers["location"] == f"{address}/players?q=a"
    asked = api.http.get("/enter?round=" + "/" * 7000)
    assert asked.status_code == 303
    assert len(asked.headers["location"]) > 30_000


def test_a_visitor_cannot_choose_their_own_address(behind_nginx):
    path = "/api/v1/ranking?format=csv&as_of="
    first = behind_nginx.http.get(path + "2025-03-01", headers={"X-Forwarded-For": "10.0.0.1"})
    second = behind_nginx.http.get(path + "2025-03-02", headers={"X-Forwarded-For": "10.0.0.2"})
    assert (first.status_code, second.status_code) == (200, 429)


def test_nginx_logs_no_password_link_while_the_service_is_down(behind_nginx, tmp_path):
    link = behind_nginx.post("/users/1/password-link")["url"]
    behind_nginx.server.kill()
    assert behind_nginx.http.get(link).status_code == 502
    assert link[-20:] not in (tmp_path / "nginx.log").read_text()


HEAD_START = b"GET /healthz HTTP/1.1\r\nHost: here\r\nX: "


def status_for(server, sent):
    """Send raw bytes on a new connection, and return the status of the answer."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(sent)
        return int(connection.recv(12)[9:])


def test_headers_over_the_limit_are_refused_and_endless_ones_are_cut_off(new_database, serve):
    server, api = serve(new_database("sqlite"))
    assert status_for(server, HEAD_START + b"x" * 60_000 + b"\r\n\r\n") == 200
    assert status_for(server, HEAD_START + b"x" * 66_000 + b"\r\n\r\n") == 431
    assert status_for(server, HEAD_START + b"x" * 128 * 1024) == 400, "It does not wait for their end."
    assert api.load("name\n" + "\n" * 500_000 + "A\n")["new_players"] == ["A"], "A body is no header."
    assert "Traceback" not in server.output


def test_a_body_that_is_too_slow_is_refused(new_database, serve):
    hasty = "from app.cli import main; from app.http import guard; guard.SECONDS_TO_START = 1; main()"
    server, _ = serve(new_database("sqlite"), command=(sys.executable, "-c", hasty, "serve"))
    head = b"POST /api/v1/transcripts/check HTTP/1.1\r\nHost: here\r\nContent-Length: 100\r\n\r\n"
    assert status_for(server, head) == 408
    assert "Traceback" not in server.output


AS_JAVA_ASKS = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAEAAEAAAAIAAAAB"}
WITHOUT_HTTPTOOLS = "import sys, uvicorn; sys.modules['httptools'] = None; uvicorn.main(sys.argv[1:])"


def post_a_club_as_java_does(api, name, status, *, in_chunks=False):
    """Post a club with an offer to go over to HTTP/2, and return the answer."""
    body = f'{{"name": "{name}"}}'.encode()
    headers = AS_JAVA_ASKS | {"Content-Type": "application/json"}
    return api.expect(status, "POST", "/clubs", content=iter([body]) if in_chunks else body, headers=headers)


@pytest.mark.parametrize(
    "command",
    [(*COMMAND, "serve"), (sys.executable, "-c", WITHOUT_HTTPTOOLS, "app.main:app")],
    ids=["serve", "uvicorn"],
)
def test_a_post_that_offers_http_2_keeps_its_body(new_database, serve, command):
    server, api = serve(new_database("sqlite"), command=command)
    assert post_a_club_as_java_does(api, "Oslo", 201)["name"] == "Oslo"
    assert post_a_club_as_java_does(api, "Bergen", 201, in_chunks=True)["name"] == "Bergen"
    assert "WARNING" not in server.output


def test_a_body_that_httptools_has_lost_is_not_taken_for_an_empty_one(new_database, serve):
    pytest.importorskip("httptools", reason="httptools is not installed: pip install '.[bench]'")
    command = sys.executable, "-c", "import sys, uvicorn; uvicorn.main(sys.argv[1:])", "app.main:app"
    server, api = serve(new_database("sqlite"), command=command)
    for announcing in ("Content-Length: 16", "Transfer-Encoding: chunked"):
        head = (
            f"POST /api/v1/clubs HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {api.token}\r\n"
            f"Connection: Upgrade\r\nUpgrade: h2c\r\n{announcing}\r\n\r\n"
        )
        assert status_for(server, head.encode()) == 400
    wait_until(lambda: server.output.count("POST /api/v1/clubs 400") == 2, "the service itself has refused both", 20)
