"""A fetched backup holds everything up to that moment, is audited, and can be had by the manual's line for cron."""

import gzip
import html
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from app.db import tables
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.settings import Settings
from tests.support.client import Api, in_process, over_http
from tests.support.inspecting import metric
from tests.support.processes import ROOT, run, wait_until
from tests.support.site import Visitor, text_of

MANUAL = (ROOT / "docs" / "backups.md").read_text("utf-8")
(TOKEN_LINE,) = re.findall(r"mkdir .*nbf-backups/token", MANUAL)
(CRON_LINE,) = re.findall(r"15 3 \* \* \* .*curl .*", MANUAL)
EXAMPLE_SITE = "https://rating.example.org"


def backup_log(api):
    """Return who did what with the backups, oldest first."""
    return [(each["by"], each["action"]) for each in reversed(api.everything("/audit", subject="backup"))]


def test_each_fetch_holds_the_latest_changes_and_is_logged(api):
    machine = api.user("backup")
    admin = Visitor(api).as_user(api)
    api.archive.backups.back_up_if_due()
    assert api.get("/backups")["last_fetch"] is None
    for name, fetch in (
        ("anne", lambda: machine.download("/backups/latest")),
        ("brit", lambda: machine.download("/backups/latest")),
        ("cato", lambda: admin.get("/admin/backups/latest")),
    ):
        api.post("/users", name=name, role="editor")  # A private change, which outdates no cached file.
        response = fetch()
        assert f'"{name}"' in gzip.decompress(response.content).decode()
        assert response.headers["content-length"] == str(len(response.content))
        assert response.headers["cache-control"] == "no-store"
    assert backup_log(api) == [("backup1", "fetch_backup"), ("backup1", "fetch_backup"), ("chief", "fetch_backup")]
    assert api.get("/backups")["last_fetch"]["by"] == "chief"
    assert metric(api, "nbf_backup_fetch_timestamp_seconds") == pytest.approx(time.time(), abs=600)
    assert "Backup fetched" in text_of(admin.get("/admin/audit?subject=backup"))


def test_a_fetch_outdates_no_cache_and_is_not_in_the_feed_of_changes(lite):
    lite.players("Anne")
    before = lite.archive.revision(), lite.everything("/changes")
    lite.download("/backups/latest")
    lite.post("/backups")
    assert (lite.archive.revision(), lite.everything("/changes")) == before


def test_neither_a_prefetch_nor_another_site_nor_a_head_counts_as_a_fetch(lite):
    admin = Visitor(lite).as_user(lite)
    for headers in ({"Sec-Purpose": "prefetch"}, {"Purpose": "prefetch"}, {"Sec-Fetch-Site": "cross-site"}):
        response = admin.http.get("/admin/backups/latest", headers=headers)
        assert response.status_code == 403
        assert "use the button there" in response.text
    assert lite.send("HEAD", "/backups/latest").status_code == 200
    assert backup_log(lite) == []
    assert admin.http.get("/admin/backups/latest", headers={"Sec-Fetch-Site": "same-origin"}).status_code == 200


def test_a_backup_is_sent_while_the_folder_fails_and_the_database_is_read_only(cluster, new_database, tmp_path, caplog):
    url = new_database("postgresql")
    folder = tmp_path / "backups"
    folder.write_text("In the way")
    with in_process(url, backup_folder=folder) as api:
        api.players("Anne")
        cluster.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only = on")
        api.archive.database.reconnect()
        api.archive.backups.back_up_if_due()
        assert api.http.get("/healthz/backup").json()["code"] == "backup_failing"
        assert b"Anne" in gzip.decompress(api.download("/backups/latest").content)
        assert "User 1 fetches a backup, which the audit log cannot note" in caplog.text
        assert api.get("/doctor")["checks"][0]["state"] == "risk"


def test_a_busy_database_lets_no_backup_out_unlogged(url):
    with in_process(url, lock_wait_seconds=0.1) as api:
        with closing(Archive(Settings(database_url=url))) as other, other.writing(OPERATOR):
            assert api.get("/backups/latest", 503)["code"] == "database_busy"
        assert backup_log(api) == []


def test_a_slow_download_holds_up_no_post_and_one_that_is_broken_off_is_no_copy(serve, new_database):
    url = new_database("sqlite")
    server, api = serve(url, helper=True)
    api.match(*api.players("Anne", "Brit"))
    with closing(Archive(Settings(database_url=url))) as archive, archive.writing(OPERATOR) as tx:
        tx.update(tables.audit, 1, reason=os.urandom(8_000_000).hex())  # More than the sockets' buffers take.
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(("127.0.0.1", server.port))
        client.sendall(
            f"GET /api/v1/backups/latest HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {api.token}\r\n\r\n".encode()
        )
        assert client.recv(12) == b"HTTP/1.1 200"
        assert api.match("Brit", "Anne", "2025-03-02")["id"] == 2
        assert backup_log(api) == [("chief", "fetch_backup")]
    wait_until(lambda: len(backup_log(api)) == 2, "the break is logged")
    assert backup_log(api)[1] == ("chief", "break_off_fetch")
    assert api.get("/backups")["last_fetch"] is None
    assert api.get("/doctor")["checks"][4]["message"] == "No backup has been fetched from this machine."
    assert "Traceback" not in server.output


# The line for cron


class OtherMachine:
    """A home folder in which the manual's commands are run, as a shell and cron would."""

    def __init__(self, home):
        self.folder = home / "nbf-backups"
        self._variables = {"HOME": str(home), "PATH": os.environ["PATH"]}

    def store(self, token):
        """Run the manual's command that stores a token, and paste this one."""
        subprocess.run(["sh", "-c", TOKEN_LINE], input=f"{token}\n", text=True, env=self._variables, check=True)

    def fetch(self, site):
        """Run the manual's line for cron against a site. Cron ends a command at a % without a backslash."""
        command = CRON_LINE.split(" ", 5)[5].replace(EXAMPLE_SITE, site)
        command = re.split(r"(?<!\\)%", command)[0].replace(r"\%", "%")
        return subprocess.run(["sh", "-c", command], env=self._variables, capture_output=True, text=True, timeout=120)

    def copies(self):
        """Return the content of each backup, by its path."""
        return {each: each.read_bytes() for each in self.folder.glob("*.jsonl.gz")}


@pytest.fixture
def other_machine(tmp_path):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed.")
    return OtherMachine(tmp_path / "home")


def test_the_line_for_cron_fetches_a_backup_that_restores(serve, url, kind, new_database, other_machine):
    server, api = serve(url)
    assert run(url, "user", "add", "cellar", "--role", "backup").returncode == 0
    token = run(url, "token", "add", "cellar").stdout.strip()
    other_machine.store(token)
    old = other_machine.folder / "nbf-2020-01-01.jsonl.gz"
    recent = other_machine.folder / "nbf-2020-01-20.jsonl.gz"
    for file, days in ((old, 32), (recent, 29)):
        file.touch()
        written_at = file.stat().st_mtime - days * 86_400
        os.utime(file, (written_at, written_at))
    api.match(*api.players("Anne", "Brit"))

    done = other_machine.fetch(server.url)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), "Cron mails any output."
    (copy,) = other_machine.copies().keys() - {recent}
    assert recent.exists()
    assert copy.stat().st_mode & 0o077 == other_machine.folder.stat().st_mode & 0o077 == 0
    restored_url = new_database(kind, bare=True)
    assert run(restored_url, "restore", copy).returncode == 0
    with in_process(restored_url) as restored:
        assert Api(restored.http).standings() == over_http(server).standings() != {}

    before = other_machine.copies()
    api.delete("/tokens/2")
    refused = other_machine.fetch(server.url)
    assert refused.returncode != 0
    assert "401" in refused.stderr
    assert other_machine.copies() == before


def test_the_line_for_cron_keeps_its_copies_when_it_gets_half_a_file_or_a_page(lite, other_machine):
    whole = lite.download("/backups/latest").content
    half = whole[: len(whole) // 2]
    page = b"<h1>This name is for sale</h1>"
    answers = [(200, whole, len(whole)), (200, half, len(whole)), (200, half, None), (200, page, None), (301, b"", 0)]

    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = answers.pop(0)
            self.send_response(status)
            if length is not None:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    other_machine.store("nbf_any")
    with HTTPServer(("127.0.0.1", 0), Site) as site:
        Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{site.server_port}"
        assert other_machine.fetch(address).returncode == 0
        (copy,) = other_machine.copies()
        os.utime(copy, (0, 0))  # Old enough to be deleted after a fetch that succeeds.
        while answers:
            assert other_machine.fetch(address).returncode != 0
            assert other_machine.copies() == {copy: whole}
        site.shutdown()


def test_the_page_gives_the_manuals_commands_with_the_sites_own_address(another):
    with another("sqlite", public_url=EXAMPLE_SITE) as api:
        admin = Visitor(api, base_url=EXAMPLE_SITE).as_user(api)
        commands = re.findall(r'<code class="secret">(.*?)</code>', admin.get("/admin/backups").text)
    assert [html.unescape(each) for each in commands[:2]] == [TOKEN_LINE, CRON_LINE]
