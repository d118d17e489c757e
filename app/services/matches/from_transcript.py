"""Record a match from its transcript, or give the transcript to the stored match that it is."""

from collections.abc import Sequence

from pydantic import Field

from app.faults import (
    Fault,
    InvalidError,
    fault,
    phrase,
    question,
    refuse_errors,
)
from app.formats.transcripts import Transcript
from app.names import name_key
from app.rules.result import Outcome
from app.rules.scoring import Side
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Name, TimeOfDay, parse
from app.services.matches import attaching, rights, transcripts
from app.services.matches.applying import apply_plan
from app.services.matches.checking import MatchLabels, MatchReport, blank_match, check
from app.services.matches.plans import Change, Plan, SeatedFile
from app.services.matches.saved import SavedMatch, saved_matches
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
    same_as: Id | None = Field(default=None, description="The stored match that it is. That takes the file's result.")


def record_transcript(
    tx: Writing,
    file: Transcript,
    options: TranscriptOptions,
    *,
    is_typed_on_a_page: bool = False,
    noted: Sequence[Fault] = (),
) -> SavedMatch:
    """Record the match in a file that has no errors, and keep the file."""
    tx.actor.authorise(Permission.RECORD_MATCHES)
    noted = [*noted, *refuse_errors(file.checked.findings)]
    seats = _seats(tx, file, options)
    winner = _winner(tx, file, options, seats)
    if (day := options.played_on or file.played_on) is None:
        raise InvalidError(fault("missing_date", "The file has no date. Give the date.", field="played_on"))
    given = options.model_dump(exclude={"left", "right", "winner", "same_as"}, by_alias=True, exclude_defaults=True)
    result = {"outcome": options.outcome, **transcripts.result_of(file, winner)}
    result |= {"winner": seats[winner].id, "loser": seats[winner.other].id}
    report = parse(MatchReport, given | result | {"played_on": day})
    tx.ask(*_doubts(file, options, seats, winner))
    match, warnings = check(tx, report, blank_match(tx.actor))
    seated = SeatedFile(file, seats[0].id, seats[1].id)
    change = Change(None, match, file=seated, warnings=[*warnings, *noted])
    if options.same_as is None:
        is_date_typed = is_typed_on_a_page and day != file.played_on
        rerated = apply_plan(tx, Plan([change], "match", is_typed_on_a_page=is_date_typed))
        return saved_matches(tx, [change], rerated)[0]
    stored = rights.to_change(tx, options.same_as, None)
    if {stored.winner_id, stored.loser_id} != {match.winner_id, match.loser_id}:
        raise InvalidError(attaching.OTHER_PLAYERS)
    filled_in = {name: value for name, value in given.items() if (name, value) != ("played_on", file.played_on)}
    return attaching.attach(tx, stored, file, winner, filled_in | result, noted)


def _doubts(file: Transcript, options: TranscriptOptions, seats: list[KnownPlayer], winner: Side) -> list[Fault]:
    """About who won."""
    names, doubts = file.checked.players, []
    if any(name_key(seats[x].name) == name_key(names[x.other]) != name_key(names[x]) for x in Side):
        doubts.append(
            question(
                "seats_swapped",
                "The file has these players in the opposite columns. Did {name} win?",
                name=seats[winner].name,
            )
        )
    if not options.winner and any(each.code == "winner_assumed" for each in file.checked.findings):
        doubts.append(
            question(
                "winner_assumed",
                "The file does not show who resigned. Did {name} win the match?",
                name=seats[winner].name,
            )
        )
    return [each.offering(accept=phrase("Yes, {name} won", name=seats[winner].name)) for each in doubts]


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
