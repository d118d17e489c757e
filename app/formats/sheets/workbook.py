"""xlsx, xls and ods.

A small workbook can unpack to gigabytes, and one far-away cell can make calamine ask for
gigabytes more, or abort the process. So a child process with a memory limit does the reading.
"""

import json
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import IO

from app.disk import TempFolderFullError
from app.faults import InvalidError, TooLargeError, fault
from app.formats.sheets import other_formats
from app.formats.sheets import workbook_child as child
from app.formats.sheets.delimited import too_many_rows

_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HOME = Path(__file__).parents[3]
"""From here the child finds this very package, and nothing that lies in the working folder."""
_UNPACKED_BYTES_A_ROW = 1500
_MEMORY_BYTES_A_ROW = 2200
_SECONDS_A_ROW = 0.0003

_UNREADABLE = fault(
    "unreadable_file", "The workbook cannot be opened. Remove any password, and save it again as xlsx or CSV."
)
_BINARY = fault(
    "unreadable_file",
    "This is a binary workbook (xlsb), in which a cell with an error would read as empty. Save it as xlsx.",
)
_TOO_LARGE = fault(
    "workbook_too_large",
    "The workbook is too large once unpacked, or has a cell far outside the table. "
    "Copy the table into a new workbook, or save it as CSV.",
)


def is_workbook(head: bytes) -> bool:
    return head.startswith(_MAGIC)


class Sheets(dict[str, Iterator[list[str]]]):
    """Each sheet's rows by its name."""

    hidden: frozenset[str] = frozenset()
    may_shift = False
    """Whether a comma in a name would move the rest of its row one column on."""


@contextmanager
def open_sheets(file: IO[bytes], max_rows: int) -> Iterator[Sheets]:
    """The rows start at A1, with every cell as text, dates in ISO form, and errors as the sheet shows them."""
    budget = max(max_rows, 200_000)
    with TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "workbook").open("wb") as copy:
            shutil.copyfileobj(file, copy)
        _refuse_unsafe(folder / "workbook", budget * _UNPACKED_BYTES_A_ROW)
        command = [
            sys.executable,
            "-m",
            child.__name__,
            name,
            str(max_rows),
            str(budget * _MEMORY_BYTES_A_ROW),
        ]
        try:
            # No pipes: on Windows, waiting for one to close can outlast the timeout.
            status = subprocess.call(
                command, cwd=_HOME, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, timeout=budget * _SECONDS_A_ROW
            )
        except subprocess.TimeoutExpired:
            raise TooLargeError(_TOO_LARGE) from None
        if status == child.NO_ROOM:
            raise TempFolderFullError
        if status == child.UNREADABLE:
            raise InvalidError(_UNREADABLE)
        if status:
            raise too_many_rows(max_rows) if status == child.TOO_MANY_ROWS else TooLargeError(_TOO_LARGE)
        names = json.loads((folder / "names").read_text("ascii"))
        sheets = {sheet: _rows(folder / str(index)) for index, sheet in enumerate(names)}
        found = Sheets(sheets)
        found.hidden = frozenset(sheet for sheet, is_visible in names.items() if not is_visible)
        try:
            yield found
        finally:
            for rows in sheets.values():
                rows.close()


def _refuse_unsafe(path: Path, limit: int) -> None:
    try:
        with zipfile.ZipFile(path) as packed:
            if sum(part.file_size for part in packed.infolist()) > limit:
                raise TooLargeError(_TOO_LARGE)
            if any(name.lower().endswith("workbook.bin") for name in packed.namelist()):
                raise InvalidError(_BINARY)
            other_formats.refuse_packed(packed.namelist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError):
        return  # An xls file, or a broken one. The child finds out which.


def _rows(path: Path) -> Generator[list[str], None, None]:
    with path.open(encoding="ascii") as lines:
        yield from map(json.loads, lines)
