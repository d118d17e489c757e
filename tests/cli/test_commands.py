"""The commands, each run as a process of its own."""

import json
import os
import re
import socket
import subprocess
import sys

import pytest

from tests.support.client import Api
from tests.support.match_files import SHORT_MATCH
from tests.support.processes import COMMAND, environment, run

_WITH_PEAK = "import atexit, app.cli; atexit.register(lambda: print(open('/proc/self/status').read())); app.cli.main()"
"""Runs the command, and then prints the process's status, which has its peak memory."""
RESULTS = "dato;vinner;taper;ML\n01.03.2025;Bjørn Ås;Kari Li;9\n"


def test_a_first_import_makes_a_database_that_ranks_and_verifies(kind, new_database, tmp_path):
    url = new_database(kind, bare=True)
    file = tmp_path / "kveld.csv"
    file.write_text(RESULTS, "cp1252")
    refused = run(url, "import", file)
    assert refused.returncode == 1
    assert refused.stdout == ""
    assert "row 2: No player is named “Bjørn Ås”" in refused.stderr
    assert "1522.5" in run(url, "import", file, "--create-players", "--dry-run").stdout
    assert run(url, "import", file, "--create-players").stdout.startswith("Import ")
    rows = json.loads(run(url, "ranking", "--format", "json").stdout)["items"]
    assert [(row["name"], row["rating"]) for row in rows] == [("Bjørn Ås", 1522.5), ("Kari Li", 1477.5)]
    assert run(url, "verify").stdout.startswith("OK")


def test_the_ranking_prints_a_table_of_the_chosen_list_and_day(lite):
    lite.load(RESULTS)
    url = lite.archive.settings.database_url
    assert re.search(r"1 +Bjørn Ås +1522\.5 +1 ", run(url, "ranking").stdout)
    assert "Bjørn" not in run(url, "ranking", "--official").stdout
    assert "Bjørn" not in run(url, "ranking", "--as-of", "2025-02-28").stdout


def test_the_ranking_is_saved_in_the_chosen_format(lite, tmp_path):
    lite.load(RESULTS)
    url = lite.archive.settings.database_url
    for file_format, start in (("csv", b"\xef\xbb\xbfrank"), ("xlsx", b"PK"), ("pdf", b"%PDF")):
        run(url, "ranking", "--format", file_format, "--output", tmp_path / "list")
        assert (tmp_path / "list").read_bytes().startswith(start)


def test_verify_fails_until_it_repairs(lite):
    lite.load(RESULTS)
    url = lite.archive.settings.database_url
    with lite.archive.database.writing() as connection:
        connection.exec_driver_sql("UPDATE standings SET rating = 0 WHERE player_id = 2")
    failed = run(url, "verify")
    assert failed.returncode == 1
    assert "Player 2" in failed.stdout
    assert run(url, "verify", "--repair").returncode == 0
    assert lite.get("/players/2")["rating"] == 1477.5


def test_a_new_users_token_works_until_it_is_revoked(lite):
    url = lite.archive.settings.database_url
    assert run(url, "user", "add", "kari", "--role", "secretary", "--club", "Tromsø BK").returncode == 0
    (token,) = run(url, "token", "add", "kari").stdout.splitlines()
    assert Api(lite.http, token).get("/me")["club"] == "Tromsø BK"
    assert re.search(r"2 +kari", run(url, "token", "list").stdout)
    run(url, "token", "revoke", 2)
    Api(lite.http, token).get("/me", 401)


def test_check_needs_no_database_and_fails_only_on_errors(tmp_path):
    (tmp_path / "slip.mat").write_text(SHORT_MATCH.replace("31: 8/5", "21: 8/5"), "utf-8")
    (tmp_path / "wrong.txt").write_text(SHORT_MATCH.replace("Wins 2", "Wins 1"), "utf-8")
    warned = run(None, "check", "slip.mat", cwd=tmp_path)
    assert warned.returncode == 0
    assert "game 1, line 9: 8/5 6/5 uses 4 pips" in warned.stdout
    failed = run(None, "check", "wrong.txt", "absent.mat", "slip.mat", "--json", cwd=tmp_path)
    found = [json.loads(line)["findings"][0]["code"] for line in failed.stdout.splitlines()]
    assert failed.returncode == 1
    assert found == ["wrong_points", "unreadable", "illegal_play"]
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("database", "arguments", "status", "words"),
    [
        (None, ["ranking", "--format", "word"], 2, "word"),
        (None, ["import", "absent.csv"], 1, "absent.csv"),
        (None, ["user", "add", "kari", "--role", "player"], 1, "which player"),
        ("mysql://localhost/nbf", ["verify"], 1, "NBF_DATABASE_URL must name"),
        ("sqlite:///absent/folder.db", ["user", "add", "kari", "--role", "admin"], 1, "cannot be reached or opened"),
    ],
)
def test_a_failure_is_a_message_and_a_status(tmp_path, database, arguments, status, words):
    done = run(database, *arguments, cwd=tmp_path)
    assert done.returncode == status
    assert done.stdout == ""
    assert words in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminal.")
def test_a_terminal_gets_a_progress_bar(tmp_path):
    screen, terminal = os.openpty()
    command = [*COMMAND, "import", "-", "--create-players"]
    env = environment(None) | {"TERM": "xterm"}
    subprocess.run(command, input=RESULTS.encode(), stderr=terminal, cwd=tmp_path, env=env, check=True)
    shown = b""
    os.set_blocking(screen, False)
    while b"Rating" not in shown:
        shown += os.read(screen, 65536)
    assert "━".encode() in shown
    os.close(screen)
    os.close(terminal)


def test_serving_on_a_port_that_is_in_use_fails_with_a_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run(None, "serve", "--port", taken.getsockname()[1], cwd=tmp_path)
    assert done.returncode == 1
    assert "in use" in done.stderr


def test_a_backup_keeps_the_last_few_in_a_folder_and_touches_nothing_else(lite, tmp_path):
    old = [f"nbf-rating-2025010{day}T030000.000000Z.jsonl.gz" for day in (1, 2, 3)]
    folder = tmp_path / "backups"
    folder.mkdir()
    for name in (*old, "nbf-rating-mine.jsonl.gz"):
        (folder / name).touch()
    assert run(lite.archive.settings.database_url, "backup", folder, "--keep", 2).returncode == 0
    kept, new, mine = sorted(folder.iterdir())
    assert kept.name == old[2]
    assert mine.name == "nbf-rating-mine.jsonl.gz"
    assert run(f"sqlite:///{tmp_path}/new.db", "restore", new).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="The peak is read from /proc.")
def test_a_long_pdf_takes_hardly_more_memory_than_one_page(lite, tmp_path):
    lite.load(
        "name,rating,matches\n" + "".join(f"No{number}x,{900 + number},20\n" for number in range(1000)),
        date="2025-01-01",
    )
    peaks = {}
    for top in ("168", "1000"):
        command = [sys.executable, "-c", _WITH_PEAK, "ranking", "--top", top, "--output", tmp_path / "list.pdf"]
        done = subprocess.run(
            command, env=environment(lite.archive.settings.database_url), capture_output=True, check=True
        )
        peaks[top] = int(re.search(rb"VmHWM:\s*(\d+)", done.stdout)[1])
    assert peaks["1000"] < 1.25 * peaks["168"]
