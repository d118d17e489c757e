"""What runs in a worker's helper process: files and comparisons, which would slow the posts on a thread.

Python runs one thread at a time. A process can also be stopped in the middle of a job.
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
from typing import Any, NamedTuple, get_args

from app import disk, memory
from app.faults import RefusalError
from app.language import LanguageCode
from app.rating.formula import Formula
from app.services.core.archive import Archive, Reading
from app.services.lists import exports, formula_tables
from app.settings import Settings

SMALL_FILE_BYTES = 256 * 1024
"""Bytes. A larger file goes by the disk."""
_archive: Archive


@dataclass(frozen=True)
class Job:
    """A service's function, and what it takes after its transaction."""

    work: Callable[..., Any]
    given: tuple[object, ...]
    named: dict[str, object]

    @property
    def key(self) -> str:
        """Equal for equal jobs."""
        return repr(self)

    def __call__(self, tx: Reading) -> Any:
        return self.work(tx, *self.given, **self.named)


class MadeFile(NamedTuple):
    file_name: str
    media_type: str
    digest: str
    content: bytes | None
    """None if it is in the spool file."""


def start(settings: Settings) -> None:
    """It makes a file of each kind, so that the first download waits for no library."""
    global _archive
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd's reaches us too, but a running download may finish.
    _archive = Archive(settings)
    with suppress(RefusalError, OSError):
        _archive.revision()
        for file_format in get_args(exports.FileFormat):
            for lang in get_args(LanguageCode):
                exports.render(
                    formula_tables.chances_table(formula_tables.chances(Formula())), file_format, lang
                ).content.close()
    if sys.platform != "win32":
        os.nice(10)


def run(job: Job, spool: str, archive: Archive | None = None) -> object:
    """Returns what the job does, with an export as a `MadeFile`. `spool` names an empty file."""
    try:
        with (archive or _archive).reading() as tx:
            made = job(tx)
        return _handed_over(made, spool) if isinstance(made, exports.Export) else made
    except RefusalError:
        raise
    except Exception as error:  # Not every error can be passed to another process.
        if disk.is_lack_of_room(error):
            raise disk.TempFolderFullError from None
        logging.getLogger("nbf.helper").exception("A job failed.")
        raise RuntimeError("The helper failed. Its traceback stands above.") from None
    finally:
        memory.release_free_memory()


def _handed_over(export: exports.Export, spool: str) -> MadeFile:
    with export.content as content:
        digest, is_small = file_digest(content, "sha256").hexdigest(), content.tell() <= SMALL_FILE_BYTES  # type: ignore[call-overload]
        content.seek(0)
        if not is_small:  # Windows opens another's temporary file only as one.
            with open(
                spool, "r+b", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_TEMPORARY", 0))
            ) as out:
                shutil.copyfileobj(content, out)
        return MadeFile(export.file_name, export.media_type, digest, content.read() if is_small else None)
