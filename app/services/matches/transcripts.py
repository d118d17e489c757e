"""Check a match file, record a match from one, and give the file back."""

from dataclasses import replace
from typing import Any

from pydantic import Field
from sqlalchemy import select

from app.db import tables as t
from app.faults import InvalidError, NotFoundError, fault, refuse_errors, warning
from app.formats.transcripts import Transcript
from app.names import name_key
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, Label, Name, TimeOfDay, parse
from app.services.matches import recording, views
from app.services.matches.checking import NewMatch
from app.services.players.identity import KnownPlayer, Roster, find_two, typed_reference


class TranscriptOptions(Input):
    """A player is our id, a name, or `Name (#214)` with a member number."""

    left: Name | None = Field(default=None, description="The left column's player, if the file's name is not ours.")
    right: Name | None = Field(default=None, description="The right column's player.")
    played_on: Day | None = Field(default=None, description="By default, the date in the file's header.")
    played_at: TimeOfDay | None = None
    outcome: Outcome = Field(default=Outcome.PLAYED, description="`time_loss` or `retired` for an unfinished file.")
    winner: Name | None = Field(default=None, description="For an unfinished file: `left`, `right` or the player.")
    rated: bool = True
    round: Label | None = None
    event_id: Id | None = None
    event_class: Label | None = Field(default=None, alias="class")
    stage: Label | None = None


def record(
    tx: Writing, file: Transcript, options: TranscriptOptions, *, key: str | None = None
) -> recording.SavedMatch:
    """Record the match in a file that has no errors, and keep the file."""
    tx.actor.authorise(Permission.RECORD_MATCHES)
    checked = file.checked
    noted = refuse_errors(checked.findings)
    seats = _seats(tx, file, options)
    if any(
        name_key(seats[side].name) == name_key(checked.players[side.other]) != name_key(checked.players[side])
        for side in Side
    ):
        noted.append(warning("seats_swapped", "The file has these players in the opposite columns. Check who won."))
    winner = _winner(tx, file, options, seats)
    score = checked.score.capped
    report: dict[str, Any] = options.model_dump(exclude={"left", "right"}, by_alias=True) | {
        "played_on": options.played_on or file.played_on,
        "winner": seats[winner].id,
        "loser": seats[winner.other].id,
        "length": checked.score.length,
        "winner_score": score[winner],
        "loser_score": score[winner.other],
    }
    if report["played_on"] is None:
        raise InvalidError(fault("missing_date", "The file has no date. Give the date.", field="played_on"))
    if checked.results and not any(each.code == "conceded" for each in noted):
        report["games"] = [{"won_by": "winner" if s is winner else "loser", "points": n} for s, n in checked.results]
        if any(checked.start):
            report["start_score"] = {"winner": checked.start[winner], "loser": checked.start[winner.other]}
    saved = recording.record(tx, parse(NewMatch, report), key=key, noted=noted)
    if saved.has_transcript:  # A retry.
        return saved
    columns = {"left_id": seats[0].id, "right_id": seats[1].id, "content": file.content}
    tx.db.execute(t.transcripts.insert(), {"match_id": saved.id} | columns)
    return replace(saved, has_transcript=True)


def _seats(tx: Reading, file: Transcript, options: TranscriptOptions) -> list[KnownPlayer]:
    given = {"left": options.left, "right": options.right}
    references = {
        seat: typed_reference(ours) if ours else theirs
        for (seat, ours), theirs in zip(given.items(), file.checked.players, strict=True)
    }
    nameless = fault("unknown_player", "The file gives this player no name. Say who it is.")
    refuse_errors(nameless.at(field=seat) for seat, reference in references.items() if reference == "")
    return find_two(tx, **references)


def _winner(tx: Reading, file: Transcript, options: TranscriptOptions, seats: list[KnownPlayer]) -> Side:
    by_play = file.checked.score.winner
    named = _side_named(tx, options.winner, file, seats) if options.winner else None
    if by_play is None:
        if named is None or options.outcome not in (Outcome.TIME_LOSS, Outcome.RETIRED):
            raise InvalidError(
                fault(
                    "unfinished_transcript",
                    "The match in the file is not finished. Record it as a time loss or a retirement, "
                    "and name the winner.",
                    field="outcome",
                )
            )
        return named
    if named not in (None, by_play) or options.outcome is not Outcome.PLAYED:
        raise InvalidError(
            fault(
                "wrong_winner",
                "The file shows that {name} won a finished match. Leave out the winner and the outcome.",
                field="winner",
                name=seats[by_play].name,
            )
        )
    return by_play


def _side_named(tx: Reading, winner: str, file: Transcript, seats: list[KnownPlayer]) -> Side:
    reference = typed_reference(winner)
    ours = Roster.fitting(tx, reference, reference).find(reference)
    for side in Side:
        if ours == seats[side] or winner == side.name.lower():
            return side
    for side in Side:
        if name_key(winner) == name_key(file.checked.players[side]):
            return side
    raise InvalidError(fault("wrong_winner", "The winner must be one of the two players.", field="winner"))


def content_of(tx: Reading, match_id: int) -> bytes:
    views.stored(tx, match_id)
    content: bytes | None = tx.db.scalar(select(t.transcripts.c.content).where(t.transcripts.c.match_id == match_id))
    if content is None:
        raise NotFoundError(fault("no_transcript", "This match has no transcript."))
    return content
