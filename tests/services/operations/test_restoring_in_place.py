"""`restore` says exactly what to do with a database that is in use, and following that loses nothing."""

import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

from app.services.operations import upkeep
from tests.support.client import in_process
from tests.support.clock import later
from tests.support.processes import Server, run
from tests.support.site import Visitor

ONLY_THE_FIRST_ADMIN = "holds only the admin that the first start made"


@pytest.fixture
def backup(lite, tmp_path):
    """A backup with one match."""
    lite.match(*lite.players("Anne", "Brit"))
    path = tmp_path / "backup.jsonl.gz"
    path.write_bytes(lite.download("/backups/latest").content)
    return path


@pytest.fixture
def bare_url(kind, new_database, tmp_path):
    """The URL of a database with no tables. A SQLite file lies in a folder whose name a shell would misread."""
    if kind == "postgresql":
        return new_database(kind, bare=True)
    folder = tmp_path / "Kari's $HOME"
    folder.mkdir()
    return f"sqlite:///{folder}/rating.db"


def follow_step_2(message, url, request):
    """Run the command that a refusal gives, and return the URL of the database that it has set aside."""
    command = re.search(r"(?m)^2\. .*?: ((?:mkdir|ALTER) .*)", message)[1]
    place, _, name = url.rpartition("/")
    label = re.search(r"before_restore_\d+_\d+", command)[0]
    if url.startswith("sqlite"):
        subprocess.run(["sh", "-c", command], check=True)
        return f"{place}/{label}/{name}"
    for statement in command.split("; "):
        request.getfixturevalue("cluster").execute(statement)
    return f"{place}/{label}_{name}"


def test_after_a_first_serve_the_steps_lead_to_the_restored_archive(bare_url, backup, tmp_path, request):
    with Server(bare_url, tmp_path):  # It is killed, and so leaves SQLite's side files.
        refused = run(bare_url, "restore", backup)
    assert refused.returncode == 1
    assert ONLY_THE_FIRST_ADMIN in refused.stderr
    assert re.findall(r"(?m)^\d\. (\w+)", refused.stderr)[::3] == ["Stop", "Start"]
    follow_step_2(refused.stderr, bare_url, request)
    assert run(bare_url, "restore", backup).stdout.startswith("Restored and verified 1 rated match and")


def test_an_archive_with_real_data_is_named_as_such_and_only_set_aside(bare_url, backup, request):
    with in_process(bare_url) as api:
        api.players("Cato")
    message = run(bare_url, "restore", backup).stderr
    assert "it holds an archive with 1 player, 0 matches and 1 user" in message
    assert not re.search(r"(?i)\b(rm|drop|dropdb|delete|remove)\b", message)
    set_aside = follow_step_2(message, bare_url, request)
    assert run(bare_url, "restore", backup).returncode == 0
    assert "Cato" in run(set_aside, "export", "players").stdout


@pytest.mark.parametrize("work", ["none", "a user", "a club", "the regulation"])
def test_only_a_database_that_nobody_has_worked_in_is_called_unused(another, backup, work):
    with another("sqlite") as api:
        Visitor(api).as_user(api).post("/admin/backups")
        with later(days=1):
            upkeep.run_once(api.archive)
        if work == "a user":
            api.user("editor")
        if work == "a club":
            api.post("/clubs", name="Oslo")
        if work == "the regulation":
            api.patch("/regulations/1", scale=800)
        message = run(api.archive.settings.database_url, "restore", backup).stderr
    assert "The database is in use" in message
    assert (ONLY_THE_FIRST_ADMIN in message) == (work == "none")


def test_another_programs_database_is_to_be_left_where_it_is(backup, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.execute("CREATE TABLE orders (id)")
    assert run(f"sqlite:///{tmp_path}/shop.db", "restore", backup).stderr == (
        "The database is in use by another program: it has the table orders. "
        "Name a new, empty database in NBF_DATABASE_URL.\n"
    )
