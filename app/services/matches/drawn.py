"""A match between two players who have an open pairing is that pairing's result, whichever way it comes in."""

from collections.abc import Sequence
from dataclasses import replace

from app.db import tables
from app.db.rows import MatchRow
from app.faults import Choice, phrase, question, warning
from app.services import players, tournaments
from app.services.core.archive import Writing
from app.services.core.fields import RESULT_OF_PAIRING
from app.services.matches import reports
from app.services.matches.plans import Change
from app.services.tournaments import Seating

_IS_THE_RESULT = Choice(phrase("It is their match in the event"), "pairing", "result", is_for_all=True)


def follow(tx: Writing, changes: Sequence[Change]) -> bool:
    """Give written changes to their pairings, and mend the draws that they touch. Return whether any got a pairing.

    Such a match gets its pairing's event, class, stage and round, both in the archive and in its change. The
    players' reports of that pairing are settled.
    """
    arriving = [change for change in changes if _may_be_a_result(change)]
    altered = [change for change in changes if change.old and change.old != change.new]
    event_ids = {match.event_id for change in altered for match in (change.old, change.new) if match and match.event_id}
    rows = {change.new.id: change.row for change in arriving}
    seatings = tournaments.give_results(
        tx,
        [change.new for change in arriving],
        event_ids,
        lambda match, seating: is_meant_for_pairing(tx, match, seating, rows[match.id]),
    )
    for change in arriving:
        seating = seatings.get(change.new.id)
        if seating is None:
            continue
        if change.new.event_id is None:
            told = warning(
                "result_of_pairing",
                "The two were drawn to meet in {event}, so this is their match there.",
                event=seating.event.name,
            )
            change.warnings = [*change.warnings, told]
        change.new = replace(change.new, **seating.labels)
        tx.update(tables.matches, change.new.id, **seating.labels)
    tx.outdate_places(seating.event.id for seating in seatings.values())
    # Whoever confirms a report settles it, and its twin, themselves.
    reports.settle_by_results(tx, [each.new for each in arriving if each.new.id in seatings and not each.reported_by])
    return bool(seatings)


def is_meant_for_pairing(tx: Writing, match: MatchRow, seating: Seating, row: int | None = None) -> bool:
    """Return whether a match is the result of its players' open pairing. Ask if it has no event, and is unlike that."""
    if match.event_id is not None or seating.fits(match):
        return True
    one, other = players.names_of(tx, seating.pairing.players).values()
    asked = question(
        "unlike_pairing",
        "{one} and {other} are drawn to play a rated match to {length} in {event}. This one is unlike that, and has no "
        "event. Is it their match there?",
        one=one,
        other=other,
        length=seating.length,
        event=seating.event.name,
    )
    is_the_result = RESULT_OF_PAIRING in tx.accepted
    outside = phrase("It is another match, outside the event")
    tx.ask(asked.at(row=row).offering(_IS_THE_RESULT, accept=outside, is_answered=is_the_result))
    return is_the_result or "unlike_pairing" not in tx.accepted


def _may_be_a_result(change: Change) -> bool:
    """Return whether a change tells of a match anew, or corrects one into an event or to other players there."""
    old, new = change.old, change.new
    if new.voided:
        return False
    if old is None or change.same_as is not None:
        return True
    was = (old.event_id, {old.winner_id, old.loser_id}, old.voided, bool(old.casual))
    return new.event_id is not None and was != (
        new.event_id,
        {new.winner_id, new.loser_id},
        new.voided,
        bool(new.casual),
    )
