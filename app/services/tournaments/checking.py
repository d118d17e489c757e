"""Findings on an event, and the warnings that they give when a match is saved."""

from collections.abc import Sequence

from app.db.rows import MatchRow
from app.faults import Fault
from app.services import events
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.events import Event
from app.services.tournaments.draws import Draw, draw_of, draws_of
from app.services.tournaments.eligibility import not_eligible
from app.tournament.findings import doubts_about, where
from app.tournament.labels import is_intermediate
from app.tournament.rounds import Phase, read_round

_CHECKED_AFTER_AN_IMPORT = 200
"""Events. The rest of a whole archive's findings stand on its events."""


def findings_of(tx: Reading, reader: Actor | None, draw: Draw, *, named: bool = False) -> list[Fault]:
    """Those that `reader` may see. With `named`, each starts with the event's name."""
    found, title = [], draw.event.name if named else None
    for each in draw.classes:
        found += [doubt.fault for doubt in doubts_about(each, is_over=draw.is_over, event=title)]
        if is_intermediate(each.name):
            entrants = {player for stage in each.stages for player in stage.players}
            found += not_eligible(tx, reader, draw.event, where(title, each.name), entrants)
    return found


def warnings_about(tx: Writing, match: MatchRow) -> list[Fault]:
    """The findings that a stored match has a part in."""
    if match.event_id is None or match.voided:
        return []
    found, meant = [], read_round(match.round)
    if match.stage or (meant and meant.phase is not Phase.NUMBERED):  # A ladder of any size need not be read.
        draw = draw_of(tx, match.event_id)
        doubts = doubts_about(own, is_over=draw.is_over) if (own := draw.class_named(match.event_class)) else ()
        found += [doubt.fault for doubt in doubts if match.id in doubt.match_ids]
    if is_intermediate(match.event_class):
        event = events.get(tx, match.event_id)
        found += not_eligible(tx, tx.actor, event, where(match.event_class), (match.winner_id, match.loser_id))
    return found


def warnings_after_import(tx: Writing, touched: Sequence[Event]) -> list[Fault]:
    return [
        each
        for draw in draws_of(tx, touched[-_CHECKED_AFTER_AN_IMPORT:])
        for each in findings_of(tx, tx.actor, draw, named=True)
    ]
