"""Findings on an event, and the warnings that they give when a match is saved."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import func, select

from app.db import bulk, tables
from app.db.rows import MatchRow
from app.faults import Fault, InvalidError, fault, warning
from app.rating.eligibility import Ground, IntermediateRule, Verdict
from app.rating.formula import printed
from app.rating.timeline import Checkpoint
from app.services import events, ledger, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input
from app.services.events import Event
from app.services.ledger import NEWEST_FIRST, Step, start_of, states_before
from app.services.tournaments.declarations import events_with_declarations
from app.services.tournaments.draws import Draw, draw_of, draws_of
from app.tournament.classes import EventClass
from app.tournament.findings import astray, doubts_about, where
from app.tournament.forms.verdict import Doubt
from app.tournament.labels import is_for_beginners, is_intermediate, key_of
from app.tournament.rounds import Phase, read_round
from app.tournament.stages import Stage


class NewException(Input):
    player_id: Id


@dataclass(frozen=True, slots=True)
class BarredEntrant:
    """`excepted` says that the host has let the player in."""

    player_id: int
    name: str
    excepted: bool


def has_limits(event_class: str | None) -> bool:
    return is_intermediate(event_class) or is_for_beginners(event_class)


def _among(
    tx: Reading, reader: Actor | None, event: Event, event_class: str | None, entrants: Collection[int]
) -> list[BarredEntrant]:
    """Judged as the first day began. For anyone but the host and the admins there are none."""
    if not (entrants and reader and events.may_change(tx, reader, event.id)):
        return []
    is_excepted = tables.players.c.id.in_(
        select(tables.exceptions.c.player_id).where(tables.exceptions.c.event_id == event.id)
    )
    outside = _barred if is_intermediate(event_class) else _no_beginners
    barred = select(tables.players.c.id, tables.players.c.name, is_excepted).where(
        tables.players.c.id.in_(list(outside(tx, entrants, event.starts_on)))
    )
    return [BarredEntrant(*row) for row in tx.db.execute(barred.order_by(tables.players.c.id))]


def _entrants(draw: Draw) -> set[int]:
    return {player for each in draw.classes if has_limits(each.name) for player in each.players}


def barred_entrants(
    tx: Reading, reader: Actor | None, draw: Draw, only: Collection[str | None] = ()
) -> list[BarredEntrant]:
    """In all classes, or in `only` those."""
    classes = (each for each in draw.classes if has_limits(each.name) and (each.name in only or not only))
    found = (_among(tx, reader, draw.event, each.name, each.players) for each in classes)
    return list(dict.fromkeys(each for own in found for each in own))


def not_eligible(
    tx: Reading, reader: Actor | None, event: Event, event_class: str | None, start: str, entrants: Collection[int]
) -> list[Fault]:
    return [
        warning(
            "not_eligible",
            "{where}{name} was outside the class's limits on the event's first day.",
            where=start,
            name=each.name,
        )
        for each in _among(tx, reader, event, event_class, entrants)
        if not each.excepted
    ]


def set_exception(tx: Writing, event_id: int, player_id: int, *, is_granted: bool) -> list[BarredEntrant]:
    """Mark an exception, or take it back. Returns all who are outside the limits."""
    draw, player = draw_of(tx, events.own_event(tx, tx.actor, event_id).id), players.get_row(tx, player_id)
    if is_granted and player.id not in _entrants(draw):
        absent = fault("not_an_entrant", "{name} is in no class of this event that has limits.", name=player.name)
        raise InvalidError(absent.at(field="player_id"))
    had = tx.db.execute(
        tables.exceptions.delete().where(
            tables.exceptions.c.event_id == draw.event.id, tables.exceptions.c.player_id == player.id
        )
    ).rowcount
    if is_granted:
        tx.insert(tables.exceptions, event_id=draw.event.id, player_id=player.id)
    if had or is_granted:
        action = Action.GRANT_EXCEPTION if is_granted else Action.REMOVE_EXCEPTION
        audit.note(tx, action, "event", draw.event.id, after={"player_id": player.id})
    return barred_entrants(tx, tx.actor, draw)


def _no_beginners(tx: Reading, entrants: Collection[int], day: date) -> Iterator[int]:
    """One who has not played yet has only the start rating, which says nothing."""
    states, below = states_before(tx, start_of(day), entrants), tx.regulations.on(day).beginners_below
    return (each.player_id for each in states if each.matches and printed(each.rating) >= below)


def judge_intermediate(
    rule: IntermediateRule, course: Sequence[Step | Checkpoint], start: float
) -> tuple[Verdict, Ground, Step | None]:
    """The verdict after a player's course, with the match that decides it."""
    if not course:
        return *rule.judge([(start, False)], 0)[:2], None
    steps = [(each.after, True) if isinstance(each, Step) else (each.rating, False) for each in course]
    last = course[-1]
    verdict, ground, index = rule.judge(steps, last.experience + 1 if isinstance(last, Step) else last.matches)
    deciding = None if index is None else course[index]
    return verdict, ground, deciding if isinstance(deciding, Step) else None


def _barred(tx: Reading, entrants: Collection[int], day: date) -> Iterator[int]:
    """Only a win or a checkpoint lifts a rating, so the recent ones and the start clear most entrants at once."""
    rule, c = tx.regulations.on(day).intermediate_rule, tables.checkpoints.c
    wins = (
        select(tables.match_ratings.c.winner_after)
        .join_from(tables.matches, tables.match_ratings)
        .where(tables.matches.c.winner_id == tables.players.c.id, tables.matches.c.played_on < day)
    )
    recent = wins.order_by(*NEWEST_FIRST).limit(rule.window + 1).correlate(tables.players).subquery()
    peaks = (
        select(func.max(recent.c.winner_after)).scalar_subquery(),
        select(func.max(c.rating)).where(c.player_id == tables.players.c.id).scalar_subquery(),
        func.coalesce(tables.players.c.start_rating, max(tx.regulations.start_ratings)),
    )
    for some in bulk.batches(entrants):
        found = {
            key: printed(max(x or 0 for x in own))
            for key, *own in tx.db.execute(select(tables.players.c.id, *peaks).where(tables.players.c.id.in_(some)))
        }
        doubtful = [key for key, peak in found.items() if peak >= min(rule.below, rule.ceiling)]
        for state in states_before(tx, start_of(day), doubtful):
            if printed(state.rating) >= rule.below:
                yield state.player_id
            elif found[state.player_id] > rule.ceiling:
                steps = ledger.steps_of(tx, state.player_id, day - timedelta(1), rule.window)
                course = [x for x in ledger.course_of(tx, state.player_id, steps, day) if x[0] <= day]
                yield from [state.player_id] if judge_intermediate(rule, course, state.rating)[0] == "no" else []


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
        drawn.update(events_with_declarations(tx, some))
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
