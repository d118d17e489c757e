"""One worker under load from wrk on loopback, against a bare FastAPI service on the same database."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from string import Template
from urllib.request import urlopen

from app.services import accounts
from app.services.core.actors import OPERATOR, Role
from benchmarks import archives
from benchmarks.measuring import Line, in_turns, megabytes
from tests.support.processes import ROOT, Server

_BARE = (sys.executable, "-m", "uvicorn", "--app-dir", ROOT, "--no-access-log", "--factory", "benchmarks.bare:service")
_POSTING = Template("""
local headers = {["Content-Type"] = "application/json", ["Authorization"] = "Bearer $token"}
local match = '{"played_on": "$day", "winner": %d, "loser": %d, "length": 7}'
request = function()
  return wrk.format("POST", nil, headers, match:format(math.random(1, 500), math.random(501, 1000)))
end
""")


def _rate(url: str, connections: int, *options: str) -> float:
    command = ["wrk", "--threads", "1", "--connections", str(connections), "--duration", "3s", *options, url]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or not (rate := re.search(r"Requests/sec:\s+([\d.]+)", report)):
        raise RuntimeError(f"Not every request succeeded:\n{report}")
    return float(rate[1])


def _posting_script(url: str, folder: Path) -> Path:
    with closing(archives.opened(url)) as archive, archive.writing(OPERATOR) as tx:
        user = accounts.add_user(tx, accounts.NewUser(name="secretary", role=Role.SECRETARY))
        token = accounts.add_token(tx, user.id).token
    script = folder / "post.lua"
    script.write_text(_POSTING.substitute(token=token, day=archives.LAST_DAY))
    return script


def under_load(url: str, folder: Path) -> Iterator[Line]:
    script = _posting_script(url, folder)
    with Server(url, folder, request_log=False) as ours:
        yield Line("An idle worker's memory", megabytes(ours.process.pid, "VmRSS"), None, "MB", at_most=150)
        with urlopen(f"{ours.url}/api/v1/ranking") as page:
            (folder / "list.json").write_bytes(page.read())
        with Server(url, folder, command=_BARE) as theirs:
            for work, path, target, load in (
                ("The list's first page, 32 connections", "ranking", 0.5, partial(_rate, connections=32)),
                ("Posting over HTTP, 1 connection", "matches", 0.4, lambda to: _rate(to, 1, "-s", str(script))),
                ("Posting over HTTP, 8 connections", "matches", 0.4, lambda to: _rate(to, 8, "-s", str(script))),
            ):
                rate, baseline = in_turns([partial(load, f"{each.url}/api/v1/{path}") for each in (ours, theirs)], 3)
                yield Line(f"{work}, against a bare route", rate, baseline, "requests/s", at_least=target)
        yield Line("… the worker's peak memory", megabytes(ours.process.pid), None, "MB", at_most=500)
