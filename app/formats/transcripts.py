"""A match file, read and checked. It needs no database."""

from dataclasses import dataclass
from datetime import date
from typing import IO

from app.faults import TooLargeError, fault
from app.formats.jellyfish import parse_match
from app.rules.transcript import CheckedMatch, check_match

MAX_BYTES = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Transcript:
    content: bytes
    played_on: date | None
    checked: CheckedMatch


def read_transcript(file: IO[bytes]) -> Transcript:
    content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise TooLargeError(fault("too_large", "The file is over 1 MB, which no match file is."))
    record = parse_match(content)
    return Transcript(content, record.played_on, check_match(record))
