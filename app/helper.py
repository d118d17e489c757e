"""What runs in a worker's helper process: files and comparisons, which would slow the posts on a thread.

Python runs one thread at a time. A process can also be stopped in the middle of a job.
The worker's side, which queues the jobs and sends them here, is `app.http.helper_pool`.
"""

import logging
import os
import shutil
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import file_digest
from multiprocessing.context import SpawnContext, SpawnProcess
from typing import Any, NamedTuple, get_args

from app import disk, memory
from app.faults import RefusalError
from app.language import LanguageCode
from app.rating.formula import Formula
from app.services.core.archive import Archive, Reading
from app.services.lists import formula_tables, rendering
from app.settings import Settings

SMALL_FILE_BYTES = 256 * 1024
"""A larger file goes to the worker through a *spool*: an empty temporary file that the worker has made for it."""
_archive: Archive
"""The helper process's own. `start` opens it."""


@dataclass(frozen=True)
class Job:
    """A service's function, and the arguments that it takes after its transaction."""

    work: Callable[..., Any]
    args: tuple[object, ...]
    kwargs: dict[str, object]
    nonce: str = ""
    """A random text in a job that must be done anew. Such a job equals no other, and its result is not cached."""

    @property
    def key(self) -> str:
        """Return a text that is equal for equal jobs, by which they are shared and cached."""
        return repr(self)

    def __call__(self, tx: Reading) -> Any:
        return self.work(tx, *self.args, **self.kwargs)


class MadeFile(NamedTuple):
    """An exported file, in a shape that can be passed to another process."""

    file_name: str
    media_type: str
    digest: str
    content: bytes | None
    """None if it is in the spool file."""


class _HelperProcess(SpawnProcess):
    """A helper process. It ignores SIGTERM, so to terminate it is to kill it."""

    def terminate(self) -> None:
        """Kill the process."""
        self.kill()


class ProcessContext(SpawnContext):
    """What a pool makes its helper process with."""

    Process = _HelperProcess


def start(settings: Settings) -> None:
    """Set up a new helper process: ignore SIGTERM, open the archive, load the libraries, and lower the priority."""
    global _archive
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd's reaches us too, but a running download may finish.
    _archive = Archive(settings)
    with suppress(RefusalError, OSError):
        _warm_up(_archive)
    if sys.platform != "win32":
        os.nice(10)


def run(job: Job, spool_path: str, archive: Archive | None = None) -> object:
    """Run the job in a reading transaction, and return its result. An export is returned as a `MadeFile`.

    `archive` is given when the job runs on a thread of the worker. A refusal is raised as it is, and a full disk as
    `TempFolderFullError`. Any other error is logged and raised as a `RuntimeError`, since not every error can be passed
    to another process.
    """
    try:
        with (archive or _archive).reading() as tx:
            result = job(tx)
        if isinstance(result, rendering.Export):
            return _hand_over(result, spool_path)
        return result
    except RefusalError:
        raise
    except Exception as error:
        if disk.is_lack_of_room(error):
            raise disk.TempFolderFullError from None
        logging.getLogger("nbf.helper").exception("A job failed.")
        raise RuntimeError("The helper failed. Its traceback stands above.") from None
    finally:
        memory.release_free_memory()


def _warm_up(archive: Archive) -> None:
    """Connect to the database, and make and discard a file of each kind, so the first download waits for nothing."""
    archive.revision()
    for file_format in get_args(rendering.FileFormat):
        for lang in get_args(LanguageCode):
            table = formula_tables.chances_table(formula_tables.chances(Formula()))
            rendering.render(table, file_format, lang).content.close()


def _hand_over(export: rendering.Export, spool_path: str) -> MadeFile:
    """Close the export, and return it as a `MadeFile`. A large one is copied to the spool file."""
    with export.content as content:
        digest = file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
        size = content.tell()
        content.seek(0)
        if size <= SMALL_FILE_BYTES:
            return MadeFile(export.file_name, export.media_type, digest, content.read())
        with open(spool_path, "r+b", opener=_open_as_temporary) as spool:
            shutil.copyfileobj(content, spool)
        return MadeFile(export.file_name, export.media_type, digest, None)


def _open_as_temporary(path: str, flags: int) -> int:
    """Open another process's temporary file, and return its descriptor. Windows allows that only with O_TEMPORARY."""
    return os.open(path, flags | getattr(os, "O_TEMPORARY", 0))
