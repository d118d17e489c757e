"""The backup file: gzipped lines of JSON, with a checksum at the end. docs/backups.md describes it."""

import gzip
import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import IO, Any

from app.faults import InvalidError, fault

FORMAT = "nbf-rating-backup"
VERSION = 1


def write_lines(out: IO[bytes], header: dict[str, Any], lines: Iterable[Any]) -> None:
    """Write a backup to `out`: the header with the format's name and version, each of `lines`, and the checksum."""
    checksum = sha256()
    with gzip.GzipFile(filename="", fileobj=out, mode="wb", compresslevel=3) as packed:

        def write(line: Any) -> None:
            """Write one line as JSON, and add it to the checksum."""
            data = json.dumps(line, ensure_ascii=False, separators=(",", ":"), default=_as_text).encode() + b"\n"
            checksum.update(data)
            packed.write(data)

        write({"format": FORMAT, "version": VERSION} | header)
        for line in lines:
            write(line)
        write({"sha256": checksum.hexdigest()})


def read_lines(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    """Yield a backup's header, and then each of its lines. Raises `InvalidError` for a damaged file.

    The damage may show only at the end, so undo on an exception.
    """
    return map(_parse_line, _checked_lines(file))


def check(file: IO[bytes]) -> None:
    """Read the whole file, and raise `InvalidError` unless it is a backup with the right checksum."""
    for _ in _checked_lines(file):
        pass


def damaged_error() -> InvalidError:
    """Return the error for a file that is no backup, or is damaged."""
    return InvalidError(fault("damaged_backup", "This is not a backup, or it is damaged. Nothing was restored."))


def _as_text(value: Any) -> str:
    """Return bytes as base64, and a date or a moment as ISO text, since JSON has neither."""
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return str(value.isoformat())


def _parse_line(data: bytes) -> dict[str, Any]:
    """Return the JSON object on a line. Anything else raises `damaged_error`."""
    try:
        line = json.loads(data)
    except (ValueError, RecursionError):
        raise damaged_error() from None
    if not isinstance(line, dict):
        raise damaged_error()
    return line


def _checked_lines(file: IO[bytes]) -> Iterator[bytes]:
    """Yield each unpacked line but the last, and then raise `damaged_error` unless the last has their checksum."""
    checksum = sha256()
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as packed:
            line = packed.readline()
            if _parse_line(line).get("format") != FORMAT:
                raise damaged_error()
            while next_line := packed.readline():
                checksum.update(line)
                yield line
                line = next_line
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise damaged_error() from None
    if _parse_line(line).get("sha256") != checksum.hexdigest():
        raise damaged_error()
