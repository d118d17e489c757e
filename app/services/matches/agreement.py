"""Whether a transcript and a match tell the same result."""

import io
from collections.abc import Iterator

from sqlalchemy import select

from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import Choice, Fault, fault, phrase, question
from app.formats.transcripts import Transcript, read_transcript
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing

c = t.transcripts.c


def stored_file(tx: Reading, match_id: int) -> Transcript | None:
    content = tx.db.scalar(select(c.content).where(c.match_id == match_id))
    return None if content is None else read_transcript(io.BytesIO(content))


def differences(match: MatchRow, file: Transcript, winner: Side) -> Iterator[Fault]:
    """`winner` is the seat of the match's winner."""
    score = file.checked.score
    points = score.capped[winner], score.capped[winner.other]
    is_played_out = score.winner is not None and not file.is_forfeit
    if score.length != match.length:
        yield fault(
            "transcript_differs",
            "The file is a match to {theirs}, and this match is to {ours}.",
            field="length",
            theirs=score.length,
            ours=match.length,
        )
    elif score.winner is winner.other:
        yield fault("transcript_differs", "The file shows that the other player won.", field="winner")
    elif (is_played_out, file.is_forfeit) != (match.outcome == Outcome.PLAYED, match.outcome == Outcome.WALKOVER):
        yield fault("transcript_differs", "The file and the match do not end in the same way.", field="outcome")
    elif match.winner_score is not None and (min(match.winner_score, match.length), match.loser_score) != points:
        yield fault(
            "transcript_differs",
            "The file ends {theirs}, and this match {ours}.",
            field="score",
            theirs="{}-{}".format(*points),
            ours=f"{match.winner_score}-{match.loser_score}",
        )


def _result(match: MatchRow) -> tuple[object, ...]:
    return match.winner_id, match.loser_id, match.length, match.outcome, match.winner_score, match.loser_score


def settle_file(tx: Writing, old: MatchRow, new: MatchRow, *, remove: bool) -> None:
    """Ask whether a transcript goes, where a correction that is not stored yet contradicts it."""
    if _result(old) == _result(new) or not (file := stored_file(tx, old.id)):
        return
    left = players.seated(tx, old.id)[0].id
    was = Side.LEFT if left == old.winner_id else Side.RIGHT
    is_swapped = new.winner_id == old.loser_id or new.loser_id == old.winner_id
    if not (found := next(differences(new, file, was.other if is_swapped else was), None)):
        return
    asked = question(
        "transcript_differs",
        "The correction contradicts the transcript of match {match_id}. {cause}",
        match_id=old.id,
        cause=found.text,
    )
    removing = Choice(phrase("Correct the match, and remove the file"), "transcript", "remove", is_for_all=True)
    tx.ask(asked.offering(removing, accept=phrase("Correct the match, and keep the file"), is_answered=remove))
    if remove:
        tx.db.execute(t.transcripts.delete().where(c.match_id == old.id))
        audit.note(tx, Action.REMOVE_TRANSCRIPT, "match", old.id)
