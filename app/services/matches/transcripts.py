"""Check a match file, record a match from one, and give the file back."""

import io
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from pydantic import Field
from sqlalchemy import select

from app.db import tables as t
from app.faults import ConflictError, Fault, InvalidError, NotFoundError, fault, refuse_errors, warning
from app.formats.jellyfish_plays import plays_only
from app.formats.transcripts import Transcript, read_transcript
from app.names import name_key
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services import players
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Name, TimeOfDay, parse
from app.services.matches import recording, views
from app.services.matches.checking import MatchLabels, MatchReport
from app.services.matches.searching import MatchFilter, newest_first
from app.services.matches.views import Match
from app.services.players import KnownPlayer, Roster, find_two, typed_reference


class TranscriptOptions(MatchLabels):
    """A player is our id, a name, or `Name (#214)` with a member number."""

    left: Name | None = Field(default=None, description="The left column's player, if the file's name is not ours.")
    right: Name | None = Field(default=None, description="The right column's player.")
    played_on: Day | None = Field(default=None, description="By default, the date in the file's header.")
    played_at: TimeOfDay | None = None
    outcome: Outcome = Field(default=Outcome.PLAYED, description="`time_loss` or `retired` for an unfinished file.")
    winner: Name | None = Field(default=None, description="For an unfinished file: `left`, `right` or the player.")
    rated: bool = True
    event_id: Id | None = None


def record_transcript(
    tx: Writing, file: Transcript, options: TranscriptOptions, *, key: str | None = None, noted: Sequence[Fault] = ()
) -> recording.SavedMatch:
    """Record the match in a file that has no errors, and keep the file."""
    tx.actor.authorise(Permission.RECORD_MATCHES)
    checked = file.checked
    noted = [*noted, *refuse_errors(checked.findings)]
    seats = _seats(tx, file, options)
    if any(
        name_key(seats[side].name) == name_key(checked.players[side.other]) != name_key(checked.players[side])
        for side in Side
    ):
        noted.append(warning("seats_swapped", "The file has these players in the opposite columns. Check who won."))
    winner = _winner(tx, file, options, seats)
    if (day := options.played_on or file.played_on) is None:
        raise InvalidError(fault("missing_date", "The file has no date. Give the date.", field="played_on"))
    report = options.model_dump(exclude={"left", "right"}, by_alias=True) | result_of(file, winner)
    report |= {"played_on": day, "winner": seats[winner].id, "loser": seats[winner.other].id}
    if not (key and recording.recorded_with(tx, tx.actor, key)):
        noted += check_repeat(tx, file, day, seats[0].id, seats[1].id)
    noted += [
        warning(
            "rematch",
            "Match {id} has the same day, players and length, with the other winner. "
            "This one is recorded as a rematch; void one of them if it is the same.",
            id=match.id,
        )
        for match in _between(tx, day, seats[0].id, seats[1].id)[:10]
        if (match.length, match.winner.id) == (checked.score.length, seats[winner.other].id)
    ]
    saved = recording.record(tx, parse(MatchReport, report), key=key, noted=noted)
    if saved.has_transcript:  # A retry.
        return saved
    keep(tx, saved.id, file, seats[0].id, seats[1].id)
    return replace(saved, has_transcript=True)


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


def _between(tx: Reading, day: date, one: int, other: int) -> list[Match]:
    found = newest_first(tx, MatchFilter(player_id=one, opponent_id=other, since=day, until=day), 200).items
    return [match for match in reversed(found) if not match.voided and one != other]


def check_repeat(
    tx: Reading, file: Transcript, day: date, one: int, other: int, own_id: int | None = None
) -> list[Fault]:
    """Refuse a file that these players have on that day. Another file with the same rolls gets a warning."""
    warnings = []
    for match in _between(tx, day, one, other):
        if match.has_transcript and match.id != own_id:
            stored = read_transcript(io.BytesIO(content_of(tx, match.id)))
            if stored.words == file.words:
                raise ConflictError(
                    fault(
                        "transcript_stored",
                        "This file is stored already, as match {match_id}: /matches/{match_id}",
                        match_id=match.id,
                    )
                )
            if stored.plays == file.plays and not file.is_forfeit:
                warnings.append(
                    warning(
                        "same_rolls",
                        "Match {match_id} has the very same rolls, so it is almost surely this match. Keep only one.",
                        match_id=match.id,
                    )
                )
    return warnings


def lookalikes(tx: Reading, file: Transcript, options: TranscriptOptions) -> list[Match]:
    """The matches that the file may be: of its day, players and length, with no transcript or with the same rolls."""
    left, right = _seats(tx, file, options)
    if (day := options.played_on or file.played_on) is None:
        return []
    same = {each.text.values["match_id"] for each in check_repeat(tx, file, day, left.id, right.id)}
    found = (match for match in _between(tx, day, left.id, right.id) if match.length == file.checked.score.length)
    return [match for match in found if match.id in same or not match.has_transcript]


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


def transcript_for(tx: Reading, reader: Actor | None, match_id: int) -> bytes:
    """The original for those who may change the match. Anyone else gets the plays, with the match's own facts."""
    content, match = content_of(tx, match_id), views.stored(tx, match_id)
    if reader and recording.is_own(tx, reader, match):
        return content
    left, right = players.seated(tx, match_id)
    return plays_only(content, (left.name, right.name), match.played_on, match.event)
