"""One worker under load from wrk on loopback, against a bare FastAPI service and against release 1.1.0."""

import io
import re
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import date
from functools import partial
from pathlib import Path
from string import Template
from urllib.request import urlopen

from benchmarks import archives
from benchmarks.measuring import Line, in_turns, megabytes
from tests.support.processes import COMMAND, ROOT, Server, environment

_RELEASE = "5fd5894"
BARE = (sys.executable, "-m", "uvicorn", "--app-dir", ROOT, "--no-access-log", "--factory", "benchmarks.bare:service")
_POSTING = Template("""
local headers = {["Content-Type"] = "application/json", ["Authorization"] = "Bearer $token"}
local match = '{"played_on": "$day", "winner": %d, "loser": %d, "length": 7}'
request = function()
  return wrk.format("POST", nil, headers, match:format(math.random(1, 500), math.random(501, 1000)))
end
""")


def _rate(url: str, connections: int, *options: str) -> float:
    command = ["wrk", "--threads", "1", "--connections", str(connections), "--duration", "1s", *options, url]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or not (rate := re.search(r"Requests/sec:\s+([\d.]+)", report)):
        raise RuntimeError(f"Not every request succeeded:\n{report}")
    return float(rate[1])


def listing(url: str, folder: Path) -> Iterator[Line]:
    with Server(url, folder, request_log=False) as ours:
        yield Line("An idle worker's memory", megabytes(ours.process.pid, "VmRSS"), None, "MB", at_most=150)
        with urlopen(f"{ours.url}/api/v1/ranking") as page:
            (folder / "list.json").write_bytes(page.read())
        with Server(url, folder, command=BARE) as bare:
            rate, baseline = in_turns([partial(_rate, f"{each.url}/api/v1/ranking", 32) for each in (ours, bare)], 5)
        yield Line("The list's first page, 32 connections, against a bare route", rate, baseline, "requests/s", 0.5)


def _poster(stack: ExitStack, code: Path, url: str, folder: Path) -> Callable[[int], float]:
    """Serves the code in a folder, on a new database. Returns what times one post over so many connections."""
    command = ("env", f"PYTHONPATH={code}", *COMMAND)
    for arguments in (
        ("import", archives.results_file(folder, archives.USUAL // 10), "--create-players"),
        ("user", "add", "secretary", "--role", "secretary"),
        ("token", "add", "secretary"),
    ):
        said = subprocess.run([*command, *arguments], env=environment(url), cwd=folder, capture_output=True, check=True)
    server = stack.enter_context(Server(url, folder, command=(*command, "serve"), request_log=False))
    script = folder / f"post-{server.port}.lua"
    script.write_text(_POSTING.substitute(token=re.findall(r"nbf_\S+", said.stdout.decode())[0], day=date.today()))
    return lambda connections: 1000 / _rate(f"{server.url}/api/v1/matches?rematch=true", connections, "-s", str(script))


def posting(new_database: Callable[[], str], folder: Path) -> Iterator[Line]:
    packed = subprocess.run(["git", "archive", _RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
    with ExitStack() as stack, tarfile.open(fileobj=io.BytesIO(packed)) as release:
        release.extractall(folder / "release", filter="data")
        posters = [_poster(stack, code, new_database(), folder) for code in (ROOT, folder / "release")]
        for connections in (1, 8):
            ours, baseline = in_turns([partial(each, connections) for each in posters], 15)
            yield Line(f"A post over HTTP, {connections} at a time, against 1.1.0", ours, baseline, "ms", at_most=1.25)
