"""A match between two players who have an open pairing is that pairing's result, whichever way it comes in."""

from collections.abc import Sequence
from dataclasses import replace

from app.db import tables
from app.faults import warning
from app.services import tournaments
from app.services.core.archive import Writing
from app.services.matches.plans import Change


def follow(tx: Writing, changes: Sequence[Change]) -> bool:
    """Give written changes to their pairings, and mend the draws that they touch. Return whether any got a pairing.

    Such a match gets its pairing's event, class, stage and round, both in the archive and in its change.
    """
    arriving = [change for change in changes if _may_be_a_result(change)]
    altered = [change for change in changes if change.old and change.old != change.new]
    event_ids = {match.event_id for change in altered for match in (change.old, change.new) if match and match.event_id}
    seatings = tournaments.give_results(tx, [change.new for change in arriving], event_ids)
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
    return bool(seatings)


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
