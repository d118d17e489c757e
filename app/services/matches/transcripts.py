"""A match's transcript: the result that it gives, whether it is stored already, and giving it back."""

from typing import Any

from sqlalchemy import select

from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import ConflictError, NotFoundError, fault
from app.formats.jellyfish_plays import plays_only
from app.formats.transcripts import Transcript
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services import players
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.matches import agreement, correcting, doubles, views
from app.services.matches.views import NamedMatch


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


def keep(tx: Writing, match_id: int, file: Transcript, left_id: int, right_id: int) -> None:
    columns = {"match_id": match_id, "left_id": left_id, "right_id": right_id, "content": file.content}
    tx.db.execute(t.transcripts.insert(), columns)


def with_the_same_rolls(tx: Reading, file: Transcript, match: MatchRow, own_id: int | None) -> list[NamedMatch]:
    """The players' other matches within a day whose transcript has these rolls. Raises for this very file."""
    found = []
    for other in doubles.stored_around(tx, match):
        if other.has_transcript and other.id != own_id and (stored := agreement.stored_file(tx, other.id)):
            if stored.words == file.words and (other.played_on == match.played_on or not file.is_forfeit):
                raise ConflictError(
                    fault(
                        "transcript_stored",
                        "This file is stored already, as match {match_id}: /matches/{match_id}",
                        match_id=other.id,
                    )
                )
            if stored.plays == file.plays and not file.is_forfeit:
                found.append(other)
    return found


def with_this_file(tx: Reading, file: Transcript, match: MatchRow) -> list[NamedMatch]:
    """The players' other matches, of any day, that have this very file."""
    c, m, pair = t.transcripts.c, t.matches.c, [match.winner_id, match.loser_id]
    own = select(m.id).join(t.transcripts).where(m.winner_id.in_(pair), m.loser_id.in_(pair), m.id != match.id)
    return [views.stored(tx, each) for each in tx.db.scalars(own.where(~m.voided, c.content == file.content)).all()]


def content_of(tx: Reading, match_id: int) -> bytes:
    views.stored(tx, match_id)
    content: bytes | None = tx.db.scalar(select(t.transcripts.c.content).where(t.transcripts.c.match_id == match_id))
    if content is None:
        raise NotFoundError(fault("no_transcript", "This match has no transcript."))
    return content


def transcript_for(tx: Reading, reader: Actor | None, match_id: int) -> bytes:
    """The original for those who may change the match. Anyone else gets the plays, with the match's own facts."""
    content, match = content_of(tx, match_id), views.stored(tx, match_id)
    if reader and correcting.is_own(tx, reader, match):
        return content
    left, right = players.seated(tx, match_id)
    return plays_only(content, (left.name, right.name), match.played_on, match.event)
