"""kill -9 in the middle of a write: what was acknowledged is there, and nothing is half done."""

import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import httpx2
import psycopg
import pytest

from tests.support.client import over_http
from tests.support.processes import run, wait_until

ROWS = 30_000
_IS_RATING = """
    SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database
    WHERE datname = current_database() AND relation = 'match_ratings'::regclass AND mode = 'RowExclusiveLock'
"""
_ENDLESS_QUERY = "SELECT count(*) FROM (WITH RECURSIVE n(x) AS (VALUES (1) UNION ALL SELECT x FROM n) SELECT x FROM n)"


@pytest.fixture(scope="module")
def long_file():
    """A sheet with so many matches that its import can be caught in the middle."""
    dice = random.Random(9)
    pairs = (dice.sample("ABCDEFGHIJ", 2) for _ in range(ROWS))
    return "date,winner,loser,length\n" + "".join(f"2025-03-01,{winner},{loser},7\n" for winner, loser in pairs)


def is_writing(url):
    """Return whether some process is in the middle of a write to the database."""
    if not url.startswith("sqlite"):
        with psycopg.connect(url) as probe:
            return probe.execute(_IS_RATING).fetchone() is not None
    file = url.removeprefix("sqlite:///")
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(file, timeout=0)) as probe:
        probe.execute("BEGIN IMMEDIATE")
        return False
    return True


@contextmanager
def stalling(url):
    """Keep any change from getting past its statement lines, which it writes last. So no test can miss its middle."""
    if not url.startswith("sqlite"):
        with psycopg.connect(url) as holder:
            holder.execute("LOCK TABLE statement_lines IN SHARE MODE")
            yield
        return
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"), timeout=60)) as connection:
        connection.execute(f"CREATE TRIGGER stall BEFORE INSERT ON statement_lines BEGIN {_ENDLESS_QUERY}; END")
        yield
        connection.execute("DROP TRIGGER stall")


@contextmanager
def killed_in_the_middle(server, url, request):
    """Send a request, run the block while its transaction is open and some way in, and then kill the server."""
    with stalling(url), ThreadPoolExecutor() as pool:
        answer = pool.submit(request)
        try:
            wait_until(lambda: answer.done() or is_writing(url), "the write has begun")
            time.sleep(0.2)
            yield
        finally:
            server.kill()
        with pytest.raises(httpx2.TransportError):
            answer.result()


def test_every_acknowledged_match_outlives_a_kill(url, serve):
    server, api = serve(url)
    api.players(*"ABCD")
    acknowledged = {}

    def keep_posting(writer):
        dice = random.Random(writer)
        client = over_http(server, api.token)
        with suppress(httpx2.TransportError):
            for number in range(2000):
                label = f"{writer}-{number}"
                winner, loser = dice.sample("ABCD", 2)
                match = client.match(winner, loser, f"2025-03-0{dice.randint(1, 9)}", round=label)
                acknowledged[label] = match["id"]

    with ThreadPoolExecutor() as pool:
        writers = pool.map(keep_posting, range(4))
        wait_until(lambda: len(acknowledged) > 60, "some matches are in")
        server.kill()
        list(writers)
    _, api = serve(url)
    stored = {match["round"]: match["id"] for match in api.everything("/matches")}
    assert acknowledged.items() <= stored.items()
    assert len(api.everything("/audit", subject="match")) == len(stored) <= len(acknowledged) + 4
    assert run(url, "verify").returncode == 0


def test_a_kill_leaves_nothing_of_an_unfinished_import_or_correction(url, serve, long_file):
    server, api = serve(url)
    with killed_in_the_middle(server, url, lambda: api.load(long_file)):
        assert is_writing(url)

    server, api = serve(url)
    assert api.everything("/players") == api.everything("/matches") == api.everything("/imports") == []
    api.load(long_file)
    before = api.standings()
    _, reader = serve(url)
    oldest = api.get("/matches", limit=1)["items"][0]["id"] - ROWS + 1
    with killed_in_the_middle(server, url, lambda: api.patch(f"/matches/{oldest}", length=25)):
        assert reader.standings() == before, "Reading goes on, and sees none of the correction."
        assert reader.get(f"/matches/{oldest}")["length"] == 7
        assert is_writing(url)

    assert reader.standings() == before
    assert reader.get(f"/matches/{oldest}")["length"] == 7
    assert run(url, "verify").returncode == 0
    assert reader.patch(f"/matches/{oldest}", length=25)["rerated"] == ROWS - 1


def test_a_shutdown_lets_a_request_finish(url, serve, long_file):
    server, api = serve(url)
    with ThreadPoolExecutor() as pool:
        importing = pool.submit(api.load, long_file[: long_file.index("\n", 300_000)])
        wait_until(lambda: importing.done() or is_writing(url), "the write has begun", pause=0.002)
        server.process.terminate()
        assert importing.result()["matches"] > 10_000
    server.process.wait(60)
    assert "Application shutdown complete" in server.output
