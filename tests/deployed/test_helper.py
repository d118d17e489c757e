"""The helper's bounds, by counting. It is paused with a signal, which makes any job as slow as a test needs."""

import os
import re
import signal
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from app.http.helper_pool import QUEUE_SLOTS
from tests.support.inspecting import metric
from tests.support.processes import family_of, wait_until

SHEET = "date,winner,loser,length\n" + "2025-03-01,Anne,Brit,7\n" * 4000


@pytest.fixture
def held(kind, new_database, serve):
    """A server whose helper stands still."""
    server, api = serve(new_database(kind), helper=True)
    api.load(SHEET)
    api.download("/exports/matches.csv")
    server.helper = helper_of(server)
    os.kill(server.helper, signal.SIGSTOP)
    return server, api


def helper_of(server):
    """Return the id of the server's helper process, or None. Python's resource tracker may be a child too."""
    for pid in family_of(server.process.pid)[1:]:
        with suppress(OSError):
            if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes():
                return pid
    return None


def cpu_ticks_of(pid):
    """Return the clock ticks that the process has run for in user mode."""
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])


def start_get(server, path, token=None):
    """Send a GET on a new connection, and return the connection without waiting for the answer."""
    connection = HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
    return connection


def ranking_file(number):
    """Return the address of a CSV file. Each number gives another job."""
    return f"/api/v1/ranking?format=csv&as_of={2025 + number}-03-01"


def count_unnamed_files(pid):
    """Return how many of the process's open files have no name on the disk, as a temporary file has none."""
    names = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            names.append(str(link.readlink()))
    return sum(name.endswith("(deleted)") for name in names)


def test_a_full_queue_refuses_at_once_holds_up_nobody_and_lets_the_editor_go_first(held):
    server, api = held
    editor = api.user("editor")
    waiting = []
    for number in range(QUEUE_SLOTS + 1):
        waiting.append(start_get(server, ranking_file(number)))
        wait_until(lambda: metric(api, "nbf_lane_queue") == len(waiting) - 1, "it has its slot")
    waiting += [start_get(server, ranking_file(3) + f"&_={number}") for number in range(40)]
    refused = api.http.get(ranking_file(99))
    assert refused.status_code == 503
    assert refused.json()["code"] == "too_busy"
    assert refused.headers["retry-after"] == "5"
    assert "the queue is full" in api.http.get("/how-it-works", headers={"Accept-Language": "en"}).text
    waiting.append(start_get(server, "/api/v1/formula/table?format=txt", editor.token))
    wait_until(lambda: metric(api, "nbf_lane_queue") == QUEUE_SLOTS + 1, "the editor has a slot")

    assert [api.http.get(path).status_code for path in ("/healthz", "/", "/api/v1/exports/matches.csv")] == [200] * 3
    assert api.match("Brit", "Anne")["id"] == 4001
    threads = len(list(Path(f"/proc/{server.process.pid}/task").iterdir()))
    assert threads < 30 + len(waiting), "A waiting request holds only its own thread."

    os.kill(server.helper, signal.SIGTERM)  # As systemd does when it stops the service.
    os.kill(server.helper, signal.SIGCONT)
    assert {each.getresponse().status for each in waiting} == {200}
    order = re.findall(r"GET /api/v1/(ranking|formula/table) 200", server.output)
    assert "formula/table" in order[:3]
    assert metric(api, "nbf_lane_jobs_total", outcome="done") == 1 + QUEUE_SLOTS + 2
    assert metric(api, "nbf_lane_refusals_total") == 2


@pytest.mark.parametrize("kind", ["sqlite"])
def test_work_that_nobody_waits_for_is_dropped_and_a_dead_helper_is_replaced(held):
    server, api = held
    assert count_unnamed_files(server.process.pid) == 1
    api.match("Brit", "Anne")
    os.kill(server.helper, signal.SIGCONT)
    leaving = [start_get(server, "/api/v1/players/1/history?format=pdf")]
    idle_ticks = cpu_ticks_of(server.helper)
    wait_until(lambda: cpu_ticks_of(server.helper) > idle_ticks + 3, "it is at work", pause=0.002)
    os.kill(server.helper, signal.SIGSTOP)
    leaving += [start_get(server, f"/api/v1/exports/matches.csv?until={year}-12-31") for year in range(2025, 2032)]
    wait_until(lambda: metric(api, "nbf_lane_queue") == 7, "they wait")
    for each in leaving:
        each.close()
    wait_until(lambda: helper_of(server) not in (None, server.helper), "the helper is replaced")
    assert metric(api, "nbf_lane_jobs_total", outcome="dropped") == 8
    wait_until(lambda: not count_unnamed_files(server.process.pid), "the outdated file is gone", 10)

    assert len(api.download("/exports/matches.csv").text.splitlines()) == 4002
    helper = helper_of(server)
    os.kill(helper, signal.SIGSTOP)
    running = start_get(server, ranking_file(0))
    queued = start_get(server, ranking_file(1))
    wait_until(lambda: metric(api, "nbf_lane_queue") == 1, "one waits")
    os.kill(helper, signal.SIGKILL)
    assert sorted(each.getresponse().status for each in (running, queued)) == [200, 503]
    idle_helper = helper_of(server)
    os.kill(idle_helper, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{idle_helper}").exists(), "the idle helper is gone")
    assert start_get(server, ranking_file(2)).getresponse().status == 200
    helper = helper_of(server)
    server.process.terminate()
    server.process.wait(60)
    assert not Path(f"/proc/{helper}").exists()
    assert "Traceback" not in server.output


def test_a_reader_who_has_left_is_not_served(new_database, serve):
    server, _ = serve(new_database("sqlite"))
    os.kill(server.process.pid, signal.SIGSTOP)
    for _ in range(20):
        start_get(server, "/players").close()
    os.kill(server.process.pid, signal.SIGCONT)
    wait_until(lambda: server.output.count("GET /players ") == 20, "all are logged")
    assert "GET /players 499" in server.output
