"""The backup file: gzipped lines of JSON, with a checksum at the end. docs/operations.md describes it."""

import gzip
import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import IO, Any

from app.faults import InvalidError, fault

FORMAT, VERSION = "nbf-rating-backup", 1


def damaged_error() -> InvalidError:
    return InvalidError(fault("damaged_backup", "This is not a backup, or it is damaged. Nothing was restored."))


def _plain(value: Any) -> str:
    return b64encode(value).decode() if isinstance(value, bytes) else str(value.isoformat())


def write_lines(out: IO[bytes], header: dict[str, Any], lines: Iterable[Any]) -> None:
    checksum = sha256()
    with gzip.GzipFile(filename="", fileobj=out, mode="wb", compresslevel=3) as packed:

        def write(line: Any) -> None:
            data = json.dumps(line, ensure_ascii=False, separators=(",", ":"), default=_plain).encode() + b"\n"
            checksum.update(data)
            packed.write(data)

        write({"format": FORMAT, "version": VERSION} | header)
        for line in lines:
            write(line)
        write({"sha256": checksum.hexdigest()})


def _object(data: bytes) -> dict[str, Any]:
    try:
        line = json.loads(data)
    except (ValueError, RecursionError):
        raise damaged_error() from None
    if not isinstance(line, dict):
        raise damaged_error()
    return line


def _checked_lines(file: IO[bytes]) -> Iterator[bytes]:
    checksum = sha256()
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as packed:
            if _object(data := packed.readline()).get("format") != FORMAT:
                raise damaged_error()
            while following := packed.readline():
                checksum.update(data)
                yield data
                data = following
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise damaged_error() from None
    if _object(data).get("sha256") != checksum.hexdigest():
        raise damaged_error()


def check(file: IO[bytes]) -> None:
    """Raise unless the file is whole."""
    for _ in _checked_lines(file):
        pass


def read_lines(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    """The header, and then each line. Damage may show only at the end, so undo on an exception."""
    return map(_object, _checked_lines(file))
