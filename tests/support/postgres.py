"""A throwaway PostgreSQL cluster on a free loopback port. The benchmarks use it too."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path
from typing import Any

import psycopg


def free_port() -> int:
    """Return a loopback port that nothing listens on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def programs() -> Path | None:
    """Return the folder of initdb, or None. Debian keeps it off the PATH."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    versions = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(versions, key=lambda path: float(path.parts[-3]), default=None)
    return newest.parent if newest else None


def memory_folder() -> str | None:
    """Return a folder that is held in memory, if the machine has room there."""
    return "/dev/shm" if Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 2 << 30 else None


class Cluster:
    """It starts at once. Unless it is `durable`, it keeps its files in memory and never syncs them."""

    def __init__(self, folder_of_programs: Path, *, durable: bool = False) -> None:
        self.programs, self.port, self._numbers = folder_of_programs, free_port(), count(1)
        self.folder = Path(tempfile.mkdtemp(prefix="nbf-postgres-", dir="/var/tmp" if durable else memory_folder()))
        self._options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._options += "" if durable else " -c fsync=off -c autovacuum=off"
        self.hand_over(self.folder)
        self._run("initdb", "--username=nbf", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        self.start()

    @staticmethod
    def _owner() -> dict[str, Any]:
        """Return the options that run a program as `nobody` if we are root, which PostgreSQL refuses."""
        return {"user": "nobody", "extra_groups": []} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}

    def hand_over(self, folder: Path) -> None:
        """Give a folder to the user whom the cluster runs as."""
        if owner := self._owner():
            shutil.chown(folder, owner["user"])

    def _run(self, program: str, *arguments: str, check: bool = True) -> None:
        """Run one of PostgreSQL's programs on this cluster."""
        command = [str(self.programs / program), "-D", str(self.folder / "data"), *arguments]
        # Under .ci/at-date's libfaketime, PostgreSQL's timeouts never fire.
        variables = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        subprocess.run(command, cwd=self.folder, env=variables, check=check, stdout=subprocess.DEVNULL, **self._owner())

    def start(self) -> None:
        self._run("pg_ctl", "start", "--wait", "-l", str(self.folder / "log"), "-o", self._options)

    def stop(self, mode: str = "fast") -> None:
        self._run("pg_ctl", "stop", "--wait", "--mode", mode, check=False)

    def url(self, name: str) -> str:
        return f"postgresql://nbf@127.0.0.1:{self.port}/{name}"

    def execute(self, statement: str) -> None:
        """Run a statement outside any transaction."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement.encode())

    def new_database(self, options: str = "") -> str:
        """Create a database, and return its URL."""
        name = f"nbf{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop(self, url: str) -> None:
        """Drop a database, whoever is connected to it."""
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def close(self) -> None:
        """Stop the cluster, and delete its files."""
        self.stop("immediate")
        shutil.rmtree(self.folder, ignore_errors=True)
