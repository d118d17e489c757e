"""Where the lane's requests are answered: by the same service, in a helper process or on the lane's own thread.

Python runs one thread at a time, so only a process keeps costly work from slowing the rest. A process can also be
stopped in the middle of a job, and gives its memory back.
"""

import asyncio
import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from starlette.types import ASGIApp, Message, Scope

from app.faults import UnavailableError, fault
from app.http.answers import Answer, caught
from app.settings import Settings

IN_LANE = "nbf.in_lane"
"""In the scope of a request that has passed the middleware once already."""
_CARRIED = ("type", "http_version", "method", "scheme", "path", "root_path", "query_string", "headers", "server")
_MOST_BYTES = 200 << 20
"""A helper that has grown beyond this makes way for a new one after its job."""
_STOPPED = fault("helper_stopped", "The process that makes files has stopped. Try again in a moment.")
log = logging.getLogger("nbf.lane")


def portable(scope: Scope) -> Scope:
    return {name: scope[name] for name in _CARRIED if name in scope} | {IN_LANE: True}


def _answer(service: ASGIApp, scope: Scope, take: Callable[[Message], None]) -> None:
    asyncio.run(caught(service, dict(scope), take))


class OnThread:
    def __init__(self, service: ASGIApp) -> None:
        self._service = service

    def start(self) -> None:
        """It is always ready."""

    def run(self, scope: Scope) -> Answer:
        _answer(self._service, scope, (answer := Answer()).take)
        return answer

    def stop(self) -> None:
        """A thread cannot be stopped, so its job runs to the end."""


def _put(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


class Helper:
    """Our end of the pipes. The settings go through them too, since a command line is no place for a password."""

    def __init__(self, settings: Settings, module: str) -> None:
        self._settings, self._module = settings, module
        self._process: subprocess.Popen[bytes] | None = None

    def _talk(self, message: object = None) -> Any:
        process = self._process
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            if process and process.stdin and process.stdout:
                if message is not None:
                    _put(process.stdin, message)
                return pickle.load(process.stdout)
        self.stop()
        raise UnavailableError(_STOPPED)

    def start(self) -> None:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            inherited = {name: value for name, value in os.environ.items() if not name.startswith("PROMETHEUS_")}
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", self._module],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=inherited | {"PYTHONPATH": os.pathsep.join(sys.path), "MALLOC_ARENA_MAX": "1"},
            )
            self._talk(self._settings)

    def run(self, scope: Scope) -> Answer:
        answer, message = Answer(), self._talk(scope)
        try:
            while isinstance(message, dict):
                answer.take(message)
                message = self._talk()
        except OSError:  # Our temporary file, so the rest of the answer must not stay in the pipe.
            self.stop()
            raise
        if message > _MOST_BYTES:
            self.stop()
        if not answer.is_whole or answer.status == 500:
            raise RuntimeError("The helper failed. Its traceback stands above.")
        return answer

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    pipe.close()


def _resident_bytes() -> int:
    """0 where the system does not say."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


def serve_jobs(create: Callable[[Settings], ASGIApp]) -> None:
    """The helper's end. Each answer ends with the helper's size, and the helper ends when its pipe does."""
    source, out, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    with suppress(EOFError, BrokenPipeError):
        service = create(pickle.load(source))
        while True:
            _put(out, _resident_bytes())
            scope = pickle.load(source)
            try:
                _answer(service, scope, lambda message: _put(out, dict(message)))
            except BrokenPipeError:
                break
            except Exception:
                log.exception("A costly request failed.")
    os._exit(0)
