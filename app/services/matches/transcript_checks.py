"""Compare a transcript with its match, and with the transcripts that are stored."""

import io
from collections.abc import Iterator

from sqlalchemy import select

from app.db import tables
from app.db.rows import MatchRow
from app.faults import Choice, ConflictError, Fault, fault, phrase, question
from app.formats.transcripts import Transcript, have_same_text, read_transcript, rolls_of
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services import players
from app.services.core.archive import Reading, Writing
from app.services.matches import lookalikes, views
from app.services.matches.plans import Change, Plan, SeatedFile


def differences(match: MatchRow, file: Transcript, winner: Side) -> Iterator[Fault]:
    """Yield the first way in which the file and the match differ. `winner` is the seat of the match's winner."""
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
        theirs, ours = "{}-{}".format(*points), f"{match.winner_score}-{match.loser_score}"
        yield fault(
            "transcript_differs",
            "The file ends {theirs}, and this match {ours}.",
            field="score",
            theirs=theirs,
            ours=ours,
        )


def _result(match: MatchRow) -> tuple[object, ...]:
    """Return the fields of a match that a transcript can contradict."""
    return match.winner_id, match.loser_id, match.length, match.outcome, match.winner_score, match.loser_score


def ask_about_transcripts(tx: Writing, plan: Plan, changes: list[Change]) -> None:
    """Ask about each new file that is stored already, and each stored file that a change contradicts."""
    with_another_result = {}
    for change in changes:
        if change.file:
            _ask_about_the_same_rolls(tx, change, change.file.transcript)
        elif change.old and _result(change.old) != _result(change.new):
            with_another_result[change.old.id] = change.old, change
    if not with_another_result:
        return
    with_a_file = select(tables.transcripts.c.match_id).where(tables.transcripts.c.match_id.in_(with_another_result))
    for match_id in tx.db.scalars(with_a_file).all():
        old, change = with_another_result[match_id]
        if not change.removes_file and "transcript_differs" not in change.not_asked:
            _ask_about_a_contradiction(tx, plan, old, change)


def _ask_about_a_contradiction(tx: Writing, plan: Plan, old: MatchRow, change: Change) -> None:
    """Ask whether to keep or remove a match's transcript, if the change contradicts it."""
    new, file = change.new, seated_file(tx, old.id)
    seat = Side.LEFT if file.left_id == old.winner_id else Side.RIGHT
    if new.winner_id == old.loser_id or new.loser_id == old.winner_id:
        seat = seat.other
    found = next(differences(new, file.transcript, seat), None)
    if found is None:
        return
    asked = question(
        "transcript_differs",
        "The correction contradicts the transcript of match {match_id}. {cause}",
        match_id=old.id,
        cause=found.text,
    )
    removing = Choice(phrase("Correct the match, and remove the file"), "transcript", "remove", is_for_all=True)
    change.removes_file = plan.removes_contradicted_files
    keeping = phrase("Correct the match, and keep the file")
    tx.ask(asked.at(row=change.row).offering(removing, accept=keeping, is_answered=change.removes_file))


def _ask_about_the_same_rolls(tx: Writing, change: Change, file: Transcript) -> None:
    """Refuse a file that another of the players' matches has, whatever its date. Ask if only the rolls are equal."""
    same_rolls = []
    for match_id, content in _other_files(tx, change.new, file):
        if have_same_text(content, file.content):
            raise ConflictError(
                fault(
                    "transcript_stored",
                    "This file is stored already, as match {match_id}: /matches/{match_id}",
                    match_id=match_id,
                )
            )
        if not file.is_forfeit and rolls_of(content) == file.rolls:
            same_rolls.append(views.stored(tx, match_id))
    if same_rolls and change.old:
        tx.ask(lookalikes.about_a_changed_match(change, same_rolls[0]))
    elif same_rolls:
        tx.ask(lookalikes.about_a_new_match(tx, change, same_rolls[: lookalikes.MOST_SHOWN]))


def _other_files(tx: Reading, match: MatchRow, file: Transcript) -> Iterator[tuple[int, bytes]]:
    """Yield the transcripts of the two players' other matches, newest first, each with its match's id."""
    pair = [match.winner_id, match.loser_id]
    query = (
        select(tables.matches.c.id)
        .join(tables.transcripts)
        .where(tables.matches.c.id != match.id, ~tables.matches.c.voided)
    )
    query = query.where(tables.matches.c.winner_id.in_(pair), tables.matches.c.loser_id.in_(pair))
    if file.is_forfeit:  # It has no plays, so two forfeits can have the same text.
        query = query.where(tables.matches.c.played_on == match.played_on)
    for match_id in tx.db.scalars(query.order_by(tables.matches.c.id.desc())).all():
        yield match_id, _content_of(tx, match_id)


def _content_of(tx: Reading, match_id: int) -> bytes:
    """Return the transcript of a match that has one, as it was uploaded."""
    query = select(tables.transcripts.c.content).where(tables.transcripts.c.match_id == match_id)
    return tx.db.execute(query).scalar_one()


def seated_file(tx: Reading, match_id: int) -> SeatedFile:
    """Read the transcript of a match that has one, and return it with the players in its two columns."""
    content = _content_of(tx, match_id)
    left, right = players.transcript_players(tx, match_id)
    return SeatedFile(read_transcript(io.BytesIO(content)), left.id, right.id)


def replace_transcript(tx: Writing, match_id: int, file: SeatedFile | None) -> None:
    """Delete the match's transcript, if it has one, and store `file` if one is given."""
    tx.db.execute(tables.transcripts.delete().where(tables.transcripts.c.match_id == match_id))
    if file:
        seats = {"left_id": file.left_id, "right_id": file.right_id}
        tx.db.execute(tables.transcripts.insert(), {"match_id": match_id, "content": file.transcript.content, **seats})
