"""Findings on an event, and the warnings that they give when a match is saved."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from app.db import bulk
from app.db.rows import MatchRow
from app.faults import Fault
from app.services import events
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.events import Event
from app.services.tournaments.draws import Draw, draws_of
from app.services.tournaments.eligibility import has_limits, not_eligible
from app.services.tournaments.said import with_anything_said
from app.tournament.classes import EventClass
from app.tournament.findings import astray, doubts_about, where
from app.tournament.forms.verdict import Doubt
from app.tournament.labels import key_of
from app.tournament.rounds import Phase, read_round
from app.tournament.stages import Stage

_CHECKED_AFTER_AN_IMPORT = 200
"""Events. The rest of a whole archive's findings stand on its events."""
Matters = Callable[[EventClass, Stage], bool]
"""Whether an unclear stage is worth a finding."""


def has_rounds(_: EventClass, stage: Stage) -> bool:
    return any(bout.round for bout in stage.bouts)


def _doubts(draw: Draw, own: EventClass, title: str | None, matters: Matters | None) -> Iterator[Doubt]:
    yield from astray(own, draw.classes, title)
    for stage in own.stages:
        if not stage.is_unclear or matters is None or matters(own, stage):
            yield from doubts_about(own, stage, is_over=draw.is_over, event=title)


def findings_of(
    tx: Reading, reader: Actor | None, draw: Draw, *, named: bool = False, matters: Matters | None = None
) -> list[Fault]:
    """Those that `reader` may see. With `named`, each starts with the event's name."""
    found, title = [], draw.event.name if named else None
    for each in draw.classes:
        found += [doubt.fault for doubt in _doubts(draw, each, title, matters)]
        if has_limits(each.name):
            found += not_eligible(tx, reader, draw.event, each.name, where(title, each.name), each.players)
    return found


def warnings_about(tx: Writing, matches: Iterable[MatchRow]) -> dict[int, list[Fault]]:
    """Return the findings that some stored matches have a part in, by match id. Each event is read once."""
    by_event: dict[int, list[MatchRow]] = defaultdict(list)
    for match in matches:
        if match.event_id is not None and not match.voided:
            by_event[match.event_id].append(match)
    found: dict[int, list[Fault]] = defaultdict(list)
    if not by_event:
        return found
    their_events = events.by_id(tx, by_event)
    drawn = {event_id for event_id, own in by_event.items() if any(map(_is_in_a_draw, own))}
    for some in bulk.batches(by_event, 500):  # An event with no draw, such as a ladder of any size, is not read.
        drawn.update(with_anything_said(tx, some))
    for draw in draws_of(tx, [their_events[event_id] for event_id in drawn]):
        own = by_event[draw.event.id]
        ids, class_keys = {match.id for match in own}, {key_of(match.event_class) for match in own}
        for event_class in (each for each in draw.classes if key_of(each.name) in class_keys):
            for doubt in _doubts(draw, event_class, None, None):
                for match_id in ids.intersection(doubt.match_ids):
                    found[match_id].append(doubt.fault)
    for event_id, own in by_event.items():
        for match in (each for each in own if has_limits(each.event_class)):
            name, pair = match.event_class, (match.winner_id, match.loser_id)
            found[match.id] += not_eligible(tx, tx.actor, their_events[event_id], name, where(name), pair)
    return found


def _is_in_a_draw(match: MatchRow) -> bool:
    return bool(match.stage or ((meant := read_round(match.round)) and meant.phase is not Phase.NUMBERED))


def warnings_after_import(tx: Writing, touched: Sequence[Event]) -> list[Fault]:
    return [
        each
        for draw in draws_of(tx, touched[-_CHECKED_AFTER_AN_IMPORT:])
        for each in findings_of(tx, tx.actor, draw, named=True, matters=has_rounds)
    ]
