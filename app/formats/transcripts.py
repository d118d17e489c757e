"""A match file, read and checked. It needs no database."""

import codecs
import re
from dataclasses import dataclass
from datetime import date
from pathlib import PurePath
from typing import IO

from app.faults import Fault, TooLargeError, fault
from app.formats.findings import JsonFault
from app.formats.jellyfish import parse_match, text_of
from app.rules.record import Act, MatchRecord
from app.rules.transcript import CheckedMatch, check_match

MAX_BYTES = 1024 * 1024

_OTHER_FORMATS = (
    (r"\s*\(\s*;\s*[A-Z]{2}\[", (".sgf",), "GNU Backgammon (.sgf)"),
    (r"RGMH", (".xg", ".xgp"), "eXtreme Gammon (.xg)"),
    (r'\{.{0,200}"BGF"', (".bgf",), "BGBlitz (.bgf)"),
)
"""How the file begins, how its name ends, and whose it is."""


@dataclass(frozen=True, slots=True)
class Transcript:
    content: bytes
    played_on: date | None
    checked: CheckedMatch
    rolls: tuple[object, ...] = ()
    """Equal for two files of one match, even from two programs."""

    @property
    def is_forfeit(self) -> bool:
        return any(each.code == "no_play" for each in self.checked.findings)


def read_transcript(file: IO[bytes], name: str | None = None) -> Transcript:
    content = file.read(MAX_BYTES + 1)
    record = parse_match(content) if len(content) <= MAX_BYTES else MatchRecord()
    checked = check_match(record)
    if not record.games and (other := _other_format(content, name or "")):
        checked.findings = [other]
    elif len(content) > MAX_BYTES:
        raise TooLargeError(fault("too_large", "The file is over 1 MB, which no match file is."))
    return Transcript(content, record.played_on, checked, _rolls_in(record))


def _rolls_in(record: MatchRecord) -> tuple[object, ...]:
    plays = (entry for game in record.games for entry in game.entries if entry.act is Act.PLAY)
    return tuple(sorted(entry.roll) for entry in plays)


def rolls_of(content: bytes) -> tuple[object, ...]:
    """Return a stored file's `rolls`, without checking its plays."""
    return _rolls_in(parse_match(content))


def have_same_text(one: bytes, other: bytes) -> bool:
    """Return whether the two have the same text, in whatever encoding and with whatever line ends."""
    return text_of(one).split() == text_of(other).split()


def _other_format(content: bytes, name: str) -> Fault | None:
    head = content[:400].removeprefix(codecs.BOM_UTF8).decode("latin-1")
    for start, suffixes, program in _OTHER_FORMATS:
        if re.match(start, head) or PurePath(name).suffix.lower() in suffixes:
            return fault(
                "unreadable",
                "This file is in the own format of {program}. "
                "Open it in that program, choose File and Export, and save the match as a .mat file.",
                program=program,
            )
    return None


@dataclass(frozen=True, slots=True)
class TranscriptReport:
    """Pairs are left column, right column. The score is capped at the length, unless that is 0."""

    length: int
    players: tuple[str, str]
    score: tuple[int, int]
    games: int
    finished: bool
    findings: list[JsonFault]


def report_on(file: Transcript) -> TranscriptReport:
    match, score = file.checked, file.checked.score
    return TranscriptReport(
        score.length, match.players, score.capped, match.games, score.winner is not None, match.findings
    )
