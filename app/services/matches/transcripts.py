"""A match's transcript: the result that it gives, and giving it back."""

from typing import Any

from sqlalchemy import select

from app.db import tables
from app.faults import NotFoundError, fault
from app.formats.jellyfish_plays import plays_only
from app.formats.transcripts import Transcript
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services import players
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.matches import rights, views


def result_of(file: Transcript, winner: Side) -> dict[str, Any]:
    """The fields of a match that the file decides."""
    checked, score = file.checked, file.checked.score.capped
    if file.is_forfeit:
        return {"length": checked.score.length, "outcome": Outcome.WALKOVER}
    result: dict[str, Any] = {"length": checked.score.length}
    result |= {"winner_score": score[winner], "loser_score": score[winner.other]}
    if checked.results and not any(each.code == "conceded" for each in checked.findings):
        result["games"] = [{"won_by": "winner" if s is winner else "loser", "points": n} for s, n in checked.results]
        if any(checked.start):
            result["start_score"] = {"winner": checked.start[winner], "loser": checked.start[winner.other]}
    return result


def content_of(tx: Reading, match_id: int) -> bytes:
    views.stored(tx, match_id)
    content: bytes | None = tx.db.scalar(
        select(tables.transcripts.c.content).where(tables.transcripts.c.match_id == match_id)
    )
    if content is None:
        raise NotFoundError(fault("no_transcript", "This match has no transcript."))
    return content


def transcript_for(tx: Reading, reader: Actor | None, match_id: int) -> bytes:
    """The original for those who may change the match. Anyone else gets the plays, with the match's own facts."""
    content, match = content_of(tx, match_id), views.stored(tx, match_id)
    if reader and rights.is_own(tx, reader, match):
        return content
    left, right = players.seated(tx, match_id)
    return plays_only(content, (left.name, right.name), match.played_on, match.event)
