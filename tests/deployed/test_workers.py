"""Several processes on one database."""

import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event

import pytest
from filelock import FileLock

from app.services.core.actors import OPERATOR
from tests.support import oracle
from tests.support.client import in_process, over_http
from tests.support.inspecting import metric
from tests.support.processes import COMMAND, Server, family_of, run, wait_until

NAMES = "ABCDEF"
WRITERS = 6
ROUNDS = 12


def keep_writing(clients, number):
    """Post, correct, void and import matches. Return the length of each that is left standing, by its label."""
    dice = random.Random(number)
    standing = {}
    for turn in range(ROUNDS):
        one, other = dice.choices(clients, k=2)
        winner, loser = dice.sample(NAMES, 2)
        day = f"2025-03-0{dice.randint(1, 9)}"
        label = f"{number}-{turn}"
        request = {"json": {"played_on": day, "winner": winner, "loser": loser, "length": 7, "round": label}}
        with ThreadPoolExecutor() as pool:  # A retry that overtakes its first try.
            tries = [
                pool.submit(client.expect, 201, "POST", "/matches", **request, headers={"Idempotency-Key": label})
                for client in (one, other)
            ]
        (match_id,) = {each.result()["id"] for each in tries}
        assert match_id in [match["id"] for match in other.everything("/matches", since=day, until=day)]
        standing[label] = 7
        if turn % 4 == 1:
            standing[label] = other.patch(f"/matches/{match_id}", length=11)["length"]
        elif turn % 4 == 2:
            other.delete(f"/matches/{match_id}")
            del standing[label]
        elif turn % 4 == 3:
            other.load(f"date,winner,loser,length,round\n{day},{loser},{winner},3,{label}i", on_overlap="add")
            standing[f"{label}i"] = 3
    return standing


def keep_reading(client, done):
    """Check until `done` that each match starts from the rating that the one before left. Return how often."""
    looks = 0
    while not done.wait(0.1):
        assert sum(matches for _, matches in client.standings().values()) % 2 == 0
        ratings = {}
        for match in reversed(client.get("/matches", limit=1000)["items"]):
            if match["voided"]:
                continue
            for side in (match["winner"], match["loser"]):
                assert side["rating_before"] == ratings.get(side["id"], 1500)
                ratings[side["id"]] = side["rating_after"]
        looks += 1
    return looks


def test_servers_that_start_together_migrate_once_and_lose_nothing(kind, new_database, tmp_path):
    url = new_database(kind, bare=True)
    done = Event()
    with ExitStack() as stack, ThreadPoolExecutor(WRITERS + 1) as pool:
        servers = [Server(url, tmp_path, workers=2) for _ in range(2)]
        for server in servers:
            stack.callback(server.kill)
        (token,) = re.findall(r"nbf_\S{40,}", "".join(server.ready().output for server in servers))
        clients = [over_http(server, token) for server in servers]
        for client in clients:
            client.http.headers["Connection"] = "close"  # Each request may meet another worker.
        clients[0].players(*NAMES)
        reading = pool.submit(keep_reading, clients[1], done)
        try:
            written = list(pool.map(keep_writing, [clients] * WRITERS, range(WRITERS)))
        finally:
            done.set()
        assert reading.result() > 0

        stored = [match for match in reversed(clients[0].everything("/matches")) if not match["voided"]]
        expected_lengths = [pair for standing in written for pair in standing.items()]
        assert sorted((match["round"], match["length"]) for match in stored) == sorted(expected_lengths)
        results = [(match["winner"]["name"], match["loser"]["name"], match["length"]) for match in stored]
        for writer in clients * 3:  # No worker's list is stale after a write in another.
            assert [client.standings() for client in clients * 3] == [oracle.standings(results)] * 6
            writer.match("A", "B", "2025-04-01")
            results.append(("A", "B", 7))
        for client, server in zip(clients, servers, strict=True):
            logged = server.output.count("POST /api/v1/matches 201")
            counted = {metric(client, "nbf_requests_total", route="/api/v1/matches", status="201") for _ in range(4)}
            assert counted == {logged}
            assert metric(client, "nbf_lock_wait_seconds_count") >= logged
        output = "".join(server.output for server in servers)
    assert output.count("Backed up to") == 1
    assert output.count("Migrated the database") == 1
    assert "Traceback" not in output
    assert run(url, "verify").returncode == 0


def test_workers_end_with_their_parent(serve, new_database):
    url = new_database("sqlite")
    server, _ = serve(url, workers=2)
    family = family_of(server.process.pid)
    server.process.kill()
    server.process.wait()
    wait_until(lambda: not any(map(is_running, family)), "the workers have ended", 20)
    _, on_the_same_port = serve(url, command=(*COMMAND, "serve", "--port", server.port), port=server.port)
    assert on_the_same_port.get("/clubs")


def is_running(pid):
    """Return whether the process exists, and is no zombie."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def test_a_running_service_takes_a_backup_when_one_falls_due(serve, kind, url, tmp_path):
    hasty = "from app import cli, main; main._SECONDS_BETWEEN_UPKEEP = 0.05; cli.main()"
    folder = tmp_path / "kept"
    serve(url, command=(sys.executable, "-c", hasty, "serve"), backup_folder=folder)
    (first,) = folder.glob("*.gz")
    first.rename(folder / "nbf-rating-20250101T000000.000000Z-daily.jsonl.gz")
    wait_until(lambda: len(list(folder.glob("*.gz"))) == 2, "the new day has its backup", 20)


def test_no_process_writes_or_checkpoints_sqlite_without_the_file_lock(new_database):
    url = new_database("sqlite")
    with in_process(url, lock_wait_seconds=0.2) as api:
        api.post("/clubs", name="Oslo")
        file = url.removeprefix("sqlite:///")
        with FileLock(f"{file}-lock"):
            assert api.post("/clubs", 503, name="Bergen")["code"] == "database_busy"
            api.archive.database.flush_log()
            assert Path(f"{file}-wal").stat().st_size > 0
        wait_until(lambda: Path(f"{file}-wal").stat().st_size == 0, "the log is emptied", 20)
        with api.archive.writing(OPERATOR), pytest.raises(TimeoutError):
            FileLock(f"{file}-lock").acquire(timeout=0)


def test_a_failure_in_the_upkeep_does_not_end_it(serve, new_database):
    broken = "main._SECONDS_BETWEEN_UPKEEP = 0.05; main.upkeep.run_once = lambda _: 1 / 0"
    command = sys.executable, "-c", f"from app import cli, main; {broken}; cli.main()", "serve"
    server, _ = serve(new_database("sqlite"), command=command)
    wait_until(lambda: server.output.count("A round of") > 1, "it has tried again", 20)
