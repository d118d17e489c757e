"""A pairing's result. It needs only its winner, and takes the one path that every match takes."""

from pydantic import ConfigDict, Field
from sqlalchemy import select

from app.db import tables
from app.faults import ConflictError, Fault, InvalidError, NotFoundError, fault
from app.services import matches, players, tournaments
from app.services.core.archive import Writing
from app.services.core.fields import Id, Input, parse
from app.services.matches import MatchChanges, MatchReport, SavedMatch
from app.services.players import PlayerReference, Reference, Roster
from app.tournament.drawing.play import Play
from app.tournament.pairings import Pairing

_GONE = fault(
    "unknown_pairing",
    "This pairing is not in the draw any more. If the match was played all the same, enter it as any other.",
    field="winner",
)


class PairingResult(MatchChanges):
    """Only the winner is needed. The date is today's, and the length the pairing's, unless they are given.

    The event, the class, the stage and the round are always the pairing's.
    """

    model_config = ConfigDict(json_schema_extra={"examples": [{"winner": "Bjørn Ås"}]})

    winner: PlayerReference


class ResultAnswers(Input):
    """The answer that a pairing's result takes."""

    same_as: Id | None = Field(default=None, description="From a question: the stored match that this one is.")


def record_result(
    tx: Writing, pairing_id: int, result: PairingResult, answers: ResultAnswers, *, is_typed_on_a_page: bool = False
) -> SavedMatch:
    """Store and rate a pairing's match. Only the host may.

    If it has been played, the same result changes nothing, and another is refused.
    """
    event_id, play, pairing = _find_for_host(tx, pairing_id)
    winner_id = _seated_player(tx, pairing, result.winner, "winner")
    (loser_id,) = set(pairing.players) - {winner_id}
    if result.loser is not None and _seated_player(tx, pairing, result.loser, "loser") != loser_id:
        raise InvalidError(fault("same_player", "The winner and the loser are the same player.", field="loser"))
    stage = play.stage_of(pairing)
    given = result.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)
    labels = {"event_id": event_id, "class": pairing.event_class, "stage": pairing.stage, "casual": None}
    given |= labels | {"round": stage.label_of(pairing.round), "winner": winner_id, "loser": loser_id}
    if pairing.result:
        return _as_stored_already(tx, pairing.result.id, given)
    if pairing not in stage.open_pairings:
        raise ConflictError(
            fault(
                "pairing_is_closed",
                "This pairing is not to be played. One of the two has withdrawn, or its stage is ended.",
            )
        )
    report = parse(MatchReport, {"played_on": tx.today, "length": stage.rules.length_of(pairing)} | given)
    in_draw = [each.result.id for each in play.pairings if each.result]
    options = matches.PostOptions(same_as=answers.same_as)
    return matches.record(tx, report, options, is_typed_on_a_page=is_typed_on_a_page, told_apart=in_draw)


def _find_for_host(tx: Writing, pairing_id: int) -> tuple[int, Play, Pairing]:
    """Return a pairing of two players, after its event's id and its class. Refuse anyone but the event's host."""
    event_id = tx.db.scalar(select(tables.pairings.c.event_id).where(tables.pairings.c.id == pairing_id))
    if event_id is None:
        raise NotFoundError(_GONE)
    draw = tournaments.draw_to_change(tx, tx.actor, event_id)
    for play in (event_class.play for event_class in draw.classes if event_class.play):
        for pairing in play.pairings:
            if pairing.id == pairing_id and len(pairing.players) == 2:
                return event_id, play, pairing
    raise NotFoundError(_GONE)


def _seated_player(tx: Writing, pairing: Pairing, reference: Reference, field: str) -> int:
    """Return the id of the pairing's player whom a reference means. Of namesakes, it is the one who is seated."""
    roster = Roster.for_references(tx, [reference])
    if isinstance(reference, str):
        seated = [player.id for player in roster.named(reference) if player.id in pairing.players]
        if len(seated) == 1:
            return seated[0]
    found = roster.find(reference)
    if isinstance(found, Fault):
        raise InvalidError(found.at(field=field))
    if found.id not in pairing.players:
        one, other = players.names_of(tx, pairing.players).values()
        outsider = fault("not_in_pairing", "This pairing is between {one} and {other}.", one=one, other=other)
        raise InvalidError(outsider.at(field=field))
    return found.id


def _as_stored_already(tx: Writing, match_id: int, given: dict[str, object]) -> SavedMatch:
    """Return a pairing's stored match if it has the given result, and otherwise refuse."""
    stored = matches.stored(tx, match_id)
    reported = matches.as_reported(stored)
    compared = ("winner", "length", "winner_score", "loser_score", "outcome", "rated", "played_on")
    if any(given[name] != reported[name] for name in compared if name in given):
        played = fault(
            "already_played",
            "This pairing has its result in match {match_id}: {match}. To change that, correct the match.",
            match_id=match_id,
            match=matches.in_words(stored),
        )
        raise ConflictError(played.at(field="winner"))
    return SavedMatch(**vars(matches.view(tx, stored)), warnings=[], rerated=0)


def give_to_other_player(tx: Writing, match_id: int, winner_id: int, reason: str) -> SavedMatch:
    """Correct a wrong tap: make the match's loser its winner, with the score as it is. If they are, change nothing."""
    stored = matches.stored(tx, match_id)
    sides = {"winner": winner_id, "loser": stored.loser_id if stored.winner_id == winner_id else stored.winner_id}
    if winner_id not in (stored.winner_id, stored.loser_id):
        raise ConflictError(fault("changed_meanwhile", "The draw has changed since you saw it, so nothing was done."))
    reported = matches.as_reported(stored)
    kept = {name: reported[name] for name in ("winner_score", "loser_score", "games", "start_score")}
    correction = parse(matches.MatchCorrection, sides | kept | {"reason": reason})
    return matches.correct(tx, match_id, correction, is_typed_on_a_page=True)
