"""Read the sheets of an xlsx, xls or ods workbook.

A small workbook can unpack to gigabytes, and one far-away cell can make calamine ask for
gigabytes more, or abort the process. So `workbook_child` does the reading, in a process with a memory limit.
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
from typing import IO

from app.disk import TempFolderFullError, temp_folder
from app.faults import InvalidError, TooLargeError, fault
from app.formats.sheets import other_formats
from app.formats.sheets import workbook_child as child
from app.formats.sheets.delimited import too_many_rows_error

_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""How a zip file (xlsx, ods) and an OLE file (xls) begin."""
_IMPORT_ROOT = Path(__file__).parents[3]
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


class Sheets(dict[str, Iterator[list[str]]]):
    """Each sheet's rows by its name. A file that is no workbook has one sheet, whose name is empty."""

    hidden: frozenset[str] = frozenset()
    may_shift = False
    """Whether a comma in a name would move the rest of its row one column on."""


def is_workbook(head: bytes) -> bool:
    """Return whether a file's first bytes are those of xlsx, ods or xls."""
    return head.startswith(_SIGNATURES)


@contextmanager
def open_sheets(file: IO[bytes], max_rows: int) -> Iterator[Sheets]:
    """Read a workbook in a child process, and give its sheets for the block. One that is too large is refused.

    The rows start at A1, with every cell as text, dates in ISO form, and errors as the sheet shows them.
    """
    with temp_folder() as folder:
        workbook = folder / child.WORKBOOK_FILE
        with workbook.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        _refuse_unsafe(workbook, child.row_budget(max_rows) * _UNPACKED_BYTES_A_ROW)
        _run_child(folder, max_rows)

        is_visible = json.loads((folder / child.NAMES_FILE).read_text("ascii"))
        readers = {name: _read_rows(folder / str(index)) for index, name in enumerate(is_visible)}
        sheets = Sheets(readers)
        sheets.hidden = frozenset(name for name in is_visible if not is_visible[name])
        try:
            yield sheets
        finally:
            for reader in readers.values():
                reader.close()


def _refuse_unsafe(path: Path, max_bytes: int) -> None:
    """Refuse a zip file that unpacks to more than `max_bytes`, is xlsb, or is a document of another kind."""
    try:
        with zipfile.ZipFile(path) as packed:
            if sum(part.file_size for part in packed.infolist()) > max_bytes:
                raise TooLargeError(_TOO_LARGE)
            if any(name.lower().endswith("workbook.bin") for name in packed.namelist()):
                raise InvalidError(_BINARY)
            other_formats.refuse_packed(packed.namelist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError):
        return  # An xls file, or a broken one. The child finds out which.


def _run_child(folder: Path, max_rows: int) -> None:
    """Have a child process convert the workbook in the folder, within limits of time and memory. Raise if it fails."""
    budget = child.row_budget(max_rows)
    command = [sys.executable, "-m", child.__name__, str(folder), str(max_rows), str(budget * _MEMORY_BYTES_A_ROW)]
    try:
        # No pipes: on Windows, waiting for one to close can outlast the timeout.
        status = subprocess.call(
            command, cwd=_IMPORT_ROOT, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, timeout=budget * _SECONDS_A_ROW
        )
    except subprocess.TimeoutExpired:
        raise TooLargeError(_TOO_LARGE) from None
    if status == child.NO_ROOM:
        raise TempFolderFullError
    if status == child.UNREADABLE:
        raise InvalidError(_UNREADABLE)
    if status == child.TOO_MANY_ROWS:
        raise too_many_rows_error(max_rows)
    if status != child.DONE:  # The child says that it is too large, or has died of it.
        raise TooLargeError(_TOO_LARGE)


def _read_rows(path: Path) -> Generator[list[str], None, None]:
    """Yield the rows that the child has written for one sheet."""
    with path.open(encoding="ascii") as lines:
        yield from map(json.loads, lines)
