"""A database that is away or full gives a clear 503, and the service recovers without a restart."""

import gzip
import os
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.support import postgres
from tests.support.processes import environment, run
from tests.support.site import PAGES
from tests.support.workbooks import xlsx

MANY = "date,winner,loser,length\n" + "2025-03-01,A,B,7\n" * 3000


def health(api):
    """Return the status that /healthz gives."""
    return api.http.get("/healthz").status_code


def assert_unavailable(response, code):
    """Check that the response is a 503 with this code, which says when to try again."""
    assert response.status_code == 503
    assert response.json()["code"] == code
    assert response.headers["retry-after"] == "5"


def test_a_stopped_postgresql_gives_503_until_it_is_back(cluster, serve):
    with closing(postgres.Cluster(cluster.programs)) as own:
        url = own.new_database()
        server, api = serve(url)
        api.match(*api.players("A", "B"))
        before = api.standings()
        api.expect(200, "PATCH", "/federation", json={"name": "Norsk rating"})
        assert api.http.get("/").status_code == 200
        own.stop("immediate")
        for method, path in (("GET", "/ranking"), ("GET", "/players/1"), ("DELETE", "/matches/1?reason=x")):
            assert_unavailable(api.send(method, path), "database_unavailable")
        assert health(api) == 503
        page = api.http.get("/")
        assert (page.status_code, "Norsk rating</title>" in page.text) == (503, True)
        own.start()
        assert health(api) == 200
        assert api.standings() == before
        own.stop()
        own.start()  # This time the service learns of it only through its dead connections.
        assert api.match("A", "B")["id"] > 1
        assert run(url, "verify").returncode == 0
        assert "Traceback" not in server.output


@pytest.fixture
def small_disk():
    """A folder on a disk of 24 MB."""
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder]
        if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("Mounting a small disk to fill takes root on Linux.")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_refuses_writes_until_there_is_room(kind, small_disk, serve, request):
    if kind == "sqlite":
        url = f"sqlite:///{small_disk}/rating.db"
    else:
        own = postgres.Cluster(request.getfixturevalue("cluster").programs)
        request.addfinalizer(own.close)
        space = small_disk / "space"
        space.mkdir()
        own.hand_over(space)
        own.execute(f"CREATE TABLESPACE small LOCATION '{space}'")
        url = own.new_database("TABLESPACE small")
    server, api = serve(url)
    api.match(*api.players("A", "B"), "2025-01-01")
    before = api.standings()
    fill_up(small_disk)
    assert_unavailable(api.send("POST", "/imports", files={"file": MANY}), "storage_full")
    assert health(api) == 503
    assert api.standings() == before
    (small_disk / "filler").unlink()
    assert health(api) == 200
    assert api.load(MANY)["matches"] == 3000
    assert run(url, "verify").returncode == 0
    assert "Traceback" not in server.output


def test_a_backup_can_be_fetched_from_a_full_disk_and_the_monitor_and_the_doctor_know(small_disk, serve, monkeypatch):
    url = f"sqlite:///{small_disk}/rating.db"
    monkeypatch.setenv("TMPDIR", str(small_disk))
    server, api = serve(url, helper=True)
    api.match(*api.players("Anne", "Brit"))
    fill_up(small_disk)
    assert_unavailable(api.send("POST", "/backups"), "backup_failed")
    assert_unavailable(api.http.get("/healthz/backup"), "backup_failing")
    assert b"Anne" in gzip.decompress(api.download("/backups/latest").content)
    at_risk = {check["topic"] for check in api.get("/doctor")["checks"] if check["state"] == "risk"}
    assert {"database", "disk"} <= at_risk
    (small_disk / "filler").unlink()
    api.post("/backups")
    assert api.http.get("/healthz/backup").status_code == 200
    assert "Traceback" not in server.output


def fill_up(folder):
    """Write the file `filler` until the small disk is full."""
    with suppress(OSError), (folder / "filler").open("wb", buffering=0) as filler:
        for _ in range(24 * 256):
            filler.write(bytes(4096))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_full_temp_folder_refuses_files_but_not_matches(small_disk, serve, new_database, monkeypatch, workers):
    url = new_database("sqlite")
    monkeypatch.setenv("TMPDIR", str(small_disk))
    server, api = serve(url, workers=workers)
    api.load(MANY + "2025-03-02,A,B,7\n" * 3000)
    fill_up(small_disk)
    api.http.headers["Connection"] = "close"
    for path in PAGES:  # Each route adds figures to the workers' files in that folder.
        api.http.get(path)
    assert_unavailable(api.send("POST", "/imports", files={"file": MANY * 30}), "temp_folder_full")
    assert_unavailable(api.send("POST", "/imports", files={"file": xlsx([["name"], ["C"]])}), "temp_folder_full")
    assert_unavailable(api.send("GET", "/exports/matches.csv"), "temp_folder_full")
    assert_unavailable(api.http.get("/healthz"), "temp_folder_full")
    assert api.match("A", "B", "2025-01-01")["rerated"] == 6000
    (small_disk / "filler").unlink()
    assert health(api) == 200
    assert len(api.download("/exports/matches.csv").text.splitlines()) == 6002
    assert [word for word in ("Traceback", "died") if word in server.output] == []


def test_a_worker_that_starts_with_the_temp_folder_full_counts_for_itself(small_disk):
    fill_up(small_disk)
    counting = (
        "from app.http import metrics; metrics.record_request('GET', '/', 200, 1); print(metrics.report().decode())"
    )
    env = environment(None) | {"PROMETHEUS_MULTIPROC_DIR": str(small_disk)}
    done = subprocess.run([sys.executable, "-c", counting], env=env, capture_output=True, text=True)
    assert 'nbf_requests_total{method="GET",route="/",status="200"} 1.0' in done.stdout
