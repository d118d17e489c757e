"""One worker under load from wrk on loopback, against a bare FastAPI service."""

import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from pathlib import Path
from string import Template
from urllib.request import urlopen

from benchmarks import archives
from benchmarks.measuring import Line, in_turns, megabytes
from tests.support.client import admin_token
from tests.support.processes import ROOT, Server

BARE = (sys.executable, "-m", "uvicorn", "--app-dir", ROOT, "--no-access-log", "--factory", "benchmarks.bare:service")
_POSTING = Template("""
local headers = {["Content-Type"] = "application/json", ["Authorization"] = "Bearer $token"}
local match = '{"played_on": "$day", "winner": %d, "loser": %d, "length": 7}'
request = function()
  return wrk.format("POST", nil, headers, match:format(math.random(1, 500), math.random(501, 1000)))
end
""")


def _rate(url: str, connections: int, *options: str) -> float:
    """Run wrk against a URL for a second, and return the requests per second. Raise if any request fails."""
    command = ["wrk", "--threads", "1", "--connections", str(connections), "--duration", "1s", *options, url]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate = re.search(r"Requests/sec:\s+([\d.]+)", report)
    if "Non-2xx" in report or not rate:
        raise RuntimeError(f"Not every request succeeded:\n{report}")
    return float(rate[1])


def listing(url: str, folder: Path) -> Iterator[Line]:
    """Measure an idle worker's memory, and how fast it serves the list's first page against a bare route."""
    with Server(url, folder, request_log=False) as ours:
        yield Line("An idle worker's memory", megabytes(ours.process.pid, "VmRSS"), None, "MB", at_most=200)
        with urlopen(f"{ours.url}/api/v1/ranking") as page:
            (folder / "list.json").write_bytes(page.read())
        with Server(url, folder, command=BARE) as bare:
            rate, baseline = in_turns([partial(_rate, f"{each.url}/api/v1/ranking", 32) for each in (ours, bare)], 5)
        yield Line("The list's first page, 32 connections, against a bare route", rate, baseline, "requests/s", 0.5)


def posting(new_database: Callable[[], str], folder: Path) -> Iterator[Line]:
    """Time posts over HTTP to an archive of 15,000 matches, against a route that stores nothing."""
    url = archives.migrated(new_database())
    archives.import_file(url, archives.results_file(folder, archives.USUAL // 10))
    script = folder / "post.lua"
    script.write_text(_POSTING.substitute(token=admin_token(url), day=date.today()))
    (folder / "list.json").write_bytes(b"{}")

    def milliseconds(server: Server, connections: int) -> float:
        """Return the milliseconds per post that a server takes with so many connections."""
        return 1000 / _rate(f"{server.url}/api/v1/matches?rematch=true", connections, "-s", str(script))

    with Server(url, folder, request_log=False) as ours, Server(url, folder, command=BARE) as bare:
        for connections in (1, 8):
            time, baseline = in_turns([partial(milliseconds, each, connections) for each in (ours, bare)], 7)
            yield Line(f"A post over HTTP, {connections} at a time, against a bare route", time, baseline, "ms")
