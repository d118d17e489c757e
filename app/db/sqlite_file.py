"""A SQLite database on the disk: who may read its files, and whose turn it is to write."""

import glob
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Lock

from filelock import lock_descriptor, unlock_descriptor

from app import disk

_creating = Lock()
"""Closing a file drops the process's SQLite locks on it, so no connection may open it in that instant."""


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._lock_file = self._beside("-lock")

    def _beside(self, ending: str) -> Path:
        return self.path.with_name(self.path.name + ending)

    def copies(self) -> list[Path]:
        """Those that releases up to 1.1.0 made before a migration."""
        return list(self.path.parent.glob(f"{glob.escape(self.path.name)}.schema-*.bak"))

    def make_private(self) -> None:
        """Create the file for its owner alone, or tighten it. SQLite gives new side files the same mode."""
        with _creating:
            for each in (self.path, self._lock_file):
                with suppress(OSError):  # It is there already, or SQLite will say what is wrong.
                    each.touch(disk.PRIVATE, exist_ok=False)
                    disk.give_to_owner_of(self.path, each)
        disk.tighten(self.path, self._beside("-wal"), self._beside("-shm"), *self.copies())

    @contextmanager
    def turn(self, seconds: float) -> Iterator[None]:
        """Keep every other process from writing and from checkpointing. Raises `TimeoutError` after `seconds`.

        SQLite's own lock lets one connection write while another checkpoints, and before 3.51.3 that can damage
        the file (the WAL-reset bug). A commit checkpoints, so this is held until after it.
        """
        deadline = time.monotonic() + seconds
        with open(self._lock_file, "ab", 0, opener=partial(os.open, mode=disk.PRIVATE)) as file:
            while not lock_descriptor(file.fileno(), blocking=False):  # A `FileLock` would add a fifth to a post.
                if time.monotonic() > deadline:
                    raise TimeoutError
                time.sleep(0.005)
            try:
                yield
            finally:
                unlock_descriptor(file.fileno())
