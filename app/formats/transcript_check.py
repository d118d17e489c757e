"""The report on a match file, as the API and the command line give it."""

from dataclasses import dataclass

from app.formats.findings import JsonFault
from app.formats.transcripts import Transcript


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
