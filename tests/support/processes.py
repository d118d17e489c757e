"""The command and the server as real processes. The benchmarks use them too."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from urllib.request import urlopen

from tests.support.forking import Forked
from tests.support.postgres import free_port

ROOT = Path(__file__).resolve().parents[2]
COMMAND = (sys.executable, "-m", "app.cli")
may_fork = False
"""The tests turn it on. A benchmark must measure a process as a user starts it."""


def environment(database_url: str | None, **settings: object) -> dict[str, str]:
    """Return the variables for a process with these settings.

    Those of whoever runs the tests are left out, since they may name a real database.
    """
    clean = {name: value for name, value in os.environ.items() if not name.startswith("NBF_")}
    given = settings | ({"database_url": database_url} if database_url else {})
    return clean | {f"NBF_{name.upper()}": str(value) for name, value in given.items()}


def run(database_url: str | None, *arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
    """Run the command with some arguments, and return its status and output."""
    command = [*COMMAND, *map(str, arguments)]
    if may_fork and options.keys() <= {"cwd"}:
        with TemporaryDirectory() as folder:
            files, cwd = (Path(folder, "out"), Path(folder, "errors")), options.get("cwd", Path.cwd())
            status = Forked(command, environment(database_url), cwd, *files).wait(300)
            return subprocess.CompletedProcess(command, status, *(each.read_text("utf-8") for each in files))
    return subprocess.run(
        command, env=environment(database_url), capture_output=True, encoding="utf-8", timeout=300, **options
    )


def wait_until(condition: Callable[[], object], what: str, seconds: float = 90, pause: float = 0.02) -> None:
    """Wait until the condition holds, or raise an error that names `what`."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting until {what}.")
        time.sleep(pause)


def family_of(pid: int) -> list[int]:
    """Return the ids of a process and its descendants, on Linux."""
    children: list[str] = []
    for thread in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += thread.read_text().split()
    return [pid, *(each for child in children for each in family_of(int(child)))]


class Server:
    """Starts at once. `ready`, or entering it, waits until it answers."""

    def __init__(
        self,
        database_url: str | None,
        folder: Path,
        *,
        command: Sequence[object] = (*COMMAND, "serve"),
        workers: int = 1,
        port: int | None = None,
        **settings: object,
    ) -> None:
        self.port = port or free_port()
        self.url, self._log = f"http://127.0.0.1:{self.port}", folder / f"server-{self.port}.log"
        self._workers = workers
        words = [str(word) for word in command]
        if not port:
            words += ["--port", str(self.port)]
        if workers > 1:
            words += ["--workers", str(workers)]
        variables = environment(database_url, **{"helper": not may_fork} | settings)
        self.process: Forked | subprocess.Popen[bytes]
        if may_fork and (tuple(words[:3]) == COMMAND or words[:2] == [sys.executable, "-c"]):
            self.process = Forked(words, variables, folder, self._log, self._log)
            return
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                words, env=variables, cwd=folder, stdout=log, stderr=log, start_new_session=True
            )

    @property
    def output(self) -> str:
        """All that the server has printed."""
        return self._log.read_text("utf-8", "replace")

    def _answers(self) -> bool:
        """Return whether all workers are up. Raise if the server has stopped."""
        if self.process.poll() is not None:
            raise RuntimeError(f"The server has stopped:\n{self.output}")
        with suppress(OSError), urlopen(f"{self.url}/healthz", timeout=5):
            return self._workers == 1 or self.output.count("Application startup complete") >= self._workers
        return False

    def ready(self) -> Self:
        """Wait until the server answers."""
        try:
            wait_until(self._answers, "the server answers", pause=0.03)
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self) -> None:
        """Stop the server and its workers at once, as kill -9 does."""
        if self.process.poll() is None and sys.platform == "win32":
            self.process.kill()
        elif self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self) -> Self:
        return self.ready()

    def __exit__(self, *_: object) -> None:
        self.kill()
