"""Read a match file, check it against the rules, and report on it. None of this needs a database."""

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
"""For each program's own format: how the file begins, how its name ends, and whose it is."""


@dataclass(frozen=True, slots=True)
class Transcript:
    """A match file, with what reading and checking it has shown."""

    content: bytes
    played_on: date | None
    checked: CheckedMatch
    rolls: tuple[object, ...] = ()
    """Equal for two files of one match, even from two programs."""

    @property
    def is_forfeit(self) -> bool:
        """Return whether checking found that the file has a result, but no play."""
        return any(finding.code == "no_play" for finding in self.checked.findings)


@dataclass(frozen=True, slots=True)
class TranscriptReport:
    """The report on a match file.

    Pairs are left column, right column. The score is capped at the length, unless that is 0.
    """

    length: int
    players: tuple[str, str]
    score: tuple[int, int]
    games: int
    finished: bool
    findings: list[JsonFault]


def read_transcript(file: IO[bytes], name: str | None = None) -> Transcript:
    """Read and check a match file. What is wrong in it becomes findings, and only a file over 1 MB is refused.

    The file's `name` helps to tell another program's format, which gets a finding however large it is.
    """
    content = file.read(MAX_BYTES + 1)
    is_too_large = len(content) > MAX_BYTES
    record = MatchRecord() if is_too_large else parse_match(content)
    checked = check_match(record)
    other_format = None if record.games else _other_format_fault(content, name or "")
    if other_format:
        checked.findings = [other_format]
    elif is_too_large:
        raise TooLargeError(fault("too_large", "The file is over 1 MB, which no match file is."))
    return Transcript(content, record.played_on, checked, _rolls_in(record))


def report_on(file: Transcript) -> TranscriptReport:
    """Return the summary and the findings of a match file, as the API and the command line give them."""
    match = file.checked
    return TranscriptReport(
        length=match.score.length,
        players=match.players,
        score=match.score.capped,
        games=match.games,
        finished=match.score.winner is not None,
        findings=match.findings,
    )


def rolls_of(content: bytes) -> tuple[object, ...]:
    """Return a stored file's `Transcript.rolls`, without checking its plays."""
    return _rolls_in(parse_match(content))


def have_same_text(one: bytes, other: bytes) -> bool:
    """Return whether two files have the same text, in whatever encoding and with whatever spaces and line ends."""
    return text_of(one).split() == text_of(other).split()


def _rolls_in(record: MatchRecord) -> tuple[object, ...]:
    """Return the roll of each play in the match, with the low die first."""
    plays = (entry for game in record.games for entry in game.entries if entry.act is Act.PLAY)
    return tuple(sorted(play.roll) for play in plays)


def _other_format_fault(content: bytes, name: str) -> Fault | None:
    """Return a fault that says how to export the match, if the file begins or is named like another program's."""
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
