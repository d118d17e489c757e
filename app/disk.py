"""Files that appear whole, files that only their owner can read, temp folders, and the room that is left for them."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import lock_descriptor

from app.faults import UnavailableError, fault

PRIVATE_MODE = 0o600
MIN_FREE_BYTES = 256 * 1024
"""Bytes that must be free on a disk for the service to call itself healthy."""
_TEMP_PREFIX = "nbf-temp-"


class TempFolderFullError(UnavailableError):
    """There is no room for a temporary file."""

    def __init__(self) -> None:
        super().__init__(
            fault(
                "temp_folder_full",
                "The server's folder for temporary files is full, so large uploads and downloads must wait. "
                "Results can still be entered.",
            )
        )


def check_temp_folder() -> None:
    """Raise `TempFolderFullError` unless there is room for temporary files."""
    with suppress(OSError):
        if shutil.disk_usage(tempfile.gettempdir()).free >= MIN_FREE_BYTES:
            return
    raise TempFolderFullError


@contextmanager
def temp_folder() -> Iterator[Path]:
    """Yield a new, private temp folder, and delete it afterwards.

    Its file `.lock` is locked meanwhile, and `.locked` says that this has been done. So if the process is killed,
    `remove_abandoned_temp_folders` can tell.
    """
    with tempfile.TemporaryDirectory(prefix=_TEMP_PREFIX, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with (folder / ".lock").open("wb") as lock:
            lock_descriptor(lock.fileno())
            (folder / ".locked").touch()
            yield folder


def remove_abandoned_temp_folders() -> None:
    """Delete each `temp_folder` whose process has been killed. Those of other users are passed over."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_TEMP_PREFIX}*"):
        with suppress(OSError):
            if not (folder / ".locked").exists():
                continue
            with (folder / ".lock").open("r+b") as lock:
                is_abandoned = lock_descriptor(lock.fileno(), blocking=False)
            if is_abandoned:
                shutil.rmtree(folder)


def is_lack_of_room(error: BaseException | None) -> bool:
    """Return whether the error is a full disk or quota, or was caused by one."""
    if error is None:
        return False
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    return is_lack_of_room(error.__cause__ or error.__context__)


def restrict_to_owner(*paths: Path) -> None:
    """Take all access from everyone but the owner. A file that is missing, or is someone else's, is passed over."""
    for path in paths:
        with suppress(OSError):
            mode = path.stat().st_mode
            if mode & (stat.S_IRWXG | stat.S_IRWXO):
                path.chmod(mode & stat.S_IRWXU)


def give_to_owner_of(model: Path, path: Path) -> None:
    """Give the file `path` to the user and group that own the file `model`, if this process is root.

    A command that is run as root must not leave a file that the service's own user cannot open. Failure is ignored.
    """
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        with suppress(OSError):
            owner = model.stat()
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


@contextmanager
def write_atomically(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Open a file for writing, which appears under its name only once it is whole and on the disk.

    A link is followed. If the block fails, any file that had the name stays as it was.
    """
    path = path.resolve()
    unfinished = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with open(unfinished, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            unfinished.unlink()
