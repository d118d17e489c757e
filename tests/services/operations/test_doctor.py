"""The doctor says what an installation lacks, on the command line, in the API and on a page."""

import json
import shutil
import sqlite3
import ssl
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
import trustme

from app.db import tables
from app.http.proxy_check import probe_public_address
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.settings import Settings
from tests.support.client import in_process
from tests.support.clock import later
from tests.support.inspecting import all_rows
from tests.support.migrating import as_released
from tests.support.postgres import free_port
from tests.support.processes import run
from tests.support.site import Visitor, text_of

TOPICS = ["database", "address", "proxy", "backup", "copy", "disk", "mail", "admins", "ratings"]


def by_topic(diagnosis):
    """Return a diagnosis's checks by their topic, after checking that it has them all."""
    assert [check["topic"] for check in diagnosis["checks"]] == TOPICS
    return {check["topic"]: check for check in diagnosis["checks"]}


def risks(diagnosis):
    """Return the message of each check that has found a risk, by its topic. Each must say what to do."""
    found = {topic: check for topic, check in by_topic(diagnosis).items() if check["state"] == "risk"}
    assert all(check["advice"] for check in found.values())
    assert diagnosis["at_risk"] == bool(found)
    return {topic: check["message"] for topic, check in found.items()}


def ask_command(url, **options):
    """Return the command's diagnosis, after checking its exit status."""
    done = run(url, "doctor", "--json", **options)
    diagnosis = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (int(diagnosis["at_risk"]), "")
    return diagnosis


def make_safe(api):
    """Give an archive a match, a backup and a fetched copy."""
    api.match(*api.players("Anne", "Brit"))
    api.archive.backups.back_up_if_due()
    api.download("/backups/latest")


def test_an_archive_is_at_risk_until_it_has_a_backup_and_a_copy(api, url):
    before = all_rows(api.archive)
    assert risks(ask_command(url)).keys() == {"backup", "copy"}
    assert run(url, "doctor").stdout.endswith("\nThe archive is at risk.\n")
    assert all_rows(api.archive) == before
    assert not api.archive.backups.path.exists()

    make_safe(api)
    Visitor(api).as_user(api)
    checks = by_topic(ask_command(url))
    assert [checks[topic]["state"] for topic in ("database", "backup", "copy", "ratings")] == ["ok"] * 4
    assert [checks[topic]["state"] for topic in ("address", "mail", "admins")] == ["warning"] * 3
    printed = run(url, "doctor")
    assert printed.returncode == 0
    assert "ok       Ratings: The ratings from 1 match equal a full replay.\n" in printed.stdout
    assert "WARNING  Second admin: chief is the only admin who can sign in.\n         Under Users" in printed.stdout
    for topic in ("address", "mail", "admins", "ratings"):
        assert by_topic(api.get("/doctor"))[topic] == checks[topic]


def test_the_page_has_the_list_in_both_languages_with_the_risks_first(lite):
    lite.archive.backups.back_up_if_due()
    admin = Visitor(lite).as_user(lite)
    assert "The archive is at risk. Copy on another machine At risk No backup" in text_of(admin.get("/admin/doctor"))
    admin.get("/admin/backups/latest")
    page = text_of(admin.get("/admin/doctor?lang=nb"))
    assert "Ingenting setter arkivet i fare." in page
    assert "chief hentet en sikkerhetskopi for 0 minutter siden." in page


def test_old_backups_and_copies_are_risks(lite):
    make_safe(lite)
    with later(days=7):
        assert risks(lite.get("/doctor")) == {"backup": "A backup is overdue. The newest is 7 days old."}
    with later(days=9):
        lite.archive.backups.back_up_if_due()
        assert risks(lite.get("/doctor")) == {"copy": "chief fetched a backup 9 days ago."}
        lite.download("/backups/latest")
    assert "dated in the future" in risks(lite.get("/doctor"))["copy"]


def test_a_damaged_backup_and_a_folder_that_fails_are_risks(lite):
    lite.load("date,winner,loser,length\n" + "2025-02-01,Cato,Dina,7\n" * 300)
    make_safe(lite)
    folder = lite.archive.backups.path
    (backup,) = folder.glob("*.gz")
    backup.write_bytes(backup.read_bytes()[:-20])
    assert risks(lite.get("/doctor")) == {"backup": f"The backup {backup} is damaged."}
    shutil.rmtree(folder)
    folder.write_text("A file")
    assert risks(lite.get("/doctor")) == {"backup": "The backup folder cannot be written to."}
    lite.archive.backups.back_up_if_due()
    assert risks(lite.get("/doctor")) == {"backup": f"The backups fail: {folder}: File exists"}


def test_ratings_that_were_changed_behind_the_services_back_are_a_risk(api, url):
    make_safe(api)
    assert risks(api.get("/doctor")) == {}
    with api.archive.writing(OPERATOR) as tx:
        tx.db.execute(tables.standings.update().values(rating=2000))
    assert "the stored standing differs" in risks(api.get("/doctor"))["ratings"]
    assert run(url, "verify", "--repair").returncode == 0
    assert risks(api.get("/doctor")) == {}


def test_a_second_admin_counts_once_they_can_sign_in(lite):
    assert by_topic(lite.get("/doctor"))["admins"]["message"] == "No admin has a password yet."
    Visitor(lite).as_user(lite)
    second = lite.post("/users", name="second", role="admin")["id"]
    lite.post(f"/users/{second}/tokens")
    Visitor(lite).as_user(lite, lite.post("/users", name="kari", role="editor")["id"])
    assert by_topic(lite.get("/doctor"))["admins"]["state"] == "warning"
    Visitor(lite).as_user(lite, second)
    assert by_topic(lite.get("/doctor"))["admins"]["message"] == "These admins can sign in: chief, second."
    lite.expect(200, "PATCH", f"/users/{second}", json={"disabled": True})
    assert by_topic(lite.get("/doctor"))["admins"]["state"] == "warning"


@pytest.mark.parametrize(("address", "state"), [("http://localhost", "warning"), ("https://localhost", "ok")])
def test_the_public_address_should_be_https(another, address, state):
    with another("sqlite", public_url=address) as api:
        assert by_topic(api.get("/doctor"))["address"]["state"] == state


# A database that cannot be used


def test_without_a_database_it_says_so_and_creates_nothing(tmp_path):
    diagnosis = ask_command(None, cwd=tmp_path)
    assert risks(diagnosis)["database"].startswith(f"There is no archive at {tmp_path}/nbf-rating.db.")
    assert by_topic(diagnosis)["ratings"]["state"] == "unchecked"
    assert list(tmp_path.iterdir()) == []


def test_with_the_database_lost_it_tells_of_the_backups(tmp_path):
    url = f"sqlite:///{tmp_path}/rating.db"
    with in_process(url) as api:
        make_safe(api)
    (tmp_path / "rating.db").write_text("No database" * 100)
    done = run(url, "doctor")
    assert done.returncode == 1
    assert "is damaged, restore a backup" in done.stdout
    assert f"{tmp_path}/backups holds 1 backup." in done.stdout


def test_a_sqlite_file_that_opens_but_is_damaged_is_a_risk(tmp_path):
    file = tmp_path / "rating.db"
    with in_process(f"sqlite:///{file}") as api:
        make_safe(api)
    with closing(sqlite3.connect(file)) as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'editions'").fetchone()
        (page_size,) = connection.execute("PRAGMA page_size").fetchone()
    with file.open("r+b") as content:
        content.seek((page - 1) * page_size)
        content.write(b"\xff" * page_size)
    database = by_topic(ask_command(f"sqlite:///{file}"))["database"]
    assert database["state"] == "risk"
    assert "damaged" in f"{database['message']} {database['advice']}"


def test_a_postgresql_that_is_away_and_a_wrong_setting_are_named_without_the_password():
    done = run(f"postgresql://nbf:hunter2@127.0.0.1:{free_port()}/nbf", "doctor")
    assert done.returncode == 1
    assert "Check that PostgreSQL runs" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr
    assert "NBF_DATABASE_URL must name a file" in risks(ask_command("mysql://127.0.0.1/nbf"))["database"]


def test_an_older_database_is_not_migrated(kind, new_database):
    url = as_released(new_database, kind)
    assert "earlier release" in risks(ask_command(url))["database"]
    with closing(Archive(Settings(database_url=url))) as archive:
        assert all_rows(archive)["alembic_version"] == [{"version_num": "0007"}]


# The proxy


@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_request_shows_what_the_proxy_lacks(serve, new_database, monkeypatch, is_trusted):
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", "127.0.0.1" if is_trusted else "127.0.0.2")
    _, api = serve(new_database("sqlite"))
    https = {"X-Forwarded-Proto": "https"}
    visitor = {"X-Forwarded-For": "192.0.2.7"}
    verdict = ("ok", "your address as 192.0.2.7") if is_trusted else ("warning", "127.0.0.1 is not trusted")
    for headers, (state, words) in (
        ({}, ("warning", "no sign of a proxy")),
        (visitor, ("warning", "does not say that this request came by https")),
        (https, ("warning", "does not pass on the visitor's address")),
        (https | visitor, verdict),
    ):
        proxy = by_topic(api.expect(200, "GET", "/doctor", headers=headers))["proxy"]
        assert proxy["state"] == state
        assert words in proxy["message"]


@contextmanager
def site_with_tls(authority, upstream):
    """Serve https on loopback, and give its address. It passes requests on to a client, or gives 502 without one."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if upstream is None:
                self.send_error(502)
                return
            answer = upstream.http.get(self.path, headers=dict(self.headers))
            self.send_response(answer.status_code)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_command_asks_the_public_address(lite, tmp_path, monkeypatch):
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    for authority, upstream, state, words in (
        (trusted, lite, "ok", "with a valid certificate"),
        (trusted, None, "warning", "answers with status 502, but not from the service"),
        (trustme.CA(), lite, "warning", "is not valid"),
    ):
        with site_with_tls(authority, upstream) as address:
            check = probe_public_address(Settings(public_url=address))
        assert check.state == state
        assert words in str(check.message)
    assert "does not answer" in str(probe_public_address(Settings(public_url=address)).message)
