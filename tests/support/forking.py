"""The command in a process of its own, forked from one that has imported everything. That saves two seconds."""

import multiprocessing
import os
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path


def _run(
    code: str, arguments: Sequence[str], environment: Mapping[str, str], folder: Path, out: Path, errors: Path
) -> None:
    """In the forked process: take on the command's environment, folder and output files, and run its code."""
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in ((1, out), (2, errors)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdin = os.fdopen(0)
    sys.argv = ["nbf-rating", *arguments]
    tempfile.tempdir = None
    exec(code, {})


class Forked:
    """Like `subprocess.Popen`, with the output going to files. The command is Python with `-c` or `-m app.cli`."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], folder: Path, out: Path, errors: Path
    ) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.support.preloaded"])
        for path in (out, errors):
            path.write_bytes(b"")
        code = command[2] if command[1] == "-c" else "from app.cli import main; main()"
        self._process = context.Process(target=_run, args=(code, command[3:], environment, folder, out, errors))
        self._process.start()
        self.pid = self._process.pid or 0

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, timeout: float | None = None) -> int:
        self._process.join(timeout)
        status = self.poll()
        if status is None:
            raise TimeoutError("The process has not ended.")
        return status

    def send_signal(self, number: int) -> None:
        os.kill(self.pid, number)

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)
