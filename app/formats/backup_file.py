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


def damaged() -> InvalidError:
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


def read_lines(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    """The header, and then each line. Damage may show only at the end, so undo on an exception."""
    checksum = sha256()
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as packed:
            for number, data in enumerate(packed):
                line = json.loads(data)
                if not isinstance(line, dict) or (number == 0 and line.get("format") != FORMAT):
                    raise damaged()
                if line.get("sha256") == checksum.hexdigest() and not packed.read(1):
                    return
                checksum.update(data)
                yield line
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError):
        raise damaged() from None
    raise damaged()
