"""What fails while a worker starts does not end the service, or else ends it in a way that gets it restarted."""

import os
import re
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support import postgres
from tests.support.processes import COMMAND, Server, environment, wait_until

UVICORN = (sys.executable, "-m", "uvicorn", "app.main:app")


def workers_of(server):
    """Return the ids of the workers that the server has started so far."""
    return [int(pid) for pid in re.findall(r"Started server process \[(\d+)\]", server.output)]


@pytest.fixture
def own_cluster(cluster):
    """A PostgreSQL cluster that the test may stop."""
    with closing(postgres.Cluster(cluster.programs)) as own:
        yield own


def test_workers_that_restart_while_postgresql_is_away_give_503_until_it_is_back(own_cluster, serve):
    server, api = serve(own_cluster.new_database(), workers=2)
    api.http.headers["Connection"] = "close"
    api.players("A", "B")
    own_cluster.stop("immediate")
    for pid in workers_of(server):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: server.output.count("startup complete") == 4 or server.process.poll() is not None, "they start")
    assert server.process.poll() is None
    assert api.http.get("/healthz").status_code == 503
    own_cluster.start()
    assert api.match("A", "B")["winner"]["name"] == "A"
    assert "Traceback" not in server.output


def test_uvicorn_replaces_such_a_worker_until_postgresql_is_back(own_cluster, serve):
    server, api = serve(own_cluster.new_database(), command=UVICORN, workers=2)
    own_cluster.stop("immediate")
    os.kill(workers_of(server)[0], signal.SIGKILL)
    wait_until(lambda: server.output.count("died") > 1 or server.process.poll() is not None, "it has failed")
    assert server.process.poll() is None
    own_cluster.start()
    wait_until(lambda: server.output.count("startup complete") == 3, "a new one has started")
    assert api.players("A") == [1]


def with_startup_code(code, tmp_path, monkeypatch):
    """Have every new Python process run some code first, in place of setting the tests' clock."""
    (tmp_path / "startup").mkdir()
    (tmp_path / "startup" / "sitecustomize.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "startup"))


KILL_THE_FIRST_HELPER = """
import os, sys
if "--multiprocessing-fork" in sys.argv and not os.path.exists("killed"):
    open("killed", "w").close()
    os.kill(os.getpid(), 9)
"""


def test_a_helper_that_is_killed_at_the_start_is_replaced(serve, new_database, tmp_path, monkeypatch):
    with_startup_code(KILL_THE_FIRST_HELPER, tmp_path, monkeypatch)
    server, api = serve(new_database("sqlite"), helper=True)
    assert (tmp_path / "killed").exists()
    api.players("Kari")
    assert "Kari" in api.download("/exports/players.csv").text
    assert "Traceback" not in server.output


BREAK_THE_WORKERS = """
import sys
if "--multiprocessing-fork" in sys.argv:
    from app.services.operations import upkeep
    upkeep.store_missing_places = lambda _: 1 / 0
"""


def test_a_service_whose_workers_cannot_start_exits_with_a_failure(tmp_path, monkeypatch):
    with_startup_code(BREAK_THE_WORKERS, tmp_path, monkeypatch)
    command = [*COMMAND, "serve", "--workers", "2", "--port", "0"]
    done = subprocess.run(command, env=environment(None), capture_output=True, text=True, timeout=120)
    assert "ZeroDivisionError" in done.stderr
    assert done.returncode == 1


def test_a_start_deletes_the_temp_folders_of_killed_servers_and_no_others(serve, new_database, tmp_path, monkeypatch):
    temp = tmp_path / "temp"
    (temp / "nbf-rating").mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(temp))
    url = new_database("sqlite")
    killed, _ = serve(url, workers=2)
    (abandoned,) = temp.glob("nbf-*-*")
    killed.kill()
    running, _ = serve(url, workers=2)
    (in_use,) = temp.glob("nbf-*-*")
    assert in_use != abandoned
    with Server(url, tmp_path):
        assert list(in_use.glob("counter_*.db"))
    running.process.terminate()
    assert running.process.wait(60) == 0
    assert [each.name for each in temp.glob("nbf-*")] == ["nbf-rating"]


AS_ON_WINDOWS = """
import multiprocessing, os, types
from pebble.common import process
from app.http.helper_pool import HelperPool
from app.services.core.archive import Archive
from app.settings import Settings

process.os = types.SimpleNamespace(name="nt", getpid=os.getpid)
pool = HelperPool(Archive(Settings()))
pool.start()
(helper,) = multiprocessing.active_children()
try:
    pool.close()
finally:
    print(helper.exitcode)
    helper.kill()
"""


def test_the_helper_is_stopped_also_where_pebble_has_no_sigkill_to_fall_back_on(new_database):
    command = [sys.executable, "-c", AS_ON_WINDOWS]
    done = subprocess.run(command, env=environment(new_database("sqlite")), capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("-9\n", "")
