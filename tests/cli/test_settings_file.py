"""nbf-rating.env, which the server and the commands read alike."""

import re
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from app.db.database import parse_url
from app.faults import InvalidError
from app.settings import load_settings
from tests.support.client import over_http
from tests.support.postgres import free_port
from tests.support.processes import ROOT, Server, environment, run

FILE = Path("nbf-rating.env")
PASSWORD = "blå$bær#${HOME}='1"
URL = f"postgresql://nbf:{PASSWORD}@localhost/nbf"
PLAIN = f"NBF_DATABASE_URL={URL}\nNBF_PORT=8123\n"
AS_PEOPLE_SAVE_IT = {
    "plain": PLAIN.encode(),
    "with a byte order mark": PLAIN.encode("utf-8-sig"),
    "from Notepad": PLAIN.replace("\n", "\r\n").encode("cp1252"),
    "from PowerShell": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "for a shell": f"#!/bin/sh\nexport NBF_DATABASE_URL=\"{URL}\"\nexport NBF_PORT='8123'".encode(),
    "spaced out": f"\n  NBF_DATABASE_URL = {URL}  # Ours\n\n\tnbf_port = 8123 \nNBF_PUBLIC_URL=\n# Done".encode(),
    "with a later line": f"NBF_PORT=1\n{PLAIN}".encode(),
}


@pytest.mark.parametrize("way", AS_PEOPLE_SAVE_IT)
def test_the_file_is_read_however_it_is_saved(way):
    FILE.write_bytes(AS_PEOPLE_SAVE_IT[way])
    settings = load_settings()
    assert parse_url(settings.database_url).password == PASSWORD
    assert settings.site_url == "http://127.0.0.1:8123"


def test_the_environment_goes_before_the_file_unless_it_is_empty(monkeypatch):
    FILE.write_text("NBF_PORT=1\nNBF_HOST=::1\nFORWARDED_ALLOW_IPS=10.0.0.1\nNBF_BACKUP_FOLDER=~/kept\n")
    monkeypatch.setenv("NBF_PORT", "2")
    monkeypatch.setenv("NBF_HOST", "")
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", "10.0.0.2")
    settings = load_settings()
    assert (settings.site_url, settings.forwarded_allow_ips) == ("http://[::1]:2", "10.0.0.2")
    assert settings.backup_folder == Path.home() / "kept"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("NBF_DATABSE_URL=secret", "line 4: There is no setting NBF_DATABSE_URL. The nearest is NBF_DATABASE_URL."),
        ("PUBLIC_URL=secret", "The nearest is NBF_PUBLIC_URL."),
        ("NBF_FORWARDED_ALLOW_IPS=10.0.0.1", "The nearest is FORWARDED_ALLOW_IPS."),
        ("NBF_DATABASE_URL: postgresql://nbf:secret@here/nbf", "line 4: Write NAME=value"),
        ("postgresql://nbf:secret@here/nbf?sslmode=require", "line 4: Write NAME=value"),
        ("NBF_DATABASE_URL='secret", "line 4: Write NAME=value, and close any quotes"),
        ("NBF_HELPER", "line 4: Write NAME=value"),
        ('NBF_BACKUP_FOLDER="D:\\backups\\secret"', "line 4: Write the value of NBF_BACKUP_FOLDER on one line"),
        ("NBF_BACKUP_FOLDER=“/mnt/secret”", "between plain single ones"),
        ("NBF_BACKUP_FOLDER=$HOME/backups", "Write the whole path"),
        ("NBF_PORT=eighty", "The setting NBF_PORT (nbf-rating.env) is wrong"),
        ("NBF_HOST=https://rating.example.org", "belongs in NBF_PUBLIC_URL"),
        ("NBF_PUBLIC_URL=rating.example.org", "It must be like https://rating.example.org"),
        ("FORWARDED_ALLOW_IPS=10.0.0.1, proxy", "FORWARDED_ALLOW_IPS (nbf-rating.env) is wrong: 'proxy'"),
    ],
)
def test_a_faulty_line_is_named_and_no_password_is_repeated(line, words):
    FILE.write_text(f"NBF_SESSION_HOURS=1\r\n\r\n\r\n{line}\r\n", "utf-8", newline="")
    with pytest.raises(InvalidError) as refusal:
        load_settings()
    (fault,) = refusal.value.faults
    assert words in fault.message
    assert "secret" not in fault.message


@pytest.mark.parametrize("make", [FILE.mkdir, lambda: FILE.symlink_to("absent")], ids=["folder", "broken link"])
def test_a_file_that_cannot_be_read_stops_a_command_before_it_makes_a_database(make):
    make()
    done = run(None, "user", "add", "kari", "--role", "admin")
    assert done.returncode == 1
    assert f"The settings in {FILE.absolute()} cannot be read" in done.stderr
    assert list(Path().iterdir()) == [FILE]


def test_the_server_and_a_command_find_the_same_database_and_address(tmp_path):
    port = free_port()
    (tmp_path / FILE).write_text(f"NBF_DATABASE_URL=sqlite:///ours.db\nNBF_PORT={port}\n")
    with Server(None, tmp_path, port=port) as server:
        assert f"{server.url}/password/" in server.output
        link = run(None, "user", "link", "admin", cwd=tmp_path).stdout.strip()
        assert link.startswith(f"{server.url}/password/")
        assert over_http(server).http.get(link).status_code == 200
    assert [file.name for file in tmp_path.glob("*.db")] == ["ours.db"]


def test_every_worker_has_the_flags_of_serve_and_the_file_as_it_was_at_the_start(tmp_path):
    (tmp_path / FILE).write_text("NBF_DATABASE_URL=sqlite:///ours.db\nNBF_PORT=1\n")
    editing = "uvicorn.Config.bind_socket = lambda config: open('nbf-rating.env', 'w').write('?') and bind(config)"
    code = f"import uvicorn, app.cli; bind = uvicorn.Config.bind_socket; {editing}; app.cli.main()"
    with Server(None, tmp_path, command=(sys.executable, "-c", code, "serve"), workers=2) as server:
        assert f"{server.url}/password/" in server.output
        assert over_http(server, re.search(r"nbf_\S{40,}", server.output)[0]).get("/me")["name"] == "admin"
    assert (tmp_path / FILE).read_text() == "?"


def test_alembic_and_uvicorn_read_the_file_and_its_proxy_is_trusted(tmp_path):
    (tmp_path / FILE).write_text(
        "NBF_DATABASE_URL=sqlite:///ours.db\nNBF_COSTLY_LIMIT=1\nFORWARDED_ALLOW_IPS=127.0.0.2"
    )
    alembic = [sys.executable, "-m", "alembic", "--config", ROOT / "alembic.ini", "upgrade", "head"]
    subprocess.run(alembic, cwd=tmp_path, env=environment(None), check=True)
    assert (tmp_path / "ours.db").exists()

    def statuses(source, days):
        """Ask for a file for each of two visitors, as a proxy at a loopback address would."""
        found = []
        for day in days:
            with closing(HTTPConnection("127.0.0.1", server.port, source_address=(source, 0))) as connection:
                path = f"/api/v1/ranking?format=csv&as_of=2025-03-0{day}"
                connection.request("GET", path, headers={"X-Forwarded-For": f"192.0.2.{day}"})
                found.append(connection.getresponse().status)
        return found

    with Server(None, tmp_path, command=(sys.executable, "-m", "uvicorn", "app.main:app")) as server:
        assert statuses("127.0.0.2", (1, 2)) == [200, 200]
        assert statuses("127.0.0.3", (3, 4)) == [200, 429]
    assert [file.name for file in tmp_path.glob("*.db")] == ["ours.db"]


WITH_A_TINY_DEMO = """
import app.cli
from app.services.operations import demo
demo.prepare_demo = lambda archive: print("Sends mail:", archive.settings.sends_mail) or {"admin": "x"}
app.cli.main()
"""


def test_the_demo_uses_nothing_from_the_file_and_no_mail_server(tmp_path):
    (tmp_path / FILE).write_text(
        "NBF_DATABASE_URL=sqlite:///real.db\nNBF_BACKUP_FOLDER=real\nNBF_PUBLIC_URL=https://real.example\nNBF_WRONG=1\n"
    )
    command = sys.executable, "-c", WITH_A_TINY_DEMO, "demo"
    with Server(
        None, tmp_path, command=command, smtp_url=f"smtp://127.0.0.1:{free_port()}", mail_from="nbf@example.org"
    ) as server:
        assert over_http(server).http.get("/players/").headers["location"] == f"{server.url}/players"
        assert "Sends mail: False" in server.output
    assert (tmp_path / "demo.db").exists()
    assert list(tmp_path.glob("real*")) == []
